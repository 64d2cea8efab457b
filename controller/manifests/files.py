"""Manifests from the files that a user names, and back to YAML.

Each file has the limits of `kubeapi.documents`. No message quotes a file's content, which may be a Secret.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import API_VERSION
from trimtab.kubeapi.yaml_stream import MAX_BYTES
from trimtab.kubeapi.yaml_writing import dump_yaml

_STDIN = Path("-")
_SUFFIXES = (".yaml", ".yml", ".json")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_KUSTOMIZE = "kustomize.config.k8s.io/"


def load_manifests(paths: Sequence[Path]) -> list[dict[str, Any]]:
    """The objects in files, folders and `-` (standard input), in order, with the items of a `List` in its place.

    A folder gives its .yaml, .yml and .json files at any depth, sorted by path, but for hidden files and folders
    and Kustomize's own files, which are no objects. A kustomization is not built.
    """
    objects: list[dict[str, Any]] = []
    for path in paths:
        try:
            for file in _files_at(path):
                objects += _objects_in_file(file)
        except OSError as error:
            raise ConfigError(
                f"cannot read {error.filename or path}: {error.strerror}. Give a YAML or JSON file, a folder or -"
            ) from None
    return objects


def _files_at(path: Path) -> list[Path]:
    if path == _STDIN or not path.is_dir():
        return [path]
    if files := list(_files_below(path, set())):
        return files
    raise ConfigError(f"the folder {path} has no .yaml, .yml or .json file. Give the folder that holds the manifests")


def _files_below(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    skipped = skipped | set(_kustomize_files(folder))
    # Path.rglob would pass over a folder that it may not read, and say nothing.
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry in skipped:
            continue
        if entry.is_dir() and not entry.is_symlink():
            yield from _files_below(entry, skipped)
        elif entry.suffix.lower() in _SUFFIXES:
            yield entry


def _kustomize_files(folder: Path) -> Iterator[Path]:
    """A kustomization, and what it uses beside whole objects. Kubebuilder keeps unused patches in `patches` too."""
    for file in filter(Path.is_file, (folder / name for name in _KUSTOMIZATIONS)):
        content: object = next(iter(_read(file)[1]), {})
        # Flux has a kind of that name, which is an object like any other.
        if isinstance(content, dict) and str(content.get("apiVersion", _KUSTOMIZE)).startswith(_KUSTOMIZE):
            yield from (file, folder / "kustomizeconfig.yaml")
            if not any(name.startswith("patches") for name in _texts_in(content.get("resources"))):
                yield folder / "patches"
            names = _texts_in([value for field, value in content.items() if field not in ("resources", "bases")])
            yield from (folder / name.rpartition("=")[2] for name in names if name.lower().endswith(_SUFFIXES))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.removeprefix("./")
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _read(file: Path) -> tuple[str, list[Any]]:
    if file == _STDIN:
        source, data = "standard input", sys.stdin.buffer.read(MAX_BYTES + 1)
    else:
        with open(file, "rb") as stream:
            source, data = str(file), stream.read(MAX_BYTES + 1)
    return source, load_documents(data, source)


def _objects_in_file(file: Path) -> Iterator[dict[str, Any]]:
    source, documents = _read(file)
    for number, document in enumerate(documents, 1):
        yield from _objects_in(document, f"{source}, document {number}")


def _objects_in(document: Any, place: str) -> Iterator[dict[str, Any]]:
    if not isinstance(document, dict):
        raise ConfigError(
            f"{place} is not a mapping. Give objects with apiVersion, kind and metadata, with --- between them"
        )
    api_version, kind, metadata = document.get("apiVersion"), document.get("kind"), document.get("metadata")
    if not (isinstance(api_version, str) and API_VERSION.fullmatch(api_version)):
        raise ConfigError(f"{place} has no valid apiVersion. Set one, such as v1 or apps/v1")
    if not (isinstance(kind, str) and kind):
        raise ConfigError(f"{place} has no kind. Set one, such as ConfigMap")
    metadata = metadata if isinstance(metadata, dict) else {}
    for field in ("name", "generateName", "namespace"):
        if not isinstance(metadata.get(field), str | None):
            raise ConfigError(f"{place}: metadata.{field} is not a string. Put it in quotes")
    has_name = metadata.get("name") or metadata.get("generateName")
    # A kind such as AllowList is told from a list of Allows by having a name.
    if kind == "List" or (kind.endswith("List") and "items" in document and not has_name):
        yield from _items_of(document, place)
    elif has_name:
        yield document
    else:
        raise ConfigError(f"{place} has no name. Set metadata.name or metadata.generateName")


def _items_of(listing: dict[str, Any], place: str) -> Iterator[dict[str, Any]]:
    items = listing.get("items")
    if not isinstance(items, list | None):
        raise ConfigError(f"{place}: items is not a list. Start each object in it with a dash")
    # The server leaves these out of the items of a typed list, such as a PodList.
    item_kind = listing["kind"].removesuffix("List")
    implied = {"apiVersion": listing["apiVersion"], "kind": item_kind} if item_kind else {}
    for number, item in enumerate(items or (), 1):
        yield from _objects_in(implied | item if isinstance(item, dict) else item, f"{place}, item {number}")


def dump_manifests(objects: Iterable[Mapping[str, Any]]) -> str:
    """JSON-like objects as YAML documents that mean the same to Go, to YAML 1.1 and to YAML 1.2."""
    return dump_yaml(*map(dict, objects), explicit_start=True)
