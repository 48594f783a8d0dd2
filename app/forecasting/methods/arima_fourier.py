"""ARIMA with the season as Fourier terms."""

from app.forecasting.methods import arima
from app.forecasting.methods.linear import System
from app.forecasting.methods.series import Series, fourier_terms


def estimate(series: Series) -> System:
    return arima.with_regressors(series, fourier_terms(series), seasonal=False)
