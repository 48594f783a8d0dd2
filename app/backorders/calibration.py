"""From a learner's score to the chance of a backorder at the real base rate."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

# A learner with no skill keeps its order of rows, at probabilities next to the base rate.
_LEAST_SLOPE = 1e-3


def log_loss(log_odds: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
    return float(np.average(softplus - labels * log_odds, weights=weights))


@dataclass(frozen=True)
class Calibration:
    """Platt scaling. A straight line in log-odds keeps both the ranking and additive reasons."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "Calibration":
        """`scores` are out of fold. `weights` say how many real rows each row stands for."""
        positives, negatives = weights[labels].sum(), weights[~labels].sum()
        # Platt's softened targets keep the line finite when the scores separate the classes.
        targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        base = float(np.log(positives / negatives))
        centre = float(np.average(scores, weights=weights))
        intercept, slope = _newton(scores - centre, targets, weights, base)
        if slope < _LEAST_SLOPE:
            intercept, slope = base, _LEAST_SLOPE
        return cls(slope, intercept - slope * centre)

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.intercept

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.log_odds(scores))


def _newton(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, base: float
) -> tuple[float, float]:
    """Logistic regression on one variable. Sums avoid BLAS, whose rounding varies with threads."""
    line = np.array([base, 0.0])
    loss = log_loss(np.full_like(scores, base), targets, weights)
    for _ in range(100):
        probability = expit(line[0] + line[1] * scores)
        error = weights * (probability - targets)
        spread = weights * probability * (1 - probability)
        moment = spread * scores
        hessian = [[spread.sum(), moment.sum()], [moment.sum(), (moment * scores).sum() + 1e-9]]
        step = np.linalg.solve(hessian, [error.sum(), (error * scores).sum()])
        while np.abs(step).max() > 1e-5:
            intercept, slope = line - step
            if (tried := log_loss(intercept + slope * scores, targets, weights)) <= loss:
                line, loss = line - step, tried
                break
            step /= 2
        else:
            break
    return float(line[0]), float(line[1])
