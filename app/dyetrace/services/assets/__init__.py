"""Masters: registering, indexing and deleting them."""
