"""A Gaussian mixture, fitted by expectation-maximisation."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from app.stores.schemas import Covariance

# Shares add up to one, so without a ridge their covariance would have no inverse.
RIDGE = 1e-3
_MAX_STEPS = 200


@dataclass(frozen=True)
class Mixture:
    memberships: np.ndarray
    """Each point's probability of each component."""
    log_likelihood: float
    parameters: int

    def measures(self) -> dict[str, float]:
        deviance = -2 * self.log_likelihood
        return {
            "aic": deviance + 2 * self.parameters,
            "bic": deviance + np.log(len(self.memberships)) * self.parameters,
        }


def fit_mixture(
    points: np.ndarray, start: np.ndarray, covariance: Covariance, tolerance: float = 1e-4
) -> Mixture:
    """Improve on the memberships `start` until the mean log-likelihood gains under `tolerance`."""
    (count, width), k = points.shape, start.shape[1]
    memberships, likelihood = start, -np.inf
    for _ in range(_MAX_STEPS):
        joint = _joint_log_densities(points, memberships, covariance)
        peak = joint.max(axis=1, keepdims=True)
        densities = np.exp(joint - peak)
        totals = densities.sum(axis=1, keepdims=True)
        memberships = densities / totals
        earlier, likelihood = likelihood, float((peak + np.log(totals)).sum())
        if abs(likelihood - earlier) < tolerance * count:
            break
    triangle = width * (width + 1) // 2
    shapes = {"tied": triangle, "diagonal": k * width, "full": k * triangle}[covariance]
    return Mixture(memberships, likelihood, shapes + k * width + k - 1)


def _joint_log_densities(
    points: np.ndarray, memberships: np.ndarray, covariance: Covariance
) -> np.ndarray:
    sizes = memberships.sum(axis=0) + np.finfo(float).eps
    means = memberships.T @ points / sizes[:, None]
    if covariance == "tied":
        pooled = (points.T @ points - (means.T * sizes) @ means) / len(points)
        densities = _log_densities(points, means, pooled)
    else:
        densities = np.empty_like(memberships)
        for component, mean in enumerate(means):
            gaps = points - mean
            spread = (gaps.T * memberships[:, component]) @ gaps / sizes[component]
            if covariance == "diagonal":
                spread = np.diag(np.diag(spread))
            densities[:, [component]] = _log_densities(points, mean[None], spread)
    return densities + np.log(sizes / len(points))


def _log_densities(points: np.ndarray, means: np.ndarray, spread: np.ndarray) -> np.ndarray:
    identity = np.eye(len(spread))
    root = np.linalg.cholesky(spread + RIDGE * identity)
    whiten = solve_triangular(root, identity, lower=True).T
    squares = cdist(points @ whiten, means @ whiten, "sqeuclidean")
    return -0.5 * (squares + len(spread) * np.log(2 * np.pi)) - np.log(np.diag(root)).sum()
