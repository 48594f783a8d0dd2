"""One market's comparison of techniques. Markets are independent, so any worker can take one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from app.clustering.indices import dunn, silhouettes
from app.clustering.kmeans import kmeans
from app.clustering.matching import by_size
from app.errors import InvalidInput
from app.stores.classifier import Examples, fit_classifier
from app.stores.fuzzy import fuzzy_c_means
from app.stores.hierarchical import Tree, grow
from app.stores.migration import follow
from app.stores.mixture import fit_mixture
from app.stores.schemas import StoreCandidate, StoreClusteringRequest, Technique
from app.stores.selection import Audit, Space, Wishes, select
from app.stores.som import Map, train_map
from app.stores.variables import Figures, History

DEFAULT_MIN_SIZE = 30
_MAX_INDEX_STORES = 5_000


@dataclass(frozen=True)
class Market:
    name: str
    figures: Figures
    history: History
    eligible: np.ndarray
    wishes: Wishes
    request: StoreClusteringRequest


@dataclass(frozen=True)
class Partition:
    """Of the eligible stores."""

    technique: Technique
    k: int
    labels: np.ndarray
    memberships: np.ndarray | None = None


@dataclass(frozen=True)
class Search:
    space: Space
    audit: Audit
    candidates: list[StoreCandidate]
    partitions: list[Partition]
    """One for each candidate."""
    min_size: int
    tree: Tree | None
    map: Map | None
    notes: list[str]

    def winner(self) -> int:
        """The finalist with the lowest migration, and then the best silhouette."""
        finalists = [i for i, candidate in enumerate(self.candidates) if candidate.finalist]
        return min(
            finalists,
            key=lambda i: (self.candidates[i].migration or 0, -_quality(self.candidates[i])),
        )


def can_divide(stores: int, request: StoreClusteringRequest) -> bool:
    return stores >= min(request.k) * max(request.min_cluster_size or 0, 2)


def examples_of(space: Space, figures: Figures, history: History, eligible: np.ndarray) -> Examples:
    points = space.points(figures.pick(space.names))
    return Examples(points, space.quarter_points(history), np.nonzero(history.present)[1]).only(
        eligible
    )


def search_market(market: Market) -> Search:
    # Threads would not help matrices this small, and could change the last digit of a sum.
    with threadpool_limits(1):
        return _search(market)


def _search(market: Market) -> Search:
    request, history, names = market.request, market.history, market.figures.names
    figures = Figures(names, market.figures.values[market.eligible])
    steady = history.narrowed(np.flatnonzero(market.eligible), names)
    space, audit = select(figures, steady, market.wishes, market.name)
    scores = space.scale.apply(figures.pick(space.names))
    examples = examples_of(space, market.figures, history, market.eligible)
    points = examples.points

    counts = sorted({k for k in request.k if 2 * k <= len(points)})
    tree = (
        grow(points, request.linkage, request.seed)
        if "hierarchical" in request.techniques
        else None
    )
    som = (
        train_map(points, request.som, max(counts), request.seed)
        if "som" in request.techniques
        else None
    )
    tried = list(_partitions(points, counts, tree, som, request))
    partitions = [partition for partition, _ in tried]
    smallest = [int(np.bincount(p.labels, minlength=p.k).min()) for p in partitions]
    min_size, notes = _min_size(market, len(points), max(smallest))

    sample = np.random.default_rng(request.seed).permutation(len(points))[:_MAX_INDEX_STORES]
    widths = silhouettes(scores[sample], [partition.labels[sample] for partition in partitions])
    quarter_points = space.quarter_points(history)
    # Techniques often agree, and then share their figures.
    judged: dict[bytes, dict[str, float]] = {}
    candidates = []
    for (partition, measures), least, width in zip(tried, smallest, widths, strict=True):
        labels = partition.labels
        if labels.tobytes() not in judged:
            judged[labels.tobytes()] = {
                "silhouette": width,
                "dunn": dunn(scores[sample], labels[sample]),
                "migration": _migration(examples, labels, history, quarter_points, request),
            }
        found = judged[labels.tobytes()] | measures
        candidates.append(
            StoreCandidate.model_validate(
                {name: value if np.isfinite(value) else None for name, value in found.items()}
                | {
                    "technique": partition.technique,
                    "k": partition.k,
                    "smallest_cluster": least,
                    "valid": least >= min_size,
                    "training_progress": som.progress
                    if som and partition.technique == "som"
                    else None,
                }
            )
        )
    for technique in request.techniques:
        if valid := [c for c in candidates if c.technique == technique and c.valid]:
            max(valid, key=_quality).finalist = True
    return Search(space, audit, candidates, partitions, min_size, tree, som, notes)


def _partitions(
    points: np.ndarray,
    counts: list[int],
    tree: Tree | None,
    som: Map | None,
    request: StoreClusteringRequest,
) -> Iterator[tuple[Partition, dict[str, float]]]:
    """Each technique's clusters for each k, with the measures that only it has."""
    starts = {k: kmeans(points, k, request.seed) for k in counts}
    for technique in dict.fromkeys(request.techniques):
        for k, start in starts.items():
            measures: dict[str, float] = {}
            if technique == "hierarchical" and tree:
                shares = np.eye(k)[tree.cut(k)]
            elif technique == "som" and som:
                shares = som.memberships(points, k, request.seed)
                measures = {"neighbour_distance": som.neighbour_distances().mean()}
            elif technique == "gmm":
                mixture = fit_mixture(points, np.eye(k)[start.labels], request.covariance)
                shares, measures = mixture.memberships, mixture.measures()
            elif technique == "fcm":
                fuzzy = fuzzy_c_means(points, start.centres, request.fuzziness)
                shares, measures = fuzzy.memberships, fuzzy.measures()
            else:
                shares = np.eye(k)[start.labels]
            # Labels go by size, so that equal partitions have equal labels.
            labels = shares.argmax(axis=1)
            ranks = by_size(labels) - 1
            used = np.argsort(ranks)[: len(np.unique(labels))]
            is_soft = technique in ("som", "gmm", "fcm")
            yield (
                Partition(technique, k, ranks[labels], shares[:, used] if is_soft else None),
                measures,
            )


