"""A stdio transport that completes pending requests before it closes.

At EOF the SDK cancels running calls. A script that pipes in its requests would get "connection closed" for an entry
that was in fact written.
"""

from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

_DRAIN_TIMEOUT_SECONDS = 30


async def serve_stdio(server: Server[Any]) -> None:
    request_writer, request_reader = anyio.create_memory_object_stream[SessionMessage | Exception]()
    response_writer, response_reader = anyio.create_memory_object_stream[SessionMessage]()
    pending_ids: set[object] = set()

    async def forward_requests(input_stream: Any) -> None:
        async with request_writer:
            async for item in input_stream:
                message = getattr(item, "message", None)
                if isinstance(message, types.JSONRPCRequest):
                    pending_ids.add(message.id)
                elif getattr(message, "method", None) == "notifications/cancelled":
                    pending_ids.clear()  # a cancelled request gets no response, and its client is interactive
                await request_writer.send(item)
            with anyio.move_on_after(_DRAIN_TIMEOUT_SECONDS):
                while pending_ids:
                    await anyio.sleep(0.01)

    async def forward_responses(output_stream: Any) -> None:
        async with output_stream:
            async for item in response_reader:
                await output_stream.send(item)
                pending_ids.discard(getattr(item.message, "id", None))

    async with stdio_server() as (input_stream, output_stream), anyio.create_task_group() as group:
        group.start_soon(forward_requests, input_stream)
        group.start_soon(forward_responses, output_stream)
        async with response_writer:
            await server.run(request_reader, response_writer, server.create_initialization_options())
