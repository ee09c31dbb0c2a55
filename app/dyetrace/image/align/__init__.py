"""Registering a leak with one master, to a fraction of a pixel."""
