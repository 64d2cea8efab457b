"""Reconcilers and the runtime that runs them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trimtab.controller.context import Cluster, Context
    from trimtab.controller.declarations import Grant, Watch
    from trimtab.controller.leader_election import LeaderElection
    from trimtab.controller.leadership import LeadershipLost
    from trimtab.controller.limiters import Backoff
    from trimtab.controller.manager import Manager
    from trimtab.controller.outcomes import Blocked, CacheUnavailable, Requeue
    from trimtab.controller.reconciler import Reconciler

__all__ = [
    "Backoff",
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
    import lazy_loader

    __getattr__, __dir__, _ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "context": ("Cluster", "Context"),
            "declarations": ("Grant", "Watch"),
            "leader_election": ("LeaderElection",),
            "leadership": ("LeadershipLost",),
            "limiters": ("Backoff",),
            "manager": ("Manager",),
            "outcomes": ("Blocked", "CacheUnavailable", "Requeue"),
            "reconciler": ("Reconciler",),
        },
    )
