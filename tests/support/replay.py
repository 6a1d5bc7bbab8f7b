"""Simulate the three agent hosts by sending events with their real payload formats."""

import json

from gitprojects.agents.hook import handle_payload
from gitprojects.core.sessions.registry import load_session
from gitprojects.core.sessions.status_line import format_status_line, resolve_status_line_scope

TASKS = """\
- [x] 1.1 Add the form
- [ ] 1.2 Check passwords
- [ ] 1.3 Refresh tokens
- [ ] 1.4 Log out
"""
TASK_FILE = "openspec/changes/add-auth/tasks.md"


class EventSender:
    """One simulated session. Methods return the context that the hook injects for the model."""

    def __init__(self, directory, session=None):
        self.directory = directory
        self.session = session or f"{self.host}-1"
        self.transcript_directory = directory.sandbox.create_directory("transcripts").path
        self.call_count = 0
        self.denial_reason = None

    def load_session(self):
        return load_session(resolve_status_line_scope(str(self.directory.path), self.session), self.session)

    def get_status_line(self, width=None):
        scope = resolve_status_line_scope(str(self.directory.path), self.session)
        return format_status_line(scope, self.session, width)

    def edit_file(self, name, old, new):
        old_text = self.directory.read_file(name)
        new_text = old_text.replace(old, new, 1) if old in old_text else old_text.replace("[ ]", "[x]")
        return self.call_tool(
            *self.build_edit_call(name, old, new), run=lambda: self.directory.write_file(name, new_text)
        )

    def write_file(self, name, content):
        return self.call_tool(
            *self.build_write_call(name, content), run=lambda: self.directory.write_file(name, content)
        )

    def call_tool(self, name, arguments, *, run=lambda: None, failed=False, agent=None):
        self.call_count += 1
        context, self.denial_reason = self.send_pre_tool(name, arguments, agent)
        if not self.denial_reason:
            run()
            self.send_post_tool(name, arguments, failed, agent)
        return context

    def append_rows(self, path, *rows):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)


class CommandHookSender(EventSender):
    def build_payload(self, event, agent=None, **fields):
        agent_fields = {"agent_id": agent, "agent_type": "Explore"} if agent else {}
        return {
            "session_id": self.session,
            "transcript_path": str(self.transcript_directory / f"{self.session}.jsonl"),
            "cwd": str(self.directory.path),
            "hook_event_name": event,
            **agent_fields,
            **fields,
        }

    def send(self, event, agent=None, **fields):
        output = handle_payload(self.host, self.build_payload(event, agent, **fields))
        if output:
            assert list(output) == ["hookSpecificOutput"]
            assert output["hookSpecificOutput"]["hookEventName"] == event
        return output.get("hookSpecificOutput", {})

    def start_session(self, source="startup"):
        return self.send("SessionStart", source=source).get("additionalContext", "")

    def compact(self):
        return self.start_session("compact")

    def submit_prompt(self, text="Go on"):
        return self.send("UserPromptSubmit", prompt=text).get("additionalContext", "")

    def run_command(self, kind, arguments=""):
        return self.submit_prompt(f"/opsx:{kind} {arguments}")

    def end_turn(self):
        self.send("Stop", last_assistant_message="done")

    def interrupt(self):
        self.send("Interrupt")

    def request_permission(self, agent=None):
        self.send("PermissionRequest", agent, tool_name="Bash", tool_input={"command": "make"})

    def grant_permission(self, agent=None):
        self.send_post_tool("Bash", {"command": "make"}, False, agent)

    def run_shell(self, command, **options):
        return self.call_tool("Bash", {"command": command}, **options)

    def build_call_fields(self, name, arguments):
        return {"tool_name": name, "tool_input": arguments, "tool_use_id": f"call_{self.call_count}"}

    def send_pre_tool(self, name, arguments, agent):
        output = self.send("PreToolUse", agent, **self.build_call_fields(name, arguments))
        assert output.get("permissionDecision") in (None, "deny")
        return output.get("additionalContext", ""), output.get("permissionDecisionReason")


