"""Tardos codes, and the step from soft symbols to an accusation. Nothing here knows a medium."""
