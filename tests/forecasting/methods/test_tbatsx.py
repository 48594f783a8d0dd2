from tests.forecasting.builders import log_error, planted


def test_uses_both_the_season_and_the_promotions():
    sales, _ = planted(lift=0.8, season=0.5)
    assert log_error("tbatsx", sales) < 0.1
