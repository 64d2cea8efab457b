"""Writes an operator's Helm chart: the templates in `skeleton/`, and the data that they read about that operator."""
