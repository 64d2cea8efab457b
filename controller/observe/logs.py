"""The command's log: JSON lines on standard error, or readable ones on a terminal. A library leaves this alone."""

import contextlib
import json
import logging
import sys
from typing import Literal

import structlog
from structlog.typing import EventDict, Processor

from trimtab.controller.observe.printable import printable
from trimtab.controller.run.run import current_run
from trimtab.kubeapi.log import STANDARD_LOGGER, redact_fields

LogFormat = Literal["auto", "json", "console"]


class _Lines:
    """Standard error, as a structlog logger. When nobody reads it any more, the work goes on."""

    def msg(self, line: str) -> None:
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = exception = critical = msg


def configure_logging(level: str = "info", format: LogFormat = "auto") -> None:
    console = format == "console" or (format == "auto" and sys.stderr.isatty())
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        _add_run,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S", utc=False) if console else structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,  # no local variables, which may hold a Secret
        redact_fields,
    ]
    renderers: list[Processor] = [_to_json]
    if console:
        plain = structlog.dev.plain_traceback
        renderers = [_escape, structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), exception_formatter=plain)]
    structlog.configure(
        processors=[*processors, *renderers],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Lines(),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=processors,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *renderers],
        )
    )
    handler.addFilter(lambda record: record.name != STANDARD_LOGGER)  # those are for other handlers, and shown already
    # Never debug: libraries log whole bodies at that level.
    logging.basicConfig(handlers=[handler], level=max(logging.INFO, getattr(logging, level.upper())), force=True)
    logging.captureWarnings(True)


def _add_run(logger: object, method: str, event: EventDict) -> EventDict:
    run = current_run.get()
    return run.log_fields | dict(event) if run and "run" not in event else event


def _to_json(logger: object, method: str, event: EventDict) -> str:
    return json.dumps({"timestamp": None, "level": None, "event": None, **event}, default=str, separators=(",", ":"))


def _escape(logger: object, method: str, event: EventDict) -> EventDict:
    for key, value in event.items():
        if isinstance(value, str):
            event[key] = "\n".join(map(printable, value.split("\n"))) if key == "exception" else printable(value)
    return event
