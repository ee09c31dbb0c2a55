"""Blind marks in pictures: the `tiles` and `moments` schemes, and the geometry that they share."""
