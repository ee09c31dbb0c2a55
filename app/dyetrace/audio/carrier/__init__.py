"""Writing a codeword into a recording, and reading soft symbols from an aligned leak."""
