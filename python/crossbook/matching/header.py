"""Recognising the columns of an order table or file."""

import difflib
import re
from collections.abc import Iterable

from crossbook._core.matching import FIELDS
from crossbook.errors import CrossbookError

REQUIRED = ("action", "order_id", "side", "price", "quantity")
# An unknown name this close to a known one is taken for a slip.
_SLIP_SIMILARITY = 0.85
# What FIX and the engine's API call these. To ignore such a column would change the fills.
_OTHER_NAMES = {"tif": "time_in_force", "displayquantity": "display"}


def _squeeze(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


_BY_SQUEEZED = {_squeeze(field): field for field in FIELDS} | _OTHER_NAMES


def field_of(name: object) -> str | None:
    """The field that a column's name means: `Order ID` and `orderId` are both `order_id`."""
    return _BY_SQUEEZED.get(_squeeze(name))


def read_header(names: Iterable[object]) -> list[str | None]:
    """The field of each column, or None for one to ignore."""
    names = list(names)
    fields = [field_of(name) for name in names]
    absent = {squeezed: field for squeezed, field in _BY_SQUEEZED.items() if field not in fields}
    if "expires_at" in fields and "time" not in fields:
        # Orders would never expire if the clock's column were ignored.
        absent |= dict.fromkeys(("timestamp", "datetime"), "time")
    for name, field in zip(names, fields, strict=True):
        if field is not None and fields.count(field) > 1:
            raise CrossbookError(f"two columns are named {field}; remove or rename one")
        if field is None and (
            meant := difflib.get_close_matches(_squeeze(name), absent, 1, _SLIP_SIMILARITY)
        ):
            raise CrossbookError(
                f"the column {name!r} looks like {absent[meant[0]]}; correct it or rename it"
            )
    if missing := [field for field in REQUIRED if field not in fields]:
        raise CrossbookError(
            f"no column is named {' or '.join(missing)}; orders need {', '.join(REQUIRED)}"
        )
    return fields
