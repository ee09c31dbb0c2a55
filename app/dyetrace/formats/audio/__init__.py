"""Recordings to blocks of samples and back. A block is float32, shaped (channels, samples), within ±1."""
