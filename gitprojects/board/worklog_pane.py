"""The worklog pane: incremental search, filters and entry details."""

from collections.abc import Hashable
from typing import NamedTuple

from gitprojects.board.entries import render_entry_details, render_entry_table
from gitprojects.board.lines import ListItem, StyledLine
from gitprojects.board.panes import Pane, PaneContext, build_placeholder
from gitprojects.core.model.labels import translate_entry_type
from gitprojects.core.model.scope import Scope
from gitprojects.core.worklog.read import LogFilter, read_log
from gitprojects.i18n import _
from gitprojects.store.entry import Entry
lazy from gitprojects.core.search import search_log

_PAGE_SIZE = 100


class _WorklogPage(NamedTuple):
    entries: list[Entry]
    query: Hashable  # the search text and filter that produced `entries`


def get_period_labels() -> dict[str, str]:
    return {"today": _("Today"), "1.week": _("The last week"), "1.month": _("The last month")}


class WorklogPane(Pane):
    preview_tenths = 4

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.search_text = ""
        self.filter = LogFilter()
        self._limit = _PAGE_SIZE

    def get_list_key(self, view: PaneContext) -> Hashable:
        return self.title, view.data and view.data.query

    def get_request_key(self, view: PaneContext) -> Hashable:
        entries = view.data.entries if view.data else []
        if len(entries) < self._limit - _PAGE_SIZE:
            self._limit = _PAGE_SIZE
        elif len(entries) >= self._limit and view.selected_key == entries[-1].path:
            self._limit += _PAGE_SIZE
        # A search reads every file, so only a new entry triggers it again.
        activity_time = view.frame.last_activity if self.filter.all_scopes else view.row.last_activity
        return self.search_text, self.filter, self._limit, activity_time, self.search_text or view.frame.revision

    def load_data(self, scope: Scope, view: PaneContext) -> _WorklogPage:
        text, log_filter, limit = self.search_text, self.filter, self._limit
        entries = search_log(scope, text, log_filter, limit) if text else read_log(scope, log_filter, limit)
        return _WorklogPage(list(entries), (text, log_filter))

    def build_items(self, view: PaneContext) -> list[ListItem]:
        entries: list[Entry] = view.data.entries
        if not entries:
            is_filtered = self.search_text or self.filter != LogFilter()
            return build_placeholder(_("Nothing matches") if is_filtered else _("Nothing is logged here yet"), view)
        lines = render_entry_table(entries, view.row.id, view.width)
        return [ListItem([line], entry.path) for line, entry in zip(lines, entries, strict=True)]

    def render_preview(self, view: PaneContext) -> list[StyledLine]:
        entry = next((entry for entry in view.data.entries if entry.path == view.selected_key), None)
        return render_entry_details(entry, view.row.id, view.preview_width) if entry else []

    def format_caption(self) -> str:
        log_filter = self.filter
        parts = [
            _("All streams") if log_filter.all_scopes else "",
            *map(translate_entry_type, log_filter.types),
            get_period_labels().get(log_filter.since or "", ""),
            log_filter.task and _("Task {task}").format(task=log_filter.task),
            log_filter.plan and _("Plan {plan}").format(plan=log_filter.plan),
        ]
        return " · ".join(filter(None, parts))
