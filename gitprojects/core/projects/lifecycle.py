"""Renaming, pinning, pausing, archiving and deleting a project, and detaching a checkout."""

import os
from contextlib import suppress
from typing import NamedTuple

from gitprojects import clock, filesystem, notices
from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.hooks.install import uninstall_hooks
from gitprojects.core.model.checkouts import (
    format_scope_hint,
    is_checkout_copy,
    list_checkouts,
    require_original_checkout,
)
from gitprojects.core.model.enums import ScopeStatus
from gitprojects.core.model.project import Project, edit_checkouts
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import list_streams
from gitprojects.core.projects.register import lock_projects
from gitprojects.core.streams.archive import recover_archive
from gitprojects.core.streams.caches import list_cache_directories
from gitprojects.core.streams.creation_state import lock_worktrees
from gitprojects.core.streams.delete import DeletionSummary, build_deletion_summary, release_archived_files
from gitprojects.errors import ProjectsError, UsageError
from gitprojects.git.checkout import ID_KEY, read_config
from gitprojects.git.config import remove_config_section
from gitprojects.git.state_directory import get_state_directory
from gitprojects.git.worktree_files import remove_worktree_labels
from gitprojects.i18n import _
from gitprojects.store import maintenance
from gitprojects.text import escape_shell_word


class ProjectDeletionSummary(NamedTuple):
    """The data that deleting a project would remove, and the worktrees that would remain."""

    stream_count: int
    total: DeletionSummary
    worktrees: list[str]


def rename_project(project: Project, name: str) -> None:
    if not name.strip():
        raise UsageError(_("the new name is empty"), hint=_("give the project a name"))
    project.update({"name": name.strip()})


def pin_project(project: Project, pinned: bool) -> None:
    project.update({"pinned": pinned or None})


def pause_project(project: Project, *, all_checkouts: bool = False) -> bool:
    """Stop automatic logging and agents' context. Return whether only this copy was paused."""
    if is_checkout_copy(project) and not all_checkouts:
        run_catch_up(project)  # what was committed before the pause still belongs in the log
        with project.edit_checkout() as record:
            record["paused"] = True
        return True
    _catch_up_checkouts(project)
    with Scope(project).edit_state() as state:
        state["paused"] = True
    return False


def resume_project(project: Project, *, all_checkouts: bool = False) -> bool:
    """Resume from now, without the commits of the pause. Return whether only this copy resumed."""
    if is_checkout_copy(project) and not all_checkouts:
        if project.is_paused_in_all_checkouts:
            message = _("project '{name}' is paused in all checkouts").format(name=project.name)
            raise ProjectsError(message, hint=_("resume them with 'git projects project resume --all-checkouts'"))
        run_catch_up(project)
        with project.edit_checkout() as record:
            record.pop("paused", None)
        return True
    _catch_up_checkouts(project)
    with edit_checkouts(project.store) as checkouts:
        for record in checkouts.get("checkouts", []):
            if all_checkouts or record.get("git_dir") == project.git_dir:
                record.pop("paused", None)
    with Scope(project).edit_state() as state:
        state.pop("paused", None)
    return False


def _catch_up_checkouts(project: Project) -> None:
    run_catch_up(project)
    for checkout in list_checkouts(project):
        if checkout.git_dir != project.git_dir and _has_project_id(checkout):
            run_catch_up(checkout)


def archive_project(project: Project, *, all_checkouts: bool = False) -> None:
    """Mark `project` as archived, which hides it from the list. Its worktrees, hooks and data are unchanged."""
    if not all_checkouts:
        require_original_checkout(project, "archive")
    if project.status == ScopeStatus.ARCHIVED:
        raise ProjectsError(
            _("project '{name}' is already archived").format(name=project.name),
            hint=_("restore it with 'git projects project restore {id}'").format(id=escape_shell_word(project.id)),
        )
    project.update({"status": ScopeStatus.ARCHIVED, "archived": clock.generate_timestamp()})


def restore_project(project: Project) -> None:
    if project.status != ScopeStatus.ARCHIVED:
        message = _("project '{name}' is not archived").format(name=project.name)
        raise ProjectsError(message, hint=_("'git projects list --archived' shows those that are"))
    project.update({"status": None, "archived": None})


def preview_project_deletion(project: Project, *, all_checkouts: bool = False) -> ProjectDeletionSummary:
    """Return what `delete_project` would remove. Raise the same errors, so that they precede the confirmation."""
    _require_deletable(project, all_checkouts)
    stream_ids = project.store.list_stream_ids()
    summaries = {scope: build_deletion_summary(project, scope) for scope in (None, *stream_ids)}
    total = DeletionSummary(
        sum(summary.entry_count for summary in summaries.values()),
        sum(summary.plan_count for summary in summaries.values()),
        sum(summary.session_count for summary in summaries.values()),
        [f"{scope}: {name}" for scope, summary in summaries.items() for name in summary.preserved_files],
        summaries[None].caches,
    )
    worktrees = [path for checkout in list_checkouts(project) for path in list_existing_worktrees(checkout)]
    return ProjectDeletionSummary(len(stream_ids), total, worktrees)


