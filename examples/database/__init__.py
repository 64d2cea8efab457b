"""Keeps a PostgreSQL server and its users. It takes over from an operator that was written with kopf."""

from .reconciler import DatabaseReconciler

__all__ = ["DatabaseReconciler"]
