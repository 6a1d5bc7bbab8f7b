"""Build the result of `why`: a commit with its stream, tasks, plan, decisions and mistakes."""

import os
import re
from typing import Any, NamedTuple

from gitprojects import clock, notices
from gitprojects.core.model.names import NotFoundError
from gitprojects.core.model.plan import load_plan_or_warn
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream, load_stream
from gitprojects.core.why.origin import CommitOrigin, find_commit_origin, narrow_origin
from gitprojects.core.worklog.paths import resolve_path_argument
from gitprojects.errors import CommandHint, ProjectsError, UsageError
from gitprojects.git import blame
from gitprojects.git.blame import BlameLine, CommitSummary
from gitprojects.git.revisions import AmbiguousRevisionError, list_revision_candidates, resolve_revision
from gitprojects.git.run import GitError
from gitprojects.i18n import _
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry import Entry
lazy from gitprojects.core.plans.history import list_revisions_by_id, read_revision_document

_REASON_TYPES = ("decision", "mistake")
_MAX_REASONS = 10


class WhyTarget(NamedTuple):
    """The resolved argument of `why`."""

    commit: CommitSummary
    path: str | None = None
    line: BlameLine | None = None


class PlanSnapshot(NamedTuple):
    id: str
    title: str
    revision: int | None  # None if the history does not contain it
    body: str
    has_changed: bool

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "title": self.title,
            "revision": self.revision,
            "body": self.body,
            "has_changed": self.has_changed,
        }


class WhyResult(NamedTuple):
    subject: WhyTarget
    origin: CommitOrigin | None  # None where nothing was logged
    stream: Stream | None
    tasks: dict[str, str | None]  # titles by id
    plan: PlanSnapshot | None
    reasons: list[Entry]  # decisions and mistakes, newest first

    @property
    def stream_id(self) -> str | None:
        """The id of the origin's stream, even if that stream has been deleted."""
        return self.origin.entries[0].stream if self.origin else None

    def to_json(self) -> dict[str, Any]:
        commit, path, line = self.subject
        return {
            "commit": commit.hash,
            "subject": commit.subject,
            "author": commit.author,
            "time": clock.format_iso(commit.commit_time),
            "path": path,
            "line": line.text if line else None,
            "logged": self.origin is not None,
            "found_by": self.origin.found_by if self.origin else None,
            "entries": [entry.to_json() for entry in self.origin.entries] if self.origin else [],
            "stream": self.stream_id,
            "tasks": [{"id": task, "title": title} for task, title in self.tasks.items()],
            "plan": self.plan.to_json() if self.plan else None,
            "decisions": [entry.to_json() for entry in self.reasons if entry.type == "decision"],
            "mistakes": [entry.to_json() for entry in self.reasons if entry.type == "mistake"],
        }


def explain_target(scope: Scope, target: str) -> WhyResult:
    """Explain `target`, which is PATH:LINE, PATH or a revision. PATH is relative to the current directory."""
    directory = _require_repository_directory(scope)
    subject = _resolve_target(scope, directory, target)
    origin = find_commit_origin(scope.store, directory, subject.commit)
    if origin is None:
        return WhyResult(subject, None, None, {}, None, _find_file_reasons(scope, subject))
    if subject.path:
        path = subject.line.path if subject.line else subject.path
        origin = narrow_origin(directory, origin, path, subject.line)
    last_entry = origin.entries[0]
    stream = load_stream(scope.project, last_entry.stream) if last_entry.stream else None
    tasks = _collect_task_titles(scope, origin.entries)
    plan_id = next(filter(None, (entry.get("plan") for entry in origin.entries)), None)
    plan = None
    if plan_id and (stream or not last_entry.stream):
        plan = _load_plan_snapshot(Scope(scope.project, stream), plan_id, _get_time_after(last_entry))
    file_reasons = _find_file_reasons(scope, subject)
    reasons = {e.id: e for e in (*file_reasons, *_find_related_reasons(scope, last_entry, tasks, plan_id))}
    newest_first = sorted(list(reasons.values())[:_MAX_REASONS], key=lambda e: e.time, reverse=True)
    return WhyResult(subject, origin, stream, tasks, plan, newest_first)


def _require_repository_directory(scope: Scope) -> str:
    project = scope.project
    if not project.git_dir:
        message = _("project '{name}' is not a git repository").format(name=project.name)
        raise ProjectsError(message, hint=CommandHint(_("look for reasons with {command}"), "search"))
    return scope.directory or project.require_root()


