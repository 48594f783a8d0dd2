"""Backorder prediction, as the spine sees it."""

from app.analysis import Analysis, Task, lazily
from app.backorders import evaluation, thresholds
from app.backorders.history import check_training
from app.backorders.schemas import (
    BackorderEvaluationRequest,
    BackorderOptions,
    BackorderRequest,
    BackorderRevision,
)
from app.backorders.scorer import BackorderScorer

# Only training needs LightGBM and scikit-learn, so the API process never loads them.
_train = lazily("app.backorders.training:train")

ANALYSIS = Analysis(
    tasks={
        "train": Task(BackorderRequest, check_training, _train),
        "revise": Task(BackorderRevision, lambda request, inputs: None, thresholds.revise),
        "evaluate": Task(BackorderEvaluationRequest, evaluation.check, evaluation.evaluate),
    },
    load=BackorderScorer,
    scoring_options=BackorderOptions,
    report=lazily("app.backorders.report:render"),
    warm_up=lazily("app.backorders.training:warm_up"),
)
