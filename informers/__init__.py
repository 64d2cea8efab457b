"""List-and-watch, stores and indexes, the shared cache, and who read what. None of it is public."""

__all__: list[str] = []
