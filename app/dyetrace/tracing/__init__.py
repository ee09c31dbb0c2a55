"""From the files of a leak to a verdict: unpack, observe, fuse, decide. Nothing here uses SQL."""
