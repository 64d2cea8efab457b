"""Measures Trimtab beside controller-runtime and kopf. docs/performance.md has the method."""
