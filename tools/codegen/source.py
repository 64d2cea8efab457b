"""Text and values as Python source that is printable ASCII, fits in 120 columns and means exactly the same."""

import inspect
import re
from collections.abc import Sequence
from typing import NamedTuple

WIDTH = 120
INDENT = "    "
_LONG_WORD = 100
_SHORTEST_PIECE = 24


class Text(NamedTuple):
    """A string, which may be written in several pieces."""

    value: str


class Group(NamedTuple):
    """Items between brackets: all on one line, or else each on its own."""

    opening: str
    items: Sequence["Expression"]
    closing: str


class Affixed(NamedTuple):
    prefix: str
    inner: "Expression"
    suffix: str = ""


Expression = str | Text | Group | Affixed


def flat(expression: Expression) -> str:
    match expression:
        case Text(value):
            return literal(value)
        case Group(opening, items, closing):
            return opening + ", ".join(map(flat, items)) + closing
        case Affixed(prefix, inner, suffix):
            return prefix + flat(inner) + suffix
    return expression


def lines_of(expression: Expression, indent: str = "", prefix: str = "", suffix: str = "") -> list[str]:
    line, deeper = indent + prefix + flat(expression) + suffix, indent + INDENT
    if len(line) <= WIDTH or isinstance(expression, str):
        return [line]
    if isinstance(expression, Affixed):
        return lines_of(expression.inner, indent, prefix + expression.prefix, expression.suffix + suffix)
    if isinstance(expression, Text):
        pieces = [deeper + literal(piece) for piece in _pieces(expression.value, WIDTH - len(deeper) - 2)]
        return [f"{indent}{prefix}(", *pieces, f"{indent}){suffix}"]
    # After a lone subscript, a comma would make a tuple.
    comma = "" if len(expression.items) == 1 and expression.opening == "list[" else ","
    items = [line for item in expression.items for line in lines_of(item, deeper, suffix=comma)]
    return [indent + prefix + expression.opening, *items, indent + expression.closing + suffix]


def _pieces(text: str, width: int) -> list[str]:
    """Broken after a line or a word where that can be."""
    width = min(max(width, _SHORTEST_PIECE), _LONG_WORD)
    pieces, room = [""], width
    for word in re.findall(r"[^ \n]*[ \n]|[^ \n]+", text):
        for part in [word] if len(_escaped(word)) <= width else word:
            if (size := len(_escaped(part))) > room or pieces[-1].endswith("\n"):
                pieces.append("")
                room = width
            pieces[-1] += part
            room -= size
    return pieces


def _escaped(text: str) -> str:
    """Printable ASCII that means `text` between double quotes."""
    return text.encode("unicode_escape").decode().replace('"', '\\"')


def literal(text: str) -> str:
    escaped = _escaped(text)
    if '"' in text and "'" not in text and len(escaped) <= _LONG_WORD:
        return f"'{text.encode('unicode_escape').decode()}'"
    # Linters excuse a long line only if it has no space to break at.
    return '"' + (escaped.replace(" ", "\\x20") if len(escaped) > _LONG_WORD else escaped) + '"'


def fits_a_docstring(text: str) -> bool:
    """Whether it is the same when it is read back, which trims a docstring's margins."""
    return inspect.cleandoc(text) == text and not re.search("[\ud800-\udfff]", text)


def docstring(text: str, indent: str) -> list[str]:
    if not text:
        return []
    plain = '""' not in text and not text.endswith('"')
    first, *rest = (line.encode("unicode_escape").decode() if plain else _escaped(line) for line in text.split("\n"))
    lines = [f'{indent}"""{first}', *(line and indent + line for line in rest)]
    lines[-1] += '"""'
    if all(len(line) <= WIDTH and not line.endswith(" ") for line in lines):
        return lines
    return lines_of(Text(text), indent)  # wrapping it would change the description
