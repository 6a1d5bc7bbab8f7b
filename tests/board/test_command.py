"""The `board` command: single-frame output, JSON, the demo, and a tmux pane."""

import pytest

from gitprojects.board.lines import Column, render_grid, strip_styles, style_span, wrap_text
from gitprojects.core.manual_entries import add_entry
from gitprojects.core.sessions.tmux import toggle_board_pane
from gitprojects.text import measure_width
from tests.support.board_driver import TASKS
from tests.support.replay import ClaudeSender
from tests.support.tmux import start_tmux_server


@pytest.fixture
def tmux():
    with start_tmux_server() as server:
        yield server


def test_board_prints_single_frame_as_text_and_json(project, sandbox):
    auth = project.create_stream("認証 [bold]x[/]")
    auth.write_file("tasks.md", TASKS.replace("Refresh", "\x1b[2JRefresh"))
    add_entry(auth.get_scope(), "stuck", "Cannot go on", {"blocker": "No key"})
    ClaudeSender(auth).request_permission()
    project.run_git("config", "projects.display", "off")  # does not apply to an explicit `board` command

    frame = auth.run_projects("board", env={"COLUMNS": 70}).stdout
    assert "── 認証 [bold]x[/] ──" in auth.run_projects("board", "--toggle").stdout
    for expected_text in ("? 1 waiting", "認証 [bold]x[/]", "1/6", "No key", "1.2 \\x1b[2JRefresh tokens"):
        assert expected_text in frame
    assert max(map(measure_width, frame.splitlines())) <= 70

    (project_json,) = auth.read_json("board")["projects"]
    project_row, stream_row = project_json["rows"]
    assert (project_row["id"], project_row["branch"], project_row["dirty"]) == (None, "main", False)
    assert (stream_row["dirty"], stream_row["needs"], stream_row["blocker"]) == (True, ["waiting", "blocked"], "No key")
    non_project = sandbox.create_directory("elsewhere")
    corrupt_repo = sandbox.create_repository("broken")
    corrupt_repo.run_projects("init", "--no-hooks")
    corrupt_repo.create_stream("Cart")
    corrupt_repo.write_file(".git/config", "[[[")
    result = non_project.run_projects("board", "--once")
    assert "? 1 waiting" in result.stdout and f"'{corrupt_repo.path}' were not compared" in result.stderr
    assert "cannot be combined" in non_project.run_expecting_error("board", "--toggle", "--demo", code=2)


def test_demo_does_not_modify_user_data(repo, sandbox):
    temp_directory = sandbox.create_directory("scratch").path
    before = sorted(sandbox.home.rglob("*")), repo.read_file(".git/config")
    result = repo.run_projects("board", "--demo", env={"TMPDIR": temp_directory, "GIT_DIR": repo.path / ".git"})
    for expected_text in ("Add auth", "(declared) 3.2", "waiting", "blocked", "≠", "2 running", "2 done"):
        assert expected_text in result.stdout
    assert (sorted(sandbox.home.rglob("*")), repo.read_file(".git/config")) == before
    assert list(temp_directory.iterdir()) == []


def test_wide_characters_align_at_every_width():
    columns = [Column("名前", min_width=6), Column("B", drop_order=1), Column("C", min_width=3)]
    rows = [
        [style_span("認証を追加する"), style_span("é"), style_span("x" * 9)],
        [style_span("ab"), (), style_span("検索")],
    ]
    for available_width in range(10, 40):
        line_widths = {measure_width(strip_styles(line)) for line in render_grid(columns, rows, available_width)}
        assert len(line_widths) == 1 and line_widths.pop() <= available_width
        lines = [strip_styles(line) for line in wrap_text("one " + "認証" * 20 + " two", available_width)]
        assert max(map(measure_width, lines)) <= available_width and "".join(lines).count("認証") == 20


def test_board_runs_in_tmux_pane_beside_agent(project, sandbox, tmux):
    auth = project.create_stream("Auth")
    auth.write_file("tasks.md", TASKS)
    project.run_git("config", "projects.setup", "seq 50 | sed s/^/noise/ | tr a-z A-Z >&2")
    sandbox.setenv("PS1", "ready> ")
    sandbox.setenv("LINES", "9")  # a stale value from another window
    agent_pane = tmux("new-session", "-d", "-x", 200, "-y", 40, "-P", "-F", "#{pane_id}", "cat")
    tmux("set-option", "-g", "default-shell", "/bin/sh")
    sandbox.setenv("TMUX", f"{tmux.socket},0,0")
    sandbox.setenv("TMUX_PANE", agent_pane)

    ClaudeSender(auth).spawn_agent("a1", "Map the code")
    (board_pane,) = set(tmux("list-panes", "-F", "#{pane_id}").split()) - {agent_pane}
    assert tmux("display-message", "-p", "#{pane_id}") == agent_pane
    tmux.wait_for_text(board_pane, "─ Auth ─", "Map the code", "q quit")

    # Send the keys in one burst: the letters of the stream name are also key bindings.
    tmux("send-keys", "-t", board_pane, "2", "j", "Space", "Escape")
    # Wait, because a key that immediately follows Escape is parsed as Alt+key.
    tmux.wait_for_text(board_pane, "[x] 1.3", "n new stream", without="esc back")
    tmux("send-keys", "-t", board_pane, "npaper quota", "Enter")
    tmux.wait_for_text(board_pane, "Create a worktree?")
    tmux("send-keys", "-t", board_pane, "Enter")
    tmux.wait_for_text(board_pane, "A session in 'paper quota'")
    tmux("send-keys", "-t", board_pane, "Escape")
    screen = tmux.wait_for_text(board_pane, "─ paper quota ─", "q quit", without="esc cancels")
    # Only the progress display may show the output of projects.setup, and only its latest line.
    assert screen.count("NOISE") <= 1

    tmux("send-keys", "-t", board_pane, "o")
    tmux.wait_for_text(board_pane, "ready>")
    tmux("send-keys", "-t", board_pane, "C-c")
    tmux.wait_for_text(board_pane, "^C\nready>")
    tmux("send-keys", "-t", board_pane, "basename $PWD >&2", "Enter")
    tmux.wait_for_text(board_pane, "paper-quota\n")
    assert toggle_board_pane(auth.get_scope()) and not toggle_board_pane(auth.get_scope())  # the shell survives
    tmux("send-keys", "-t", board_pane, "exit", "Enter")
    tmux.wait_for_text(board_pane, "─ paper quota ─")
    tmux("send-keys", "-t", board_pane, "A")
    tmux.wait_for_text(board_pane, "Nothing is archived")

    assert auth.run_projects("board", "--toggle").stdout == "The board is closed\n"
    assert tmux("list-panes", "-F", "#{pane_id}") == agent_pane
