"""Copies: issuing, rendering and downloading them, and the links to them."""
