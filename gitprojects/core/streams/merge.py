"""Finishing a stream: checking it, merging its branch, logging the finish entry and archiving it."""

from typing import Any, NamedTuple

from gitprojects.core.blockers import resolve_finished_blockers
from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import open_repository
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream, reload_stream, require_active_stream
from gitprojects.core.streams import archive, removal_checks, task_return
from gitprojects.core.streams.archive import ArchiveResult
from gitprojects.core.streams.branch_merge import BranchMergeResult, MergeOptions, merge_branch, read_last_merge
from gitprojects.core.worklog.record import build_entry, derive_entry_id, record_entries
from gitprojects.errors import CommandHint, ProjectsError, UsageError
from gitprojects.git.checkout import get_current_branch
from gitprojects.git.worktree_status import read_worktree_status
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word


class StreamMergeResult(NamedTuple):
    merge: BranchMergeResult
    archive: ArchiveResult | None


def merge_stream(
    project: Project,
    stream: Stream,
    *,
    squash: bool = False,
    keep: bool = False,
    into: str | None = None,
    message: str | None = None,
    verify: bool = True,
    keep_ignored: bool | None = None,
) -> StreamMergeResult:
    """Merge the branch of `stream`, log a finish entry and, unless `keep` is set, archive it. Safe to rerun."""
    if message is not None and not message.strip():
        raise UsageError(_("the commit message is empty"), hint=_("specify one, or omit --message"))
    run_catch_up(project)
    with archive.lock_stream(project, stream):
        stream = reload_stream(project, stream)
        scope = Scope(project, stream)
        recovered_archive, last_merge = archive.recover_archive(project, stream), read_last_merge(scope)
        if recovered_archive and last_merge and last_merge.tip == recovered_archive.stream.record.get("tip"):
            return StreamMergeResult(last_merge, recovered_archive)
        stream = archive.reattach_moved_worktree(project, stream)
        _check_mergeable(project, stream, keep, keep_ignored)
        result = merge_branch(scope, open_repository(project), into, MergeOptions(squash, message, verify))
    run_catch_up(project)
    _log_finish(scope, result)
    if keep:
        return StreamMergeResult(result, None)
    reason = f"merged into {result.base}"
    try:
        # Ignored files that were below the confirmation threshold are preserved even if they have grown since.
        archive_result = archive.archive_stream(project, stream, reason=reason, keep_ignored=keep_ignored is not False)
    except ProjectsError as error:
        raise ProjectsError(
            _("merged into {base}, but {error}").format(base=result.base, error=error), hint=error.hint
        ) from None
    return StreamMergeResult(result, archive_result)


def _check_mergeable(project: Project, stream: Stream, keep: bool, keep_ignored: bool | None) -> None:
    require_active_stream(stream)
    if not stream.branch or stream.workspace == Workspace.SHARED:
        raise ProjectsError(
            _("stream '{name}' has no branch of its own to merge").format(name=stream.name),
            hint=CommandHint(_("finish it with {command}"), "stream archive", stream.id),
        )
    if not keep:
        archive.check_removable(project, stream, "merge", keep_ignored)
    if not (worktree_root := stream.directory):
        return
    if keep:
        git_dir = archive.require_worktree_git_dir(project, worktree_root)
        changes = read_worktree_status(worktree_root, git_dir).changes
        changes, _task_files = task_return.split_task_files(project, stream, worktree_root, changes)
        blockers = [
            *removal_checks.iter_operation_blockers(worktree_root, git_dir),
            *removal_checks.iter_uncommitted_blockers(changes),
        ]
        if blockers:
            raise removal_checks.UnsafeOperationError("merge", stream.name, blockers)
    if get_current_branch(worktree_root) != stream.branch:
        message = _("the worktree of '{name}' is not on its branch '{branch}'")
        template = _(
            "switch back with 'git -C {directory} switch {branch}', or assign the checked-out "
            "branch to the stream with {command}"
        )
        fields = {"directory": escape_shell_word(worktree_root), "branch": escape_shell_word(stream.branch)}
        hint = CommandHint(template, "stream adopt", worktree_root, **fields)
        raise ProjectsError(message.format(name=stream.name, branch=stream.branch), hint=hint)


def _log_finish(scope: Scope, result: BranchMergeResult) -> None:
    assert scope.stream
    fields: dict[str, Any] = {**result.to_json(), "tip": None, "branch": scope.stream.branch}
    summary = f"Merged '{scope.name}' into {result.base}"
    entry_id = derive_entry_id("merge", scope.stream.id, result.base, result.tip)
    fields = resolve_finished_blockers(scope, fields)
    record_entries(scope.store, [build_entry(scope, "finish", summary, fields, entry_id=entry_id)])
