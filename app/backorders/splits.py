"""Which rows are kept for the reported metrics, and how the others take turns in validation."""

from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInput

FOLDS = 4
MIN_PER_CLASS = 20
# Enough backorders for steady metrics. Any more are of greater use in fitting.
_TEST_POSITIVES = 400
_TEST_SHARE = (0.1, 0.2)
# By time: the shares of the training rows' backorders at which validation periods start.
_PERIOD_STARTS = (0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Folds:
    """Training rows' turns in validation."""

    numbers: np.ndarray
    """By time, the earliest rows have -1: they are only ever fitted on."""
    groups: np.ndarray
    """Rows of one part share a number, and any remainder of it divides the parts evenly."""
    by_time: bool

    @property
    def validated(self) -> np.ndarray:
        return self.numbers >= 0

    def turns(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each fold, masks of the rows to fit on and of the rows to validate on."""
        return [
            (self.numbers < fold if self.by_time else self.numbers != fold, self.numbers == fold)
            for fold in range(self.numbers.max() + 1)
        ]

    def take(self, rows: np.ndarray) -> "Folds":
        return Folds(self.numbers[rows], self.groups[rows], self.by_time)


@dataclass(frozen=True)
class Split:
    test: np.ndarray
    folds: Folds
    """For the rows outside `test`, in order."""


def stratified(labels: np.ndarray, parts: np.ndarray, seed: int) -> Split:
    """Deals whole parts out in order of their backorders, so that every side gets its share."""
    ranks = _ranks(labels, parts, seed)
    share = _test_share(labels)
    tested_so_far = np.floor(np.arange(1, ranks.max() + 2) * share + 0.5).astype(np.int64)
    test = np.diff(tested_so_far, prepend=0)[ranks] > 0
    groups = (ranks - tested_so_far[ranks])[~test]
    split = Split(test, Folds(groups % FOLDS, groups, by_time=False))
    if not _has_both_classes_everywhere(split, labels):
        raise InvalidInput(
            f"Too few parts to validate: the {labels.sum():,} rows that went on backorder belong "
            f"to {len(np.unique(parts[labels])):,} parts and the other {(~labels).sum():,} rows to "
            f"{len(np.unique(parts[~labels])):,}, and all rows of a part stay on one side. Add "
            "more parts, or name a `date_column` to validate by time."
        )
    return split


def by_time(labels: np.ndarray, parts: np.ndarray, days: np.ndarray, seed: int) -> Split:
    """Tests on the latest days, and validates each earlier period on the days before it."""
    positive_days = np.sort(days[labels])

    def day_at(shares: float | np.ndarray) -> np.ndarray:
        return positive_days[(np.asarray(shares) * len(positive_days)).astype(int)]

    share = _test_share(labels)
    test_from = day_at(1 - share)
    starts = np.unique(day_at((1 - share) * np.array(_PERIOD_STARTS)))
    starts = starts[(starts > positive_days[0]) & (starts < test_from)]
    test = days >= test_from
    numbers = np.searchsorted(starts, days[~test], side="right") - 1
    split = Split(test, Folds(numbers, _ranks(labels, parts, seed)[~test], by_time=True))
    if not len(starts) or not _has_both_classes_everywhere(split, labels):
        raise InvalidInput(
            f"Too little history to validate by time: the {labels.sum():,} backorders fall on "
            f"{len(np.unique(positive_days)):,} dates, and an early, a middle and a late period "
            "each need rows of both kinds. Add more history, or leave `date_column` out."
        )
    return split


def require_both_classes(labels: np.ndarray, target: str, least: int = MIN_PER_CLASS) -> None:
    positives, negatives = int(labels.sum()), int((~labels).sum())
    if min(positives, negatives) < least:
        raise InvalidInput(
            f"Column '{target}' has {positives:,} positive rows (went on backorder) and "
            f"{negatives:,} negative rows. Each class needs at least {least}: add more history, "
            "or check that `target` names the right column."
        )


def _test_share(labels: np.ndarray) -> float:
    return float(np.clip(_TEST_POSITIVES / min(labels.sum(), (~labels).sum()), *_TEST_SHARE))


def _ranks(labels: np.ndarray, parts: np.ndarray, seed: int) -> np.ndarray:
    """Each row's part, numbered from the one with most backorders, with ties in random order."""
    positives = np.bincount(parts, weights=labels)
    shuffled = np.random.default_rng(seed).permutation(len(positives))
    order = shuffled[np.argsort(-positives[shuffled], kind="stable")]
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks[parts]


def _has_both_classes_everywhere(split: Split, labels: np.ndarray) -> bool:
    training = labels[~split.test]
    if not len(training):
        return False
    numbers = split.folds.numbers
    folds = range(-1, numbers.max() + 1) if split.folds.by_time else range(FOLDS)
    sides = [labels[split.test], *(training[numbers == fold] for fold in folds)]
    return all(0 < side.sum() < len(side) for side in sides)
