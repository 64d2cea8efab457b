"""Settings whose values come from a Secret, through an environment variable or a mounted file, and are never shown."""

import contextlib
import dataclasses
import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.redaction import HIDDEN, keep_hidden

SOURCES = ("fromenv", "fromfile")
MAX_BYTES = 2**20  # as for a Secret


def read_secret(source: str, name: str, place: str) -> str:
    """The text without the line end that `echo` or an editor adds. Logs and Events hide it from now on."""
    if source == "fromfile":
        text = _read_file(name, place)
    elif (found := os.environ.get(name)) is not None:
        text = found
    else:
        raise ConfigError(f"setting {place} comes from the variable {name}, which is not set. Set it")
    text = text.removesuffix("\n").removesuffix("\r")
    hide_texts(text)
    return text


def _read_file(path: str, place: str) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            if len(text := file.read(MAX_BYTES + 1)) <= MAX_BYTES:
                return text
        problem = "it is larger than 1 MiB"
    except OSError as error:
        problem = str(error.strerror)
    except ValueError:
        problem = "it is not UTF-8 text"
    raise ConfigError(f"setting {place} comes from the file {path}, which cannot be read: {problem}. Check the file")


def hide_texts(value: Any) -> None:
    """Keep every text in a value out of logs and Events, and the password of a URL, which drivers print alone."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            hide_texts(item)
    elif isinstance(value, str):
        keep_hidden(value)
        with contextlib.suppress(ValueError):
            password = urlsplit(value).password or ""
            keep_hidden(password)
            keep_hidden(unquote(password))


def hide_field(model: type, name: str) -> None:
    """Leave a field's value out of the repr of a settings model."""
    type.__setattr__(model, "__hidden_fields__", {*getattr(model, "__hidden_fields__", ()), name})
    type.__setattr__(model, "__rich_repr__", _shown_fields)
    type.__setattr__(model, "__repr__", _repr)


class _Hidden:
    def __repr__(self) -> str:
        return HIDDEN


def _shown_fields(settings: Any) -> list[tuple[str, object]]:
    names = getattr(settings, "__struct_fields__", None) or [field.name for field in dataclasses.fields(settings)]
    return [(name, _Hidden() if name in settings.__hidden_fields__ else getattr(settings, name)) for name in names]


def _repr(settings: Any) -> str:
    return f"{type(settings).__name__}({', '.join(f'{name}={value!r}' for name, value in _shown_fields(settings))})"
