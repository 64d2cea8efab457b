"""The generated models of kubernetes-asyncio, such as `V1Deployment`. It is imported only once one is met."""

import functools
import re
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar, cast

import msgspec

from trimtab.kubeapi.codec import decode, document_of, is_official, to_wire
from trimtab.kubeapi.resources import Resource, Unstructured
from trimtab.kubeapi.writes import Manifest

T = TypeVar("T")

_CLASS_NAME = re.compile(r"(?P<group>[A-Za-z]*?)(?P<version>V\d+(?:(?:alpha|beta)\d+)?)(?P<kind>[A-Z]\w*)")
_COLLECTION = re.compile(r"/apis?/(?P<api_version>(?:[^/]+/)?v\d[^/]*)(?:/namespaces/\{namespace\})?/[a-z]+")


class OfficialModel(Protocol):
    """Any of kubernetes-asyncio's models of a whole object."""

    def to_str(self) -> str: ...


Writable = Manifest | OfficialModel


def own(obj: Writable) -> Manifest:
    """An official model as a mapping, with `apiVersion` and `kind` from its class if it lacks them."""
    if isinstance(obj, Resource | dict) or not is_official(obj):
        return cast(Manifest, obj)
    content = to_wire(obj)
    if not (content.get("apiVersion") and content.get("kind")):
        content = dict(zip(("apiVersion", "kind"), _identity(type(obj).__name__), strict=True)) | content
    was_read = (content.get("metadata") or {}).get("uid")
    return decode(msgspec.json.encode(content), Unstructured) if was_read else cast(Manifest, content)


def like(given: T, result: Manifest) -> T:
    """The result of a write, in the class that was written."""
    if isinstance(given, Resource | dict):
        return cast(T, result)
    from trimtab.kubeapi.official_client import bare_api_client

    document = document_of(result)
    assert document is not None
    return cast(T, bare_api_client().deserialize(SimpleNamespace(data=document.raw), type(given).__name__))


@functools.cache
def _identity(class_name: str) -> tuple[str, str]:
    """A model does not know its group. The generated method that creates it has that in its path."""
    import kubernetes_asyncio.client

    if named := _CLASS_NAME.fullmatch(class_name):
        apis: dict[str, Any] = vars(kubernetes_asyncio.client)
        for api in (api for name, api in apis.items() if name.endswith(f"{named['version']}Api")):
            for name, method in vars(api).items():
                constants = method.__code__.co_consts if name.startswith("create_") else ()
                if class_name in constants:
                    for path in filter(None, (_COLLECTION.fullmatch(c) for c in constants if isinstance(c, str))):
                        return path["api_version"], named["kind"]
    raise TypeError(f"{class_name} is no object that can be created by itself: give it api_version and kind")
