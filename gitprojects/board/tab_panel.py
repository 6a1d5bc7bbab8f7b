"""The tab panel below the scope list, which shows the panes of the selected scope."""

from collections.abc import Hashable
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.message import Message

from gitprojects import clock
from gitprojects.board import panes
from gitprojects.board.bar import Bar, BarItem
from gitprojects.board.dialogs import TextBox, build_border_title
from gitprojects.board.lines import build_static_items, dim_text, measure_line, style_span, wrap_text
from gitprojects.board.model import ProjectFrame, ScopeRow
from gitprojects.board.panes import Pane, PaneContext
from gitprojects.board.rows import Rows
from gitprojects.board.tables import WIDE_LAYOUT_WIDTH, RowKey, build_stream_table
from gitprojects.board.workers import CoalescingWorker
from gitprojects.board.worklog_pane import WorklogPane
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _

_TAB_SPACING_HEIGHT = 16  # lines


class TabPanel(Vertical):
    class Loaded(Message):
        """The result of `Pane.load_data`, posted from the worker thread."""

        def __init__(self, data_key: Hashable, data: Any) -> None:
            super().__init__()
            self.data_key, self.data = data_key, data

    def __init__(self, loader: CoalescingWorker) -> None:
        super().__init__(id="tab-panel")
        detail, agents = panes.DetailPane(_("Detail")), panes.AgentsPane(_("Agents"))
        self.tasks, self.worklog = panes.TasksPane(_("Tasks")), WorklogPane(_("Worklog"))
        self.plans, self.sessions = panes.PlansPane(_("Plans")), panes.SessionsPane(_("Sessions"))
        self.panes = [detail, self.tasks, agents, self.worklog, self.plans, panes.RecapPane(_("Recap")), self.sessions]
        self.pane: Pane = self.panes[0]
        self.tabs, self.list, self.preview = Bar("tabs"), Rows("list"), Rows("preview")
        self.search = TextBox(placeholder=_("Search the worklog"), id="search")
        self.body = Container(self.list, self.preview, id="body")
        self._loader = loader
        self._current_row: tuple[ProjectFrame, ScopeRow] | None = None
        self._data: Any = None
        self._data_key: Hashable = None  # the row key and pane title that `_data` belongs to
        self._request_key: Hashable = None
        self._drawn_state: object = None
        self._titles = ("", "")

    def compose(self) -> ComposeResult:
        yield from (self.tabs, self.search, self.body)

    @property
    def view(self) -> PaneContext | None:
        if not self._current_row:
            return None
        data = None if isinstance(self._data, ProjectsError) else self._data
        frame, row = self._current_row
        return PaneContext(frame, row, data, self.list.key, self.list.available_width, self.preview.available_width)

    def show_row(self, frame: ProjectFrame, row: ScopeRow) -> None:
        self._current_row = frame, row
        data_key = RowKey(frame.handle.id, row.id), self.pane.title
        if data_key != self._data_key:
            self._data_key, self._data, self._request_key = data_key, None, None
        self._set_titles(row.label, self.pane.format_caption())
        self._draw_tabs()
        self._draw_pane()

    def show_project(self, frame: ProjectFrame | None) -> None:
        """Show a read-only table of the streams of `frame`, or an empty panel if it is None."""
        self._current_row = self._data_key = self._drawn_state = None
        self._set_titles(frame.name if frame else "", "")
        self.tabs.display = self.search.display = False
        self.body.remove_class("split")
        if frame:
            table = build_stream_table(frame, self.list.available_width, self.list.size.height)
            lines = (line for item in table.items for line in item.lines)
            self.list.set_items(build_static_items(lines), frame.handle.id, heading=table.heading)
        else:
            self.list.set_items([], None)

    def open_pane(self, pane: Pane, *, focus: bool) -> None:
        self.pane = pane
        if focus or self.has_focus_within:
            self.screen.set_focus(self.list)
        self.post_message(Rows.Moved())
        if self._current_row:
            self.show_row(*self._current_row)

    def begin_search(self) -> None:
        self.open_pane(self.worklog, focus=False)
        self.search.display = True
        self.search.focus_and_select()

    def on_tab_panel_loaded(self, message: Loaded) -> None:
        if message.data_key == self._data_key:
            self._data = message.data
            self.post_message(Rows.Moved())  # the available actions depend on the data

    def on_input_changed(self) -> None:
        self.worklog.search_text = self.search.value.strip()
        self._draw_pane()

    def _set_titles(self, title: str, caption: str) -> None:
        if (title, caption) != self._titles:
            self._titles = title, caption
            self.border_title = build_border_title(title) if title else None
            self.border_subtitle = build_border_title(caption) if caption else None

    def _draw_tabs(self) -> None:
        def build_tab(tab_number: int, pane: Pane, has_number: bool, has_title: bool, gap: str) -> BarItem:
            key = f" {tab_number}" if has_number else ""
            line = style_span(key, "blue") + dim_text(f" {pane.title}" if has_title else "") + style_span(gap)
            if pane is self.pane:
                line = style_span(f"{key} {pane.title} ", "bold blue reverse")
            return BarItem(line, partial(self.open_pane, pane, focus=True))

        for variant in ((True, True, " "), (True, True, ""), (False, True, ""), (True, False, " ")):
            items = [build_tab(tab_number, pane, *variant) for tab_number, pane in enumerate(self.panes, 1)]
            if sum(measure_line(item.line) for item in items) < self.size.width:
                break
        self.tabs.display = True
        spacing: list[list[BarItem]] = [[]] if self.size.height > _TAB_SPACING_HEIGHT else []
        self.tabs.set_items([[BarItem(style_span(" ")), *items], *spacing])

    def _draw_pane(self) -> None:
        if not (view := self.view):
            return
        pane = self.pane
        self.search.display = pane is self.worklog and (bool(self.search.value) or self.screen.focused is self.search)
        is_ready = view.data is not None or not pane.waits_for_data or pane.get_request_key(view) is None
        # In a pane without clocks, only relative times change, at most once per minute.
        state = (self._data_key, self._data, view.width, view.row.progress, clock.get_time() // clock.MINUTE)
        if pane.has_clocks or not is_ready or state != self._drawn_state:
            self._drawn_state = state
            items = pane.build_items(view) if is_ready else []
            if isinstance(self._data, ProjectsError):
                items = build_static_items(wrap_text(str(self._data), view.width, "red"))
            list_key = self._data_key, pane.get_list_key(view)
            self.list.set_items(items, list_key, initial_key=pane.get_initial_key(view))
        view = view._replace(selected_key=self.list.key)
        self._layout_preview(pane.preview_tenths if self.list.keys or not is_ready else 0)
        preview_lines = pane.render_preview(view) if is_ready else []
        self.preview.set_items(build_static_items(preview_lines), (self._data_key, view.selected_key))
        if (request_key := pane.get_request_key(view)) is not None and request_key != self._request_key:
            self._request_key = request_key
            self._loader.submit("pane", partial(self._load_pane_data, self._data_key, pane, view))

    def _layout_preview(self, tenths: int) -> None:
        is_horizontal = self.size.width >= WIDE_LAYOUT_WIDTH
        self.body.set_class(bool(tenths), "split").set_class(is_horizontal, "horizontal")
        self.body.set_class(self.screen.focused is self.preview and not is_horizontal, "preview-focused")
        if tenths:
            fraction = f"{tenths / (10 - tenths):.2f}fr"
            styles = self.preview.styles
            styles.width, styles.height = (fraction, "1fr") if is_horizontal else ("1fr", fraction)

    def _load_pane_data(self, data_key: Hashable, pane: Pane, view: PaneContext) -> None:
        try:
            with view.frame.handle.open_scope(view.row.id) as scope:
                data = pane.load_data(scope, view)
        except (ProjectsError, OSError) as error:
            data = convert_to_projects_error(error)
        self.post_message(self.Loaded(data_key, data))
