"""The WebSocket at `/v1/ws`.

A subscription is either live, and gets what the hub renders for everyone, or behind. One that
resumes from the past, or whose client reads too slowly, is behind: it is served from the journal,
or with a new snapshot, at the client's own pace. So memory is bounded and no event is skipped.
"""

import asyncio
import contextlib
import json
from collections import deque
from typing import Any
from weakref import WeakKeyDictionary

from crossbook._core.exchange import ID_SIZE_MAX, RefusedError
from crossbook.engine.errors import JournalError, TrimmedError, UnavailableError
from crossbook.engine.http.errors import check_reached
from crossbook.engine.http.topics import CHANNELS, Hub, Topic
from crossbook.engine.sequencer import Sequencer
from crossbook.engine.service import Engine, Session
from crossbook.runtime.service import background
from crossbook.web.app import SOCKET, Route
from crossbook.web.errors import HttpError, malformed
from crossbook.web.guard import Access, require
from crossbook.web.messages import Socket

HEARTBEAT_S = 1.0
SUBSCRIPTIONS_MAX = 1024
BACKLOG_SIZE_MAX = 4 * 1024 * 1024
"""A subscription falls behind when this much waits to be sent to its client."""
READ_SIZE = 64 * 1024
"""About how much of the journal is read at once, while matching waits."""
TRY_AGAIN_LATER = 1013


def socket_route(engine: Engine) -> Route:
    """The route. Its sockets close when the engine's session ends."""
    hubs: WeakKeyDictionary[Sequencer, Hub] = WeakKeyDictionary()

    async def hold(socket: Socket) -> None:
        session = engine.session
        if not (hub := hubs.get(session.sequencer)):
            hub = hubs[session.sequencer] = Hub()
            session.sequencer.on_commit.append(hub.publish)
        await socket.open()
        try:
            await _Connection(socket, session, hub).run()
        except UnavailableError, JournalError:
            await socket.close(TRY_AGAIN_LATER, "the engine has stopped serving")

    return Route(SOCKET, "/v1/ws", hold, Access.PUBLIC)


