"""A weighted mean of the method that learns across series and two that learn from one alone."""

from collections.abc import Mapping

import numpy as np

# Fixed, because weights that are estimated on a short window rarely beat simple ones.
WEIGHTS = {"lightgbm": 0.6, "etsx": 0.2, "lasso": 0.2}


def combine(forecasts: Mapping[str, np.ndarray]) -> np.ndarray:
    """NaN wherever a member has no forecast."""
    return np.sum([weight * forecasts[name] for name, weight in WEIGHTS.items()], axis=0)
