"""The real `shelfwise` command, as separate processes."""

import secrets
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from app.client import Client
from tests.support.processes import Program, free_port

SHELFWISE = Path(sys.executable).with_name("shelfwise")


def answers(url):
    """Whether a GET gives 200."""
    try:
        # Plain HTTP, and loading certificates on every try would be most of its cost.
        return httpx.get(url, timeout=10, verify=False).status_code == 200
    except httpx.TransportError:
        return False


def _log_beside(data_dir, role):
    """Outside the data directory, so that tests can check what is in it."""
    data_dir.parent.mkdir(parents=True, exist_ok=True)
    return data_dir.with_name(f"{data_dir.name}-{role}-{secrets.token_hex(3)}.log")


class Service(Program):
    """`shelfwise serve` on a free port. Restarts keep the port, the folder and the key."""

    def __init__(self, data_dir, env=None, *, worker=True):
        self.data_dir = Path(data_dir)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        env = {"SHELFWISE_API_KEY": "key-for-tests-only-0123456789abcdef", **(env or {})}
        self.key = env["SHELFWISE_API_KEY"]
        self.client = Client(self.url, self.key)
        self._probe = "/readyz?strict=true" if worker else "/healthz"
        command = [SHELFWISE, "serve", "--port", self.port, "--data-dir", self.data_dir]
        if not worker:
            command.append("--no-worker")
        super().__init__(command, _log_beside(self.data_dir, "service"), env)

    def is_ready(self):
        return answers(self.url + self._probe)


class Worker(Program):
    """`shelfwise worker`. Starting does not wait for it: jobs queue until it is up."""

    def __init__(self, data_dir, env=None, *, concurrency=None, threads=None):
        command = [SHELFWISE, "worker", "--data-dir", data_dir]
        if concurrency:
            command += ["--concurrency", concurrency]
        if threads:
            command += ["--threads", threads]
        super().__init__(command, _log_beside(Path(data_dir), "worker"), env)


@contextmanager
def running_service(data_dir, env=None, *, worker=True):
    service = Service(data_dir, env, worker=worker)
    with service.client, service:
        yield service


def running_worker(data_dir, env=None, *, concurrency=None, threads=None):
    return Worker(data_dir, env, concurrency=concurrency, threads=threads)
