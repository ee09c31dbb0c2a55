"""Templates, and the normalised text that every step works on."""
