"""Breiman's random forest, for few inputs.

A search grows a forest for every candidate in every market. On so little data, scikit-learn takes
about three times as long, most of it in preparing each tree.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

_TREES = 64


@dataclass(frozen=True)
class Forest:
    """All trees' nodes, end to end."""

    roots: np.ndarray
    children: np.ndarray
    """The left child, with the right one after it; 0 for a leaf."""
    features: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray
    """Of each label among a node's rows."""

    def support(self, inputs: np.ndarray) -> np.ndarray:
        """By row and label, the share of the votes."""
        inputs = np.ascontiguousarray(inputs)
        return _vote(inputs, self.roots, self.children, self.features, self.thresholds, self.shares)


def fit_forest(inputs: np.ndarray, labels: np.ndarray, seed: int) -> Forest:
    rng, count = np.random.default_rng(seed), len(labels)
    drawn = [np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_TREES)]
    return grow_forest(inputs, labels, np.array(drawn), int(np.sqrt(inputs.shape[1])), rng)


def grow_forest(
    inputs: np.ndarray, labels: np.ndarray, drawn: np.ndarray, tries: int, rng: np.random.Generator
) -> Forest:
    """A full tree for each row of `drawn`, which says how often it counts each input row.

    Each split is the best by Gini impurity among `tries` features.
    """
    columns = np.ascontiguousarray(inputs.T)
    order = np.argsort(columns, axis=1, kind="stable")
    labels, most = labels.astype(np.int64), 2 * len(labels)
    trees = []
    for weights in drawn:
        tree = np.zeros(most, np.int64), np.zeros(most, np.int64), np.zeros(most)
        counts = np.zeros((most, labels.max() + 1))
        own = order[weights[order] > 0].reshape(len(order), -1)
        size = _grow(columns, labels, weights, own, tries, rng.random(most), *tree, counts)
        trees.append([part[:size] for part in (*tree, counts)])
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children, features, thresholds, counts = map(np.concatenate, zip(*trees, strict=True))
    children = np.where(children > 0, children + np.repeat(roots, sizes), 0)
    return Forest(roots, children, features, thresholds, counts / counts.sum(axis=1, keepdims=True))


@njit(cache=True, nogil=True)
def _grow(
    columns: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    tries: int,
    draws: np.ndarray,
    children: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Fill in one tree and return its size. A node's rows are one stretch of each sorted order."""
    width = len(columns)
    starts, ends = np.zeros(len(children), np.int64), np.zeros(len(children), np.int64)
    spare = np.zeros(len(children), np.int64)
    ends[0], node, size = order.shape[1], 0, 1
    while node < size:
        start, end, kinds = starts[node], ends[node], 0
        for row in order[0, start:end]:
            kinds += counts[node, labels[row]] == 0
            counts[node, labels[row]] += weights[row]
        best = 0.0
        for attempt in range(width if kinds > 1 else 0):
            if attempt >= tries and best > 0:
                break
            feature = (int(draws[node] * width) + attempt) % width
            rows = order[feature, start:end]
            purity, threshold = _best_split(columns[feature], labels, weights, rows, counts[node])
            if purity > best:
                best, features[node], thresholds[node] = purity, feature, threshold
        if best > 0:
            middle = start
            for feature in range(width):
                rows = order[feature, start:end]
                middle = start + _divide(rows, columns[features[node]], thresholds[node], spare)
            children[node] = size
            starts[size], ends[size], starts[size + 1], ends[size + 1] = start, middle, middle, end
            size += 2
        node += 1
    return size


@njit(cache=True, nogil=True)
def _best_split(
    values: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, float]:
    """The greatest purity and its threshold. The purity is 0 if all values are equal."""
    left = np.zeros(len(counts))
    total, moved, left_squares, right_squares = 0.0, 0.0, 0.0, 0.0
    for count in counts:
        total += count
        right_squares += count * count
    best, threshold = 0.0, 0.0
    for i in range(len(rows) - 1):
        label, weight = labels[rows[i]], weights[rows[i]]
        left_squares += weight * (2 * left[label] + weight)
        right_squares -= weight * (2 * (counts[label] - left[label]) - weight)
        left[label] += weight
        moved += weight
        middle = (values[rows[i]] + values[rows[i + 1]]) / 2
        purity = left_squares / moved + right_squares / (total - moved)
        if middle < values[rows[i + 1]] and purity > best:
            best, threshold = purity, middle
    return best, threshold


@njit(cache=True, nogil=True)
def _divide(rows: np.ndarray, values: np.ndarray, threshold: float, spare: np.ndarray) -> int:
    """Move the rows up to the threshold to the front, keeping their order, and count them."""
    low, high = 0, 0
    for row in rows:
        if values[row] <= threshold:
            rows[low] = row
            low += 1
        else:
            spare[high] = row
            high += 1
    for i in range(high):
        rows[low + i] = spare[i]
    return low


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
    vote = 1 / len(roots)
    for root in roots:
        for row in range(len(inputs)):
            node = root
            while children[node]:
                node = children[node] + (inputs[row, features[node]] > thresholds[node])
            for label in range(shares.shape[1]):
                support[row, label] += vote * shares[node, label]
    return support
