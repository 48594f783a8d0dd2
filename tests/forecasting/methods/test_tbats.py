import numpy as np
import pytest

from app.forecasting.methods import tbats
from tests.forecasting.builders import DAYS, fit, planted, sales_of, series_of


def test_carries_the_season_far_ahead():
    sales, mean = planted(season=0.5)
    forecast = fit("tbats", sales, 160).forecast(sales.plan.between(160, 200))
    assert np.abs(np.log1p(forecast[0]) - mean[160:]).max() < 0.08


def test_learns_weekdays():
    pattern = np.tile([30, 10, 10, 12, 15, 25, 50], 21)
    sales = sales_of(pattern * np.random.default_rng(0).lognormal(0, 0.02, 147), DAYS)
    forecast = fit("tbats", sales, 140).forecast(sales.plan.between(140, 147))
    assert forecast[0] == pytest.approx(pattern[140:], rel=0.05)


def test_the_components_add_up_to_the_forecast():
    sales, _ = planted(120, season=0.5, ar=0.7)
    dynamics, components = tbats.decompose(series_of(np.log1p(sales.units[0])))
    assert components.shape[1] >= 2
    assert components.sum(axis=1) == pytest.approx(dynamics.measurement)
