"""The Dockerfile, read but not built: these tests need no Docker engine."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
BUILD, FINAL = re.split(r"^FROM ", DOCKERFILE, flags=re.MULTILINE)[1:]


def instructions(stage, keyword):
    return re.findall(rf"^{keyword} (.*)", stage, flags=re.MULTILINE)


def test_it_installs_the_locked_runtime_dependencies_with_the_makefiles_uv():
    syncs = [run for run in instructions(BUILD, "RUN") if "uv sync" in run]
    version = re.search(r"UV_VERSION := (.+)", (ROOT / "Makefile").read_text())[1]

    assert f"uv=={version}" in BUILD
    assert all("--locked" in sync and "--no-dev" in sync for sync in syncs)
    assert "--no-editable" in syncs[-1]


def test_it_copies_all_that_the_wheel_needs_and_docker_sees_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    copied = {source for copy in instructions(BUILD, "COPY") for source in copy.split()[:-1]}
    rules = (ROOT / ".dockerignore").read_text().splitlines()

    assert copied >= {*packages, "pyproject.toml", "uv.lock", project["project"]["readme"]}
    assert all((ROOT / source).exists() for source in copied)
    assert "*" in rules
    assert {rule[1:] for rule in rules if rule.startswith("!")} == copied


def test_the_final_stage_has_the_builds_python_and_openmp_but_not_its_tools():
    assert FINAL.split()[0] == BUILD.split()[0]
    assert "libgomp1" in FINAL
    assert instructions(FINAL, "COPY") == ["--from=build /opt/shelfwise /opt/shelfwise"]


def test_it_runs_unprivileged_with_caches_that_it_can_write():
    [user] = instructions(FINAL, "USER")
    env = dict(pair.split("=") for pair in instructions(FINAL, "ENV")[0].split())

    assert int(user) > 0
    assert f"useradd --uid {user} --create-home shelfwise" in FINAL
    assert f"--owner shelfwise --group shelfwise {env['SHELFWISE_DATA_DIR']}" in FINAL
    for cache in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR"):
        assert Path(env[cache]).is_relative_to("/home/shelfwise")
    assert FINAL.index("USER") < FINAL.index("app.warm_up")
