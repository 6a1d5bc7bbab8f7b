"""Adopting worktrees that git or another tool created, without modifying them."""

import os

from gitprojects.core.hooks.install import prepare_worktree
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.names import resolve_name
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import Repository, choose_base, open_repository
from gitprojects.core.model.stream import (
    Stream,
    find_stream_by_name,
    find_stream_by_worktree,
    list_streams,
    update_stream,
)
from gitprojects.core.streams import creation_state, naming
from gitprojects.core.streams.create import require_unassigned_branch, write_stream_record
from gitprojects.core.streams.metadata import rename_stream
from gitprojects.core.streams.workspace import attach_worktree
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.files import is_within
from gitprojects.git.branches import HEADS, get_merge_base, resolve_commit
from gitprojects.git.revisions import AmbiguousRevisionError
from gitprojects.git.state_directory import get_state_directory
from gitprojects.git.worktree_files import is_worktree_of
from gitprojects.git.worktrees import Worktree, list_worktrees
from gitprojects.i18n import _
from gitprojects.store.frontmatter import Fields


def list_adoptable_worktrees(project: Project) -> list[Worktree]:
    """Return the linked worktrees of this repository that belong to no stream."""
    return [w for w in _list_linked_worktrees(project) if not find_stream_by_worktree(project, w.path)]


def find_worktree(project: Project, query: str) -> Worktree:
    """Return the linked worktree that `query` names by its path, a path inside it, its branch or its basename."""
    worktrees, path = _list_linked_worktrees(project), os.path.realpath(query)
    path_matches = [w for w in worktrees if is_within(path, w.path) and os.path.exists(query)]
    branch_match = next((w for w in worktrees if w.branch == query.removeprefix(HEADS)), None)
    if path_matches:
        path_match = max(path_matches, key=lambda worktree: len(worktree.path))
        if branch_match and branch_match != path_match:
            raise AmbiguousRevisionError(query, [f"./{query}", f"{HEADS}{branch_match.branch}"])
        return path_match
    if branch_match and query.startswith(HEADS):
        return branch_match
    if path == project.root:
        raise ProjectsError(
            _("the main checkout belongs to the project, and cannot be a stream's worktree"),
            hint=CommandHint(_("a stream created with {command} works in it"), "stream new NAME --shared"),
        )
    return resolve_name(
        "worktree",
        query,
        worktrees,
        lambda w: (w.path, os.path.basename(w.path), *filter(None, [w.branch])),
        exact=True,
    )


def adopt_worktree(project: Project, worktree: Worktree, *, name: str | None = None, base: str | None = None) -> Stream:
    """Attach `worktree` to the stream of its branch or to a new one, and return it. No file or branch changes."""
    with creation_state.lock_worktrees(project):
        project.invalidate_worktrees()
        stream = find_stream_by_worktree(project, worktree.path) or _find_pending_stream(project, worktree)
        if stream:
            stream_id = stream.id
            _update_adopted_stream(project, stream, worktree, name, base)
        else:
            record = _build_record(project, open_repository(project), worktree, name, base)
            stream_id = next(naming.iter_unused_stream_ids(project, record["name"]))
            write_stream_record(project, stream_id, record)
        attach_worktree(project, stream_id, worktree.path)
    prepare_worktree(project, worktree.path)
    return find_stream_by_name(project, stream_id)


def _update_adopted_stream(
    project: Project, stream: Stream, worktree: Worktree, name: str | None, base: str | None
) -> None:
    """Update the existing `stream` to the current branch of `worktree`, and to `name` and `base` if provided."""
    repository, branch = open_repository(project), worktree.branch or stream.branch
    if branch != stream.branch:
        require_unassigned_branch(project, branch)
    if branch != stream.branch or base is not None:
        if base is None and repository.resolve_base(stream.base_ref):
            base = repository.qualify_base(stream.base_ref or "")
        record = _build_record(project, repository, worktree._replace(branch=branch), stream.name, base)
        keys = ("branch", "base", "base_ref", "start")
        update_stream(project, stream, {key: record[key] for key in keys})
    if name is not None:
        rename_stream(project, stream, name)


def _list_linked_worktrees(project: Project) -> list[Worktree]:
    repository = open_repository(project)
    return [
        worktree._replace(path=os.path.realpath(worktree.path))
        for worktree in list_worktrees(repository.directory)[1:]
        if is_worktree_of(worktree.path, repository.git_dir)
        and not is_within(worktree.path, get_state_directory(repository.git_dir))  # a merge's temporary worktree
    ]


def _find_pending_stream(project: Project, worktree: Worktree) -> Stream | None:
    streams = (s for s in list_streams(project) if s.branch and s.branch == worktree.branch)
    return next((stream for stream in streams if stream.is_active and not stream.directory), None)


def _build_record(
    project: Project, repository: Repository, worktree: Worktree, name: str | None, base: str | None
) -> Fields:
    resolved_base = choose_base(project, repository, base)
    if resolved_base.name == worktree.branch:
        message = _("'{path}' has '{name}', the branch that streams start from")
        hint = _("to adopt it anyway, name its base with --base")
        raise ProjectsError(message.format(path=worktree.path, name=resolved_base.name), hint=hint)
    if name is None:
        name = (worktree.branch or worktree.path).rpartition("/")[2][: naming.MAX_STREAM_NAME_LENGTH]
    head = resolve_commit(worktree.path, "HEAD")
    return {
        "name": naming.validate_stream_name(name),
        "workspace": Workspace.WORKTREE,
        "branch": worktree.branch,
        "base": resolved_base.name,
        "base_ref": resolved_base.ref,
        "start": head and get_merge_base(repository.directory, resolved_base.commit, head),
    }
