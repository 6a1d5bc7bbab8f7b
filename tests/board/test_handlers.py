"""Creating, renaming, archiving and deleting projects and streams from the board."""

from gitprojects.core.model.project_lookup import list_projects
from gitprojects.core.model.stream import list_streams
from gitprojects.core.streams import archive
from tests.support.board_driver import async_test, open_board
from tests.support.replay import ClaudeSender
from tests.support.sandbox import Directory


def get_stream_states(directory):
    return {s.name: (s.workspace, s.status) for s in list_streams(directory.get_scope().project)}


def create_fake_program(sandbox, name):
    """Put a program `name` on PATH that logs its working directory and arguments, and return its path."""
    path = sandbox.create_directory("bin").write_file(name, f'#!/bin/sh\necho "{name} $PWD $*" >> "$HOME/started"\n')
    path.chmod(0o755)
    sandbox.prepend_to_path(path.parent)
    (sandbox.home / "started").touch()
    return str(path)


@async_test
async def test_stream_lifecycle_from_creation_to_deletion(project, sandbox, monkeypatch):
    def read_launch_log():
        return (sandbox.home / "started").read_text().splitlines()

    create_fake_program(sandbox, "claude")
    sandbox.setenv("SHELL", create_fake_program(sandbox, "shell"))
    project.run_git("config", "projects.setup", 'while [ ! -e "$HOME/go" ]; do sleep 0.1; done; false')
    auth = project / ".worktrees/auth"
    async with open_board(project) as driver:
        await driver.press("n", expected="New stream")
        await driver.submit_text("Auth", expected="Create a worktree?")
        await driver.press("enter", expected=["Creating the worktree of 'Auth'…", "Start claude"])
        (sandbox.home / "go").touch()
        await driver.press("enter", expected="projects.setup exited with 1")
        assert not read_launch_log()
        await driver.press("enter")
        await driver.wait_until(
            lambda: read_launch_log() == [f"claude {auth.path} "] and driver.selected_name == "Auth"
        )

        host = ClaudeSender(auth)
        host.submit_prompt()
        host.send("SessionEnd")
        await driver.press("o")
        await driver.wait_until(lambda: read_launch_log()[1:] == [f"shell {auth.path} "])
        await driver.press("7", expected=["claude-1", "resume"])
        await driver.press("enter")
        await driver.wait_until(lambda: read_launch_log()[2:] == [f"claude {auth.path} --resume claude-1"])
        await driver.press("n", expected="Start claude")
        await driver.press("escape", "escape", "s", expected=["Resume claude claude-1", "Not now"])
        await driver.press("escape", "1", "escape")

        sandbox.advance_clock(minutes=1)
        project.create_stream("Docs", workspace="shared")
        await driver.wait_for_text("Docs")
        assert driver.sort_by_position("Auth", "Docs") == ["Docs", "Auth"]
        await driver.press("p", expected="★ Auth")
        assert driver.sort_by_position("Auth", "Docs") == ["Auth", "Docs"]
        await driver.press("r", expected="Rename 'Auth'")
        await driver.submit_text("docs", expected="'docs' already names stream 'docs'")
        await driver.press("enter", "r", expected="Rename 'Auth'")
        await driver.submit_text("Login", expected="★ Login")

        draft = auth.write_file("draft.txt", "unsaved")
        host.start_session("resume")
        await driver.press("a", "enter", expected=["Error", "draft.txt", "hint:"])
        assert "--end-sessions" not in driver.screen
        assert get_stream_states(project)["Login"] == ("worktree", "active")
        project.write_file(".git/info/exclude", "draft.txt\n.worktrees\n")
        monkeypatch.setattr(archive, "CONFIRMATION_THRESHOLD_BYTES", 1)
        await driver.press("enter", "a", "enter", expected="already closed; archive it")
        assert host.load_session().state == "idle"
        await driver.press("down", "enter", expected="Keep them for a restore")
        await driver.press("enter", expected="Archived 'Login'")
        assert not auth.path.exists()
        await driver.wait_for_absence("★ Login")
        await driver.press("A", expected="archived by hand")
        await driver.press("u", expected=["Restored 'Login'", "projects.setup exited with 1"])
        await driver.press("enter", expected="Nothing is archived")
        assert draft.read_text() == "unsaved"

        await driver.press("escape", expected="Docs")
        await driver.run_command("go to login", expected="p unpin")
        await driver.press("p", expected="p pin")
        await driver.run_command("go to docs")
        await driver.wait_until(lambda: driver.selected_name == "Docs")
        await driver.press("a", "enter", expected="Archived 'Docs'")
        await driver.press("A", expected="archived by hand")
        await driver.press("d", expected="This cannot be undone")
        await driver.press("enter")  # Cancel is the default option
        await driver.press("d", expected="Delete it permanently")
        await driver.click("Delete it permanently")
        await driver.wait_for_text("Nothing is archived")
    assert get_stream_states(project) == {"Login": ("worktree", "active")}


