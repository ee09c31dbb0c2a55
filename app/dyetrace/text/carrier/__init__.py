"""Spelling a codeword in alternatives, and reading it from an aligned leak."""
