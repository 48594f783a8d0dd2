"""How backorder prediction joins the spine."""

from importlib import import_module

from app.analysis import Analysis, Fitted, Run, StoredModel, Task
from app.backorders import evaluation, thresholds
from app.backorders.history import check_training
from app.backorders.schemas import (
    BackorderEvaluationRequest,
    BackorderOptions,
    BackorderRequest,
    BackorderRevision,
)
from app.backorders.scorer import BackorderScorer


def _train(request: BackorderRequest, run: Run) -> Fitted:
    # Only training needs LightGBM and scikit-learn, so the API process never loads them.
    from app.backorders.training import train

    return train(request, run)


def _warm_up() -> None:
    import_module("app.backorders.training").warm_up()


def _report(model: StoredModel) -> str:
    from app.backorders.report import report

    return report(model)


ANALYSIS = Analysis(
    tasks={
        "train": Task(BackorderRequest, check_training, _train),
        "revise": Task(BackorderRevision, lambda request, inputs: None, thresholds.revise),
        "evaluate": Task(BackorderEvaluationRequest, evaluation.check, evaluation.evaluate),
    },
    load=BackorderScorer,
    scoring_options=BackorderOptions,
    report=_report,
    warm_up=_warm_up,
)
