"""Report the main checkout's uncommitted task files that a new worktree lacks."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

from gitprojects import files, filesystem, notices
from gitprojects.core.model.enums import ScopeStatus
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import Stream
from gitprojects.core.packaging.caches import is_cache_directory, is_virtual_environment
from gitprojects.core.tasks.paths import TASK_FILE_NAMES, has_task_file_name
from gitprojects.errors import ProjectsError
from gitprojects.git.checkout import get_current_branch
from gitprojects.git.untracked import start_status_query
from gitprojects.i18n import _
from gitprojects.store.frontmatter import get_text_field
from gitprojects.text import escape_shell_word
lazy from gitprojects.core.tasks.file import MAX_TASK_FILE_BYTES
lazy from gitprojects.core.tasks.parse import parse_tasks

# Limits on the search of an ignored directory, which may be a build tree of any size.
_MAX_DIRECTORY_COUNT = 200
_MAX_ENTRY_COUNT = 2000
_MAX_DEPTH = 3
_NEW_FILE_STATUSES = ("??", "!!", "A ", "AM", " A")


@contextmanager
def start_task_file_check(project: Project, stream: Stream) -> Iterator[Callable[[str], None]]:
    """Query the main checkout in the background. Yield a function that reports what a worktree root lacks."""
    root = project.require_root()
    if stream.record.get("status") == ScopeStatus.ARCHIVED or not os.path.lexists(os.path.join(root, ".git")):
        yield lambda worktree_root: None  # a restore, or a bare repository
        return
    with start_candidate_search(project, root) as get_candidates:
        yield lambda worktree_root: _report_task_files(stream, root, worktree_root, get_candidates())


def _report_task_files(stream: Stream, root: str, worktree_root: str, candidates: set[tuple[str, str]]) -> None:
    new_files, modified_files = [], []
    for name, status in sorted(candidates):
        path, copy = os.path.join(root, name), os.path.join(worktree_root, name)
        if not os.path.isfile(path) or not filesystem.is_contained_path(root, name):
            continue
        if os.path.lexists(copy):
            is_different = not filesystem.is_same_content(path, copy)
            if is_different and status not in _NEW_FILE_STATUSES and _has_tasks(path):
                modified_files.append(name)
        elif _has_tasks(path, open_only=True):
            new_files.append(name)
    # A stream that has its own task file does not need the others.
    report = notices.post_info if get_text_field(stream.record, "tasks") else notices.post_warning
    if new_files:
        report(_describe_new_files(stream, new_files))
    if modified_files:
        report(_describe_modified_files(stream, root, worktree_root, modified_files))


def _describe_new_files(stream: Stream, names: list[str]) -> str:
    message = _("uncommitted task files stay in the main checkout: {files}")
    command = f"git projects --stream {escape_shell_word(stream.id)} task use -- {escape_shell_word(names[0])}"
    hint = _("to move one into this stream, run: {command}").format(command=command)
    return f"{message.format(files=format_name_list(names))}\n{notices.format_hint(hint)}"


def _describe_modified_files(stream: Stream, root: str, worktree_root: str, names: list[str]) -> str:
    message = _("uncommitted edits to task files stay in the main checkout: {files}")
    command = _format_update_command(stream, root, worktree_root, names)
    hint = _("to commit them and update this stream, run: {command}").format(command=command)
    return f"{message.format(files=format_name_list(names))}\n{notices.format_hint(hint)}"


def _format_update_command(stream: Stream, root: str, worktree_root: str, names: list[str]) -> str:
    paths = " ".join(escape_shell_word(f":(literal){name}") for name in names)
    # Merging any branch other than the base would add unrelated commits to the stream.
    subcommand = "merge --no-edit" if get_current_branch(root) == stream.base else "cherry-pick"
    return (
        f"git -C {escape_shell_word(root)} commit -m 'Update tasks' -- {paths} && "
        f"git -C {escape_shell_word(worktree_root)} {subcommand} main-worktree/HEAD"
    )


@contextmanager
def start_candidate_search(project: Project, root: str) -> Iterator[Callable[[], set[tuple[str, str]]]]:
    """Yield a function that waits for the path and status of each uncommitted file that may be a task file."""
    bound_file = get_text_field(project.record, "tasks")
    patterns = [f":(icase,glob)**/{name}" for name in TASK_FILE_NAMES]
    patterns += [f":(literal){bound_file}"] if bound_file else []

    def select_candidates(statuses: dict[str, str]) -> set[tuple[str, str]]:
        worktree_parents = {os.path.dirname(path) for path in project.worktrees.values()}
        candidates = set()
        for path, status in statuses.items():
            names = [path]
            if path.endswith("/") and os.path.join(root, path[:-1]) not in worktree_parents:
                names = list(_search_directory(root, path))
                names += [bound_file] if bound_file and bound_file.startswith(path) else []
            candidates |= {(name, status) for name in names if name == bound_file or has_task_file_name(name)}
        return candidates

    with start_status_query(root, patterns) as get_statuses:
        yield lambda: select_candidates(get_statuses())


def _search_directory(root: str, start: str) -> Iterator[str]:
    """Yield the task files under `start`, which ends with a slash, breadth-first. Skip caches and repositories."""
    queue = deque([(start, 0)])
    for _index in range(_MAX_DIRECTORY_COUNT):
        if not queue:
            return
        prefix, depth = queue.popleft()
        directory = os.path.join(root, prefix[:-1])
        if (
            is_cache_directory(directory)
            or is_virtual_environment(directory)
            or os.path.lexists(os.path.join(directory, ".git"))
            or not os.access(directory, os.R_OK | os.X_OK)
        ):
            continue
        with os.scandir(directory) as entries:
            for entry in islice(entries, _MAX_ENTRY_COUNT):
                if entry.name.lower() in TASK_FILE_NAMES:
                    yield prefix + entry.name
                elif depth < _MAX_DEPTH and entry.name != "archive" and entry.is_dir(follow_symlinks=False):
                    queue.append((f"{prefix}{entry.name}/", depth + 1))


def _has_tasks(path: str, *, open_only: bool = False) -> bool:
    try:
        tasks = parse_tasks(files.read_file(path, MAX_TASK_FILE_BYTES), path)
    except ProjectsError, OSError:
        return False  # no task command could read it either
    return any(not (open_only and task.done) for task in tasks)
