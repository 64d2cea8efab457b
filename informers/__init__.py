"""List-and-watch, the shared cache, and the record of who read what. Not a public API."""
