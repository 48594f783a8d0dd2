"""Backorder prediction, as the spine sees it."""

from app.analysis import Analysis, Task, lazily
from app.backorders import evaluation, thresholds, training
from app.backorders.schemas import (
    BackorderEvaluationRequest,
    BackorderOptions,
    BackorderRequest,
    BackorderRevision,
)
from app.backorders.scorer import BackorderScorer

ANALYSIS = Analysis(
    tasks={
        "train": Task(BackorderRequest, training.check, training.train),
        "revise": Task(BackorderRevision, lambda request, inputs: None, thresholds.revise),
        "evaluate": Task(BackorderEvaluationRequest, evaluation.check, evaluation.evaluate),
    },
    load=BackorderScorer,
    scoring_options=BackorderOptions,
    report=lazily("app.backorders.report:render"),
    warm_up=training.warm_up,
)
