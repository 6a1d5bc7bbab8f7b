"""The stream, project and archive tables."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gitprojects import clock
from gitprojects.board.formatting import (
    render_alert_badge,
    render_progress_bar,
    render_state_label,
    render_state_symbol,
    render_task,
    translate_git_state,
)
from gitprojects.board.lines import (
    Column,
    ListItem,
    StyledLine,
    dim_text,
    join_spans,
    render_grid,
    style_span,
    truncate_line,
)
from gitprojects.board.model import ALERT_STATES, ProjectFrame, ScopeRow, get_display_state
from gitprojects.core.model import settings
from gitprojects.core.model.enums import ScopeStatus
from gitprojects.core.model.labels import format_relative_time, translate_phase
from gitprojects.core.sessions.clocks import format_clocks, format_session_clock
from gitprojects.core.sessions.enums import SessionState
from gitprojects.core.sessions.session import sum_agent_totals
from gitprojects.core.streams.overview import StreamState
from gitprojects.core.tasks.phase import NO_PHASE
from gitprojects.i18n import _
from gitprojects.store.frontmatter import get_text_field

WIDE_LAYOUT_WIDTH = 110  # minimum width for one full line per stream
_MEDIUM_LAYOUT_WIDTH = 74  # minimum width for two full lines, or one compact line
_CLOCK_COLUMN_MIN_WIDTH = 90
_CLOCK_WIDTH = len("59.9m + 59.9m")
_AGENT_CLOCK_WIDTH = len("? waiting 10.5m + 5.3m")


class RowKey(NamedTuple):
    """The identity of a row. `stream` is None for the project scope."""

    project: str
    stream: str | None


class ListTable(NamedTuple):
    heading: StyledLine
    items: list[ListItem]


class _TableLayout(NamedTuple):
    is_two_line: bool  # a stream takes two lines
    is_compact: bool  # symbols replace labels
    has_merged_clock: bool  # the agent and its clocks share a column
    bar_width: int


def _choose_layout(rows: Sequence[ScopeRow], width: int, height: int) -> _TableLayout:
    """Choose the layout for `width`. A narrow table uses two lines per stream if all `rows` fit in `height`."""
    is_two_line = width < WIDE_LAYOUT_WIDTH and 2 * len(rows) < height
    is_compact = width < (_MEDIUM_LAYOUT_WIDTH if is_two_line else WIDE_LAYOUT_WIDTH)
    is_medium_width = _MEDIUM_LAYOUT_WIDTH <= width < _CLOCK_COLUMN_MIN_WIDTH
    has_merged_clock = is_compact and is_medium_width and any(row.sessions for row in rows)
    return _TableLayout(is_two_line, is_compact, has_merged_clock, 4 if is_compact else 12 if width >= 140 else 8)


def build_stream_table(frame: ProjectFrame, width: int, height: int) -> ListTable:
    rows = frame.active_rows
    layout = _choose_layout(rows, width, height)
    clock_width = _CLOCK_WIDTH * any(row.sessions for row in rows)
    agent_title = f"{_('AGENT')} · {_('CLOCK')}" if layout.has_merged_clock else _("AGENT")
    columns = [
        Column(""),
        Column(_("STREAM"), min_width=14, max_width=28),
        Column(_("GIT")),
        Column(_("PHASE"), drop_order=1),
        Column(_("TASKS")),
        Column(_("NOW"), min_width=12, drop_order=3),
        Column(agent_title, min_width=_AGENT_CLOCK_WIDTH, reserved_width=clock_width * layout.has_merged_clock),
        Column(_("CLOCK"), min_width=_CLOCK_WIDTH, drop_order=2, reserved_width=clock_width),
    ]
    heading, *lines = render_grid(columns, [_render_stream_cells(frame, row, layout) for row in rows], width)
    items = []
    for row, line in zip(rows, lines, strict=True):
        parts = [_render_phase(row), _render_current_work(row), _render_conflicts(row)] if layout.is_two_line else []
        second_line = join_spans(parts, " · ")
        extra_lines = [truncate_line(style_span(" " * 6) + second_line, width)] if second_line else []
        items.append(ListItem([line, *extra_lines], RowKey(frame.handle.id, row.id)))
    return ListTable(heading, items)


def build_project_table(frames: Sequence[ProjectFrame], width: int) -> ListTable:
    columns = [
        Column(""),
        Column(_("PROJECT"), min_width=12, max_width=32),
        Column(_("STREAMS"), drop_order=2, align_right=True),
        Column(_("TASKS")),
        Column(_("AGENTS"), min_width=38),
        Column(_("ACTIVE"), drop_order=3),
        Column(_("DIRECTORY"), min_width=16, drop_order=1),
    ]
    heading, *lines = render_grid(columns, [_render_project_cells(frame, width) for frame in frames], width)
    keys = [RowKey(frame.handle.id, None) for frame in frames]
    return ListTable(heading, [ListItem([line], key) for line, key in zip(lines, keys, strict=True)])


def build_archive_table(frames: Sequence[ProjectFrame], width: int) -> ListTable:
    """Build the table of archived projects and of every project's archived streams."""
    archived_rows = [
        (frame, row)
        for frame in frames
        for row in frame.rows
        if (not row.is_active if row.stream else frame.status == ScopeStatus.ARCHIVED)
    ]
    columns = [
        Column(_("NAME"), min_width=14),
        Column(_("KIND")),
        Column(_("PROJECT"), min_width=8),
        Column(_("ACTIVE"), drop_order=2),
        Column(_("REASON"), min_width=12, drop_order=1),
    ]
    cells = [
        [
            style_span(row.label, "bold"),
            style_span(_("stream") if row.stream else _("project"), "cyan"),
            style_span(frame.name if row.stream else ""),
            _render_age(row.last_activity if row.stream else frame.last_activity),
            dim_text(get_text_field(row.stream.record, "archive_reason") if row.stream else ""),
        ]
        for frame, row in archived_rows
    ]
    heading, *lines = render_grid(columns, cells, width)
    keys = [RowKey(frame.handle.id, row.id) for frame, row in archived_rows]
    return ListTable(heading, [ListItem([line], key) for line, key in zip(lines, keys, strict=True)])


