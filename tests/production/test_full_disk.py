import os
import shutil
import subprocess
from contextlib import suppress

import numpy as np
import pytest

from tests.support.backends import PATIENT_TOYS
from tests.support.deployment import Deployment, ToyJob
from tests.support.problems import problem
from tests.support.processes import wait_until


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The SQLite default, with its data directory on a disk of 16 MB."""
    deployment = Deployment(tmp_path_factory.mktemp("full"), PATIENT_TOYS)
    deployment.data_dir.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", deployment.data_dir]
    if os.geteuid() or subprocess.run(mount).returncode:
        pytest.skip("a small disk takes Linux, and root's right to mount a tmpfs")
    with deployment:
        deployment.callback(subprocess.run, ["umount", "--lazy", deployment.data_dir], check=True)
        ToyJob.upload_data(deployment.serve(worker=True, job_attempts=100).client)
        deployment.client.run("/v1/toys", {"dataset_id": "hundred", "name": "live"})
        yield deployment


@pytest.fixture
def ballast(site):
    path = site.data_dir / "ballast"
    yield path
    path.unlink(missing_ok=True)


def fill(ballast, leaving=0):
    with suppress(OSError), ballast.open("ab", buffering=0) as file:
        while (room := shutil.disk_usage(ballast).free - leaving) > 0:
            file.write(bytes(room))


def test_a_full_disk_gives_507_and_work_resumes_when_there_is_room(site, ballast):
    http = site.client.http
    job = ToyJob(site, hold=["job"])
    job.process()

    fill(ballast)
    job.let_go()

    wait_until(lambda: f"{job.id}: The server's disk is full" in site.api.log())
    fill(ballast)
    assert "disk is full" in problem(http.post("/v1/datasets", content=b"x\n" * 100_000), 507)
    # SQLite may still have room in a page of its log.
    refused = wait_until(
        lambda: (
            (answer := http.post("/v1/toys", json={"dataset_id": "hundred"})).is_error and answer
        )
    )
    assert "disk is full" in problem(refused, 507)
    assert http.post("/v1/toys/live/score", json={"records": [{"x": 1}]}).status_code == 200
    assert job.models() == []

    ballast.unlink()

    job.succeeds_once()
    ToyJob.upload_data(site.client)
    ToyJob(site).succeeds_once()


def test_a_file_that_fits_but_whose_table_does_not_is_not_called_unreadable(site, ballast):
    numbers = np.random.default_rng(0).integers(10**15, size=150_000)
    file = "\n".join(["x", *map(str, numbers)]).encode()
    fill(ballast, leaving=len(file) + 300_000)

    assert "disk is full" in problem(site.client.http.post("/v1/datasets", content=file), 507)

    ballast.unlink()
    dataset = site.client.upload(file)
    fill(ballast, leaving=300_000)
    for format in ("csv", "xlsx", "parquet"):
        download = site.client.http.get(f"/v1/datasets/{dataset['id']}/rows?format={format}")
        assert "disk is full" in problem(download, 507)
