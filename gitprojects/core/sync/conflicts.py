"""Tracking the files that contain unresolved merge conflicts."""

from collections.abc import Iterable
from contextlib import suppress

from gitprojects.core.model.project import Project
from gitprojects.errors import ProjectsError
from gitprojects.store.store import PROJECT_FILE
lazy from gitprojects.store.sync.layout import classify_path, has_conflict_markers

_CONFLICTS_FIELD = "conflicts"


def list_unresolved_conflicts(project: Project) -> list[str]:
    """Return the store-relative paths of the conflicted files. project.md lists them for every machine."""
    return _filter_unresolved_paths(project, _read_conflict_paths(project))


def record_conflicts(project: Project, merged_paths: Iterable[str]) -> None:
    """Add the conflicted files among `merged_paths` to project.md, and remove the resolved ones."""
    recorded_paths = _read_conflict_paths(project)
    unresolved_paths = _filter_unresolved_paths(project, dict.fromkeys([*recorded_paths, *merged_paths]))
    if unresolved_paths != recorded_paths:
        project.update({_CONFLICTS_FIELD: unresolved_paths or None})


def _read_conflict_paths(project: Project) -> list[str]:
    recorded_paths = (project.store.read_fields(PROJECT_FILE) or {}).get(_CONFLICTS_FIELD)
    return [str(path) for path in recorded_paths] if isinstance(recorded_paths, list) else []


def _filter_unresolved_paths(project: Project, paths: Iterable[str]) -> list[str]:
    unresolved_paths = []
    for path in paths:
        with suppress(OSError, ProjectsError):
            if classify_path(path) and has_conflict_markers(project.store.read(path)):
                unresolved_paths.append(path)
    return unresolved_paths
