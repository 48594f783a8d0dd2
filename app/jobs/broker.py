"""Tells workers that a row is waiting. A lost message only delays it: idle workers re-send."""

import logging
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache

from celery import Celery
from kombu import Connection

from app.settings import settings

log = logging.getLogger(__name__)

QUEUE = "shelfwise"
TASK = "shelfwise.work"

_SQLITE = "sqla+sqlite:///"
# A thread of its own, so that a broker that is down never holds up a request.
_sender = ThreadPoolExecutor(1, "broker")


@cache
def celery() -> Celery:
    app = Celery("shelfwise", broker=settings().broker_url)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
    )
    if _sqlite_file():
        from kombu.transport.sqlalchemy import Transport

        # The default is a second, and as a transport option this raises.
        Transport.polling_interval = 0.04
    else:
        app.conf.broker_transport_options = {"socket_timeout": 5, "socket_connect_timeout": 2}
    return app


def send(table: str, *row_ids: str) -> None:
    """Call only after the rows are committed."""
    if row_ids:
        _sender.submit(_publish, table, row_ids)


def _publish(table: str, row_ids: tuple[str, ...]) -> None:
    try:
        with _connect() as connection:
            for row_id in row_ids:
                celery().send_task(TASK, (table, row_id), connection=connection)
    except Exception as error:  # Each transport has errors of its own.
        log.warning("the broker does not answer, so work waits until it does (%r)", error)


def check_broker() -> None:
    with _connect() as connection:
        connection.default_channel.queue_declare(QUEUE, durable=True, auto_delete=False)


def prepare_broker() -> None:
    """Make the SQLite broker's tables, which two processes must not try at once."""
    if file := _sqlite_file():
        with closing(sqlite3.connect(file)) as database:
            database.execute("PRAGMA journal_mode = WAL")
        check_broker()


def remove_consumed_messages() -> None:
    """kombu's SQL transport only hides them."""
    if file := _sqlite_file():
        with closing(sqlite3.connect(file, timeout=30, isolation_level=None)) as database:
            database.execute("DELETE FROM kombu_message WHERE NOT visible")


def _connect() -> Connection:
    connection = celery().connection_for_write()
    connection.ensure_connection(max_retries=0)
    return connection


def _sqlite_file() -> str | None:
    url = settings().broker_url
    return url.removeprefix(_SQLITE) if url.startswith(_SQLITE) else None
