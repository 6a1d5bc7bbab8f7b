"""Tick the tasks that a new commit names, by amending that commit where that is safe.

The commit waits for this, so it never waits for the store. The catch-up logs the tasks.
"""

from collections.abc import Sequence

from gitprojects import notices
from gitprojects.core.commits.tick_guards import NewCommit, check_index_entry, start_amend_guards
from gitprojects.core.model import settings
from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.parse import NamedTask, Task, parse_tasks, tick_checkboxes
from gitprojects.core.tasks.trailers import resolve_message_tasks, tick_worktree_tasks
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git.index_lock import IndexLock
from gitprojects.git.last_commit import GitObject, HeadReader, is_merging, is_mid_operation, read_objects
from gitprojects.git.rewrite import CommitBuilder, IndexEntry, open_index_copy
from gitprojects.i18n import _
from gitprojects.text import flatten_text, truncate_text

_TITLE_COLUMNS = 100


class _AmendSkippedError(ProjectsError):
    """A guard prevents the amend, so only the file in the worktree is ticked."""


def tick_commit(scope: Scope, head: HeadReader | None = None) -> list[str]:
    """Tick the tasks in HEAD's `Task:` lines from the post-commit hook. Return the lines to print."""
    mode = scope.project.settings.get(settings.TICK)
    new_commit = _read_new_commit(scope, head) if mode != "off" else None
    if new_commit is None:
        return []
    named, warnings = _resolve_added_tasks(scope, new_commit)
    lines = [notices.format_warning(warning) for warning in warnings]
    if is_merging(new_commit.git_dir):
        lines += [_format_merge_warning(item) for item in named if not item.task.done]
    elif named:
        lines += _tick_tasks(scope, new_commit, named, should_amend=mode == "commit")
    return [flatten_text(line) for line in lines]


def _read_new_commit(scope: Scope, head: HeadReader | None) -> NewCommit | None:
    checkout = scope.project.current_checkout
    if not checkout or not checkout.worktree_root or is_mid_operation(checkout.git_dir):
        return None
    commit, reflog, branch = (head or HeadReader(checkout.worktree_root)).read()
    if commit is None:
        return None
    new_commit = NewCommit(checkout.worktree_root, checkout.git_dir, checkout.common_dir, commit, reflog, branch)
    return None if new_commit.is_replayed else new_commit


def _resolve_added_tasks(scope: Scope, new_commit: NewCommit) -> tuple[list[NamedTask], list[str]]:
    """Return the tasks and warnings of new `Task:` lines only: an amend must not tick a reopened task again."""
    named, warnings = resolve_message_tasks(scope, new_commit.message)
    if not new_commit.amended_entry:
        return named, warnings
    old_tasks, old_warnings = resolve_message_tasks(scope, new_commit.amended_entry.message)
    previous = {*old_tasks, *old_warnings}
    return [n for n in named if n not in previous], [w for w in warnings if w not in previous]


def _tick_tasks(scope: Scope, new_commit: NewCommit, named: list[NamedTask], *, should_amend: bool) -> list[str]:
    builder = CommitBuilder(new_commit.worktree_root, new_commit.commit, [item.file for item in named])
    committed = {file: _match_tasks_in_blob(builder.get_blob(file), file, named) for file in _list_files(named)}
    open_tasks = [n for n in named if n not in committed[n.file] or not committed[n.file][n].done]
    if not open_tasks:
        return []
    wait_for_guards = start_amend_guards(new_commit, _list_files(open_tasks)) if should_amend else None
    # Tick the worktree first, so that the tick survives a failed amend.
    ticked = tick_worktree_tasks(scope, open_tasks)
    messages = []
    if wait_for_guards:
        try:
            if reason := wait_for_guards():
                raise _AmendSkippedError(reason)
            ticked, messages = open_tasks, [_amend_commit(new_commit, builder, open_tasks)]
        except (ProjectsError, OSError) as error:
            template = _("Only the working tree file is ticked, not the commit: {error}")
            messages = [template.format(error=convert_to_projects_error(error))]
    return [*map(_format_tick, ticked), *messages]


