"""Pictures: identifying a leak, aligning it, and embedding and reading copies' marks and blind marks."""
