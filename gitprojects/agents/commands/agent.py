"""The `agent` command group."""

import json
import sys

import click

from gitprojects.core.model.settings import AUTO_OPEN, read_settings
from gitprojects.core.sessions.event import HOSTS
from gitprojects.errors import UsageError
from gitprojects.i18n import _
from gitprojects.text import flatten_text
from gitprojects.ui.command import SECTION_AGENTS, Group
from gitprojects.ui.output import format_table, print_json, print_lines
from gitprojects.ui.usage import TranslatedChoice
lazy from gitprojects.agents import hook
lazy from gitprojects.agents.install import hosts
lazy from gitprojects.agents.palette import build_palette_view

host_argument = click.argument("host", metavar="HOST", type=TranslatedChoice(HOSTS, case_sensitive=False))


@click.group("agent", cls=Group, help_section=SECTION_AGENTS, scoped=False, examples=["agent install claude"])
def agent_group() -> None:
    """Connect Claude Code, Codex or OpenCode."""


@agent_group.command("install", scoped=False, examples=["agent install codex"])
@host_argument
def install_host_command(host: str) -> None:
    """Set up a host's hooks, tools, planner and status line.

    HOST is claude, codex or opencode. This is done once, for your user, and applies to every
    project and worktree. Your own settings, comments and status line are kept.
    """
    settings = read_settings("/")  # user-level settings, not a repository's
    settings.apply_language()
    report = hosts.install_host(host, settings)
    _print_report(report, f"Connected {report.title}", f"{report.title} is already connected")
    if settings.get(AUTO_OPEN):
        print_lines(
            "In a wide tmux window the board opens beside the agent when apply or a sub-agent "
            f"starts; 'git config --global {AUTO_OPEN.key} off' stops that."
        )
    else:
        print_lines(f"{AUTO_OPEN.key} is off, so the board never opens by itself.")


@agent_group.command("uninstall", scoped=False, examples=["agent uninstall codex"])
@host_argument
def uninstall_host_command(host: str) -> None:
    """Remove what 'agent install' added. Your later edits and your stored data are kept."""
    report = hosts.uninstall_host(host)
    _print_report(report, f"Disconnected {report.title}", f"{report.title} is not connected")


@agent_group.command("hook", scoped=False, examples=["agent hook claude < event.json"])
@host_argument
@click.pass_context
def run_hook_command(ctx: click.Context, host: str) -> None:
    """Read one event from a host, as JSON on stdin.

    Hosts run this. Outside a project, while it is paused, and on any failure, it prints nothing
    and exits with 0.
    """
    ctx.exit(hook.main([host]) or 0)


@agent_group.command("view", hidden=True, scoped=False, examples=["agent view < request.json"])
def print_view_command() -> None:
    """Read an OpenCode palette request and print its view, as JSON."""
    try:
        request = json.load(sys.stdin)
    except ValueError, RecursionError:
        raise UsageError(_("the request is not JSON"), hint=_("OpenCode's plugin runs this")) from None
    print_json(build_palette_view(request))


def _print_report(report: hosts.HostInstallReport, changed_message: str, unchanged_message: str) -> None:
    rows = [(change.action, flatten_text(change.path), change.purpose) for change in report.changes]
    print_lines(changed_message if rows else unchanged_message, *(f"  {line}" for line in format_table(rows)))
    print_lines(*map(flatten_text, report.messages))
