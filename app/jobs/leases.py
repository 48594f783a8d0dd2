"""Who may work on a job or a part: claims, renewals, and what happens when one lapses."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, and_, func, select, update
from sqlalchemy.orm import Session

from app.db import after, now, reading, writing
from app.jobs.broker import send
from app.jobs.ending import end_job
from app.jobs.orm import JobRow, PartRow, Work
from app.settings import settings

Table = Literal["jobs", "parts"]
TABLES: dict[Table, type[Work]] = {"jobs": JobRow, "parts": PartRow}

_RESEND_SECONDS = 3
_RESEND_AT_ONCE = 100


@dataclass(frozen=True)
class Claim:
    table: Table
    id: str
    attempt: int

    @property
    def row(self) -> type[Work]:
        return TABLES[self.table]

    @property
    def job_id(self) -> str:
        """A part's id is that of its job, a dot and a number."""
        return self.id.partition(".")[0]

    @property
    def held(self) -> ColumnElement[bool]:
        row = self.row
        return and_(row.id == self.id, row.attempt == self.attempt, row.state == "running")

    @property
    def own_parts(self) -> ColumnElement[bool]:
        """The parts that this job's own process is running."""
        mine = (PartRow.job_id == self.id, PartRow.job_attempt == self.attempt)
        return and_(*mine, PartRow.state == "running")


def claim(table: Table, row_id: str, within: Claim | None = None) -> Claim | None:
    """None if the row is not queued, as after a duplicate message."""
    row = TABLES[table]
    particular = (
        {"started_at": func.coalesce(JobRow.started_at, now()), "stage": "Starting"}
        if row is JobRow
        else {"job_attempt": within.attempt if within else None}
    )
    with writing() as session:
        attempt = session.scalar(
            update(row)
            .where(row.id == row_id, row.state == "queued")
            .values(state="running", attempt=row.attempt + 1, lease_until=_lease(), **particular)
            .returning(row.attempt)
        )
    return None if attempt is None else Claim(table, row_id, attempt)


def claim_waiting_job() -> Claim | None:
    """The oldest job that no worker has tried yet."""
    with reading() as session:
        waiting = select(JobRow.id).filter_by(state="queued", attempt=0).order_by(JobRow.id)
        job_id = session.scalar(waiting.limit(1))
    return claim("jobs", job_id) if job_id else None


def renew(claim: Claim, progress: tuple[float, str] | None) -> bool:
    """False if the work was cancelled, has ended, or went to someone else."""
    shown = {"fraction": progress[0], "stage": progress[1]} if progress else {}
    with writing() as session:
        renewal = update(claim.row).where(claim.held).values(lease_until=_lease(), **shown)
        if session.scalar(renewal.returning(claim.row.id)) is None:
            return False
        session.execute(update(PartRow).where(claim.own_parts).values(lease_until=_lease()))
    return True


def fail(claim: Claim, error: str) -> None:
    with writing() as session:
        _fail(session, claim, error)


def release(claim: Claim, crash: str | None = None) -> None:
    """Put the work back in the queue. A `crash` counts towards giving up, and says why."""
    with writing() as session:
        _release(session, claim, crash)


def release_expired() -> None:
    for table, row in TABLES.items():
        expired = (
            select(row.id, row.attempt)
            .where(row.state == "running", row.lease_until < now())
            .with_for_update(skip_locked=True)
        )
        with writing() as session:
            for row_id, attempt in session.execute(expired).all():
                _release(session, Claim(table, row_id, attempt), "its worker stopped answering")


def resend_waiting() -> None:
    """For a worker that is idle while rows are queued: their messages must have been lost."""
    for table, row in TABLES.items():
        overdue = (
            select(row.id)
            .where(row.state == "queued", row.sent_at < after(-_RESEND_SECONDS))
            .order_by(row.id)
            .limit(_RESEND_AT_ONCE)
            .with_for_update(skip_locked=True)
        )
        with writing() as session:
            row_ids = session.scalars(overdue).all()
            if row_ids:
                session.execute(update(row).where(row.id.in_(row_ids)).values(sent_at=now()))
        send(table, *row_ids)


def _release(session: Session, claim: Claim, crash: str | None) -> None:
    row = claim.row
    crashes = session.scalar(select(row.crashes).where(claim.held).with_for_update())
    if crashes is None:
        return
    crashes += crash is not None
    if crashes >= settings().job_attempts:
        advice = "Try a smaller dataset, or ask the operator to read the worker's log."
        _fail(session, claim, f"Gave up after {crashes} attempts; on the last, {crash}. {advice}")
        return
    waiting = {"stage": "Interrupted; waiting for a worker"} if row is JobRow else {}
    session.execute(
        update(row).where(claim.held).values(state="queued", crashes=crashes, **waiting)
    )
    session.execute(update(PartRow).where(claim.own_parts).values(state="queued"))


def _fail(session: Session, claim: Claim, error: str) -> None:
    error = error.replace("\0", "")  # It may quote a cell, and PostgreSQL cannot hold NUL.
    if claim.row is JobRow:
        end_job(session, claim.held, "failed", error=error)
    else:
        session.execute(update(PartRow).where(claim.held).values(state="failed", error=error))


def _lease() -> object:
    return after(settings().lease_seconds)
