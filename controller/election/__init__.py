"""The Lease, and whether this process may work."""
