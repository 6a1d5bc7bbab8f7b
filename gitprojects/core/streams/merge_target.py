"""The branch that a stream is merged into, and the checkout that has it."""

import os
from typing import NamedTuple

from gitprojects import notices
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import Repository
from gitprojects.core.model.stream import Stream
from gitprojects.core.streams.archive import require_worktree_git_dir
from gitprojects.core.streams.removal_checks import RemovalBlocker, UnsafeOperationError, iter_operation_blockers
from gitprojects.errors import ProjectsError
from gitprojects.git import local_changes, merge, merge_hooks
from gitprojects.git.branches import HEADS, REMOTES
from gitprojects.git.ref_signatures import get_rebasing_branch
from gitprojects.git.revisions import AmbiguousRevisionError
from gitprojects.git.run import GitError
from gitprojects.git.state_directory import create_state_directory, get_state_directory
from gitprojects.git.worktree_files import read_worktree_git_dirs
from gitprojects.git.worktrees import list_worktrees
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word


class MergeTarget(NamedTuple):
    branch: str
    commit: str
    checkout: tuple[str, str] | None  # its worktree root and git directory
    synthetic_commit: str | None = None  # for `commit`, with the history that an earlier squash left out

    @property
    def effective_commit(self) -> str:
        """The commit to compare the stream with."""
        return self.synthetic_commit or self.commit

    def check_clean(self, stream: Stream, resumed_revision: str | None) -> None:
        """Raise if the checkout is dirty. An interrupted run may have partially checked out `resumed_revision`.

        Untracked files are allowed, because git itself refuses to overwrite one.
        """
        if not self.checkout:
            return
        worktree_root, git_dir = self.checkout
        blockers = [
            RemovalBlocker(_("{cause} in {path}").format(cause=cause, path=worktree_root), suggested_fix)
            for cause, suggested_fix in iter_operation_blockers(worktree_root, git_dir)
        ]
        written_paths: set[str] = set()
        if resumed_revision and not blockers:
            written_paths = merge.recover_fast_forward(worktree_root, self.commit, resumed_revision)
        blocking_paths = local_changes.list_blocking_changes(worktree_root)
        if changed_paths := [path for path in blocking_paths if path not in written_paths]:
            cause = _("'{branch}' has uncommitted changes in {path}: {files}").format(
                branch=self.branch, path=worktree_root, files=format_name_list(changed_paths)
            )
            blockers.append(RemovalBlocker(cause, _("commit or stash them there")))
        if blockers:
            raise UnsafeOperationError("merge", stream.name, blockers)

    def run_merge_hooks(self, repository: Repository, message: str, merged_tree: str | None) -> str:
        """Run pre-merge-commit on `merged_tree`, if any, and commit-msg on `message`. Return the final message."""
        directory = self.checkout[0] if self.checkout else repository.directory
        state_directory = get_state_directory(repository.git_dir)
        create_state_directory(repository.git_dir)
        try:
            if merged_tree:
                merge_hooks.run_pre_merge_hook(directory, f"{state_directory}/merging", self.commit, merged_tree)
            return merge_hooks.run_commit_msg_hook(directory, f"{state_directory}/MERGE_MSG", message)
        except merge_hooks.HookRejectedError as hook_error:
            fix = _("give a message with -m") if str(hook_error) == "commit-msg" else _("fix the reported problem")
            raise ProjectsError(
                _("the {hook} hook refused the merge; nothing was changed").format(hook=hook_error),
                hint=_("{fix}, or skip the hooks with --no-verify").format(fix=fix),
            ) from None

    def fast_forward(self, directory: str, commit: str, source_branch: str) -> None:
        try:
            if self.checkout:
                merge.fast_forward_checkout(self.checkout[0], self.branch, commit, source_branch)
            else:
                merge.fast_forward_branch(directory, self.branch, self.commit, commit, source_branch)
        except GitError as error:
            raise ProjectsError(
                _("'{branch}' was not moved: {error}").format(branch=self.branch, error=error),
                hint=_("fix the problem that git reported, then run the command again"),
            ) from None
        if self.checkout and local_changes.has_gitlink_changes(self.checkout[0], self.commit, commit):
            command = f"git -C {escape_shell_word(self.checkout[0])} submodule update --init --recursive"
            message = _("the merge changed submodules; check them out with: {command}")
            notices.post_info(notices.format_hint(message.format(command=command)))


def find_merge_target(project: Project, repository: Repository, stream: Stream, into: str | None) -> MergeTarget:
    name = (stream.base or "") if into is None else into
    if into is None:
        branch = _find_local_branch(repository, repository.qualify_base(stream.base_ref or ""))
    else:
        branch = _parse_into_option(repository, into)
    tip = repository.get_tip(branch)
    if not branch or not tip or branch == stream.branch:
        message = _("'{name}' is not a local branch that '{stream_name}' can be merged into")
        raise ProjectsError(message.format(name=name, stream_name=stream.name), hint=_("name one with --into"))
    return MergeTarget(branch, tip.commit, _find_branch_checkout(project, repository, branch))


def _find_local_branch(repository: Repository, ref: str) -> str | None:
    """Return the local branch that `ref` is, or that tracks it: `main` for `origin/main`."""
    if ref.startswith(REMOTES):
        return merge.find_tracking_branch(repository.directory, ref)
    return ref.removeprefix(HEADS) if ref.startswith(HEADS) else None


def _parse_into_option(repository: Repository, value: str) -> str | None:
    """Return the local branch that `--into` names. A tag or hash named `value` is ignored: it cannot be a target."""
    if value in repository.tips:
        return _find_local_branch(repository, value)
    refs = [ref for prefix in ("refs/", HEADS, REMOTES) if (ref := prefix + value) in repository.tips]
    branches = {ref: branch for ref in refs if (branch := _find_local_branch(repository, ref))}
    if len(branches) > 1:
        raise AmbiguousRevisionError(value, list(branches))
    return next(iter(branches.values()), None)


def _find_branch_checkout(project: Project, repository: Repository, branch: str) -> tuple[str, str] | None:
    git_dirs = {repository.directory: repository.git_dir, **read_worktree_git_dirs(repository.git_dir)}
    for worktree_root, git_dir in git_dirs.items():
        if get_rebasing_branch(git_dir) == branch:
            message = _("'{branch}' is being rebased in {path}").format(branch=branch, path=worktree_root)
            raise ProjectsError(message, hint=_("finish or abort that rebase"))
    main, *linked_worktrees = list_worktrees(repository.directory)
    if main.branch == branch and not main.is_bare:
        return project.require_root(), repository.git_dir
    path = next((w.path for w in linked_worktrees if w.branch == branch and os.path.isdir(w.path)), None)
    return (path, require_worktree_git_dir(project, path)) if path else None
