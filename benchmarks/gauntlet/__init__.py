"""Real media and real damage, through the HTTP interface alone."""
