"""Alembic scripts for the database."""
