"""Helpers for the tests of merging, archiving and repairing streams."""

import os
import sys
from contextlib import suppress
from itertools import count

from gitprojects.core.commits.catch_up import start_commit_tracking
from gitprojects.core.hooks.install import decline_hooks
from gitprojects.core.projects.register import register_project
from tests.support.forked import EXIT_KILLED, fork_child, wait_for_child

MUTATING_ARGUMENTS = {"move", "remove", "add", "merge", "update-ref", "--remove-section"}


def run_killed_at_step(step, operation):
    """Run `operation` in a child that exits without cleanup before mutation `step`. Return whether it did."""
    step_counter = count()

    def handle_audit_event(event, arguments):
        argv = arguments[1] if event == "subprocess.Popen" else ()
        is_mutation = event in ("os.rename", "os.remove", "shutil.rmtree")
        if (is_mutation or MUTATING_ARGUMENTS.intersection(argv)) and next(step_counter) == step:
            if "remove" in argv:  # simulate a partial `git worktree remove`
                for name in (".git", ".gitignore", ".env"):
                    with suppress(FileNotFoundError):
                        os.unlink(os.path.join(argv[-1], name))
            os._exit(EXIT_KILLED)

    def run_with_audit_hook():
        sys.addaudithook(handle_audit_event)
        operation()

    code = wait_for_child(fork_child(run_with_audit_hook))
    assert code in (0, EXIT_KILLED)
    return code == EXIT_KILLED


def create_project_without_hooks(repo):
    """Register `repo` without hooks, so that its commits start no git-projects process."""
    repo.commit_file(".gitignore", ".env\nbuild/\nnode_modules/\n__pycache__/\n")
    project = register_project(str(repo.path))[0]
    decline_hooks(project)
    start_commit_tracking(project)
    return repo


def get_project_and_stream(directory, name="auth"):
    """Return the project and the stream `name`, the first two arguments of the core's stream functions."""
    scope = directory.get_scope(name)
    return scope.project, scope.stream


def create_test_stream(repo, name="auth"):
    return repo.create_stream(name)
