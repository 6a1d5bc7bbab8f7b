"""The `mcp` command."""

import click

from gitprojects.core.model.project_lookup import get_current_directory
from gitprojects.errors import scope_options
from gitprojects.ui.command import SECTION_AGENTS, Command
lazy from gitprojects.agents.mcp.scope import ScopeResolver
lazy from gitprojects.agents.mcp.server import run_mcp_server


@click.command("mcp", cls=Command, help_section=SECTION_AGENTS, examples=["mcp", "--project shop mcp"])
@click.pass_context
def serve_mcp_command(ctx: click.Context) -> None:
    """Serve the worklog, plans and tasks to an agent, over stdio.

    'agent install' sets this up; any other MCP client can run it too. A call acts on the scope
    that owns its session, else on that of the directory in which the server was started.
    """
    project, stream = (ctx.meta.get(f"scope.{name}") for name in ("project", "stream"))
    no_stream = ctx.meta.get("scope.no_stream", False)
    scope_options.set(frozendict())  # each tool call resolves its own scope
    run_mcp_server(ScopeResolver(get_current_directory(), project, stream, no_stream))
