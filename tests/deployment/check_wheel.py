"""The built wheel, installed far from the checkout.

It installs packages, so `make test` does not collect it. Run it as .ci/run does, by naming it.
"""

import subprocess
from pathlib import Path

import pyarrow.parquet as pq

from app.segmentation.sample import demo
from tests.support.processes import Program, clean_environment, free_port
from tests.support.servers import TOOLS, find_program
from tests.support.service import answers

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, env=clean_environment(), check=True)


def install_wheel(folder):
    uv = find_program("uv", "run `make install`", *TOOLS.glob("uv-*/bin"))
    locked, venv = folder / "locked.txt", folder / "venv"
    run(uv, "build", "--quiet", "--wheel", "--out-dir", folder, cwd=ROOT)
    versions_only = ["--locked", "--no-emit-project", "--no-hashes"]
    run(uv, "export", "--quiet", *versions_only, "-o", locked, cwd=ROOT)
    run(uv, "venv", "--quiet", "--python", ROOT / ".venv/bin/python", venv, cwd=folder)
    [wheel] = folder.glob("*.whl")
    run(uv, "pip", "install", "--quiet", "--python", venv, "-c", locked, wheel, cwd=folder)
    return venv / "bin/shelfwise"


def test_the_wheel_migrates_runs_a_job_and_serves_its_report(tmp_path):
    shelfwise = install_wheel(tmp_path)
    sample = demo()
    pq.write_table(sample.datasets[sample.request["dataset_id"]], tmp_path / "skus.parquet")
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    with Program([shelfwise, "serve", "--port", port], tmp_path / "log", cwd=tmp_path) as service:
        service.wait_ready(lambda: answers(f"{url}/readyz?strict=true"))
        run(shelfwise, "segment", "skus.parquet", "--url", url, "--out", "saved", cwd=tmp_path)

        assert answers(f"{url}/docs")
    assert "<svg" in (tmp_path / "saved/report.html").read_text()
    assert (tmp_path / "saved/assignments.csv").is_file()
