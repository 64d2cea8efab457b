"""The runtime's own log. It goes through structlog as the application has set that up, and never raises."""

import contextlib
import functools
import logging
import traceback
from typing import Any

import structlog
from structlog.typing import EventDict, FilteringBoundLogger

from trimtab.kubeapi.redaction import redact, redact_text

STANDARD_LOGGER = "trimtab"
_FOR_PROCESSORS = frozenset({"exc_info", "stack_info", "_record", "_from_structlog"})

_standard = logging.getLogger(STANDARD_LOGGER)
_standard.addHandler(logging.NullHandler())  # or, with no handlers set up, each failure would be printed twice


class Log:
    """A broken processor or a closed standard error loses the line, and nothing else."""

    def __init__(self, **fields: object) -> None:
        self._fields = fields

    @functools.cached_property
    def _logger(self) -> Any:
        return structlog.get_logger().bind(**self._fields)

    def is_enabled_for(self, level: int) -> bool:
        try:  # structlog's plain wrapper takes any name for a level, so its class is asked
            return not hasattr(type(self._logger), "is_enabled_for") or bool(self._logger.is_enabled_for(level))
        except Exception:
            return True

    def debug(self, event: str, **fields: Any) -> None:
        self.log(logging.DEBUG, event, **fields)

    def info(self, event: str, **fields: Any) -> None:
        self.log(logging.INFO, event, **fields)

    def warning(self, event: str, **fields: Any) -> None:
        self.log(logging.WARNING, event, **fields)

    def error(self, event: str, error: BaseException, *, with_traceback: bool = True, **fields: Any) -> None:
        """The `logging` module's handlers get it too, since that is where error trackers listen."""
        text = describe(error)
        with contextlib.suppress(Exception):
            _standard.error("%s: %s", event, text, exc_info=error, extra={"trimtab": self._fields | fields})
        self.log(logging.ERROR, event, error=text, exc_info=error if with_traceback else None, **fields)

    def log(self, level: int, event: str, **fields: Any) -> None:
        with contextlib.suppress(Exception):
            if isinstance(fields.get("exc_info"), BaseException) and not structlog.is_configured():
                # Left to itself, structlog prints local variables, which may hold a Secret.
                fields["exception"] = redact_text("".join(traceback.format_exception(fields.pop("exc_info"))))
            getattr(self._logger, logging.getLevelName(level).lower())(event, **fields)


def redacting_logger(**fields: object) -> FilteringBoundLogger:
    """For an author's code: the application's own logger, but Secrets and logins are hidden before it sees them."""
    processors = [redact_fields, *structlog.get_config()["processors"]]
    logger: FilteringBoundLogger = structlog.wrap_logger(None, processors=processors).bind(**fields)
    return logger


def redact_fields(logger: object, method: str, event: EventDict) -> EventDict:
    """A structlog processor."""
    return {key: value if key in _FOR_PROCESSORS else redact(value) for key, value in event.items()}


def describe(error: BaseException) -> str:
    """The exception's type and text, without logins."""
    with contextlib.suppress(Exception):
        return redact_text(f"{type(error).__name__}: {error}")
    return type(error).__name__  # its own `__str__` has raised
