"""Each driver works with its real host. These tests do not use the product."""

import subprocess
import sys

import pytest

from tests.hosts import echo_server
from tests.hosts.config import merge_config
from tests.hosts.drivers import DRIVERS
from tests.hosts.model import SUMMARY
from tests.hosts.steps import Compact, Edit, ErrorReply, McpCall, Shell, Spawn, TextReply, Usage, Write


@pytest.fixture(params=DRIVERS)
def host(request, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTSIDE", "leaked")
    home, worktree = tmp_path / "host-home", tmp_path / "work"
    subprocess.run(["git", "init", "-q", worktree], check=True)
    with DRIVERS[request.param](home, worktree, env={"GIVEN": "passed"}) as host:
        yield host


def add_echo_server(host):
    command, arguments = sys.executable, [echo_server.__file__]
    server = {"command": command, "args": arguments}
    files = {
        "claude": {
            ".claude.json": {"mcpServers": {"my-echo": {**server, "alwaysLoad": True}}},
            ".claude/settings.json": {"permissions": {"allow": ["mcp__my-echo"]}},
        },
        "codex": {
            ".codex/config.toml": {"mcp_servers": {"my-echo": {**server, "default_tools_approval_mode": "approve"}}}
        },
        "opencode": {
            ".config/opencode/opencode.json": {"mcp": {"my-echo": {"type": "local", "command": [command, *arguments]}}}
        },
    }
    for name, settings in files[host.name].items():
        merge_config(host.home / name, defaults=settings)


def test_tool_results_reach_model(host):
    add_echo_server(host)
    (host.cwd / "tasks.md").write_text("- [ ] one\n- [ ] two\n")
    (host.cwd / "old.txt").write_text("before\n")
    run = host.run(
        'Do the "real" task 1.10',
        Edit("tasks.md", "- [ ] one", "- [x] one"),
        Write("old.txt", "after\n"),
        Write("new.txt", "new\n"),
        Shell('echo "<$GIVEN$OUTSIDE> $PATH"'),
        McpCall("my-echo", "shout", {"text": "hello"}),
        TextReply("All finished"),
    )
    assert 'Do the "real" task 1.10' in run.last_turn.user_text
    assert (host.cwd / "tasks.md").read_text() == "- [x] one\n- [ ] two\n"
    assert (host.cwd / "old.txt").read_text() == "after\n"
    assert (host.cwd / "new.txt").read_text() == "new\n"
    shell, mcp = run.last_turn.tool_results[-2:]
    assert "<passed>" in shell and host.path in shell
    assert "HELLO" in mcp
    assert "All finished" in run.output


def test_session_resumes_and_compacts(host):
    session = host.run("First", TextReply("Early answer")).session
    resumed_run = host.run("Second", resume=session)
    assert resumed_run.session == session
    assert "Early answer" in resumed_run.last_turn.text
    assert [request.kind for request in host.compact(session).requests].count("compaction") == 1
    assert SUMMARY in host.run("Third", resume=session).last_turn.text


def test_turn_continues_after_compaction(host):
    run = host.run("Work", Shell("true"), Shell("true"), Compact(), TextReply("Went on"))
    assert SUMMARY in run.last_turn.text
    assert "Went on" in run.output


def test_subagent_uses_separate_script(host):
    spawn_step = Spawn("helper", [Shell("echo $((6 * 7))"), TextReply("Found it")])
    run = host.run("Delegate", spawn_step, TextReply("Thanks"))
    assert "42" in run.list_turns("helper")[-1].tool_results[-1]
    assert "Found it" in run.last_turn.text
    assert "Thanks" in run.output


def test_host_reports_scripted_token_usage(host):
    run = host.run("Count", TextReply("Counted", usage=Usage(output=4321, cached=765)))
    assert ":4321" in run.output and ":765" in run.output


def test_model_error_fails_turn(host):
    run = host.run("Try", ErrorReply(), check=False)
    assert run.returncode != 0
    assert "Scripted failure" in run.output


def test_terminal_ui_displays_reply(host):
    # The delay lets a title request arrive first; it must not consume the scripted reply.
    host.set_script(Shell("true", delay=0.5), TextReply("Answer on screen"))
    terminal = host.start_terminal()
    terminal.submit("Hello there")
    terminal.wait_for_text("Answer on screen")


def test_terminal_ui_resumes_session(host):
    session = host.run("First", TextReply("Early answer")).session
    host.start_terminal(resume=session).wait_for_text("Early answer")


def test_host_has_only_loopback_interface(host):
    if not host.network.command_prefix:
        pytest.skip("no network namespace here")
    _, output = host.execute([sys.executable, "-c", "import socket; print(socket.if_nameindex())"])
    assert output.strip() == "[(1, 'lo')]"
