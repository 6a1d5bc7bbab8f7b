"""Creating, selecting, updating and archiving plans."""

from gitprojects import clock, files
from gitprojects.core.model.names import iter_numbered_names
from gitprojects.core.model.plan import (
    ACTIVE,
    ARCHIVED,
    PLAN_STATUSES,
    Plan,
    compute_plan_version,
    find_plan,
    load_plan,
)
from gitprojects.core.model.scope import Scope
from gitprojects.core.worklog.record import build_entry, derive_entry_id, derive_rollup_id, record_entries
from gitprojects.errors import CommandHint, ProjectsError, UsageError
from gitprojects.i18n import _
from gitprojects.store import frontmatter
from gitprojects.store.entries import Query, delete_entries, find_entries
from gitprojects.store.entry import Entry
from gitprojects.store.plan_files import get_plan_path, list_plan_ids, write_plan
from gitprojects.store.record_identity import UID_FIELD, generate_uid
from gitprojects.store.revisions import PendingRevision
from gitprojects.store.store import MAX_DOCUMENT_BYTES
from gitprojects.text import slugify
lazy from gitprojects.core.blockers import resolve_finished_blockers

PLAN_TEMPLATE = """\
## Goal

## Context

## Approach

## Phases

## Risks

## Completion criteria

## Handoff notes
"""


class PlanVersionConflictError(ProjectsError):
    """The plan changed after the caller read it."""


def create_plan(scope: Scope, title: str, body: str, *, select: bool = False) -> Plan:
    check_title(title)
    _check_size(body)
    with scope.store.lock():
        plan_id = _allocate_plan_id(scope, title)
        entry = build_entry(scope, "start", f"Created plan: {title}", {"plan": plan_id})
        fields = {"id": plan_id, "title": title, "created": entry.time, UID_FIELD: generate_uid()}
        data = frontmatter.render_document(fields, body)
        save_plan(scope, get_plan_path(scope.id, ACTIVE, plan_id), data, "created", entry)
        if select:
            scope.update({"current_plan": plan_id})
        return _load_saved_plan(scope, plan_id, ACTIVE)


def select_plan(scope: Scope, name: str | None) -> Plan | None:
    """Set the current plan of `scope` to `name` and return it. None clears the selection."""
    with scope.store.lock():
        plan = None if name is None else _find_active_plan(scope, name)
        scope.update({"current_plan": plan.id if plan else None})
    return plan._replace(is_current=True) if plan else None


def update_plan(
    scope: Scope,
    name: str | None,
    *,
    reason: str,
    body: str | None = None,
    title: str | None = None,
    version: str | None = None,
) -> Plan:
    """Change the plan's `body` or `title` and log `reason`. `version` is the version that the caller read."""
    check_reason(reason)
    if body is None and title is None:
        raise UsageError(_("there is nothing to change"), hint=_("specify a new body or a new title"))
    if title is not None:
        check_title(title)
    _check_size(body or "")
    with scope.store.lock():
        plan = find_plan(scope, name)
        old_data = scope.store.read(plan.file)
        if version is not None and version != compute_plan_version(old_data):
            raise PlanVersionConflictError(
                _("plan '{id}' has changed since it was read").format(id=plan.id),
                hint=_("read it again, and make your change to that version"),
            )
        title = plan.title if title is None else title
        if title == plan.title and body in (None, frontmatter.parse_document(old_data, plan.path).body):
            return plan
        data = frontmatter.rewrite_document(old_data, plan.path, {"title": title}, body)
        entry = build_entry(scope, "decision", f"Updated plan: {title}", {"plan": plan.id, "reason": reason})
        save_plan(scope, plan.file, data, "updated", entry)
        return _load_saved_plan(scope, plan.id, plan.status)


