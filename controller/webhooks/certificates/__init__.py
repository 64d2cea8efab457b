"""The certificate that the replicas serve, and the API server's trust in it."""
