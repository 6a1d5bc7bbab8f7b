"""The detail view of one scope: problems, task progress, sessions and workspace."""

from collections.abc import Iterator

from gitprojects.board.agents import render_agent_table
from gitprojects.board.formatting import render_progress_bar, render_state_label, render_task, render_task_source
from gitprojects.board.lines import StyledLine, dim_text, join_spans, measure_line, render_fields, style_span, wrap_text
from gitprojects.board.model import ProjectFrame, ScopeRow, get_display_state
from gitprojects.board.tables import render_git_state
from gitprojects.core.model.labels import translate_phase
from gitprojects.core.sessions.clocks import format_session_clock
from gitprojects.core.streams.overview import REPAIRABLE_STATES
from gitprojects.core.tasks.phase import NO_PHASE
from gitprojects.core.tasks.progress import TaskProgress
from gitprojects.i18n import _
from gitprojects.text import flatten_text, truncate_text

_UPCOMING_TASK_COUNT = 3
_LABEL_WIDTH = 14

DetailField = tuple[str, list[StyledLine]]


def render_detail(frame: ProjectFrame, row: ScopeRow, width: int) -> list[StyledLine]:
    value_width = max(8, width - _LABEL_WIDTH)
    fields = [
        *_iter_problem_fields(frame, row, value_width),
        *_iter_progress_fields(row, value_width),
        *_iter_workspace_fields(frame, row, value_width),
    ]
    lines = render_fields(fields, max((measure_line(style_span(label)) for label, _lines in fields), default=0) + 2)
    if row.agents:
        lines += [(), *render_agent_table(row, frame.handle.settings, width)]
    return lines


def format_no_tasks_message(row: ScopeRow) -> str:
    if not row.directory:
        return _("No working directory, so there are no tasks to show")
    return _("No task file; write a tasks.md, or choose one with 'git projects task use'")


def _render_excerpt(text: str, width: int, style: str = "") -> list[StyledLine]:
    """Wrap `text` to `width`, truncated to about three lines."""
    return wrap_text(truncate_text(flatten_text(text[: 8 * width]), 3 * width), width, style)


def _iter_problem_fields(frame: ProjectFrame, row: ScopeRow, width: int) -> Iterator[DetailField]:
    if row.blocker and row.is_active:
        yield _("Blocked"), _render_excerpt(f"{row.blocker.id} {row.blocker.blocker_text}", width, "bold red")
    if row.overview and row.overview.conflicts:
        yield _("Conflicts"), _render_excerpt(", ".join(row.overview.conflicts), width, "red")
    if not frame.is_present:
        message = _("The project directory is missing; run 'git projects init' in its new location")
        yield _("Problem"), wrap_text(message, width, "red")
    elif row.overview and row.overview.problem in REPAIRABLE_STATES:
        yield _("Problem"), wrap_text(_("'git projects doctor --fix' repairs this worktree"), width, "red")


def _iter_progress_fields(row: ScopeRow, width: int) -> Iterator[DetailField]:
    if row.phase.kind != NO_PHASE:
        phase = style_span(translate_phase(row.phase.kind), "bold magenta")
        yield _("Phase"), [join_spans([phase, style_span(row.phase.change)])]
    if progress := row.progress:
        count = style_span(f"{progress.done}/{progress.total}", "bold")
        progress_bar = render_progress_bar(progress.done, progress.total, 20 if width > 80 else 10)
        yield _("Tasks"), [join_spans([progress_bar, count, dim_text(progress.file)])]
        yield from _iter_task_fields(progress)
    elif row.directory:
        yield _("Tasks"), wrap_text(format_no_tasks_message(row), width, "dim")


def _iter_task_fields(progress: TaskProgress) -> Iterator[DetailField]:
    if not progress.current:
        return
    yield _("Current"), [join_spans([render_task_source(progress), render_task(progress.current, "bold")])]
    if upcoming := progress.list_upcoming(_UPCOMING_TASK_COUNT):
        yield _("Next"), [render_task(task) for task in upcoming]


def _iter_workspace_fields(frame: ProjectFrame, row: ScopeRow, width: int) -> Iterator[DetailField]:
    stream, settings = row.stream, frame.handle.settings
    sessions = [s for s in row.sessions if s.is_active] or row.sessions[:1]
    if sessions:
        parts = (
            [render_state_label(get_display_state(s)), style_span(s.host), dim_text(format_session_clock(s, settings))]
            for s in sessions
        )
        yield _("Agent"), [join_spans(part, " · ") for part in parts]
    if row.branch:
        base = dim_text(f"← {stream.base}") if stream and stream.base else ()
        yield _("Branch"), [join_spans([style_span(row.branch, "green"), base, render_git_state(row)])]
    if stream and stream.purpose:
        yield _("Purpose"), _render_excerpt(stream.purpose, width)
    if row.directory:
        yield _("Directory"), [dim_text(row.directory.removeprefix(f"{frame.handle.root}/"))]
