"""JSON-like values as YAML that means the same to Go, to YAML 1.1 and to YAML 1.2."""

import re
from typing import Any

import yaml

from trimtab.kubeapi.yaml_scalars import yaml_scalar

_LIKE_A_NUMBER = re.compile(r"[-+._]*[0-9]")  # readers differ on 12:30, 0o17 and dates


def dump_yaml(*documents: Any, explicit_start: bool = False) -> str:
    """With the keys in their own order, and no aliases."""
    return yaml.dump_all(
        documents, Dumper=_Dumper, explicit_start=explicit_start, sort_keys=False, allow_unicode=True, width=120
    )


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    if _LIKE_A_NUMBER.match(text) or yaml_scalar(text) != text or not text.replace("\n", "").isprintable():
        style = '"'
    else:
        style = "|" if "\n" in text else ""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)
