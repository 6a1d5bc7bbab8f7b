"""Host events whose hook times out, is killed, or cannot write to the store."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from gitprojects import posix
from gitprojects.agents import hook
from gitprojects.agents.install import hosts
from gitprojects.agents.mcp.scope import ScopeResolver
from gitprojects.board.model import create_project_handle
from gitprojects.board.watcher import ProjectWatcher
from gitprojects.core.model.settings import Settings
from gitprojects.core.tasks.phase import get_phase
from gitprojects.store import activity, spool
from tests.support.commit_log import wait_until
from tests.support.replay import SENDERS, TASK_FILE, TASKS, ClaudeSender, OpenCodeSender


@pytest.fixture(autouse=True)
def remove_fallback_directory(sandbox):
    yield
    shutil.rmtree(spool.get_spool_directories(str(sandbox.store))[1], ignore_errors=True)


def list_spool_records(sandbox):
    return list(map(Path, spool.list_records(str(sandbox.store)).values()))


def get_state(host):
    session = host.load_session()
    return session.state, session.outcome


@contextmanager
def abort_hooks_after_spooling():
    """Make each hook return after it spools its event, before it runs git."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hook, "_process_events", lambda _events: hook.HookResponse())
        yield


def create_blocking_git(sandbox):
    """Return an environment whose `git` blocks until its parent process exits."""
    script = "#!/bin/sh\nwhile kill -0 $PPID 2>/dev/null; do sleep 0.2; done\n"
    sandbox.create_directory("blocking").write_file("git", script).chmod(0o755)
    return {"PATH": f"{sandbox.root / 'blocking'}{os.pathsep}{os.environ['PATH']}"}


@contextmanager
def run_blocked_hook(host, payload):
    """Run a hook process for `payload` that blocks on git, and kill it when the context exits."""
    sandbox = host.directory.sandbox
    command = [sys.executable, "-m", "gitprojects", "agent", "hook", host.host]
    environment = os.environ | create_blocking_git(sandbox)
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        process.stdin.write(json.dumps(payload).encode())
        process.stdin.close()
        wait_until(lambda: any(path.stat().st_size for path in list_spool_records(sandbox)))
        try:
            yield
        finally:
            process.kill()


def test_timed_out_event_is_applied_with_original_timestamp(project, sandbox):
    host = ClaudeSender(project)
    host.submit_prompt()
    command = (sys.executable, "-m", "gitprojects", "agent", "hook", "claude")
    result = project.run(*command, stdin=json.dumps(host.build_payload("Stop")), env=create_blocking_git(sandbox))
    assert result.stdout + result.stderr == ""
    stop_time = sandbox.now
    sandbox.advance_clock(minutes=3)
    (session,) = project.read_json("session", "list")
    assert (session["state"], session["outcome"]) == ("idle", "ok")
    assert host.load_session().last_activity == stop_time.timestamp()
    assert list_spool_records(sandbox) == []


def test_event_of_killed_hook_is_visible_to_line_and_archive(project, sandbox):
    host = ClaudeSender(project.create_stream("auth"))
    host.submit_prompt()
    assert "live" in project.run_expecting_error("stream", "archive", "auth")
    with run_blocked_hook(host, host.build_payload("SessionEnd")):
        assert project.read_json("line", "--session", host.session)["state"] == "ended"
    project.run_projects("stream", "archive", "auth")
    assert list_spool_records(sandbox) == []


def test_later_event_is_applied_after_event_of_running_hook(project, sandbox):
    host = ClaudeSender(project)
    host.submit_prompt()
    with run_blocked_hook(host, host.build_payload("Stop")):
        sandbox.advance_clock(minutes=1)
        host.submit_prompt()
    assert get_state(host) == ("running", None)
    assert list_spool_records(sandbox) == []


def test_spooled_event_is_counted_once_across_reads(project):
    host = ClaudeSender(project)
    host.submit_prompt()
    host.spawn_agent("a1")
    with run_blocked_hook(host, host.build_payload("PostToolUse", "a1", **host.build_call_fields("Read", {}))):
        assert host.load_session().totals.tool_calls == 1
        host.call_tool("Read", {}, agent="a1")
        assert host.load_session().totals.tool_calls == 2
    assert host.load_session().totals.tool_calls == 2


