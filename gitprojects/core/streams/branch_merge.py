"""Merging a stream's branch into its base.

The commit is created without a worktree, and the base is then fast-forwarded to it. So a conflict
changes nothing, and no checkout is ever left in the middle of a merge.
"""

from typing import NamedTuple

from gitprojects.core.model.branch_ownership import require_branch_ownership
from gitprojects.core.model.enums import MergeMethod
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.repository import Repository
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream
from gitprojects.core.streams.branch_status import compute_branch_status
from gitprojects.core.streams.merge_target import MergeTarget, find_merge_target
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.git import merge
from gitprojects.git.branches import create_virtual_merge, is_ancestor
from gitprojects.git.merge_tree import resolve_tree
from gitprojects.git.revisions import format_branch_revision
from gitprojects.i18n import _
from gitprojects.text import flatten_text
lazy from gitprojects.store.state_types import MergeRecord

_MAX_RECORDED_COMMITS = 10_000  # an entry has a size limit


class BranchMergeResult(NamedTuple):
    method: str  # a `MergeMethod`
    base: str
    tip: str  # of the stream's branch
    commit: str | None  # the base's new tip; None if something else merged the stream
    commits: list[str]  # the stream's commits, oldest first

    def to_json(self) -> MergeRecord:
        return {
            "method": self.method,
            "base": self.base,
            "tip": self.tip,
            "commit": self.commit,
            "commits": self.commits,
        }


class MergeOptions(NamedTuple):
    squash: bool
    message: str | None
    verify: bool  # whether the user's hooks run


def merge_branch(scope: Scope, repository: Repository, into: str | None, options: MergeOptions) -> BranchMergeResult:
    stream, directory = scope.stream, repository.directory
    assert stream and stream.branch
    require_branch_ownership(scope.project, stream)
    tip = repository.get_tip(stream.branch)
    if not tip:
        reason = _("its branch '{branch}' does not exist here").format(branch=stream.branch)
        raise _build_empty_merge_error(stream, reason)
    target = find_merge_target(scope.project, repository, stream, into)
    last_merge = read_last_merge(scope)
    is_same_merge = last_merge and (last_merge.base, last_merge.tip) == (target.branch, tip.commit)
    if last_merge and is_same_merge and is_ancestor(directory, last_merge.commit or "", target.commit):
        return last_merge
    target = target._replace(synthetic_commit=_create_synthetic_base(directory, last_merge, target, tip.commit))
    if _is_merged_into_target(repository, stream, target, tip.commit):
        return BranchMergeResult(MergeMethod.ALREADY_MERGED, target.branch, tip.commit, None, [])
    result = _prepare_merge(repository, stream, target, tip.commit, options, is_resumed=bool(is_same_merge))
    assert result.commit
    # Recorded first: after a kill, nothing else would link a squash commit to its stream.
    with scope.edit_state() as state:
        state["landing"] = result.to_json()
    target.fast_forward(directory, result.commit, stream.branch)
    return result


def read_last_merge(scope: Scope) -> BranchMergeResult | None:
    record = scope.state.get("landing")
    if not record:
        return None
    return BranchMergeResult(record["method"], record["base"], record["tip"], record["commit"], record["commits"])


def _create_synthetic_base(
    directory: str, last_merge: BranchMergeResult | None, target: MergeTarget, tip: str
) -> str | None:
    """Return a virtual merge of `target` and an earlier squashed tip, or None.

    A squash records no ancestry, so the stream's later commits would conflict with the squashed ones.
    """
    continues_squash = (
        last_merge
        and last_merge.method == MergeMethod.SQUASH
        and is_ancestor(directory, last_merge.commit or "", target.commit)
        and is_ancestor(directory, last_merge.tip, tip)
        and not is_ancestor(directory, last_merge.tip, target.commit)
    )
    return create_virtual_merge(directory, target.commit, last_merge.tip) if last_merge and continues_squash else None


def _is_merged_into_target(repository: Repository, stream: Stream, target: MergeTarget, tip: str) -> bool:
    if not target.synthetic_commit:
        return compute_branch_status(repository, stream, target.commit, tip).is_merged
    tree_merge = merge.write_merged_tree(repository.directory, target.synthetic_commit, tip)
    return tree_merge.is_clean and tree_merge.tree == resolve_tree(repository.directory, target.commit)


def _prepare_merge(
    repository: Repository, stream: Stream, target: MergeTarget, tip: str, options: MergeOptions, *, is_resumed: bool
) -> BranchMergeResult:
    """Check the checkout of `target`, and create the commit to which it will be fast-forwarded."""
    directory, (squash, message, verify) = repository.directory, options
    subjects = merge.read_commit_subjects(directory, target.effective_commit, tip)
    if not subjects:
        reason = _("it has no commits that '{branch}' lacks").format(branch=target.branch)
        raise _build_empty_merge_error(stream, reason)
    commits = list(subjects)[-_MAX_RECORDED_COMMITS:]
    result = BranchMergeResult(MergeMethod.FAST_FORWARD, target.branch, tip, tip, commits)
    needs_commit = squash or message or merge.is_fast_forward_disabled(directory)
    if not needs_commit and is_ancestor(directory, target.commit, tip):
        target.check_clean(stream, tip if is_resumed else None)
        return result
    tree_merge = merge.write_merged_tree(directory, target.effective_commit, tip)
    if not tree_merge.is_clean:
        raise ProjectsError(
            _("'{name}' conflicts with '{branch}' in {files}; nothing was changed").format(
                name=stream.name, branch=target.branch, files=format_name_list(tree_merge.conflicts)
            ),
            hint=_("in the stream, merge or rebase onto '{branch}', then run this again").format(
                branch=format_branch_revision(directory, target.branch)
            ),
        )
    if squash and tree_merge.tree == resolve_tree(directory, target.commit):
        reason = _("its commits change nothing in '{branch}'").format(branch=target.branch)
        raise _build_empty_merge_error(stream, reason)
    if squash:
        parents, default_message = [target.commit], _format_squash_message(stream, list(subjects.values()))
    else:
        parents, default_message = [target.commit, tip], f"Merge branch '{stream.branch}'"
    target.check_clean(stream, tree_merge.tree if is_resumed else None)
    message = (message or default_message).strip()
    if verify:
        message = target.run_merge_hooks(repository, message, None if squash else tree_merge.tree)
    commit = merge.write_commit(directory, tree_merge.tree, parents, message)
    method = MergeMethod.SQUASH if squash else MergeMethod.MERGE
    return result._replace(method=method, commit=commit)


def _format_squash_message(stream: Stream, subjects: list[str]) -> str:
    return "\n".join([flatten_text(stream.name), "", *(f"* {subject}" for subject in subjects)])


def _build_empty_merge_error(stream: Stream, reason: str) -> ProjectsError:
    return ProjectsError(
        _("'{name}' has nothing to merge: {why}").format(name=stream.name, why=reason),
        hint=CommandHint(_("archive it with {command}"), "stream archive", stream.id),
    )