def list_existing_worktrees(checkout: Project) -> list[str]:
    """Return the paths of the stream worktrees that exist in `checkout`."""
    return list(filter(os.path.isdir, checkout.worktrees.values()))


def delete_project(project: Project, *, all_checkouts: bool = False) -> None:
    """Remove the store, hooks and config of `project`. Code, branches and worktrees remain.

    The store is deleted last, so that an interrupted deletion can be run again.
    """
    with lock_projects():
        _require_deletable(project, all_checkouts)
        for checkout in list_checkouts(project):
            if not checkout.is_present:
                message = _("'{directory}' is missing; if it was moved, run 'git projects hooks uninstall' there")
                notices.post_warning(message.format(directory=checkout.root))
            elif _has_project_id(checkout):
                _remove_hooks_and_labels(checkout)
                filesystem.remove_tree(get_state_directory(checkout.git_dir or ""))
                remove_config_section(checkout.require_root(), "projects")
        # Task files return to the original, even if the command runs in a copy.
        release_archived_files(next((c for c in list_checkouts(project) if c.is_present), project))
        with lock_worktrees(project), project.store.lock():
            maintenance.delete_store(project.store)


def require_detachable(checkout: Project) -> None:
    """Raise unless the caller is in `checkout` and the project has another one."""
    if not checkout.current_checkout:
        message = _("the current directory is not in a git checkout of project '{name}'").format(name=checkout.name)
        raise ProjectsError(message, hint=_("run the command in the checkout to detach"))
    if all(other.git_dir == checkout.git_dir for other in list_checkouts(checkout)):
        message = _("this is the only checkout of project '{name}'").format(name=checkout.name)
        hint = _("archive the project with 'git projects project archive {id}'")
        raise ProjectsError(message, hint=hint.format(id=escape_shell_word(checkout.id)))


def detach_checkout(checkout: Project) -> None:
    """Remove the hooks, config and registration of `checkout`. The project's data stays."""
    with lock_projects():
        require_detachable(checkout)
        run_catch_up(checkout)  # unlogged commits are known only to the state that is removed next
        _remove_hooks_and_labels(checkout)
        with edit_checkouts(checkout.store) as state:
            # Without this, repeating `project delete NAME` here would delete the whole project.
            state["detached"] = sorted({*state.get("detached", []), checkout.git_dir or ""})
            records = (
                record.get("previous") if record.get("git_dir") == checkout.git_dir else record
                for record in state.get("checkouts", [])
            )
            state["checkouts"] = list(filter(None, records))
        # After the tombstone, and under the catch-up's lock, so that no catch-up recreates it.
        with checkout.store.lock("commits"):
            _remove_state_directory(checkout)
        remove_config_section(checkout.require_root(), "projects")


def _require_deletable(project: Project, all_checkouts: bool) -> None:
    checkouts = list_checkouts(project)
    if len(checkouts) > 1 and not all_checkouts:
        roots = ", ".join(str(checkout.root) for checkout in checkouts)
        message = _("project '{name}' has several checkouts: {roots}").format(name=project.name, roots=roots)
        raise ProjectsError(message, hint=format_scope_hint(project, "delete"))
    if project.status != ScopeStatus.ARCHIVED:
        arguments = escape_shell_word(project.id) + (" --all-checkouts" if all_checkouts else "")
        raise ProjectsError(
            _("project '{name}' is not archived").format(name=project.name),
            hint=_("archive it first with 'git projects project archive {id}'").format(id=arguments),
        )


def _has_project_id(checkout: Project) -> bool:
    """Return False if `checkout` is missing or detached, or if another repository has replaced it."""
    return checkout.is_present and read_config(checkout.require_root()).local.get(ID_KEY) == checkout.id


def _remove_hooks_and_labels(checkout: Project) -> None:
    assert checkout.git_dir
    for stream in list_streams(checkout):
        recover_archive(checkout, stream)  # never leave a worktree at its staging path
    uninstall_hooks(checkout)
    remove_worktree_labels(checkout.git_dir)


def _remove_state_directory(checkout: Project) -> None:
    """Remove `.git/projects`, except for archived streams' caches that are still retained."""
    directory = get_state_directory(checkout.git_dir or "")
    cache_directories = list_cache_directories(checkout)
    for name in os.listdir(directory) if os.path.isdir(directory) else ():
        if (path := os.path.join(directory, name)) in cache_directories:
            continue
        if os.path.isdir(path) and not os.path.islink(path):
            filesystem.remove_tree(path)
        else:
            os.unlink(path)
    with suppress(OSError):
        os.rmdir(directory)
