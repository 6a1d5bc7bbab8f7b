"""A model server on loopback that sends scripted replies and records every request."""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.hosts.protocols import ENDPOINTS
from tests.hosts.request import ModelRequest
from tests.hosts.steps import ErrorReply, TextReply

SUMMARY = "Scripted summary of the earlier conversation."


def build_agent_prompt(agent):
    """Return the prompt for sub-agent `agent`. The server selects the script by this text."""
    return f"Act as the scripted sub-agent ({agent})."


class MockModelServer:
    def __init__(self, listener):
        self.requests = []
        self._scripts = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        # The caller creates the socket, because it may belong to another network namespace.
        self._server = ThreadingHTTPServer(listener.getsockname(), ModelRequestHandler, bind_and_activate=False)
        self._server.socket.close()
        self._server.socket = listener
        self._server.model = self
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def set_script(self, replies, agent=None):
        """Queue `replies` (TextReply, ToolCall or ErrorReply) for `agent`. Later requests get the text "Done."."""
        with self._lock:
            self._scripts[agent] = deque(replies)

    def handle_request(self, body):
        request = ModelRequest(body)
        with self._lock:
            agents = (name for name in self._scripts if build_agent_prompt(name) in request.user_text)
            request.agent = next(agents, None)
            self.requests.append(request)
            reply = self._get_next_reply(request)
        self._closed.wait(reply.delay)
        return reply

    def _get_next_reply(self, request):
        if request.kind == "compaction":
            return TextReply(f"<summary>{SUMMARY}</summary>")  # Without the tags Claude Code asks again.
        if request.kind == "aside":
            return TextReply("Scripted title")
        script = self._scripts.get(request.agent)
        if not script:
            return TextReply("Done.")
        return script[0] if isinstance(script[0], ErrorReply) else script.popleft()

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


class ModelRequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        encode = ENDPOINTS.get(urlsplit(self.path).path)
        if not encode:
            self.do_GET()
            return
        body = json.loads(data)
        reply = self.server.model.handle_request(body)
        if isinstance(reply, ErrorReply):
            error = {"type": "invalid_request_error", "message": "Scripted failure."}
            self.send(reply.status, json.dumps({"type": "error", "error": error}))
        else:
            self.send(200, encode(reply, body["model"]), "text/event-stream")

    def do_GET(self):
        self.send(404, "{}")

    def send(self, status, text, content_type="application/json"):
        with suppress(ConnectionError):  # An interrupted host closes the connection.
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
