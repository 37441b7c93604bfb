import contextlib
import csv
import gzip
import io
import os
import pty
import subprocess

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from crossbook.errors import CrossbookError
from crossbook.matching import files
from tests.matching.test_tables import EXPECTED, ORDERS
from tests.support import reference
from tests.support.processes import CROSSBOOK, crossbook

HEADER = "action,order_id,side,price,quantity\n"
CLEAN = HEADER + "limit,1,sell,100.5,5\nlimit,2,buy,101,2\ncancel,9,,,\nmarket,3,buy,,1\n"
FILLS = "maker_id,taker_id,price,quantity,row\n1,2,100.5,2,2\n1,3,100.5,1,4\n"


def run(data, fills=None, tick_size="0.5"):
    fills = fills or io.BytesIO()
    source = io.BufferedReader(io.BytesIO(data.encode() if isinstance(data, str) else data))
    files.match_file(source, fills, tick_size=tick_size)
    return fills.getvalue().decode()


def saved(write, table):
    write(table, file := io.BytesIO())
    return file.getvalue()


@reference.needs_reference_data
def test_real_order_flow_gives_the_reference_fills():
    done = crossbook("match", reference.ORDERS / "aapl-orders.csv.gz")
    with gzip.open(reference.ORDERS / "aapl-fills.csv.gz", "rt") as expected:
        assert [row[:4] for row in csv.reader(done.stdout.splitlines())] == [*csv.reader(expected)]


