"""Finds the rows among the data that sum a group of rows above them.

One row proves little: a cereal is called Total, and a quantity may equal those above it by chance.
So rows that are labelled and laid out alike are judged together, and all stay or all go.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tables.cells import without_blanks
from app.tables.header import show
from app.tables.native import last_cells, simplify, whole, written
from app.tables.totals import SURE_WORDS, Figure, Tally, equals_sum, number_readings
from app.wording import counted

_PLAIN = r"sub-? ?totals?|grand total|zwischensumme|gesamtergebnis|sous-total"
_WORD = rf"(?:{_PLAIN}|{SURE_WORDS}|ergebnis|result)"
# What is left of `North Total` or `Total for North` without it is the group's name.
_LABEL = rf"(?i)^[ *(]*{_WORD}(?:[ *):]+(?:for |of )?|$)| {_WORD}[ *):]*$"
_LABEL_COLUMNS = 4
# Evidence is counted in bits: a sum of 1,000 that comes out right is ten.
_PROOF = 10
_BITS_A_ROW = 4
# From this size, a sum that is one out was rounded.
_ROUNDED_SIZE = 50


class _Label(Enum):
    PLAIN = auto()
    """As in `Subtotal`, which nothing else is called."""
    NAMES_GROUP = auto()
    """`North Total` below `North`."""
    BARE = auto()
    OTHER = auto()


class _Style(NamedTuple):
    column: int
    label: _Label
    has_gap: bool
    """Whether the rows are blank where the data is filled."""

    @property
    def evidence(self) -> int:
        gap = 4 if self.label is _Label.OTHER else 8
        return {_Label.NAMES_GROUP: 3, _Label.BARE: 1}.get(self.label, 0) + gap * self.has_gap


@dataclass
class _Record:
    """How the rows of one style have done so far."""

    judged: int = 0
    adding_up: int = 0
    evidence: float = 0
    above_last: dict[Figure | None, float] = field(default_factory=dict)
    """The sums of the data above the last of them, and under None its number of rows."""

    @property
    def proves_totals(self) -> bool:
        is_usual = 2 * self.adding_up > self.judged or self.evidence > _BITS_A_ROW * self.judged
        return is_usual and self.evidence >= _PROOF


class Subtotals:
    """Takes the batches in order. `tally` must have seen the rows that earlier ones kept."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._records: dict[_Style, _Record] = defaultdict(_Record)
        self._batch_above: pa.Table | None = None
        self._removed = 0
        self._example = ""
        self._doubt = ""

    def notes(self) -> list[str]:
        removed = f"Left out {counted(self._removed, 'subtotal row')}, such as {self._example}."
        return [note for note in (self._example and removed, self._doubt) if note]

    @np.errstate(all="ignore")
    def remove(self, table: pa.Table, closing_rows: int = 0) -> pa.Table:
        """Unless there are subtotals above them, the `closing_rows` are left to the tally."""
        styles, self._batch_above = _styles(table, self._batch_above), table
        if not styles:
            return table
        figures = _figures(table)
        has_figure = np.any([~np.isnan(values) for values in figures.values()], axis=0)
        labelled, removed = np.zeros((2, table.num_rows), bool)
        labelled[np.concatenate(list(styles.values()))] = True
        for style, rows in styles.items():
            self._judge(style, rows, figures, labelled)
            removed[rows] = style.label is _Label.PLAIN or self._records[style].proves_totals
        removed &= has_figure

        body = slice(table.num_rows - closing_rows)
        if not self._removed and not removed[body].any():
            removed[:] = False
        for style, rows in styles.items():
            kept = np.flatnonzero(~removed[: rows[-1] + 1])
            self._records[style].above_last = {
                key: self._before_batch(key) + np.nansum(values[kept])
                for key, values in figures.items()
            }
            self._records[style].above_last[None] = self._tally.rows + len(kept)
        self._note(table, removed, (labelled & ~removed)[body])
        return table.filter(~removed) if removed.any() else table

    def _judge(
        self,
        style: _Style,
        rows: NDArray[np.intp],
        figures: dict[Figure, NDArray[np.float64]],
        labelled: NDArray[np.bool_],
    ) -> None:
        record, width = self._records[style], 1 + max((at for at, _ in figures), default=0)

        def groups(key: Figure | None, values: NDArray[np.float64]) -> NDArray[np.float64]:
            """The sum of what lies between each of `rows` and the one before."""
            start = record.above_last.get(key, 0) - self._before_batch(key)
            return np.diff(np.nancumsum(values)[rows], prepend=start)

        sizes = groups(None, (~labelled).astype(np.float64))
        given, bits = np.zeros((width, len(rows)), bool), np.zeros((width, len(rows)))
        for (position, mark), values in figures.items():
            own = values[rows]
            given[position] |= np.abs(own) > 0
            # Rows of other styles may be totals of another level, or products.
            without = groups((position, mark), np.where(labelled, 0, values))
            within = groups((position, mark), values) - np.nan_to_num(own)
            fits = _adds_up(own, without) | _adds_up(own, within)
            strength = np.log2(1 + np.abs(own) * np.where(own % 1, 100, 1))
            bits[position] = np.maximum(bits[position], np.where(fits, strength, 0))

        # A lone row's store number or year equals its own sum, so there every figure must.
        weakest = np.where(given, bits, np.inf).min(axis=0)
        judged = given.any(axis=0) & (sizes > 0)
        evidence = np.where(sizes > 1, bits.sum(axis=0), weakest)[judged]
        record.judged += len(evidence)
        record.adding_up += int(np.count_nonzero(evidence))
        record.evidence += float((evidence[evidence > 0] + style.evidence).sum())

    def _before_batch(self, key: Figure | None) -> float:
        return self._tally.rows if key is None else self._tally.sums.get(key, 0)

    def _note(self, table: pa.Table, removed: NDArray[np.bool_], kept: NDArray[np.bool_]) -> None:
        def first(rows: NDArray[np.bool_]) -> str:
            return show(last_cells(table[: rows.argmax() + 1], 1)[0])

        self._removed += int(removed.sum())
        if removed.any() and not self._example:
            self._example = first(removed)
        if kept.any() and not self._doubt:
            self._doubt = (
                f"Rows such as {first(kept)} are labelled as totals, but were kept as data, since "
                "they do not clearly sum the rows above them. If they are totals, remove them."
            )


