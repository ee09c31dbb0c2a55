"""Forensic watermarking: give each recipient their own copy, and trace a leak back to it."""