class _Connection:
    def __init__(self, socket: Socket, session: Session, hub: Hub) -> None:
        self._socket = socket
        self._sequencer, self._history = session.sequencer, session.history
        self._hub = hub
        self._topics: set[Topic] = set()
        self._behind: dict[Topic, int] = {}
        """The sequence up to which each topic that is not live has been queued."""
        self._backlog: deque[str] = deque()
        self._backlog_size = 0
        self._work = asyncio.Event()
        self._idle = asyncio.Event()

    async def run(self) -> None:
        try:
            async with background(self._write(), self._beat()):
                while (message := await self._socket.receive())["type"] == "websocket.receive":
                    await self._obey(message.get("text") or message.get("bytes") or "")
                    if self._backlog_size > BACKLOG_SIZE_MAX:
                        # Replies must not pile up for a client that only writes.
                        await self._idle.wait()
        finally:
            for topic in self._topics:
                self._hub.leave(topic, self)

    def offer(self, topic: Topic, message: str, after: int) -> None:
        if self._backlog_size > BACKLOG_SIZE_MAX:
            self._hub.leave(topic, self)
            self._behind[topic] = after
        else:
            self._queue(message)

    async def _obey(self, text: str | bytes) -> None:
        topic = None
        try:
            action, topic, after = _parse(text)
            require(self._socket.access, CHANNELS[topic.channel].access)
            if action == "subscribe":
                await self._subscribe(topic, after)
            else:
                self._drop(topic)
                self._say("unsubscribed", topic)
        except HttpError as error:
            self._say("error", topic, error=error.fields)
        except RefusedError as error:
            self._say("error", topic, error={"reason": error.args[0], "message": error.args[1]})

    async def _subscribe(self, topic: Topic, after: int | None) -> None:
        if topic not in self._topics and len(self._topics) >= SUBSCRIPTIONS_MAX:
            message = f"a socket has at most {SUBSCRIPTIONS_MAX} subscriptions"
            raise HttpError(429, "too_many_subscriptions", message)
        state = await self._sequencer.committed()
        if CHANNELS[topic.channel].subject_field == "pair":
            state.pair(topic.subject or "")
        after = state.sequence if after is None else after
        check_reached(after, state.sequence)
        self._drop(topic)
        self._topics.add(topic)
        self._behind[topic] = after
        self._say("subscribed", topic, sequence=after)

    def _drop(self, topic: Topic) -> None:
        self._topics.discard(topic)
        self._behind.pop(topic, None)
        self._hub.leave(topic, self)

    async def _write(self) -> None:
        while True:
            while self._backlog:
                message = self._backlog.popleft()
                self._backlog_size -= len(message)
                await self._socket.send_text(message)
            self._idle.set()
            if self._behind:
                await self._catch_up(*next(iter(self._behind.items())))
                # Neither sending nor reading need wait, and matching must have its turn.
                await asyncio.sleep(0)
            else:
                self._work.clear()
                await self._work.wait()

    async def _catch_up(self, topic: Topic, after: int) -> None:
        """Queue one message of a topic that is behind. It goes live, or to the back of the line."""
        is_book, message, through = topic.channel == "book", None, after
        try:
            if is_book:
                state = await self._sequencer.committed()
                message, through = topic.snapshot(state), state.sequence
            elif records := await self._history.records(after, READ_SIZE):
                message, through = topic.events(records, after)
        except TrimmedError as error:
            if self._behind.get(topic) == after:
                self._drop(topic)
                self._say("error", topic, error={"reason": "trimmed", "message": str(error)})
            return
        if self._behind.get(topic) != after:
            return  # The client changed the subscription meanwhile.
        del self._behind[topic]
        if message:
            self._queue(message)
        if through == self._sequencer.sequence:
            self._hub.join(topic, self, through)
        else:
            self._behind[topic] = through

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            if self._sequencer.stopped:
                raise UnavailableError("the engine has stopped serving")
            if self._backlog_size <= BACKLOG_SIZE_MAX:
                through = min(self._behind.values(), default=self._sequencer.sequence)
                self._say("heartbeat", None, sequence=through)

    def _say(self, kind: str, topic: Topic | None, **fields: object) -> None:
        message = {"type": kind, **(topic.fields() if topic else {}), **fields}
        self._queue(json.dumps(message, separators=(",", ":")))

    def _queue(self, message: str) -> None:
        self._backlog.append(message)
        self._backlog_size += len(message)
        self._idle.clear()
        self._work.set()


def _parse(text: str | bytes) -> tuple[str, Topic, int | None]:
    """The action, its topic, and the sequence to resume after."""
    fields: Any = None
    with contextlib.suppress(ValueError, RecursionError):
        fields = json.loads(text)
    if not isinstance(fields, dict):
        raise malformed("a message must be a JSON object")
    if (action := fields.pop("action", None)) not in ("subscribe", "unsubscribe"):
        raise malformed("`action` must be subscribe or unsubscribe")
    if (channel := fields.pop("channel", None)) not in tuple(CHANNELS):
        raise malformed(f"`channel` must be one of {', '.join(CHANNELS)}")
    subject = None
    if name := CHANNELS[channel].subject_field:
        subject = fields.pop(name, None)
        if not _is_name(subject):
            raise malformed(f"the channel {channel} needs a `{name}`")
        subject = subject.upper() if name == "pair" else subject
    after = None if channel == "book" else fields.pop("after", None)
    if after is not None and (type(after) is not int or after < 0):
        raise malformed("`after` must be a sequence")
    if fields:
        raise malformed(f"the channel {channel} takes no `{next(iter(fields)):.64}`")
    return action, Topic(channel, subject), after


def _is_name(value: object) -> bool:
    """JSON can spell half of a surrogate pair, which the core cannot hold."""
    try:
        return isinstance(value, str) and 0 < len(value.encode()) <= 8 * ID_SIZE_MAX
    except UnicodeEncodeError:
        return False
