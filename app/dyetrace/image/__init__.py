"""Pictures as a medium."""
