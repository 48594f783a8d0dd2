"""Store clustering's tasks, as the spine calls them."""

import numpy as np

from app.analysis import Analysis, Fitted, Inputs, Run, StoredModel, Task, lazily
from app.clustering import naming
from app.errors import InvalidInput
from app.stores.forest import fit_forest
from app.stores.lines import check_amounts
from app.stores.masters import read_stores
from app.stores.model import Clustering, Study
from app.stores.publish import publish
from app.stores.schemas import (
    StoreAssignOptions,
    StoreClusteringRequest,
    StoreClusteringResult,
    StoreClusteringRevision,
    StoreMarket,
    StoreMigrationFindings,
    StoreMigrationRequest,
)
from app.stores.scorer import StoreScorer
from app.stores.search import Market, search_market
from app.stores.selection import Wishes
from app.stores.settle import Choice
from app.stores.study import conduct, rehearse
from app.stores.variables import Figures, History
from app.tables import TableFile
from app.wording import quote


def check_training(request: StoreClusteringRequest, inputs: Inputs) -> None:
    file, columns = inputs.datasets[request.dataset_id], request.columns.given()
    file.require(list(columns.values()))
    if products := request.products:
        inputs.datasets[products.dataset_id].require([products.key, products.category])
    if master := request.stores:
        read_stores(inputs.datasets[master.dataset_id], master, (), [])
    _check_types(file, columns)
    if "date" not in columns and not master:
        file.require(request.variables.exclude)
    rehearse(request, inputs.datasets)


def train(request: StoreClusteringRequest, run: Run) -> Fitted:
    study = conduct(request, run)
    choices = dict.fromkeys(study.chain.members(), Choice(None))
    choices |= {market: Choice(search.winner()) for market, search in study.searches.items()}
    run.progress(0.85, "Describing the clusters")
    previous = Clustering.load(run.previous.folder) if run.previous else None
    return publish(study, choices, request, previous, run.folder)


def check_revision(revision: StoreClusteringRevision, inputs: Inputs) -> None:
    market = _market(revision, inputs.model)
    if _candidate(revision, market) is None:
        naming.rename({c.cluster: c.label for c in market.clusters}, revision.names)


def revise(revision: StoreClusteringRevision, run: Run) -> Fitted:
    previous, market = Clustering.load(run.model.folder), _market(revision, run.model)
    choices = {name: Choice(own.candidate, own.by_user) for name, own in previous.markets.items()}
    kept, taken = choices[market.market], _candidate(revision, market)
    choices[market.market] = Choice(
        kept.candidate if taken is None else taken,
        kept.by_user or taken is not None,
        revision.names,
    )
    request = StoreClusteringRequest.model_validate(run.model.params)
    run.progress(0.2, "Describing the clusters")
    return publish(Study.load(run.model.folder), choices, request, previous, run.folder)


def check_migration(request: StoreMigrationRequest, inputs: Inputs) -> None:
    file = inputs.datasets[request.dataset_id]
    columns, _ = StoreScorer(inputs.model).line_columns(file)
    _check_types(file, columns)


def measure_migration(request: StoreMigrationRequest, run: Run) -> StoreMigrationFindings:
    run.progress(0.1, "Placing the stores in each quarter")
    return StoreScorer(run.model).migration(run.datasets[request.dataset_id])


def warm_up() -> None:
    names, stores = ["a", "b"], [str(store) for store in range(8)]
    figures = Figures(names, np.random.default_rng(0).random((len(stores), len(names))))
    fit_forest(figures.values, np.arange(len(stores)) % 2, seed=0).support(figures.values)
    request = StoreClusteringRequest.model_validate(
        {"dataset_id": "", "columns": {"store": "s"}, "k": [2]}
    )
    history, eligible = History.empty(stores, names), np.ones(len(stores), dtype=bool)
    search_market(
        Market("", figures, history, history, eligible, Wishes(names, [], [], 2), request)
    )


def _check_types(file: TableFile, columns: dict[str, str]) -> None:
    """A column that the upload could not type either fails at once or shows its first odd row."""
    numeric = ("integer", "number", "boolean")
    for role, name in columns.items():
        column = file.column(name)
        if role in ("store", "date", "sales") and column.missing == file.rows:
            raise InvalidInput(f"Column {quote(name)} is empty. Name another as `columns.{role}`.")
        if role == "date" and column.type not in ("date", "datetime"):
            next(file.batches([name])).times(name)
        elif role in ("sales", "quantity", "discount") and column.type not in numeric:
            for rows in file.batches([name]):
                check_amounts(rows, name)


def _market(revision: StoreClusteringRevision, model: StoredModel) -> StoreMarket:
    markets = {m.market: m for m in StoreClusteringResult.model_validate(model.result).markets}
    name = revision.market or (next(iter(markets)) if len(markets) == 1 else None)
    if name is None or name not in markets:
        raise InvalidInput(f"Set `market` to one of: {', '.join(markets)}.")
    return markets[name]


def _candidate(revision: StoreClusteringRevision, market: StoreMarket) -> int | None:
    """The position of the candidate asked for, if one is."""
    if not (revision.technique or revision.k):
        return None
    technique = revision.technique or (market.chosen and market.chosen.technique)
    usable = {i: c for i, c in enumerate(market.candidates) if c.smallest_cluster}
    for position, candidate in usable.items():
        fits = candidate.k == revision.k if revision.k else candidate.finalist
        if candidate.technique == technique and fits:
            return position
    listed = ", ".join(f"{c.technique} with k={c.k}" for c in usable.values()) or "none"
    raise InvalidInput(
        f"Market {quote(market.market)} has no such candidate. Give `technique` and `k` from: "
        f"{listed}."
    )


ANALYSIS = Analysis(
    tasks={
        "train": Task(StoreClusteringRequest, check_training, train),
        "revise": Task(StoreClusteringRevision, check_revision, revise),
        "migration": Task(StoreMigrationRequest, check_migration, measure_migration),
    },
    load=StoreScorer,
    scoring_options=StoreAssignOptions,
    report=lazily("app.stores.report:render"),
    check_dataset=lambda model, file, options: StoreScorer(model).check_file(file, options),
    score_dataset=lambda model, file, options: StoreScorer(model).score_file(file, options),
    warm_up=warm_up,
)