def archive_plan(scope: Scope, name: str | None, result: str | None = None) -> Plan:
    """Move the plan `name` to the archive, record its `result`, and return the archived plan."""
    with scope.store.lock():
        plan = _find_active_plan(scope, name)
        target = get_plan_path(scope.id, ARCHIVED, plan.id)
        if scope.store.exists(target):
            raise ProjectsError(
                _("the archive already contains a plan '{id}'").format(id=plan.id),
                hint=_("rename '{path}'").format(path=plan.path),
            )
        # The id is derived from the plan and the move is last, so a rerun after an interruption adds no duplicate.
        entry_id = derive_entry_id("plan finished", scope.id or "", plan.id, plan.created, result or "")
        entry_fields = resolve_finished_blockers(scope, {"plan": plan.id, "result": result})
        entry = build_entry(scope, "finish", f"Finished plan: {plan.title}", entry_fields, entry_id=entry_id)
        old_data = scope.store.read(plan.file)
        body = _append_completion_notes(frontmatter.parse_document(old_data, plan.path).body, result)
        _check_size(body)
        fields = {"title": plan.title, "created": plan.created, "archived": entry.time}
        data = frontmatter.rewrite_document(old_data, plan.path, fields, body)
        record_entries(scope.store, [entry])
        if plan.is_current:
            scope.update({"current_plan": None})
        write_plan(scope.store, PendingRevision(target, entry.time, "archived", entry.id, plan.file), data)
        return _load_saved_plan(scope, plan.id, ARCHIVED)


def save_plan(scope: Scope, file: str, data: bytes, action: str, entry: Entry) -> None:
    """Record `entry`, then write `data` to the plan `file`.

    The entry is written first, because a rerun that found the plan already changed would log no reason.
    Its id is derived from the change, so a rerun adds no duplicate.
    """
    store = scope.store
    old_signature = files.read_signature(store.get_path(file))
    id_parts = (file, old_signature or "", compute_plan_version(data), entry.get("reason") or "")
    entry = entry._replace(id=derive_entry_id("plan saved", *id_parts)) if old_signature else entry
    try:
        record_entries(store, [entry])
        write_plan(store, PendingRevision(file, entry.time, action, entry.id), data)
    except ProjectsError, OSError:
        if files.read_signature(store.get_path(file)) == old_signature:
            delete_entries(store, find_entries(store, Query(ids=[entry.id, derive_rollup_id(entry.id)])))
        raise


def check_title(title: str) -> None:
    if not title.strip():
        raise UsageError(_("the title is empty"), hint=_("describe the purpose of the plan"))


def check_plan_text(text: str) -> str:
    if not text.strip():
        raise ProjectsError(_("the plan is empty; nothing was saved"), hint=_("write at least its goal"))
    return text


def check_reason(reason: str) -> None:
    if not reason.strip():
        raise UsageError(_("changing a plan needs a reason"), hint=_("add --reason TEXT"))


def _check_size(body: str) -> None:
    if len(body) > MAX_DOCUMENT_BYTES:
        raise files.SizeLimitError(_("the plan"), MAX_DOCUMENT_BYTES)


def _append_completion_notes(body: str, result: str | None) -> str:
    notes = f"## Completion notes\n\n{result}"
    return body if not result or body.endswith(notes) else f"{body.rstrip()}\n\n{notes}"


def _find_active_plan(scope: Scope, name: str | None) -> Plan:
    plan = find_plan(scope, name)
    if plan.status == ARCHIVED:
        raise ProjectsError(
            _("plan '{id}' is already archived").format(id=plan.id),
            hint=CommandHint(_("read it with {command}"), "plan show", plan.id),
        )
    return plan


def _allocate_plan_id(scope: Scope, title: str) -> str:
    used_ids = {name.lower() for s in PLAN_STATUSES for name in list_plan_ids(scope.store, scope.id, s)}
    base_id = f"{clock.format_local(clock.get_time(), '%Y-%m-%d')}-{slugify(title, 'plan')}"
    return next(name for name in iter_numbered_names(base_id) if name not in used_ids)


def _load_saved_plan(scope: Scope, plan_id: str, status: str) -> Plan:
    plan = load_plan(scope, plan_id, (status,))
    assert plan, "it was written under the lock that is still held"
    return plan
