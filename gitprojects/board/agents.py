"""The sub-agent table, and notifications of sub-agents that start or finish."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitprojects import clock
from gitprojects.board.formatting import format_token_label, render_state_label, render_state_symbol, render_totals
from gitprojects.board.lines import Column, StyledLine, dim_text, join_spans, render_grid, style_span, truncate_line
from gitprojects.board.model import ProjectFrame, ScopeRow
from gitprojects.core.model.labels import translate_state
from gitprojects.core.model.settings import Settings
from gitprojects.core.sessions.clocks import format_clock_duration
from gitprojects.core.sessions.enums import SessionState, TurnOutcome
from gitprojects.core.sessions.session import Agent, sum_agent_totals
from gitprojects.core.sessions.status_line import format_token_count
from gitprojects.i18n import _

_WIDE_LAYOUT_WIDTH = 110  # columns; below this, each agent takes two lines
_AgentKey = tuple[str, str, str]  # project, session and agent ids


class AgentNotification(NamedTuple):
    title: str
    text: str
    is_error: bool = False


def render_agent_table(row: ScopeRow, settings: Settings, width: int) -> list[StyledLine]:
    """Render the sub-agents of `row` grouped by state (running, waiting, done), followed by their totals."""
    agents, is_wide = row.agents, width >= _WIDE_LAYOUT_WIDTH
    columns = [
        Column(_("SUB-AGENT"), min_width=12, max_width=36),
        Column(_("TYPE"), min_width=8),
        Column(_("MODEL"), min_width=10),
        Column(_("IN"), align_right=True),
        Column(_("OUT"), align_right=True),
        Column(_("REQUESTS"), align_right=True),
        Column(_("TOOLS"), align_right=True),
        Column(_("TIME"), reserved_width=5, align_right=True),
        Column(_("LAST ACTION"), min_width=10),
    ]
    heading, *table = render_grid(columns, [_render_agent_cells(agent, settings, is_wide) for agent in agents], width)
    lines = [heading]
    for state in (SessionState.RUNNING, SessionState.WAITING, SessionState.DONE):
        group = [pair for pair in zip(agents, table, strict=True) if pair[0].state == state]
        lines += [render_state_label(state, len(group))] if group else []
        for agent, line in group:
            lines += [line] if is_wide else [line, _render_second_line(agent, width)]
    return [*lines, render_totals(sum_agent_totals(agents))]


def iter_agent_notifications(
    old_frames: Sequence[ProjectFrame], new_frames: Sequence[ProjectFrame]
) -> Iterator[AgentNotification]:
    """Yield a notification for each sub-agent that started or finished between `old_frames` and `new_frames`."""
    project_ids = {frame.handle.id for frame in old_frames}
    states = {key: agent.state for key, _frame, _row, agent in _iter_agents(old_frames)}
    for key, frame, row, agent in _iter_agents(new_frames):
        old_state = states.get(key)
        # Do not report old events of a project or session that has just become visible again.
        is_stale = frame.handle.id not in project_ids or clock.get_time() - agent.last_activity > clock.MINUTE
        if is_stale or old_state == agent.state:
            continue
        if agent.state != SessionState.DONE and old_state in (None, SessionState.DONE):
            yield AgentNotification(row.label, _("{agent} started").format(agent=agent.name))
        elif agent.state == SessionState.DONE:
            duration = format_clock_duration(agent.elapsed, frame.handle.settings)
            outcome = translate_state(_get_outcome(agent))
            text = f"{agent.name}: {outcome} · {format_token_label(agent.tokens)} · {duration}"
            yield AgentNotification(row.label, text, agent.outcome == TurnOutcome.FAILED)


def _iter_agents(frames: Sequence[ProjectFrame]) -> Iterator[tuple[_AgentKey, ProjectFrame, ScopeRow, Agent]]:
    for frame in frames:
        for row in frame.rows:
            for session in row.sessions:
                for agent in session.agents:
                    yield (frame.handle.id, session.id, agent.id), frame, row, agent


def _get_outcome(agent: Agent) -> str:
    return agent.state if agent.outcome in (None, TurnOutcome.OK) else str(agent.outcome)


def _render_model(agent: Agent) -> StyledLine:
    return join_spans([dim_text(agent.model), dim_text(agent.effort)])


def _render_agent_cells(agent: Agent, settings: Settings, is_wide: bool) -> list[StyledLine]:
    elapsed = agent.elapsed if agent.state == SessionState.DONE else clock.get_time() - agent.started
    outcome = _get_outcome(agent)
    suffix = style_span(f"({translate_state(outcome)})" if outcome != agent.state else "", "red")
    return [
        style_span("  ") + join_spans([render_state_symbol(outcome), style_span(agent.name), suffix]),
        style_span(agent.type, "cyan") if is_wide else (),
        _render_model(agent) if is_wide else (),
        style_span(format_token_count(agent.tokens_in)),
        style_span(format_token_count(agent.tokens_out)),
        style_span(str(agent.requests)),
        style_span(str(agent.tool_calls)),
        style_span(format_clock_duration(elapsed, settings)),
        dim_text(agent.last_action) if is_wide else (),
    ]


def _render_second_line(agent: Agent, width: int) -> StyledLine:
    parts = [style_span(agent.type, "cyan"), _render_model(agent), dim_text(agent.last_action)]
    return truncate_line(style_span("    ") + join_spans(parts, " · "), width)
