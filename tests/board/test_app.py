"""The interactive board: rendering, input handling and live updates."""

import threading
import weakref
from functools import partial
from pathlib import Path

from textual.events import Paste

from gitprojects.board import poller, watcher
from gitprojects.board.actions import list_actions
from gitprojects.board.demo import simulator
from gitprojects.board.demo.project import open_demo_project
from gitprojects.board.model import create_project_handle
from gitprojects.board.workers import CoalescingWorker
from gitprojects.core.manual_entries import add_entry
from gitprojects.core.model.plan import find_plan, get_current_plan, read_plan
from gitprojects.core.plans.edit import create_plan
from gitprojects.core.worklog.read import list_latest_entries
from gitprojects.core.worklog.record import build_entry, record_entries
from tests.support.board_driver import TASKS, TIMEOUT_SECONDS, async_test, open_board, open_scope_board
from tests.support.replay import ClaudeSender
from tests.support.sandbox import Directory


@async_test
async def test_board_updates_on_commits_edits_and_agent_events(project, sandbox):
    auth, cart = project.create_stream("Auth"), project.create_stream("Cart")
    auth.write_file("tasks.md", TASKS)
    async with open_board(auth) as driver:
        await driver.wait_for_text("1/6", "(a guess) 1.2 Refresh tokens", "1.5 Test expiry", "dirty")
        assert "1.6" not in driver.screen and driver.selected_name == "Auth"

        auth.write_file("tasks.md", TASKS.replace("[ ] 1.2", "[x] 1.2"))
        await driver.wait_for_text("2/6", "(a guess) 1.3")
        auth.commit_file("README.md", "Auth\n", "Edit auth")
        cart.commit_file("README.md", "Cart\n", "Edit cart")
        await driver.wait_for_text("Edit auth", "clean ↑1 ≠", "≠ Auth")
        assert driver.selected_name == "Auth"
        add_entry(cart.get_scope(), "stuck", "Cannot pay", {"blocker": "No API key"})
        await driver.wait_for_text("■ blocked: No API key", "1 blocked")
        assert "!" in driver.find_line("No API key")
        await driver.press("!", expected="─ Cart ─")
        await driver.run_command("go to auth", expected="─ Auth ─")

        host = ClaudeSender(auth)
        host.run_command("apply", "add-auth")
        host.spawn_agent("a1", "Map the code")
        await driver.wait_for_text("Map the code started", "● running +1", "apply add-auth")
        host.record_request("a1", 1)
        sandbox.advance_clock(seconds=42)
        host.finish_agent("a1")
        host.spawn_agent("a2", "Review")
        host.request_permission("a2")
        await driver.wait_for_text("Map the code: done · 155 tok · 42s", "? waiting")
        driver.app.clear_notifications()
        await driver.press("3", expected=["? 1 waiting", "✓ 1 done", "Total  155 tok · 1 request"])
        assert driver.find_line("✓ Map the code").split()[5:13] == [
            *("Explore", "small", "high", "135", "20", "1", "0", "42s")
        ]
        await driver.press("c")
        await driver.wait_for_absence("Map the code")
        assert "Review" in driver.screen
        host.finish_agent("a2")
        host.fail_turn()
        await driver.wait_for_text("✗ failed", "1 failed")
        host.submit_prompt()
        await driver.wait_for_text("● running")
        sandbox.advance_clock(minutes=6)
        await driver.press("R", expected=["! stalled", "1 stalled"])


