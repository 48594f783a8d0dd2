"""Knows a totals row by its label and by its figures."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tables.cells import MARKERS, MIXED, as_written
from app.tables.header import is_value
from app.tables.names import names_identifier
from app.tables.native import simplify
from app.tables.parsing import MARKS, Parsed, first_true, known, parse
from app.tables.typed import Prepared

_SURE_WORDS = (
    r"(?:grand |sub-? ?|overall |report )?totals?|summe|totaal|totale|totalt|total g[eé]n[eé]ral"
    r"|gesamt(?:summe|ergebnis)?|insgesamt|yhteensä|razem|celkem|toplam|итого|合計|合计|总计"
    r"|overall result"
)
_WORDS = rf"{_SURE_WORDS}|sum|summa|somme|suma|soma|ergebnis|result|i alt|average|mean|all"
_SURE_LABEL = re.compile(rf"(?i)^[ *(]*(?:{_SURE_WORDS})[ *):]*$")
_LABEL = re.compile(rf"(?i)\W*(?:{_WORDS})\W*")
_MENTION = re.compile(rf"(?i)\b(?:{_WORDS})\b")


def is_total_label(cell: str) -> bool:
    return _LABEL.fullmatch(cell) is not None


def _words(cells: Sequence[str]) -> list[str]:
    stripped = (cell.strip() for cell in cells)
    return [
        cell for cell in stripped if cell and not is_value(cell) and cell.lower() not in MARKERS
    ]


def may_be_total(cells: Sequence[str]) -> bool:
    words = _words(cells)
    if any(map(_MENTION.search, words)):
        return True
    return len(words) <= 1 and not is_value(cells[0])


class Tally:
    """The sum and the largest value of every numeric column, to know a totals row by."""

    def __init__(self, header: Sequence[str]) -> None:
        self.labelled_row: int | None = None
        """The first data row that starts with a word for a total."""
        self._header = header
        self._rows = 0
        self._filled: Counter[int] = Counter()
        self._numeric: Counter[int] = Counter()
        self._sums: dict[tuple[int, str], float] = {}
        self._largest: dict[tuple[int, str], float] = {}

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, prepared: Prepared) -> Prepared:
        labels = as_written(prepared[0][0])
        if self.labelled_row is None and labels.type == pa.string():
            self._find_label(labels, prepared[0][1])
        self._rows += len(labels)
        for position, (cells, parsed) in enumerate(prepared):
            self._filled[position] += len(cells) - as_written(cells).null_count
            readings = parsed.readings if parsed else _native_readings(cells)
            counts = [0]
            for mark in readings.keys() & MARKS:
                key, values = (position, mark), known(readings[mark])
                counts.append(len(values))
                if len(values):
                    self._sums[key] = self._sums.get(key, 0) + float(values.sum(dtype=np.float64))
                    self._largest[key] = max(self._largest.get(key, -math.inf), float(values.max()))
            self._numeric[position] += max(counts)
        return prepared

    def _find_label(self, labels: pa.Array, parsed: Parsed | None) -> None:
        readings = parsed.readings.values() if parsed else ()
        if not any(values.null_count == labels.null_count for values in readings):
            found = pc.match_substring_regex(labels, _SURE_LABEL.pattern)
            self.labelled_row = self._rows + first_true(found) + 1 if found.true_count else None

    def is_total(self, cells: Sequence[str], row: Sequence[pa.Array]) -> bool:
        """A brand may be called Total, so the row's figures must speak for it too."""
        figures = sums = zeros = 0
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
                zeros += not any(values.values())
                sums += any(self._is_sum(key, value) for key, value in values.items())
                out_of_place |= position > 0 and all(
                    value > 2 * abs(self._largest[key]) for key, value in values.items()
                )
            elif not cells[position].strip():
                out_of_place |= self._filled[position] == self._rows
            else:
                out_of_place |= self._numeric[position] == self._rows and position == 0
        words = _words(cells)
        if words and all(map(is_total_label, words)):
            at = next(at for at, cell in enumerate(cells) if cell.strip())
            if sums or cells[at].strip() != words[0]:
                return sums > 0
            is_sure = _SURE_LABEL.match(words[0]) is not None
            return out_of_place or (
                is_sure
                and (names_identifier(self._header[at]) or zeros == figures > 0 or self._rows == 1)
            )
        if any(map(_MENTION.search, words)):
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
