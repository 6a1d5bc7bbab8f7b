"""The smallest MCP server, to test the harness without the product."""

import json
import sys


def handle_request(method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "echo", "version": "1"},
        }
    if method == "tools/list":
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        return {"tools": [{"name": "shout", "description": "Shout", "inputSchema": schema}]}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": params["arguments"]["text"].upper()}]}
    return None


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            result = handle_request(message["method"], message.get("params"))
            error_body = {"error": {"code": -32601, "message": "Method not found"}}
            response_body = {"result": result} if result else error_body
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **response_body}), flush=True)
