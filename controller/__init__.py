"""Reconcilers and the runtime that runs them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trimtab.controller.cluster import Cluster
    from trimtab.controller.context import Context
    from trimtab.controller.declarations import Grant, Watch
    from trimtab.controller.election.elector import LeaderElection
    from trimtab.controller.election.leadership import LeadershipLost
    from trimtab.controller.manager import Manager
    from trimtab.controller.outcomes import Blocked, CacheUnavailable, Requeue
    from trimtab.controller.reconciler import Reconciler
    from trimtab.controller.scheduling.limiters import Backoff
    from trimtab.controller.webhooks.admission import Admission, Denied
    from trimtab.controller.webhooks.authoring import Conversion, Webhook

__all__ = [
    "Admission",
    "Backoff",
    "Blocked",
    "CacheUnavailable",
    "Cluster",
    "Context",
    "Conversion",
    "Denied",
    "Grant",
    "LeaderElection",
    "LeadershipLost",
    "Manager",
    "Reconciler",
    "Requeue",
    "Watch",
    "Webhook",
]

if not TYPE_CHECKING:  # the command and the pytest plug-in must load without the runtime
    import lazy_loader

    __getattr__, __dir__, _ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "cluster": ("Cluster",),
            "context": ("Context",),
            "declarations": ("Grant", "Watch"),
            "election.elector": ("LeaderElection",),
            "election.leadership": ("LeadershipLost",),
            "scheduling.limiters": ("Backoff",),
            "manager": ("Manager",),
            "outcomes": ("Blocked", "CacheUnavailable", "Requeue"),
            "reconciler": ("Reconciler",),
            "webhooks.admission": ("Admission", "Denied"),
            "webhooks.authoring": ("Conversion", "Webhook"),
        },
    )
