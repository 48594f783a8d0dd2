import numpy as np
import pytest

from app.forecasting.methods.combination import combine


def test_is_a_weighted_mean_that_needs_all_its_members():
    members = {"lightgbm": [10, 10, 10], "etsx": [10, 20, np.nan], "lasso": [10, 30, 10]}
    agreed, mixed, lacking = combine({name: np.array(units) for name, units in members.items()})
    assert agreed == pytest.approx(10)
    assert 10 < mixed < 20
    assert np.isnan(lacking)
