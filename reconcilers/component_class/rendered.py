"""Reads `cpu` and `memory` from the YAML that a template printed, as text, so that no size passes through a float.

It is read once for each class, so the limits are tight: MAX_NODES nodes, MAX_DEPTH levels, and aliases that stand for
MAX_EXPANDED characters.
"""

import yaml

from trimtab.kubeapi import YamlError, yaml_events

MAX_NODES = 256
MAX_DEPTH = 16
MAX_EXPANDED = 1024

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class RenderedError(ValueError):
    """What a template printed does not give sizes."""


def sizes_in(text: str) -> dict[str, str | None]:
    """The text of each size that is given, by its lower-case key. None stands for null."""
    try:
        _check_limits(text)
        documents = [node for node in yaml.compose_all(text, Loader=yaml.CSafeLoader) if node.tag != _NULL]
    except YamlError as error:
        raise RenderedError(f"line {error.line}: {error}") from None
    except yaml.composer.ComposerError:
        raise RenderedError("an anchor is defined twice") from None
    if len(documents) > 1:
        raise RenderedError("there are several documents")
    return _sizes_of(documents[0]) if documents else {}


def _check_limits(text: str) -> None:
    nodes = 0
    for event in yaml_events(text, max_depth=MAX_DEPTH, max_expanded=MAX_EXPANDED):
        nodes += isinstance(event, yaml.NodeEvent)
        if nodes > MAX_NODES:
            raise RenderedError(f"there are more than {MAX_NODES} keys and values")


def _sizes_of(mapping: yaml.Node) -> dict[str, str | None]:
    if not isinstance(mapping, yaml.MappingNode):
        raise RenderedError("a mapping is needed")
    merged: dict[str, str | None] = {}
    own: dict[str, str | None] = {}
    for key, value in mapping.value:
        if key.tag == _MERGE:
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                merged = _sizes_of(source) | merged
        elif isinstance(key, yaml.ScalarNode) and (name := key.value.lower()) in ("cpu", "memory"):
            if not isinstance(value, yaml.ScalarNode):
                raise RenderedError(f"{name} is not a quantity")
            size = None if value.tag == _NULL else value.value
            if own.setdefault(name, size) != size:
                raise RenderedError(f"{name} is given twice")
    return merged | own
