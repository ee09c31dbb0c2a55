"""Traces of leaks."""
