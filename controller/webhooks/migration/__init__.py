"""Moves stored objects to their kind's storage version, so that an old version can be dropped."""
