"""Incremental updates of one project's frame, which reread only the scopes whose files changed."""

import os
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from gitprojects import clock, notices
from gitprojects.board.model import (
    ProjectFrame,
    ProjectHandle,
    ScopeRow,
    create_project_handle,
    read_row_sessions,
    read_scope_row,
)
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.project_lookup import open_project
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import list_streams, load_stream
from gitprojects.core.sessions.pending_events import find_pending_events
from gitprojects.core.streams.overview import (
    REPAIRABLE_STATES,
    StreamOverview,
    add_branch_statuses,
    add_dirty_state,
    sort_stream_overviews,
)
from gitprojects.core.tasks.progress import refresh_display_file
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git import ref_signatures
from gitprojects.git.checkout import get_current_branch
from gitprojects.git.worktree_files import get_index_path
from gitprojects.git.worktrees import is_dirty
from gitprojects.i18n import _
from gitprojects.store.signatures import FileSignatures, list_project_watch_paths, list_scope_watch_paths
from gitprojects.store.spool import list_records
from gitprojects.store.store import get_record_path

ScopeId = str | None


class _BranchState(NamedTuple):
    project_branch: str | None  # the branch checked out in the project directory
    streams: Mapping[str, StreamOverview]


class ProjectWatcher:
    """A project's cached rows. One thread polls; `refresh_branches` and `check_dirty` may run in others."""

    def __init__(self, handle: ProjectHandle) -> None:
        self.handle = handle
        self._project_signatures: FileSignatures | None = None
        self._ref_signatures: ref_signatures.RefSignatures | None = None
        self._signatures: dict[ScopeId, FileSignatures | None] = {}
        self._rows: dict[ScopeId, ScopeRow] = {}
        self._branches = _BranchState(None, {})
        self._dirty_flags: dict[ScopeId, bool | None] = {}
        self._task_files: dict[ScopeId, str] = {}
        self._stale_ids: list[ScopeId] = []  # scopes to invalidate at the next poll; other threads append to it
        self._selected_ids: list[ScopeId] = []
        self._base_frame: ProjectFrame | None = None
        self._revision = 0
        self._spooled_ids: set[str] = set()

    @property
    def checked_out_ids(self) -> list[ScopeId]:
        """The ids of the active scopes that have a directory."""
        return [key for key, row in self._rows.items() if row.directory and row.is_active]

    def select_scopes(self, scope_ids: list[ScopeId]) -> None:
        """Select `scope_ids`, so that their plans and older entries are also watched."""
        for key in set(scope_ids) - set(self._selected_ids):
            self.invalidate_scope(key)
        self._selected_ids = scope_ids

    def invalidate_scope(self, scope_id: ScopeId) -> None:
        """Force the next poll to reread `scope_id`, regardless of its file signatures."""
        if scope_id in self._signatures:
            self._signatures[scope_id] = None

    def invalidate_all(self) -> None:
        self._project_signatures = None

    def poll(self) -> list[ScopeId]:
        """Reread the scopes whose files changed, and return their ids."""
        try:
            return self._read_changes()
        except (ProjectsError, OSError) as error:  # must not affect other projects
            notices.post_warning(_("{error}; the project was skipped").format(error=convert_to_projects_error(error)))
            return []

    def poll_sessions(self) -> bool:
        """Reread active sessions, whose state can time out without a file change. Return whether any state changed."""
        active_rows = [row for row in self._rows.values() if any(s.is_active for s in row.sessions)]
        with self.handle.open_project() as project:
            new_rows = [row._replace(sessions=read_row_sessions(Scope(project, row.stream))) for row in active_rows]
        self._rows.update({row.id: row for row in new_rows})
        return list(map(_list_session_states, active_rows)) != list(map(_list_session_states, new_rows))

    def detect_ref_changes(self) -> bool:
        """Return whether a branch or a stream record changed since the previous call."""
        git_dir, signatures = self.handle.git_dir, self._ref_signatures
        if not git_dir or (signatures and ref_signatures.are_signatures_current(git_dir, signatures)):
            return False
        self._ref_signatures = ref_signatures.read_ref_signatures(git_dir)
        return True

    def refresh_branches(self) -> None:
        try:
            self._branches = self._read_branches()
        except (ProjectsError, OSError) as error:  # must not affect other projects
            template = _("{error}; the branches of '{directory}' were not compared")
            notices.post_warning(template.format(error=convert_to_projects_error(error), directory=self.handle.root))

    def check_dirty(self, scope_id: ScopeId) -> bool:
        """Run `git status` for `scope_id`, and return whether its dirty flag changed."""
        row = self._rows.get(scope_id)
        if not row or not row.directory or not self.handle.git_dir:
            return False
        overview = row.overview
        if overview and (overview.stream.workspace == Workspace.SHARED or overview.problem in REPAIRABLE_STATES):
            return False
        previous = self._dirty_flags.get(scope_id, "unknown")
        dirty = self._dirty_flags[scope_id] = is_dirty(row.directory)
        if dirty and row.stream:
            with self.handle.open_project() as project:
                if refresh_display_file(Scope(project, row.stream)):
                    self._stale_ids.append(scope_id)
        return previous != dirty

    def build_frame(self) -> ProjectFrame | None:
        """Return the current frame, or None if the project is unreadable or deleted."""
        if not self._base_frame or None not in self._rows:
            return None
        project_row = self._rows[None]._replace(branch=self._branches.project_branch, dirty=self._dirty_flags.get(None))
        streams = {key: self._add_git_state(row) for key, row in self._rows.items() if key}
        overviews = sort_stream_overviews(row.overview for row in streams.values() if row.overview)
        rows = [project_row, *_mark_duplicate_names([streams[overview.stream.id] for overview in overviews])]
        timestamps = [self._base_frame.last_activity, *(row.last_activity for row in rows)]
        latest = max(filter(None, timestamps), default=None)
        return self._base_frame._replace(rows=rows, last_activity=latest, revision=self._revision)

    def _check_spool(self) -> None:
        """Mark the scopes with new spooled events as stale, since none of their files changes."""
        spooled_ids = set(list_records(os.path.dirname(self.handle.store_directory)))
        new_ids, self._spooled_ids = spooled_ids - self._spooled_ids, spooled_ids
        if new_ids and self._project_signatures:
            with self.handle.open_project() as project:
                pending = find_pending_events(project)
            stream_ids = {pending.get_stream_id(e) for e in pending.events if e.id in new_ids}
            self._stale_ids += stream_ids & self._signatures.keys()

    def _read_changes(self) -> list[ScopeId]:
        self._check_spool()
        while self._stale_ids:
            self.invalidate_scope(self._stale_ids.pop())
        is_full_reload = not (self._project_signatures and self._project_signatures.are_current())
        stale_ids = [key for key, saved in self._signatures.items() if not (saved and saved.are_current())]
        if not is_full_reload and not stale_ids:
            return []
        if is_full_reload or any(key in stale_ids and self._signatures[key] for key in self._selected_ids):
            self._revision += 1
        if is_full_reload:
            self._reopen_if_moved()
        with self.handle.open_project() as project:
            if is_full_reload:
                stale_ids = self._reload_scope_ids(project)
            for key in stale_ids:
                self._read_scope(project, key)
        return stale_ids

    def _read_branches(self) -> _BranchState:
        with self.handle.open_request(None) as scope:
            project = scope.project
            streams = [stream for stream in list_streams(project) if stream.is_active]
            overviews = add_branch_statuses(project, [StreamOverview(s, None, None, None, None) for s in streams])
            directory = scope.directory
        project_branch = get_current_branch(directory) if directory else None
        return _BranchState(project_branch, {overview.stream.id: overview for overview in overviews})

    def _add_git_state(self, row: ScopeRow) -> ScopeRow:
        stored = row.overview
        if not stored or not stored.stream.is_active:
            return row
        compared = self._branches.streams.get(stored.stream.id)
        overview = (compared or stored)._replace(
            stream=stored.stream,
            progress=stored.progress,
            blocker=stored.blocker,
            last_activity=stored.last_activity,
            problem=stored.problem or (compared.problem if compared else None),
        )
        if row.id in self._dirty_flags and row.directory:
            overview = add_dirty_state(overview, self._dirty_flags[row.id])
        return row._replace(overview=overview, dirty=self._dirty_flags.get(row.id))

    def _reopen_if_moved(self) -> None:
        """Update `handle` if the project directory is missing and the store records a new location."""
        with self.handle.open_project() as project:
            if not project.is_present and (reopened := open_project(project.store)).is_present:
                self.handle = create_project_handle(reopened)

    def _reload_scope_ids(self, project: Project) -> list[ScopeId]:
        start_ns = time.time_ns()
        keys: list[ScopeId] = [None, *project.store.list_names("streams")]
        paths = list_project_watch_paths(project.store)
        if self._base_frame:
            self._reload_settings(project)
        if project.git_dir:
            paths += ref_signatures.list_config_and_fetch_paths(project.git_dir)
        self._project_signatures, self._ref_signatures = FileSignatures(paths, start_ns), None
        self._signatures = dict.fromkeys(keys)
        self._rows = {key: row for key, row in self._rows.items() if key in self._signatures}
        return keys

    def _reload_settings(self, project: Project) -> None:
        project.settings = Project(project.store, project.root, project.git_dir).settings
        self.handle = self.handle._replace(settings=project.settings)

    def _read_scope(self, project: Project, key: ScopeId) -> None:
        start_ns, old_row, row = time.time_ns(), self._rows.get(key), None
        try:
            if key is None and project.is_registered:
                self._base_frame = _build_base_frame(self.handle, project)
                row = read_scope_row(Scope(project))
            elif key and (stream := load_stream(project, key)):
                row = read_scope_row(Scope(project, stream))
        except (ProjectsError, OSError) as error:
            template = _("{error}; the stream was skipped") if key else _("{error}; the project was skipped")
            notices.post_warning(template.format(error=convert_to_projects_error(error)))
        if row:
            self._rows[key] = row
        else:
            self._rows.pop(key, None)
        if (old_row and old_row.stream) != (row and row.stream):
            self._ref_signatures = None
        if (old_row and old_row.directory) != (row and row.directory):
            self._dirty_flags.pop(key, None)
        self._signatures[key] = FileSignatures(self._list_watched_paths(project, key, row), start_ns)

    def _list_watched_paths(self, project: Project, key: ScopeId, row: ScopeRow | None) -> list[str]:
        if not row or not row.is_active:
            return [project.store.get_path(get_record_path(key))]
        paths = list_scope_watch_paths(project.store, key, include_all=key in self._selected_ids)
        if row.directory:
            paths.append(row.directory)
            if row.progress:
                self._task_files[key] = row.progress.file
            if key in self._task_files:  # a missing or unreadable task file may reappear
                paths.append(os.path.join(row.directory, self._task_files[key]))
            with suppress(OSError):
                paths.append(get_index_path(row.directory))
        elif missing_path := row.stream.path if row.stream else project.root:
            paths.append(missing_path)  # detect when it reappears
        return paths


def _mark_duplicate_names(rows: list[ScopeRow]) -> list[ScopeRow]:
    counts = Counter((row.name, row.is_active) for row in rows)
    return [row._replace(has_duplicate_name=counts[row.name, row.is_active] > 1) for row in rows]


def _build_base_frame(handle: ProjectHandle, project: Project) -> ProjectFrame:
    created = clock.normalize_timestamp(project.record.get("created"))
    fields = (project.status, project.pinned, project.paused, project.is_present)
    return ProjectFrame(handle, *fields, [], created, 0)


def _list_session_states(row: ScopeRow) -> list[tuple[str, str | None]]:
    return [(agent.state, agent.outcome) for agent in row.agents] + [(s.state, s.outcome) for s in row.sessions]
