from concurrent.futures import ThreadPoolExecutor

from tests.api.rig import NO_ID, failure, place


def test_adding_a_pair_again_gives_the_same_one(engine, base):
    def add(ticker):
        return engine.get("/add_pair", price_ticker=ticker, ref_ticker="usd", ignored="x")

    pair = add(base.lower())
    with ThreadPoolExecutor(4) as pool:
        racers = list(pool.map(add, [f"{base}2"] * 4))

    assert pair == {"price_ticker": base.lower(), "ref_ticker": "usd", "uuid": pair["uuid"]}
    assert add(base) == pair
    assert racers == [racers[0]] * 4
    assert engine.get("/all_pairs").count(pair) == 1
    assert engine.get(f"/v1/pairs/{base}-USD")["pair"]["self_trade"] == "allow"


def test_orders_of_v1_show_with_the_classic_quirks(engine, base, ann):
    pair = engine.get("/add_pair", price_ticker=base, ref_ticker="usd")
    large = 2**62 + 1
    bid = place(engine, ann, f"{base}-USD", "buy", 98, large)["order"]
    place(engine, ann, f"{base}-USD", "sell", 99, 1)

    assert engine.get(f"/orderbook/{pair['uuid']}") == {
        "asks": [{"price": 99, "sum": 1}],
        "bids": [{"price": "98", "sum": str(large)}],
    }
    first, second = engine.get(f"/user_open_orders/{ann}/{pair['uuid']}")
    assert (first["uuid"], first["amount"], first["pair"]) == (bid["order_id"], large, pair)
    assert second["order_type"] == "ASK"
    assert engine.http.get(f"/user_order_sums/{ann}/usd").text == str(98 * large)
    assert engine.get(f"/user_order_sums/{ann}/{base.lower()}") == 1
    assert engine.get("/user_order_sums/nobody/usd") == 0


def test_errors_name_their_cause(engine, base):
    get = engine.http.get
    engine.get("/add_pair", price_ticker=f"{base}-a", ref_ticker="b")

    assert "`ref_ticker` is missing" in get("/add_pair?price_ticker=a").text
    assert failure(get("/add_pair?price_ticker=&ref_ticker=b")) == (400, "malformed")
    assert failure(get(f"/add_pair?price_ticker={base}&ref_ticker=a-b")) == (409, "pair_exists")
    assert failure(get("/orderbook/nonsense")) == (404, "unknown_pair")
    assert failure(get(f"/user_open_orders/ann/{NO_ID}")) == (404, "unknown_pair")
