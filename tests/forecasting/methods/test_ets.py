import numpy as np
import pytest
from statsforecast.ets import ets_f

from app.forecasting.methods import ets
from tests.forecasting.builders import log_error, planted


@pytest.mark.parametrize(
    ("slope", "weekdays", "form"), [(0, 0, "ANN"), (0.3, 0, "AAN"), (0, 1, "ANA"), (0.3, 1, "AAA")]
)
def test_the_linear_form_gives_the_errors_of_statsforecast(slope, weekdays, form):
    rng, days = np.random.default_rng(1), np.arange(140)
    values = 50 + slope * np.cumsum(np.sin(days / 12)) + weekdays * (days % 7)
    values += rng.normal(0, 0.1, 140)
    reference = ets_f(values, 7 if weekdays else 1, form, damped=bool(slope))
    dynamics = ets.smooth(values, daily=bool(weekdays))
    assert dynamics.filter(values, dynamics.seed)[1] == pytest.approx(reference["residuals"])


def test_follows_a_wandering_level():
    sales, _ = planted(wander=0.1, noise=0.02)
    assert log_error("ets", sales) < 0.13
