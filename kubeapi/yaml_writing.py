"""JSON-like values as YAML that means the same to Go, to YAML 1.1 and to YAML 1.2."""

import re
from typing import Any

import yaml

# Go reads y and n as booleans, and 1e3, 0o17 and 089 as numbers. PyYAML does not, and would leave them bare.
_MISREAD_BY_GO = re.compile(r"[yYnN]|[-+.][-+._]*[0-9].*|[0-9].*")


def dump_yaml(*documents: Any, explicit_start: bool = False) -> str:
    """With the keys in their own order, and no aliases."""
    return yaml.dump_all(
        documents, Dumper=_Dumper, explicit_start=explicit_start, sort_keys=False, allow_unicode=True, width=120
    )


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    if _MISREAD_BY_GO.fullmatch(text) or not text.replace("\n", "").isprintable():
        style = '"'
    else:
        style = "|" if "\n" in text else ""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)
