"""Finds columns that give the target away, as a quantity backordered would."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from app.backorders.categories import CategoryRates
from app.backorders.metrics import Curve

_ROWS_PER_CLASS = 4_000
_GIVEAWAY_AUC = 0.97
# A column that is filled in for only some backorders ranks less well, but is never wrong.
_GIVEAWAY_RECALL = 0.5
_GIVEAWAY_PRECISION = 0.995
_GIVEAWAY_ROWS = 10


def find_leaks(
    matrix: np.ndarray, labels: np.ndarray, groups: np.ndarray, sizes: dict[int, int], seed: int
) -> list[int]:
    """The columns from which alone a small tree predicts unseen rows almost perfectly."""
    generator = np.random.default_rng(seed)
    rows = np.concatenate(
        [
            generator.permutation(np.flatnonzero(side))[:_ROWS_PER_CLASS]
            for side in (labels, ~labels)
        ]
    )
    matrix, labels, groups = matrix[rows].astype(np.float32), labels[rows], groups[rows]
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
        if _gives_away(Curve.of(scores[:, column], labels))
    ]


def _gives_away(curve: Curve) -> bool:
    auc, positives = curve.roc_auc, curve.caught[-1]
    # Among few positives, an honest column can rank very well by luck.
    if auc - np.sqrt(max(auc * (1 - auc), 0) / positives) >= _GIVEAWAY_AUC:
        return True
    enough = max(_GIVEAWAY_RECALL * positives, _GIVEAWAY_ROWS)
    return bool(((curve.caught >= enough) & (curve.precision >= _GIVEAWAY_PRECISION)).any())
