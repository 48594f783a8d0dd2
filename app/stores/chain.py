"""A chain as one row of figures per store."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from app.stores.catalogue import Catalogue
from app.stores.masters import Attributes
from app.stores.schemas import StoreLineCounts
from app.stores.variables import Figures


@dataclass(frozen=True)
class Recipe:
    """How sales lines become variables."""

    catalogue: Catalogue
    weeks_per_date: float


@dataclass(frozen=True)
class Chain:
    stores: list[str]
    store_type: str
    """The type of the store column, in which identifiers go back."""
    figures: Figures
    """Everything known of each store, attributes included."""
    automatic: list[str]
    """The variables that may be selected without being asked for."""
    attributes: Attributes
    market_of: dict[str, str]
    """For every store in the master that has a market."""
    fallback_market: str
    """Where the other stores are placed."""
    reasons: list[str | None]
    """Why a store does not shape the clusters."""
    seasons: np.ndarray
    """By store, its trading weeks in each quarter of the year."""
    recipe: Recipe | None
    counts: StoreLineCounts | None

    def members(self) -> dict[str, np.ndarray]:
        return by_market(self.stores, self.market_of, self.fallback_market)

    def eligible(self) -> np.ndarray:
        return np.array([reason is None for reason in self.reasons])


def by_market(
    stores: list[str], market_of: Mapping[str, str], fallback: str
) -> dict[str, np.ndarray]:
    """The positions of each market's stores."""
    members: dict[str, list[int]] = {}
    for position, store in enumerate(stores):
        members.setdefault(market_of.get(store, fallback), []).append(position)
    return {market: np.array(members[market]) for market in sorted(members)}
