from tests.forecasting.builders import log_error, planted


def test_the_lasso_explains_the_promotions_that_tbats_misses():
    sales, _ = planted(lift=0.8, season=0.5)
    assert log_error("tbats_lasso", sales) < log_error("tbats", sales) / 2
