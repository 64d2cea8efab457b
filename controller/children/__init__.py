"""The objects that a reconciler keeps: applying them, whose they are, pruning them, and waiting for them."""
