"""Finds the rows among the data that sum a group of rows above them."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tables.cells import without_blanks
from app.tables.header import show
from app.tables.native import last_cells, simplify, whole, written
from app.tables.parsing import MARKS
from app.tables.totals import SURE_WORDS, Tally, equals_sum, number_readings
from app.wording import counted

_SUB = r"sub-? ?totals?|zwischensumme|sous-total"
_WORD = rf"(?:{_SUB}|{SURE_WORDS}|ergebnis|result)"
# What is left of `Subtotal`, `North Total` or `Total for North` without it is the group's name.
_LABEL = re.compile(rf"(?i)^[ *(]*{_WORD}(?:[ *):]+(?:for |of )?|$)| {_WORD}[ *):]*$")
_LABEL_COLUMNS = 4
_LEVELS = 4
# A product may be called `Colgate Total`, and a quantity may equal those above it by chance.
_SIGNS_NEEDED = 3


@dataclass(frozen=True)
class _Place:
    """A point in the data: the rows above it, and their sums by column and decimal mark."""

    rows: int
    sums: NDArray[np.float64]


class Subtotals:
    """Takes the batches in order. `tally` must have seen the rows that earlier ones kept."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._count = 0
        self._example = ""
        # Where the current group began, at each level from the innermost.
        self._starts = [_Place(0, tally.sums())] * _LEVELS

    def notes(self) -> list[str]:
        rows = counted(self._count, "subtotal row")
        return [f"Left out {rows}, such as {self._example}."] if self._count else []

    def remove(self, table: pa.Table, closing_rows: int = 0) -> pa.Table:
        """Unless there are subtotals above them, the `closing_rows` are left to the tally."""
        if not (suspects := _suspects(table)):
            return table
        figures, sums_above = _figures(table, list(suspects))
        keep = np.ones(table.num_rows, bool)
        rows, sums = self._tally.rows, self._tally.sums()
        for (row, signs), own, above in zip(suspects.items(), figures, sums_above, strict=True):
            if row >= table.num_rows - closing_rows and not self._count:
                break
            if self._closes_group(own, _Place(rows + row, sums + above), signs):
                keep[row], rows, sums = False, rows - 1, sums - np.nan_to_num(own)
                self._count += 1
                self._example = self._example or show(last_cells(table[: row + 1], 1)[0])
        return table if keep.all() else table.filter(keep)

    def _closes_group(self, figures: NDArray[np.float64], here: _Place, signs: int) -> bool:
        given = np.count_nonzero((np.abs(figures) > 0).any(axis=1))
        for level, start in enumerate(self._starts):
            adding_up = equals_sum(figures, here.sums - start.sums) & (figures != 0)
            sums = np.count_nonzero(adding_up.any(axis=1))
            is_usual = self._count > 0 or here.rows - start.rows > 1
            if 2 * sums >= given > 0 and signs + (sums == given) + is_usual >= _SIGNS_NEEDED:
                self._starts[: level + 1] = [here] * (level + 1)
                return True
        return False


def _suspects(table: pa.Table) -> dict[int, int]:
    """The rows labelled as totals, with the signs of it that show without any adding up."""
    signs: dict[int, int] = {}
    for column in table.columns[:_LABEL_COLUMNS]:
        texts = written(column)
        if texts.type != pa.string():
            continue
        # Most columns hold few distinct texts, or only digits.
        words = texts.filter(pc.invert(pc.ascii_is_decimal(texts))).unique()
        labels = words.filter(pc.match_substring_regex(words, _LABEL.pattern))
        if not len(labels):
            continue
        rows = np.flatnonzero(pc.is_in(texts, labels))
        above = (
            pc.fill_null_forward(without_blanks(texts)).take(np.maximum(rows - 1, 0)).to_pylist()
        )
        for row, label, name in zip(rows.tolist(), texts.take(rows).tolist(), above, strict=True):
            signs[row] = max(signs.get(row, 0), _label_signs(label, name or ""))
    if not signs:
        return {}
    gaps = np.zeros(table.num_rows, bool)
    for cells in map(written, table.columns):
        empty = (without_blanks(cells) if cells.type == pa.string() else cells).is_null()
        gaps |= np.diff(np.asarray(empty, np.int8), prepend=0) > 0
    shown = {row: signs[row] + int(gaps[row]) for row in sorted(signs)}
    return {row: count for row, count in shown.items() if count}


def _label_signs(label: str, above: str) -> int:
    group = _LABEL.sub("", label).strip()
    is_plain = re.search(f"(?i){_SUB}", label) or (group and group == above.strip())
    return 2 if is_plain else int(not group)


def _figures(table: pa.Table, rows: list[int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """By row, column and decimal mark: the figures of `rows`, and the sums of all rows above."""
    figures = np.full((len(rows), table.num_columns, len(MARKS)), np.nan)
    above = np.zeros(figures.shape)
    for position, column in enumerate(table.columns):
        for mark, numbers in number_readings(simplify(whole(column))).items():
            values = np.asarray(numbers.cast(pa.float64(), safe=False))
            figures[:, position, MARKS.index(mark)] = values[rows]
            above[:, position, MARKS.index(mark)] = np.r_[0, np.nancumsum(values)][rows]
    return figures, above
