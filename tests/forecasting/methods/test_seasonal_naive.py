import numpy as np

from tests.forecasting.builders import DAYS, fit, sales_of


def test_repeats_the_last_season_and_reaches_over_a_gap():
    units = np.arange(30.0)
    units[12] = np.nan
    sales = sales_of(units, DAYS)
    forecast = fit("seasonal_naive", sales, 16).forecast(sales.plan.between(16, 25))
    assert forecast.tolist() == [[9, 10, 11, 5, 13, 14, 15, 9, 10]]


def test_has_no_forecast_before_a_whole_season():
    sales = sales_of(np.arange(60.0))
    assert np.isnan(fit("seasonal_naive", sales, 40).forecast(sales.plan.between(40, 60))).all()
