"""Tells identifiers and row numbers from measures, which may be just as unique."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tables.cells import MIXED
from app.tables.names import names_identifier, names_measure, names_position
from app.tables.native import simplify, whole
from app.tables.parsing import has_fractions
from app.tables.rows import Rows

# Fewer rows than this can be unique, or count up, by chance.
_ENOUGH_ROWS = 20
_PREFERRED = re.compile(r"(?i)sku|^\s*id\s*$|item|product|artic|artikel|material|part")


def is_identifier(rows: Rows, name: str) -> bool:
    """Whether a column names or numbers its rows, and so must never be a feature."""
    [name] = rows.require([name])
    values = _present(rows, name)
    if pa.types.is_boolean(values.type) or pa.types.is_temporal(values.type):
        return False
    if has_fractions(values):
        return False
    if names_identifier(name):
        return True
    if names_position(name):
        # A file that was glued from several may repeat its row numbers.
        return _distinct_share(values) > 0.9 or _counts_up(values, 0.5)
    if len(values) < _ENOUGH_ROWS:
        return False
    if values.type in (pa.int64(), pa.float64()):
        leads = name == rows.names[0] and len(rows.names) > 1
        may_be_key = leads and len(values) == len(rows) and not names_measure(name)
        is_key = may_be_key and _are_item_numbers(values)
        return is_key or _counts_up(values, 0.95) or _are_barcodes(values)
    if values.type != pa.string() or _distinct_share(values) < 0.95:
        return False
    # A measure with one odd cell is unique text too, but holds numbers where a code holds more.
    measures = pc.match_substring_regex(values, r"^\W*(?:0|[1-9]\d{0,11})(?:[., ]\d+)*\W*$")
    return bool(measures.true_count * 2 < len(values))


def find_identifier(rows: Rows) -> str | None:
    """The column that best tells the rows apart, to be echoed beside results."""

    def merit(name: str) -> tuple[bool, ...]:
        unique = _distinct_share(_present(rows, name)) > 0.9
        named = names_identifier(name)
        preferred = named and _PREFERRED.search(name) is not None
        return named and unique, preferred, unique and not names_position(name), named

    return max((name for name in rows.names if is_identifier(rows, name)), key=merit, default=None)


def _present(rows: Rows, name: str) -> pa.Array:
    values = simplify(whole(rows.table[name]))
    return (values.field("number") if values.type == MIXED else values).drop_null()


def _distinct_share(values: pa.Array) -> float:
    return len(pc.unique(values)) / len(values) if len(values) else 0.0


def _counts_up(values: pa.Array, share: float) -> bool:
    """Row numbers, in order or shuffled. A sorted measure repeats values or skips them."""
    if values.type == pa.string() or len(values) < 2:
        return False
    numbers = values.to_numpy()
    if np.mean(np.diff(numbers) == 1) >= share and numbers.max() - numbers.min() > len(numbers) / 4:
        return True
    is_dense = numbers.min() in (0, 1) and numbers.max() - numbers.min() + 1 == len(numbers)
    return bool(is_dense and _distinct_share(values) == 1)


def _are_item_numbers(values: pa.Array) -> bool:
    """Long numbers of one length that never repeat."""
    lowest, highest = (int(end.as_py()) for end in pc.min_max(values).values())
    is_uniform = lowest >= 10_000 and len(str(lowest)) == len(str(highest))
    return is_uniform and _distinct_share(values) == 1


def _are_barcodes(values: pa.Array) -> bool:
    """Long numbers nearly all of which end in the check digit of GS1's EAN and UPC codes."""
    numbers = values[:1_000].to_numpy()
    if numbers.min() < 10**6 or numbers.max() >= 10**14:
        return False
    digits = numbers.astype(np.int64)[:, None] // 10 ** np.arange(14) % 10
    passes = digits @ np.tile([1, 3], 7) % 10 == 0
    return bool(passes.mean() > 0.9 and len(np.unique(numbers)) >= _ENOUGH_ROWS)
