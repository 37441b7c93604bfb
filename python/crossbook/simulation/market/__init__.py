"""The simulated markets themselves: prices, traders, books and trades. No sockets here."""

from crossbook.simulation.market.book import Book
from crossbook.simulation.market.market import Market, Trade, TradeIds
from crossbook.simulation.market.prices import Prices

__all__ = ["Book", "Market", "Prices", "Trade", "TradeIds"]