@pytest.mark.parametrize("write", [pyarrow.csv.write_csv, pyarrow.parquet.write_table])
def test_a_file_with_every_option_does_what_its_calls_would(write, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 1_001)
    monkeypatch.setattr(files, "PARQUET_BATCH_ROWS", 700)
    header, *lines = run(saved(write, ORDERS), tick_size="1").splitlines()
    assert header == "maker_id,taker_id,price,quantity,row,time"
    expected = [(*fill, row + 1, time) for *fill, row, time in EXPECTED[0]]
    assert [tuple(map(int, line.split(","))) for line in lines] == expected


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.upper(),
        gzip.compress(CLEAN.encode()),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("9,,,", "9"),
        CLEAN.replace("order_id", "Order ID").replace(",5\n", ",5.00\n"),
        "Orders by price, side and day\n\n" + CLEAN,
        "".join(f'"a ""note"",\nor two",{line}\n' for line in CLEAN.splitlines()).replace(
            '"a ""note"",\nor two"', "note", 1
        ),
    ],
)
def test_files_as_people_save_them_give_the_same_fills(data):
    assert run(data) == FILLS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "found no header"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("quantity", "size"), "no column is named quantity"),
        ("title\n" + CLEAN + "\nlimit,4,buy,x,1\n", 'row 8, column price: "x" is not a decimal'),
        ((CLEAN + "limit,4,buy,x,1\n").replace("\n", "\r\n"), "row 6, column price"),
        ((CLEAN + "limit,4,buy,x,1\n").replace("\n", "\r"), "row 6, column price"),
        (CLEAN + "limit,4,buy,1.25,1", "row 6, column price: .* multiple of the tick size, 0.5"),
        (CLEAN + 'limit,4,buy,1,"1,000"\n', "row 6, column quantity: .* thousands"),
        (CLEAN.replace(",", ";") + "limit;4;buy;1;1.000\n", "row 6, column quantity: .* thousands"),
        (CLEAN + 'limit,4,buy,1,"1,00,0"\n', "row 6, column quantity: .* not a decimal"),
        (HEADER[:-1] + ',note\ncancel,1,,,,"oops\ncancel,2\n', "ends inside a quotation"),
        (CLEAN + "limit,4,buy,1,1,000\n", "row 6: the row has more values"),
        (CLEAN + "limit,1.61136E+07,buy,1,1\n", "row 6, column order_id: .* exponent"),
        (CLEAN + "limit,4,\x1b[2J,1,1\n", r'"\\u\{1b\}\[2J" is not buy or sell'),
        (CLEAN + 'limit,"4' + "x" * 70_000, "row 6: .* unclosed quotation"),
        (gzip.compress(CLEAN.encode())[:-9], "gzip data is damaged or cut short"),
        (b"PAR1 and no more", "Parquet data cannot be read"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_bad_file_is_explained(data, message):
    with pytest.raises(CrossbookError, match=message):
        run(data)


@pytest.mark.parametrize(
    ("separator", "price", "tick_size", "read_as"),
    [
        (",", '"1,585.25"', "0.25", "1585.25"),
        (",", '"5,853,300"', "100", "5853300"),
        (",", "1.250", "0.25", "1.25"),
        (";", "1.585,25", "0.25", "1585.25"),
        (";", "1\xa0585,25", "0.25", "1585.25"),
        (";", "0,250", "0.25", "0.25"),
        (";", "1,585", "0.001", "1.585"),
    ],
)
def test_separators_are_read_where_they_have_one_meaning(separator, price, tick_size, read_as):
    data = (HEADER + "limit,1,sell,{},1\nmarket,2,buy,,1").replace(",", separator).format(price)
    assert run(data, tick_size=tick_size).splitlines()[1] == f"1,2,{read_as},1,2"


def test_fills_before_a_bad_value_are_written():
    with pytest.raises(CrossbookError):
        run(CLEAN + "oops,1\n", fills := io.BytesIO())
    assert fills.getvalue().decode() == FILLS


def test_a_bad_value_in_parquet_names_its_row():
    table = ORDERS.set_column(2, "side", pa.array(["buy", "up"] * (len(ORDERS) // 2)))
    with pytest.raises(CrossbookError, match=r'row \d+, column side: "up"'):
        run(saved(pyarrow.parquet.write_table, table))


@pytest.mark.parametrize("kind", [pa.duration("ms"), pa.timestamp("ms"), pa.timestamp("us", "UTC")])
def test_orders_in_parquet_expire_whatever_the_unit_of_time(kind):
    table = {
        "action": ["limit", "market", "market"],
        "order_id": [1, 2, 3],
        "side": ["sell", "buy", "buy"],
        "price": [1, None, None],
        "quantity": [2, 1, 1],
        "time": pa.array([1, 4, 5], kind),
        "expires_at": pa.array([5, None, None], kind),
    }
    _, *fills = run(saved(pyarrow.parquet.write_table, pa.table(table))).splitlines()
    assert [fill.split(",")[:2] for fill in fills] == [["1", "2"]]


@pytest.mark.parametrize(
    ("time", "written"),
    [("9:30:00.5", "9:30:00.5"), ('"Jan 5, 9:30"', '"Jan 5, 9:30"'), ("=1+1", '"\'=1+1"')],
)
def test_a_time_is_repeated_as_text(time, written):
    data = f"time,{HEADER},limit,1,sell,1,1\n{time},market,2,buy,,1\n"
    assert run(data).splitlines()[1] == f"1,2,1.0,1,2,{written}"


def test_the_command_reads_a_pipe_and_lists_refusals(tmp_path):
    refusals = tmp_path / "refusals.csv"
    data = CLEAN.replace("quantity", "quantity,desk")
    done = crossbook("match", "-", "--tick-size", "0.5", "--refusals", refusals, input=data)
    assert (done.returncode, done.stdout) == (0, FILLS)
    assert done.stderr == "rows: 4, fills: 2, refused: 1\nignored columns: 'desk'\n"
    assert refusals.read_text() == "row,order_id,reason\n3,9,unknown_order\n"


def test_usual_mistakes_get_one_line(tmp_path):
    (path := tmp_path / "orders.csv").write_text(CLEAN)
    for arguments, message in [
        ([tmp_path / "absent.csv"], "No such file"),
        ([path, "--tick-size", "0"], "tick size"),
        ([path, "--refusals", path], "names the order file"),
    ]:
        done = crossbook("match", *arguments)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert message in done.stderr
    assert path.read_text() == CLEAN


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    settings = {"capture_output": False, "stdout": writer, "stderr": subprocess.PIPE}
    assert crossbook("match", "-", "--tick-size", "0.5", input=CLEAN, **settings).stderr == ""
    os.close(writer)


def test_a_terminal_shows_progress(tmp_path):
    (path := tmp_path / "orders.csv").write_text(CLEAN)
    screen, terminal = pty.openpty()
    command = [*CROSSBOOK, "match", path, "--tick-size", "0.5"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as it:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(screen, 4096):
                shown += chunk
        assert it.stdout.read().decode() == FILLS
    os.close(screen)
    assert b"100%" in shown
