"""Recognising this process's own writes: `merger` lets it read them at once, and `echoes` keeps them from waking it."""
