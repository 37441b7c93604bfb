"""Real order flow and exchange traffic. It is other people's data, so it is not in the checkout."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REFERENCE = Path(os.environ.get("CROSSBOOK_REFERENCE_DATA", ROOT.parent / "shared"))
CAPTURES = REFERENCE / "captures"
ORDERS = REFERENCE / "orders"

needs_reference_data = pytest.mark.skipif(
    not CAPTURES.is_dir(), reason="no reference data; set CROSSBOOK_REFERENCE_DATA to its folder"
)
