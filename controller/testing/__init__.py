"""For testing reconcilers on a real API server. The pytest fixtures need no import."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trimtab.controller.testing.control_plane import ControlPlane
    from trimtab.controller.testing.convergence import check_convergence
    from trimtab.controller.testing.environment import Environment
    from trimtab.controller.testing.fault_proxy import FaultProxy
    from trimtab.controller.testing.runs import LastRun, UnseenException

__all__ = ["ControlPlane", "Environment", "FaultProxy", "LastRun", "UnseenException", "check_convergence"]

if not TYPE_CHECKING:  # pytest loads the plug-in in this package for every project
    import lazy_loader

    __getattr__, __dir__, _ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "control_plane": ("ControlPlane",),
            "convergence": ("check_convergence",),
            "environment": ("Environment",),
            "fault_proxy": ("FaultProxy",),
            "runs": ("LastRun", "UnseenException"),
        },
    )
