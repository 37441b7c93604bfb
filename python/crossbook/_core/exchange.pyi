"""The engine's core. Every `bytes` result that is not a stored format is JSON, ready to send."""

from typing import Self, final

__all__ = [
    "COMMAND_SIZE_MAX",
    "ID_SIZE_MAX",
    "RECEIPT_LIFE_NS",
    "Arguments",
    "Commands",
    "DamagedError",
    "Frozen",
    "Outcome",
    "PanickedError",
    "Record",
    "RefusedError",
    "State",
    "Subscription",
]

COMMAND_SIZE_MAX: int
ID_SIZE_MAX: int
RECEIPT_LIFE_NS: int

class RefusedError(Exception):
    """Input that cannot be acted on. `args` is the reason code, then a message."""

class DamagedError(Exception):
    """A record or snapshot that fails its checks."""

class PanickedError(Exception):
    """A command broke the state, which must be rebuilt. The command is now marked as refused."""

@final
class Commands:
    """Commands waiting to be applied."""

    def __new__(cls) -> Self: ...
    def __len__(self) -> int: ...
    @staticmethod
    def parse(text: bytes, action: str | None = None) -> Commands:
        """One command. `action` stands for the field of that name. Raises `RefusedError`."""
    @staticmethod
    def parse_batch(text: bytes, length_max: int) -> Commands:
        """A JSON array of trading commands. Raises `RefusedError` if any one is malformed."""
    @staticmethod
    def classic_pair(base: str, quote: str) -> Commands:
        """Add a pair with the classic defaults. Raises `RefusedError`."""
    @staticmethod
    def from_stream(texts: list[bytes], cursor: tuple[int, int]) -> Commands:
        """Stream entries, up to the id `cursor`. A malformed one becomes a rejection."""
    @staticmethod
    def of(record: Record) -> Commands:
        """The commands that made `record`."""
    def salvage(self) -> Commands:
        """Those that came by pub/sub, of which no one else has a copy."""
    def absorb(self, other: Commands) -> None:
        """Move all of `other` to the end."""
    def receipt_keys(self) -> list[bytes]:
        """The keys under which earlier runs of these commands would be remembered."""
    def needs_admin(self) -> bool:
        """Whether any changes a pair, or cancels all orders without naming a user."""
    def origins(self) -> set[int]:
        """The origins of the pairs and orders that these commands name by id."""
    def discard(self, origins: set[int], *, keep: bool = False) -> None:
        """Drop the commands addressed to `origins`; with `keep`, all the others instead."""

@final
class Subscription:
    """Reads classic orders from the bytes of a subscribed Redis connection."""

    def __new__(cls) -> Self: ...
    def feed(self, data: bytes) -> Commands:
        """The orders that `data` completes. Raises `ValueError` on an error reply."""

@final
class Record:
    """One journal record: a batch of commands and their events. It needs no state to be read."""

    def __new__(cls, data: bytes) -> Self:
        """Check and open a stored record. Raises `DamagedError`."""
    @property
    def data(self) -> bytes: ...
    @property
    def first_sequence(self) -> int: ...
    @property
    def last_sequence(self) -> int: ...
    @property
    def time_ns(self) -> int: ...
    @property
    def checksum(self) -> int: ...
    @property
    def previous_checksum(self) -> int: ...
    def events(
        self,
        after: int = 0,
        limit: int | None = None,
        *,
        user: str | None = None,
        pair: str | None = None,
        trades: bool = False,
        public: bool = False,
    ) -> list[tuple[int, bytes]]:
        """Sequences and events, filtered. `public` gives only trades, with no users or orders."""
    def events_at(self, sequences: list[int], *, public: bool = False) -> list[tuple[int, bytes]]:
        """The same for some of its sequences."""
    def pairs(self) -> list[str]:
        """The names of the pairs that its events concern."""
    def users(self) -> set[str]:
        """The users that its events concern."""
    def closed_order(self, sequence: int) -> bytes | None:
        """The order that the event at `sequence` closed."""
    def classic_messages(self, after: int, through: int) -> Arguments:
        """A channel and a message, in turn."""
    def stream_entries(self, after: int, through: int) -> Arguments:
        """A sequence and an event, in turn."""

@final
class Arguments:
    """Arguments of a Redis command, as a buffer that is ready to send."""

    @property
    def count(self) -> int: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

@final
class Outcome:
    """What a batch did."""

    @property
    def record(self) -> Record | None:
        """What to append to the journal. None if nothing happened."""
    def answer(self, position: int) -> tuple[str | None, bytes]:
        """The reason for which a command was refused, if it was, and its answer."""

@final
class Frozen:
    """The state at one moment."""

    def encode(self) -> bytes:
        """The snapshot. Runs without the GIL."""

@final
class State:
    """Pairs, books and open orders. Reads raise `RefusedError` for an unknown pair."""

    def __new__(cls, origin: int) -> Self:
        """An empty state. `origin` is the 64 bits that begin every id made here."""
    @staticmethod
    def restore(snapshot: bytes) -> State:
        """Runs without the GIL. Raises `DamagedError`."""
    @property
    def origin(self) -> int: ...
    @property
    def sequence(self) -> int: ...
    @property
    def checksum(self) -> int: ...
    @property
    def open_order_count(self) -> int: ...
    @property
    def stream_cursor(self) -> tuple[int, int]: ...
    @property
    def next_expiry_ns(self) -> int | None: ...
    @property
    def index_is_full(self) -> bool: ...
    def apply(self, commands: Commands, now_ns: int, receipts: list[bytes]) -> Outcome:
        """Expire what is due, then run and empty `commands`. Raises `PanickedError`."""
    def replay(self, record: Record) -> None:
        """Run the next record again, and check its events. Raises `DamagedError`."""
    def freeze(self) -> Frozen: ...
    def take_index(self) -> tuple[list[tuple[bytes, int, bytes]], list[tuple[bytes, int, bytes]]]:
        """Hand over new postings (key, sequence, values) and receipts (key, time, receipt)."""
    def postings(self, key: bytes) -> bytes:
        """The values under `key` that have not been handed over."""
    def fills_key(self, user: str) -> bytes:
        """Where the sequences of a user's trades are posted."""
    def trades_key(self, pair: str) -> bytes:
        """Where the sequences of a pair's trades are posted."""
    def closing_key(self, order_id: str) -> tuple[bytes, int] | None:
        """Where an order's number is posted, followed by its closing sequence; and that number."""
    def pairs(self, after: str | None = None, limit: int | None = None) -> list[bytes]:
        """Pairs in order of name."""
    def pair(self, name: str) -> bytes: ...
    def depth(self, pair: str, levels: int | None = None) -> bytes: ...
    def level_changes(self, pair: str, record: Record) -> bytes | None:
        """The levels that the newest record touched, as they are now."""
    def order(self, order_id: str) -> bytes | None:
        """An open order."""
    def open_orders(
        self, user: str, pair: str | None = None, after: str | None = None, limit: int | None = None
    ) -> list[bytes]:
        """Oldest first, starting behind the order id `after`."""
    def open_sums(self, user: str) -> dict[str, str]:
        """What a user's open orders reserve, by asset in upper case."""
    def classic_pairs(self) -> bytes: ...
    def classic_pair(self, base: str, quote: str) -> bytes | None: ...
    def classic_book(self, pair_id: str) -> bytes: ...
    def classic_open_orders(self, user: str, pair_id: str) -> bytes: ...