class ClaudeSender(CommandHookSender):
    host = "claude"

    def fail_turn(self):
        self.send("StopFailure", error="unknown")

    def send_post_tool(self, name, arguments, failed, agent):
        event = "PostToolUseFailure" if failed else "PostToolUse"
        self.send(event, agent, **self.build_call_fields(name, arguments))

    def build_edit_call(self, name, old, new):
        path = str(self.directory.path / name)
        return "Edit", {"file_path": path, "old_string": old, "new_string": new}

    def build_write_call(self, name, content):
        return "Write", {"file_path": str(self.directory.path / name), "content": content}

    def get_agent_transcript(self, agent):
        return self.transcript_directory / self.session / "subagents" / f"agent-{agent}.jsonl"

    def spawn_agent(self, agent, name="search"):
        self.append_rows(self.get_agent_transcript(agent), {"type": "user"}, {"type": "attachment"})
        self.get_agent_transcript(agent).with_suffix(".meta.json").write_text(json.dumps({"description": name}))
        return self.send("SubagentStart", agent).get("additionalContext", "")

    def record_request(self, agent, request_id, input_tokens=135):
        usage = {
            "input_tokens": input_tokens - 35,
            "cache_creation_input_tokens": 5,
            "cache_read_input_tokens": 30,
            "output_tokens": 20,
        }
        message = {"id": f"msg_{request_id}", "model": "small", "usage": usage}
        for block in ({"type": "thinking"}, {"type": "text", "text": "working"}):
            row = {"type": "assistant", "effort": "high", "message": {**message, "content": [block]}}
            self.append_rows(self.get_agent_transcript(agent), row)

    def finish_agent(self, agent):
        self.send("SubagentStop", agent, agent_transcript_path=str(self.get_agent_transcript(agent)))


class CodexSender(CommandHookSender):
    host = "codex"

    def build_payload(self, event, agent=None, **fields):
        if agent and event != "SubagentStop":
            fields["transcript_path"] = str(self.transcript_directory / f"{agent}.jsonl")
        return super().build_payload(event, agent, **fields)

    def submit_prompt(self, text="Go on"):
        start_row = {"type": "event_msg", "payload": {"type": "task_started"}}
        self.append_rows(self.transcript_directory / f"{self.session}.jsonl", start_row)
        return super().submit_prompt(text)

    def fail_turn(self, agent=None):
        now = self.directory.sandbox.now.timestamp()
        turn = {"type": "task_complete", "turn_id": f"turn-{now}", "completed_at": now}
        row = {"type": "event_msg", "payload": {**turn, "error": {"message": "no"}}}
        self.append_rows(self.transcript_directory / f"{agent or self.session}.jsonl", row)

    def send_post_tool(self, name, arguments, failed, agent):
        self.send("PostToolUse", agent, tool_response="output", **self.build_call_fields(name, arguments))

    def build_patch_call(self, body):
        return "apply_patch", {"command": f"*** Begin Patch\n{body}*** End Patch\n"}

    def build_edit_call(self, name, old, new):
        lines = [f"{prefix}{line}\n" for prefix, s in (("-", old), ("+", new)) for line in s.splitlines()]
        return self.build_patch_call(f"*** Update File: {name}\n@@\n{''.join(lines)}")

    def build_write_call(self, name, content):
        lines = "".join(f"+{line}\n" for line in content.splitlines())
        return self.build_patch_call(f"*** Add File: {name}\n{lines}")

    def spawn_agent(self, agent, name="search"):
        meta = {"id": agent, "parent_thread_id": self.session, "agent_path": f"/root/{name}"}
        self.append_rows(
            self.transcript_directory / f"{agent}.jsonl",
            {"type": "session_meta", "payload": meta},
            {"type": "turn_context", "payload": {"model": "small", "effort": "high"}},
        )
        return self.send("SubagentStart", agent).get("additionalContext", "")

    def record_request(self, agent, request_id, input_tokens=135):
        record = {
            "thread_id": agent,
            "session_id": self.session,
            "response_id": f"resp_{request_id}",
            "usage": {"input_tokens": input_tokens, "cached_input_tokens": 30, "output_tokens": 20},
        }
        row = {"type": "token_usage_record", "payload": record}
        self.append_rows(self.transcript_directory / f"{agent}.jsonl", row)

    def finish_agent(self, agent):
        path = str(self.transcript_directory / f"{agent}.jsonl")
        self.send("SubagentStop", agent, agent_transcript_path=path)


