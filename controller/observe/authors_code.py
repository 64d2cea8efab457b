"""Tells the author's code from the libraries and the runtime: to know what to watch, and where a traceback begins."""

import functools
import site
import sys
import sysconfig
import traceback
from pathlib import Path

_RUNTIME = tuple(
    Path(__file__).parents[2] / name for name in ("controller", "informers", "kubeapi", "metrics", "tools")
)
_LIBRARIES = tuple(map(Path, (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())))


@functools.cache
def _is_authors(file: str) -> bool:
    return not file.startswith("<") and not any(map(Path(file).is_relative_to, (*_RUNTIME, *_LIBRARIES)))


def folders_in_use(error: Exception | None = None) -> frozenset[Path]:
    """The folders of the author's modules: those that were imported, and those that this error kept from it."""
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    if error:
        files += [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        files += [error.filename] if isinstance(error, SyntaxError) else []
    return frozenset(Path(file).resolve().parent for file in files if isinstance(file, str) and _is_authors(file))


def traceback_of(error: Exception) -> str:
    """From the author's first frame on. It shows no local variables, which may hold a Secret."""
    described = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in described.stack if not frame.filename.startswith("<frozen importlib")]
    fallback = len(frames) if isinstance(error, SyntaxError) else 0  # it says by itself where it is
    first = next((position for position, frame in enumerate(frames) if _is_authors(frame.filename)), fallback)
    described.stack = traceback.StackSummary.from_list(frames[first:])
    return "".join(described.format()).rstrip()


def authors_line(error: BaseException, package: str) -> str:
    """Such as `shop/site.py:41 in reconcile`: the innermost place in the reconciler's package, installed or not."""
    for raised in filter(None, (error, error.__cause__)):
        for frame, line in reversed(list(traceback.walk_tb(raised.__traceback__))):
            module, code = frame.f_globals.get("__name__", ""), frame.f_code
            if _is_authors(code.co_filename) or f"{module}.".startswith(f"{package}."):
                return f"{code.co_filename}:{line} in {code.co_name}"
    return ""


def origin_of(error: BaseException) -> tuple[object, ...]:
    """Equal for errors that would show the same traceback but for the message."""
    frames = ((frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__))
    cause = error.__cause__
    return type(error), *frames, *(origin_of(cause) if cause and cause is not error else ())
