import numpy as np

from app.forecasting.methods import catalogue, tbats
from tests.forecasting.builders import planted, sales_of


def test_odd_series_get_a_sound_forecast_or_none():
    rng, nothing = np.random.default_rng(0), np.full(80, np.nan)
    spike, broken = np.zeros(80), rng.poisson(9, 80).astype(float)
    spike[40], broken[20:50] = 1e6, np.nan
    odd = [nothing, np.full(80, 5), spike, broken, 1.2 ** np.arange(80), rng.random(80) / 1e3]
    sales = sales_of(odd)
    everyone = np.ones(len(odd), bool)
    models = catalogue.fit(sales.between(0, 70), dict.fromkeys(catalogue.NAMES, everyone))
    assert len(models) == 13
    for model in models.values():
        forecast = model.forecast(sales.plan.between(70, 80))
        assert (np.isnan(forecast).all(axis=1) | ((forecast >= 0) & (forecast < 1e9)).all(1)).all()


def test_the_methods_on_tbats_share_one_fit(monkeypatch):
    calls, decompose = [], tbats.decompose
    monkeypatch.setattr(tbats, "decompose", lambda series: calls.append(1) or decompose(series))
    wanted = dict.fromkeys(("tbats", "tbats_lasso", "tbatsx"), np.ones(1, bool))
    catalogue.fit(planted(80)[0], wanted)
    assert len(calls) == 1
