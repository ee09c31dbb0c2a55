"""What the service keeps: SQL tables, blobs and keys."""
