import json

import pytest
from typer.testing import CliRunner

from crossbook.cli import app, trading
from crossbook.errors import CrossbookError
from tests.api.rig import faulty_proxy
from tests.support.processes import crossbook


@pytest.fixture
def run(engine):
    def run(line, *more):
        arguments, env = [*line.split(), *more], {"CROSSBOOK_URL": engine.url}
        result = CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_a_session_at_the_terminal(run, base, ann, bob):
    pair = f"{base}-USD"
    run(f"pair add {base} usd --tick-size 0.5 --lot-size 0.00000001 --price-band-bps 900")
    bid = json.loads(run(f"order place {pair} BUY 2 --price 100.5 --user {ann} --json"))["order"]

    sold = run(f"order place {pair} sell 0.00000001 --market --user {bob}")

    assert sold.endswith("traded 0.00000001 at 100.5\n")
    assert run(f"book {pair}").splitlines() == [
        f"{pair}: open, last price 100.5",
        "  quantity    bid  ask  quantity",
        "1.99999999  100.5",
    ]
    assert json.loads(run(f"book {pair} --json"))["bids"] == [["100.5", "1.99999999"]]
    assert bid["order_id"] in run(f"order list --user {ann}")
    assert "cancelled" in run(f"order cancel {bid['order_id']}")
    assert '"price_band_bps": 900' in run(f"pair update {pair} --state halted --json")
    assert '"price_band_bps": null' in run(f"pair update {pair} --price-band-bps 0 --json")
    assert any(line.split()[:2] == [pair, "halted"] for line in run("pair list").splitlines())


def test_a_ticker_cannot_drive_the_terminal(run, base):
    assert "\\x1b[2J" in run(f"pair add {base}", "\x1b[2J")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "either --price or --market"),
        ("--price 1 --market", "either --price or --market"),
        ("--market --post-only", "need a --price"),
        ("--price 1 --spend-cap 5", "need --market"),
        ("--price 1,5", "`price` must be a decimal"),
        ("--price 1 --expires-at tomorrow", "`expires_at` must be a time"),
    ],
)
def test_an_unclear_order_is_not_placed(run, pair, ann, options, message):
    with pytest.raises(CrossbookError, match=message):
        run(f"order place {pair} buy 1 --user {ann} {options}")


def test_an_order_whose_answer_is_lost_can_be_repeated(run, engine, client, pair, ann, monkeypatch):
    monkeypatch.setattr(trading, "RETRY_S", 0)
    line = f"order place {pair} buy 1 --price 1 --user {ann}"
    with faulty_proxy(engine, "lose") as url, pytest.raises(CrossbookError) as unknown:
        run(line, "--url", url)

    again = run(line, *str(unknown.value).partition("repeat it with")[2].split())

    [order] = client.open_orders(ann)
    assert order.order_id in again


def test_no_engine_is_named_with_a_remedy(run, dead_url, monkeypatch):
    monkeypatch.setattr(trading, "RETRY_S", 0)
    with pytest.raises(CrossbookError, match="refused; check the address"):
        run("pair list --url", dead_url)


def test_a_refusal_is_one_line(engine):
    result = crossbook("book", "NO-SUCH", "--url", engine.url)

    assert (result.returncode, result.stderr) == (1, "crossbook: no such pair (unknown_pair)\n")