def render_state_counts(rows: Sequence[ScopeRow]) -> StyledLine:
    """Render the number of `rows` in each alert state, and the number of running sessions."""
    counts = Counter(state for row in rows for state in row.alerts)
    counts["running"] = sum(get_display_state(s) == SessionState.RUNNING for row in rows for s in row.sessions)
    return join_spans((render_state_label(s, counts[s]) for s in (*ALERT_STATES, "running") if counts[s]), "  ")


def render_git_state(row: ScopeRow, *, is_short: bool = False) -> StyledLine:
    overview = row.overview
    states = {True: "*", False: ""} if is_short else {True: "dirty", False: "clean"}
    state = "" if row.dirty is None else states[row.dirty]
    style = "yellow" if row.dirty else "dim"
    if not overview:
        return style_span(translate_git_state(state), style)
    match primary_state := overview._replace(dirty=bool(row.dirty)).states[0]:
        case StreamState.ARCHIVED:
            return dim_text(translate_git_state(primary_state))
        case overview.problem:
            return style_span(translate_git_state(primary_state), "bold red")
        case StreamState.SHARED | StreamState.PENDING:
            state, style = primary_state, "dim"
        case StreamState.MERGED:
            state, style = primary_state, "green"
    ahead = f"↑{overview.ahead}" if overview.ahead and not overview.merged else ""
    behind = f"↓{overview.behind}" if overview.behind and not overview.merged else ""
    conflict_mark = style_span("≠" if overview.conflicts else "", "bold red")
    counts = style_span(ahead, "cyan") + style_span(behind, "magenta")
    parts = [style_span(translate_git_state(state), style), counts, conflict_mark]
    return join_spans(parts, "" if is_short and len(state) < 2 else " ")


