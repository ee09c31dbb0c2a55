"""Recipients, their lists, and campaigns."""
