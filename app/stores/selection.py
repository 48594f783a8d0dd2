"""Which variables shape a market's clusters, and how much each counts."""

from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInput
from app.stores import cleansing, steadiness, varclus
from app.stores.cleansing import Scale
from app.stores.variables import Figures, History, is_category

# In a quarter, a steady variable holds twice as much signal as noise. A usable one holds more
# signal than noise at least over a year, and is taken where steady ones are few.
_STEADY = 2 / 3
_USABLE = 0.2
_SAME_THING = 0.9
_KEPT_PER_GROUP = 3


@dataclass(frozen=True)
class Wishes:
    automatic: list[str]
    forced: list[str]
    excluded: list[str]
    count: int


@dataclass(frozen=True)
class Space:
    """The selected variables, and the way from their values to the points that are clustered."""

    names: list[str]
    scale: Scale
    weights: np.ndarray

    @classmethod
    def empty(cls) -> "Space":
        none = np.empty(0)
        return cls([], Scale(none, none, none, none, none, np.empty((4, 0))), none)

    def points(self, values: np.ndarray, seasons: np.ndarray | None = None) -> np.ndarray:
        return self.scale.apply(values, seasons) * self.weights

    def quarter_points(self, history: History) -> np.ndarray:
        """One for each cell that is present."""
        return self.points(history.figures.pick(self.names)[history.present], history.seasons())


@dataclass(frozen=True)
class Audit:
    """What became of every variable."""

    names: list[str]
    statuses: list[str]
    figures: dict[str, np.ndarray]


def select(figures: Figures, history: History, wishes: Wishes, market: str) -> tuple[Space, Audit]:
    """`figures` and `history` hold the same variables of the market's eligible stores."""
    names, values = figures.names, figures.values
    table = cleansing.percentiles(values)
    scale = cleansing.fit_scale(values, table, steadiness.seasonal_factors(history))
    measured = steadiness.reliabilities(history, scale)
    reliability = np.ones(len(names)) if measured is None else measured
    scores = scale.apply(values)
    correlations = scores.T @ scores / len(scores)

    dropped = {i: fault for i, fault in enumerate(cleansing.faults(values, scale)) if fault}
    for i, name in enumerate(names):
        if name in wishes.excluded:
            dropped[i] = "excluded"
        elif name not in wishes.automatic:
            dropped[i] = "for profiles only"
    # A wish overrides everything but having nothing to tell stores apart by.
    forced = [
        i for i, name in enumerate(names) if name in wishes.forced and correlations[i, i] > 0.5
    ]
    dropped |= {i: "near-constant" for i, name in enumerate(names) if name in wishes.forced}
    pool = [i for i in range(len(names)) if i not in dropped]
    if measured is not None:
        dropped |= _unsteady(pool, reliability, enough=wishes.count // 2 + 1)
        pool = [i for i in pool if i not in dropped]
        dropped |= _repeats(names, forced, pool, reliability, correlations)
        pool = [i for i in pool if i not in dropped]

    group_of, loading = np.full((2, len(names)), np.nan)
    room = max(wishes.count - len(forced), 0)
    among = correlations[np.ix_(pool, pool)]
    groups = varclus.cluster_variables(among, room // _KEPT_PER_GROUP + 1)
    for number, group in enumerate(groups, start=1):
        members = [pool[i] for i in group]
        group_of[members], loading[members] = number, varclus.loadings(among, group)
    merit = (loading * reliability).round(9)
    leaders = {max((pool[i] for i in group), key=merit.__getitem__) for group in groups}
    chosen = forced + sorted(pool, key=lambda i: (i not in leaders, -merit[i]))[:room]
    if not chosen:
        raise InvalidInput(
            f"No variable tells the stores of market '{market}' apart. Name more `columns`, or "
            "exclude fewer `variables`."
        )

    chosen.sort()
    weight = np.full(len(names), np.nan)
    weight[chosen] = _weights([names[i] for i in chosen], reliability[chosen], wishes.forced)
    statuses = dropped | dict.fromkeys(chosen, "selected") | dict.fromkeys(forced, "forced in")
    audit = Audit(
        names,
        [statuses.get(i, "outranked") for i in range(len(names))],
        {
            "weight": weight,
            "reliability": reliability * (np.nan if measured is None else 1),
            "group": group_of,
            "loading": loading,
            "missing": np.isnan(values).sum(axis=0),
            **{f"p{level}": row for level, row in zip(cleansing.PERCENTILES, table, strict=True)},
        },
    )
    return Space([names[i] for i in chosen], scale.only(chosen), weight[chosen]), audit


def _unsteady(pool: list[int], reliability: np.ndarray, enough: int) -> dict[int, str]:
    ranked = sorted(pool, key=lambda i: -reliability[i])
    weak = [
        i
        for rank, i in enumerate(ranked)
        if reliability[i] < (_USABLE if rank < enough else _STEADY)
    ]
    return dict.fromkeys(weak, "unsteady between quarters") if len(weak) < len(pool) else {}


def _repeats(
    names: list[str],
    forced: list[int],
    pool: list[int],
    reliability: np.ndarray,
    correlations: np.ndarray,
) -> dict[int, str]:
    """Several rates often measure one thing, above all a store's size. It should count once."""
    kept, repeats = list(forced), {}
    for i in sorted(pool, key=lambda i: -reliability[i].round(9)):
        if not is_category(names[i]):
            if twins := [j for j in kept if abs(correlations[i, j]) > _SAME_THING]:
                repeats[i] = f"repeats {names[twins[0]]}"
            else:
                kept.append(i)
    return repeats


def _weights(names: list[str], reliability: np.ndarray, forced: list[str]) -> np.ndarray:
    """Steady variables count most, but none more than the steadiest category.

    Size is nearly always the steadiest thing about a store, and would drown what it sells.
    """
    mix = reliability[[is_category(name) for name in names]]
    ceiling = (mix if len(mix) else reliability).max()
    weights = np.minimum(reliability / ceiling, 1) ** 2 if ceiling else np.ones(len(names))
    return np.where([name in forced for name in names], 1, weights)
