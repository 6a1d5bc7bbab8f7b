"""A plan's revisions: listing, comparing and restoring them."""

from contextlib import suppress
from typing import Any, NamedTuple

from gitprojects import notices
from gitprojects.core.model.names import NotFoundError
from gitprojects.core.model.plan import (
    ACTIVE,
    PLAN_STATUSES,
    Plan,
    find_plan,
    is_plan_id,
    list_plans,
    list_scopes_with_plans,
    load_plan,
)
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope
from gitprojects.core.plans.edit import save_plan
from gitprojects.core.worklog.record import build_entry
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.store import frontmatter, history
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.frontmatter import Document, get_text_field
from gitprojects.store.plan_files import get_plan_path
from gitprojects.store.record_identity import parse_document_leniently


class PlanRevision(NamedTuple):
    plan_id: str
    number: int  # from 1, oldest first
    record: history.Revision
    reason: str | None

    def to_json(self) -> dict[str, Any]:
        return {
            "plan": self.plan_id,
            "revision": self.number,
            "commit": self.record.commit,
            "time": self.record.time,
            "action": self.record.action,
            "reason": self.reason,
        }


def flush_plan_revisions(project: Project) -> None:
    """Commit the revisions of every plan in `project`, including manual edits."""
    for scope in list_scopes_with_plans(project):
        list_plans(scope, PLAN_STATUSES)
    history.commit_pending_revisions(project.store)


def list_plan_revisions(scope: Scope, name: str | None) -> list[PlanRevision]:
    """Return the revisions of the plan `name`, oldest first. An invalid or deleted plan is found only by its id."""
    try:
        plan_id = find_plan(scope, name).id
    except ProjectsError:
        if revisions := list_revisions_by_id(scope, name or ""):
            return revisions
        raise
    return list_revisions_by_id(scope, plan_id)


def list_revisions_by_id(scope: Scope, plan_id: str) -> list[PlanRevision]:
    if not is_plan_id(plan_id):
        return []
    _record_manual_edit(scope, plan_id)
    try:
        history.commit_pending_revisions(scope.store)
    except (ProjectsError, OSError) as error:
        reason = convert_to_projects_error(error)
        notices.post_warning(_("{error}; the latest revisions may be missing").format(error=reason))
    records = history.list_revisions(scope.store, [get_plan_path(scope.id, s, plan_id) for s in PLAN_STATUSES])
    entries = find_entries(scope.store, Query([scope.id], ids=[r.entry for r in records if r.entry]))
    reasons = {entry.id: entry.get("reason") or entry.get("result") for entry in entries}
    return [
        PlanRevision(plan_id, number, revision, reasons.get(revision.entry or ""))
        for number, revision in enumerate(records, 1)
    ]


def resolve_plan_revision(revisions: list[PlanRevision], name: str) -> PlanRevision:
    """Return the revision whose number is `name`, or whose commit starts with `name` (at least four digits)."""
    matches = [r for r in revisions if str(r.number) == name] or [
        r for r in revisions if len(name) >= 4 and r.record.commit.startswith(name.lower())
    ]
    if len(matches) != 1:
        raise NotFoundError(
            _("the plan has no revision '{name}'").format(name=name),
            hint=_("specify a number from 1 to {last}").format(last=len(revisions)),
        )
    return matches[0]


def resolve_revision_range(revisions: list[PlanRevision], range_text: str) -> tuple[PlanRevision | None, PlanRevision]:
    """Return the ends of `range_text`. `N` means `N-1..N`, and `N..` ends at the newest revision."""
    first, is_range, last = range_text.partition("..")
    start = resolve_plan_revision(revisions, first)
    if is_range:
        return start, resolve_plan_revision(revisions, last) if last else revisions[-1]
    return (revisions[start.number - 2] if start.number > 1 else None), start


def read_revision_text(scope: Scope, revision: PlanRevision) -> str:
    """Return the file contents at `revision`, including the frontmatter."""
    return history.read_revision(scope.store, revision.record).decode("utf-8-sig", "replace")


def read_revision_document(scope: Scope, revision: PlanRevision) -> Document:
    """Return the parsed document at `revision`. If it is invalid, all of its text is the body."""
    return parse_document_leniently(read_revision_text(scope, revision).encode())


def diff_revisions(scope: Scope, old: PlanRevision | None, new: PlanRevision) -> list[str]:
    """Return the lines of the unified diff from `old` to `new`."""
    old_lines = read_revision_text(scope, old).splitlines() if old else []
    hunks = history.compute_diff_hunks(old_lines, read_revision_text(scope, new).splitlines())
    header = [f"--- revision {old.number}" if old else "--- nothing", f"+++ revision {new.number}"]
    return header + hunks if hunks else []


def restore_revision(scope: Scope, revision: PlanRevision, reason: str | None = None) -> Plan:
    """Save `revision` as the newest revision and return the plan. The replaced text stays in the history."""
    data = history.read_revision(scope.store, revision.record)
    document = frontmatter.parse_document(data, _("revision {number}").format(number=revision.number))
    title = get_text_field(document.fields, "title") or revision.plan_id
    with scope.store.lock():
        _record_manual_edit(scope, revision.plan_id)
        paths = [get_plan_path(scope.id, status, revision.plan_id) for status in PLAN_STATUSES]
        file = next(filter(scope.store.exists, paths), get_plan_path(scope.id, ACTIVE, revision.plan_id))
        if not scope.store.exists(file) or scope.store.read(file) != data:
            fields = {"plan": revision.plan_id, "reason": reason or f"Went back to revision {revision.number}"}
            entry = build_entry(scope, "decision", f"Restored plan: {title}", fields)
            save_plan(scope, file, data, "restored", entry)
        return find_plan(scope, revision.plan_id)


def _record_manual_edit(scope: Scope, plan_id: str) -> None:
    """Load the plan `plan_id`, which records a manual edit as a revision even if the file is invalid."""
    with suppress(ProjectsError):
        load_plan(scope, plan_id)
