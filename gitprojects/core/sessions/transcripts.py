"""Read the data that only a host's transcript contains. The host defines the format, so any field may be absent."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

lazy from gitprojects.store.state_types import AgentRow

_TAIL_BYTES = 32 * 1024
_MAX_TRACKED_REQUESTS = 8
_CLAUDE_INPUT_KEYS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_FORMAT_ERRORS = (ValueError, KeyError, TypeError, AttributeError)


def record_request_usage(agent: AgentRow, request_id: str, tokens_in: int, tokens_out: int) -> None:
    """Add a request to the totals of `agent`. A repeated `request_id` replaces its earlier counts."""
    usage_by_request = agent.setdefault("counted", {})
    previous = usage_by_request.pop(request_id, None)
    agent["tokens_in"] = agent.get("tokens_in", 0) + tokens_in - (previous[0] if previous else 0)
    agent["tokens_out"] = agent.get("tokens_out", 0) + tokens_out - (previous[1] if previous else 0)
    agent["requests"] = agent.get("requests", 0) + (previous is None)
    usage_by_request[request_id] = [tokens_in, tokens_out]
    if len(usage_by_request) > _MAX_TRACKED_REQUESTS:
        del usage_by_request[next(iter(usage_by_request))]


def read_transcript_updates(host: str, agent: AgentRow) -> None:
    """Apply to `agent` the rows appended to its transcript since the last call."""
    path = agent.get("transcript")
    if not path or not os.path.isfile(path):
        return
    apply_row = _apply_claude_row if host == "claude" else _apply_codex_row
    with suppress(OSError):
        for row in _iter_new_rows(path, agent):
            with suppress(*_FORMAT_ERRORS):
                apply_row(agent, row)
    if host == "claude" and not agent.get("name"):
        metadata_path = f"{path.removesuffix('.jsonl')}.meta.json"
        with suppress(OSError, *_FORMAT_ERRORS), open(metadata_path, "rb") as file:
            agent["name"] = str(json.load(file)["description"])


def find_failed_turn(path: str, *, skip_started_turn: bool = False) -> tuple[str, float] | None:
    """Return the id and end time of the last turn in the Codex transcript `path` if it failed, which no hook reports.

    With `skip_started_turn`, a turn that has only begun does not count as the last.
    """
    with suppress(*_FORMAT_ERRORS):
        for line in _read_tail_reversed(path):
            if b'"task_complete"' in line or (b'"task_started"' in line and not skip_started_turn):
                turn = json.loads(line)["payload"]
                if not turn.get("error"):
                    return None
                return str(turn["turn_id"]), float(turn["completed_at"])
    return None


def has_trailing_api_error(path: str) -> bool:
    """Return whether the last message of the Claude Code transcript `path` is a failed request."""
    with suppress(*_FORMAT_ERRORS):
        for row in map(json.loads, filter(None, _read_tail_reversed(path))):
            if row["type"] in ("assistant", "user"):
                return bool(row.get("isApiErrorMessage"))
    return False


def _read_tail_reversed(path: str) -> list[bytes]:
    """Return the lines in the last _TAIL_BYTES of `path`, last line first."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            return file.read().split(b"\n")[::-1]
    return []


def _iter_new_rows(path: str, agent: AgentRow) -> Iterator[Any]:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size < agent.get("offset", 0):  # truncated or replaced
            agent.update({"offset": 0, "tokens_in": 0, "tokens_out": 0, "requests": 0, "tool_rows": 0, "counted": {}})
        file.seek(agent.get("offset", 0))
        for line in file:
            try:
                row = json.loads(line)
            except ValueError:
                if not line.endswith(b"\n"):
                    return  # still being written
                row = None
            agent["offset"] = agent.get("offset", 0) + len(line)
            yield row


def _apply_claude_row(agent: AgentRow, row: Any) -> None:
    # Claude Code writes its own errors as messages of a model named <synthetic>.
    if row["type"] != "assistant" or row["message"].get("model") == "<synthetic>":
        return
    message = row["message"]
    usage = message["usage"]
    tokens_in = sum(int(usage.get(key) or 0) for key in _CLAUDE_INPUT_KEYS)
    record_request_usage(agent, str(message["id"]), tokens_in, int(usage.get("output_tokens") or 0))
    _set_text_field(agent, "model", message.get("model"))
    _set_text_field(agent, "effort", row.get("effort"))
    for block in message["content"]:
        if block["type"] == "tool_use":
            agent["tool_rows"] = agent.get("tool_rows", 0) + 1
            _set_text_field(agent, "last_tool", block["name"].rpartition("__")[2])


def _apply_codex_row(agent: AgentRow, row: Any) -> None:
    kind, payload = row["type"], row["payload"]
    if kind == "session_meta" and payload.get("parent_thread_id"):
        name = (payload.get("agent_path") or "").rpartition("/")[2]
        _set_text_field(agent, "name", name or payload.get("agent_nickname"))
    elif kind == "turn_context":
        _set_text_field(agent, "model", payload.get("model"))
        _set_text_field(agent, "effort", payload.get("effort"))
    # A forked transcript begins with its parent's rows.
    elif kind == "token_usage_record" and payload.get("thread_id") != payload.get("session_id", ""):
        usage = payload["usage"]
        tokens = int(usage["input_tokens"]), int(usage["output_tokens"])
        record_request_usage(agent, str(payload.get("response_id") or agent["offset"]), *tokens)


def _set_text_field(agent: AgentRow, key: Literal["name", "model", "effort", "last_tool"], value: object) -> None:
    if value and isinstance(value, str):
        agent[key] = value
