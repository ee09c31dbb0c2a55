"""Finding which texts of a catalogue a leak holds."""
