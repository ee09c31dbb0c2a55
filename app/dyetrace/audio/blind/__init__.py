"""Blind marks in recordings: the `spread` and `wavelet` schemes."""
