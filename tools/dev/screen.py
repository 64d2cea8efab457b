"""Lines and tables on a terminal or a pipe. Whatever it is given is shown as text: no markup, no control characters."""

from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from trimtab.controller.observe.printable import printable
from trimtab.kubeapi.redaction import redact_text

Styled = str | tuple[str, str]  # text, or text and a style


class Screen:
    def __init__(self, *, stderr: bool = False) -> None:
        self._console = Console(stderr=stderr, highlight=False)

    def line(self, *parts: Styled, indent: int = 0) -> None:
        """On a terminal a long line wraps under its indent. In a pipe it stays whole, for grep."""
        if indent and self._console.is_terminal:
            self._print_trimmed(Padding(_text(*parts), (0, 0, 0, indent)))
        else:
            self._console.print(_text(" " * indent, *parts), soft_wrap=True)

    def verbatim(self, text: str) -> None:
        """Lines that are never broken, so that they can be copied."""
        for line in redact_text(text).expandtabs(4).split("\n"):
            self.line(line)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[Styled]]) -> None:
        """The last column takes the width that the others leave."""
        table = Table(box=None, pad_edge=False, expand=True)
        for heading in headings[:-1]:
            table.add_column(_text(heading), overflow="fold", max_width=self._console.width * 11 // 20)
        table.add_column(_text(headings[-1]), overflow="fold", ratio=1)
        for row in rows:
            table.add_row(*map(_text, row))
        self._print_trimmed(table)

    def _print_trimmed(self, content: RenderableType) -> None:
        for segments in self._console.render_lines(content, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            self._console.print(line, soft_wrap=True)


def _text(*parts: Styled) -> Text:
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(redact_text(text)), style) for text, style in pairs))
