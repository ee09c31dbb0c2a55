"""From a master to its copies: an asset's tracks, and the trials that register them."""
