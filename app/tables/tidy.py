"""Leaves out the rows that are not data: blank rows, repeated headers, footers and totals."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tables.cells import MARKERS, MIXED, as_text
from app.tables.header import is_rule, is_value, show
from app.tables.names import counted
from app.tables.native import simplify, whole
from app.tables.parsing import MARKS, parse, texts_of
from app.tables.source import Source
from app.tables.typed import Prepared, Typist

_FOOTER_ROWS = 20
_TOTAL_ROWS = 3
_ROW_COUNT = r"\W*\d[\d,. ]* (?:rows?|records?|lines?)(?:\(s\))?(?: \w+)?\W*"
_FOOTER = re.compile(
    rf"(?i){_ROW_COUNT}|\W*(?:end of (?:report|file|data|list)|page \d+(?: of \d+)?|eof)\W*"
    r"|(?:report |file )?(?:generated|exported|printed|created|downloaded|extracted)"
    r"(?::| (?:on|by|at|from|with|\d)).*|(?:©|copyright ).*"
    r"|(?:sources?|notes?|rows|records|(?:row|record) count|total (?:rows|records)"
    r"|completion time|applied filters):.*",
    re.DOTALL,
)
_TOTAL_WORDS = (
    r"(?:grand |sub-? ?|overall |report )?totals?|sum|summe|summa|somme|suma|soma|totaal|totale"
    r"|totalt|total général|total general|gesamt(?:summe|ergebnis)?|insgesamt|ergebnis|yhteensä"
    r"|razem|celkem|toplam|i alt|итого|всего|合計|合计|总计|(?:overall )?result|average|mean|all"
)
_TOTAL = re.compile(rf"(?i)\W*(?:{_TOTAL_WORDS})\W*")
_MENTIONS_TOTAL = re.compile(rf"(?i)\b(?:{_TOTAL_WORDS})\b")


def is_footer(cells: Sequence[str], stands_apart: bool) -> bool:
    """Whether one of the last rows is a remark. It stands apart if it is unlike those above."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if is_rule(cells) or (len(filled) <= 3 and _FOOTER.fullmatch(filled[0])):
        return True
    is_prose = re.search(r"[^\W\d]\S* +\S|\S +[^\W\d]", filled[0]) and not any(
        map(is_value, filled)
    )
    return stands_apart and bool(is_prose or _TOTAL.fullmatch(filled[0]))


def footer_note(cells: Sequence[str]) -> str:
    return f"Left out the footer {show(cells)}."


def data_batches(source: Source, typist: Typist, notes: list[str]) -> Iterator[list[Prepared]]:
    """Gives the data rows to the typist, and yields what it prepares, a batch at a time."""
    tables = source.batches(notes)
    if not source.is_typed:
        tables = _without_layout(tables, source.header, notes)
    tally = _Tally()
    held = None
    for table in tables:
        if held is not None and table.num_rows <= _TOTAL_ROWS:
            held = pa.concat_tables([held, table])
            continue
        if held is not None:
            yield [tally.add(typist.add(_columns(held)))]
        held = table
    if held is None or not held.num_rows:
        return
    suspects = [row for row in _last_rows(held, min(_TOTAL_ROWS, held.num_rows - 1))]
    while suspects and not all(map(_may_be_total, suspects)):
        del suspects[0]
    start = held.num_rows - len(suspects)
    pieces = [tally.add(typist.add(_columns(held.slice(0, start))))]
    for index, cells in enumerate(suspects, start):
        row = _columns(held.slice(index, 1))
        if tally.is_total(cells, row):
            notes.append(f"Left out the totals row {show(cells)}.")
        else:
            pieces.append(tally.add(typist.add(row)))
    yield pieces


def _columns(table: pa.Table) -> list[pa.Array]:
    return [whole(column) for column in table.columns]


def _texts(column: pa.ChunkedArray) -> pa.Array:
    cells = simplify(whole(column))
    return cells.field("text") if cells.type == MIXED else cells


def _last_rows(table: pa.Table, count: int) -> list[list[str]]:
    columns = (_texts(column).to_pylist() for column in table.slice(len(table) - count).columns)
    return [[as_text(cell) or "" for cell in row] for row in zip(*columns, strict=True)]


def _rows_equal_to(table: pa.Table, cells: Sequence[str]) -> NDArray[np.intp]:
    """The indices of such rows. After the first column there are seldom any left to compare."""
    indices = np.arange(table.num_rows)
    for column, cell in zip(table.columns, cells, strict=True):
        texts = _texts(column if len(indices) == table.num_rows else column.take(indices))
        same = pc.equal(texts, cell) if cell else pc.equal(pc.utf8_trim_whitespace(texts), "")
        indices = indices[same.fill_null(not cell).to_numpy(zero_copy_only=False)]
        if not len(indices):
            break
    return indices


