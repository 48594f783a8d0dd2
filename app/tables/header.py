"""Finds the row of column names below whatever people put above it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from app.errors import InvalidInput
from app.tables.cells import FLAGS, MARKERS
from app.tables.names import counted, listing, quote

# The header is looked for in this many rows that are not blank.
HEAD_ROWS = 200
_PREAMBLE_ROWS = 30
_VALUE = re.compile(r"[-+($€£\s]*[.,]?\d[\d\s.,:/'TZ+-]*(?:[eE][+-]?\d+)?[)%€$£\s]*")
_UNIT = re.compile(
    r"(?i)\[.{0,12}\]|\(\D{1,12}\)|(?:in )?(?:[$€£¥%#]|eur|usd|gbp|chf|k?g|lbs?|oz|t|[mck]?m[23²³]?"
    r"|[mc]?l|pcs|pieces|units?|ea|days?|weeks?|h|min|s)(?:/\w+)?"
)
_RULE = re.compile(r"[-=+|_ ]{3,}")


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, as names seldom do."""
    return len(cell) < 50 and _VALUE.fullmatch(cell) is not None


def is_rule(cells: Sequence[str]) -> bool:
    """Whether a row is a drawn line, as under the header of a database's output."""
    line = "".join(cells)
    return "---" in line.replace("=", "-") and all(
        _RULE.fullmatch(cell) for cell in cells if cell.strip()
    )


def show(cells: Sequence[str]) -> str:
    return quote(" ".join(cells), 80)


@dataclass(frozen=True)
class _Row:
    index: int
    cells: Sequence[str]
    filled: frozenset[int]
    values: frozenset[int]

    @classmethod
    def of(cls, index: int, cells: Sequence[str]) -> "_Row":
        filled = [at for at, cell in enumerate(cells) if cell.strip()]
        values = [at for at in filled if is_value(cells[at])]
        return cls(index, cells, frozenset(filled), frozenset(values))

    @property
    def is_caption(self) -> bool:
        """`Printed on:` beside its value, or a comment."""
        first = self.cells[min(self.filled)].strip()
        is_comment = first.startswith("# ") and " " in first[2:] and not first.startswith("# of")
        labels = sum(self.cells[at].rstrip().endswith(":") for at in self.filled)
        return is_comment or (first.endswith(":") and labels < max(2, len(self.filled)))

    def names_all(self, columns: frozenset[int]) -> bool:
        return columns <= self.filled - self.values and not any(
            self.cells[at].strip().lower() in MARKERS for at in columns
        )


def find_header(head: Sequence[Sequence[str]]) -> int:
    """The index of the header among a table's first rows."""
    rows = [_Row.of(index, cells) for index, cells in enumerate(head) if not is_rule(cells)]
    rows = [row for row in rows if row.filled]
    if not rows:
        raise InvalidInput("The file is empty. Send a table with a header and at least one row.")
    body = rows[len(rows) // 2 :]
    used = frozenset().union(*(row.filled for row in body))
    numeric = frozenset(
        at
        for at in used
        if sum(at in row.values for row in body) * 2 >= sum(at in row.filled for row in body)
    )
    wide = (
        position
        for position, row in enumerate(rows)
        if len(row.filled) > min(len(used) // 2, 3) and not row.is_caption
    )
    best = next(wide, 0)
    if best and _is_sparse_header(rows[best - 1], rows[best], numeric):
        return rows[best - 1].index
    for position, row in enumerate(rows[best + 1 : best + _PREAMBLE_ROWS], best + 1):
        if _outranks(row, rows[best], numeric, row.index > rows[position - 1].index + 1):
            best = position
        elif len(row.filled) * 2 > len(used) and row.values & numeric and not row.is_caption:
            break
    return rows[best].index


def _is_sparse_header(row: _Row, below: _Row, numeric: frozenset[int]) -> bool:
    """Whether a row with few names heads a table, since what follows it is plainly data."""
    if row.index + 1 != below.index or row.is_caption or not below.values & numeric:
        return False
    if len(row.filled) > 1:
        return len(below.values & numeric) * 2 >= len(numeric)
    return len(row.cells) == len(below.cells) == 2 and row.filled == {1}


def _outranks(row: _Row, above: _Row, numeric: frozenset[int], after_blank: bool) -> bool:
    """Whether `row` is the header and `above` only a title, or the groups over the names."""
    if len(row.filled) < len(above.filled) or row.is_caption:
        return False
    wider = len(row.filled) > len(above.filled)
    if wider and len(above.filled) * 2 <= len(row.filled) and after_blank:
        return not row.values or (len(row.values) < len(row.filled) and bool(above.values))
    if row.values or not row.names_all(numeric):
        return False
    if numeric and not above.names_all(numeric):
        return True
    return wider and (bool(numeric) or after_blank or len(row.cells) > len(above.cells))


def subheader_note(head: Sequence[Sequence[str]], index: int) -> str | None:
    """The note for the row below the header, if that is a drawn line or the columns' units."""
    row, *below = head[index + 1 : index + 12] or [[]]
    if is_rule(row):
        return "Left out the line below the header."
    filled = {at: cell.strip() for at, cell in enumerate(row) if cell.strip() not in ("", "-")}
    units = [at for at, cell in filled.items() if _UNIT.fullmatch(cell)]
    over_numbers = any(is_value(cells[at]) for cells in below for at in units if at < len(cells))
    if over_numbers and len(units) == len(filled):
        return f"Left out the row of units below the header: {show(row)}."
    return None


def header_notes(head: Sequence[Sequence[str]], index: int) -> list[str]:
    """Says what stood above the header, and refuses a table that has none."""
    names = [cell.strip() for cell in head[index] if cell.strip()]
    values = [name for name in names if is_value(name)]
    counting = all(name.isdecimal() for name in names) and len(names) > 1
    counting = counting and [int(name) - int(names[0]) for name in names] == [*range(len(names))]
    if len(values) == len(names) and not counting:
        raise InvalidInput(
            f"The table starts with the values {listing(names, 5)} where the column names should "
            "be. Add a header row."
        )
    notes = []
    if index:
        titles = [show(cells) for cells in head[:index] if "".join(cells).strip()]
        shown = f": {', '.join(titles[:5])}" if titles else ""
        notes.append(f"Left out {counted(index, 'row')} above the header{shown}.")
    if values or sum(name.lower() in FLAGS for name in names) > 2:
        notes.append(
            f"The first row, {show(names)}, was taken for the column names. If it is data, add a "
            "header row."
        )
    return notes
