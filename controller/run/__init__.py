"""One run, from cached bytes to an outcome: reads, children, status and finalizers."""