def _format_row_clock(frame: ProjectFrame, row: ScopeRow) -> str:
    user_settings, session = frame.handle.settings, row.primary_session
    if session and (session.is_active or session.state == SessionState.IDLE):
        return format_session_clock(session, user_settings)
    if not row.last_activity or not user_settings.get(settings.CLOCK_ENABLED):
        return ""
    return format_clocks(clock.parse_iso(row.last_activity), None, user_settings)


def _render_stream_cells(frame: ProjectFrame, row: ScopeRow, layout: _TableLayout) -> list[StyledLine]:
    is_two_line, is_compact, has_merged_clock, bar_width = layout
    stream, progress = row.stream, row.progress
    agent, clocks = _render_agent_state(row, is_short=has_merged_clock), dim_text(_format_row_clock(frame, row))
    symbol = "⌂" if not stream else "★" if stream.pinned else " "
    work_parts = [] if is_two_line else [_render_current_work(row, is_short=is_compact), _render_conflicts(row)]
    return [
        render_alert_badge(row.alerts),
        style_span(f"{symbol} ", "yellow" if stream else "cyan") + style_span(row.label, "bold"),
        render_git_state(row, is_short=is_compact),
        () if is_two_line else _render_phase(row),
        _render_progress(progress.done, progress.total, bar_width) if progress else (),
        join_spans(work_parts, " · "),
        *((join_spans([agent, clocks]), ()) if has_merged_clock else (agent, clocks)),
    ]


def _render_project_cells(frame: ProjectFrame, width: int) -> list[StyledLine]:
    rows = frame.active_rows
    # Streams inherit the project's task files, so count each file once, using the copy with the most tasks done.
    by_done_count = sorted((row.progress for row in rows if row.progress), key=lambda p: p.done)
    per_file = {progress.file: progress for progress in by_done_count}.values()
    done, total = sum(p.done for p in per_file), sum(p.total for p in per_file)
    status = _("paused") if frame.paused else "" if frame.is_present else _("missing")
    return [
        render_alert_badge([state for state in ALERT_STATES if any(state in row.alerts for row in rows)]),
        style_span("★ " if frame.pinned else "  ", "yellow")
        + join_spans([style_span(frame.name, "bold"), style_span(status and f"({status})", "yellow")]),
        style_span(str(len(rows) - 1)),
        _render_progress(done, total, 8 if width >= WIDE_LAYOUT_WIDTH else 4),
        render_state_counts(rows),
        _render_age(frame.last_activity),
        dim_text(frame.handle.root),
    ]


def _render_age(timestamp: str | None) -> StyledLine:
    return dim_text(format_relative_time(timestamp) if timestamp else "")


def _render_phase(row: ScopeRow) -> StyledLine:
    return style_span(translate_phase(row.phase.kind) if row.phase.kind != NO_PHASE else "", "magenta")


def _render_progress(done: int, total: int, width: int) -> StyledLine:
    return render_progress_bar(done, total, width) + style_span(f" {done}/{total}") if total else ()


def _render_current_work(row: ScopeRow, *, is_short: bool = False) -> StyledLine:
    progress = row.progress
    task = render_task(progress.current) if progress and progress.current else ()
    if row.blocker:
        label = render_state_symbol("blocked") if is_short else render_state_label("blocked") + style_span(":", "red")
        return join_spans([join_spans([label, style_span(row.blocker.blocker_text, "red")]), task], " · ")
    if progress and progress.total and not task:
        return style_span(_("All tasks are done"), "green")
    return task or dim_text(row.stream.purpose if row.stream else "")


def _render_conflicts(row: ScopeRow) -> StyledLine:
    names = row.overview.conflicts if row.overview else []
    return style_span(f"≠ {', '.join(names)}", "red") if names else ()


def _render_agent_state(row: ScopeRow, *, is_short: bool) -> StyledLine:
    """Render the primary session's state. With `is_short`, only alert states have a label."""
    if not (session := row.primary_session):
        return ()
    state, totals = get_display_state(session), sum_agent_totals(row.agents)
    label = render_state_symbol(state) if is_short and state not in ALERT_STATES else render_state_label(state)
    active_count = totals.running + totals.waiting
    return join_spans([label, style_span(f"+{active_count}" if active_count else "", "cyan")])
