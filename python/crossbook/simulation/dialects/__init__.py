"""Each venue's protocol from the server's side. None shares code with crossbook's decoders."""

from crossbook.simulation.dialects.base import Dialect
from crossbook.simulation.dialects.binance import Binance
from crossbook.simulation.dialects.bitstamp import Bitstamp
from crossbook.simulation.dialects.bybit import Bybit
from crossbook.simulation.dialects.coinbase import Coinbase
from crossbook.simulation.dialects.kraken import Kraken
from crossbook.simulation.dialects.okx import Okx

DIALECTS: dict[str, type[Dialect]] = {
    "binance": Binance,
    "bitstamp": Bitstamp,
    "bybit": Bybit,
    "coinbase": Coinbase,
    "kraken": Kraken,
    "okx": Okx,
}
