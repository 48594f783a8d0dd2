"""Principal component analysis."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Projection:
    mean: np.ndarray
    axes: np.ndarray
    """One component a row, strongest first. The largest loading of each is positive."""
    explained: np.ndarray
    """Each component's share of the variance."""

    @classmethod
    def fit(cls, points: np.ndarray) -> "Projection":
        mean = points.mean(axis=0)
        centred = points - mean
        variances, vectors = np.linalg.eigh(centred.T @ centred)
        variances, axes = np.maximum(variances[::-1], 0), vectors.T[::-1]
        signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
        axes = np.ascontiguousarray(axes * signs[:, None])
        return cls(mean, axes, variances / (variances.sum() or 1.0))

    def apply(self, points: np.ndarray, components: int) -> np.ndarray:
        """The coordinates of `points` on the first `components` axes."""
        return (points - self.mean) @ self.axes[:components].T

    def restore(self, coordinates: np.ndarray) -> np.ndarray:
        """The points in the original space that `coordinates` stand for."""
        return coordinates @ self.axes[: coordinates.shape[1]] + self.mean
