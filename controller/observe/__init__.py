"""Logs, Events, run history and the watchdog."""
