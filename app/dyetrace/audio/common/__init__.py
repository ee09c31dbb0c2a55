"""Signal processing that several steps share."""
