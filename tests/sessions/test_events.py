"""Session states, sub-agents and invalid input, tested by replaying each host's events."""

import json
import re
import subprocess
import sys

import pytest

from gitprojects import posix
from gitprojects.agents.adapters import claude
from gitprojects.core.sessions.ownership import find_stored_session_scope
from gitprojects.core.sessions.registry import list_active_sessions, list_sessions
from tests.support.replay import SENDERS, TASK_FILE, TASKS, ClaudeSender, CodexSender, OpenCodeSender


def get_state(host):
    session = host.load_session()
    return session.state, session.outcome


@pytest.mark.parametrize("sender", SENDERS)
def test_session_state_transitions(project, sandbox, sender):
    host = sender(project)
    host.start_session()
    assert get_state(host) == ("idle", None)
    host.submit_prompt("A private question")
    assert get_state(host) == ("running", None)
    host.request_permission()
    assert get_state(host) == ("waiting", None)
    host.grant_permission()
    host.compact()
    assert get_state(host) == ("running", None)
    host.end_turn()
    host.grant_permission()  # a late event from an asynchronous hook
    assert get_state(host) == ("idle", "ok")
    assert list_active_sessions(project.get_scope()) == []

    for end_turn, outcome in ((host.fail_turn, "failed"), (host.interrupt, "interrupted")):
        sandbox.advance_clock(minutes=1)
        host.submit_prompt()
        assert get_state(host) == ("running", None)
        end_turn()
        assert get_state(host) == ("idle", outcome)

    host.submit_prompt()
    sandbox.advance_clock(minutes=6)
    assert get_state(host) == ("stalled", None)
    assert [session.id for session in list_active_sessions(project.get_scope())] == [host.session]
    sandbox.advance_clock(hours=1)
    assert get_state(host) == ("stale", None)
    assert list_active_sessions(project.get_scope()) == []
    file_contents = [path.read_bytes() for path in sandbox.store.rglob("*") if path.is_file()]
    assert not any(b"private question" in data for data in file_contents)


@pytest.mark.parametrize("sender", SENDERS)
def test_subagent_usage_is_aggregated(project, sandbox, sender):
    host = sender(project)
    host.submit_prompt()
    assert host.spawn_agent("a1", "search") == ""
    for index in range(3):
        host.record_request("a1", index)
        host.run_shell("TOKEN=secret true" if index else "true", agent="a1")
        sandbox.advance_clock(seconds=10)
    host.run_shell("npm test --key secret", agent="a1")
    host.request_permission("a1")
    assert (host.load_session().state, host.load_session().agents[0].state) == ("waiting", "waiting")
    host.grant_permission("a1")
    host.spawn_agent("a2", "review")
    host.record_request("a1", 3)
    host.finish_agent("a1")
    sandbox.advance_clock(minutes=1)
    host.end_turn()

    (session,) = project.read_json("session", "list")
    first, second = session["agents"]
    assert first["tool_calls"] == (4 if sender is OpenCodeSender else 5)
    assert first == first | {
        "name": "search",
        "type": "Explore",
        "model": "small",
        "effort": "high",
        "tokens": 620,
        "tokens_in": 540,
        "tokens_out": 80,
        "requests": 4,
        "last_action": "bash npm test" if sender is OpenCodeSender else "Bash make",
        "state": "done",
        "outcome": "ok",
        "elapsed": 30,
    }
    assert (second["name"], second["state"]) == ("review", "running")
    assert (session["state"], session["outcome"]) == ("idle", "ok")
    assert len(list_active_sessions(project.get_scope())) == 1

    assert project.run_projects("session", "clear").stderr == "Dropped 1 finished sub-agent\n"
    sandbox.advance_clock(hours=2)
    assert [(a.name, a.state, a.outcome) for a in host.load_session().agents] == [("review", "done", "stale")]


def test_transcript_is_read_incrementally_in_complete_rows(project):
    host = ClaudeSender(project)
    host.spawn_agent("a1")
    host.record_request("a1", 1)
    host.run_shell("true", agent="a1")
    path = host.get_agent_transcript("a1")
    consumed_data = path.read_bytes()
    host.record_request("a1", 2)
    full_data = consumed_data.replace(b'"input_tokens": 100', b'"input_tokens": 900')
    full_data += b'not json\n[1]\n{"type": "assistant"}\n' + path.read_bytes()[len(consumed_data) :]
    path.write_bytes(full_data[: full_data.index(b"msg_2")])
    host.run_shell("true", agent="a1")
    assert host.load_session().totals.tokens == 155
    host.finish_agent("a1")
    path.write_bytes(full_data)  # the host flushes the transcript late
    host.end_turn()
    assert (host.load_session().totals.tokens, host.load_session().totals.requests) == (310, 2)


def test_subagent_outcomes(project, sandbox):
    host = ClaudeSender(project)
    host.submit_prompt()
    for agent in ("failing", "foreground", "background", "killed"):
        host.spawn_agent(agent, agent)
    for agent in ("background", "killed"):
        response = {"status": "async_launched", "agentId": agent, "resolvedModel": "large"}
        host.send("PostToolUse", tool_name="Agent", tool_input={}, tool_response=response)
    host.send("StopFailure", "failing")
    host.send("SubagentStop", agent_id="compaction", agent_type="")
    assert get_state(host) == ("running", None)
    host.interrupt()
    last_prompt = host.load_session().last_prompt
    sandbox.advance_clock(minutes=1)
    for task in ("killed", "a-shell-job"):
        host.submit_prompt(f"<task-notification>\n<task-id>{task}</task-id>\n<status>killed</status>")
    assert host.load_session().last_prompt == last_prompt
    assert {agent.name: agent.outcome for agent in host.load_session().agents} == {
        "failing": "failed",
        "foreground": "interrupted",
        "background": None,
        "killed": "interrupted",
    }
    host.send("SessionEnd", reason="other")
    assert (host.load_session().state, host.load_session().is_active) == ("ended", False)

    killed_host = ClaudeSender(project, "killed")
    killed_host.spawn_agent("orphan")
    killed_host.start_session("resume")
    assert killed_host.load_session().agents[0].outcome == "interrupted"

    codex = CodexSender(project)
    codex.spawn_agent("c1")
    codex.fail_turn("c1")
    assert codex.load_session().agents[0].outcome == "failed"


