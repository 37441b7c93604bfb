"""Between NumPy, pandas, Polars or Arrow and the core. Common layouts cross without a copy."""

from collections.abc import Buffer, Iterator, Mapping, Sequence
from decimal import Context, Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crossbook._core.matching import OutputColumn
from crossbook.errors import CrossbookError
from crossbook.matching.header import read_header

# Between batches Python can run, so Ctrl-C works, and conversions take bounded memory.
BATCH_ROWS = 1 << 20
_LABELS_MAX = 127
# So few are still in the cache when they are read a second time.
_CACHED_LETTERS = 1 << 16
_DIGITS_MAX = 38
_FLOAT_EXACT_MAX = {16: 2**11, 32: 2**24, 64: 2**53}


class Column(NamedTuple):
    """One column's buffers, as the core reads them."""

    field: str
    layout: str
    data: Buffer
    offsets: Buffer = b""
    validity: Buffer | None = None
    skip: int = 0
    width: int = 0
    labels: Sequence[str] = ()


def to_arrow(orders: Any) -> pa.Table:
    """The known columns of any kind of table, under their fields' names."""
    if isinstance(orders, np.ndarray) and orders.dtype.names:
        orders = {name: orders[name] for name in orders.dtype.names}
    # pandas is read by column, so that columns which are ignored need not suit Arrow.
    if isinstance(orders, Mapping) or hasattr(orders, "iloc"):
        names, sources = list(orders), [column for _, column in orders.items()]
    elif hasattr(orders, "__arrow_c_stream__"):
        table = pa.table(orders)
        names, sources = table.column_names, table.columns
    else:
        raise TypeError(
            "orders must be a dict of columns, a NumPy record array, or a pandas, Polars or Arrow"
            f" table, not {type(orders).__name__}"
        )
    arrays = {
        field: _array(field, source)
        for field, source in zip(read_header(names), sources, strict=True)
        if field
    }
    if len(lengths := {len(array) for array in arrays.values()}) > 1:
        raise CrossbookError(f"the columns have different lengths: {sorted(lengths)}")
    return pa.table(arrays)


def _array(field: str, source: Any) -> Any:
    if isinstance(source, pa.Array | pa.ChunkedArray):
        return source
    is_text = type(source) is np.ndarray and source.dtype.kind == "U" and source.ndim == 1
    if is_text and field != "time" and (ascii_text := _from_ascii(source)):
        return ascii_text
    try:
        try:
            return pa.array(source, from_pandas=True)
        except pa.ArrowInvalid, pa.ArrowTypeError, OverflowError:
            # Mixed types, or integers past 63 bits. As text, the core can name a bad cell.
            if np.ndim(source) != 1:
                raise
            return pa.array([None if it is None or it != it else str(it) for it in source])
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise CrossbookError(f"column {field} is not a column of values: {error}") from error


def _from_ascii(source: np.ndarray) -> pa.Array | None:
    """NumPy's text, if it is all ASCII. Arrow's own conversion would cost more than matching."""
    wide = np.ascontiguousarray(source).view(np.uint32)
    narrow = np.empty(wide.size, np.uint8)
    for start in range(0, wide.size, _CACHED_LETTERS):
        if (part := wide[start : start + _CACHED_LETTERS]).max() >= 128:
            return None
        narrow[start : start + _CACHED_LETTERS] = part
    kind = pa.binary(source.itemsize // 4)
    return pa.Array.from_buffers(kind, len(source), [None, pa.py_buffer(narrow)])


def batches(table: pa.Table) -> Iterator[tuple[list[Column], int]]:
    """Each batch of rows as the core's columns, and how many rows it has."""
    for batch in table.to_batches(BATCH_ROWS):
        if batch.num_rows:
            yield [_column(name, batch[name]) for name in batch.column_names], batch.num_rows


def _column(field: str, array: pa.Array) -> Column:
    try:
        array = _simplify(array)
    except pa.ArrowException as error:
        raise CrossbookError(f"column {field} cannot be read as {array.type}: {error}") from error
    kind = array.type
    validity, data, *more = array.buffers()
    column = Column(
        field, str(kind), data, b"", validity if array.null_count else None, array.offset
    )
    if pa.types.is_dictionary(kind):
        labels = [label or "" for label in array.dictionary.to_pylist()]
        return column._replace(layout="labels", labels=labels)
    if pa.types.is_fixed_size_binary(kind):
        return column._replace(layout="padded", width=kind.byte_width)
    if pa.types.is_string_view(kind):
        return column._replace(layout="short_views")
    return column._replace(offsets=data, data=more[0] or b"") if more else column


def _simplify(array: pa.Array) -> pa.Array:
    """The same values in a layout that the core reads. Text is the last resort, and is exact."""
    kind, types = array.type, pa.types
    if kind in (pa.int64(), pa.uint64(), pa.string(), pa.large_string()):
        return array
    if types.is_fixed_size_binary(kind):
        return array
    if types.is_string_view(kind) and not any(it and it.size for it in array.buffers()[2:]):
        return array
    if types.is_dictionary(kind):
        labels = _as_text(array.dictionary)
        if len(labels) > _LABELS_MAX:
            return labels.take(array.indices)
        return pa.DictionaryArray.from_arrays(array.indices.cast(pa.int8()), labels, safe=False)
    if types.is_timestamp(kind) or types.is_date(kind):
        return array.cast(pa.timestamp("ns", getattr(kind, "tz", None))).cast(pa.int64())
    if types.is_duration(kind):
        return array.cast(pa.duration("ns")).cast(pa.int64())
    if types.is_integer(kind):
        return array.cast(pa.int64())
    if types.is_floating(kind):
        return _from_floats(array)
    return _as_text(array)


def _as_text(array: pa.Array) -> pa.Array:
    return array.cast(pa.large_string())


def _from_floats(array: pa.Array) -> pa.Array:
    """Whole floats as integers, and others as their shortest decimal. NaN is blank."""
    values = array.to_numpy(zero_copy_only=False)
    blank = np.isnan(values)
    values = np.where(blank, 0, values)
    if np.abs(values).max() < _FLOAT_EXACT_MAX[array.type.bit_width]:
        whole = values.astype(np.int64)
        if (whole == values).all():
            return pa.array(whole, mask=blank)
    return _as_text(pa.array(values, mask=blank))


def integers(column: OutputColumn, kind: pa.DataType) -> pa.Array:
    """A column of results as an Arrow array that shares its memory."""
    buffer = pa.foreign_buffer(column.address, column.size, column)
    return pa.Array.from_buffers(kind, column.size // kind.byte_width, [None, buffer])


def amounts(column: OutputColumn, step: str | None) -> pa.Array:
    """Counts of `step` as exact decimals, or with no step as integers."""
    counts = integers(column, pa.int64())
    if step is None:
        return counts
    import pyarrow.compute as pc

    # The caller's own context may have too few digits for the step.
    size = Decimal(format(Decimal(step).normalize(Context(prec=_DIGITS_MAX)), "f"))
    product = pc.multiply(counts.cast(pa.decimal256(19, 0)), size)
    return product.cast(pa.decimal128(_DIGITS_MAX, product.type.scale))
