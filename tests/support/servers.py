"""Private PostgreSQL, Redis and S3 servers on free loopback ports.

Each keeps its files in a temporary folder until its `with` block ends, so PostgreSQL and S3 come
back from `stop` or `kill` with their data. Redis always comes back empty.
"""

import json
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import httpx
import psycopg
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.processes import Program, free_port, free_ports

TOOLS = Path(__file__).parents[2] / ".tools"


class NotInstalled(Exception):
    """The message says what to install."""


def find_program(name, remedy, *more_folders):
    folders = [os.environ.get("PATH", ""), *map(str, more_folders)]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return Path(found)
    raise NotInstalled(f"`{name}` is not installed: {remedy}.")


class Server(Program):
    def __init__(self, command, **options):
        super().__init__(command, self.folder / "server.log", cwd=self.folder, **options)

    def _make_folder(self):
        # Not under pytest's temporary folder, which PostgreSQL's own user could not enter.
        self.folder = Path(tempfile.mkdtemp(prefix=f"shelfwise-{type(self).__name__.lower()}-"))

    def __exit__(self, *exception):
        try:
            super().__exit__(*exception)
        finally:
            shutil.rmtree(self.folder)


class Postgres(Server):
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        initdb = find_program("initdb", "install the package postgresql", *debian)
        self._make_folder()
        self.port = free_port()
        self.url = f"postgresql+psycopg://shelfwise@127.0.0.1:{self.port}/postgres"

        account = {}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        layout = ["--username=shelfwise", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [initdb, "--pgdata=data", "--no-sync", *layout],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **account,
        )
        self.bin = initdb.resolve().parent
        settings = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off"]
        command = [self.bin / "postgres", "-D", "data", "-p", self.port, *settings]
        super().__init__(command, env={"LC_ALL": "C"}, **account)

    def connect(self):
        return psycopg.connect(self.url.replace("+psycopg", ""), autocommit=True)

    def is_ready(self):
        try:
            self.connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name


class Redis(Server):
    _DATABASES = 256

    def __init__(self):
        program = find_program("redis-server", "install the package redis-server")
        self._make_folder()
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._unused = iter(range(1, self._DATABASES))
        address = ["--bind", "127.0.0.1", "--port", self.port]
        super().__init__([program, *address, "--save", "", "--databases", self._DATABASES])

    def is_ready(self):
        try:
            with redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 0)) as connection:
                return connection.ping()
        except redis.ConnectionError:
            return False

    def new_database(self):
        """Keeps one test's queues from another's."""
        return self.url.removesuffix("0") + str(next(self._unused))


class S3(Server):
    """SeaweedFS. `env` is what a Shelfwise process needs to reach it."""

    # Its orderly shutdown waits many seconds for clients that do not exist.
    stop_signal = signal.SIGKILL

    def __init__(self):
        remedy = "install conda-forge's seaweedfs, as .ci/run does"
        program = find_program("weed", remedy, TOOLS / "conda/bin")
        self._make_folder()
        parts = ["master", "volume", "filer", "s3"]
        names = [f"{part}.port{protocol}" for part in parts for protocol in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.url = f"http://127.0.0.1:{ports['s3.port']}"
        self._key, self._secret = "shelfwise", secrets.token_hex(16)
        identity = {
            "name": "shelfwise",
            "credentials": [{"accessKey": self._key, "secretKey": self._secret}],
            "actions": ["Admin", "Read", "Write", "List", "Tagging"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [program, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-s3", "-s3.config=s3.json", "-master.telemetry=false"]
        command += [
            "-s3.port.iceberg=0",
            "-s3.localSocket=s3.sock",
            "-filer.localSocket=filer.sock",
        ]
        # Each bucket takes several volumes, and the default is eight in all.
        command += ["-volume.max=1000", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"]
        command += ["-master.electionTimeout=1s"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        super().__init__(command)
        self.env = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": self._key,
            "AWS_SECRET_ACCESS_KEY": self._secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def filesystem(self):
        import s3fs

        return s3fs.S3FileSystem(
            endpoint_url=self.url,
            key=self._key,
            secret=self._secret,
            client_kwargs={"region_name": self.env["AWS_DEFAULT_REGION"]},
            use_listings_cache=False,
        )

    def is_ready(self):
        try:
            httpx.get(self.url)
        except httpx.TransportError:
            return False
        return True

    def new_bucket(self):
        name = f"test-{secrets.token_hex(4)}"
        self.filesystem().call_s3("create_bucket", Bucket=name)
        return f"s3://{name}"