@pytest.mark.parametrize("sender", SENDERS)
def test_replayed_session_equals_directly_recorded_session(project, sandbox, sender):
    stream = project.create_stream("auth")
    start_time = sandbox.now

    def replay_session(session_id):
        sandbox.now = start_time
        host = sender(stream, session_id)
        agent_id = f"{session_id}-agent"
        for step in (
            host.start_session,
            host.submit_prompt,
            lambda: host.spawn_agent(agent_id),
            host.request_permission,
            host.grant_permission,
        ):
            sandbox.advance_clock(seconds=20)
            step()
        host.record_request(agent_id, 1)
        host.finish_agent(agent_id)
        host.end_turn()
        return host

    def get_summary(host):
        session = host.load_session()
        return session._replace(id="", agents=[a._replace(id="") for a in session.agents])

    expected = get_summary(replay_session("direct"))
    with abort_hooks_after_spooling():
        host = replay_session("spooled")
    assert list_spool_records(sandbox)
    assert get_summary(host) == expected
    assert expected.stream == "auth"


def test_session_uses_stream_of_first_spooled_event(project, monkeypatch):
    project.run_projects("stream", "new", "docs", "--shared")
    host = ClaudeSender(project)
    with abort_hooks_after_spooling(), monkeypatch.context() as patch:
        patch.setenv("GIT_PROJECTS_STREAM", "docs")
        host.submit_prompt()
    assert ScopeResolver(str(project.path)).resolve_write_scope(host.session).id == "docs"
    host.end_turn()
    assert (host.load_session().stream, host.load_session().state) == ("docs", "idle")


def test_held_activity_lock_delays_no_reader(project, sandbox):
    host = ClaudeSender(project)
    host.submit_prompt()
    with posix.lock_file(str(project.store_directory.path / f"local/activity/{host.session}.lock")):
        project.run_projects("agent", "hook", "claude", stdin=json.dumps(host.build_payload("Stop")))
        assert project.read_json("session", "list")[0]["state"] == "idle"
        assert len(list_spool_records(sandbox)) == 1
    assert get_state(host) == ("idle", "ok")
    assert list_spool_records(sandbox) == []


def test_phase_and_ticks_wait_for_store_lock(project, sandbox):
    project.write_file(TASK_FILE, TASKS)
    host = ClaudeSender(project)
    host.start_session()

    def send_event(event, **fields):
        project.run_projects("agent", "hook", "claude", stdin=json.dumps(host.build_payload(event, **fields)))

    with posix.lock_file(str(project.store_directory.path / "local/store.lock")):
        send_event("UserPromptSubmit", prompt="/opsx:apply add-auth")
        send_event("PreToolUse", **host.build_call_fields(*host.build_edit_call(TASK_FILE, "[ ] 1.2", "[x] 1.2")))
        project.write_file(TASK_FILE, TASKS.replace("[ ] 1.2", "[x] 1.2"))
        send_event("Stop")
    assert project.list_summaries("--type", "task") == ["Check passwords"]
    assert get_phase(project.get_scope()) == ("apply", "add-auth")
    assert list_spool_records(sandbox) == []


def test_late_event_does_not_override_newer_phase(project):
    host = ClaudeSender(project)
    host.start_session()
    with run_blocked_hook(host, host.build_payload("UserPromptSubmit", prompt="/opsx:propose old")):
        host.run_command("apply", "new")
    assert "apply new" in host.get_status_line()
    assert "apply new" in host.get_status_line()


@pytest.mark.parametrize("error_code", [errno.EROFS, errno.ENOSPC], ids=errno.errorcode.get)
def test_unwritable_data_directory_uses_fallback(project, sandbox, monkeypatch, error_code):
    existing_host, new_host = ClaudeSender(project, "existing"), OpenCodeSender(project, "new")
    existing_host.submit_prompt()
    open_descriptor = os.open

    def open_read_only(path, flags, *arguments, **options):
        if str(path).startswith(str(sandbox.store)) and flags & os.O_CREAT:
            raise OSError(error_code, os.strerror(error_code))
        return open_descriptor(path, flags, *arguments, **options)

    def check_sessions():
        assert get_state(existing_host) == ("idle", "ok")
        assert get_state(new_host) == ("running", None)
        assert [agent.name for agent in new_host.load_session().agents] == ["search"]

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", open_read_only)
        existing_host.end_turn()
        new_host.submit_prompt()
        new_host.spawn_agent("child")
        check_sessions()
        assert not any(path.is_relative_to(sandbox.store) for path in list_spool_records(sandbox))
    assert {session["id"] for session in project.read_json("session", "list")} == {"existing", "new"}
    check_sessions()
    assert list_spool_records(sandbox) == []


