"""The checkouts that share one project: the original, registered first, and its copies."""

import os

from gitprojects.core.model.project import Project, list_checkout_records
from gitprojects.core.model.project_lookup import find_project_by_path
from gitprojects.errors import ProjectsError
from gitprojects.git.checkout import Checkout
from gitprojects.git.worktree_files import is_worktree_of
from gitprojects.i18n import _
from gitprojects.store.store import Store
from gitprojects.text import escape_shell_word


def list_checkouts(project: Project) -> list[Project]:
    """Return the project's repositories on this machine, missing ones too, the original first."""
    roots = {
        entry.get("git_dir"): entry.get("root")
        for record in list_checkout_records(project.store)
        for entry in (record.get("previous", {}), record)
    }
    if not project.is_detached:
        roots.setdefault(project.git_dir, project.root)
    return [Project(project.store, root, git_dir) for git_dir, root in roots.items() if git_dir]


def is_checkout_copy(project: Project) -> bool:
    """Return whether the caller is in a checkout other than the original."""
    git_dirs = [record["git_dir"] for record in list_checkout_records(project.store) if record.get("git_dir")]
    return bool(project.current_checkout and git_dirs and git_dirs[0] != project.git_dir)


def select_checkout(project: Project, directory: str) -> Project:
    """Return `project` as seen from `directory`, if that is or was one of its checkouts."""
    resolved_project = project if project.current_checkout else find_project_by_path(directory)
    if resolved_project.id == project.id:
        resolved_project = resolve_copied_worktree(resolved_project)
    if resolved_project.id == project.id:
        return resolved_project
    candidate = _replace_store(resolved_project, project.store)
    return candidate if not resolved_project.is_registered and candidate.is_detached else project


def resolve_copied_worktree(project: Project) -> Project:
    """Return the checkout that the caller's worktree was copied with, or else `project`.

    A copied `.git` file still names the original's git directory, so git reports the original.
    """
    worktree = project.current_checkout
    if not worktree or not worktree.worktree_root or not _has_copied_git_file(project, worktree):
        return project
    parent = find_project_by_path(os.path.dirname(worktree.worktree_root))
    enclosing_project = _replace_store(parent, project.store)
    if parent.git_dir != project.git_dir and (parent.id == project.id or enclosing_project.is_detached):
        return enclosing_project
    raise _build_copied_worktree_error(worktree)


def reject_copied_worktree(project: Project) -> None:
    """Raise if the caller is in a copied worktree, from which git would change the original."""
    worktree = project.current_checkout
    if worktree and _has_copied_git_file(project, worktree):
        raise _build_copied_worktree_error(worktree)


def _replace_store(checkout: Project, store: Store) -> Project:
    return Project(store, checkout.root, checkout.git_dir, current_checkout=checkout.current_checkout)


def _build_copied_worktree_error(worktree: Checkout) -> ProjectsError:
    message = _("'{path}' was copied or moved, and its .git file still points to '{git_dir}'")
    hint = _("run the command in the main checkout of the repository that it should change")
    return ProjectsError(message.format(path=worktree.worktree_root, git_dir=worktree.git_dir), hint=hint)


def _has_copied_git_file(project: Project, worktree: Checkout) -> bool:
    if not worktree.worktree_root or not os.path.isdir(worktree.worktree_root):  # this command may have archived it
        return False
    if worktree.is_linked:
        return not is_worktree_of(worktree.worktree_root, project.git_dir or "")
    return worktree.worktree_root != project.root


def format_checkout(checkout: Project) -> str:
    if checkout.is_present:
        return str(checkout.root)
    return _("{root} (missing)").format(root=checkout.root)


def require_original_checkout(project: Project, subcommand: str) -> None:
    """Raise unless the caller is outside every checkout, or in the one known to be the original."""
    checkouts = list_checkouts(project)
    if not project.current_checkout or not checkouts or checkouts[0].git_dir == project.git_dir:
        return
    message = _("project '{name}' was registered at '{root}', and this checkout may be a copy")
    hint = format_scope_hint(project, subcommand)
    raise ProjectsError(message.format(name=project.name, root=checkouts[0].root), hint=hint)


def format_scope_hint(project: Project, subcommand: str) -> str:
    return _(
        "run 'git projects project detach' in a checkout to remove only that one, or "
        "'git projects project {subcommand} {id} --all-checkouts' for the whole project"
    ).format(subcommand=subcommand, id=escape_shell_word(project.id))


def require_stream_owner(project: Project, stream_id: str, worktree_root: str | None) -> None:
    """Raise in a copy, unless it is `worktree_root`, which had the stream's last worktree."""
    checkout = resolve_copied_worktree(project)
    if is_checkout_copy(checkout) and checkout.root != worktree_root:
        raise ProjectsError(
            _("this checkout is a copy of '{root}', and shares stream '{id}' with it").format(
                root=list_checkouts(checkout)[0].root, id=stream_id
            ),
            hint=_("delete it for all checkouts with 'git projects --project {project_id} stream delete {id}'").format(
                project_id=escape_shell_word(project.id), id=escape_shell_word(stream_id)
            ),
        )
