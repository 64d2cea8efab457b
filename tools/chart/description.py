"""All that a chart's templates must know of one operator, from its declarations and models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from trimtab.controller.access.reconciler_access import ReconcilerAccess, ready_conditions_of
from trimtab.controller.manifests.crds import crds_for
from trimtab.controller.manifests.rbac import guessed_plurals
from trimtab.controller.manifests.stand_in_settings import required_paths, with_stand_ins
from trimtab.controller.plugins import hooks_of, installed_names, load_plugins, reconcilers_of
from trimtab.controller.reconciler import Reconciler, settings_model
from trimtab.controller.webhooks import manifests
from trimtab.controller.webhooks.installation import Installation
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Object, kind_of
from trimtab.tools.chart.permissions import WATCHED, Permissions, chart_rules, permissions_of
from trimtab.tools.chart.settings_schema import definition, settings_schema

_PLACEHOLDERS = Installation("__WEBHOOKS__", "__NAMESPACE__")  # which the templates fill in


@dataclass
class Description:
    operator: Json  # files/operator.yaml
    crds: list[Json]
    settings: Json  # a schema for each reconciler
    warnings: list[str] = field(default_factory=list)


def describe(
    sources: Sequence[str], names: Sequence[str], config: Path | None = None, assignments: Sequence[str] = ()
) -> Description:
    """The arguments are those of `trimtab run`. Settings only decide the permissions: they do not become values."""
    plugins = load_plugins(sources, names)
    # What `--reconciler` can choose: each reconciler of a file or module, and each installed plug-in as a whole.
    local: dict[str, Sequence[type[Reconciler[Any]]]] = {
        cls.name: [cls] for cls in reconcilers_of(plugins[: len(sources)])
    }
    choices = local | {plugin.name: plugin.reconcilers for plugin in plugins[len(sources) :]}
    classes = reconcilers_of(plugins)
    if len(every_name := {cls.name for cls in classes}) < len(classes):
        twice = next(name for name in sorted(every_name) if [cls.name for cls in classes].count(name) > 1)
        raise ConfigError(f"two reconcilers are called {twice}: give one another `name`")
    others = [*installed_names(), *(cls.name for cls in reconcilers_of(load_plugins(sources, ()) if sources else []))]
    built = {cls: with_stand_ins(cls, config, assignments, [*others, *every_name]) for cls in classes}
    permissions = {cls: permissions_of(reconciler) for cls, reconciler in built.items()}
    models = {cls: ReconcilerAccess(reconciler).local.models for cls, reconciler in built.items()}
    hooks = hooks_of(plugins)
    every_model = [*(model for cls in classes for model in models[cls]), *hooks.models]
    ready = ready_conditions_of(map(ReconcilerAccess, built.values()))
    crds = crds_for(every_model, stand_ins=False, converted=hooks.converted, ready_conditions=ready)
    crds = manifests.with_conversion(crds, hooks, _PLACEHOLDERS)

    settings = {name: settings_schema(None, (name,), {}) for name in choices}
    settings |= {cls.name: _schema_of(cls, permissions[cls]) for cls in classes if settings_model(cls)}
    operator: Json = {
        "sources": list(sources),
        "inSources": list(local),
        "default": list(choices),
        "settingsNames": sorted(settings),
        "reconcilers": {
            name: _choice(members, permissions, crd_names(crds, (m for cls in members for m in models[cls])))
            for name, members in choices.items()
        },
    }
    if hooks:
        operator["webhooks"] = {
            "inSources": any(plugin.hooks for plugin in plugins[: len(sources)]),
            "plugins": [plugin.name for plugin in plugins[len(sources) :] if plugin.hooks],
            "crds": crd_names(crds, hooks.models),
            "rules": list(chart_rules(manifests.read_rights(hooks, [WATCHED]))),
            "certificateRules": manifests.certificate_rules(hooks, _PLACEHOLDERS),
            "configurations": manifests.configurations(hooks, _PLACEHOLDERS),
            "confinedConfigurations": manifests.configurations(hooks, _PLACEHOLDERS, ["__WATCHED__"]),
        }
    return Description(operator, crds, settings, list(filter(None, [guessed_plurals(every_model)])))


def crd_names(crds: Sequence[Json], models: Iterable[type[Object]]) -> list[str]:
    kinds = {(kind.group, kind.name) for kind in map(kind_of, models)}
    return [crd["metadata"]["name"] for crd in crds if (crd["spec"]["group"], crd["spec"]["names"]["kind"]) in kinds]


def _choice(
    classes: Sequence[type[Reconciler[Any]]], permissions: dict[type[Reconciler[Any]], Permissions], crds: list[str]
) -> Json:
    rules: list[Json] = []
    for rule in (rule for cls in classes for rule in permissions[cls].rules):
        if rule not in rules:
            rules.append(rule)
    fixed = [
        {"path": list(s.path), "value": msgspec.to_builtins(s.value), "default": msgspec.to_builtins(s.default)}
        for cls in classes
        for s in permissions[cls].fixed
    ]
    required = [[cls.name, *path] for cls in classes for path in required_paths(settings_model(cls))]
    described = {"crds": crds, "requiredSettings": required, "fixedSettings": fixed, "rules": rules}
    return {key: value for key, value in described.items() if value}


def _schema_of(cls: type[Reconciler[Any]], permissions: Permissions) -> Json:
    literal: dict[tuple[str, ...], Json] = {s.path: {} for s in (*permissions.name_settings, *permissions.fixed)}
    for setting in permissions.namespace_settings:
        allowed = [definition("namespace"), *([{"const": ""}] if setting.default == "" else [])]
        literal[setting.path] = {"anyOf": allowed}
    return settings_schema(settings_model(cls), (cls.name,), literal)
