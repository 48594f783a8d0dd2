"""Finds columns that give the target away, as a quantity backordered would."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from app.backorders.categories import CategoryRates
from app.backorders.metrics import Curve
from app.backorders.splits import Split

_ROWS_PER_CLASS = 4_000
_GIVEAWAY_AUC = 0.97
# A mere precondition of a rare event, such as an empty shelf, ranks as well but is mostly wrong.
_GIVEAWAY_F1 = 0.4
# A column that is filled in for only some backorders ranks less well, but is never wrong.
_GIVEAWAY_RECALL = 0.5
_GIVEAWAY_PRECISION = 0.995
_GIVEAWAY_ROWS = 10


def find_leaks(
    matrix: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    split: Split,
    sizes: dict[int, int],
    seed: int,
) -> list[int]:
    """The columns from which alone a small tree predicts unseen rows almost perfectly."""
    generator = np.random.default_rng(seed)
    rows = np.concatenate(
        [
            generator.permutation(np.flatnonzero(side & ~split.test))[:_ROWS_PER_CLASS]
            for side in (labels, ~labels)
        ]
    )
    odds = weights[labels].sum() / weights[~labels].sum()
    matrix, labels, groups = matrix[rows].astype(np.float32), labels[rows], split.groups[rows]
    scores = np.zeros(matrix.shape)
    for unseen in (groups % 2 == 0, groups % 2 == 1):
        known = labels[~unseen]
        if len(np.unique(known)) < 2 or not unseen.any():
            return []
        _, encoded = CategoryRates.fit(matrix, labels, groups, sizes, ~unseen)
        seen, asked = encoded[~unseen], encoded[unseen]
        for column in range(matrix.shape[1]):
            tree = DecisionTreeClassifier(max_leaf_nodes=4, min_samples_leaf=3, random_state=seed)
            tree.fit(seen[:, [column]], known)
            scores[unseen, column] = tree.predict_proba(asked[:, [column]])[:, 1]
    return [
        column
        for column in range(matrix.shape[1])
        if _gives_away(Curve.of(scores[:, column], labels), odds)
    ]


def _gives_away(curve: Curve, odds: float) -> bool:
    """`odds` are those of a backorder in the whole table, which the curve's sample overstates."""
    auc, positives = curve.roc_auc, curve.caught[-1]
    # Among few positives, an honest column can rank very well by luck.
    sure_auc = auc - np.sqrt(max(auc * (1 - auc), 0) / positives)
    f1 = 2 * curve.recall / (1 + curve.recall + curve.false_alarm_rate / odds)
    if sure_auc >= _GIVEAWAY_AUC and f1.max() >= _GIVEAWAY_F1:
        return True
    enough = max(_GIVEAWAY_RECALL * positives, _GIVEAWAY_ROWS)
    return bool(((curve.caught >= enough) & (curve.precision >= _GIVEAWAY_PRECISION)).any())
