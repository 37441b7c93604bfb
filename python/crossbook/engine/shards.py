"""What an engine must ask of the other shards before it answers."""

from typing import Any

from crossbook._core.exchange import Commands
from crossbook.engine.sequencer import Sequencer
from crossbook.errors import CrossbookError


class ElsewhereError(CrossbookError):
    """The pair belongs to another shard."""

    def __init__(self, shard: str, url: str | None) -> None:
        super().__init__(f"the pair belongs to shard {shard}" + (f", at {url}" if url else ""))
        self.shard, self.url = shard, url


class Shards:
    """An engine that is alone. Where there are others, any call can raise `UnavailableError`."""

    def __init__(self, name: str, sequencer: Sequencer) -> None:
        self._name, self._sequencer = name, sequencer

    async def claim(self, base: str, quote: str) -> None:
        """Reserve a pair for this shard, or raise `ElsewhereError`. Then add it at once."""

    def sift(self, commands: Commands) -> None:
        """Drop the classic messages that another shard will act on or refuse."""

    def check_owner(self, pair_id: str) -> None:
        """Raise `ElsewhereError` if another shard made this id."""

    async def open_sums(self, user: str) -> dict[str, str]:
        """What a user's open orders reserve on all shards, by asset in upper case."""
        return (await self._sequencer.committed()).open_sums(user)

    async def classic_pairs(self) -> bytes:
        """The pairs of all shards, as the classic protocol lists them."""
        return (await self._sequencer.committed()).classic_pairs()

    async def describe(self) -> dict[str, Any]:
        """Every shard, and the owners of pairs. A pair with no owner is added to any shard."""
        origin = f"{self._sequencer.journal.origin:016x}"
        shards = [{"name": self._name, "origin": origin, "urls": []}]
        return {"shard": self._name, "shards": shards, "pairs": {}}
