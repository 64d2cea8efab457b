"""When a key runs: the work queue, limiters, the retry policy and the workers."""
