"""Helpers for the tests of commit tracking."""

import os
import time

from gitprojects.core.commits.catch_up import list_catch_up_failures, run_catch_up, start_commit_tracking
from gitprojects.core.hooks.install import install_hooks
from gitprojects.core.projects.register import register_project
from gitprojects.store.entries import Query, find_entries
from tests.tools import add_tool_to_path


def register_watched_project(directory, *, hooks=True, background_catch_up=False):
    """Register `directory` as a project with commit tracking, and return it."""
    project, _ = register_project(str(directory.path))
    start_commit_tracking(project)
    if hooks:
        install_hooks(project)
    if not background_catch_up:
        suppress_background_catch_up(directory)
    return directory


def suppress_background_catch_up(directory):
    """Record this process as a waiting catch-up, so that the hooks start no other."""
    (get_state_directory(directory) / "waiting").write_text(f"{os.getpid()}\n")


def get_state_directory(directory):
    return directory.path / directory.get_scope().project.git_dir / "projects"


def read_log_entries(directory, entry_type="commit"):
    """Run a catch-up and return the `entry_type` entries of all scopes, oldest first."""
    project = directory.get_scope().project
    run_catch_up(project)
    assert list_catch_up_failures(project) == []
    return [e.to_json() for e in find_entries(project.store, Query(types=[entry_type]))][::-1]


def list_commit_states(directory):
    """Return the logged commit subjects in order, with a suffix on those not reachable from HEAD."""
    log_entries = read_log_entries(directory)
    subjects = dict(line.split(" ", 1) for line in read_git_lines(directory, "log", "--format=%H %s"))

    def format_state(entry):
        if entry.get("dropped"):
            return f"{entry['summary']} (dropped)"
        if squash_target := entry.get("squashed_into"):
            return f"{entry['summary']} (in {subjects.get(squash_target)})"
        is_reachable = subjects.get(entry["commit"]) == entry["summary"]
        return entry["summary"] + ("" if is_reachable else " (elsewhere)")

    return [format_state(entry) for entry in log_entries]


def read_git_lines(directory, *arguments):
    return directory.run_git(*arguments).splitlines()


def create_commits(directory, *subjects, **options):
    """Commit a separate file for each of `subjects`, and return the last hash."""
    return [directory.commit_file(f"{s}.txt", f"{s}\n", s, **options) for s in subjects][-1]


def run_rebase(directory, base, todo, *options, code=0, message=None):
    """Run an interactive rebase. `todo` names commits by subject, as in `["pick a", "fixup b"]`."""
    hashes = dict(line.split(" ", 1)[::-1] for line in read_git_lines(directory, "log", "--format=%H %s"))
    steps = [step.split(" ", 1) for step in todo]
    todo_path = directory.sandbox.root / "todo"
    todo_path.write_text("".join(f"{verb} {hashes.get(name, name)}\n" for verb, name in steps))
    env = {"GIT_SEQUENCE_EDITOR": f"cp '{todo_path}'"}
    if message:
        env["GIT_EDITOR"] = f"echo '{message}' >"
    return directory.run("git", "rebase", "-i", *options, base, env=env, code=code)


def select_git_version(sandbox, version):
    if version == "new":
        add_tool_to_path(sandbox, "new-git")


def use_real_clock(sandbox):
    sandbox.advance_clock = lambda **duration: None
    for name in ("GIT_PROJECTS_NOW", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        del os.environ[name]


def wait_until(condition):
    """Poll `condition` and return its first truthy result. Only a failing test reaches the timeout."""
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result
