"""Redis under Sentinel or as a cluster, a connection that can be cut, and engines on them."""

import contextlib
import selectors
import socket
import threading

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.engine import EngineProcess
from tests.support.processes import Service, free_port
from tests.support.redis_server import DURABLE, RedisServer
from tests.support.waiting import wait_until

QUICK_SYNC = ("--repl-diskless-sync-delay", "0")


def replica_of(master, folder):
    return RedisServer(folder, *DURABLE, *QUICK_SYNC, "--replicaof", "127.0.0.1", str(master.port))


def wait_for_replicas(master, count, key="probe"):
    wait_until(lambda: master.client.set(key, 1) and master.client.wait(count, 200) >= count)


class Sentinels(contextlib.ExitStack):
    """A master, two replicas and three sentinels."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder

    def __enter__(self):
        super().__enter__()
        master = self.enter_context(RedisServer(self._folder / "redis0", *DURABLE, *QUICK_SYNC))
        replicas = [replica_of(master, self._folder / f"redis{n}") for n in (1, 2)]
        self.servers = [master, *map(self.enter_context, replicas)]
        wait_for_replicas(master, 2)
        ports = [free_port() for _ in range(3)]
        self.processes = [self._start_sentinel(port, master) for port in ports]
        self.url = f"redis+sentinel://{','.join(f'127.0.0.1:{port}' for port in ports)}/book"
        quick = {"socket_timeout": 2, "retry": Retry(NoBackoff(), 0)}
        self._sentinel = redis.Sentinel([("127.0.0.1", port) for port in ports], **quick)
        self.client = self._sentinel.master_for("book")
        wait_until(self._know_each_other)
        return self

    def master(self):
        _, port = self._sentinel.discover_master("book")
        return next(server for server in self.servers if server.port == port)

    def _start_sentinel(self, port, master):
        settings = self._folder / f"sentinel{port}.conf"
        settings.write_text(
            f"bind 127.0.0.1\nport {port}\ndir {self._folder}\n"
            f"sentinel monitor book 127.0.0.1 {master.port} 2\n"
            "sentinel down-after-milliseconds book 1500\nsentinel failover-timeout book 3000\n"
        )
        service = self.enter_context(Service(settings, "--sentinel", program=["redis-server"]))
        service.wait_for(r"\+monitor")
        return service

    def _know_each_other(self):
        views = [it.sentinel_master("book") for it in self._sentinel.sentinels]
        return all((it["num-slaves"], it["num-other-sentinels"]) == (2, 2) for it in views)


class Cluster(contextlib.ExitStack):
    """Three masters."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder

    def __enter__(self):
        super().__enter__()
        self.servers = []
        for low, high in [(0, 5460), (5461, 10922), (10923, 16383)]:
            self._add_node().client.execute_command("CLUSTER ADDSLOTSRANGE", low, high)
        wait_until(lambda: all(_is_whole(server) for server in self.servers))
        self.url = self.servers[0].url
        self.client = self.enter_context(redis.RedisCluster.from_url(self.url))
        return self

    def add_replica(self, master):
        replica, name = self._add_node(), master.client.execute_command("CLUSTER MYID").decode()
        wait_until(lambda: name in str(replica.client.execute_command("CLUSTER NODES")))
        replica.client.execute_command("CLUSTER REPLICATE", name)
        wait_for_replicas(master, 1, key="{a}")
        for server in self.servers:
            wait_until(lambda it=server: "slave" in str(it.client.execute_command("CLUSTER NODES")))
        return replica

    def _add_node(self):
        bus, folder = free_port(), self._folder / f"node{len(self.servers)}"
        options = ("--cluster-enabled", "yes", "--cluster-port", str(bus), *QUICK_SYNC)
        server = self.enter_context(RedisServer(folder, *DURABLE, *options))
        for other in self.servers:
            other.client.execute_command("CLUSTER MEET", "127.0.0.1", server.port, bus)
        self.servers.append(server)
        return server


def _is_whole(server):
    return server.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok"


class Proxy:
    """Forwards a loopback port to `target_port`. While cut, bytes wait, as on a dead network."""

    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self._flowing, self._resetting, self._closing = (threading.Event() for _ in range(3))
        self._flowing.set()
        self._forwarding = threading.Lock()
        self._thread = threading.Thread(target=self._run)

    def cut(self):
        with self._forwarding:
            self._flowing.clear()

    def mend(self):
        self._flowing.set()

    def reset(self):
        """Close every connection."""
        self._resetting.set()
        wait_until(lambda: not self._resetting.is_set())

    def _run(self):
        with selectors.DefaultSelector() as selector, self._listener:
            selector.register(self._listener, selectors.EVENT_READ)
            while not self._closing.is_set():
                if self._resetting.is_set():
                    self._drop_all(selector)
                    self._resetting.clear()
                if self._flowing.wait(0.01):
                    for key, _ in selector.select(0.01):
                        with self._forwarding:
                            if self._flowing.is_set():
                                self._forward(selector, key.fileobj, key.data)
            self._drop_all(selector)

    def _forward(self, selector, source, sink):
        if source is self._listener:
            near, far = source.accept()[0], socket.create_connection(self._target)
            for one, other in ((near, far), (far, near)):
                one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(one, selectors.EVENT_READ, other)
        elif source.fileno() >= 0:
            with contextlib.suppress(OSError):
                if data := source.recv(1 << 16):
                    return sink.sendall(data)
            for end in (source, sink):
                selector.unregister(end)
                end.close()

    def _drop_all(self, selector):
        for key in list(selector.get_map().values()):
            if key.data:
                selector.unregister(key.fileobj).fileobj.close()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *failure):
        self._closing.set()
        self._thread.join()


class Engines(contextlib.ExitStack):
    """One engine for each of `urls`, on the same journal and, as on one machine, one folder."""

    def __init__(self, folder, urls, *options):
        super().__init__()
        self.all = [
            EngineProcess(folder / "data", "--journal", url, "--redis", url, *options)
            for url in urls
        ]
        self.urls = [engine.url for engine in self.all]
        for engine in self.all:
            engine.http.timeout = 2

    def __enter__(self):
        super().__enter__()
        for engine in self.all:
            self.push(engine.start(wait=False))
        for engine in self.all:
            engine.service.wait_for("HTTP on")
        return self

    def leader(self, among=None):
        return wait_until(lambda: next((it for it in among or self.all if it.is_ready()), None), 60)

    def others(self, engine):
        return [it for it in self.all if it is not engine]

    def restart(self, engine):
        engine.start(wait=False).service.wait_for("HTTP on")
