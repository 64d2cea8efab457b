"""Manifests: reading and writing their files, and generating them from models."""
