"""The Celery worker and its one task.

The task hands a row to a free slot, and returns once some slot is free again. With Celery's solo
pool, a busy worker therefore takes no message that an idle one could have had.
"""

import logging
from contextlib import suppress

from celery import signals

from app.jobs import broker, leases
from app.outages import explain
from app.settings import settings
from workers.chores import chores_running
from workers.supervisor import Supervisor

log = logging.getLogger(__name__)


def run_worker() -> None:
    supervisor = Supervisor(settings().worker_concurrency)
    celery = broker.celery()

    @celery.task(name=broker.TASK)
    def work(table: leases.Table, row_id: str) -> None:
        try:
            # A short job does not wait behind all the parts of a long one.
            while table == "parts" and not supervisor.stopping:
                if (job := leases.claim_waiting_job()) is None:
                    break
                supervisor.take(job)
            if not supervisor.stopping and (claim := leases.claim(table, row_id)):
                supervisor.take(claim)
        except Exception as error:
            if explain(error) is None:
                raise
            log.warning("%s stays queued: %s", row_id, explain(error))

    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_shutting_down.connect(lambda **_: supervisor.stop(), weak=False)
    consumer = celery.Worker(
        pool="solo",
        concurrency=1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    with supervisor, chores_running(supervisor), suppress(KeyboardInterrupt):
        consumer.start()
