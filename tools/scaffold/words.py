"""The words that fill a new project's templates, from what the author asked for."""

import builtins
import importlib.util
import keyword
import re
import sys
from importlib.metadata import distribution
from typing import Literal

from trimtab.controller.manifests.files import dump_manifests
from trimtab.kubeapi.errors import ConfigError
from trimtab.tools.chart.files import MAX_NAME

Scope = Literal["Namespaced", "Cluster"]

MAX_KIND = 32
MAX_GROUP = 63
_LINE_LENGTH = 120
_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_KIND = re.compile(r"[A-Z][A-Za-z0-9]*")
_GROUP = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+")
_PROJECT_FOLDERS = ("build", "chart", "dist", "src", "tests", "wheels")
# The names that the templates use themselves.
_CLASSES = {
    *("Annotated", "Column", "Condition", "Container", "Context", "Deployment", "Environment", "LABEL"),
    *(
        "LabelSelector",
        "Meta",
        "Model",
        "ObjectMeta",
        "Reconciler",
        "Resource",
        "Service",
        "ServicePort",
        "ServiceSpec",
    ),
}
_VARIABLES = {"ctx", "deployment", "hello", "kube", "labels", "metadata", "port", "self"}


def words_for(name: str, kind: str, group: str | None, scope: Scope) -> dict[str, str]:
    if len(name) > MAX_NAME or not _NAME.fullmatch(name):
        raise ConfigError(
            f"{name[:80]!r} cannot name a project: use up to {MAX_NAME} lower-case letters, digits and single hyphens, "
            "and start with a letter, as in website-operator"
        )
    slug, package = name.replace("_", "-"), name.replace("-", "_")
    group = f"{slug}.example.com" if group is None else group
    _check_api(kind, group)
    cls = f"{kind}Object" if kind in _CLASSES or keyword.iskeyword(kind) or hasattr(builtins, kind) else kind
    snake = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", kind).lower()
    is_plain = 1 < len(snake) <= 12 and snake not in _VARIABLES and not keyword.iskeyword(snake)
    options = [f'kind="{kind}"'] * (cls != kind) + ['scope="Cluster"'] * (scope == "Cluster")
    imports = f"from {package}.kinds import {cls}, {cls}Spec"
    wrapped = f"from {package}.kinds import (\n    {cls},\n    {cls}Spec,\n)"
    # A Deployment needs a namespace, and an object that has none must name it.
    placing = {
        "namespace_field": "    namespace: str\n",
        "namespace_entry": "  namespace: default\n",
        "namespace_line": f"    metadata.namespace = {snake if is_plain else 'obj'}.spec.namespace\n",
        "namespace_parameter": "namespace: str",
        "namespace_keyword": "namespace=namespace, ",
        "namespace_argument": "kube.namespace",
    }
    return {
        "name": slug,
        "package": package,
        "group": group,
        "Kind": kind,
        "quoted_kind": dump_manifests([{"kind": kind}]).split()[-1],  # to YAML, On and Null are no text
        "Class": cls,
        "lower": kind.lower(),
        "snake": snake,
        "obj": snake if is_plain else "obj",
        "options": "".join(f"    {option},\n" for option in options),
        "import_kinds": imports if len(imports) <= _LINE_LENGTH else wrapped,
        **(placing if scope == "Cluster" else dict.fromkeys(placing, "")),
    }


def _check_api(kind: str, group: str) -> None:
    if len(kind) > MAX_KIND or not _KIND.fullmatch(kind):
        raise ConfigError(
            f"--kind {kind[:80]!r} cannot name a kind: use up to {MAX_KIND} letters and digits, and start with a "
            "capital, as in BackupPlan"
        )
    if len(group) > MAX_GROUP or not _GROUP.fullmatch(group):
        raise ConfigError(
            f"--group {group[:80]!r} cannot name an API group: use a domain of up to {MAX_GROUP} characters in lower "
            "case, with no version, as in backup.example.com"
        )
    if f".{group}".endswith((".k8s.io", ".kubernetes.io")):
        raise ConfigError(f"--group {group} belongs to the Kubernetes project: use a domain of your own")


def clash(name: str, package: str) -> str | None:
    """What else has the project's name."""
    if keyword.iskeyword(package):
        return "a Python keyword"
    if package in sys.stdlib_module_names or package == "test":
        return "a module of Python's standard library"
    if name == "trimtab" or name in distribution("trimtab").entry_points.names:
        return "taken by Trimtab"
    if package in _PROJECT_FOLDERS:
        return "one of the project's own folders"
    if (spec := importlib.util.find_spec(package)) and spec.origin:
        return "an installed module"
    return None