def _without_layout(
    tables: Iterable[pa.Table], header: Sequence[str], notes: list[str]
) -> Iterator[pa.Table]:
    left_out: Counter[str] = Counter()
    held = None
    # For each held row, whether a blank row came before it.
    after_blank = np.zeros(0, bool)
    ended_blank = False
    for table in tables:
        blank = np.zeros(table.num_rows, bool)
        blank[_rows_equal_to(table, [""] * len(header))] = True
        keep = ~blank
        keep[repeats := _rows_equal_to(table, header)] = False
        left_out.update({"blank row": int(blank.sum()), "repeated header row": len(repeats)})
        gaps = np.append(ended_blank, blank[:-1])[keep]
        ended_blank = bool(blank[-1])
        table = table if keep.all() else table.filter(keep)
        if held is not None and table.num_rows <= _FOOTER_ROWS:
            held, after_blank = pa.concat_tables([held, table]), np.append(after_blank, gaps)
        elif table.num_rows:
            if held is not None:
                yield held
            held, after_blank = table, gaps
    notes += [f"Left out {counted(count, kind)}." for kind, count in left_out.items() if count]
    if held is not None:
        footers = _footers(_last_rows(held, min(held.num_rows, 2 * _FOOTER_ROWS)), after_blank)
        notes += map(footer_note, footers)
        yield held.slice(0, held.num_rows - len(footers))


def _footers(rows: list[list[str]], after_blank: NDArray[np.bool_]) -> list[list[str]]:
    """The remarks at the end that were padded to the table's width.

    A product with nothing but its id is a row, so a lone cell must also be unlike the ids.
    """
    lone = [sum(bool(cell.strip()) for cell in row) == 1 and len(row) > 1 for row in rows]
    end = len(rows)
    while end > 1 and (lone[end - 1] or is_footer(rows[end - 1], False)):
        end -= 1
    has_phrases = any(" " in row[0].strip() for row in rows[:end])
    gaps = after_blank[-len(rows) :]
    start = len(rows)
    while start > end:
        row = rows[start - 1]
        apart = bool(gaps[end:start].any() or (row[0].strip() and not has_phrases))
        if not is_footer(row, apart):
            break
        start -= 1
    return rows[start:]


def _words(cells: Sequence[str]) -> list[str]:
    stripped = (cell.strip() for cell in cells)
    return [
        cell for cell in stripped if cell and not is_value(cell) and cell.lower() not in MARKERS
    ]


def _may_be_total(cells: Sequence[str]) -> bool:
    words = _words(cells)
    if any(map(_MENTIONS_TOTAL.search, words)):
        return True
    return len(words) <= 1 and not is_value(cells[0])


class _Tally:
    """The sum and the largest value of every numeric column, to know a totals row by."""

    def __init__(self) -> None:
        self._rows = 0
        self._filled: Counter[int] = Counter()
        self._numeric: Counter[int] = Counter()
        self._sums: dict[tuple[int, str], float] = {}
        self._largest: dict[tuple[int, str], float] = {}

    def add(self, prepared: Prepared) -> Prepared:
        self._rows += len(prepared[0][0])
        for position, (cells, parsed) in enumerate(prepared):
            self._filled[position] += len(cells) - cells.null_count
            readings = parsed.readings if parsed else _native_readings(cells)
            counts = [0]
            for mark in readings.keys() & MARKS:
                key, values = (position, mark), readings[mark].cast(pa.float64(), safe=False)
                counts.append(len(values) - values.null_count)
                if counts[-1]:
                    self._sums[key] = self._sums.get(key, 0) + pc.sum(values).as_py()
                    largest = pc.max(values).as_py()
                    self._largest[key] = max(self._largest.get(key, largest), largest)
            self._numeric[position] += max(counts)
        return prepared

    def is_total(self, cells: Sequence[str], row: Sequence[pa.Array]) -> bool:
        """A brand may be called Total, so the row's figures must speak for it too."""
        figures = sums = 0
        out_of_place = False
        for position, cell in enumerate(map(simplify, row)):
            is_text = cell.type in (pa.string(), MIXED)
            readings = parse(cell).readings if is_text else _native_readings(cell)
            values = {
                (position, mark): readings[mark][0].as_py()
                for mark in readings.keys() & MARKS
                if (position, mark) in self._sums and not readings[mark].null_count
            }
            if values:
                figures += 1
                sums += any(self._is_sum(key, value) for key, value in values.items())
                out_of_place |= position > 0 and all(
                    value > 2 * abs(self._largest[key]) for key, value in values.items()
                )
            elif (texts_of(cell) if is_text else cell).null_count:
                out_of_place |= self._filled[position] == self._rows
            else:
                out_of_place |= self._numeric[position] == self._rows and position == 0
        words = _words(cells)
        if words and all(map(_TOTAL.fullmatch, words)):
            leads = next(cell for cell in cells if cell.strip()).strip() == words[0]
            return bool(sums or (leads and (out_of_place or self._rows == 1)))
        if any(map(_MENTIONS_TOTAL.search, words)):
            return sums > 0 and sums * 2 >= figures
        # Without a label, chance must be ruled out: 1, 2 and 3 are not a sum and its parts.
        enough = self._rows >= 3 and (sums >= 2 or (not words and out_of_place))
        return enough and sums * 2 >= figures > 0 and (self._rows >= 10 or out_of_place)

    def _is_sum(self, key: tuple[int, str], value: float) -> bool:
        total = self._sums[key]
        is_rounded = abs(value - total) <= min(0.5, abs(total) * 1e-3)
        has_parts = total != 0 and total != self._largest[key]
        return has_parts and (is_rounded or math.isclose(value, total, rel_tol=1e-6))


def _native_readings(cells: pa.Array) -> dict[str, pa.Array]:
    return {".": cells} if cells.type in (pa.int64(), pa.float64()) else {}
