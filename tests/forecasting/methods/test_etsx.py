from tests.forecasting.builders import log_error, planted


def test_tells_promotions_from_a_wandering_level():
    sales, _ = planted(lift=0.8, wander=0.05)
    assert log_error("etsx", sales) < 0.12
    assert log_error("ets", sales) > 0.3