class OpenCodeSender(EventSender):
    host = "opencode"

    def send(self, hook, hook_input=None, output=None, agent=None):
        hook_input = {"sessionID": agent or self.session, **(hook_input or {})}
        payload = {"hook": hook, "input": hook_input, "output": output}
        return handle_payload(self.host, {**payload, "directory": str(self.directory.path)})

    def send_event(self, name, agent=None, **properties):
        properties["sessionID"] = agent or self.session
        assert self.send("event", {"type": name, "properties": properties}) == {}

    def start_session(self, source="startup"):
        if source == "startup":
            self.send_event("session.created", info={"id": self.session})
        return self.compact()

    def compact(self, agent=None):
        return self.send("experimental.chat.system.transform", agent=agent).get("system", "")

    def submit_prompt(self, text="Go on", agent=None):
        message = {"model": {"modelID": "small", "variant": "high"}}
        output = {"message": message, "parts": [{"type": "text", "text": text}]}
        return self.send("chat.message", {}, output, agent).get("prompt", "")

    def run_command(self, kind, arguments=""):
        self.send("command.execute.before", {"command": f"opsx-{kind}", "arguments": arguments})
        return self.submit_prompt("The command's text")

    def end_turn(self):
        self.send_event("session.idle")

    def fail_turn(self, name="APIError"):
        self.send_event("session.error", error={"name": name})
        self.end_turn()
        self.end_turn()

    def interrupt(self):
        self.fail_turn("MessageAbortedError")

    def request_permission(self, agent=None):
        self.send_event("permission.asked", agent)

    def grant_permission(self, agent=None):
        self.send_event("permission.replied", agent)

    def run_shell(self, command, **options):
        return self.call_tool("bash", {"command": command}, **options)

    def send_pre_tool(self, name, arguments, agent):
        call = {"tool": name, "callID": f"call_{self.call_count}"}
        output = self.send("tool.execute.before", call, {"args": arguments}, agent)
        return output.get("reminder", ""), output.get("deny")

    def send_post_tool(self, name, arguments, failed, agent):
        call = {"tool": name, "callID": f"call_{self.call_count}", "args": arguments}
        self.send("tool.execute.after", call, {"metadata": {"exit": int(failed)}}, agent)

    def build_edit_call(self, name, old, new):
        return "edit", {"filePath": str(self.directory.path / name), "oldString": old, "newString": new}

    def build_write_call(self, name, content):
        return "write", {"filePath": str(self.directory.path / name), "content": content}

    def spawn_agent(self, agent, name="search"):
        title = f"{name} (@Explore subagent)"
        info = {"id": agent, "parentID": self.session, "title": title, "agent": "Explore"}
        self.send_event("session.created", agent, info=info)
        return self.submit_prompt("Look around and make a plan", agent)

    def record_request(self, agent, request_id, input_tokens=135):
        tokens = {"input": input_tokens - 35, "output": 15, "reasoning": 5}
        part = {"id": f"prt_{request_id}", "type": "step-finish"}
        part["tokens"] = {**tokens, "cache": {"read": 30, "write": 5}}
        self.send_event("message.part.updated", agent, part=part)

    def finish_agent(self, agent):
        self.send_event("session.idle", agent)


SENDERS = [ClaudeSender, CodexSender, OpenCodeSender]
