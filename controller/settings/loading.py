"""Reconcilers' settings, from `--config FILE` and `--set NAME.key=value`.

A key may be spelt in camel, snake or kebab case. A message names the setting and never quotes a value.
In place of its value, a setting may have `{fromEnv: VARIABLE}` or `{fromFile: PATH}`, and is then never shown.
"""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from trimtab.controller.reconciler import Reconciler, settings_model
from trimtab.controller.settings.durations import parse_duration
from trimtab.controller.settings.file import Unquoted, load_settings, resolved
from trimtab.controller.settings.secrets import SOURCES, hide_field, hide_texts, read_secret
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.quantity import Quantity

_Record = inspect.StructType | inspect.DataclassType


class _Typed(str):
    """A value from the command line, which only its setting's type can turn into something else."""


def configure(
    classes: Sequence[type[Reconciler[Any]]],
    config: Path | None,
    assignments: Iterable[str],
    others: Iterable[str] = (),
) -> list[Reconciler[Any]]:
    """An instance of each class. Settings for the `others`, which are installed but not run, are passed over."""
    layers = [*(_read_file(config) if config else ()), *map(_read_assignment, filter(str.strip, assignments))]
    names = [cls.name for cls in classes]
    if unknown := {name for layer in layers for name in layer} - {*names, *others}:
        raise ConfigError(
            f"there are settings for {min(unknown)}, which is no reconciler. Choose from: {', '.join(names)}"
        )
    return [_instance(cls, [layer[cls.name] for layer in layers if layer.get(cls.name) is not None]) for cls in classes]


def _read_file(path: Path) -> list[dict[str, Any]]:
    try:
        documents = load_settings(path.read_bytes(), str(path))
    except OSError as error:
        raise ConfigError(f"cannot read --config {path}: {error.strerror}. Check the path") from None
    if not all(isinstance(document, dict) for document in documents):
        raise ConfigError(f"{path} is not a mapping: write each reconciler's name as a key, with its settings below")
    return documents


def _read_assignment(text: str) -> dict[str, Any]:
    path, equals, value = text.partition("=")
    keys = path.strip().split(".")
    if not equals or len(keys) < 2 or not all(keys):
        raise ConfigError(f"--set {path[:80]} is incomplete: write --set RECONCILER.key=value")
    nested: Any = _Typed(value)
    for key in reversed(keys):
        nested = {key: nested}
    return dict(nested)


def _instance(cls: type[Reconciler[Any]], layers: list[Any]) -> Reconciler[Any]:
    model = settings_model(cls)
    if model is None:
        if any(layers):
            raise ConfigError(f"{cls.name} has no settings: remove those that were given for it")
        return cls()
    values: Any = {}
    hidden: list[str] = []
    for layer in layers:
        values = _merged(values, _shaped(layer, inspect.type_info(model), cls.name, hidden))
    try:
        settings = msgspec.convert(values, model, strict=False, dec_hook=_decode_custom)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
    else:
        return cls(settings)
    place = cls.name + path.rstrip("`")
    # msgspec's own complaints of these two forms quote nothing. An enum's, or an author's check, may.
    if not problem.startswith(("Expected `", "Object missing required field")):
        for secret in hidden:
            if _overlap(place, secret):
                raise _unfit(place, secret)
    raise ConfigError(f"setting {place}: {problem}. Correct --config or --set")


def _overlap(place: str, other: str) -> bool:
    """Whether one place holds the other. msgspec does not name the key of a map, so it counts as a whole."""
    first, second = (text.partition("[")[0] + "." for text in (place, other))
    return first.startswith(second) or second.startswith(first)


def _unfit(place: str, secret: str) -> ConfigError:
    return ConfigError(
        f"setting {place} is not valid, and the reason could show {secret}. Check that variable or file against the "
        "settings' model"
    )


