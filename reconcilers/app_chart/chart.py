"""Edits a new or stored Chart into what its App asks for, leaving alone what others have put there."""

from collections.abc import Mapping
from typing import Literal, TypeVar

from trimtab.kubeapi import Model, to_dict
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret
from trimtab.reconcilers.app_chart import names
from trimtab.reconcilers.app_chart.kinds import (
    Action,
    App,
    Chart,
    ChartConfig,
    Install,
    NamespaceConfig,
    ValuesReference,
)
from trimtab.reconcilers.app_chart.ownership import mark
from trimtab.reconcilers.app_chart.repositories import Tarball
from trimtab.reconcilers.app_chart.sources import ValuesKind, ValuesObject

SectionT = TypeVar("SectionT", bound=Model)


def set_spec(chart: Chart, app: App, tarball: Tarball, values: Mapping[ValuesKind, ValuesObject]) -> None:
    spec, wanted = chart.spec, app.spec
    spec.name, spec.namespace = chart.metadata.name, wanted.namespace
    spec.tarball_url, spec.version = tarball.url, tarball.version
    spec.config = _section(
        spec.config, ChartConfig, config_map=_reference(values.get(ConfigMap)), secret=_reference(values.get(Secret))
    )
    spec.namespace_config = _section(
        spec.namespace_config,
        NamespaceConfig,
        labels=dict(wanted.namespace_config.labels or {}),
        annotations=dict(wanted.namespace_config.annotations or {}),
    )
    spec.install = _section(spec.install, Install, skip_crds=wanted.install.skip_crds, timeout=wanted.install.timeout)
    spec.upgrade = _section(spec.upgrade, Action, timeout=wanted.upgrade.timeout)
    spec.rollback = _section(spec.rollback, Action, timeout=wanted.rollback.timeout)
    spec.uninstall = _section(spec.uninstall, Action, timeout=wanted.uninstall.timeout)


def _reference(obj: ValuesObject | None) -> ValuesReference | None:
    if obj is None:
        return None
    metadata = obj.metadata
    return ValuesReference(name=metadata.name, namespace=metadata.namespace, resource_version=metadata.resource_version)


def _section(stored: SectionT | None, model: type[SectionT], **values: object) -> SectionT | None:
    """The section goes when its last field does. One that was stored empty stays, which saves a new generation."""
    section = (stored or model()).replace(**{name: value or None for name, value in values.items()})
    return section if to_dict(section) or (stored and not to_dict(stored)) else None


def set_metadata(chart: Chart, app: App, decided: Mapping[str, str | None]) -> None:
    """`decided` has the annotations that are ours whoever wrote them last. None removes one."""
    labels = {names.CHART_OPERATOR_VERSION: "1.0.0"} | {
        key: value for key, value in app.metadata.labels.items() if key != names.APP_OPERATOR_VERSION
    }
    annotations = {
        key: value
        for key, value in app.metadata.annotations.items()
        if key.startswith(names.CHART_OPERATOR) and key != names.WEBHOOK_URL
    }
    metadata = chart.metadata
    metadata.labels = _updated(metadata.labels, written_by_us(chart, "labels"), labels)
    metadata.annotations = _updated(
        metadata.annotations, written_by_us(chart, "annotations"), {**annotations, **decided}
    )
    mark(chart, app)


def _updated(stored: Mapping[str, str], ours: set[str], wanted: Mapping[str, str | None]) -> dict[str, str]:
    theirs = {key: value for key, value in stored.items() if key not in ours}
    return {key: value for key, value in {**theirs, **wanted}.items() if value is not None}


def written_by_us(chart: Chart, section: Literal["labels", "annotations"]) -> set[str]:
    """The keys that the server has on record for this reconciler and for nobody else."""
    ours: set[str] = set()
    theirs: set[str] = set()
    for entry in chart.metadata.managed_fields:
        fields = entry.fields_v1.get("f:metadata", {}).get(f"f:{section}", {})
        (ours if entry.manager == names.FIELD_MANAGER else theirs).update(key.removeprefix("f:") for key in fields)
    return ours - theirs
