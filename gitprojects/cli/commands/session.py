"""The `session` commands."""

from collections.abc import Sequence

import click

from gitprojects import posix
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.settings import Settings
from gitprojects.core.model.stream import list_streams
from gitprojects.core.sessions.enums import TurnOutcome
from gitprojects.core.sessions.event import HOSTS
from gitprojects.errors import CommandHint
from gitprojects.i18n import _, ngettext
from gitprojects.text import flatten_text, format_count, truncate_text
from gitprojects.ui.command import SECTION_AGENTS, Command, Group, all_option, json_option
from gitprojects.ui.completion import build_completer
from gitprojects.ui.context import open_read_scope, open_write_scope
from gitprojects.ui.output import format_table, print_hint, print_json, print_lines, print_stderr, style_text
from gitprojects.ui.usage import TranslatedChoice
lazy from gitprojects.core.launch import prepare_new_session, prepare_resumed_session
lazy from gitprojects.core.sessions.clocks import format_clock_duration, format_session_clock
lazy from gitprojects.core.sessions.registry import clear_finished_agents, list_sessions
lazy from gitprojects.core.sessions.session import Agent, Session
lazy from gitprojects.core.sessions.status_line import format_token_count

_HOST_ARGUMENTS_KEY = "session.extra"
_STATE_COLORS = frozendict({"running": "green", "waiting": "yellow", "stalled": "red", "failed": "red"})
_MAX_NAME_WIDTH = 32

_complete_sessions = build_completer(lambda scope: [(s.id, f"{s.host}, {s.state}") for s in list_sessions(scope)])
_all_option = all_option("all_scopes", "The project and all its streams.")


class _HostCommand(Command):
    """A command that passes everything after `--` to the host, even if its optional argument is omitted."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_HOST_ARGUMENTS_KEY] = tuple(args[end + 1 :])
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS...]"]


@click.group("session", cls=Group, help_section=SECTION_AGENTS, examples=["session list", "session new claude"])
def session_group() -> None:
    """See, start and resume agent sessions.

    A session is one conversation in Claude Code, Codex or OpenCode. It belongs permanently to the
    project or stream in which it began.
    """


@session_group.command("list", examples=["session list", "session list --all --json"])
@_all_option
@json_option
def list_sessions_command(all_scopes: bool, as_json: bool) -> None:
    """List this scope's sessions and their sub-agents, the latest first."""
    scope = open_read_scope()
    sessions = [session for member_scope in _list_scopes(scope, all_scopes) for session in list_sessions(member_scope)]
    sessions.sort(key=lambda session: session.last_event, reverse=True)
    if as_json:
        print_json([session.to_json() for session in sessions])
    elif sessions:
        print_lines(*_format_sessions(sessions, scope.project.settings, all_scopes))
    else:
        print_stderr(_("No sessions in '{name}'").format(name=scope.project.name if all_scopes else scope.name))
        print_hint(CommandHint(_("after 'git projects agent install HOST', start one with {command}"), "session new"))


@session_group.command(
    "new", cls=_HostCommand, examples=["session new", "--stream add-auth session new claude -- --model opus"]
)
@click.argument("host", required=False, metavar="[HOST]", type=TranslatedChoice(HOSTS))
def start_session_command(host: str | None) -> None:
    """Start a host in this scope's directory.

    HOST is claude, codex or opencode; the default is the one last used here, or the only one
    installed. A pending worktree is created first. ARGS go to the host.
    """
    host_arguments = click.get_current_context().meta[_HOST_ARGUMENTS_KEY]
    posix.exec_command(*prepare_new_session(open_write_scope(), host, host_arguments))


@session_group.command("resume", cls=_HostCommand, examples=["session resume", "session resume 5a3d"])
@click.argument("session", required=False, metavar="[ID]", shell_complete=_complete_sessions)
def resume_session_command(session: str | None) -> None:
    """Go back to a session, in the directory of its owner.

    ID is any session of the project, or a unique prefix; the default is this scope's latest.
    ARGS go to the host.
    """
    host_arguments = click.get_current_context().meta[_HOST_ARGUMENTS_KEY]
    posix.exec_command(*prepare_resumed_session(open_read_scope(), session, host_arguments))


@session_group.command("clear", examples=["session clear"])
@_all_option
def clear_agents_command(all_scopes: bool) -> None:
    """Drop the finished sub-agents of this scope's sessions."""
    count = sum(map(clear_finished_agents, _list_scopes(open_read_scope(), all_scopes)))
    template = ngettext("Dropped {count} finished sub-agent", "Dropped {count} finished sub-agents", count)
    print_stderr(template.format(count=count))


def _list_scopes(scope: Scope, all_scopes: bool) -> list[Scope]:
    if not all_scopes:
        return [scope]
    return [Scope(scope.project, stream) for stream in (None, *list_streams(scope.project))]


def _format_sessions(sessions: Sequence[Session], settings: Settings, show_stream: bool) -> list[str]:
    rows = [
        (
            style_text(flatten_text(session.id), "yellow"),
            flatten_text(session.host),
            flatten_text(session.stream or "-") if show_stream else "",
            _format_state(session.state, session.outcome),
            format_session_clock(session, settings),
        )
        for session in sessions
    ]
    lines = []
    for session, line in zip(sessions, format_table(rows), strict=True):
        agent_lines = format_table([_build_agent_row(agent, settings) for agent in session.agents])
        lines += [line, *(f"  {agent}" for agent in agent_lines)]
    return lines


def _build_agent_row(agent: Agent, settings: Settings) -> tuple[str, ...]:
    description = " ".join(filter(None, (agent.type, agent.model, agent.effort)))
    return (
        truncate_text(flatten_text(agent.name), _MAX_NAME_WIDTH),
        _format_state(agent.state, agent.outcome),
        style_text(flatten_text(description), dim=True),
        f"{format_token_count(agent.tokens_in)} in, {format_token_count(agent.tokens_out)} out",
        format_count(agent.requests, "request"),
        format_count(agent.tool_calls, "tool call"),
        format_clock_duration(agent.elapsed, settings),
        style_text(flatten_text(agent.last_action or ""), dim=True),
    )


def _format_state(state: str, outcome: str | None) -> str:
    label = state if outcome in (None, TurnOutcome.OK) else f"{state}, {outcome}"
    return style_text(label, _STATE_COLORS.get(state) or _STATE_COLORS.get(outcome or ""))
