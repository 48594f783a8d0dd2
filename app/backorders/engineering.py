"""Features built from what the columns mean: the reorder point, shortages and stock cover."""

from collections.abc import Set

import numpy as np
from numba import njit

DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12}

# Every role with its column in the well-known layout, in the order that `engineer` reads them.
WELL_KNOWN = {
    "stock": "national_inv",
    "lead_time": "lead_time",
    "in_transit": "in_transit_qty",
    "safety_stock": "min_bank",
    "sales": "sales_3_month",
    "forecast": "forecast_3_month",
    "recent_sales": "sales_1_month",
    "long_sales": "sales_9_month",
    "long_forecast": "forecast_9_month",
    "past_due": "pieces_past_due",
    "backlog": "local_bo_qty",
    "performance": "perf_6_month_avg",
    "long_performance": "perf_12_month_avg",
}

# Every feature with the roles that it needs, in the order that `engineer` writes them.
# `demand` stands for sales, a forecast or both.
FEATURES = {
    "reorder_point": {"demand", "lead_time"},
    "usable_stock": {"stock", "demand", "lead_time"},
    "below_reorder_point": {"stock", "demand", "lead_time"},
    "out_of_stock": {"stock"},
    "months_of_cover": {"stock", "demand"},
    "months_of_cover_with_transit": {"stock", "demand", "in_transit"},
    "lead_time_cover": {"stock", "demand", "lead_time"},
    "stock_margin": {"stock", "demand"},
    "stock_to_safety_stock": {"stock", "safety_stock"},
    "stock_to_sales": {"stock", "sales"},
    "stock_to_recent_sales": {"stock", "recent_sales"},
    "stock_to_long_sales": {"stock", "long_sales"},
    "stock_to_forecast": {"stock", "forecast"},
    "supply_to_forecast": {"stock", "in_transit", "forecast"},
    "transit_to_forecast": {"in_transit", "forecast"},
    "forecast_to_sales": {"forecast", "sales"},
    "long_forecast_to_sales": {"long_forecast", "long_sales"},
    "near_share_of_forecast": {"forecast", "long_forecast"},
    "recent_share_of_sales": {"recent_sales", "sales"},
    "safety_stock_to_sales": {"safety_stock", "long_sales"},
    "past_due_to_demand": {"past_due", "demand"},
    "cover_after_backlog": {"stock", "backlog", "demand"},
    "performance_change": {"performance", "long_performance"},
}
_FEATURE_COUNT = len(FEATURES)
_MONTH = DAYS["months"]


def possible_features(roles: Set[str]) -> list[str]:
    known = {*roles, "demand"} if roles & {"sales", "forecast"} else roles
    return [name for name, needs in FEATURES.items() if needs <= known]


@njit(cache=True, nogil=True, error_model="numpy")
def engineer(row: np.ndarray, places: np.ndarray, days: np.ndarray, out: np.ndarray) -> None:
    """Writes all of `FEATURES` for one row. A gap in a value leaves a gap in what is built on it.

    `places` has each role's position in `row`, or -1. `days` has the length of the lead time's
    unit, of the sales period and of the forecast period.
    """
    stock = _role(row, places[0], np.nan)
    lead_days = _role(row, places[1], np.nan) * days[0]
    in_transit = _role(row, places[2], 0.0)
    safety_stock = _role(row, places[3], 0.0)
    sales = _role(row, places[4], np.nan)
    forecast = _role(row, places[5], np.nan)
    recent_sales = _role(row, places[6], np.nan)
    long_sales = _role(row, places[7], np.nan)
    long_forecast = _role(row, places[8], np.nan)
    past_due = _role(row, places[9], np.nan)
    backlog = _role(row, places[10], np.nan)
    performance = _role(row, places[11], np.nan)
    long_performance = _role(row, places[12], np.nan)

    sold_daily, forecast_daily = sales / days[1], forecast / days[2]
    total, estimates = 0.0, 0.0
    for monthly in (
        sold_daily * _MONTH,
        forecast_daily * _MONTH,
        recent_sales,
        long_sales / 9,
        long_forecast / 9,
    ):
        if not np.isnan(monthly):
            total += max(monthly, 0.0)
            estimates += 1
    demand = total / estimates
    daily = sold_daily if places[4] >= 0 else forecast_daily
    reorder_point = safety_stock + daily * lead_days
    supply = stock + in_transit

    # The small constants keep a ratio finite and in order when a part has no demand.
    out[0] = reorder_point
    out[1] = stock - reorder_point
    out[2] = np.nan if np.isnan(stock + reorder_point) else stock < reorder_point
    out[3] = np.nan if np.isnan(stock) else stock <= 0
    out[4] = (stock + 0.5) / (demand + 0.1)
    out[5] = (supply + 0.5) / (demand + 0.1)
    out[6] = _ratio(supply + 0.5, demand * lead_days / _MONTH)
    out[7] = (supply - demand) / np.sqrt(demand + 0.1)
    out[8] = _ratio(stock, safety_stock)
    out[9] = _ratio(stock, sales)
    out[10] = _ratio(stock, recent_sales)
    out[11] = _ratio(stock, long_sales)
    out[12] = _ratio(stock, forecast)
    out[13] = _ratio(supply, forecast)
    out[14] = _ratio(in_transit, forecast)
    out[15] = _ratio(forecast + 1, sales)
    out[16] = _ratio(long_forecast + 1, long_sales)
    out[17] = _ratio(forecast, long_forecast)
    out[18] = _ratio(recent_sales + 1 / 3, sales)
    out[19] = _ratio(safety_stock, long_sales)
    out[20] = _ratio(past_due, demand)
    out[21] = _ratio(stock - backlog, demand)
    out[22] = performance - long_performance


@njit(cache=True, nogil=True)
def _role(row: np.ndarray, place: int, absent: float) -> float:
    return row[place] if place >= 0 else absent


@njit(cache=True, nogil=True, error_model="numpy")
def _ratio(amount: float, per: float) -> float:
    return amount / (1.0 if per < 0 else per + 1)


@njit(cache=True, nogil=True)
def build_features(
    raw: np.ndarray,
    unknown: np.ndarray,
    fills: np.ndarray,
    places: np.ndarray,
    days: np.ndarray,
    wanted: np.ndarray,
) -> np.ndarray:
    """Each row's columns, then the `wanted` engineered features, all within float32's range.

    By column, `unknown` is the value that means a gap and `fills` is what replaces a gap.
    """
    columns = raw.shape[1]
    features = np.zeros((len(raw), columns + len(wanted)), np.float64)
    engineered = np.zeros(_FEATURE_COUNT, np.float64)
    for index in range(len(raw)):
        row = features[index]
        for column in range(columns):
            value = raw[index, column]
            gap = np.isnan(value) or value == unknown[column]
            row[column] = fills[column] if gap else _bounded(value)
        engineer(row, places, days, engineered)
        for position in range(len(wanted)):
            row[columns + position] = _bounded(engineered[wanted[position]])
    return features


@njit(cache=True, nogil=True)
def _bounded(value: float) -> float:
    return 1e30 if value > 1e30 else -1e30 if value < -1e30 else value
