"""`trimtab manifests crds --compatible-with FILE`: fail where an upgrade would lose what is stored."""

from collections.abc import Sequence
from pathlib import Path

import click

from trimtab.controller.manifests.compatibility import incompatibilities
from trimtab.controller.manifests.files import load_manifests
from trimtab.controller.observe.printable import printable
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ConfigError

compatible_with_option = click.option(
    "--compatible-with",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Fail if the new CRDs would drop or refuse what those in this file or folder stored. Repeatable.",
)


def require_compatible(crds: Sequence[Json], paths: Sequence[Path]) -> None:
    """Name each incompatible field on standard error, and then raise `ConfigError`."""
    problems = [problem for path in paths for problem in _problems_with(crds, path)]
    for problem in problems:
        click.echo(printable(problem), err=True)
    if problems:
        raise ConfigError(
            "the new CRDs would drop or refuse what the old ones stored. Undo these changes, or make them in a new "
            "version with a Conversion"
        )


def _problems_with(crds: Sequence[Json], path: Path) -> list[str]:
    old_crds = [found for found in load_manifests([path]) if found["kind"] == "CustomResourceDefinition"]
    try:
        pairs = [(old, new) for old in old_crds for new in crds if _identities(old) & _identities(new)]
        problems = [f"{old['metadata']['name']}: {line}" for old, new in pairs for line in incompatibilities(old, new)]
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        raise ConfigError(
            f"{path} holds a malformed CRD ({error!r}). Give one in apiextensions.k8s.io/v1 that a cluster accepts"
        ) from None
    if not pairs:
        raise ConfigError(f"{path} holds no CRD of these reconcilers' kinds. Give the CRDs of the last release")
    for old in old_crds:
        if not any(old is compared for compared, _ in pairs):
            click.echo(printable(f"Not compared, as no model defines it: {old['metadata'].get('name')}"), err=True)
    return problems


def _identities(crd: Json) -> set[tuple[str, str, str]]:
    """Either name finds the counterpart, so that a change of the other is noticed."""
    return {(crd["spec"]["group"], name, crd["spec"]["names"][name]) for name in ("kind", "plural")}
