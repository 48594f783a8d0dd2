"""ETSX: exponential smoothing with the principal components of the regressors."""

from functools import partial

from app.forecasting.methods.ets import smooth
from app.forecasting.methods.linear import System
from app.forecasting.methods.series import Series, principal_components, regression_with_errors


def estimate(series: Series) -> System:
    errors = partial(smooth, daily=series.timeline.daily)
    return regression_with_errors(series, series.once(principal_components), errors)
