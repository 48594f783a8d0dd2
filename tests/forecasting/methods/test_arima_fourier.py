import numpy as np

from tests.forecasting.builders import fit, planted


def test_carries_the_season_far_ahead():
    sales, mean = planted(season=0.5)
    forecast = fit("arima_fourier", sales, 160).forecast(sales.plan.between(160, 200))
    assert np.abs(np.log1p(forecast[0]) - mean[160:]).max() < 0.05


def test_declines_less_than_a_year_of_weeks():
    sales, _ = planted(season=0.5)
    assert np.isnan(fit("arima_fourier", sales, 45).forecast(sales.plan.between(45, 46))).all()
