"""Finding which pictures of a catalogue a leak holds."""
