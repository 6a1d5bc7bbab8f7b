"""A bar of clickable items, used for the header, the tabs and the footer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from gitprojects.board.lines import StyledLine, measure_line, style_span
from gitprojects.board.rows import build_strip


class BarItem(NamedTuple):
    line: StyledLine
    on_click: Callable[[], object] | None = None


class Bar(Widget):
    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.lines: list[StyledLine] = []
        self._item_rows: Sequence[Sequence[BarItem]] = []

    def set_items(self, item_rows: Sequence[Sequence[BarItem]]) -> None:
        lines: list[StyledLine] = [sum((item.line for item in row), ()) for row in item_rows]
        self._item_rows = item_rows
        if len(lines) != len(self.lines):
            self.styles.height = len(lines)
        if lines != self.lines:
            self.lines = lines
            self.refresh()

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else ()
        return build_strip(line, self.rich_style, self.size.width)

    def on_click(self, event: events.Click) -> None:
        end = 0
        for item in self._item_rows[event.y] if 0 <= event.y < len(self._item_rows) else ():
            end += measure_line(item.line)
            if event.x < end:
                if item.on_click:
                    item.on_click()
                return


def wrap_bar_items(items: Sequence[BarItem], width: int) -> list[list[BarItem]]:
    """Split `items` into rows that fit in `width`, without truncating any item."""
    rows: list[list[BarItem]] = []
    used_width = width
    for item in items:
        if used_width + measure_line(item.line) + 2 >= width:
            rows.append([])
            used_width = 0
        rows[-1].append(item._replace(line=style_span("  " if used_width else " ") + item.line))
        used_width += measure_line(rows[-1][-1].line)
    return rows
