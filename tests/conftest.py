"""Fixtures that start real programs. Those skip where the program is absent, except in CI."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.service import running_service

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared/data"
NO_SHARED_DATA = "the public data is not in ../shared/data"

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    _refuse_skip_in_ci(report)
    if report.failed and (service := getattr(item, "funcargs", {}).get("service")):
        report.sections.append(("Service log", service.log_tail()))
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    _refuse_skip_in_ci(report)
    return report


def _refuse_skip_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI runs every test, but this one did not run. {report.longrepr[-1]}"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip(NO_SHARED_DATA)
    return SHARED_DATA


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service on SQLite for all tests, so give your datasets and models names of their own."""
    with running_service(tmp_path_factory.mktemp("service") / "data") as running:
        yield running


@pytest.fixture(scope="session")
def api(service):
    return service.client
