"""Index the filters of the job list"""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.drop_index("ix_jobs_state", "jobs")
    for column in ("state", "kind", "schedule_id", "owner"):
        op.create_index(f"ix_jobs_{column}_id", "jobs", [column, "id"])
