"""Execution of the user's hooks for a commit that is created without `git commit` or `git merge`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
lazy import shutil

from gitprojects.git.config_hooks import read_config_hooks
from gitprojects.git.run import run_git
from gitprojects.git.worktrees import share_git_crypt_keys


class HookRejectedError(Exception):
    """A failure of the hook that the argument names. The hook has already printed the reason."""


def run_commit_msg_hook(directory: str, message_path: str, message: str) -> str:
    """Run `commit-msg` on `message` in the temporary file `message_path`, and return the resulting message."""
    hooks_directory = _get_hooks_directory(directory)
    if not _has_hook(directory, hooks_directory, "commit-msg"):
        return message
    with open(message_path, "wb") as output_file:
        output_file.write(os.fsencode(f"{message}\n"))
    try:
        _run_hook(directory, hooks_directory, "commit-msg", message_path)
        with open(message_path, "rb") as input_file:
            return os.fsdecode(input_file.read()).strip()
    finally:
        os.unlink(message_path)


def run_pre_merge_hook(directory: str, temporary_path: str, base: str, tree: str) -> None:
    """Run `pre-merge-commit` on `tree`, staged over `base` in a worktree at `temporary_path`."""
    hooks_directory = _get_hooks_directory(directory)
    if _has_hook(directory, hooks_directory, "pre-merge-commit"):
        with _open_temporary_worktree(directory, temporary_path, base):
            share_git_crypt_keys(directory, temporary_path)
            run_git(temporary_path, "read-tree", "--reset", "-u", tree)
            _run_hook(temporary_path, hooks_directory, "pre-merge-commit")


@contextmanager
def _open_temporary_worktree(directory: str, path: str, commit: str) -> Iterator[None]:
    def delete_worktree() -> None:
        shutil.rmtree(path, ignore_errors=True)
        run_git(directory, "worktree", "remove", "--force", "--force", "--", path, check=False)

    delete_worktree()  # left by a killed process
    try:
        run_git(directory, "worktree", "add", "--quiet", "--detach", "--no-checkout", "--", path, commit)
        yield
    finally:
        delete_worktree()


def _get_hooks_directory(directory: str) -> str:
    return run_git(directory, "rev-parse", "--path-format=absolute", "--git-path", "hooks").text


def _has_hook(directory: str, hooks_directory: str, event: str) -> bool:
    return os.access(os.path.join(hooks_directory, event), os.X_OK) or any(
        hook.is_enabled and event in hook.events for hook in read_config_hooks(directory).values()
    )


def _run_hook(directory: str, hooks_directory: str, event: str, *arguments: str) -> None:
    # A relative core.hooksPath, such as husky's, would not resolve from a temporary worktree.
    command = ("-c", f"core.hooksPath={hooks_directory}", "hook", "run", "--ignore-missing", event, "--")
    env = {"GIT_EDITOR": ":"}  # how git tells a hook that no editor will open
    if run_git(directory, *command, *arguments, env=env, check=False, show_stderr=True).exit_code:
        raise HookRejectedError(event)
