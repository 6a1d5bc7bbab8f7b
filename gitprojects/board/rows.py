"""A scrollable list widget whose cursor stays on the same item when the items change."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from gitprojects.board.lines import ListItem, StyledLine, style_span, truncate_line
from gitprojects.board.theme import CURSOR_COLORS

_GUTTER_WIDTH = 2  # the cursor marker and the scrollbar
_MAX_SAVED_CURSORS = 200


@lru_cache(512)
def _combine_styles(base: Style, style_name: str) -> Style:
    return base + Style.parse(style_name) if style_name else base


def build_strip(line: StyledLine, base: Style, width: int) -> Strip:
    segments = [Segment(text, _combine_styles(base, style_name)) for text, style_name in truncate_line(line, width)]
    return Strip(segments).adjust_cell_length(width, base)


class Rows(ScrollView, can_focus=True, inherit_bindings=False):
    # Priority bindings run immediately, which preserves the order of key presses.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", priority=True),
        Binding("down,j", "move(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("home,g", "move(-1000000000)", priority=True),
        Binding("end,G", "move(1000000000)", priority=True),
    ]

    class Moved(Message):
        """A signal that the cursor moved to another item."""

    class Clicked(Message):
        """A signal that an item was clicked."""

        def __init__(self, click_count: int) -> None:
            super().__init__()
            self.click_count = click_count

    class Resized(Message):
        """A signal that the widget was resized, so its items need a new layout."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.key: Hashable = None
        self.lines: list[tuple[StyledLine, Hashable]] = []
        self._heading: list[StyledLine] = []
        self._line_ranges: dict[Hashable, range] = {}
        self._list_key: Hashable = None
        self._saved_cursors: dict[Hashable, Hashable] = {}

    @property
    def available_width(self) -> int:
        """The maximum width of a line, in cells."""
        return max(8, self.size.width - _GUTTER_WIDTH)

    @property
    def keys(self) -> list[Hashable]:
        return list(self._line_ranges)

    def set_items(
        self, items: Sequence[ListItem], list_key: Hashable, *, heading: StyledLine = (), initial_key: Hashable = None
    ) -> None:
        """Replace the items. If `list_key` changed, move the cursor to its saved position, or to `initial_key`."""
        old_lines, old_key, old_keys = self.lines, self.key, self.keys
        is_new = list_key != self._list_key
        if is_new:
            self._save_cursor()
            self._list_key, self.key, old_keys = list_key, self._saved_cursors.get(list_key), []
            self.scroll_to(y=0, animate=False, immediate=True)
        self._layout_items(items)
        if self.key not in self._line_ranges:
            index = old_keys.index(old_key) if old_key in old_keys else 0
            nearest_key = self.keys[min(index, len(self._line_ranges) - 1)] if self._line_ranges else None
            self.key = initial_key if initial_key in self._line_ranges and not old_keys else nearest_key
        old_heading, self._heading = self._heading, [heading] if heading else []
        self.virtual_size = Size(0, len(self.lines) + len(self._heading))
        if is_new or old_key != self.key or old_heading != self._heading or len(old_lines) != len(self.lines):
            self.refresh()
        else:
            self._refresh_changed_lines(old_lines)
        if is_new or old_key != self.key or (self._line_ranges and old_keys != self.keys):
            self.call_after_refresh(self._scroll_to_cursor)

    def select_key(self, key: Hashable) -> None:
        if key in self._line_ranges:
            has_moved, self.key = key != self.key, key
            self._scroll_to_cursor()
            if has_moved:
                self.refresh()
                self.post_message(self.Moved())

    def action_move(self, steps: int) -> None:
        if keys := self.keys:
            self.select_key(keys[max(0, min(keys.index(self.key) + steps, len(keys) - 1))])
        else:
            self.scroll_to(y=self.scroll_offset.y + steps, animate=False, immediate=True)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 2))

    def render_line(self, y: int) -> Strip:
        base, width = self.rich_style, self.scrollable_content_region.width
        if y < len(self._heading):
            return build_strip(style_span(" ") + self._heading[y], base, width)
        index = y - len(self._heading) + self.scroll_offset.y
        line, key = self.lines[index] if index < len(self.lines) else ((), None)
        if key is None or key != self.key:
            return build_strip(style_span(" ") + line, base, width)
        is_active = self.has_focus or not self.can_focus
        background = CURSOR_COLORS[self.app.current_theme.dark, is_active]
        cursor = style_span("▌", "blue" if is_active else "dim")
        return build_strip(cursor + line, _combine_styles(base, f"on {background}"), width)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y >= len(self._heading):
            index = offset.y - len(self._heading) + self.scroll_offset.y
            if index < len(self.lines) and (key := self.lines[index][1]) is not None:
                self.select_key(key)
                self.post_message(self.Clicked(event.chain))

    def on_resize(self) -> None:
        self.post_message(self.Resized())
        self._scroll_to_cursor()

    def _layout_items(self, items: Sequence[ListItem]) -> None:
        self.lines, self._line_ranges = [], {}
        for lines, key in items:
            if key is not None:
                self._line_ranges[key] = range(len(self.lines), len(self.lines) + len(lines))
            self.lines += [(line, key) for line in lines]

    def _save_cursor(self) -> None:
        if self.key is not None:
            self._saved_cursors[self._list_key] = self.key
        if len(self._saved_cursors) > _MAX_SAVED_CURSORS:
            del self._saved_cursors[next(iter(self._saved_cursors))]

    def _refresh_changed_lines(self, old_lines: Sequence[tuple[StyledLine, Hashable]]) -> None:
        top, heading_height = self.scroll_offset.y, len(self._heading)
        for index in range(top, min(len(old_lines), top + self.size.height - heading_height)):
            if old_lines[index] != self.lines[index]:
                self.refresh(Region(0, index - top + heading_height, self.size.width, 1))

    def _scroll_to_cursor(self) -> None:
        if (lines := self._line_ranges.get(self.key)) and (height := self.size.height - len(self._heading)) > 0:
            # For the first item, also reveal the section title above it.
            first = 0 if self.key == next(iter(self._line_ranges)) else lines.start
            top = max(min(self.scroll_offset.y, first), lines.stop - height)
            self.scroll_to(y=top, animate=False, immediate=True)
