"""Runs the commands of docs/operations.md as they stand there."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.backends import SHORT_LEASE
from tests.support.deployment import Deployment, ToyJob
from tests.support.processes import clean_environment, wait_until

MANUAL = Path(__file__).parents[2] / "docs/operations.md"


def documented(deployment, backup):
    """The lines that save the database, that copy the files, and that restore both."""
    url = deployment.env.get("SHELFWISE_DATABASE_URL", "").replace("+psycopg", "")
    heading, tool = ("On PostgreSQL", "pg_dump") if url else ("On SQLite", "sqlite3")
    if not shutil.which(tool):
        pytest.skip(f"`{tool}` is not installed")
    section = MANUAL.read_text().partition(f"### {heading}\n")[2]
    save, restore = re.findall(r"```console\n(.*?)```", section, re.DOTALL)[:2]
    env = clean_environment({"DATA": deployment.data_dir, "BACKUP": backup, "DATABASE": url})

    def command(lines):
        return lambda: subprocess.run(["bash", "-euc", "\n".join(lines)], env=env, check=True)

    *dump, copy = save.splitlines()
    return command(dump), command([copy]), command([restore])


def test_a_backup_of_a_busy_service_restores_whole(empty, new_env, tmp_path):
    backup = tmp_path / "backup"
    dump, copy_files, _ = documented(empty, backup)
    client = empty.serve(worker=True, lease_seconds=SHORT_LEASE, worker_concurrency=1).client
    ToyJob.upload_data(client)
    key = client.request("POST", "/v1/keys", json={"name": "erp", "role": "score"}).json()["key"]
    model = client.train("/v1/toys", {"dataset_id": "hundred", "name": "kept"})
    running = ToyJob(empty, hold=[1], parts=3)
    running.process(1)
    queued = ToyJob(empty)

    # Between the two steps both jobs end, and the files of the parts go.
    dump()
    running.let_go(1)
    running.succeeds_once()
    queued.succeeds_once()
    wait_until(lambda: not empty.stray_files())
    copy_files()
    empty.api.kill()
    shutil.rmtree(empty.data_dir)

    with Deployment(tmp_path / "elsewhere", new_env()) as restored:
        *_, restore = documented(restored, backup)
        restore()
        client = restored.serve(worker=True, worker_concurrency=1).client

        answer = client.http.post(
            "/v1/toys/kept/score",
            json={"records": [{"x": 1}]},
            headers={"Authorization": f"Bearer {key}"},
        ).json()
        assert (answer["model"]["id"], answer["results"][0]["score"]) == (model["id"], 4951)
        old_link = model["report_url"].removeprefix(empty.api.url)
        assert client.http.get(old_link).status_code == 200
        for job in (running, queued):
            again = client.finish(client.job(job.id))
            assert client.model(again["model_id"])["result"] == {"total": ToyJob.TOTAL}
