"""Copies that are text: phrase substitution, and bare codes."""
