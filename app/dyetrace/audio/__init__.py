"""Copies of recordings."""
