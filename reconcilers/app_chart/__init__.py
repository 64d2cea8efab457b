"""Keeps a Chart and its merged values in step with each Giant Swarm App."""

from trimtab.reconcilers.app_chart.reconciler import AppChartReconciler
from trimtab.reconcilers.app_chart.settings import Settings

__all__ = ["AppChartReconciler", "Settings"]
