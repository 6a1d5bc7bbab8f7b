"""Importing an opencode-projects store. The source is never modified, and a second run adds only new records."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from typing import Any, NamedTuple

from gitprojects import clock, notices
from gitprojects.core.commits.catch_up import start_commit_tracking
from gitprojects.core.importer import opencode_projects
from gitprojects.core.importer.opencode_entries import EntryConverter, PathRewriter
from gitprojects.core.importer.opencode_projects import build_import_key, get_import_keys
from gitprojects.core.importer.opencode_source import OpencodeStore, SourcePlan, SourceScope
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.names import iter_numbered_names
from gitprojects.core.model.plan import ACTIVE, PLAN_STATUSES, is_plan_id
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import list_streams, load_stream
from gitprojects.core.streams.creation_state import lock_worktrees
from gitprojects.core.streams.naming import iter_unused_stream_ids
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.store import activity, frontmatter
from gitprojects.store.entries import Query, add_entries, find_entries
from gitprojects.store.entry import MAX_ENTRY_BYTES, Entry, get_tombstone_path, render_entry
from gitprojects.store.frontmatter import get_text_field
from gitprojects.store.plan_files import get_plan_path, write_plan
from gitprojects.store.record_identity import IMPORT_FIELD, get_import_tombstone
from gitprojects.store.revisions import PendingRevision
from gitprojects.store.store import get_record_path
from gitprojects.text import is_file_name
lazy from gitprojects.store.state_types import SessionOwner

IMPORT_KINDS = ("streams", "worktrees", "plans", "entries", "sessions")
_BATCH_SIZE = 200
# The keys of all imported records, so that a record that the user deleted is not imported again.
_IMPORT_STATE = "imports"


class ImportedProject(NamedTuple):
    name: str
    root: str | None
    is_present: bool
    is_new: bool
    counts: dict[str, int]  # of new records, by kind

    def to_json(self) -> dict[str, Any]:
        fields = {"name": self.name, "root": self.root, "present": self.is_present}
        return {**fields, "new": self.is_new, **self.counts}


class ImportResult(NamedTuple):
    projects: list[ImportedProject]
    problems: list[str]  # corrupt data in the source
    failures: list[str]  # projects that could not be imported


def import_opencode(directory: str, *, dry_run: bool = False) -> ImportResult:
    source = OpencodeStore(directory)
    result = ImportResult([], source.problems, [])
    for origin in source.list_projects():
        notices.post_progress(_("Reading '{name}'…").format(name=origin.name))
        try:
            result.projects.append(_ProjectImporter(source, origin, dry_run).run())
        except (ProjectsError, OSError) as error:
            result.failures.append(f"'{origin.name}': {convert_to_projects_error(error)}")
    notices.post_progress("")
    return result


class _ProjectImporter:
    def __init__(self, source: OpencodeStore, origin: SourceScope, dry_run: bool) -> None:
        self.source, self.origin, self.can_write = source, origin, not dry_run
        self.project: Project = opencode_projects.find_target_project(origin)
        self.is_new = not self.project.is_registered
        self.counts: Counter[str] = Counter()
        self.stream_ids: dict[str, str] = {}
        self.plan_ids: dict[tuple[str, str], str] = {}
        self.source_streams = source.list_streams(origin)
        self.path_rewriter = PathRewriter(origin, self.source_streams)
        self.imported_keys = self.project.store.read_state(_IMPORT_STATE)

    def run(self) -> ImportedProject:
        if self.can_write:
            self.project = opencode_projects.prepare_target_project(self.project, self.origin)
        project = self.project
        with project.store.lock("import") if self.can_write else nullcontext():
            with lock_worktrees(project) if self.can_write else nullcontext():
                streams = [stream for stream in self.source_streams if self._import_stream(stream)]
            if self.can_write and project.git_dir and project.is_present:
                start_commit_tracking(project)
            converter = EntryConverter(self.origin, self.path_rewriter, self.stream_ids, self.plan_ids)
            for stream in (*streams, None):
                self._import_plans(stream)
                self._import_sessions(stream)
                self._import_entries(self._convert_entries(converter, stream))
        project.store.index.close()  # avoids one open file descriptor for each of hundreds of projects
        name = self.origin.name if self.is_new else project.name
        counts = {kind: self.counts[kind] for kind in IMPORT_KINDS}
        return ImportedProject(name, project.root, project.is_present, self.is_new, counts)

    def _import_stream(self, source: SourceScope) -> bool:
        """Find or create the stream for `source`. Return False if it was imported before and has been deleted."""
        project, import_key = self.project, build_import_key(self.origin.id, source.id)
        streams = list_streams(project)
        stream = next((s for s in streams if import_key in get_import_keys(s.record)), None)
        if not stream and import_key in self.imported_keys:
            return False
        if not stream:
            self.counts["streams"] += 1
            stream = next((s for s in streams if opencode_projects.is_same_stream(s, source)), None)
        stream_id = stream.id if stream else next(iter_unused_stream_ids(project, source.name))
        self.stream_ids[source.id] = stream_id
        if self.can_write and (not stream or import_key not in get_import_keys(stream.record)):
            purpose = self.path_rewriter.rewrite_text(get_text_field(source.record, "purpose") or "")
            record = {} if stream else opencode_projects.build_stream_record(stream_id, source, purpose)
            pin_fields = {"pinned": True} if source.record.get("pinned") is True else {}
            project.store.update(get_record_path(stream_id), {**record, **pin_fields, IMPORT_FIELD: [import_key]})
            self._record_import(import_key)
            stream = load_stream(project, stream_id)
        is_pending = not stream or stream.workspace == Workspace.PENDING
        if is_pending and (worktree := opencode_projects.find_source_worktree(project, source)):
            self.counts["worktrees"] += 1
            if self.can_write and stream:
                opencode_projects.adopt_source_worktree(project, stream, worktree)
        return True

    def _import_plans(self, stream: SourceScope | None) -> None:
        source_id = stream.id if stream else ""
        scope = self.stream_ids.get(source_id)
        current_id = self.source.read_current_plan_id(stream or self.origin)
        for plan in self.source.iter_plans(stream or self.origin):
            import_key = build_import_key(self.origin.id, source_id, plan.id)
            plan_id, exists = self._resolve_plan_id(scope, plan, import_key)
            self.plan_ids[source_id, plan.id] = plan_id
            tombstone = get_tombstone_path(get_import_tombstone(import_key))
            if exists or import_key in self.imported_keys or self.project.store.exists(tombstone):
                continue
            self.counts["plans"] += 1
            if self.can_write:
                if plan.id == current_id and plan.status == ACTIVE:
                    self._select_plan(scope, plan_id)
                self._write_plan(scope, plan_id, plan, import_key)

    def _resolve_plan_id(self, scope: str | None, plan: SourcePlan, import_key: str) -> tuple[str, bool]:
        """Return an id for `plan` that collides with no other plan, and whether `plan` is already imported."""
        store = self.project.store
        base_id = plan.id if is_plan_id(f"{plan.id}-999") else import_key
        ids = iter_numbered_names(base_id)
        while True:
            plan_id = next(ids)
            files = [f for s in PLAN_STATUSES if store.exists(f := get_plan_path(scope, s, plan_id))]
            if not files or any(import_key.encode() in store.read(file) for file in files):
                return plan_id, bool(files)

    def _select_plan(self, scope: str | None, plan_id: str) -> None:
        store = self.project.store
        if not get_text_field(store.read_fields(get_record_path(scope)) or {}, "current_plan"):
            store.update(get_record_path(scope), {"current_plan": plan_id})

    def _write_plan(self, scope: str | None, plan_id: str, plan: SourcePlan, import_key: str) -> None:
        store, file = self.project.store, get_plan_path(scope, plan.status, plan_id)
        updated = plan.updated or clock.generate_timestamp()
        fields = {
            "id": plan_id,
            "title": self.path_rewriter.rewrite_text(plan.title),
            "created": plan.created or updated,
            "archived": None if plan.status == ACTIVE else updated,
            IMPORT_FIELD: [import_key],
        }
        write_plan(store, PendingRevision(file, updated, "imported"), frontmatter.render_document(fields, plan.body))
        self._record_import(import_key)

    def _import_sessions(self, stream: SourceScope | None) -> None:
        store, source = self.project.store, stream or self.origin
        scope = self.stream_ids[stream.id] if stream else None
        for session, times in self.source.read_sessions(source).items():
            if not is_file_name(session):
                problem = _("'{session}' is not a valid id").format(session=session)
                self.source.report_problem(f"{source.directory}/sessions.json", problem)
            elif not activity.read_owner(store, session):
                self.counts["sessions"] += 1
                if self.can_write:
                    directory = next(filter(os.path.isdir, source.roots), None)
                    self._write_session(scope, session, directory, times)

    def _write_session(self, scope: str | None, session: str, directory: str | None, times: dict[str, Any]) -> None:
        created, updated = (clock.normalize_timestamp(times.get(key)) for key in ("createdAt", "updatedAt"))
        start_time = clock.parse_iso(created or updated or clock.generate_timestamp())
        with activity.edit_activity(self.project.store, scope, session) as state:
            state.setdefault("seen", clock.parse_iso(updated) if updated else start_time)
        owner: SessionOwner = {"stream": scope, "host": "opencode", "folder": directory, "started": start_time}
        activity.write_owner(self.project.store, session, owner)

    def _convert_entries(self, converter: EntryConverter, stream: SourceScope | None) -> Iterator[Entry]:
        for location, line in self.source.iter_worklog_lines(stream or self.origin):
            entry = converter.convert_line(line, stream)
            try:
                # Escapes and indentation can make a file several times longer than its text.
                if len(repr(entry)) * 8 > MAX_ENTRY_BYTES:
                    render_entry(entry)
            except ProjectsError as error:
                self.source.report_problem(location, error)
            else:
                yield entry

    def _import_entries(self, entries: Iterator[Entry]) -> None:
        store = self.project.store
        while batch := {entry.id: entry for entry in islice(entries, _BATCH_SIZE)}:
            existing = find_entries(store, Query(ids=list(batch))) if store.exists("") else []
            for entry in existing:
                batch.pop(entry.id, None)
            missing = [entry for entry in batch.values() if not store.exists(get_tombstone_path(entry.id))]
            self.counts["entries"] += len(add_entries(store, missing) if self.can_write and missing else missing)
            if len(missing) == _BATCH_SIZE:
                notices.post_progress(
                    _("Reading '{name}': {count} entries").format(name=self.origin.name, count=self.counts["entries"])
                )

    def _record_import(self, import_key: str) -> None:
        with self.project.store.edit_state(_IMPORT_STATE) as state:
            state[import_key] = True
