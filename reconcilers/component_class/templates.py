"""The part of Go's `text/template` that class definitions use: `{{ .name }}` and `{{ or A B ... }}`.

A template, and what it prints, may each have MAX_LENGTH characters. The work is linear in those two lengths.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

MAX_LENGTH = 16_384

_SPACE = r"[ \t\r\n]"
_VARIABLE = r"\.[A-Za-z_][A-Za-z0-9_]*+"
_OPERAND = re.compile(rf'{_VARIABLE}|(?:0|[1-9][0-9]*+)(?:\.[0-9]*[1-9])?|"[^\\"{{}}\r\n]*+"')
_SUPPORTED = re.compile(rf"\{{\{{{_SPACE}*+(?:{_VARIABLE}|or(?:{_SPACE}++(?:{_OPERAND.pattern}))++){_SPACE}*+\}}\}}")
# Any action, so that it can be quoted whole: braces in a string do not close it, and it may be unclosed.
_ACTION = re.compile(r'(\{\{(?:"[^"]*+"|(?!\}\}).)*+(?:\}\})?)', re.DOTALL)


class TemplateError(ValueError):
    """A template is outside the subset, is past the limit, or would print a variable that is unset."""


class _Action(NamedTuple):
    """`{{ .name }}` is the same as `{{ or .name }}`."""

    operands: list[str]  # as written

    def printed(self, variables: Mapping[str, str]) -> str:
        for operand in self.operands:
            value = variables.get(operand[1:]) if operand.startswith(".") else operand.strip('"')
            if value and operand != "0":
                break
        if value is None:
            raise TemplateError(f"the variable {operand} is unset: give it an arg, or a default with `or`")
        return value


class Template:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise TemplateError(f"it is longer than {MAX_LENGTH} characters: shorten it")
        pieces = enumerate(_ACTION.split(source))
        self._parts = [_parse_action(piece) if position % 2 else piece for position, piece in pieces]

    def render(self, variables: Mapping[str, str]) -> str:
        printed = [part if isinstance(part, str) else part.printed(variables) for part in self._parts]
        if sum(map(len, printed)) > MAX_LENGTH:  # before joining: one long value may be printed many times
            raise TemplateError(f"it prints more than {MAX_LENGTH} characters: shorten it or the args")
        return "".join(printed)


def _parse_action(action: str) -> _Action:
    if not _SUPPORTED.fullmatch(action):
        raise TemplateError("write only {{ .name }} or {{ or A B ... }}, not " + action)
    return _Action(_OPERAND.findall(action))
