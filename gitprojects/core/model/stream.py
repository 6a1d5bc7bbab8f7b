"""The stream type, and loading, finding and updating stream records."""

import os
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

from gitprojects import notices
from gitprojects.core.model.enums import ScopeStatus, Workspace
from gitprojects.core.model.names import resolve_name
from gitprojects.core.model.project import Project
from gitprojects.errors import CommandHint, ProjectsError, convert_to_projects_error
from gitprojects.git.worktree_files import find_worktree_by_label, is_worktree_of, read_worktree_label
from gitprojects.i18n import _
from gitprojects.store.frontmatter import Fields, get_text_field, is_true
from gitprojects.store.store import get_record_path
from gitprojects.text import is_file_name


class Stream(NamedTuple):
    id: str
    name: str
    status: ScopeStatus
    workspace: Workspace
    path: str | None  # its working directory in this checkout
    branch: str | None
    base: str | None
    purpose: str | None
    pinned: bool
    record: Fields  # all the frontmatter of stream.md

    @property
    def is_active(self) -> bool:
        return self.status == ScopeStatus.ACTIVE

    @property
    def is_archived_remotely(self) -> bool:
        """Whether another machine has archived the stream, and only its local worktree keeps it active."""
        return self.is_active and self.record.get("status") == ScopeStatus.ARCHIVED

    @property
    def start(self) -> str | None:
        """The commit of the base at which the stream started."""
        start = get_text_field(self.record, "start")
        return start if start and start.isascii() and start.isalnum() else None

    @property
    def base_ref(self) -> str | None:
        """The full ref name of `base`, or `base` itself if the record has none that matches."""
        ref = get_text_field(self.record, "base_ref")
        return ref if ref and ref.split("/", 2)[2:] == [self.base] else self.base

    @property
    def directory(self) -> str | None:
        """`path` if that directory exists, else None."""
        return self.path if self.path and os.path.isdir(self.path) else None

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "status": self.status,
            "workspace": self.workspace,
            "path": self.path,
            "branch": self.branch,
            "base": self.base,
            "purpose": self.purpose,
            "pinned": self.pinned,
        }


def load_stream(project: Project, stream_id: str, *, for_branch: bool = False) -> Stream | None:
    """Return the stream `stream_id`, or None. `for_branch` skips the check for an active stream's moved worktree."""
    record = project.store.read_fields(get_record_path(stream_id)) if is_file_name(stream_id) else None
    if record is None:
        return None
    status = ScopeStatus.ARCHIVED if record.get("status") == ScopeStatus.ARCHIVED else ScopeStatus.ACTIVE
    if record.get("workspace") == Workspace.SHARED:
        workspace, path = Workspace.SHARED, project.root
    else:
        is_trusted = for_branch and status == ScopeStatus.ACTIVE and get_text_field(record, "branch")
        path = project.worktrees.get(stream_id) if is_trusted else _resolve_worktree_path(project, stream_id)
        workspace = Workspace.WORKTREE if path or status == ScopeStatus.ARCHIVED else Workspace.PENDING
        # The record is synced, and the machine that archived it could not check this worktree for changes.
        if status == ScopeStatus.ARCHIVED and path and os.path.isdir(path):
            status = ScopeStatus.ACTIVE
    return Stream(
        id=stream_id,
        name=get_text_field(record, "name") or stream_id,
        status=status,
        workspace=workspace,
        path=path,
        branch=get_text_field(record, "branch"),
        base=get_text_field(record, "base"),
        purpose=get_text_field(record, "purpose"),
        pinned=is_true(record.get("pinned")),
        record=record,
    )


def list_streams(project: Project, *, for_branch: bool = False) -> list[Stream]:
    """Return the active and archived streams of `project`."""
    return load_streams(project, project.store.list_names("streams"), for_branch=for_branch)


def load_streams(project: Project, ids: Iterable[str], *, for_branch: bool = False) -> list[Stream]:
    """Return the streams with `ids`. Skip an unreadable record with a warning."""
    streams = []
    for stream_id in ids:
        try:
            if stream := load_stream(project, stream_id, for_branch=for_branch):
                streams.append(stream)
        except (ProjectsError, OSError) as error:
            notices.post_warning(_("{error}; the stream was skipped").format(error=convert_to_projects_error(error)))
    return streams


def find_stream_by_name(project: Project, name: str, *, exact: bool = False) -> Stream:
    # The directory listing makes the id match case-sensitive on case-insensitive file systems.
    stream = load_stream(project, name) if name in project.store.list_names("streams") else None
    return stream or resolve_name("stream", name, list_streams(project), attrgetter("id", "name"), exact=exact)


def find_stream_by_worktree(project: Project, worktree_root: str) -> Stream | None:
    """Return the stream whose worktree is at `worktree_root`, or None."""
    label = read_worktree_label(worktree_root)
    if label in project.worktrees and (stream := load_stream(project, label)):
        return stream if stream.path == worktree_root else None
    owner_id = next((key for key, path in project.worktrees.items() if path == worktree_root), None)
    stream = load_stream(project, owner_id) if owner_id else None
    return stream if stream and stream.path == worktree_root else None


def reload_stream(project: Project, stream: Stream) -> Stream:
    """Read `stream` again, since it may have changed during a wait for a lock. Raise if it was deleted."""
    project.invalidate_worktrees()
    if current_stream := load_stream(project, stream.id):
        return current_stream
    message = _("stream '{id}' has been deleted").format(id=stream.id)
    raise ProjectsError(message, hint=CommandHint(_("{command} shows the rest"), "stream list --all"))


def update_stream(project: Project, stream: Stream, changes: Fields) -> Stream:
    """Apply `changes` and return the updated stream. Raise if it was deleted, instead of recreating its record."""
    with project.store.lock():
        reload_stream(project, stream)
        project.store.update(get_record_path(stream.id), changes)
        return reload_stream(project, stream)


def require_active_stream(stream: Stream) -> None:
    if not stream.is_active:
        raise ProjectsError(
            _("stream '{name}' is archived").format(name=stream.name),
            hint=CommandHint(_("restore it with {command}"), "stream restore", stream.id),
        )


def require_stream_directory(project: Project, stream: Stream) -> str:
    """Return the directory of `stream`, or raise an error that explains why it has none."""
    require_active_stream(stream)
    if stream.workspace == Workspace.SHARED:
        return project.require_root()
    if not stream.path:
        raise ProjectsError(
            _("stream '{id}' has no worktree yet").format(id=stream.id),
            hint=CommandHint(_("{command} creates it"), "stream switch", stream.id),
        )
    if not stream.directory:
        message = _("the worktree of stream '{id}' is missing from '{path}'").format(id=stream.id, path=stream.path)
        raise ProjectsError(message, hint=CommandHint(_("{command} repairs it"), "doctor --fix"))
    return stream.path


def _resolve_worktree_path(project: Project, stream_id: str) -> str | None:
    """Return the recorded worktree path of `stream_id`, updating the record after a `git worktree move`."""
    path, git_dir = project.worktrees.get(stream_id), project.git_dir
    if not path or not git_dir or (read_worktree_label(path) == stream_id and is_worktree_of(path, git_dir)):
        return path
    new_path = find_worktree_by_label(git_dir, stream_id)
    if new_path:
        with suppress(OSError):  # the lookup must also work in a read-only store
            project.set_worktree(stream_id, new_path)
        project.worktrees[stream_id] = new_path
    return new_path or path
