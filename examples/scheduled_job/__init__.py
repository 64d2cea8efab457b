"""Runs Jobs on a cron schedule. It has defaulting, validation, and two versions of its kind."""

from .conversion import ScheduledJobV1Conversion
from .reconciler import ScheduledJobReconciler
from .webhook import ScheduledJobWebhook

__all__ = ["ScheduledJobReconciler", "ScheduledJobV1Conversion", "ScheduledJobWebhook"]
