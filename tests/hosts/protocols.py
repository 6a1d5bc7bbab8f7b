"""Encode a TextReply or ToolCall as the streamed events of each wire protocol."""

import json
from uuid import uuid4

from tests.hosts.steps import TextReply


def generate_id(prefix):
    return f"{prefix}_{uuid4().hex}"


def encode_anthropic_message(reply, model):
    if isinstance(reply, TextReply):
        block, stop_reason = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": reply.text}
    else:
        block = {"type": "tool_use", "id": generate_id("toolu"), "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        stop_reason = "tool_use"
    usage = {
        "input_tokens": reply.usage.input,
        "output_tokens": reply.usage.output,
        "cache_read_input_tokens": reply.usage.cached,
        "cache_creation_input_tokens": 0,
    }
    message = {"id": generate_id("msg"), "type": "message", "role": "assistant", "model": model}
    return encode_sse_events(
        message_start={"message": {**message, "content": [], "usage": usage}},
        content_block_start={"index": 0, "content_block": block},
        content_block_delta={"index": 0, "delta": delta},
        content_block_stop={"index": 0},
        message_delta={"delta": {"stop_reason": stop_reason}, "usage": usage},
        message_stop={},
    )


def encode_openai_response(reply, model):
    if isinstance(reply, TextReply):
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "id": generate_id("msg"), "role": "assistant", "content": content}
    else:
        item = {"call_id": generate_id("call"), "name": reply.tool, "namespace": reply.namespace}
        if isinstance(reply.arguments, str):
            item.update(type="custom_tool_call", input=reply.arguments)
        else:
            item.update(type="function_call", arguments=json.dumps(reply.arguments))
    usage = {
        "input_tokens": reply.usage.input + reply.usage.cached,
        "input_tokens_details": {"cached_tokens": reply.usage.cached},
        "output_tokens": reply.usage.output,
        "total_tokens": reply.usage.total,
    }
    response = {"id": generate_id("resp"), "model": model}
    events = {
        "response.created": {"response": response},
        "response.output_item.done": {"item": item},
        "response.completed": {"response": {**response, "usage": usage}},
    }
    return encode_sse_events(**events)


def encode_openai_chat(reply, model):
    if isinstance(reply, TextReply):
        delta, finish_reason = {"content": reply.text}, "stop"
    else:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": generate_id("call"), "type": "function", "function": function}
        delta, finish_reason = {"tool_calls": [call]}, "tool_calls"
    usage = {
        "prompt_tokens": reply.usage.input + reply.usage.cached,
        "prompt_tokens_details": {"cached_tokens": reply.usage.cached},
        "completion_tokens": reply.usage.output,
        "total_tokens": reply.usage.total,
    }
    common_fields = {"id": generate_id("chat"), "model": model}
    chunks = [
        {**common_fields, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {**common_fields, "choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}], "usage": usage},
    ]
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])


def encode_sse_events(**events):
    return "".join(
        f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n" for name, fields in events.items()
    )


ENDPOINTS = {
    "/v1/messages": encode_anthropic_message,
    "/v1/responses": encode_openai_response,
    "/v1/chat/completions": encode_openai_chat,
}
