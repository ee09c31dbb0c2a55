"""Runners that hand job ids to `run_job`: an embedded pool, or Celery on Redis."""
