"""One module for each workload. Each has `run(bench, sizes)`, with the sizes in ascending order."""
