"""The project or stream that a command acts on."""

import os
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, cast

from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import Stream, find_stream_by_name, find_stream_by_worktree, load_stream
from gitprojects.store.frontmatter import Fields, get_text_field
from gitprojects.store.store import Store, get_record_path
from gitprojects.text import is_file_name
lazy from gitprojects.store.state_types import ScopeState

SELECTION_VARIABLE = "GIT_PROJECTS_STREAM"
_STREAM_RENAMES = "stream-renames"  # local state: the old and new ids, oldest first
# GIT_PROJECTS_SESSION is for a host that sets no variable itself.
SESSION_VARIABLES = ("GIT_PROJECTS_SESSION", "CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID")


class Scope(NamedTuple):
    project: Project
    stream: Stream | None = None
    session: str | None = None  # the agent session that the command runs for

    @property
    def id(self) -> str | None:
        """The stream's id; None for the project."""
        return self.stream.id if self.stream else None

    @property
    def name(self) -> str:
        return self.stream.name if self.stream else self.project.name

    @property
    def address(self) -> str:
        """The `<project id>/<stream id>` form that a selection uses."""
        return f"{self.project.id}/{self.id or ''}"

    @property
    def selection(self) -> str:
        """The value for `SELECTION_VARIABLE`. Empty unless the stream is shared: a worktree identifies its stream."""
        if not self.stream or self.stream.workspace != Workspace.SHARED:
            return ""
        rename_count = len(_read_stream_renames(self.project))
        return f"{self.address}/{rename_count}" if rename_count else self.address

    @property
    def store(self) -> Store:
        return self.project.store

    @property
    def directory(self) -> str | None:
        """The root of the worktree whose files the scope reads. None if it is pending, archived or missing."""
        project = self.project
        if self.stream and self.stream.workspace != Workspace.SHARED:
            return self.stream.directory
        worktree_root = project.current_worktree
        if worktree_root and worktree_root not in project.worktrees.values():
            return worktree_root
        return project.root if project.is_present else None

    @property
    def record(self) -> Fields:
        """The current frontmatter of project.md or stream.md, which is synced."""
        return self.store.read_fields(get_record_path(self.id)) or {}

    def update(self, changes: dict[str, Any]) -> None:
        self.store.update(get_record_path(self.id), changes)

    @property
    def current_plan_id(self) -> str | None:
        return get_text_field(self.record, "current_plan")

    @property
    def state(self) -> ScopeState:
        """The machine-local state, which is not synced."""
        return cast("ScopeState", self.store.read_state(self._state_name))

    def edit_state(self, *, timeout: float | None = None) -> AbstractContextManager[ScopeState]:
        editor = self.store.edit_state(self._state_name, timeout=timeout)
        return cast("AbstractContextManager[ScopeState]", editor)

    @property
    def _state_name(self) -> str:
        return f"streams/{self.id}/state" if self.id else "project"


def get_calling_session() -> str | None:
    """Return the id of the agent session whose shell started this process, or None."""
    return next(filter(is_file_name, (os.environ.get(v, "") for v in SESSION_VARIABLES)), None)


def get_current_scope(project: Project, stream_name: str | None = None, no_stream: bool = False) -> Scope:
    """Return the scope of this process, for the session whose shell started it."""
    return select_scope(project, stream_name, no_stream, get_calling_session())


def select_scope(project: Project, stream_name: str | None, no_stream: bool, session: str | None) -> Scope:
    """Select by `stream_name` or `no_stream`, else by the caller's worktree, `session` and `SELECTION_VARIABLE`."""
    if stream_name is not None or no_stream:
        stream = None if stream_name is None else find_stream_by_name(project, stream_name)
        return Scope(project, stream, session)
    return resolve_scope(project, project.current_worktree, session, os.environ.get(SELECTION_VARIABLE))


def resolve_scope(project: Project, worktree_root: str | None, session: str | None, selection: str | None) -> Scope:
    """Return the stream scope that `worktree_root`, `session` or `selection` identifies, else the project scope."""
    if worktree_root and (stream := find_stream_by_worktree(project, worktree_root)):
        return Scope(project, stream, session)
    owner_id = get_session_stream_id(project, session) if session else None
    for stream_id in (owner_id, resolve_selection(project, selection)):
        stream = load_stream(project, stream_id) if stream_id else None
        if stream and stream.workspace == Workspace.SHARED and stream.is_active:
            return Scope(project, stream, session)
    return Scope(project, None, session)


def resolve_selection(project: Project, selection: str | None) -> str | None:
    """Return the current id of the stream in `selection`, which a sync may have renamed since.

    `selection` is a bare stream id, or `<project id>/<stream id>[/<count of earlier renames>]`.
    """
    if not selection or not selection.startswith(f"{project.id}/"):
        return selection
    stream_id, _separator, count = selection.removeprefix(f"{project.id}/").partition("/")
    for old_id, new_id in _read_stream_renames(project)[int(count) if count.isdecimal() else 0 :]:
        if stream_id == old_id:
            stream_id = new_id
    return stream_id


def record_stream_rename(project: Project, old_id: str, new_id: str) -> None:
    with project.store.edit_state(_STREAM_RENAMES) as state:
        state.setdefault("renames", []).append([old_id, new_id])


def _read_stream_renames(project: Project) -> list[list[str]]:
    return list(project.store.read_state(_STREAM_RENAMES).get("renames", ()))


def get_session_stream_id(project: Project, session: str) -> str | None:
    """Return the id of the stream in which `session` started, or None."""
    if not is_file_name(session):
        return None
    return get_text_field(project.store.read_state(f"sessions/{session}"), "stream")
