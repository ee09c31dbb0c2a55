"""From the files of a leak to a verdict. Nothing here uses SQL.

`trace` runs the steps in order: `unpack`, `observe`, `plan`, `fuse`, `decide`, `inheritance`, `summarise`.
"""