def test_board_watcher_detects_spooled_event(project):
    watcher = ProjectWatcher(create_project_handle(project.get_scope().project))
    wait_until(lambda: not watcher.poll())
    with abort_hooks_after_spooling():
        ClaudeSender(project).submit_prompt()
    watcher.poll()
    assert [session.state for session in watcher.build_frame().rows[0].sessions] == ["running"]


@pytest.mark.parametrize("sender", SENDERS)
def test_spool_contains_no_prompt_text_or_tool_content(project, sandbox, sender):
    project.write_file(TASK_FILE, TASKS)
    host = sender(project)
    with abort_hooks_after_spooling():
        host.submit_prompt("secret question")
        host.submit_prompt("/secret command")
        host.run_command("propose", "secret description of it")
        host.run_shell("echo secret")
        host.write_file("secret.md", "secret content")
        host.edit_file(TASK_FILE, "Log out", "secret title")
        host.run_shell("KEY=secret openspec instructions apply --change add-auth --note secret")
        if sender is OpenCodeSender:
            host.send_event("session.updated", info={"title": "secret title"})
    records = list_spool_records(sandbox)
    assert len(records) > 10
    assert not any(b"secret" in path.read_bytes() for path in records)
    assert {path.stat().st_mode & 0o777 for path in records} == {0o600}
    wait_until(lambda: host.load_session() and not list_spool_records(sandbox))
    assert get_phase(project.get_scope()) == ("apply", "add-auth")


def test_full_spool_evicts_tool_events_first(project, sandbox, monkeypatch):
    monkeypatch.setattr(spool, "MAX_RECORDS", 5)
    stopped_host, busy_host = ClaudeSender(project, "stopped"), ClaudeSender(project, "busy")
    stopped_host.submit_prompt()
    with abort_hooks_after_spooling():
        stopped_host.end_turn()
        for _ in range(10):
            busy_host.run_shell("make")
    assert len(list_spool_records(sandbox)) == 5
    assert get_state(stopped_host) == ("idle", "ok")


def test_expired_corrupt_and_foreign_records_are_not_applied(project, sandbox):
    outer_host = ClaudeSender(project)
    outer_host.submit_prompt()
    nested_repo = sandbox.create_repository(project.path / "vendor")
    with pytest.MonkeyPatch.context() as patch, abort_hooks_after_spooling():
        patch.setattr(hook, "is_outside_project", lambda *_: False)
        ClaudeSender(nested_repo, "foreign").submit_prompt()
    assert len(list_spool_records(sandbox)) == 1
    expired_record = sandbox.create_directory("home/store/.spool").write_file(f"{1:020}-0000-1", "{}")
    sandbox.create_directory("home/store/.spool").write_file(f"{time.time_ns():020}-0000-1", '{"time": 1, "ev')
    assert [session["id"] for session in project.read_json("session", "list")] == [outer_host.session]
    assert not expired_record.exists()
    assert activity.list_session_ids(project.get_scope().store) == [outer_host.session]


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_opencode_spools_its_queue_when_it_exits(project, sandbox):
    hosts.install_host("opencode", Settings({}))
    plugin = sandbox.create_directory("home/.config/opencode")
    plugin.write_file("package.json", '{"type": "module"}')
    script = """
    import { GitProjects } from "./plugins/git-projects.js"
    const hooks = await GitProjects({ directory: process.cwd() })
    for (const type of ["permission.asked", "permission.replied", "question.asked", "session.idle"])
      hooks.event({ event: { type, properties: { sessionID: "s" } } })
    await hooks.dispose()
    process.exit()
    """
    project.run(shutil.which("node"), plugin.write_file("exit.js", script), env=create_blocking_git(sandbox))
    (session,) = project.read_json("session", "list")
    assert (session["state"], session["outcome"]) == ("idle", "ok")
