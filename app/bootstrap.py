"""Brings the database up to date. Any number of processes may start together."""

import fcntl

from alembic import command
from alembic.config import Config
from sqlalchemy import func, select

from app.auth.keys import ensure_first_key
from app.auth.links import ensure_link_secret
from app.db import writing
from app.jobs.broker import prepare_broker
from app.settings import settings

_ADVISORY_LOCK = int.from_bytes(b"shelfwis")


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "migrations:")
    return config


def bootstrap(*, make_first_key: bool) -> None:
    data_dir = settings().data_dir
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The file lock orders the processes of one machine, and the advisory lock those of several.
    with (data_dir / "bootstrap.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with writing() as session:
            if session.get_bind().dialect.name == "postgresql":
                session.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            config = alembic_config()
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")
            ensure_link_secret(session)
            if make_first_key:
                ensure_first_key(session)
        prepare_broker()
