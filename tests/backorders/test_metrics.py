import numpy as np
import pytest
from sklearn import metrics as reference

from app.backorders.metrics import Curve, measure

RANDOM = np.random.default_rng(0)
PROBABILITY = RANDOM.uniform(0.01, 0.9, 500).round(2)
LABELS = RANDOM.random(500) < PROBABILITY
WEIGHTS = np.where(LABELS, 1, 7.5)


def test_weighted_areas_with_ties_match_scikit_learn():
    curve = Curve.of(PROBABILITY, LABELS, WEIGHTS)
    given = {"y_true": LABELS, "y_score": PROBABILITY, "sample_weight": WEIGHTS}
    assert curve.roc_auc == pytest.approx(reference.roc_auc_score(**given))
    assert curve.pr_auc == pytest.approx(reference.average_precision_score(**given))


def test_metrics_at_a_threshold_match_scikit_learn():
    found, flagged = measure(PROBABILITY, LABELS, 0.4), PROBABILITY >= 0.4
    recalls = reference.recall_score(LABELS, flagged, average=None)
    assert [found.specificity, found.recall] == pytest.approx(recalls)
    assert found.g_mean == pytest.approx(np.sqrt(recalls.prod()))
    assert found.precision == pytest.approx(reference.precision_score(LABELS, flagged))
    assert found.f1 == pytest.approx(reference.f1_score(LABELS, flagged))
    assert found.brier == pytest.approx(reference.brier_score_loss(LABELS, PROBABILITY))
    assert found.log_loss == pytest.approx(reference.log_loss(LABELS, PROBABILITY))


def test_precision_is_unknown_when_nothing_is_flagged():
    assert measure(PROBABILITY, LABELS, 0.99).precision is None
