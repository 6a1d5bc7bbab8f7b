"""The MCP request handlers. The SDK's low-level server allows schemas much smaller than generated ones."""

import asyncio
import json
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from gitprojects import __version__
from gitprojects.agents.adapters.payload import SERVER_NAME
from gitprojects.agents.mcp.calls import execute_tool_call, list_all_tools
from gitprojects.agents.mcp.footer import FOOTER_META, FOOTER_TOOL, FOOTER_URI, build_footer
from gitprojects.agents.mcp.scope import ScopeResolver
from gitprojects.agents.mcp.tool import McpTool
from gitprojects.agents.mcp.transport import serve_stdio
from gitprojects.core.model.settings import read_settings
from gitprojects.i18n import _

McpContext = ServerRequestContext[Any]

_JSON_MIME_TYPE = "application/json"


def run_mcp_server(resolver: ScopeResolver) -> None:
    read_settings(resolver.directory).apply_language()
    asyncio.run(serve_stdio(_build_server(resolver)))


def _build_server(resolver: ScopeResolver) -> Server[Any]:
    async def list_tools(ctx: McpContext, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_build_tool_definition(tool) for tool in list_all_tools()])

    async def call_tool(ctx: McpContext, params: types.CallToolRequestParams) -> types.CallToolResult:
        arguments, meta = params.arguments or {}, ctx.meta or {}
        text, is_error = await asyncio.to_thread(execute_tool_call, resolver, params.name, arguments, meta)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    async def list_resources(ctx: McpContext, params: object) -> types.ListResourcesResult:
        # The footer is omitted, because Codex offers listed resources to the model.
        return types.ListResourcesResult(resources=[])

    async def read_resource(ctx: McpContext, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if params.uri != FOOTER_URI:
            raise MCPError(types.INVALID_PARAMS, _("the only resource is {uri}").format(uri=FOOTER_URI))
        tree = await asyncio.to_thread(build_footer, ctx.meta or {}, resolver.directory)
        content = types.TextResourceContents(uri=FOOTER_URI, mime_type=_JSON_MIME_TYPE, text=json.dumps(tree))
        return types.ReadResourceResult(contents=[content])

    return Server(
        SERVER_NAME,
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_read_resource=read_resource,
    )


def _build_tool_definition(tool: McpTool) -> types.Tool:
    is_provider = tool.name == FOOTER_TOOL
    return types.Tool(
        name=tool.name,
        title="git projects" if is_provider else None,  # the label in Codex's /statusline
        description=tool.description,
        input_schema=tool.schema,
        annotations=None if tool.is_mutating else types.ToolAnnotations(read_only_hint=True),
        _meta=FOOTER_META if is_provider else None,
    )
