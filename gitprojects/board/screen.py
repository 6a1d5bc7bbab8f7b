"""The main screen: header, scope list, tab panel and footer."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Literal

from textual.app import ComposeResult
from textual.geometry import Size
from textual.screen import Screen

from gitprojects.board import tables
from gitprojects.board.action import Action
from gitprojects.board.bar import Bar, BarItem, wrap_bar_items
from gitprojects.board.dialogs import build_border_title
from gitprojects.board.lines import (
    StyledLine,
    build_static_items,
    dim_text,
    join_spans,
    measure_line,
    style_span,
    truncate_line,
    wrap_text,
)
from gitprojects.board.model import ProjectFrame, ScopeRow
from gitprojects.board.poller import Poller, PollTarget
from gitprojects.board.rows import Rows
from gitprojects.board.tab_panel import TabPanel
from gitprojects.board.tables import ListTable, RowKey
from gitprojects.board.workers import CoalescingWorker
from gitprojects.core.model.enums import ScopeStatus
from gitprojects.i18n import _

BoardMode = Literal["streams", "projects", "archive"]

_LIST_CHROME_HEIGHT = 3  # the list's borders and heading
_MIN_PANEL_HEIGHT = 10
_MIN_FOOTER_HEIGHT = 2  # lines
_FOOTER_HEIGHT_DIVISOR = 4  # the footer takes at most 1/4 of the window height
_FULL_HEADER_WIDTH = 72  # minimum width for the header to show the program name
_SEARCH_KEYS = ("enter", "escape", "ctrl+p")  # keys that run actions in the search box; others are text input


class BoardScreen(Screen[None]):
    AUTO_FOCUS = "#scope-list"

    def __init__(
        self,
        poller: Poller,
        loader: CoalescingWorker,
        initial_key: RowKey | None,
        list_actions: Callable[[], list[Action]],
        perform_action: Callable[[Action], None],
    ) -> None:
        super().__init__()
        self.frames: Sequence[ProjectFrame] | None = None
        self.mode: BoardMode = "streams" if initial_key else "projects"
        self.project_id = initial_key.project if initial_key else None  # the open project
        self.status: StyledLine = ()  # the status of the running job
        self.header, self.scope_list, self.footer = Bar("header"), Rows("scope-list"), Bar("footer")
        self.panel = TabPanel(loader)
        self._poller, self._list_actions, self._perform_action = poller, list_actions, perform_action
        self._pending_key = initial_key  # the row to select once it exists
        self._title = ""
        self._footer_size = Size()
        self._drawn_key: Hashable = None

    def compose(self) -> ComposeResult:
        yield from (self.header, self.scope_list, self.panel, self.footer)

    @property
    def frame(self) -> ProjectFrame | None:
        """The project under the cursor."""
        key = self.scope_list.key
        return self._find_frame(key.project) if isinstance(key, RowKey) else None

    @property
    def row(self) -> ScopeRow | None:
        frame, key = self.frame, self.scope_list.key
        if not frame or not isinstance(key, RowKey):
            return None
        return next((row for row in frame.rows if row.id == key.stream), None)

    @property
    def active_frames(self) -> list[ProjectFrame]:
        return [frame for frame in self.frames or () if frame.status == ScopeStatus.ACTIVE]

    @property
    def is_in_list(self) -> bool:
        return self.focused in (self.scope_list, None)

    @property
    def focus_state(self) -> Hashable:
        """A value that changes when the user navigates to another list, row or focus area."""
        return self.mode, self.scope_list.key, self.is_in_list

    def show_list(self, mode: BoardMode, row_key: RowKey | None = None) -> None:
        """Switch the list to `mode`, and select `row_key` once that row exists."""
        self.mode, self._pending_key, self._drawn_key = mode, row_key, self.scope_list.key
        if row_key and mode == "streams":
            self.project_id = row_key.project
        self.set_focus(self.scope_list)
        self.redraw()

    def find_next_alert(self) -> Hashable:
        """Return the key of the next row after the cursor that has alerts, wrapping around, or None."""
        alert_keys = {
            RowKey(frame.handle.id, row.id if self.mode == "streams" else None)
            for frame in self.frames or ()
            for row in frame.rows
            if row.alerts
        }
        keys = self.scope_list.keys
        start = keys.index(self.scope_list.key) + 1 if keys else 0
        return next((key for key in keys[start:] + keys[:start] if key in alert_keys), None)

    def select_next_alert(self) -> None:
        self.scope_list.select_key(self.find_next_alert())

    def redraw(self) -> None:
        if not self.panel.is_attached:  # at shutdown, timers and messages outlive the child widgets
            return
        if self.scope_list.key != self._drawn_key:
            self._pending_key = None  # the user has moved the cursor
        self._draw_scope_list()
        frame, row, self._drawn_key = self.frame, self.row, self.scope_list.key
        if frame and row and (self.mode == "streams" or row.stream):
            self.panel.show_row(frame, row)
        else:
            self.panel.show_project(frame)
        self.draw_header()
        self._draw_footer()
        project_id = self.project_id if self.mode == "streams" else frame and frame.handle.id
        stream_id = row.id if row else self._pending_key and self._pending_key.stream
        self._poller.set_target(PollTarget(project_id, stream_id, self.mode != "streams"))

    def draw_header(self) -> None:
        frame, width = self._find_frame(self.project_id), self.size.width
        frames = [frame] if self.mode == "streams" and frame else self.active_frames
        status = self.status or tables.render_state_counts([row for f in frames for row in f.active_rows])
        root_label = " git projects " if width >= _FULL_HEADER_WIDTH or self.mode != "streams" else " … "
        breadcrumbs = [BarItem(style_span(root_label, "bold blue"), partial(self.show_list, "projects"))]
        if self.mode == "streams" and frame:
            flags = {
                _("archived"): frame.status == ScopeStatus.ARCHIVED,
                _("paused"): frame.paused,
                _("missing"): not frame.is_present,
            }
            suffixes = (style_span(f"({flag})", "yellow") for flag, applies in flags.items() if applies)
            name = truncate_line(join_spans([style_span(frame.name, "bold"), *suffixes]), width // 3)
            breadcrumbs.append(BarItem(dim_text("› ") + name))
        status_width = width - sum(measure_line(item.line) for item in breadcrumbs) - 2
        status = truncate_line(status, status_width)
        gap = BarItem(style_span(" " * (status_width + 1 - measure_line(status))))
        self.header.set_items([[*breadcrumbs, gap, BarItem(status, self.select_next_alert)]])

    def handle_key_press(self, key: str) -> bool:
        """Run the action bound to `key`, and return whether the key was consumed."""
        if self.focused is self.panel.search:
            if key in ("up", "down"):
                self.panel.list.action_move(1 if key == "down" else -1)
                return True
            if key not in _SEARCH_KEYS:
                return False
        if self.scope_list.key != self._drawn_key:
            self.redraw()  # key presses can arrive before the `Moved` message
        action = next((a for a in self._list_enabled_actions() if key in a.keys), None)
        if action:
            self._perform_action(action)
        return bool(action)

    def on_rows_moved(self) -> None:
        self.redraw()

    def on_rows_resized(self) -> None:
        self.redraw()

    def on_descendant_focus(self) -> None:
        self.redraw()

    def on_rows_clicked(self, message: Rows.Clicked) -> None:
        if message.click_count == 2:
            self.handle_key_press("enter")

    def _find_frame(self, project_id: str | None) -> ProjectFrame | None:
        return next((frame for frame in self.frames or () if frame.handle.id == project_id), None)

    def _list_enabled_actions(self) -> list[Action]:
        focus_area = "list" if self.is_in_list else "pane"
        return [action for action in self._list_actions() if action.focus_area in (focus_area, None)]

    def _draw_scope_list(self) -> None:
        if self.frames is not None and not (self._pending_key or self._find_frame(self.project_id)):
            self.project_id = None  # the open project, if any, was deleted
            self.mode = "projects" if self.mode == "streams" else self.mode
        free_height = self.size.height - 1 - max(_MIN_FOOTER_HEIGHT, len(self.footer.lines))
        max_height = max(_LIST_CHROME_HEIGHT + 2, min(free_height - _MIN_PANEL_HEIGHT, free_height * 3 // 5))
        width = self.scope_list.available_width
        title, (heading, items), empty_text = self._build_table(width, max_height - _LIST_CHROME_HEIGHT + 1)
        if not items:
            message = _("Loading…") if self.frames is None or self._poller.is_listing else empty_text
            heading, items = (), build_static_items(wrap_text(message, width, "dim"))
        list_key = self.mode, self.project_id if self.mode == "streams" else None
        self.scope_list.set_items(items, list_key, heading=heading, initial_key=self._pending_key)
        if self._pending_key in self.scope_list.keys:
            self.scope_list.select_key(self._pending_key)
            self._pending_key = None
        self.scope_list.styles.height = min(max_height, len(self.scope_list.lines) + _LIST_CHROME_HEIGHT)
        if title != self._title:
            self._title, self.scope_list.border_title = title, build_border_title(title)

    def _build_table(self, width: int, height: int) -> tuple[str, ListTable, str]:
        """Return the title, the table and the empty-list message for the current mode."""
        if self.mode == "archive":
            return _("Archive"), tables.build_archive_table(self.frames or (), width), _("Nothing is archived")
        if self.mode == "projects":
            empty_text = _("No projects yet; press n to create one")
            return _("Projects"), tables.build_project_table(self.active_frames, width), empty_text
        frame = self._find_frame(self.project_id)
        return _("Streams"), tables.build_stream_table(frame, width, height) if frame else ListTable((), []), ""

    def _draw_footer(self) -> None:
        actions = [action for action in self._list_enabled_actions() if action.label]
        if self.focused is self.panel.search:
            actions = [action for action in actions if action.keys[0] in _SEARCH_KEYS]
        items, (width, height) = list(map(self._build_footer_item, actions)), self.size
        max_height = max(_MIN_FOOTER_HEIGHT, height // _FOOTER_HEIGHT_DIVISOR)
        # Drop items until the footer fits, always keeping the last two (commands and quit).
        while len(rows := wrap_bar_items(items, width)) > max_height and len(items) > 2:
            del items[-3]
        # Never shrink at the same window size: the panels would move whenever the focus changes.
        min_height = len(self.footer.lines) if self.size == self._footer_size else _MIN_FOOTER_HEIGHT
        self._footer_size = self.size
        self.footer.set_items(rows + [[]] * (min_height - len(rows)))

    def _build_footer_item(self, action: Action) -> BarItem:
        line = style_span(action.display_key, "bold blue") + style_span(f" {action.label}")
        return BarItem(line, partial(self._perform_action, action))
