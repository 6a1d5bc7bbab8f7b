"""Helpers for the tests of git hooks."""

import os

import pytest

from gitprojects.core.hooks.install import decline_hooks
from gitprojects.core.hooks.status import get_hook_statuses
from gitprojects.core.projects.register import register_project
from gitprojects.git.config_hooks import supports_config_hooks
from tests.tools import add_tool_to_path

TASKS = "".join(f"- [ ] 1.{number} Step {number}\n" for number in range(1, 10))


def select_hook_mechanism(sandbox, mechanism):
    """Select a git that runs hooks only from files (`mechanism` "files") or also from its config ("config")."""
    if mechanism == "config":
        add_tool_to_path(sandbox, "new-git")
    elif supports_config_hooks(str(sandbox.root)):
        pytest.skip("the system's git is 2.54 or later")


def spy_on_hook_script(directory):
    """Replace the hook script with one that logs its calls. Return a function that reads and clears the log."""
    calls_path = directory.sandbox.root / "calls"
    calls_path.write_text("")
    common_dir = directory.run_git("rev-parse", "--path-format=absolute", "--git-common-dir").strip()
    directory.write_file(f"{common_dir}/projects/hook", f'#!/bin/sh\necho "$1" $(wc -l) >>"{calls_path}"\n')

    def pop_calls():
        lines = calls_path.read_text().splitlines()
        calls_path.write_text("")
        return lines

    return pop_calls


def commit_and_check_tick(directory, task_number):
    """Commit with a Task: line. Return whether the commit contains the tick and the worktree is clean."""
    directory.commit_file(f"step-{task_number}", "", f"Step {task_number}\n\nTask: 1.{task_number}")
    is_ticked = f"[x] 1.{task_number}" in directory.run_git("show", "HEAD:tasks.md")
    return is_ticked and directory.run_git("status", "--porcelain") == ""


def get_hook_states(directory):
    return {hook.state for hook in get_hook_statuses(directory.get_scope().project)}


def register_without_hooks(repo):
    """Commit a task file, register `repo` as `init --no-hooks` does, and return the project."""
    repo.commit_file("tasks.md", TASKS)
    project, _ = register_project(str(repo.path))
    decline_hooks(project)
    return project


def snapshot_hook_files(directory):
    """Return the mode and content, or the link target, of the repository's config, exclude and hook files."""
    git_dir = directory.path / ".git"
    paths = [git_dir / "config", git_dir / "info/exclude", *git_dir.glob("hooks*")]
    paths += [*git_dir.glob("hooks*/**/*"), *directory.path.glob(".husky/**/*")]
    paths += directory.path.glob("*lefthook*")
    return {
        str(path): os.readlink(path)
        if path.is_symlink()
        else (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in paths
        if os.path.lexists(path)
    }