def test_session_end_during_turn_sets_outcome(project):
    host = ClaudeSender(project)
    error = {"type": "assistant", "isApiErrorMessage": True}
    for rows, outcome in (([error, {"type": "cost"}], "failed"), ([{"type": "user"}], "interrupted")):
        host.submit_prompt()
        host.append_rows(host.transcript_directory / f"{host.session}.jsonl", *rows)
        host.send("SessionEnd", reason="other")
        assert get_state(host) == ("ended", outcome)


def test_session_retains_fifty_subagents(project, sandbox):
    host = ClaudeSender(project)
    host.spawn_agent("still-running")
    for index in range(52):
        sandbox.advance_clock(seconds=1)
        host.finish_agent(f"a{index}")
    retained_ids = [agent.id for agent in host.load_session().agents]
    assert retained_ids == ["still-running", *(f"a{index}" for index in range(3, 52))]


def test_mcp_tool_calls_receive_session_id(project):
    host = ClaudeSender(project)
    matcher = next(s.matcher for s in claude.SUBSCRIPTIONS if s.event == "PreToolUse")
    for name in ("mcp__projects__task", "mcp__plugin_git-projects_projects__task"):
        output = host.send("PreToolUse", **host.build_call_fields(name, {"task_id": "1", "_session": "other"}))
        assert output["updatedInput"] == {"task_id": "1", "_session": host.session}
        assert "permissionDecision" not in output and re.search(matcher, name)
    assert host.send("PreToolUse", **host.build_call_fields("mcp__my_projects__task", {})) == {}

    host = OpenCodeSender(project)
    host.spawn_agent("child")
    assert find_stored_session_scope(project.get_scope().project, "child").session == host.session
    assert len(list_sessions(project.get_scope())) == 2


def test_hook_ignores_irrelevant_and_invalid_events(project, sandbox):
    def run_hook(directory, text, host="claude"):
        result = directory.run_projects("agent", "hook", host, stdin=text)
        return result.stdout + result.stderr

    def build_start_payload(directory, **overrides):
        return json.dumps(ClaudeSender(directory).build_payload("SessionStart") | overrides)

    non_project = sandbox.create_repository("unregistered")
    before = sorted(sandbox.store.rglob("*"))
    assert run_hook(non_project, build_start_payload(non_project)) == ""
    assert run_hook(project, build_start_payload(project, session_id="../../escape")) == ""
    assert run_hook(project, build_start_payload(project, hook_event_name="SessionEnd")) == ""
    assert run_hook(project, build_start_payload(project, hook_event_name="Unknown")) == ""
    for text, host in (("", "claude"), ("[1]", "codex"), ('{"hook": 1}', "opencode")):
        assert run_hook(project, text, host) == ""
    assert sorted(sandbox.store.rglob("*")) == before

    assert "additionalContext" in run_hook(project, build_start_payload(project))
    with project.get_scope().edit_state() as state:
        state["paused"] = True
    assert run_hook(project, build_start_payload(project)) == ""


def test_held_store_lock_blocks_neither_recording_nor_denial(project):
    project.write_file(TASK_FILE, TASKS)
    project.run_git("config", "projects.strict", "on")
    host = ClaudeSender(project)
    host.start_session()

    def run_hook(event, **fields):
        payload = json.dumps(host.build_payload(event, **fields))
        return project.run_projects("agent", "hook", "claude", stdin=payload).stdout

    with posix.lock_file(str(project.store_directory.path / "local/store.lock")):
        run_hook("UserPromptSubmit", prompt="/opsx:apply add-auth")
        call = host.build_call_fields(*host.build_write_call(TASK_FILE, TASKS.replace("[ ]", "[x]")))
        assert '"deny"' in run_hook("PreToolUse", **call)
    assert host.load_session().last_prompt


def test_parallel_hooks_lose_no_events_and_skip_heavy_imports(project, sandbox):
    host = ClaudeSender(project)
    host.submit_prompt()
    sandbox.advance_clock(hours=5)
    payloads = [host.build_payload("UserPromptSubmit", prompt="Hello")] * 3
    payloads += [host.build_payload("PostToolUse", "a1", **host.build_call_fields("Read", {}))] * 5
    command = [sys.executable, "-X", "importtime", "-m", "gitprojects", "agent", "hook", "claude"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    processes = [subprocess.Popen(command, text=True, **pipes) for _ in payloads]
    for process, payload in zip(processes, payloads, strict=True):
        process.stdin.write(json.dumps(payload))
        process.stdin.close()
    results = []
    for process in processes:
        with process:
            results.append((process.stdout.read(), process.stderr.read(), process.wait()))

    assert sum("time-shift" in output for output, _, _ in results) == 1
    assert host.load_session().totals.tool_calls == 5
    assert not re.search(r"click|ruamel|pygit2|catch_up|hashlib| inspect", results[-1][1])
