"""A reconciler's settings, from files, flags and Secrets."""
