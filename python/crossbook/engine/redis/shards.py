"""An engine as one shard among those that share a Redis."""

import asyncio
import contextlib
import decimal
import json
import logging
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

from crossbook._core.exchange import Commands
from crossbook.engine.errors import UnavailableError
from crossbook.engine.folder import read_note, write_note
from crossbook.engine.redis.address import address_of
from crossbook.engine.redis.directory import SHARDS, Directory, Entries, Entry
from crossbook.engine.redis.link import connect
from crossbook.engine.redis.questions import Questions
from crossbook.engine.sequencer import Sequencer
from crossbook.engine.settings import DEFAULT_SHARD, EngineSettings
from crossbook.engine.shards import ElsewhereError, Shards
from crossbook.engine.terms import Term
from crossbook.errors import CrossbookError
from crossbook.runtime import redis
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.service import background

log = logging.getLogger(__name__)

NOTE_NAME = "shards.json"
READ_EVERY_S = 0.5
CLAIM_TIMEOUT_S = 3.0

_EXACT = decimal.Context(prec=decimal.MAX_PREC)


class RedisShards(Shards):
    """No shard can own a pair before this one knows of it, so one that knows of none is alone."""

    def __init__(
        self, settings: EngineSettings, term: Term, sequencer: Sequencer, url: str | None
    ) -> None:
        super().__init__(settings.shard, sequencer)
        self.address = address_of(settings.redis_url or settings.journal_url or "")
        self._term, self._url = term, url or ""
        self._origin = f"{term.journal.origin:016x}"
        self._note = settings.folder / NOTE_NAME
        self._directory: Directory | None = None
        self._questions: Questions | None = None
        self._entries: Entries = {}
        self._foreign: set[int] = set()
        """The origins of the other shards."""
        self._is_oldest = False
        self._is_informed = False
        """Whether `_entries` is sure to hold every shard that owns a pair."""
        if self._note.exists():
            shards = read_note(self._note)["shards"]
            self._know({origin: Entry.parse(text) for origin, text in shards.items()})
        elif settings.shard == DEFAULT_SHARD:
            self._know({self._origin: Entry(0, self._name, self._url)})
        # Another leader may have learnt of shards that this folder has not.
        self._is_informed &= not term.lease

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start once listed, or once the directory has proved to be away."""
        tried = asyncio.Event()
        async with background(self._stay_listed(tried)):
            await tried.wait()
            yield

    def sift(self, commands: Commands) -> None:
        """See `Shards`. The oldest shard refuses what belongs to none."""
        if not self._is_oldest:
            commands.discard({self._term.journal.origin}, keep=True)
        elif self._foreign:
            commands.discard(self._foreign)

    def check_owner(self, pair_id: str) -> None:
        """See `Shards`."""
        with contextlib.suppress(ValueError):
            self._check_origin(uuid.UUID(pair_id).hex[:16])

    async def claim(self, base: str, quote: str) -> None:
        """See `Shards`."""
        deadline, shard = time.monotonic() + CLAIM_TIMEOUT_S, None
        while time.monotonic() < deadline:
            with contextlib.suppress(*redis.FAILURES):
                if self._directory:
                    pair = f"{base}-{quote}".upper()
                    is_owned, shard = await self._directory.claim(self._origin, pair)
                    if is_owned and shard == self._origin:
                        return
                    if is_owned:
                        self._check_origin(shard)
            # Before it admits another shard, this one lists whatever it has added alone.
            if self._is_informed and not self._foreign and shard in (None, self._origin):
                return
            await asyncio.sleep(0.05)
        waited = self._entries.get(shard) if shard and shard != self._origin else None
        raise _unavailable(waited.name if waited else None)

    async def open_sums(self, user: str) -> dict[str, str]:
        """See `Shards`."""
        totals: dict[str, decimal.Decimal] = {}
        for sums in (*await self._ask_all("open_sums", user), await super().open_sums(user)):
            for asset, amount in sums.items():
                totals[asset] = _EXACT.add(totals.get(asset, 0), decimal.Decimal(amount))
        return {asset: f"{total.normalize(_EXACT):f}" for asset, total in totals.items()}

    async def classic_pairs(self) -> bytes:
        """See `Shards`."""
        others = [pair for pairs in await self._ask_all("classic_pairs") for pair in pairs]
        own = await super().classic_pairs()
        return json.dumps(json.loads(own) + others).encode() if others else own

    async def describe(self) -> dict[str, Any]:
        """See `Shards`."""
        entries, owners = self._entries, None
        with contextlib.suppress(*redis.FAILURES):
            if directory := self._directory:
                entries = entries | (await directory.read())[0]
                owners = await directory.owners()
        if owners is None and (self._foreign or not self._is_informed):
            raise _unavailable(None)
        return {
            "shard": self._name,
            "shards": [
                {"name": entry.name, "origin": origin, "urls": [entry.url] if entry.url else []}
                for origin, entry in sorted(entries.items(), key=lambda it: it[1])
            ],
            "pairs": {
                pair: entries[it].name for pair, it in (owners or {}).items() if it in entries
            },
        }

    def _check_origin(self, origin: str) -> None:
        if origin != self._origin and (entry := self._entries.get(origin)):
            raise ElsewhereError(entry.name, entry.url or None)

    async def _ask_all(self, topic: str, subject: str = "") -> list[Any]:
        others = {origin: it.name for origin, it in self._entries.items() if origin != self._origin}
        if self._is_informed and not others:
            return []
        if not (self._is_informed and self._questions):
            raise _unavailable(None)
        answers = await asyncio.gather(*(self._questions.ask(it, topic, subject) for it in others))
        for name, answer in zip(others.values(), answers, strict=True):
            if answer is None:
                raise _unavailable(name)
        return answers

    async def _answer(self, topic: str, subject: str) -> Any:
        state = await self._sequencer.committed()
        if not self._term.is_valid():
            raise UnavailableError("another engine may have taken over")
        if topic == "open_sums":
            return state.open_sums(subject.encode(errors="replace").decode())
        return json.loads(state.classic_pairs()) if topic == "classic_pairs" else None

    async def _stay_listed(self, tried: asyncio.Event) -> None:
        backoff = Backoff(0.05, 0.5)
        while True:
            try:
                async with self._connected() as (directory, questions):
                    while True:
                        await questions.subscribe()
                        await self._update(directory)
                        self._directory, self._questions = directory, questions
                        tried.set()
                        backoff.reset()
                        await asyncio.sleep(READ_EVERY_S)
            except redis.FAILURES as error:
                is_needed = self._foreign or not self._is_informed
                if is_needed and (self._directory or not tried.is_set()):
                    log.warning("no directory of shards (%s)", str(error) or "timed out")
                tried.set()
            finally:
                self._directory = self._questions = None
            await asyncio.sleep(backoff.next_s())

    @contextlib.asynccontextmanager
    async def _connected(self) -> AsyncIterator[tuple[Directory, Questions]]:
        async with (
            self.address.master(SHARDS) as url,
            connect(url) as link,
            connect(url) as subscriber,
        ):
            questions = Questions(self._origin, link, subscriber, self._answer)
            async with background(link.watch(), subscriber.watch(), questions.answer()):
                yield Directory(link), questions

    async def _update(self, directory: Directory) -> None:
        """Learn what the directory knows, and give it what it lacks."""
        listed, removed = await directory.read()
        # Two copies of one journal would both take its pairs' orders.
        if (own := listed.get(self._origin)) and own.name != self._name:
            raise CrossbookError(
                f"this journal belongs to shard {own.name}; start it with --shard {own.name}, "
                f"or, to rename it, first run `crossbook shards remove {own.name}`"
            )
        entries = {key: it for key, it in self._entries.items() if key not in removed} | listed
        for origin, entry in list(entries.items()):
            # This engine has the lease of that name, so the other journal has been given up.
            if entry.name == self._name and origin != self._origin and self._term.is_valid():
                log.warning("shard %s has a new journal; the old one's pairs are free", self._name)
                await directory.remove(origin)
                del entries[origin]
        joined_us = entries[self._origin].joined_us if self._origin in entries else 0
        entries[self._origin] = Entry(joined_us, self._name, self._url)
        if entries != self._entries and (len(entries) > 1 or self._needs_note()):
            shards = {origin: str(entry) for origin, entry in entries.items()}
            await asyncio.to_thread(write_note, self._note, {"shards": shards})
        self._know(entries)
        is_listed = entries == listed and await directory.has_listed(self._origin, entries)
        if not is_listed and self._term.is_valid():
            # Pairs that were added with no claim are in the journal after this.
            await self._sequencer.drain()
            pairs = [json.loads(it)["pair"] for it in (await self._sequencer.committed()).pairs()]
            await directory.list_shard(self._origin, entries, pairs)
            if not joined_us:
                await self._update(directory)

    def _needs_note(self) -> bool:
        """A folder with no note is taken for the default shard's, with no other shard known."""
        return self._name != DEFAULT_SHARD or self._note.exists()

    def _know(self, entries: Entries) -> None:
        self._entries, self._is_informed = entries, True
        self._foreign = {int(origin, 16) for origin in entries if origin != self._origin}
        # A shard whose time of joining has not been noted yet counts as the newest.
        oldest = min(entries, key=lambda it: (not entries[it].joined_us, entries[it]))
        self._is_oldest = oldest == self._origin


def _unavailable(shard: str | None) -> UnavailableError:
    if shard is None:
        return UnavailableError("the directory of shards cannot be reached; try again shortly")
    return UnavailableError(
        f"shard {shard} does not answer; start it, or run `crossbook shards remove {shard}`"
    )