def _styles(table: pa.Table, above: pa.Table | None) -> dict[_Style, NDArray[np.intp]]:
    """The rows that may be totals, by the way in which they are written."""
    labels: dict[tuple[int, _Label], NDArray[np.intp]] = {}
    taken = np.zeros(table.num_rows, bool)
    for position, column in enumerate(table.columns[:_LABEL_COLUMNS]):
        for label, rows in _labels(
            written(column), None if above is None else above.column(position)
        ).items():
            labels[position, label] = rows[~taken[rows]]
            taken[rows] = True
    if not taken.any():
        return {}
    gaps = np.zeros(table.num_rows, bool)
    for cells in map(written, table.columns):
        blank = np.asarray(
            (without_blanks(cells) if cells.type == pa.string() else cells).is_null()
        )
        if 2 * blank[~taken].sum() < (~taken).sum():
            gaps |= blank
    styles = {
        _Style(position, label, has_gap): rows[gaps[rows] == has_gap]
        for (position, label), rows in labels.items()
        for has_gap in (False, True)
        # A complete row for `Colgate Total` is a product beyond doubt.
        if has_gap or label is not _Label.OTHER
    }
    return {style: rows for style, rows in styles.items() if len(rows)}


def _labels(texts: pa.Array, earlier: pa.ChunkedArray | None) -> dict[_Label, NDArray[np.intp]]:
    if texts.type != pa.string():
        return {}
    # Most columns hold few distinct texts, or only digits.
    words = texts.filter(pc.invert(pc.ascii_is_decimal(texts))).unique()
    if not len(words := words.filter(pc.match_substring_regex(words, _LABEL))):
        return {}
    positions = pc.index_in(texts, words)
    rows = np.flatnonzero(positions.is_valid())
    own = positions.drop_null()
    groups = pc.utf8_trim_whitespace(pc.replace_substring_regex(words, _LABEL, "")).take(own)
    # A group's name may stand in the batch before.
    lead = pa.nulls(1, pa.string()) if earlier is None else written(earlier)
    names = pc.fill_null_forward(without_blanks(pa.concat_arrays([lead, texts])))
    above = names.take(rows + len(lead) - 1)
    tests = {
        _Label.PLAIN: pc.match_substring_regex(words, f"(?i){_PLAIN}").take(own),
        _Label.BARE: pc.equal(groups, ""),
        _Label.NAMES_GROUP: pc.equal(groups, pc.utf8_trim_whitespace(above)).fill_null(False),
    }
    kinds = np.select(list(map(np.asarray, tests.values())), range(len(tests)), len(tests))
    return {label: rows[kinds == kind] for kind, label in enumerate([*tests, _Label.OTHER])}


def _figures(table: pa.Table) -> dict[Figure, NDArray[np.float64]]:
    return {
        (position, mark): np.asarray(numbers.cast(pa.float64(), safe=False))
        for position, column in enumerate(table.columns)
        for mark, numbers in number_readings(simplify(whole(column))).items()
    }


def _adds_up(figures: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.bool_]:
    is_rounded = (np.abs(figures - sums) <= 1) & (np.abs(figures) >= _ROUNDED_SIZE)
    return (figures != 0) & (equals_sum(figures, sums) | is_rounded)
