"""The heavy half of the services, which only workers import. `run.run_job` is the way in."""
