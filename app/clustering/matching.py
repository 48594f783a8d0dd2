"""Numbers for groups that do not depend on chance, and that last from version to version.

`labels` are whole numbers from 0. In the arrays returned, `numbers[label]` is the label's number.
"""

import numpy as np
import pyarrow as pa
from scipy.optimize import linear_sum_assignment


def by_size(labels: np.ndarray) -> np.ndarray:
    """Numbers from 1, largest group first. Of equal groups, the one that appears first leads."""
    sizes = np.bincount(labels)
    first_rows = [np.argmax(labels == label) for label in range(len(sizes))]
    return np.argsort(np.lexsort((first_rows, -sizes))) + 1


def match(labels: np.ndarray, previous: np.ndarray, highest: int = 0) -> np.ndarray:
    """Keep the number of each earlier group that a new one continues.

    `previous` is each row's earlier number, or -1. Groups are paired so that most rows keep their
    number, and a pair counts if it shares at least half of the smaller of the two. Other groups
    get new numbers by size, above all in `previous` and above `highest`, so that a number never
    changes its meaning.
    """
    ranks = by_size(labels)
    known = previous >= 0
    shared = _cross_count(ranks[labels[known]], previous[known], len(ranks) + 1)[1:]
    numbers = np.zeros(len(ranks), dtype=np.int64)
    smaller = np.minimum.outer(shared.sum(axis=1), shared.sum(axis=0))
    evidence = np.where(2 * shared >= smaller, shared, 0)
    for new, old in zip(*linear_sum_assignment(evidence, maximize=True), strict=True):
        if evidence[new, old]:
            numbers[new] = old
    unmatched = numbers == 0
    numbers[unmatched] = max(highest, previous.max(initial=0)) + 1 + np.arange(unmatched.sum())
    return numbers[ranks - 1]


def moves(before: np.ndarray, after: np.ndarray) -> pa.Table:
    """How many rows went `from` each number `to` each other or the same. -1 rows are left out."""
    known = (before >= 0) & (after >= 0)
    counts = _cross_count(before[known], after[known], before.max(initial=0) + 1)
    origins, targets = np.nonzero(counts)
    return pa.table({"from": origins, "to": targets, "count": counts[origins, targets]})


def _cross_count(rows: np.ndarray, columns: np.ndarray, height: int) -> np.ndarray:
    height, width = int(height), int(columns.max(initial=0)) + 1
    cells = rows.astype(np.int64) * width + columns
    return np.bincount(cells, minlength=height * width).reshape(height, width)
