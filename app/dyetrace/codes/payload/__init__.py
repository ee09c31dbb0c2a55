"""The payload of a blind mark: its error-correcting code and its keyed check."""
