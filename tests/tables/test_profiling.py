import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from app.tables import TableFile, profile


@pytest.mark.usefixtures("small_batches")
def test_agrees_with_numpy_and_scipy(tmp_path):
    random = np.random.default_rng(0)
    a = 1e9 + random.normal(size=400)
    b = 0.2 * (a - 1e9) + random.exponential(size=400)
    a[::7], b[::5] = np.nan, np.nan
    found = profile(
        TableFile.write(pa.table({"a": a, "name": ["x"] * 400, "b": b}), tmp_path / "t")
    )
    for column, values in zip(found.columns[::2], (a, b), strict=True):
        assert column.missing == np.isnan(values).sum()
        assert column.mean == pytest.approx(np.nanmean(values), rel=1e-12)
        assert column.std == pytest.approx(np.nanstd(values, ddof=1))
        percentiles = [column.percentiles[str(percent)] for percent in range(1, 100)]
        assert percentiles == pytest.approx(np.nanpercentile(values, range(1, 100)), rel=1e-12)
    both = ~np.isnan(a + b)
    [pair] = found.correlations
    assert (pair.r, pair.p_value) == pytest.approx(tuple(stats.pearsonr(a[both], b[both])), 1e-5)
    assert pair.rows == both.sum()
    assert found.columns[1].mean is None


def test_what_is_undefined_is_null(tmp_path):
    table = pa.table({"same": [0.1] * 3, "one": [1, None, None], "huge": [1e308, -1e308, 0]})
    found = profile(TableFile.write(table, tmp_path / "t"))
    assert [column.std for column in found.columns] == [0, None, None]
    assert {(pair.r, pair.p_value) for pair in found.correlations} == {(None, None)}


def test_percentiles_of_a_very_long_table_come_from_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr("app.tables.profiling.EXACT_ROWS", 10_000)
    found = profile(TableFile.write(pa.table({"a": np.arange(100_000)}), tmp_path / "t"))
    assert found.columns[0].percentiles["25"] == pytest.approx(25_000, abs=1_500)
    assert found.columns[0].mean == 49_999.5
    assert "sample" in found.notes[0]
