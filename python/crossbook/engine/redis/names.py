"""The channels and keys that the engine uses."""

INCOMING_ORDERS = "incoming_orders"
CREATED_ORDERS = "created_orders"
TRADES_COMPLETED = "trades_completed"
REJECTED_ORDERS = "rejected_orders"


class Keys:
    """One shard's keys. They share a hash tag, so a cluster keeps them on one server."""

    def __init__(self, shard: str) -> None:
        self.prefix = f"crossbook:{{{shard}}}:"
        self.commands = self.prefix + "commands"
        self.events = self.prefix + "events"
        self.cursors = self.prefix + "cursors"
        self.lease = self.prefix + "lease"
        self.leader = self.prefix + "leader"
        self.journal = self.prefix + "journal"
        """Facts about the journal, if it is in Redis. Its other keys begin with this one."""
