import numpy as np
import pytest

from app.forecasting.methods import lasso
from tests.forecasting.builders import log_error, planted


def test_finds_a_sparse_truth_among_constant_and_repeated_columns():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(150, 12))
    columns[:, 10], columns[:, 11] = 1, columns[:, 0]
    target = 3 + 2 * columns[:, 0] - columns[:, 1] + rng.normal(0, 0.1, 150)
    intercept, slopes = lasso.shrink(columns, target)
    assert [intercept, slopes[0] + slopes[11], slopes[1]] == pytest.approx([3, 2, -1], abs=0.05)
    assert np.abs(slopes[2:11]).max() < 0.02


def test_uses_lagged_sales_and_promotions():
    sales, _ = planted(lift=0.8, ar=0.8, noise=0.1)
    assert log_error("lasso", sales) < 0.125
