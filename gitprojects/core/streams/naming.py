"""Choosing and validating a new stream's id, branch and worktree path."""

import os
from collections.abc import Iterator

from gitprojects.core.model import settings
from gitprojects.core.model.names import iter_numbered_names
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import Repository
from gitprojects.core.streams.location import WorktreePathTemplate, choose_location, get_repository_name
from gitprojects.errors import ProjectsError, UsageError
from gitprojects.git.branches import HEADS, is_valid_branch_name
from gitprojects.git.worktree_files import is_registered_worktree
from gitprojects.i18n import _
from gitprojects.text import slugify

MAX_STREAM_NAME_LENGTH = 200


def validate_stream_name(name: str) -> str:
    if not name.strip():
        raise UsageError(_("the stream's name is empty"), hint=_('specify one, such as "Add auth"'))
    if len(name) > MAX_STREAM_NAME_LENGTH:
        raise UsageError(
            _("the stream's name is longer than the limit of {limit} characters").format(limit=MAX_STREAM_NAME_LENGTH),
            hint=_("shorten it, and put the details in --purpose"),
        )
    return name.strip()


def iter_unused_stream_ids(project: Project, name: str) -> Iterator[str]:
    """Yield the slug of `name`, then the slug with -2, -3 and so on, skipping the ids of existing streams."""
    store = project.store
    existing_ids = {stream_id.lower(): stream_id for stream_id in store.list_names("streams")}
    for slug in iter_numbered_names(slugify(name, "stream")):
        # A kill just before the record is written leaves an empty directory, whose id can be reused.
        if slug not in existing_ids or not store.list_names(f"streams/{existing_ids[slug]}"):
            yield slug


def choose_id_and_branch(project: Project, repository: Repository, name: str, branch: str | None) -> tuple[str, str]:
    """Return an id and a branch (`branch`, if provided) such that the id, branch and worktree path are all unused."""
    last_conflict = None
    location, root = choose_location(project), project.require_root()
    candidates = iter_unused_stream_ids(project, name)
    while True:
        stream_id = next(candidates)
        new_branch = branch or format_branch_name(project, stream_id)
        conflict = _find_conflicting_branch(repository, new_branch)
        if conflict and conflict == last_conflict:
            raise ProjectsError(
                _("the branch '{existing}' prevents creating '{branch}'").format(existing=conflict, branch=new_branch),
                hint=_("rename it, or choose other names with --branch or projects.branchTemplate"),
            )
        last_conflict = conflict
        is_in_use = not branch and (repository.get_tip(new_branch) or repository.get_remote_tip(new_branch))
        if not conflict and not is_in_use and _is_path_unused(project, location.get_path(root, stream_id)):
            return stream_id, validate_branch_name(repository, new_branch)


def format_branch_name(project: Project, stream_id: str) -> str:
    template = project.settings.get(settings.BRANCH_TEMPLATE)
    return template.format(slug=stream_id, repo=slugify(get_repository_name(project), "repo"))


def validate_branch_name(repository: Repository, branch: str) -> str:
    if not is_valid_branch_name(repository.directory, branch):
        raise ProjectsError(
            _("'{branch}' is not a valid branch name").format(branch=branch),
            hint=_("check --branch, projects.branchTemplate, or the branch in the stream's stream.md"),
        )
    return branch


def choose_worktree_path(project: Project, stream_id: str) -> str:
    """Return the default worktree path of `stream_id`, or the next numbered path if that is in use."""
    return find_unused_path(project, choose_location(project), stream_id)


def find_unused_path(project: Project, location: WorktreePathTemplate, stream_id: str) -> str:
    paths = (location.get_path(project.require_root(), slug) for slug in iter_numbered_names(stream_id))
    return next(path for path in paths if _is_path_unused(project, path))


def _find_conflicting_branch(repository: Repository, branch: str) -> str | None:
    """Return a branch that prevents creating `branch`: refs are paths, so `a` and `a/b` cannot both exist."""
    ref = HEADS + branch
    conflicts = (o for o in repository.tips if ref.startswith(f"{o}/") or o.startswith(f"{ref}/"))
    return next((other.removeprefix(HEADS) for other in conflicts), None)


def _is_path_unused(project: Project, path: str) -> bool:
    return not (
        os.path.lexists(path)
        or path in project.worktrees.values()
        or is_registered_worktree(project.git_dir or "", path)
    )
