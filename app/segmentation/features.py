"""From a SKU's columns to a point in the space where distances are measured."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from app.errors import InvalidInput
from app.segmentation import tails
from app.segmentation.columns import Roles
from app.tables import Rows
from app.wording import listing, quote

# Two categories then differ by 0.71, a little less than the two ends of a numeric feature. That
# is enough to shape the segments, while a long list of categories cannot drown the measures.
CATEGORY_HEIGHT = 0.5
_MOST_LEVELS = 30
_MANY_ZEROS = 0.1
_SHAPE_ROWS = 50_000
_CHUNK_ROWS = 16_384
# Far beyond any measure, yet safe to square. Some exports write 1e308 for "unknown".
LARGEST = 1e50


@dataclass(frozen=True)
class Skus:
    numbers: np.ndarray
    """A column for each measure, in original units, with NaN for gaps."""
    codes: np.ndarray
    """A column for each category: the position of the SKU's level, or -1 for any other."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | np.ndarray) -> "Skus":
        return Skus(self.numbers[rows], self.codes[rows])

    def chunks(self) -> Iterator["Skus"]:
        """Pieces whose points fit the processor's cache."""
        return (self[first : first + _CHUNK_ROWS] for first in range(0, len(self), _CHUNK_ROWS))


@dataclass(frozen=True)
class Measure:
    name: str
    weight: float
    unknowns: list[float]
    """Values that stand for a gap."""
    median: float
    knee: float
    """See `tails.log_knee`."""
    low: float
    high: float
    """What becomes 1, as `low` becomes 0. Both apply after the logarithm, if there is one."""
    flag: bool


@dataclass(frozen=True)
class Category:
    name: str
    weight: float
    levels: list[str]
    """Commonest first."""


@dataclass(frozen=True)
class Features:
    measures: list[Measure]
    categories: list[Category]

    @property
    def names(self) -> list[str]:
        return [measure.name for measure in self.measures] + [c.name for c in self.categories]

    @cached_property
    def weights(self) -> np.ndarray:
        """For each dimension: one a measure, then one a level. It is also the largest value."""
        levels = [c.weight * CATEGORY_HEIGHT for c in self.categories for _ in c.levels]
        return np.array([measure.weight for measure in self.measures] + levels)

    def read(self, rows: Rows) -> Skus:
        return self.skus(rows, _read_numbers(rows, [measure.name for measure in self.measures]))

    def skus(self, rows: Rows, numbers: np.ndarray) -> Skus:
        """For a caller that has already read the measures. It gives up `numbers`."""
        for position, measure in enumerate(self.measures):
            for unknown in measure.unknowns:
                numbers[numbers[:, position] == unknown, position] = np.nan
        return Skus(numbers, _read_codes(rows, self.categories))

    def points(self, skus: Skus) -> np.ndarray:
        return self.capped(self.uncapped_points(skus))

    def capped(self, points: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(points, 0), self.weights)

    def uncapped_points(self, skus: Skus) -> np.ndarray:
        """Values beyond the fitted range land outside 0..weight."""
        medians, logged, knees, lows, slopes = self._scaling
        points = np.where(np.isnan(skus.numbers), medians, skus.numbers)
        if len(logged):
            points[:, logged] = tails.compress(points[:, logged], knees)
        points -= lows
        points *= slopes
        if not self.categories:
            return points
        levels = [
            (codes[:, None] == np.arange(len(category.levels))) * category.weight * CATEGORY_HEIGHT
            for category, codes in zip(self.categories, skus.codes.T, strict=True)
        ]
        return np.hstack([points, *levels])

    @cached_property
    def _scaling(self) -> tuple[np.ndarray, ...]:
        knees = np.array([measure.knee for measure in self.measures])
        return (
            np.array([measure.median for measure in self.measures]),
            np.flatnonzero(knees),
            knees[knees > 0],
            np.array([measure.low for measure in self.measures]),
            np.array([measure.weight / (measure.high - measure.low) for measure in self.measures]),
        )


@dataclass
class _Findings:
    """The columns that needed each treatment."""

    constant: list[str] = field(default_factory=list)
    placeholders: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    zeros: list[str] = field(default_factory=list)
    logged: list[str] = field(default_factory=list)
    extremes: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        notes = {
            "Dropped as constant: {}.": self.constant,
            "Placeholders for unknown values count as gaps in {}.": self.placeholders,
            "Gaps were filled (imputed) with the median in {}.": self.gaps,
            "Zeros were taken at face value in {}. Where they stand for unknown values, "
            "name the column in `zero_means_missing`.": self.zeros,
            "Heavy tails were tamed by a logarithmic scale in {}.": self.logged,
            "Extreme values were capped in {}.": self.extremes,
            f"Blanks, and values beyond the {_MOST_LEVELS} commonest, count as one group "
            "in {}.": self.others,
        }
        return [note.format(", ".join(columns)) for note, columns in notes.items() if columns]


