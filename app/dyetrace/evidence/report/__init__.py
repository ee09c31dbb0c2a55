"""The PDF that explains a trace to someone who is no specialist. Its words are in ``report.typ``."""
