"""A trained model as it is stored: one npz file of plain arrays, whichever learner made it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app import state
from app.backorders.calibration import Calibration
from app.backorders.drift import Histogram
from app.backorders.layout import Layout
from app.backorders.predictors import Predictor

FILE = "model.npz"


@dataclass(frozen=True)
class Model:
    """The threshold is not here but in the result, since a revision changes nothing else."""

    layout: Layout
    predictor: Predictor
    calibration: Calibration
    histograms: list[Histogram]
    """By feature, of the training rows."""

    def probability(self, features: np.ndarray) -> np.ndarray:
        return self.calibration.probability(self.predictor.score(features))

    def contributions(self, features: np.ndarray) -> np.ndarray:
        """What each feature adds to the log-odds of each row's probability."""
        return self.calibration.slope * self.predictor.contributions(features)

    def save(self, folder: Path) -> None:
        state.save(self, folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> "Model":
        return state.load(cls, folder / FILE)
