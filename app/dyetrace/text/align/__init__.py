"""Aligning a leak with one template."""
