"""Recordings as a medium."""
