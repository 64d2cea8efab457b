"""`trimtab dev`. A session holds the control plane, and each version of the author's code runs in a child process."""
