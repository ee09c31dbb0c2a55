"""Tardos codes: drawing codewords, ranking recipients, and the test that accuses."""