def _decode_custom(cls: type, value: Any) -> Any:
    if cls is Quantity or issubclass(cls, Path):
        return cls(value)
    raise TypeError(f"a setting cannot be a {cls.__name__}")


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _shaped(value: Any, info: inspect.Type, place: str, hidden: list[str]) -> Any:
    """The value with its keys spelt as the model has them, and durations and typed text converted.

    The places whose values came from a variable or a file are added to `hidden`.
    """
    is_text, info = _is_only_text(info), _underlying(info)
    if isinstance(value, _Typed):
        value = _from_command_line(str(value), info, place)
    if source := _source_of(value, info):
        hidden.append(place)
        text = read_secret(*source, place)
        with contextlib.suppress(ConfigError):
            shaped = _shaped(_Typed(text), info, place, [])
            hide_texts(shaped)
            return shaped
        raise _unfit(place, place)
    if isinstance(value, Unquoted):
        value = str(value) if is_text else resolved(value)
    if isinstance(info, inspect.TimeDeltaType) and isinstance(value, str | int | float):
        try:
            return timedelta(seconds=parse_duration(str(value)))
        except ValueError:
            raise ConfigError(f"setting {place} is not a duration: write one such as 30s, 5m or 1h30m") from None
    if isinstance(value, Mapping) and isinstance(info, _Record):
        return _shaped_record(value, info, place, hidden)
    if isinstance(value, Mapping) and isinstance(info, inspect.DictType):
        return {key: _shaped(item, info.value_type, f"{place}.{key}", hidden) for key, item in value.items()}
    if isinstance(value, list) and isinstance(info, inspect.CollectionType):
        return [_shaped(item, info.item_type, place, hidden) for item in value]
    return resolved(value)


def _shaped_record(value: Mapping[str, Any], info: _Record, place: str, hidden: list[str]) -> dict[str, Any]:
    fields, shaped = _fields_of(info), {}
    for key, item in value.items():
        if (field := fields.get(_plain(key))) is None:
            known = ", ".join(field.encode_name for field in info.fields)
            raise ConfigError(f"there is no setting {place}.{key}. Choose from: {known}")
        if item is not None:
            before = len(hidden)
            shaped[field.encode_name] = _shaped(item, field.type, f"{place}.{field.encode_name}", hidden)
            if len(hidden) > before:
                hide_field(info.cls, field.name)
    return shaped


def _fields_of(info: _Record) -> dict[str, inspect.Field]:
    return {_plain(name): field for field in info.fields for name in (field.name, field.encode_name)}


def _source_of(value: Any, info: inspect.Type) -> tuple[str, str] | None:
    """Such as `("fromenv", "DSN")`. A model's own field of that name goes first."""
    if not (isinstance(value, Mapping) and len(value) == 1):
        return None
    [(key, name)] = value.items()
    is_field = isinstance(info, _Record) and _plain(key) in _fields_of(info)
    return (_plain(key), str(name)) if _plain(key) in SOURCES and isinstance(name, str) and not is_field else None


def _from_command_line(text: str, info: inspect.Type, place: str) -> Any:
    if isinstance(info, inspect.CollectionType) and not text.lstrip().startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    if isinstance(info, inspect.CollectionType | inspect.DictType | _Record):
        return next(iter(load_settings(text, f"--set {place}")), {})
    return text


def _is_only_text(info: inspect.Type) -> bool:
    if isinstance(info, inspect.Metadata):
        return _is_only_text(info.type)
    if isinstance(info, inspect.UnionType):
        return all(isinstance(option, inspect.NoneType) or _is_only_text(option) for option in info.types)
    if isinstance(info, inspect.LiteralType):
        return all(isinstance(choice, str) for choice in info.values)
    return isinstance(info, inspect.StrType | inspect.BytesType)


def _underlying(info: inspect.Type) -> inspect.Type:
    if isinstance(info, inspect.Metadata):
        return _underlying(info.type)
    if isinstance(info, inspect.UnionType):
        return _underlying(next(option for option in info.types if not isinstance(option, inspect.NoneType)))
    return info


def _plain(key: str) -> str:
    return re.sub("[-_]", "", key).lower()
