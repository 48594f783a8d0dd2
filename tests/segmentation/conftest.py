import pyarrow as pa
import pytest

from app.segmentation.analysis import ANALYSIS
from tests.support.local import run_task


@pytest.fixture
def segment(tmp_path):
    """Trains on a table, a file or a dict of columns."""

    def train(source, previous=None, **options):
        source = pa.table(source) if isinstance(source, dict) else source
        request = options | {"dataset_id": "skus"}
        return run_task(ANALYSIS, "train", request, {"skus": source}, tmp_path, previous)

    return train


@pytest.fixture
def revise(tmp_path):
    return lambda model, **revision: run_task(ANALYSIS, "revise", revision, {}, tmp_path, model)
