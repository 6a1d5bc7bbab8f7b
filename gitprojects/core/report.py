"""The report of the work done in a time range, grouped by stream."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import list_streams
from gitprojects.core.worklog.read import list_open_blockers
from gitprojects.store.entries import Query, iter_entries
from gitprojects.store.entry import Entry


class ReportSection(NamedTuple):
    """One scope's part of a report. Its lists are oldest first."""

    scope: Scope
    stream: str | None  # the id, even if the stream was deleted and only its rollups remain
    tasks: list[Entry]
    decisions: list[Entry]
    blockers: list[Entry]  # those of the period, and older ones that were open at its end
    open_blocker_ids: set[str]
    commits: list[Entry]

    def to_json(self) -> dict[str, Any]:
        return {
            "project": self.scope.project.id,
            "stream": self.stream,
            "tasks": [entry.to_json() for entry in self.tasks],
            "decisions": [entry.to_json() for entry in self.decisions],
            "blockers": [{**e.to_json(), "open": e.id in self.open_blocker_ids} for e in self.blockers],
            "commits": [entry.to_json() for entry in self.commits],
        }


def build_report(targets: Iterable[Project | Scope], since: str, until: str | None = None) -> list[ReportSection]:
    """Return a section for each scope of `targets` that has entries to report. A `Project` includes all its scopes."""
    sections: list[ReportSection] = []
    for target in targets:
        sections += _iter_sections(target, since, until)
        target.store.index.close()
    return sections


def _iter_sections(target: Project | Scope, since: str, until: str | None) -> Iterator[ReportSection]:
    query = Query(None, ("task", "decision", "stuck", "commit"), since, until, deduplicate_rollups=True)
    scopes: dict[str | None, Scope]
    if isinstance(target, Scope):
        project, scopes = target.project, {target.id: target}
        query = query._replace(scopes=[target.id], include_rollups=False)
    else:
        project = target
        scopes = {None: Scope(target), **{s.id: Scope(target, s) for s in list_streams(target)}}
    by_stream: dict[str | None, list[Entry]] = {stream: [] for stream in scopes}
    for entry in iter_entries(project.store, query):
        if not entry.reversals:
            by_stream.setdefault(entry.stream, []).append(entry)
    for stream, entries in by_stream.items():
        scope = scopes.get(stream)
        blockers = list_open_blockers(scope, None, until) if scope and _was_active(scope, until) else []
        entries += [e for e in blockers if e.time < since]
        if entries:
            tasks, decisions, stuck_entries, commits = (
                [entry for entry in reversed(entries) if entry.type == entry_type] for entry_type in query.types
            )
            open_ids = {entry.id for entry in blockers}
            yield ReportSection(scope or Scope(project), stream, tasks, decisions, stuck_entries, open_ids, commits)


def _was_active(scope: Scope, until: str | None) -> bool:
    if not scope.stream or scope.stream.is_active:
        return True
    archive_time = clock.normalize_timestamp(scope.stream.record.get("archived"))
    return bool(until and archive_time and until <= archive_time)
