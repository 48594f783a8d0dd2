"""Places any store in a cluster: a random forest or an SVM, held as plain arrays.

Both read a store's linear score for each cluster. The scores come from a logistic regression
that also sees each store's single quarters, and so learns which variables to trust in one.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

TREES = 50
_FOLDS = 5
_MAX_STORES = 4_000
# The ridge penalty for each row, so that it does not fade in a large market.
_PENALTY = 0.004
# Decision values are about 1 at the margin. This makes that a clear lead.
_SVM_SHARPNESS = 2.0


@dataclass(frozen=True)
class Examples:
    points: np.ndarray
    """One for each store, over the whole period."""
    quarter_points: np.ndarray
    owners: np.ndarray
    """The store of each quarter point."""

    def only(self, kept: np.ndarray) -> "Examples":
        theirs = kept[self.owners]
        owners = (np.cumsum(kept) - 1)[self.owners[theirs]]
        return Examples(self.points[kept], self.quarter_points[theirs], owners)


@dataclass(frozen=True)
class Forest:
    """All trees' nodes, end to end. A leaf has no children."""

    roots: np.ndarray
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray

    def support(self, scores: np.ndarray) -> np.ndarray:
        # The trees were grown on single precision.
        inputs = np.ascontiguousarray(scores, dtype=np.float32)
        return _vote(inputs, self.roots, self.children, self.features, self.thresholds, self.shares)


@dataclass(frozen=True)
class Svm:
    """One machine with a Gaussian kernel for each cluster against the rest."""

    vectors: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    gamma: float

    def support(self, scores: np.ndarray) -> np.ndarray:
        blocks = np.array_split(scores, len(scores) // 4096 + 1)
        kernels = (np.exp(-self.gamma * cdist(b, self.vectors, "sqeuclidean")) for b in blocks)
        decisions = np.concatenate([kernel @ self.coefficients for kernel in kernels])
        return softmax(_SVM_SHARPNESS * (decisions + self.intercepts), axis=1)


@dataclass(frozen=True)
class Classifier:
    slopes: np.ndarray
    intercepts: np.ndarray
    forest: Forest | None
    svm: Svm | None

    def scores(self, points: np.ndarray) -> np.ndarray:
        """The difference between two clusters' scores is the log of their odds."""
        return points @ self.slopes + self.intercepts

    def support(self, scores: np.ndarray) -> np.ndarray:
        """By store and cluster, summing to 1."""
        voter = self.forest or self.svm
        return voter.support(scores) if voter else np.ones_like(scores)

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self.support(self.scores(points)).argmax(axis=1)


def fit_classifier(examples: Examples, labels: np.ndarray, kind: str, seed: int) -> Classifier:
    """`labels` run from 0 with none unused."""
    k = labels.max(initial=0) + 1
    if k == 1:
        return Classifier(np.zeros((examples.points.shape[1], 1)), np.zeros(1), None, None)
    if len(labels) > _MAX_STORES:
        # Small clusters are kept whole, as they have no stores to spare.
        chances = np.maximum(_MAX_STORES / len(labels), 100 / np.bincount(labels))[labels]
        kept = np.random.default_rng(seed).random(len(labels)) < chances
        examples, labels = examples.only(kept), labels[kept]
    points = np.concatenate([examples.points, examples.quarter_points])
    regression = LogisticRegression(C=1 / (_PENALTY * len(points)), tol=1e-3, max_iter=1000)
    regression.fit(points, np.concatenate([labels, labels[examples.owners]]))
    slopes, intercepts = regression.coef_.T, regression.intercept_
    if k == 2:
        slopes, intercepts = slopes * [-0.5, 0.5], intercepts * [-0.5, 0.5]
    scores = examples.points @ slopes + intercepts
    if kind == "svm":
        return Classifier(slopes, intercepts, None, fit_svm(scores, labels))
    return Classifier(slopes, intercepts, flatten(grow_trees(scores, labels, seed)), None)


def agreement(examples: Examples, labels: np.ndarray, kind: str, seed: int) -> float:
    """The share of stores given their own label when they and their quarters are left out."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    folds = np.argsort(order) % _FOLDS
    right = 0
    for fold in np.unique(folds):
        held = folds == fold
        known, taught = np.unique(labels[~held], return_inverse=True)
        classifier = fit_classifier(examples.only(~held), taught, kind, seed)
        right += (known[classifier.predict(examples.points[held])] == labels[held]).sum()
    return float(right / len(labels))


def grow_trees(scores: np.ndarray, labels: np.ndarray, seed: int) -> list[DecisionTreeClassifier]:
    """Breiman's forest. At this size, `RandomForestClassifier` spends most time on bookkeeping."""
    inputs, rng = scores.astype(np.float32), np.random.RandomState(seed)
    return [
        DecisionTreeClassifier(max_features="sqrt", random_state=rng).fit(
            inputs,
            labels,
            np.bincount(rng.randint(len(labels), size=len(labels)), minlength=len(labels)),
            check_input=False,
        )
        for _ in range(TREES)
    ]


def flatten(estimators: list[DecisionTreeClassifier]) -> Forest:
    trees = [estimator.tree_ for estimator in estimators]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.concatenate([np.column_stack([t.children_left, t.children_right]) for t in trees])
    return Forest(
        roots,
        np.where(children < 0, -1, children + np.repeat(roots, sizes)[:, None]),
        np.concatenate([tree.feature for tree in trees]),
        np.concatenate([tree.threshold for tree in trees]),
        np.concatenate([tree.value[:, 0] for tree in trees]),
    )


def fit_svm(scores: np.ndarray, labels: np.ndarray) -> Svm:
    gamma = 1 / (scores.var(axis=0).sum() or 1)
    machines = [SVC(gamma=gamma).fit(scores, labels == label) for label in range(labels.max() + 1)]
    coefficients = np.zeros((len(scores), len(machines)))
    for label, machine in enumerate(machines):
        coefficients[machine.support_, label] = machine.dual_coef_[0]
    used = coefficients.any(axis=1)
    intercepts = np.concatenate([machine.intercept_ for machine in machines])
    return Svm(scores[used], coefficients[used], intercepts, float(gamma))


@njit(cache=True, nogil=True)
def _vote(
    inputs: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    support = np.zeros((len(inputs), shares.shape[1]))
    for row in range(len(inputs)):
        for root in roots:
            node = root
            while children[node, 0] >= 0:
                node = children[node, int(inputs[row, features[node]] > thresholds[node])]
            for label in range(shares.shape[1]):
                support[row, label] += shares[node, label]
        for label in range(shares.shape[1]):
            support[row, label] /= len(roots)
    return support
