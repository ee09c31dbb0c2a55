"""Finding which recordings of a catalogue a leak holds."""
