"""What a medium implements: a carrier for copies, a finder for leaks, and a marker for blind marks."""
