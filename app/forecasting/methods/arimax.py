"""ARIMAX: a regression on the principal components of the regressors, with ARIMA errors."""

from app.forecasting.methods import arima
from app.forecasting.methods.linear import System
from app.forecasting.methods.series import Series, principal_components


def estimate(series: Series) -> System:
    return arima.with_regressors(series, series.once(principal_components), seasonal=True)
