"""The training job, from sales and masters to each market's clusters."""

import numpy as np

from app.analysis import Fitted, Inputs, Run
from app.stores.forest import fit_forest
from app.stores.lines import check_types
from app.stores.masters import read_stores
from app.stores.model import Clustering
from app.stores.publish import publish
from app.stores.schemas import (
    StoreClusteringRequest,
)
from app.stores.search import Market, search_market
from app.stores.selection import Wishes
from app.stores.settle import Choice
from app.stores.study import conduct, rehearse
from app.stores.variables import Figures, History


def check(request: StoreClusteringRequest, inputs: Inputs) -> None:
    file, columns = inputs.datasets[request.dataset_id], request.columns.given()
    file.require(list(columns.values()))
    if products := request.products:
        inputs.datasets[products.dataset_id].require([products.key, products.category])
    if master := request.stores:
        read_stores(inputs.datasets[master.dataset_id], master, (), [])
    check_types(file, columns)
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
