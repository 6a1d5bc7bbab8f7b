"""Executes MCP tool calls."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gitprojects import notices
from gitprojects.agents.adapters.payload import SESSION_ARGUMENT
from gitprojects.agents.mcp import plan_tools, task_tool, worklog_tools
from gitprojects.agents.mcp.formatting import format_tool_error
from gitprojects.agents.mcp.scope import ScopeResolver
from gitprojects.agents.mcp.tool import McpTool, ToolArguments, build_value_error
from gitprojects.core.request import open_request
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.text import flatten_text, is_file_name, replace_surrogates

_MAX_NOTICES = 5


class ToolResult(NamedTuple):
    text: str
    is_error: bool


def list_all_tools() -> list[McpTool]:
    return [*worklog_tools.list_worklog_tools(), *plan_tools.list_plan_tools(), task_tool.build_task_tool()]


def execute_tool_call(
    resolver: ScopeResolver, name: str, raw_arguments: ToolArguments, meta: Mapping[str, Any]
) -> ToolResult:
    arguments = dict(raw_arguments)
    # Codex sends the session id in `meta`; for the other hosts, the hook or plugin adds it as an argument.
    session_ids = (meta.get("sessionId"), arguments.pop(SESSION_ARGUMENT, None))
    session = next((value for value in session_ids if isinstance(value, str) and is_file_name(value)), None)
    messages: list[str] = []

    def collect_notice(kind: str, message: str) -> None:
        if kind != "progress" and len(messages) < _MAX_NOTICES:
            text = flatten_text(message)
            messages.append(notices.format_warning(text) if kind == "warning" else _("info: {text}").format(text=text))

    with notices.set_listener(collect_notice):
        try:
            text, is_error = _run_tool(resolver, _find_tool_by_name(name), arguments, session), False
        except (ProjectsError, OSError) as error:
            text, is_error = format_tool_error(convert_to_projects_error(error)), True
        return ToolResult(replace_surrogates("\n".join([text, *messages])), is_error)


def _find_tool_by_name(name: str) -> McpTool:
    tools = {tool.name: tool for tool in list_all_tools()}
    if name not in tools:
        raise build_value_error(_("there is no tool '{name}'").format(name=name), " | ".join(tools))
    return tools[name]


def _run_tool(resolver: ScopeResolver, tool: McpTool, raw_arguments: ToolArguments, session: str | None) -> str:
    arguments = tool.validate_arguments(raw_arguments)
    if tool.is_write_call(arguments):
        scope = resolver.resolve_write_scope(session)
    else:
        scope = resolver.resolve_read_scope(session, arguments.get("project"), arguments.get("stream"))
    with open_request(scope):
        return tool.handler(scope, arguments)
