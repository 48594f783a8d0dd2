"""From a request to the search of every market."""

from collections.abc import Iterator, Mapping

import numpy as np

from app.analysis import Run
from app.errors import InvalidInput
from app.parallel import in_process
from app.stores.chain import Chain, read_lines, read_ready
from app.stores.model import Study
from app.stores.schemas import StoreClusteringRequest, StoreVariableChoice
from app.stores.search import Market, Search, can_divide, search_market
from app.stores.selection import Wishes
from app.stores.variables import CATEGORY_PREFIX, Figures, History

# Below this many stores, sending markets to other workers costs more than it saves.
SPREAD_STORES = 1_000


def conduct(request: StoreClusteringRequest, run: Run) -> Study:
    notes: list[str] = []
    run.progress(0.02, "Summing sales by store")
    read = read_lines if request.columns.date else read_ready
    chain, history, later = read(request, run.datasets, notes)
    names = history.figures.names
    wishes = resolve_wishes(request.variables, chain, names)

    members, eligible = chain.members(), chain.eligible()
    sizes = {market: int(eligible[positions].sum()) for market, positions in members.items()}
    divisible = _divisible(request, sizes, next(filter(None, chain.reasons), ""))

    def parts() -> Iterator[Market]:
        for market in divisible:
            own = members[market]
            figures = Figures(names, chain.figures.pick(names)[own])
            yield Market(
                market, figures, history.narrowed(own, names), eligible[own], wishes, request
            )

    run.progress(0.35, "Comparing techniques")
    spread = run.spread if len(divisible) > 1 and eligible.sum() >= SPREAD_STORES else in_process
    searches: dict[str, Search] = {}
    for market, search in zip(divisible, spread(search_market, parts()), strict=True):
        searches[market] = search
        run.progress(0.35 + 0.5 * len(searches) / len(divisible), "Comparing techniques")

    if not eligible.all():
        notes.append(
            f"{(~eligible).sum():,} of {len(eligible):,} stores did not shape the clusters and "
            "were placed afterwards. The assignments table gives each one's reason."
        )
    if not len(history.pairs()):
        notes.append(
            "The data has fewer than two consecutive whole quarters, so migration cannot be "
            "measured and the technique is chosen by silhouette."
        )
    if request.period.end < request.period.end.max and not len(later.pairs()):
        notes.append("Fewer than two whole quarters follow `period.end`, so nothing is held out.")
    for market, size in sizes.items():
        prefix = f"{market}: " if len(sizes) > 1 else ""
        undivided = f"Too few stores are eligible to divide ({size}), so all form one cluster."
        found = searches[market].notes if market in searches else [undivided]
        notes += [prefix + note for note in found]

    used = list(dict.fromkeys(name for search in searches.values() for name in search.space.names))
    return Study(chain, _keeping(history, used), _keeping(later, used), searches, notes)


def resolve_wishes(choice: StoreVariableChoice, chain: Chain, usable: list[str]) -> Wishes:
    """A name stands for a variable, a category's share, or every value of an attribute."""
    meanings: dict[str, list[str]] = {}
    for name in chain.figures.names:
        attribute = chain.attributes.levels.get(name, (name,))[0]
        for alias in {name, name.removeprefix(CATEGORY_PREFIX), attribute}:
            meanings.setdefault(alias.casefold(), []).append(name)
    meanings |= {name.casefold(): [name] for name in chain.figures.names}

    def resolve(asked: list[str], option: str, lenient: bool = False) -> list[str]:
        for name in asked:
            if name.strip().casefold() not in meanings and not lenient:
                raise InvalidInput(
                    f"`variables.{option}` names '{name}', which is not a variable. "
                    f"Use some of: {', '.join(usable[:80])}."
                )
        return [found for name in asked for found in meanings.get(name.strip().casefold(), [])]

    forced = resolve(choice.include, "include")
    # A ready table's excluded columns were checked against the table, and may not be variables.
    excluded = resolve(choice.exclude, "exclude", lenient=chain.recipe is None)
    for name in forced:
        if name in excluded:
            raise InvalidInput(f"'{name}' is both included and excluded. Choose one.")
        if name not in usable:
            raise InvalidInput(
                f"'{name}' depends on the period, so it could not score a quarter. "
                "Include a rate or a share instead, such as sales_per_week."
            )
    return Wishes(chain.automatic, forced, excluded, choice.count)


def too_few_stores(request: StoreClusteringRequest, stores: int, where: str) -> InvalidInput:
    least = f" of at least {request.min_cluster_size}" if request.min_cluster_size else ""
    remedy = "Lower `min_cluster_size` or `k`" if least else "Lower `k`, or add stores"
    return InvalidInput(
        f"{min(request.k)} clusters{least} cannot be made from {stores} stores {where}. {remedy}."
    )


def _divisible(request: StoreClusteringRequest, sizes: Mapping[str, int], reason: str) -> list[str]:
    divisible = [market for market, size in sizes.items() if can_divide(size, request)]
    for market, size in sizes.items():
        if market not in divisible and (request.min_cluster_size or not divisible):
            error = too_few_stores(request, size, f"eligible in market '{market}'")
            raise InvalidInput(f"{error} One that is not eligible: {reason}") if reason else error
    return divisible


def _keeping(history: History, names: list[str]) -> History:
    return history.narrowed(np.arange(len(history.stores)), names)
