from tests.forecasting.builders import log_error, planted


def test_learns_promotions_and_autocorrelation_together():
    sales, _ = planted(lift=0.8, ar=0.7, noise=0.1)
    assert log_error("arimax", sales) < 0.125
    assert log_error("arima", sales) > 0.3
