"""Image processing that several steps share."""
