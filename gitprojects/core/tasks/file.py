"""Validate the path of, read, lock and write a task file in a checkout."""

import os
import zlib
from contextlib import AbstractContextManager
from typing import NamedTuple

from gitprojects import __version__, files
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.parse import Task, parse_tasks
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.git.worktree_files import get_git_dir
from gitprojects.i18n import _
from gitprojects.store.frontmatter import get_text_field
lazy from gitprojects.core.tasks.backup import refresh_task_backup
lazy from gitprojects.git.state_directory import lock_state

MAX_TASK_FILE_BYTES = 10 * files.MEGABYTE
_MAX_CACHED_BYTES = files.MEGABYTE // 4


class TaskFile(NamedTuple):
    file: str  # relative to the worktree root, with symlinks resolved
    path: str
    data: bytes
    tasks: list[Task]


def get_bound_task_file(scope: Scope) -> str | None:
    """Return the file that `task use` bound to `scope`, whether or not it still exists."""
    return get_text_field(scope.record, "tasks") if scope.project.is_registered else None


def require_scope_directory(scope: Scope) -> str:
    if directory := scope.directory:
        return directory
    if not scope.stream:
        return scope.project.require_root()
    subcommand = "switch" if scope.stream.is_active else "restore"
    hint = CommandHint(_("create it with {command}"), f"stream {subcommand}", scope.stream.id)
    raise ProjectsError(_("stream '{name}' has no directory to read tasks from").format(name=scope.name), hint=hint)


def resolve_checkout_path(scope: Scope, directory: str, file: str) -> str:
    """Return the real path of `file` relative to `directory`. Raise if it is outside this checkout."""
    root = os.path.realpath(directory)
    path = "" if "\0" in file else os.path.realpath(os.path.join(root, file))
    enclosing_worktrees = [worktree for worktree in scope.project.worktrees.values() if path.startswith(worktree)]
    other_worktrees = [other for other in enclosing_worktrees if not files.is_within(root, other)]
    relative_path = path[len(root) :].lstrip(os.sep)
    if (
        not files.is_within(path, root)
        or ".git" in relative_path.lower().split(os.sep)
        or any(files.is_within(path, other) and files.is_within(other, root) for other in other_worktrees)
    ):
        hint = CommandHint(_("choose a file inside it with {command}"), "task use FILE")
        raise ProjectsError(_("'{file}' leads outside this checkout").format(file=file), hint=hint)
    return relative_path


def read_task_file(scope: Scope, file: str, directory: str | None = None, *, use_cache: bool = False) -> TaskFile:
    directory = directory or require_scope_directory(scope)
    file = resolve_checkout_path(scope, directory, file)
    path = os.path.join(directory, file)
    if not os.path.isfile(path):
        hint = CommandHint(_("choose another with {command}"), "task use FILE")
        raise ProjectsError(_("'{file}' is not a file").format(file=file), hint=hint)
    data = files.read_file(path, MAX_TASK_FILE_BYTES)
    if not (use_cache and scope.project.is_registered and len(data) < _MAX_CACHED_BYTES):
        return TaskFile(file, path, data, parse_tasks(data, file))
    # Compiling the parser's patterns alone takes 5% of the time budget of `line`.
    cache_version = f"{__version__} {len(data)} {zlib.crc32(data)}"
    rows = scope.store.index.get_or_compute(f"parsed:{path}", cache_version, lambda: parse_tasks(data, file))
    return TaskFile(file, path, data, [Task(*row) for row in rows])


def lock_task_files(scope: Scope, timeout: float | None = None) -> AbstractContextManager[None]:
    """Lock against concurrent ticks. The lock is in the git directory, since the store may be read-only."""
    if git_dir := scope.project.git_dir:
        return lock_state(git_dir, "tasks", timeout=timeout)
    return scope.store.lock("tasks", timeout=timeout)


def write_task_file(scope: Scope, task_file: TaskFile, data: bytes) -> None:
    """Replace `task_file` with `data`. The temporary file is in the git directory, so it cannot get committed."""
    if data != task_file.data:
        worktree_root = task_file.path.removesuffix(task_file.file)
        git_dir = get_git_dir(worktree_root)
        is_writable = os.access(git_dir, os.W_OK | os.X_OK)
        files.replace_file(task_file.path, data, temp_directory=git_dir if is_writable else None)
        if scope.stream:
            refresh_task_backup(scope.project, scope.stream.id, task_file.file, task_file.path)
