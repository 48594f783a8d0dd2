"""The Celery worker, and the job processes that it supervises."""