def _resolve_target(scope: Scope, directory: str, target: str) -> WhyTarget:
    if not target:
        raise UsageError(_("nothing was named"), hint=_("specify a revision, a path or PATH:LINE"))
    name, line_number = target, None
    if not os.path.lexists(target) and (match := re.fullmatch(r"(.+):([0-9]{1,9})", target)):
        name, line_number = match[1], int(match[2])
    is_path = os.path.lexists(target)
    if line_number is None and not is_path and (revision := resolve_revision(directory, target)):
        return WhyTarget(blame.read_commit_summary(directory, revision.commit))
    path = resolve_path_argument(scope, name)
    if line_number is not None:
        return _blame_line(directory, path, line_number)
    if commit := blame.find_last_commit(directory, path):
        if is_path:
            _reject_revision_name(directory, target)
        return WhyTarget(blame.read_commit_summary(directory, commit), path)
    if is_path and (revision := resolve_revision(directory, target)):  # the file is untracked
        return WhyTarget(blame.read_commit_summary(directory, revision.commit))
    message = _("'{target}' is neither a revision nor a committed path").format(target=target)
    hint = _("specify a revision, a path or PATH:LINE; {command} knows rewritten hashes")
    raise NotFoundError(message, hint=CommandHint(hint, "log show ID"))


def _reject_revision_name(directory: str, path: str) -> None:
    """Raise if `path` is also a revision, as `git log` does."""
    candidates = list_revision_candidates(directory, path)
    if len(candidates) < 2 and (revision := resolve_revision(directory, path)):
        candidates = [revision.ref if revision.ref and revision.ref != path else revision.commit]
    if candidates:
        raise AmbiguousRevisionError(path, [f"./{path}", *candidates])


def _blame_line(directory: str, path: str, line_number: int) -> WhyTarget:
    try:
        line = blame.blame_line(directory, path, line_number)
    except GitError as error:
        raise ProjectsError(str(error), hint=_("name a line of a committed file, from 1")) from None
    if not line.commit:
        raise ProjectsError(
            _("line {number} of '{path}' is not committed yet").format(number=line_number, path=path),
            hint=CommandHint(_("ask about the file instead, or see {command} for the work in progress"), "recap"),
        )
    return WhyTarget(blame.read_commit_summary(directory, line.commit), path, line)


def _get_time_after(entry: Entry) -> str:
    return clock.format_iso(clock.parse_iso(entry.time) + 0.001)


def _collect_task_titles(scope: Scope, entries: list[Entry]) -> dict[str, str | None]:
    hashes = [oid for entry in entries for oid in entry.hashes]
    task_entries = find_entries(scope.store, Query(types=("task",), commits=hashes))
    tasks: dict[str, str | None] = {e.get("task") or "": e.summary for e in reversed(task_entries)}
    for entry in reversed(entries):
        for task in (task for task in entry.tasks if task not in tasks):
            query = Query([entry.scope], ("task",), since=entry.time, task=task)
            later_entries = find_entries(scope.store, query)
            tasks[task] = later_entries[-1].summary if later_entries else None
    return tasks


def _load_plan_snapshot(scope: Scope, plan_id: str, until: str) -> PlanSnapshot:
    current_plan = load_plan_or_warn(scope, plan_id)
    title = current_plan.title if current_plan else plan_id
    try:
        revisions = list_revisions_by_id(scope, plan_id)
    except ProjectsError as error:
        notices.post_warning(str(error))
        revisions = []
    if not revisions:
        return PlanSnapshot(plan_id, title, None, "", has_changed=False)
    revision = next((r for r in reversed(revisions) if r.record.time < until), revisions[0])
    fields, body = read_revision_document(scope, revision)
    return PlanSnapshot(plan_id, str(fields.get("title") or title), revision.number, body, revision != revisions[-1])


def _find_file_reasons(scope: Scope, subject: WhyTarget) -> list[Entry]:
    """Return the decisions and mistakes, in any scope, that name the path of `subject` and precede its commit."""
    if not subject.path:
        return []
    until = clock.format_iso(subject.commit.commit_time + 1)
    query = Query(None, _REASON_TYPES, until=until, files=[subject.path], deduplicate_rollups=True)
    return find_entries(scope.store, query, _MAX_REASONS // 2)


def _find_related_reasons(
    scope: Scope, last_entry: Entry, tasks: dict[str, str | None], plan_id: str | None
) -> list[Entry]:
    """Return the decisions and mistakes that precede `last_entry`, the most closely related first."""
    store = scope.store
    base_query = Query([last_entry.scope], _REASON_TYPES, until=_get_time_after(last_entry), include_rollups=False)
    if last_entry.stream != last_entry.scope:
        rollups = find_entries(store, base_query._replace(include_rollups=True))
        return [entry for entry in rollups if entry.stream == last_entry.stream]
    queries = [base_query._replace(task=task) for task in tasks]
    if files := last_entry.fields.get("files"):
        queries.append(base_query._replace(files=files))
    if plan_id:
        queries.append(base_query._replace(plan=plan_id))
    if last_entry.scope:
        queries.append(base_query)  # a stream is one line of work, so all of it led here
    else:
        previous = find_entries(store, Query([None], ("commit",), until=last_entry.time), 1)
        queries.append(base_query._replace(since=previous[0].time if previous else None))
    return [entry for query in queries for entry in find_entries(store, query, _MAX_REASONS)]