@async_test
async def test_task_worklog_plan_and_recap_tabs(project, sandbox):
    project.commit_file("tasks.md", TASKS)
    scope = project.get_scope()
    record_entries(scope.store, [build_entry(scope, "note", f"Filler {n}") for n in range(105)])
    add_entry(scope, "decision", "Use JWT", {"reason": "No server state"})
    add_entry(project.create_stream("Cart").get_scope(), "note", "JWT in the cart", {})
    create_plan(scope, "Rollout", "## Goal\n\nShip **slowly**\n")
    async with open_board(project) as driver:
        await driver.press("2", "j", "s", expected="1.3 Revoke tokens ◀ (declared)")
        await driver.press("space", expected="[x] 1.3")
        assert project.read_file("tasks.md") == TASKS.replace("[ ] 1.3", "[x] 1.3")
        await driver.press("space", expected="[ ] 1.3")
        assert project.read_file("tasks.md") == TASKS

        await driver.press("4", expected="Filler 104")
        await driver.press("G")
        await driver.wait_until(lambda: len(driver.app.board.panel.list.keys) > 100)
        await driver.press("G", expected="Filler 0 ")
        await driver.press("slash", "j", "w", expected=["Use JWT", "No server state"])
        await driver.wait_for_absence("Filler")
        assert "in the cart" not in driver.screen
        await driver.press("enter", "f", expected="All streams")
        await driver.submit_text("all streams", expected="JWT in the cart")
        await driver.press("f", expected="Clear the filters")
        await driver.submit_text("decision", expected="All streams · decision")
        await driver.wait_for_absence("JWT in the cart")
        await driver.press("escape", "f", expected="Clear the filters")
        await driver.press("enter", expected="Filler")

        await driver.press("5", expected=["Goal", "Ship slowly"])
        await driver.press("space", expected="● Rollout")
        assert get_current_plan(project.get_scope()).title == "Rollout"
        sandbox.setenv("GIT_EDITOR", "echo 'Then quickly' >>")
        await driver.press("e", expected="Why does the plan change?")
        await driver.submit_text("Faster", expected="Then quickly")
        assert list_latest_entries(scope, 1, "decision")[0].get("reason") == "Faster"
        sandbox.setenv("GIT_EDITOR", 'f() { echo Lost >> "$1"; false; }; f')
        await driver.press("e", "enter", expected=["problem with the editor", "Your text is kept in"])
        assert "Lost" not in read_plan(scope, find_plan(scope)).body
        await driver.press("enter", "right", expected=["Current plan: Rollout", "Recent decisions:"])
        await driver.press("left", expected="clear current")
        await driver.press("space", expected="make current")
        await driver.press("enter")
        assert driver.app.focused is driver.app.board.panel.preview
        await driver.press("6", "tab", expected=["Recent decisions:", "n new stream"])


@async_test
async def test_plan_preview_renders_html_and_wide_table_text(project):
    path = "src/" + "module/" * 14 + "last.py"
    body = (
        "Return Result<Token> on Ctrl</kbd>\n\n<details>\nCollapsed text\n</details>\n\n"
        f"| File | Status |\n|---|---|\n| {path} | ~~Kept~~ |\n"
    )
    create_plan(project.get_scope(), "Rollout", body)
    async with open_board(project) as driver:
        await driver.press("5", expected=["Result<Token> on Ctrl</kbd>", "Collapsed text", "last.py"])
        assert driver.find_line("src/module").strip("│ ").endswith("  Kept")


@async_test
async def test_space_ticks_selected_task_with_multiple_task_files(project):
    project.write_file("openspec/changes/old/tasks.md", "- [x] 1.1 Old\n")
    project.write_file("openspec/changes/new/tasks.md", "- [ ] Same\n- [ ] Same\n- [ ] Last\n")
    async with open_board(project) as driver:
        await driver.press("2", expected="Last")
        await driver.press("j", "space", expected="[x] Same")
    assert project.read_file("openspec/changes/new/tasks.md") == "- [ ] Same\n- [x] Same\n- [ ] Last\n"


@async_test
async def test_markup_is_escaped_and_slow_git_does_not_block_input(project, monkeypatch):
    name = "[bold]x[/] 認証"
    stream = project.create_stream(name)
    stream.write_file("tasks.md", "## [red]s\n- [ ] 1 \x1b[31m[@click=app.quit]t[/]\n")
    create_plan(stream.get_scope(), "[/]p", "\x1b]0;owned\x07 &#27; [b]body\n")
    add_entry(stream.get_scope(), "note", "[/]\x1b[2Jn", {})
    release_event = threading.Event()
    monkeypatch.setattr(watcher, "is_dirty", lambda directory: not release_event.wait())
    monkeypatch.setattr("gitprojects.core.request.run_catch_up", lambda project: release_event.wait())
    async with open_board(stream) as driver:
        await driver.wait_for_text(f"─ {name} ─", "\\x1b[31m[@click=app.quit]t[/]", "[/]\\x1b[2Jn")
        ClaudeSender(stream).spawn_agent("a1", "[/]agent")
        await driver.wait_for_text("[/]agent started")
        await driver.click("5 Plans")
        await driver.wait_for_text("\\x1b]0;owned\\x07", "[b]body")
        await driver.run_command("archive '", expected=f"Archive '{name}'")
        await driver.press("escape", "T")
        assert "\x1b" not in driver.screen and not driver.app.current_theme.dark
        await driver.click("⌂ shop")
        await driver.wait_until(lambda: driver.selected_name == "shop")
        await driver.run_command("go to 認証")
        await driver.wait_until(lambda: driver.selected_name == name)
        release_event.set()
        driver.app.clear_notifications()
        await driver.pilot.resize_terminal(12, 6)
        await driver.press("4", "2", "1")
        await driver.pilot.resize_terminal(57, 40)
        await driver.wait_for_text("q quit", "● running", "0/1")
        await driver.click("q quit")
        await driver.wait_until(lambda: driver.app.return_code == 0)


