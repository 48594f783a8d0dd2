import numpy as np
import pytest

from app.backorders.leaks import find_leaks


@pytest.mark.parametrize("rate", [0.02, 0.4])
def test_tells_leaks_from_strong_honest_columns(rate):
    random = np.random.default_rng(0)
    rows = 10_000
    labels = random.random(rows) < rate
    leaks = [
        ~labels,
        labels * random.integers(1, 50, rows),
        np.where(labels, random.normal(size=rows), np.nan),
        labels ^ (random.random(rows) < 0.01),
        labels & (random.random(rows) < 0.7),
        2 * random.integers(0, 10, rows) + labels,
    ]
    honest = [2 * labels + random.normal(size=rows), random.integers(0, 4_000, rows)]
    matrix = np.column_stack(leaks + honest).astype(float)
    assert find_leaks(matrix, labels, np.arange(rows), {5: 21, 7: 4_001}, 0) == [0, 1, 2, 3, 4, 5]