@async_test
async def test_project_lifecycle_from_empty_list(sandbox):
    notes, blog = sandbox.create_directory("work/notes"), sandbox.create_repository("work/blog")
    async with open_board(sandbox.create_directory("work")) as driver:
        await driver.wait_for_text("No projects yet")
        await driver.press("n", expected="Use this directory")
        await driver.submit_text("/no/such/path", expected="'/no/such/path' is not a directory")
        await driver.press("enter", "n", expected="../")
        await driver.click(" work/")
        await driver.wait_for_text("blog/")
        await driver.click(" notes/")
        await driver.wait_for_absence("blog/")
        await driver.press("enter", expected=["'notes' is now a project", "⌂ notes"])

        # Outside a git repository, the worktree prompt is skipped.
        await driver.press("n", expected="New stream")
        await driver.submit_text("Ideas", expected="A session in 'Ideas'")
        await driver.press("escape")
        assert get_stream_states(notes) == {"Ideas": ("shared", "active")}

        sandbox.advance_clock(minutes=1)
        await driver.run_command("new project", expected="Use this directory")
        await driver.submit_text(str(blog.path), expected="⌂ blog")
        assert (blog.path / ".git/hooks/post-commit").exists()
        driver.app.clear_notifications()
        await driver.press("P", expected=["PROJECT", "work/notes"])
        assert driver.sort_by_position("  notes", "  blog") == ["  blog", "  notes"]
        await driver.press("j", "p", expected="★ notes")
        assert driver.sort_by_position("★ notes", "  blog") == ["★ notes", "  blog"]
        await driver.press("r", expected="Rename 'notes'")
        await driver.submit_text("Diary", expected="★ Diary")
        await driver.click("Diary", times=2)
        await driver.wait_for_text("› Diary")

        await driver.press("a", expected="The entire project")
        await driver.press("enter", expected=["Archived 'Diary'", "PROJECT"])
        await driver.press("A", expected="u restore")
        await driver.press("u", expected="Nothing is archived")
        await driver.press("P", expected="★ Diary")
        await driver.press("g", "j", "a", "enter", expected="Archived 'blog'")
        await driver.press("A", expected="d delete")
        await driver.press("d", expected="its hooks")
        await driver.press("down", "enter", expected=["Deleted 'blog'", "Nothing is archived"])
    assert [project.name for project in list_projects()] == ["Diary"]
    assert blog.read_file("README.md") and not (blog.path / ".git/hooks/post-commit").exists()


@async_test
async def test_quit_waits_for_worktree_creation(project, sandbox):
    project.run_git("config", "projects.setup", 'until [ -e "$HOME/go" ]; do sleep 0.1; done; touch ready')
    async with open_board(project) as driver:
        await driver.press("n", expected="New stream")
        await driver.submit_text("Auth", expected="Create a worktree?")
        await driver.press("enter", expected="Not now")
        await driver.press("escape", "q", expected="Quitting when")
        assert driver.app.return_code is None
        (sandbox.home / "go").touch()
        await driver.wait_until(lambda: driver.app.return_code == 0)
    assert (project.path / ".worktrees/auth/ready").exists()


@async_test
async def test_slow_setup_does_not_take_focus(project, sandbox):
    project.run_git("config", "projects.setup", 'until [ -e "$HOME/go" ]; do sleep 0.1; done; false')
    async with open_board(project) as driver:
        await driver.send_keys(["nAuth"], "enter", "enter", expected="Not now")
        await driver.send_keys("escape", ["/pa"], expected="enter results")
        (sandbox.home / "go").touch()
        await driver.wait_for_text("projects.setup exited with 1")
        await driver.send_keys("enter", ["per"], expected=" paper ")
        assert driver.selected_name == "shop"


@async_test
async def test_board_handles_duplicate_stream_names_and_moved_project(project, sandbox):
    project.commit_file("tasks.md", "- [ ] 1.1 Issue tokens\n")
    project.create_stream("Auth", workspace="shared")
    project.create_stream("Auth", workspace="pending")
    async with open_board(project) as driver:
        await driver.run_command("go to auth-2", expected="─ auth-2 ─")
        await driver.press("2", expected="No working directory")
        await driver.press("1", "escape", "g", expected="1.1 Issue tokens")
        moved_repo = Directory(sandbox, project.path.rename(sandbox.root / "moved"))
        await driver.wait_for_text("shop (missing)", "run 'git projects init' in its new")
        moved_repo.get_scope()
        await driver.wait_for_text("1.1 Issue tokens")
        await driver.wait_for_absence("(missing)")
