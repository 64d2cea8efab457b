"""The bundled reconcilers, one plug-in in each package."""