def _amend_commit(new_commit: NewCommit, builder: CommitBuilder, open_tasks: list[NamedTask]) -> str:
    """Amend the commit to tick `open_tasks`. Return a message with the final hash, since git prints the old one."""
    files = _list_files(open_tasks)
    with open_index_copy(IndexLock(new_commit.worktree_root, new_commit.git_dir, new_commit.common_dir)) as index:
        entries = index.read_entries(files)
        index_entries = {f: _tick_file_versions(new_commit, builder, f, entries.get(f), open_tasks) for f in files}
        final_hash, complete_write = builder.start_write()
        index.stage_entries(index_entries)
        complete_write()
        index.refresh(files)
        index.replace_head_and_index(new_commit.commit.name, final_hash, new_commit.branch, new_commit.action)
    old_hash = new_commit.reflog[0].short_hash
    branch_label = new_commit.branch or _("detached HEAD")
    return _("[{branch} {commit}] is the commit with the tick, in place of {old_commit}").format(
        branch=branch_label, commit=final_hash[: len(old_hash)], old_commit=old_hash
    )


def _tick_file_versions(
    new_commit: NewCommit, builder: CommitBuilder, file: str, entry: IndexEntry | None, open_tasks: list[NamedTask]
) -> IndexEntry:
    """Tick the committed and the staged version of `file` separately. Return the new index entry."""
    blob = builder.get_blob(file)
    if blob is None:
        raise _AmendSkippedError(_("{file} is not a regular file in the commit").format(file=file))
    if reason := check_index_entry(file, entry):
        raise _AmendSkippedError(reason)
    assert entry
    tasks = _match_tasks_in_blob(blob, file, open_tasks)
    for item in open_tasks:
        if item.file == file and item not in tasks:
            raise _AmendSkippedError(_("the commit's {file} has no task {name}").format(file=file, name=item.task.name))
    ticked_data = tick_checkboxes(blob.data, tasks.values())
    builder.replace_blob(file, ticked_data)
    if entry.blob != blob.name:
        staged_blob = read_objects(new_commit.worktree_root, [entry.blob])[0]
        if staged_blob is None:
            raise _AmendSkippedError(_("the staged {file} cannot be read").format(file=file))
        ticked_data = tick_checkboxes(staged_blob.data, _match_tasks_in_blob(staged_blob, file, open_tasks).values())
    return entry._replace(blob=builder.add_object("blob", ticked_data).name)


def _match_tasks_in_blob(blob: GitObject | None, file: str, named: Sequence[NamedTask]) -> dict[NamedTask, Task]:
    """Map the `named` tasks of `file` in the worktree to their counterparts in `blob`."""
    try:
        tasks = parse_tasks(blob.data, file) if blob else []
    except ProjectsError:  # stored in another encoding
        return {}
    by_key = {task.key: task for task in tasks}
    by_title: dict[str, list[Task]] = {}
    for task in tasks:
        by_title.setdefault(task.title, []).append(task)
    matches = {}
    for item in (item for item in named if item.file == file):
        # An edit that is not staged may have renumbered the tasks, so the title takes precedence.
        same_title = by_title.get(item.task.title, [])
        match = same_title[0] if len(same_title) == 1 else by_key.get(item.task.key)
        if match:
            matches[item] = match
    return matches


def _list_files(named: Sequence[NamedTask]) -> list[str]:
    return list(dict.fromkeys(item.file for item in named))


def _format_tick(item: NamedTask) -> str:
    task = f"{item.task.name} {truncate_text(item.task.title, _TITLE_COLUMNS)}"
    return _("Ticked {file}: {task}").format(file=item.file, task=task)


def _format_merge_warning(item: NamedTask) -> str:
    template = _("a merge ticks nothing; tick {task} in {file} with 'git projects task done'")
    return notices.format_warning(template.format(task=item.task.name, file=item.file))