def _min_size(market: Market, stores: int, attainable: int) -> tuple[int, list[str]]:
    """The least size of a cluster, given the largest that any candidate meets."""
    asked, most = market.request.min_cluster_size, max(market.request.k)
    if not attainable:
        raise InvalidInput(
            f"The stores of market '{market.name}' are too alike to form {min(market.request.k)} "
            "clusters. Lower `k`, or name more `columns`."
        )
    if asked:
        if asked > attainable:
            raise InvalidInput(
                f"No candidate in market '{market.name}' has {asked} stores in every cluster. "
                f"Lower `min_cluster_size` to {attainable}, or try a smaller `k`."
            )
        return asked, []
    roomy = stores >= DEFAULT_MIN_SIZE * most
    size = min(DEFAULT_MIN_SIZE if roomy else max(stores // (3 * most), 3), attainable)
    if size == DEFAULT_MIN_SIZE:
        return size, []
    why = "no candidate reaches that" if roomy else f"only {stores} stores are eligible"
    return size, [
        f"The minimum cluster size is scaled down from {DEFAULT_MIN_SIZE} to {size} stores, "
        f"because {why}."
    ]


def _migration(
    examples: Examples,
    labels: np.ndarray,
    history: History,
    quarter_points: np.ndarray,
    request: StoreClusteringRequest,
) -> float:
    if not len(history.pairs()):
        return np.nan
    classifier = fit_classifier(examples, labels, request.classifier, request.seed)
    found = follow(classifier, history, quarter_points).migration(np.arange(labels.max() + 1))
    return found.average if found else np.nan


def _quality(candidate: StoreCandidate) -> float:
    return -1 if candidate.silhouette is None else candidate.silhouette
