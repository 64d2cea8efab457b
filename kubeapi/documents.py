"""The documents in a YAML or JSON file that a person wrote, with messages that name the usual slips.

The input may have 64 MiB, nest 100 levels deep, and grow by 4 million characters through its aliases.
No message quotes the input, which may be a Secret.
"""

import re
from typing import Any

import msgspec

from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.yaml_reading import Composer
from trimtab.kubeapi.yaml_stream import MAX_BYTES, YamlError, YamlSyntaxError, check_size, without_marks, yaml_events

_JSON = msgspec.json.Decoder(msgspec.Raw)
_MAX_SLIP_COLUMN = 400
# Slips that are hard to see, or for which libyaml's message points elsewhere, by what the faulty line matches.
_SLIPS = {
    rb'^ *\t+(?![\t"{}[\]])': "is indented with a tab. Indent with spaces",  # but JSON may be
    rb"(^ *|[-:] *)\xc2\xa0": "has a no-break space, as text copied from a web page does. Type ordinary spaces",
    rb"^ *```": "is a Markdown code fence. Remove it",
    rb"^\s*/[/*]": "is a comment, which JSON does not allow. Remove it",
}


def load_documents(
    data: bytes | str, source: str, *, max_nodes: int | None = None, composer: type[Composer] = Composer
) -> list[Any]:
    """The documents that are not empty, as kubectl reads them. `source` names the input in a ConfigError.

    Unlike kubectl, it refuses a repeated key and a no-break space for a space, either of which loses data unseen.
    """
    try:
        check_size(data, MAX_BYTES)
        events = (event for part in _parts(without_marks(data)) for event in yaml_events(part))
        return composer(events, max_nodes=max_nodes, refuse_slips=True).documents()
    except YamlError as error:
        slip = _slip_near(without_marks(data), error.line) if isinstance(error, YamlSyntaxError) else None
        problem = slip or f"line {error.line}: {error}. Correct the YAML or JSON"
        raise ConfigError(f"{source}, {problem}") from None


def _parts(data: bytes) -> list[bytes]:
    """Like kubectl, take JSON objects that follow each other, as jq prints them, for one document each."""
    try:
        objects = _JSON.decode_lines(data) if data.lstrip().startswith(b"{") else []
    except (msgspec.DecodeError, RecursionError):
        return [data]  # YAML can start with a brace too
    return list(map(bytes, objects)) if len(objects) > 1 else [data]


def _slip_near(data: bytes, line: int) -> str | None:
    """The parser may notice a slip only a line or two later."""
    lines = data.split(b"\n", line)[:line]
    for number in range(len(lines), max(0, len(lines) - 3), -1):
        for pattern, slip in _SLIPS.items():
            if re.search(pattern, lines[number - 1][:_MAX_SLIP_COLUMN]):
                return f"line {number} {slip}"
    return None
