"""Test reconcilers on a real API server."""
