"""Carrying a recording's metadata into a new file.

Within one kind of container it is copied piece by piece, as bytes, so that unknown tags are kept
too. Between kinds it is converted through `portable`. Either way, every piece must pass the `MetadataFilter`.
"""
