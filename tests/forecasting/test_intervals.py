import numpy as np
import pytest

from app.forecasting.intervals import Intervals, Predictions
from tests.forecasting.builders import WEEKS


@pytest.mark.parametrize("level", [50, 80, 95])
def test_cover_their_level_of_fresh_skewed_errors_in_calm_and_noisy_series(level):
    rng, shape = np.random.default_rng(0), (2_000, 13)
    noise = np.repeat([0.1, 0.5], 1_000)[:, None]
    predictions = Predictions(np.full(shape, 200.0), noise, np.arange(13))
    past, fresh = 200 * np.exp(noise * (rng.gamma(4, 0.5, (2, *shape)) - 2))
    lower, upper = Intervals.fit(WEEKS, predictions, past).bounds(WEEKS, predictions, level)
    inside = (lower <= fresh) & (fresh <= upper)
    assert inside.reshape(2, -1).mean(axis=1) == pytest.approx(level / 100, abs=0.015)


def test_without_errors_to_learn_from_they_are_normal_and_widen():
    predictions = Predictions(np.full((1, 50), 100.0), np.array([[0.1]]), np.arange(50))
    intervals = Intervals.fit(WEEKS, predictions, np.full((1, 50), np.nan))
    lower, upper = intervals.bounds(WEEKS, predictions)
    assert np.log((upper[0, 0] + 1) / 101) == pytest.approx(1.2816 * 0.1253, rel=1e-3)
    assert (np.diff(upper - lower) > 0).all()
