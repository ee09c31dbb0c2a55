"""Writing a codeword into a picture, and reading soft symbols from an aligned leak."""
