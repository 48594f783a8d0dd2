import numpy as np
import pytest
from scipy.signal import lfilter

from app.forecasting.methods import arima
from tests.forecasting.builders import log_error, planted


@pytest.mark.parametrize(
    ("ar", "ma", "differencing"), [([0.5, -0.2], [0.4], []), ([], [-0.6, 0.1], [1]), ([], [], [])]
)
def test_the_innovations_form_recovers_the_shocks(ar, ma, differencing):
    ar, ma, differencing = np.array(ar), np.array(ma), np.array(differencing)
    shocks = np.random.default_rng(0).normal(size=50)
    values = lfilter(np.r_[1, ma], np.r_[1, -differencing], lfilter([1], np.r_[1, -ar], shocks))
    dynamics = arima.innovations_form(ar, ma, differencing)
    assert dynamics.filter(values, dynamics.seed)[1] == pytest.approx(shocks)


def test_forecasts_an_autoregression_down_to_its_noise():
    sales, _ = planted(ar=0.8, noise=0.1)
    assert log_error("arima", sales) < 0.115
