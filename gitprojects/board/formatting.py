"""Rendering of states, tasks and counts. Each state has a symbol and a label, so none depends on color."""

from gitprojects.board.lines import StyledLine, dim_text, join_spans, style_span
from gitprojects.core.model.labels import translate_state
from gitprojects.core.sessions.session import AgentTotals
from gitprojects.core.sessions.status_line import format_token_count
from gitprojects.core.tasks.parse import Task
from gitprojects.core.tasks.progress import TaskProgress
from gitprojects.i18n import _, ngettext
from gitprojects.ui.tasks import get_filled_width

_STATE_STYLES = frozendict(
    waiting=("?", "bold yellow"),
    stalled=("!", "bold red"),
    failed=("✗", "bold red"),
    blocked=("■", "bold red"),
    running=("●", "green"),
    interrupted=("⋯", "yellow"),
    done=("✓", "dim"),
)


def render_state_symbol(state: str) -> StyledLine:
    return style_span(*_STATE_STYLES.get(state, ("○", "dim")))


def render_state_label(state: str, count: int | None = None) -> StyledLine:
    symbol, style = _STATE_STYLES.get(state, ("○", "dim"))
    return style_span(f"{symbol} {'' if count is None else f'{count} '}{translate_state(state)}", style)


def render_alert_badge(alerts: list[str]) -> StyledLine:
    """Render the badge for the most urgent of `alerts`, or a space if there are none."""
    if not alerts:
        return style_span(" ")
    symbol, style = _STATE_STYLES[alerts[0]]
    return style_span(symbol if alerts[0] == "waiting" else "!", f"{style} reverse")


def translate_git_state(state: str) -> str:
    return {
        "clean": _("clean"),
        "dirty": _("dirty"),
        "merged": _("merged"),
        "shared": _("shared"),
        "pending": _("pending"),
        "archived": _("archived"),
        "missing": _("missing"),
        "broken": _("broken"),
        "half-made": _("half-made"),
        "no branch": _("no branch"),
        "no base": _("no base"),
    }.get(state, state)


def render_progress_bar(done: int, total: int, width: int) -> StyledLine:
    filled_width = get_filled_width(done, total, width)
    return style_span("━" * filled_width, "green") + dim_text("┄" * (width - filled_width))


def render_task(task: Task, style: str = "") -> StyledLine:
    return join_spans([style_span(task.id, style or "yellow"), style_span(task.title, style)])


def render_task_source(progress: TaskProgress) -> StyledLine:
    """Render whether the current task was declared or inferred."""
    return style_span(_("(declared)"), "green") if progress.is_declared else dim_text(_("(a guess)"))


def format_token_label(count: int) -> str:
    return _("{count} tok").format(count=format_token_count(count))


def render_totals(totals: AgentTotals) -> StyledLine:
    parts = [
        format_token_label(totals.tokens),
        ngettext("{count} request", "{count} requests", totals.requests).format(count=totals.requests),
        ngettext("{count} tool call", "{count} tool calls", totals.tool_calls).format(count=totals.tool_calls),
    ]
    return join_spans([style_span(_("Total"), "bold"), join_spans(map(style_span, parts), " · ")], "  ")
