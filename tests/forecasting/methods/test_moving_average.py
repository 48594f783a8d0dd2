import numpy as np

from tests.forecasting.builders import fit, sales_of


def test_averages_the_last_eight_known_weeks_or_as_many_as_there_are():
    long, short = np.arange(14.0), np.full(14, np.nan)
    long[10], short[10:12] = np.nan, (4, 8)
    sales = sales_of([long, short])
    forecast = fit("moving_average", sales, 12).forecast(sales.plan.between(12, 14))
    assert forecast.tolist() == [[np.mean([3, 4, 5, 6, 7, 8, 9, 11])] * 2, [6, 6]]
