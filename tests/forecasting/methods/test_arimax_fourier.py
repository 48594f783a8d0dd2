import numpy as np

from tests.forecasting.builders import fit, planted


def test_carries_season_and_promotions_far_ahead():
    sales, mean = planted(lift=0.8, season=0.5)
    forecast = fit("arimax_fourier", sales, 160).forecast(sales.plan.between(160, 200))
    assert np.abs(np.log1p(forecast[0]) - mean[160:]).max() < 0.07
