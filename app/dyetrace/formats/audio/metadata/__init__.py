"""Carrying a recording's metadata into a new file.

Within one kind of container it is copied piece by piece, as bytes, so that what nobody here knows of is kept
too. Between kinds it goes by way of `labels`. Either way, every piece must pass the `metadata_filter`.
"""
