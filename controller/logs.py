"""The command's log: JSON lines on standard error, or readable ones on a terminal. A library leaves this alone."""

import json
import logging
import sys
from datetime import date
from typing import Any, Literal

import msgspec
import structlog
from structlog.typing import EventDict, Processor

from trimtab.controller.cli import printable
from trimtab.controller.run import current_run

LogFormat = Literal["auto", "json", "console"]


def configure_logging(level: str = "info", format: LogFormat = "auto") -> None:
    console = format == "console" or (format == "auto" and sys.stderr.isatty())
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        _add_run,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S", utc=False) if console else structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,  # no local variables, which may hold a Secret
    ]
    renderers: list[Processor] = [_to_json]
    if console:
        plain = structlog.dev.plain_traceback
        renderers = [_escape, structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), exception_formatter=plain)]
    structlog.configure(
        processors=[*processors, *renderers],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=processors,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *renderers],
        )
    )
    # Never debug: libraries log whole bodies at that level.
    logging.basicConfig(handlers=[handler], level=max(logging.INFO, getattr(logging, level.upper())), force=True)
    logging.captureWarnings(True)


def _add_run(logger: object, method: str, event: EventDict) -> EventDict:
    run = current_run.get()
    return run.log_fields | dict(event) if run and "run" not in event else event


def _to_json(logger: object, method: str, event: EventDict) -> str:
    line = {"timestamp": None, "level": None, "event": None, **event}
    try:
        return msgspec.json.encode({key: _loggable(value) for key, value in line.items()}).decode()
    except (TypeError, ValueError, RecursionError):
        return json.dumps({key: str(value) for key, value in line.items()})


def _loggable(value: Any) -> Any:
    """Objects go by their repr, which for a Secret hides the content."""
    if value is None or isinstance(value, str | int | float | date):
        return value
    if type(value) is dict:
        return {key: _loggable(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [_loggable(item) for item in value]
    return repr(value)


def _escape(logger: object, method: str, event: EventDict) -> EventDict:
    for key, value in event.items():
        if isinstance(value, str):
            event[key] = "\n".join(map(printable, value.split("\n"))) if key == "exception" else printable(value)
    return event
