"""Admission, conversion and their certificates. Nothing heavy is imported unless there is a webhook to serve."""
