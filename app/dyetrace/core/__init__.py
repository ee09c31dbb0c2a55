"""What every layer uses: array types, compiled loops, limits, progress, and patterns derived from a key."""
