"""Blind marks and detections."""
