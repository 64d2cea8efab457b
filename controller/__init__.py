"""Reconcilers and the runtime that runs them."""

from typing import TYPE_CHECKING

from trimtab.controller.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from trimtab.controller.context import Cluster, Context
    from trimtab.controller.declarations import Grant, Watch
    from trimtab.controller.leader_election import LeaderElection, LeadershipLost
    from trimtab.controller.manager import Manager
    from trimtab.controller.outcomes import Blocked, CacheUnavailable, Requeue
    from trimtab.controller.reconciler import Reconciler

__all__ = [
    "Blocked",
    "CacheUnavailable",
    "Cluster",
    "Context",
    "Grant",
    "LeaderElection",
    "LeadershipLost",
    "Manager",
    "Reconciler",
    "Requeue",
    "Watch",
]

if not TYPE_CHECKING:  # the command line lives in this package, and must load without the runtime
    __getattr__ = lazy_exports(
        __name__,
        {
            "context": ("Cluster", "Context"),
            "declarations": ("Grant", "Watch"),
            "leader_election": ("LeaderElection", "LeadershipLost"),
            "manager": ("Manager",),
            "outcomes": ("Blocked", "CacheUnavailable", "Requeue"),
            "reconciler": ("Reconciler",),
        },
    )
