"""A trace's report, evidence and exhibits."""
