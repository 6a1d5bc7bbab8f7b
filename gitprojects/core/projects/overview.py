"""The overview of all projects, for `git projects list`."""

import sys
from functools import partial
from typing import Any, NamedTuple, Protocol

from gitprojects import clock, notices
from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.model.enums import ScopeStatus
from gitprojects.core.model.project import Project
from gitprojects.core.model.project_lookup import iter_projects, list_stores
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream, list_streams
from gitprojects.core.streams.order import sort_streams
from gitprojects.core.tasks.progress import TaskProgress, get_progress
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git.parallel import map_in_background
from gitprojects.i18n import _
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.store import Store


class SortableProject(Protocol):
    @property
    def status(self) -> str: ...
    @property
    def pinned(self) -> bool: ...


class ProjectOverview(NamedTuple):
    project: Project
    progress: TaskProgress | None
    streams: list[tuple[Stream, TaskProgress | None]]  # the active ones, in list order
    last_activity: str | None

    def to_json(self) -> dict[str, Any]:
        project = self.project
        return {
            **project.to_json(),
            "status": project.status,
            "pinned": project.pinned,
            "paused": project.paused,
            "present": project.is_present,
            "tasks": self.progress and self.progress.to_json(),
            "streams": [
                {**stream.to_json(), "tasks": progress and progress.to_json()} for stream, progress in self.streams
            ],
            "last_activity": self.last_activity,
        }


def list_project_overviews(include_archived: bool = False, stream_limit: int = sys.maxsize) -> list[ProjectOverview]:
    """Return the projects, pinned first, then by last activity. Skip an unreadable project with a warning.

    Task progress is read only for the first `stream_limit` streams of each project.
    """
    # In parallel, because searching for task files mostly waits for git and disk I/O.
    results = map_in_background(partial(_read_store_overviews, include_archived, stream_limit), list_stores())
    rows = [row for store_rows in results for row in store_rows]
    return sorted(rows, key=lambda row: get_project_sort_key(row.project, row.last_activity), reverse=True)


def get_project_sort_key(project: SortableProject, activity_time: str | None) -> tuple[bool, bool, str]:
    """Return a key for a descending sort: active first, then pinned, then by `activity_time`."""
    return project.status == ScopeStatus.ACTIVE, project.pinned, activity_time or ""


def _read_store_overviews(include_archived: bool, stream_limit: int, store: Store) -> list[ProjectOverview]:
    """Return a list with the overview of the project in `store`, or an empty list if it is skipped."""
    rows = []
    for project in iter_projects([store]):
        try:
            if include_archived or project.status == ScopeStatus.ACTIVE:
                rows.append(_build_overview(project, stream_limit))
        except (ProjectsError, OSError) as error:
            message = _("{error}; project '{id}' was skipped")
            notices.post_warning(message.format(error=convert_to_projects_error(error), id=project.id))
    return rows


def _build_overview(project: Project, stream_limit: int) -> ProjectOverview:
    run_catch_up(project)
    active_streams = sort_streams(project, (stream for stream in list_streams(project) if stream.is_active))
    times = [entry.time for entry in find_entries(project.store, Query(), 1)]
    records = (project.record, *(stream.record for stream in active_streams))
    times += filter(None, (clock.normalize_timestamp(record.get("created")) for record in records))
    return ProjectOverview(
        project,
        get_progress(Scope(project)),
        [
            (stream, get_progress(Scope(project, stream)) if index < stream_limit else None)
            for index, stream in enumerate(active_streams)
        ],
        max(times, default=None),
    )
