"""Demand forecasting, as the spine sees it."""

import numpy as np

from app.analysis import Analysis, Task, lazily
from app.forecasting import scoring, selection, training, updating
from app.forecasting.schemas import ForecasterRequest, ForecasterUpdate, ForecastOptions


def _warm_up() -> None:
    selection.clusterings(np.eye(2), seed=0)


ANALYSIS = Analysis(
    tasks={
        "train": Task(ForecasterRequest, training.check, training.train),
        "update": Task(ForecasterUpdate, updating.check, updating.update),
    },
    load=scoring.ForecastScorer,
    scoring_options=ForecastOptions,
    report=lazily("app.forecasting.report:render"),
    score_dataset=scoring.score_dataset,
    check_dataset=scoring.check_dataset,
    warm_up=_warm_up,
)
