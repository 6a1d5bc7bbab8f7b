"""Rendering of Markdown as styled lines."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.table import Table
from rich.theme import Theme

from gitprojects.board.lines import StyledLine, dim_text, style_span
from gitprojects.i18n import _
from gitprojects.text import escape_controls, replace_surrogates

_MAX_TEXT_LENGTH = 100_000  # characters
_STYLES = frozendict(
    {
        "markdown.h1": "bold underline blue",
        "markdown.h2": "bold blue",
        "markdown.h3": "bold",
        "markdown.code": "cyan",
        "markdown.code_block": "cyan",
        "markdown.table.border": "dim",
        "markdown.table.header": "bold",
    }
)


class _WrappingTable(TableElement):
    """A table that wraps long cells, such as paths, which Rich would truncate."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _MarkdownDocument(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {**Markdown.elements, "table_open": _WrappingTable}

    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        # Disable HTML: Rich drops text such as Result<Token>, and fails on an unmatched end tag.
        self.parsed = MarkdownIt("js-default").parse(text)


def render_markdown(text: str, width: int) -> list[StyledLine]:
    console = Console(width=width, theme=Theme(_STYLES), color_system=None)
    document = _MarkdownDocument(escape_controls(replace_surrogates(text[:_MAX_TEXT_LENGTH])))
    lines: list[StyledLine] = [
        tuple(span for segment in segments for span in style_span(segment.text, str(segment.style or "")))
        for segments in console.render_lines(document, pad=False)
    ]
    if len(text) > _MAX_TEXT_LENGTH:
        lines += [(), dim_text(_("The rest is too long to show; open it in the editor"))]
    return lines
