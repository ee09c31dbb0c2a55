"""Copies of texts, by phrase substitution."""
