"""Detecting the data that removing a worktree would lose, before anything is changed."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitprojects import clock, notices
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.scope import Scope
from gitprojects.core.sessions.enums import SessionState
from gitprojects.core.sessions.registry import list_active_sessions, list_sessions
from gitprojects.core.sessions.session import Session
from gitprojects.core.streams.ignored_files import IgnoredFiles, classify_ignored_files
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.git import local_changes
from gitprojects.git.submodule_audit import SubmoduleAudit
from gitprojects.git.submodules import NestedCheckout, Submodule, list_submodules
from gitprojects.git.worktree_files import get_index_lock_path, read_lock_reason, read_worktree_git_dirs
from gitprojects.git.worktree_status import WorktreeStatus
from gitprojects.i18n import _
from gitprojects.store.activity import edit_activity
from gitprojects.text import escape_shell_word


class RemovalBlocker(NamedTuple):
    cause: str
    suggested_fix: str


class UnsafeOperationError(ProjectsError):
    """An error that lists every blocker, so that the user can fix all of them before one retry."""

    def __init__(self, operation: str, name: str, blockers: Sequence[RemovalBlocker]) -> None:
        causes = [blocker.cause for blocker in blockers]
        separator = " " if len(causes) == 1 else "\n  "
        hint = f"\n{notices.format_hint('')}".join(dict.fromkeys(blocker.suggested_fix for blocker in blockers))
        heading = {
            "archive": _("cannot archive '{name}':"),
            "merge": _("cannot merge '{name}':"),
            "restore": _("cannot restore '{name}':"),
        }[operation].format(name=name)
        super().__init__(separator.join([heading, *causes]), hint=hint)
        self.blockers = blockers


def inspect_worktree(
    worktree_root: str, git_dir: str, status: WorktreeStatus
) -> tuple[list[RemovalBlocker], IgnoredFiles]:
    checkouts, changes, _links = status
    tracked_paths = (checkout.prefix + file.path for checkout in checkouts for file in checkout.tracked_files)
    ignored = classify_ignored_files(worktree_root, changes.ignored, tracked_paths)
    prefixes = {checkout.prefix for checkout in checkouts}
    ignored.repositories[:] = [path for path in ignored.repositories if f"{path}/" not in prefixes]
    blockers = [*iter_git_dir_blockers(worktree_root, git_dir, checkouts), *iter_uncommitted_blockers(changes)]
    for checkout in checkouts:
        blockers += _iter_hidden_blockers(checkout, prefixes)
    if ignored.repositories:
        message = _("it contains another repository or worktree: {repositories}")
        cause = message.format(repositories=format_name_list(ignored.repositories))
        blockers.append(RemovalBlocker(cause, _("move that out of the worktree, or remove it yourself")))
    return blockers, ignored


def iter_uncommitted_blockers(changes: local_changes.WorktreeChanges) -> Iterator[RemovalBlocker]:
    if changes.changed:
        cause = _("it has uncommitted changes: {files}").format(files=format_name_list(changes.changed))
        yield RemovalBlocker(cause, _("commit, stash or discard the changes"))
    if changes.untracked:
        cause = _("it has untracked files: {files}").format(files=format_name_list(changes.untracked))
        yield RemovalBlocker(cause, _("commit, move or delete the untracked files"))


def iter_operation_blockers(worktree_root: str, git_dir: str) -> Iterator[RemovalBlocker]:
    if operation := local_changes.get_operation_in_progress(git_dir):
        abort_command = "bisect reset" if operation == "bisect" else f"{operation} --abort"
        suggested_fix = _("finish it, or abort it with: git -C {path} {abort_command}").format(
            path=escape_shell_word(worktree_root), abort_command=abort_command
        )
        yield RemovalBlocker(
            _("'git {operation}' is in progress").format(operation=operation),
            suggested_fix if os.path.isdir(worktree_root) else CommandHint(_("run {command} first"), "doctor --fix"),
        )


def iter_git_dir_blockers(
    worktree_root: str, git_dir: str, checkouts: list[NestedCheckout] | None = None
) -> Iterator[RemovalBlocker]:
    """Yield blockers for the data that deleting `git_dir` would lose. `worktree_root` need not exist."""
    git = _format_git_command(worktree_root, git_dir)
    if read_lock_reason(git_dir) is not None:
        command = f"{git} worktree unlock {escape_shell_word(worktree_root)}"
        yield RemovalBlocker(_("its worktree is locked"), _("unlock it with: {command}").format(command=command))
    for submodule in list_submodules(git_dir, checkouts or []):
        name = submodule.path or os.path.relpath(submodule.git_dir, os.path.realpath(git_dir))
        for cause, suggested_fix in _iter_submodule_blockers(worktree_root, git_dir, submodule):
            yield RemovalBlocker(_("submodule '{name}': {cause}").format(name=name, cause=cause), suggested_fix)
    if operation_blockers := list(iter_operation_blockers(worktree_root, git_dir)):
        yield from operation_blockers  # its refs and detached HEAD are part of it
        return
    if refs := local_changes.list_worktree_refs(git_dir):
        ref = escape_shell_word(refs[0])
        command = f"{git} branch <name> {ref} && {git} update-ref -d {ref}"
        cause = _("it has refs that exist only in this worktree: {refs}").format(refs=format_name_list(refs))
        yield RemovalBlocker(cause, _("convert each to a branch: {command}").format(command=command))
    if commits := [commit[:12] for commit in local_changes.list_unreachable_tips(git_dir)]:
        yield RemovalBlocker(
            _("it has commits from a detached HEAD that are on no branch: {commits}").format(
                commits=format_name_list(commits)
            ),
            _("create a branch for each: {command}").format(command=f"{git} branch <name> {commits[0]}"),
        )


def _iter_submodule_blockers(worktree_root: str, git_dir: str, submodule: Submodule) -> Iterator[RemovalBlocker]:
    """Yield the blockers of `submodule`. `snapshots.save_snapshot` saves any other data that is unique to it."""
    audit = SubmoduleAudit(submodule, git_dir)
    if submodule.path:
        directory = os.path.join(worktree_root, submodule.path)
        git = _format_git_command(directory, submodule.git_dir)
        if operation_blockers := list(iter_operation_blockers(directory, submodule.git_dir)):
            yield from operation_blockers
            return
        if "refs/stash" in audit.refs:
            suggested_fix = _("apply them, then commit or discard them: {command}").format(command=f"{git} stash pop")
            yield RemovalBlocker(_("it has stashed changes"), suggested_fix)
    else:  # --work-tree overrides a `core.worktree` that names a deleted directory
        git = f"git -C {escape_shell_word(submodule.git_dir)} --git-dir=. --work-tree=."
    if worktrees := sorted(read_worktree_git_dirs(submodule.git_dir)):
        yield RemovalBlocker(
            _("it has linked worktrees: {paths}").format(paths=format_name_list(worktrees)),
            _("save their work, then remove each: {command}").format(
                command=f"{git} worktree remove {escape_shell_word(worktrees[0])}"
            ),
        )
    if commits := [commit[:12] for commit in audit.list_unpushed_commits()]:
        cause = _("it has unpushed commits: {commits}").format(commits=format_name_list(commits))
        yield RemovalBlocker(cause, _format_push_hint(git, audit, commits[0]))


def _format_push_hint(git: str, audit: SubmoduleAudit, commit: str) -> str:
    refspec = f"{commit}:refs/heads/<name>"
    if remote := audit.get_remote_name():
        command = f"{git} push {(remote_arg := escape_shell_word(remote))} {refspec}"
        if not audit.tracks_all_branches(remote):
            command += f" && {git} fetch {remote_arg} <name>:refs/remotes/{remote_arg}/<name>"
    else:
        command = f"{git} remote add origin <url> && {git} push origin {refspec}"
    suggested_fix = _("push each: {command}").format(command=command)
    if audit.main_git_dir:
        suggested_fix += f"\n{notices.format_hint('')}" + _(
            "or copy each to the main checkout's submodule: {command}"
        ).format(command=f"{git} push {escape_shell_word(audit.main_git_dir)} {refspec}")
    return suggested_fix


def _format_git_command(worktree_root: str, git_dir: str) -> str:
    """Return a git command prefix that selects the worktree from any current directory."""
    if os.path.isdir(worktree_root):
        return f"git -C {escape_shell_word(worktree_root)}"
    return f"git --git-dir={escape_shell_word(git_dir)}"


def _iter_hidden_blockers(checkout: NestedCheckout, prefixes: set[str]) -> Iterator[RemovalBlocker]:
    """Yield blockers that `git status` omits. `prefixes` are the checked-out submodules, inspected separately."""
    worktree_root, tracked_files = checkout.directory, checkout.tracked_files
    if edits := local_changes.list_hidden_edits(worktree_root, tracked_files):
        # update-index applies only one of the two flags per call.
        git, paths = f"git -C {escape_shell_word(worktree_root)}", " ".join(map(escape_shell_word, edits))
        flags = ("--no-assume-unchanged", "--no-skip-worktree")
        command = " && ".join(f"{git} update-index {flag} -- {paths}" for flag in flags)
        cause = _("it has edits hidden by assume-unchanged or skip-worktree: {files}")
        suggested_fix = _("clear the flags, then commit or discard the edits: {command}").format(command=command)
        yield RemovalBlocker(cause.format(files=format_name_list(checkout.add_prefix(edits))), suggested_fix)
    # Git never scans the directory of a submodule that is not checked out.
    submodule_paths = {
        checkout.prefix + file.path: os.path.join(worktree_root, file.path)
        for file in tracked_files
        if file.is_submodule and f"{checkout.prefix}{file.path}/" not in prefixes
    }
    if nonempty_paths := [name for name, path in submodule_paths.items() if os.path.isdir(path) and os.listdir(path)]:
        cause = _("it has files in a submodule's directory: {files}").format(files=format_name_list(nonempty_paths))
        yield RemovalBlocker(cause, _("save the files you need, and leave that directory empty"))
    if os.path.exists(lock := get_index_lock_path(checkout.git_dir)):
        command = f"rm {escape_shell_word(lock)}"
        suggested_fix = _("wait; if none is running, delete the lock file: {command}").format(command=command)
        yield RemovalBlocker(_("a git command is running in it"), suggested_fix)


class IdleSessionBlocker(RemovalBlocker):
    """A removal blocker that `end_idle_sessions` resolves."""


def iter_session_blockers(scope: Scope) -> Iterator[RemovalBlocker]:
    if active_sessions := list_active_sessions(scope):
        cause = _("an agent session is live in it: {sessions}").format(sessions=_format_sessions(active_sessions))
        hint = CommandHint(_("let it finish, or close it; {command} shows its state"), "session list --all")
        yield RemovalBlocker(cause, hint)
    if idle_sessions := _list_idle_sessions(scope):
        cause = _("an agent session is open in it, though idle: {sessions}")
        suggested_fix = _("close the session; if it is closed already, run this again with --end-sessions")
        yield IdleSessionBlocker(cause.format(sessions=_format_sessions(idle_sessions)), suggested_fix)


def list_non_idle_blockers(error: UnsafeOperationError) -> list[RemovalBlocker]:
    """Return the blockers of `error` that `end_idle_sessions` would not resolve."""
    return [blocker for blocker in error.blockers if not isinstance(blocker, IdleSessionBlocker)]


def end_idle_sessions(scope: Scope) -> None:
    """Mark idle sessions as ended, for a host that was killed or reports no exit. A new prompt reactivates one."""
    for session in _list_idle_sessions(scope):
        with edit_activity(scope.store, scope.id, session.id) as activity:
            if activity.get("state") in (None, SessionState.IDLE):
                activity.update({"state": SessionState.ENDED, "closed": clock.get_time()})


def _list_idle_sessions(scope: Scope) -> list[Session]:
    return [s for s in list_sessions(scope) if s.state == SessionState.IDLE and not s.is_active]


def _format_sessions(sessions: list[Session]) -> str:
    return format_name_list([f"{session.host} {session.id}" for session in sessions])
