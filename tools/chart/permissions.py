"""A reconciler's RBAC rules, in a form that a chart can fit to its values.

A template cannot run a reconciler, so each rule says where its namespace and its names come from. That is found by
trial: `--namespace`, and each setting in turn, is given a marker, which shows up in the rules that follow it. A setting
that changes the rules in any other way is fixed at the value that the chart was made with.
"""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from trimtab.controller.manifests.rbac import Right, rights_of, rules_by_namespace
from trimtab.controller.reconciler import Reconciler
from trimtab.kubeapi.codec import Json

WATCHED = "marker-watched"


class Setting(NamedTuple):
    path: tuple[str, ...]  # below the chart's `settings`
    attributes: tuple[str, ...]
    info: inspect.Type
    value: Any
    default: Any  # None if it is required


class Permissions(NamedTuple):
    rules: list[Json]
    namespace_settings: list[Setting]
    name_settings: list[Setting]
    fixed: list[Setting]


def permissions_of(reconciler: Reconciler[Any]) -> Permissions:
    base = rights_of([reconciler], [WATCHED])
    followed: dict[str, Setting] = {}
    fixed = []
    for number, setting in enumerate(_settings_in(reconciler.settings, (reconciler.name,), ())):
        marker = f"marker-{number}"
        trials = (_rights_with(reconciler, [(setting, value)]) for value in _other_values(setting, marker))
        changed = [rights for rights in trials if rights is not None and rights != base]
        if len(changed) == 1 and _unmarked(changed[0], {marker: setting}) == base:
            followed[marker] = setting
        elif changed:
            fixed.append(setting)
    marked = _rights_with(reconciler, [(s, _other_values(s, marker)[0]) for marker, s in followed.items()])
    if marked is None or _unmarked(marked, followed) != base:  # they depend on each other
        return Permissions([*chart_rules(base)], [], [], [*fixed, *followed.values()])
    namespaces, names = {right.namespace for right in marked}, {right.name for right in marked}
    return Permissions(
        [*chart_rules(marked, followed)],
        [setting for marker, setting in followed.items() if marker in namespaces],
        [setting for marker, setting in followed.items() if marker in names],
        fixed,
    )


def chart_rules(rights: Iterable[Right], followed: dict[str, Setting] | None = None) -> Iterator[Json]:
    """One place at a time: whether a cluster-wide rule covers another depends on the values."""
    followed = followed or {}
    groups: defaultdict[tuple[str, str], set[Right]] = defaultdict(set)
    for right in rights:
        groups[right.namespace, right.name if right.name in followed else ""].add(right)
    for (place, marker), group in sorted(groups.items()):
        origins: Json = {"": {"clusterWide": True}, WATCHED: {}}.get(place, {"namespaces": [place]})
        if setting := followed.get(place):
            origins = {"namespacesFrom": list(setting.path), "namespaces": _listed(setting.default)}
        if setting := followed.get(marker):
            origins |= {"namesFrom": list(setting.path), "resourceNames": _listed(setting.default)}
        yield from (rule | origins for rule in rules_by_namespace(group)[place])


def _settings_in(
    record: Any, path: tuple[str, ...], attributes: tuple[str, ...], parent: Any = None
) -> Iterator[Setting]:
    """`parent` is the default of the field that holds `record`, which may differ from its model's own defaults."""
    info = inspect.type_info(type(record)) if isinstance(record, msgspec.Struct) else None
    for field in info.fields if isinstance(info, inspect.StructType) else ():
        value, place = getattr(record, field.name), ((*path, field.encode_name), (*attributes, field.name))
        default = field.default_factory() if callable(field.default_factory) else field.default
        default = getattr(parent, field.name, None if default is msgspec.NODEFAULT else default)
        if isinstance(value, msgspec.Struct):
            yield from _settings_in(value, *place, default)
        else:
            yield Setting(*place, _underlying(field.type), value, default)


def _other_values(setting: Setting, marker: str) -> list[Any]:
    match setting.info:
        case inspect.StrType():
            return [marker]
        case inspect.CollectionType(item_type=item) if isinstance(_underlying(item), inspect.StrType):
            return [[marker]]
        case inspect.BoolType():
            return [not setting.value]
        case inspect.IntType():
            return [0, (setting.value or 0) + 1]
        case inspect.LiteralType(values=values):
            return list(values)
        case inspect.EnumType(cls=cls):
            return list(cls)
    return []


def _underlying(info: inspect.Type) -> inspect.Type:
    match info:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=(inner, *_)):
            return _underlying(inner)
    return info


def _rights_with(reconciler: Reconciler[Any], changes: Sequence[tuple[Setting, Any]]) -> set[Right] | None:
    """None if the author's code refuses those values."""
    settings = reconciler.settings
    for setting, value in changes:
        settings = _replaced(settings, setting.attributes, value)
    try:
        return rights_of([type(reconciler)(settings) if changes else reconciler], [WATCHED])
    except Exception:
        return None


def _replaced(record: Any, attributes: Sequence[str], value: Any) -> Any:
    """Without the model's own checks, which no marker need pass."""
    name, *deeper = attributes
    changed = copy.copy(record)
    msgspec.structs.force_setattr(changed, name, _replaced(getattr(record, name), deeper, value) if deeper else value)
    return changed


def _unmarked(rights: set[Right], followed: dict[str, Setting]) -> set[Right]:
    """What the chart's templates make of marked rights, given the settings as they are."""
    values = {marker: _listed(setting.value) for marker, setting in followed.items()}
    return {
        right._replace(namespace=namespace, name=name)
        for right in rights
        for namespace in values.get(right.namespace, [right.namespace]) or [WATCHED]
        for name in values.get(right.name, [right.name])
    }


def _listed(value: Any) -> list[str]:
    if not value:
        return []
    return sorted(map(str, value)) if isinstance(value, list | tuple | set | frozenset) else [str(value)]
