"""The panes of the tab panel. Each renders a scope row, and the data loaded for it, as list items."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from itertools import groupby
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.board.agents import render_agent_table
from gitprojects.board.detail import format_no_tasks_message, render_detail
from gitprojects.board.entries import render_entry_table
from gitprojects.board.formatting import render_state_label, render_task, render_task_source
from gitprojects.board.lines import (
    Column,
    ListItem,
    StyledLine,
    build_static_items,
    dim_text,
    join_spans,
    justify_line,
    render_grid,
    style_span,
    wrap_text,
)
from gitprojects.board.model import ProjectFrame, ScopeRow, get_display_state
from gitprojects.core.model.labels import format_relative_time
from gitprojects.core.model.plan import ACTIVE, PLAN_STATUSES, Plan, list_plans, read_plan
from gitprojects.core.model.scope import Scope
from gitprojects.core.sessions.clocks import format_session_clock
from gitprojects.core.sessions.registry import list_sessions
from gitprojects.core.sessions.session import Session
from gitprojects.core.tasks.parse import Task
from gitprojects.core.worklog.read import list_latest_entries
from gitprojects.i18n import _
from gitprojects.store.entry import Entry
lazy from gitprojects.board.markdown import render_markdown
lazy from gitprojects.core.recap import build_recap, render_recap

_LATEST_ENTRY_COUNT = 6


class PaneContext(NamedTuple):
    frame: ProjectFrame
    row: ScopeRow
    data: Any  # the result of `Pane.load_data`; None until it is loaded
    selected_key: Hashable  # the key of the item under the cursor
    width: int
    preview_width: int


class Pane(ABC):
    has_clocks = False
    waits_for_data = True  # show no items until the requested data is loaded
    preview_tenths = 0  # the preview's share of the panel, in tenths; 0 for no preview

    def __init__(self, title: str) -> None:
        self.title = title

    def get_request_key(self, view: PaneContext) -> Hashable:
        """Return a key whose change triggers `load_data`, or None if the pane needs only `view.row`."""
        return None

    def load_data(self, scope: Scope, view: PaneContext) -> Any:
        """Load the value of `PaneContext.data`. Runs in a worker thread."""
        return None

    @abstractmethod
    def build_items(self, view: PaneContext) -> list[ListItem]: ...

    def get_list_key(self, view: PaneContext) -> Hashable:
        """Return the identity of the list. Each identity has a separate cursor position."""
        return self.title

    def get_initial_key(self, view: PaneContext) -> Hashable:
        return None

    def render_preview(self, view: PaneContext) -> list[StyledLine]:
        return []

    def format_caption(self) -> str:
        return ""


def build_placeholder(text: str, view: PaneContext) -> list[ListItem]:
    return build_static_items(wrap_text(text, view.width, "dim"))


class DetailPane(Pane):
    waits_for_data = False
    has_clocks = True

    def build_items(self, view: PaneContext) -> list[ListItem]:
        lines = render_detail(view.frame, view.row, view.width)
        if view.data:
            lines += [(), dim_text(_("LATEST")), *render_entry_table(view.data, view.row.id, view.width)]
        return build_static_items(lines)

    def get_request_key(self, view: PaneContext) -> Hashable:
        return view.frame.revision

    def load_data(self, scope: Scope, view: PaneContext) -> list[Entry]:
        return list_latest_entries(scope, _LATEST_ENTRY_COUNT)


class TasksPane(Pane):
    def build_items(self, view: PaneContext) -> list[ListItem]:
        progress = view.row.progress
        if not progress or not progress.tasks:
            message = _("The file has no tasks") if progress else format_no_tasks_message(view.row)
            return build_placeholder(message, view)
        items = []
        for section, tasks in groupby(progress.tasks, lambda task: task.section):
            items += [ListItem([style_span(section, "bold blue")])] if section else []
            for task in tasks:
                line = style_span("[x] ", "green") + render_task(task, "dim")
                if task is progress.current:
                    line = style_span("[ ] ") + render_task(task, "bold")
                    line = join_spans([line, style_span("◀", "green"), render_task_source(progress)])
                elif not task.done:
                    line = style_span("[ ] ") + render_task(task)
                items.append(ListItem([line], task.key))
        return items

    def get_initial_key(self, view: PaneContext) -> Hashable:
        progress = view.row.progress
        return progress.current.key if progress and progress.current else None

    def get_selected_task(self, view: PaneContext) -> Task | None:
        tasks = view.row.progress.tasks if view.row.progress else []
        return next((task for task in tasks if task.key == view.selected_key), None)


class AgentsPane(Pane):
    has_clocks = True

    def build_items(self, view: PaneContext) -> list[ListItem]:
        if not view.row.agents:
            return build_placeholder(_("No sub-agents; they show here as an agent starts them"), view)
        return build_static_items(render_agent_table(view.row, view.frame.handle.settings, view.width))


class _PlansData(NamedTuple):
    plans: list[Plan]
    preview_id: str | None
    preview_lines: list[StyledLine]


class PlansPane(Pane):
    preview_tenths = 7

    def get_request_key(self, view: PaneContext) -> Hashable:
        return view.frame.revision, view.selected_key, view.preview_width

    def load_data(self, scope: Scope, view: PaneContext) -> _PlansData:
        plans = sorted(list_plans(scope, PLAN_STATUSES), key=lambda plan: not plan.is_current)
        plan = next((p for p in plans if p.id == view.selected_key), plans[0] if plans else None)
        if not plan:
            return _PlansData([], None, [])
        return _PlansData(plans, plan.id, render_markdown(read_plan(scope, plan).body, view.preview_width))

    def build_items(self, view: PaneContext) -> list[ListItem]:
        if not view.data.plans:
            return build_placeholder(_("No plans; write one with 'git projects plan create'"), view)
        return [ListItem([self._render_plan(plan, view.width)], plan.id) for plan in view.data.plans]

    def render_preview(self, view: PaneContext) -> list[StyledLine]:
        return list(view.data.preview_lines) if view.data.preview_id == view.selected_key else []

    def get_selected_plan(self, view: PaneContext) -> Plan | None:
        return next((p for p in (view.data.plans if view.data else ()) if p.id == view.selected_key), None)

    def _render_plan(self, plan: Plan, width: int) -> StyledLine:
        if plan.is_current:
            return justify_line(style_span(f"● {plan.title}", "bold"), style_span(_("current"), "green"), width)
        if plan.status != ACTIVE:
            return justify_line(dim_text(f"  {plan.title}"), dim_text(_("archived")), width)
        return justify_line(style_span(f"  {plan.title}"), dim_text(format_relative_time(plan.updated)), width)


class RecapPane(Pane):
    def get_request_key(self, view: PaneContext) -> Hashable:
        return view.frame.revision

    def load_data(self, scope: Scope, view: PaneContext) -> str:
        return render_recap(build_recap(scope))

    def build_items(self, view: PaneContext) -> list[ListItem]:
        lines: list[StyledLine] = []
        for text in view.data.split("\n"):
            is_heading = bool(lines) and not lines[-1]
            first, *rest = wrap_text(text, view.width - 2, "bold blue" if is_heading else "")
            lines += [first, *(style_span("  ") + line for line in rest)]
        return build_static_items(lines)


class SessionsPane(Pane):
    has_clocks = True

    def get_request_key(self, view: PaneContext) -> Hashable:
        return view.frame.revision, tuple(session.state for session in view.row.sessions)

    def load_data(self, scope: Scope, view: PaneContext) -> list[Session]:
        return list_sessions(scope)

    def build_items(self, view: PaneContext) -> list[ListItem]:
        if not view.data:
            return build_placeholder(_("No sessions yet; 'git projects agent install' connects a host"), view)
        columns = [
            Column(_("HOST")),
            Column(_("STATE")),
            Column(_("CLOCK"), min_width=8),
            Column(_("STARTED"), drop_order=2),
            Column(_("SUB-AGENTS"), drop_order=1, align_right=True),
            Column(_("SESSION"), min_width=8),
        ]
        heading, *lines = render_grid(columns, [self._render_cells(view, s) for s in view.data], view.width)
        pairs = zip(lines, view.data, strict=True)
        return [ListItem([heading]), *(ListItem([line], session.id) for line, session in pairs)]

    def _render_cells(self, view: PaneContext, session: Session) -> list[StyledLine]:
        return [
            style_span(session.host, "bold"),
            render_state_label(get_display_state(session)),
            style_span(format_session_clock(session, view.frame.handle.settings)),
            dim_text(format_relative_time(clock.format_iso(session.started)) if session.started else ""),
            style_span(str(len(session.agents) or "")),
            style_span(session.id, "yellow"),
        ]
