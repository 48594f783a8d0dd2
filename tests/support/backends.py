"""Fixtures that run a test on SQLite, and again on PostgreSQL with Redis."""

import pytest

from tests.support.deployment import Deployment, production_env
from tests.toy import TOY_ENV

# No lease lapses on a busy machine. A worker that a test will kill is given a short one.
PATIENT_TOYS = TOY_ENV | {"SHELFWISE_LEASE_SECONDS": "120"}
SHORT_LEASE = 3

# For tests that use kombu's SQL transport in their own process.
KOMBU_WARNS = pytest.mark.filterwarnings("ignore:The ``noload`` loader strategy is deprecated")


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def new_env(request):
    """Makes the settings for an empty database and broker."""
    if request.param == "sqlite":
        return lambda: PATIENT_TOYS
    servers = request.getfixturevalue("postgres"), request.getfixturevalue("redis")
    return lambda: PATIENT_TOYS | production_env(*servers)


@pytest.fixture
def empty(new_env, tmp_path):
    """A deployment in which nothing runs yet."""
    with Deployment(tmp_path, new_env()) as deployment:
        yield deployment