@async_test
async def test_buffered_keys_are_processed_in_order(project):
    add_entry(project.create_stream("Cart", workspace="shared").get_scope(), "note", "Use JWT", {})
    async with open_board(project) as driver:
        # Most of these letters are also key bindings, such as `a` for archive.
        await driver.send_keys(["fall str"], "enter", ["/jwx"], "backspace", ["t"], expected="Use JWT")
        await driver.wait_for_text(" jwt ", "All streams", "enter results")
        await driver.send_keys("escape", "escape", ["?new stream"], "enter", ["papex"], "backspace")
        await driver.send_keys(["r quota"], "enter", "down", "down", "enter", expected="in 'paper quota'")
        await driver.wait_until(lambda: driver.selected_name == "paper quota")
        await driver.send_keys("escape", ["r"], Paste("Ink\nmore"), "home", ["Red "], "enter")
        await driver.wait_until(lambda: driver.selected_name == "Red Ink")
        assert driver.app.board.row.stream.workspace == "shared"


@async_test
async def test_slow_or_corrupt_project_does_not_block_others(project, sandbox, monkeypatch):
    project.write_file("tasks.md", TASKS)
    for name in ("slow", "broken"):
        sandbox.create_repository(name).run_projects("init", "--no-hooks")
    streams_path = Path(Directory(sandbox, sandbox.root / "broken").get_scope().store.get_path("streams"))
    streams_path.symlink_to(streams_path)
    release_event = threading.Event()
    monkeypatch.setattr(
        poller,
        "create_project_handle",
        lambda polled_project: release_event.wait() and create_project_handle(polled_project),
    )
    async with open_board(project) as driver:
        await driver.press("A", expected="Loading…")
        await driver.press("escape", expected="1/6")
        project.write_file("tasks.md", TASKS.replace("[ ]", "[x]"))
        await driver.wait_for_text("6/6")
        release_event.set()
        await driver.press("P", expected=["  slow", "skipped"])
        await driver.run_command("go to slow", expected="› slow")


@async_test
async def test_repaired_task_file_is_reloaded_before_rescan(project, monkeypatch):
    monkeypatch.setattr(poller, "_RESCAN_SECONDS", 1000)
    file = project.write_file("openspec/changes/add-auth/tasks.md", TASKS)
    async with open_board(project) as driver:
        await driver.wait_for_text("1/6", "dirty")
        file.write_text(TASKS, "utf-16")
        await driver.wait_for_text("not UTF-8")
        await driver.wait_for_absence("1/6")
        await driver.pilot.pause(0.6)  # the next poll may read it once more
        file.write_text(TASKS)
        await driver.wait_for_text("1/6")


@async_test
async def test_small_terminal_shows_all_bindings_and_columns(project):
    auth = project.create_stream("Auth")
    auth.write_file("tasks.md", TASKS)
    for name in "BCDE":
        project.create_stream(name, workspace="shared")
    host = ClaudeSender(auth)
    host.run_command("apply", "add-auth")
    host.request_permission()
    async with open_board(auth) as driver:
        await driver.pilot.resize_terminal(80, 24)
        await driver.wait_for_text("PHASE", "T theme", "q quit")
        for cell_text in ("apply", "1/6", "1.2 Refresh", "? waiting"):
            assert cell_text in driver.find_line("▌")
        for action in list_actions(driver.app):
            if action.label and action.focus_area != "pane":
                assert f"{action.display_key} {action.label}" in driver.screen


@async_test
async def test_demo_updates_and_starts_no_programs(monkeypatch):
    monkeypatch.setattr(simulator, "_STEP_SECONDS", 0.2)
    with open_demo_project(is_live=True) as scope:
        async with open_scope_board(scope, is_demo=True) as driver:
            await driver.wait_for_text("Look for timing leaks")
            await driver.wait_until(lambda: driver.app.board.row.progress.done != 5)
            for key in ("N", "o"):
                await driver.press(key, expected="the demo cannot start programs")
                await driver.press("escape")


def test_idle_worker_releases_finished_job():
    """A job references its frame, which contains every task of every stream."""
    worker, finalized_event = CoalescingWorker(print), threading.Event()
    job = partial(len, "")
    weakref.finalize(job, finalized_event.set)
    worker.submit("key", job)
    del job
    assert finalized_event.wait(TIMEOUT_SECONDS)
    worker.stop()
