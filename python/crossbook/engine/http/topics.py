"""What WebSocket clients can follow. Each commit is rendered once, whatever their number."""

import json
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from crossbook._core.exchange import Record, State
from crossbook.web.guard import Access
from crossbook.web.messages import json_array

EVENTS_PER_MESSAGE = 500


class Channel(NamedTuple):
    """The field that says whose messages are wanted, and the access that they need."""

    subject_field: str | None
    access: Access


CHANNELS = {
    "book": Channel("pair", Access.PUBLIC),
    "trades": Channel("pair", Access.PUBLIC),
    "orders": Channel("user_id", Access.PRIVATE),
    "events": Channel(None, Access.PRIVATE),
}


class Topic(NamedTuple):
    """A channel, with the pair or user that it is about."""

    channel: str
    subject: str | None

    def fields(self) -> dict[str, str | None]:
        """How messages name it."""
        name = CHANNELS[self.channel].subject_field
        return {"channel": self.channel} | ({name: self.subject} if name else {})

    def snapshot(self, state: State) -> str:
        """The message with the whole book."""
        return '{"type":"snapshot",' + state.depth(self.subject or "").decode()[1:]

    def events(self, records: list[Record], after: int) -> tuple[str | None, int]:
        """The next message past `after`, if there is one, and the sequence that it reaches."""
        is_public = self.channel == "trades"
        user, pair = (None, self.subject) if is_public else (self.subject, None)
        events: list[tuple[int, bytes]] = []
        for record in records:
            room = EVENTS_PER_MESSAGE - len(events)
            events += record.events(after, room, user=user, pair=pair, public=is_public)
            if len(events) == EVENTS_PER_MESSAGE:
                through = events[-1][0]
                break
        else:
            through = records[-1].last_sequence
        if not events:
            return None, through
        head = {"type": "events", **self.fields(), "sequence": through}
        body = json_array(event for _, event in events).decode()
        return f'{json.dumps(head, separators=(",", ":"))[:-1]},"events":{body}}}', through


class Follower(Protocol):
    """A client that has all of a topic so far."""

    def offer(self, topic: Topic, message: str, after: int) -> None:
        """Take the message that follows the sequence `after`, or leave the topic."""


class Hub:
    """Hands each commit to the followers of the topics that it touches."""

    def __init__(self) -> None:
        self._followers: dict[Topic, set[Follower]] = {}
        self._book_sequences: dict[Topic, int] = {}

    def join(self, topic: Topic, follower: Follower, sequence: int) -> None:
        """Offer all that is committed from now on, which is past `sequence`."""
        self._followers.setdefault(topic, set()).add(follower)
        if topic.channel == "book":
            self._book_sequences.setdefault(topic, sequence)

    def leave(self, topic: Topic, follower: Follower) -> None:
        """Offer no more. It does not matter whether `follower` had joined."""
        followers = self._followers.get(topic, set())
        followers.discard(follower)
        if not followers:
            self._followers.pop(topic, None)
            self._book_sequences.pop(topic, None)

    def publish(self, state: State, record: Record) -> None:
        """For `Sequencer.on_commit`."""
        if not self._followers:
            return
        for topic in self._followers.keys() & _touched(record):
            is_book = topic.channel == "book"
            messages = self._delta(topic, state, record) if is_book else self._events(topic, record)
            for message, after in messages:
                for follower in list(self._followers[topic]):
                    follower.offer(topic, message, after)

    def _delta(self, topic: Topic, state: State, record: Record) -> Iterator[tuple[str, int]]:
        if changes := state.level_changes(topic.subject or "", record):
            previous = self._book_sequences[topic]
            self._book_sequences[topic] = record.last_sequence
            head = f'{{"type":"delta","previous":{previous},'
            yield head + changes.decode()[1:], record.first_sequence - 1

    def _events(self, topic: Topic, record: Record) -> Iterator[tuple[str, int]]:
        after = record.first_sequence - 1
        # A record can be huge, so rendering stops once every follower is full and has left.
        while after < record.last_sequence and topic in self._followers:
            message, through = topic.events([record], after)
            if message:
                yield message, after
            after = through


def _touched(record: Record) -> Iterator[Topic]:
    yield Topic("events", None)
    for pair in record.pairs():
        yield Topic("book", pair)
        yield Topic("trades", pair)
    for user in record.users():
        yield Topic("orders", user)
