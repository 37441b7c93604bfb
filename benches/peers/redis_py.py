"""The least that a redis-py program can do with the engine's input. It runs until killed."""

import os
import sys

import redis


def subscribed(client, channel):
    subscription = client.pubsub(ignore_subscribe_messages=True)
    subscription.subscribe(channel)
    print("ready", flush=True)
    return subscription.listen()


def listen(client, channel):
    """Nothing, but for saying when a burst has ended."""
    for count, message in enumerate(subscribed(client, channel)):
        if not message["data"]:
            print(f"heard {count + 1}.", flush=True)


def relay(client, channel, reply_channel, path):
    """One synced write, and a reply."""
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for message in subscribed(client, channel):
        os.write(log, message["data"])
        os.fdatasync(log)
        client.publish(reply_channel, message["data"])


if __name__ == "__main__":
    job, url, *arguments = sys.argv[1:]
    {"listen": listen, "relay": relay}[job](redis.from_url(url, socket_timeout=None), *arguments)
