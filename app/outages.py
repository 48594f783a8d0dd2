"""Tells a failure of the database, the storage or the disk from a fault of our own."""

import errno
import sqlite3

from sqlalchemy import exc

from app.errors import ShelfwiseError, StorageFull, Unavailable

_POSTGRES_DISK_FULL = "53100"


def explain(error: BaseException) -> ShelfwiseError | None:
    """What to tell the user about `error`, or None if it is a fault of ours."""
    if isinstance(error, ShelfwiseError):
        return error
    if _is_disk_full(error):
        return StorageFull(
            "The server's disk is full. Delete datasets or models, or add space, and try again."
        )
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError) or (
        isinstance(error, exc.DBAPIError) and error.connection_invalidated
    ):
        return Unavailable("The database does not answer. Try again in a few seconds.")
    return None


def _is_disk_full(error: BaseException) -> bool:
    cause = error.orig if isinstance(error, exc.DBAPIError) else error
    return (
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorcode", None)
        in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
        or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
    )
