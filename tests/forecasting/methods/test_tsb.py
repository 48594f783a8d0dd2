import numpy as np
import pytest
from statsforecast.models import TSB

from tests.forecasting.builders import fit, sales_of


def lumpy(periods, chance):
    rng = np.random.default_rng(0)
    return (rng.random(periods) < chance) * rng.integers(5, 16, periods).astype(float)


def test_agrees_with_statsforecast_once_the_start_is_forgotten():
    sales = sales_of(lumpy(1001, 0.3))
    model = fit("tsb", sales, 1000)
    chance_rate, size_rate = model.rates[0]
    expected = TSB(size_rate, chance_rate).forecast(sales.units[0, :1000].astype(float), h=1)
    assert model.forecast(sales.plan.between(1000, 1001))[0] == pytest.approx(
        expected["mean"], 1e-4
    )


def test_demand_that_stops_fades():
    sales = sales_of(np.r_[lumpy(100, 0.5), np.zeros(61)])
    assert fit("tsb", sales, 160).forecast(sales.plan.between(160, 161))[0, 0] < 0.3
