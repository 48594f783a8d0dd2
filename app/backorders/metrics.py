"""How well probabilities rank rows, and what a threshold makes of them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from app.backorders.calibration import log_loss
from app.backorders.schemas import BackorderMetrics


@dataclass(frozen=True)
class Curve:
    """What is flagged at each distinct score, from the highest down."""

    scores: np.ndarray
    caught: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(
        cls, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> "Curve":
        order = np.argsort(-scores, kind="stable")
        scores, labels = scores[order], labels[order]
        weights = np.ones(len(order)) if weights is None else weights[order]
        last_of_tie = np.append(scores[1:] != scores[:-1], True)
        return cls(
            scores[last_of_tie],
            np.cumsum(weights * labels)[last_of_tie],
            np.cumsum(weights * ~labels)[last_of_tie],
        )

    @property
    def flagged(self) -> np.ndarray:
        return self.caught + self.false_alarms

    @property
    def recall(self) -> np.ndarray:
        return self.caught / self.caught[-1]

    @property
    def false_alarm_rate(self) -> np.ndarray:
        return self.false_alarms / self.false_alarms[-1]

    @property
    def precision(self) -> np.ndarray:
        return self.caught / self.flagged

    @property
    def g_mean(self) -> np.ndarray:
        return np.sqrt(self.recall * (1 - self.false_alarm_rate))

    @property
    def roc_auc(self) -> float:
        return float(np.trapezoid(np.r_[0, self.recall], np.r_[0, self.false_alarm_rate]))

    @property
    def pr_auc(self) -> float:
        return float((np.diff(self.recall, prepend=0) * self.precision).sum())


def measure(probability: np.ndarray, labels: np.ndarray, threshold: float) -> BackorderMetrics:
    """`labels` must hold both classes."""
    curve = Curve.of(probability, labels)
    flagged = probability >= threshold
    quiet, false_alarms, missed, caught = np.bincount(2 * labels + flagged, minlength=4).tolist()
    recall, specificity = caught / (caught + missed), quiet / (quiet + false_alarms)
    return BackorderMetrics(
        roc_auc=curve.roc_auc,
        pr_auc=curve.pr_auc,
        g_mean=(recall * specificity) ** 0.5,
        recall=recall,
        precision=caught / (caught + false_alarms) if flagged.any() else None,
        specificity=specificity,
        f1=2 * caught / (2 * caught + false_alarms + missed),
        brier=np.mean((probability - labels) ** 2),
        log_loss=log_loss(logit(probability.clip(1e-15, 1 - 1e-15)), labels, np.ones(len(labels))),
        base_rate=labels.mean(),
        mean_probability=probability.mean(),
        rows=len(labels),
        true_positives=caught,
        false_positives=false_alarms,
        false_negatives=missed,
        true_negatives=quiet,
    )
