"""Session ownership, starting and resuming sessions, and the board's tmux pane."""

import pytest

from gitprojects.core.sessions import ownership
from gitprojects.core.sessions.ownership import claim_session
from gitprojects.core.sessions.registry import list_sessions
from gitprojects.core.sessions.tmux import toggle_board_pane
from gitprojects.errors import ProjectsError
from tests.support.replay import ClaudeSender, CodexSender, OpenCodeSender
from tests.support.tmux import start_tmux_server

FAKE_HOST_SCRIPT = """#!/bin/sh
sh -c 'kill -PIPE $$' && echo "SIGPIPE is ignored"
echo "${0##*/} $*|$(pwd -P)|${GIT_PROJECTS_STREAM#*/}|$CLAUDE_CODE_SESSION_ID"
"""


def list_session_ids(scope):
    return [session.id for session in list_sessions(scope)]


@pytest.fixture
def fake_hosts(sandbox):
    directory = sandbox.create_directory("bin")
    for name in ("claude", "codex", "opencode"):
        directory.write_file(name, FAKE_HOST_SCRIPT).chmod(0o755)
    sandbox.prepend_to_path(directory.path)


def test_session_remains_in_initial_scope(project, sandbox):
    search, cart = project.run_stream_new("search"), project.run_stream_new("cart")
    other_repo = sandbox.create_repository("other")
    other_repo.run_projects("init")
    claude, codex = ClaudeSender(search, "one"), CodexSender(cart, "two")
    claude.start_session()
    codex.start_session()
    for directory in (cart, project, other_repo, sandbox.create_directory("outside"), project / "deleted"):
        sandbox.advance_clock(minutes=1)
        claude.directory = directory
        claude.submit_prompt()
        assert list_sessions(search.get_scope())[0].last_prompt == sandbox.now.timestamp()
    assert [list_session_ids(d.get_scope()) for d in (search, cart, project, other_repo)] == [["one"], ["two"], [], []]
    assert claim_session(cart.get_scope(), "one", "claude").id == "search"

    (session,) = search.read_json("session", "list")
    assert (session["host"], session["stream"], session["state"]) == ("claude", "search", "running")
    assert session["last_prompt"].startswith("2027-01-04T09:05")
    assert project.run_projects("session", "list", "--all").stdout.splitlines() == [
        "one  claude  search  running  now",
        "two  codex   cart    idle",
    ]


def test_shared_stream_claims_sessions_by_environment(project, sandbox):
    project.run_stream_new("docs", "--shared")
    existing_host = ClaudeSender(project, "early")
    existing_host.start_session()
    sandbox.setenv("GIT_PROJECTS_STREAM", f"{project.get_scope().project.id}/docs")
    for host in (existing_host, OpenCodeSender(project, "late"), CodexSender(project, "under-a-shared-server")):
        sandbox.advance_clock(seconds=1)
        host.submit_prompt()
    sandbox.advance_clock(seconds=1)
    OpenCodeSender(project, "chosen").send_event("session.created", info={"metadata": {"gitProjectsStream": ""}})
    sandbox.setenv("GIT_PROJECTS_STREAM", "")
    assert list_session_ids(project.get_scope()) == ["chosen", "under-a-shared-server", "early"]
    assert list_session_ids(project.get_scope("docs")) == ["late"]

    entry = project.read_json("log", "add", "note", "Mine", env={"GIT_PROJECTS_SESSION": "late"})
    assert (entry["stream"], entry["session"]) == ("docs", "late")


def test_new_and_resume_run_host_in_scope_directory(project, sandbox, fake_hosts):
    def run_command(directory, *arguments):
        env = {"CLAUDE_CODE_SESSION_ID": "outer", "GIT_PROJECTS_STREAM": "elsewhere"}
        return directory.run_projects(*arguments, env=env).stdout.strip()

    project.run_stream_new("later", "--pending")
    project.run_stream_new("docs", "--shared")
    worktree = project / ".worktrees/later"
    assert "several hosts" in project.run_expecting_error("session", "new", code=2)
    assert "no session yet" in project.run_expecting_error("session", "resume")
    assert run_command(project, "--stream", "later", "session", "new", "claude") == f"claude |{worktree.path}||"
    output = run_command(project, "--stream", "docs", "session", "new", "codex")
    assert output == f"codex --no-daemon|{project.path}|docs|"

    (worktree.path / "src").mkdir()
    ClaudeSender(worktree / "src", "abc-1").start_session()
    sandbox.advance_clock(seconds=1)
    CodexSender(worktree, "abd-2").start_session()
    OpenCodeSender(project, "ses_3").start_session()
    assert run_command(worktree, "session", "new", "--", "-m", "x y") == f"codex -m x y|{worktree.path}||"
    assert run_command(worktree, "session", "resume") == f"codex resume abd-2|{worktree.path}||"
    ClaudeSender(worktree, "abc-1").submit_prompt()
    CodexSender(worktree, "never-used").start_session()
    assert run_command(worktree, "session", "resume").startswith("claude --resume abc-1|")
    assert run_command(project, "session", "resume", "abc") == f"claude --resume abc-1|{worktree.path}/src||"
    assert run_command(worktree, "session", "resume", "ses") == f"opencode --session ses_3|{project.path}||"
    assert "abc-1, abd-2" in project.run_expecting_error("session", "resume", "ab")


def test_old_sessions_are_unlisted_but_retain_scope(project, sandbox, monkeypatch):
    monkeypatch.setattr(ownership, "MAX_SESSIONS", 2)
    scope = project.get_scope()
    for name in ("first", "second", "third"):
        sandbox.advance_clock(minutes=1)
        claim_session(scope, name, "claude")
    assert list_session_ids(scope) == ["third", "second"]
    assert ownership.find_stored_session_scope(scope.project, "first").session == "first"


@pytest.fixture
def tmux(sandbox):
    """A dedicated tmux server with one wide window, which TMUX and TMUX_PANE point to."""
    with start_tmux_server() as server:
        pane = server("new-session", "-d", "-x", "160", "-y", "40", "-P", "-F", "#{pane_id}", "cat")
        server("set-option", "-g", "remain-on-exit", "on")
        sandbox.setenv("TMUX", f"{server.socket},0,0")
        sandbox.setenv("TMUX_PANE", pane)
        yield server


def test_board_pane_opens_once_per_session(project, sandbox, tmux):
    def list_other_panes():
        return tmux("list-panes", "-F", "#{pane_active} #{pane_start_command}").splitlines()[1:]

    search = project.run_stream_new("search")
    host = ClaudeSender(search)
    host.submit_prompt()
    tmux("resize-window", "-x", "143")
    host.spawn_agent("narrow")
    tmux("resize-window", "-x", "144")
    CodexSender(search).spawn_agent("in-another-terminal")
    for key in ("projects.autoOpen", "projects.display"):
        project.run_git("config", key, "off")
        host.spawn_agent(key)
        project.run_git("config", "--unset", key)
    assert list_other_panes() == []

    host.run_command("apply", "add-auth")
    (board,) = list_other_panes()
    assert board.startswith("0 ") and board.endswith("--stream search board")
    assert toggle_board_pane(search.get_scope()) is False
    host.spawn_agent("second")
    assert list_other_panes() == []
    assert toggle_board_pane(search.get_scope()) is True
    ClaudeSender(search, "next").spawn_agent("first")
    assert len(list_other_panes()) == 1

    sandbox.setenv("TMUX", "")
    with pytest.raises(ProjectsError, match="needs tmux"):
        toggle_board_pane(search.get_scope())
