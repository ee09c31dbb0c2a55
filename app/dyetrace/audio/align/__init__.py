"""Aligning a leak with one master, in time and pitch."""
