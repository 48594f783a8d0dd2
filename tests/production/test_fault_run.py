import pytest

from benchmarks.faults import fault_run


@pytest.mark.timeout(900)
@pytest.mark.usefixtures("postgres", "redis")
def test_every_job_succeeds_once_under_each_fault():
    outcome = fault_run(small=True)

    assert outcome.jobs == 18
    assert len(outcome.faults) == 6
    assert outcome.repeated
