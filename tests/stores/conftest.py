import pytest
from sklearn.datasets import make_blobs

from app.stores import sample
from app.stores.analysis import ANALYSIS
from tests.support.local import run_task


@pytest.fixture(scope="session")
def chain():
    """Two markets of four planted kinds. Four stores change kind in the last quarter."""
    return sample.chain(96, markets=("North", "South"), movers=4, seed=1)


@pytest.fixture(scope="session")
def model(chain, tmp_path_factory):
    return run_task(
        ANALYSIS, "train", sample.request(), chain.datasets(), tmp_path_factory.mktemp("m")
    )


@pytest.fixture(scope="session")
def small():
    return sample.chain(36, 3, lines_per_quarter=150, seed=2)


@pytest.fixture
def train(small, tmp_path):
    """Trains on the small chain, with any tables and request fields replaced."""

    def run(tables=None, previous=None, spread=None, **fields):
        request = sample.request() | {"k": [3], "techniques": ["kmeans"]} | fields
        request = {name: value for name, value in request.items() if value is not None}
        options = {"spread": spread} if spread else {}
        datasets = small.datasets() | (tables or {})
        return run_task(ANALYSIS, "train", request, datasets, tmp_path, previous, **options)

    return run


@pytest.fixture(scope="session")
def blobs():
    """Three groups that overlap a little, and their labels."""
    return make_blobs(240, n_features=4, centers=3, cluster_std=2.5, random_state=3)
