"""Format the status line for a status bar or a shell prompt."""

from typing import Any

from gitprojects.core.model import settings
from gitprojects.core.model.labels import translate_phase
from gitprojects.core.model.scope import Scope, get_calling_session, get_current_scope
from gitprojects.core.model.settings import Settings
from gitprojects.core.sessions.clocks import format_agent_clock, format_scope_clock
from gitprojects.core.sessions.ownership import find_session_scope
from gitprojects.core.sessions.registry import find_primary_session, load_session, replay_spool, resolve_session
from gitprojects.core.sessions.session import AgentTotals, Session
from gitprojects.core.tasks.phase import CHANGES_DIRECTORY, NO_PHASE, Phase, find_phase_task_file, get_phase
from gitprojects.core.tasks.progress import TaskProgress, get_progress
from gitprojects.i18n import _, ngettext
from gitprojects.text import flatten_text, measure_width, truncate_text

_SEPARATOR = " · "
_TASK_SEGMENTS = ("phase", "task", "count")
_AGENT_SEGMENTS = ("running", "waiting", "done", "tokens")
# The order in which segments are dropped when the line is too wide.
_SEGMENT_DROP_ORDER = ("tokens", "done", "task", "phase", "running", "waiting", "count")
_MIN_TASK_WIDTH, _MAX_TASK_WIDTH = 16, 80


def resolve_status_line_scope(directory: str, session_id: str | None) -> Scope | None:
    """Return the scope that owns `session_id`, else that of `directory`; None outside a registered project."""
    project, scope = resolve_session(directory, session_id or "")
    return scope or (get_current_scope(project) if project else None)


def format_status_line(scope: Scope, session: str | None = None, width: int | None = None) -> str:
    """Return the line for the session id `session`, by default the calling session or the latest of `scope`."""
    if not scope.project.settings.get(settings.DISPLAY):
        return ""
    active_session = _select_session(scope, session)
    clock = _format_clock(scope, active_session, session)
    return _fit_segments(_build_segments(*_get_phase_and_progress(scope), active_session, clock), width)


def build_status_line_json(scope: Scope | None, session: str | None, width: int | None) -> dict[str, Any]:
    """Return the line, its source fields and the host's display options. The keys are always the same."""
    config = scope.project.settings if scope else Settings({})
    display_options = {
        "slots": config.get(settings.SLOTS),
        "childSlots": config.get(settings.CHILD_SLOTS),
        "refreshMs": config.get(settings.CLOCK_REFRESH_MS),
    }
    if scope is None:
        null_keys = ("project", "stream", "session", "folder", "state", "phase", "tasks")
        return {"text": "", "clock": "", **display_options, **dict.fromkeys(null_keys)}
    active_session, (phase, progress) = _select_session(scope, session), _get_phase_and_progress(scope)
    is_visible = config.get(settings.DISPLAY)
    clock = _format_clock(scope, active_session, session) if is_visible else ""
    return {
        "text": _fit_segments(_build_segments(phase, progress, active_session, clock), width) if is_visible else "",
        "clock": clock,
        **display_options,
        "project": scope.project.to_json(),
        "stream": scope.stream.to_json() if scope.stream else None,
        "session": active_session.id if active_session else session,
        "folder": scope.directory,
        "state": active_session.state if active_session else None,
        "phase": phase.to_json(),
        "tasks": progress.to_json() if progress else None,
    }


def format_token_count(count: int) -> str:
    """Format `count` as, for example, `465`, `1.2k`, `86k` or `1.4M`."""
    if count < 1000:
        return str(count)
    value, unit = (count / 1000, "k") if count < 999_500 else (count / 1_000_000, "M")
    return f"{value:.{1 if value < 10 else 0}f}".removesuffix(".0") + unit


def _get_phase_and_progress(scope: Scope) -> tuple[Phase, TaskProgress | None]:
    """Return the phase and progress of `scope`. Omit another change's progress, since the line names no file."""
    phase = get_phase(scope)
    progress = get_progress(scope, find_phase_task_file(scope, phase))
    file = progress.file if progress else ""
    is_other_change = phase.change and file.startswith(CHANGES_DIRECTORY) and f"/{phase.change}/" not in file
    return phase, None if is_other_change else progress


def _select_session(scope: Scope, session_id: str | None) -> Session | None:
    requested_id = session_id or get_calling_session()
    project = scope.project
    owner = find_session_scope(project, requested_id, replay_spool(project)) if requested_id else None
    if owner and owner.session and owner.id == scope.id:
        return load_session(owner, owner.session)
    # A session that has not reported yet must not show another's clocks.
    return None if session_id else find_primary_session(scope)


def _format_clock(scope: Scope, active_session: Session | None, session_id: str | None) -> str:
    for agent in active_session.agents if active_session else ():
        if agent.id == session_id:
            return format_agent_clock(agent, scope.project.settings)
    return format_scope_clock(scope, active_session)


def _build_segments(phase: Phase, progress: TaskProgress | None, session: Session | None, clock: str) -> dict[str, str]:
    segments = {}
    if phase.kind != NO_PHASE:
        segments["phase"] = flatten_text(f"{translate_phase(phase.kind)} {phase.change or ''}")
    if progress and (task := progress.current):
        segments["task"] = truncate_text(flatten_text(task.label), _MAX_TASK_WIDTH)
    if progress and progress.total:
        segments["count"] = f"{progress.done}/{progress.total}"
    if session:
        segments |= _build_agent_segments(session.totals)
    return {key: text for key, text in {**segments, "clock": clock}.items() if text}


def _build_agent_segments(totals: AgentTotals) -> dict[str, str]:
    running_template = ngettext("{count} agent running", "{count} agents running", totals.running)
    counters = {
        "running": (totals.running, running_template),
        "waiting": (totals.waiting, _("{count} waiting")),
        "done": (totals.done, _("{count} done")),
    }
    segments = {key: template.format(count=count) for key, (count, template) in counters.items() if count}
    if totals.tokens:
        segments["tokens"] = _("{count} tok").format(count=format_token_count(totals.tokens))
    return segments


def _fit_segments(segments: dict[str, str], width: int | None) -> str:
    if width is None:
        return _join_segments(segments)
    for key in _SEGMENT_DROP_ORDER:
        excess = measure_width(_join_segments(segments)) - width
        if excess <= 0:
            break
        if (available_width := measure_width(segments.get("task", "")) - excess) >= _MIN_TASK_WIDTH:
            segments["task"] = truncate_text(segments["task"], available_width)
            break
        if len(segments) > 1:
            segments.pop(key, None)
    return truncate_text(_join_segments(segments), width)


def _join_segments(segments: dict[str, str]) -> str:
    prefixed = dict(segments)
    for symbol, group in (("⧉", _TASK_SEGMENTS), ("⚇", _AGENT_SEGMENTS)):
        if first_key := next((key for key in group if key in segments), None):
            prefixed[first_key] = f"{symbol} {segments[first_key]}"
    return _SEPARATOR.join(prefixed.values())