def fit_features(rows: Rows, roles: Roles, tame_tails: bool) -> tuple[Features, Skus, list[str]]:
    """Also returns `rows` as the features read them, and notes on what was done to the columns."""
    numbers = _read_numbers(rows, roles.measures)
    findings = _Findings()
    measures = [
        _fit_measure(name, values, roles, tame_tails, findings)
        for name, values in zip(roles.measures, numbers.T, strict=True)
    ]
    categories = [_fit_category(name, rows, roles, findings) for name in roles.categories]
    features = Features(list(filter(None, measures)), list(filter(None, categories)))
    constant = [name for name in roles.measures + roles.categories if name not in features.names]
    if not features.names:
        raise InvalidInput(
            f"Every SKU has the same value in {listing(constant)}, so there is nothing to segment. "
            "Use columns in which the SKUs differ."
        )
    if constant:
        findings.constant = [quote(name) for name in constant]
        numbers = np.ascontiguousarray(numbers[:, [bool(measure) for measure in measures]])
    return features, features.skus(rows, numbers), findings.notes()


def _read_numbers(rows: Rows, names: list[str]) -> np.ndarray:
    numbers = rows.numbers(names)
    return numbers.clip(-LARGEST, LARGEST, out=numbers)


def _read_codes(rows: Rows, categories: list[Category]) -> np.ndarray:
    codes = np.empty((len(rows), len(categories)), dtype=np.int8)
    for position, category in enumerate(categories):
        known = {level: code for code, level in enumerate(category.levels)}
        codes[:, position] = [known.get(key or "", -1) for key in rows.keys(category.name, known)]
    return codes


def _fit_measure(
    name: str, values: np.ndarray, roles: Roles, tame_tails: bool, findings: _Findings
) -> Measure | None:
    ordered = np.sort(values)
    known = ordered[: ordered.searchsorted(np.nan)]
    unknowns = tails.placeholders(known) if tame_tails else []
    findings.placeholders += [f"{quote(name)} ({value:.0f})" for value in unknowns]
    if name in roles.zero_means_missing:
        unknowns.append(0.0)
    if unknowns:
        known = known[~np.isin(known, unknowns)]
    # Scaling would blow up the rounding noise of a computed constant to the whole range.
    if not len(known) or math.isclose(known[0], known[-1], rel_tol=1e-12, abs_tol=1e-30):
        return None
    median = float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2
    if len(known) < len(values):
        findings.gaps.append(f"{quote(name)} ({len(values) - len(known):,})")
    zeros = np.count_nonzero(known == 0)
    flag = bool(zeros and zeros + np.count_nonzero(known == 1) == len(known))
    if zeros > _MANY_ZEROS * len(known) and known[0] == 0 and not flag:
        findings.zeros.append(f"{quote(name)} ({zeros / len(known):.0%})")

    # Evenly spaced order statistics have the shape of the whole column.
    stride = -(-len(known) // _SHAPE_ROWS)
    knee = tails.log_knee(known[stride // 2 :: stride]) if tame_tails else 0.0
    scaled = tails.compress(known, knee) if knee else known
    first, end = 0, len(known)
    if tame_tails:
        floor, ceiling = tails.fences(scaled[stride // 2 :: stride])
        first, end = int(scaled.searchsorted(floor)), int(scaled.searchsorted(ceiling, "right"))
    if extreme := len(known) - (end - first):
        findings.extremes.append(
            f"{quote(name)} ({extreme:,} outside {known[first]:,.6g} to {known[end - 1]:,.6g})"
        )
    if knee:
        findings.logged.append(quote(name))
    return Measure(
        name=name,
        weight=roles.weights.get(name, 1.0),
        unknowns=unknowns,
        median=median,
        knee=knee,
        low=float(scaled[first]),
        high=float(scaled[end - 1]),
        flag=flag,
    )


def _fit_category(name: str, rows: Rows, roles: Roles, findings: _Findings) -> Category | None:
    counts = Counter(rows.keys(name))
    if len(counts) < 2:
        return None
    present = sorted((key for key in counts if key is not None), key=lambda k: (-counts[k], k))
    if counts[present[0]] == 1:
        raise InvalidInput(
            f"No two SKUs share a value of {quote(name)}, so it cannot group them. "
            "Take it out of `features` and `categorical`."
        )
    levels = present[:_MOST_LEVELS]
    if others := len(rows) - sum(counts[level] for level in levels):
        findings.others.append(f"{quote(name)} ({others:,} SKUs)")
    return Category(name, roles.weights.get(name, 1.0), levels)
