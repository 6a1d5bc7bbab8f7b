"""The plan type, and loading, listing and finding plans."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple
lazy from hashlib import sha256

from gitprojects import notices
from gitprojects.core.model.names import NotFoundError, format_name_list, resolve_name
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import load_streams
from gitprojects.errors import CommandHint, ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
from gitprojects.store import frontmatter
from gitprojects.store.plan_files import get_plan_path, list_plan_ids, read_plan_metadata
from gitprojects.store.store import get_scope_prefix

ACTIVE, ARCHIVED = PLAN_STATUSES = ("active", "archived")


class Plan(NamedTuple):
    id: str  # the file name, without .md
    title: str
    status: str
    is_current: bool
    path: str
    stream: str | None
    created: str
    updated: str

    @property
    def file(self) -> str:
        """The path relative to the store directory."""
        return get_plan_path(self.stream, self.status, self.id)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "title": self.title,
            "status": self.status,
            "current": self.is_current,
            "path": self.path,
            "stream": self.stream,
            "created": self.created,
            "updated": self.updated,
        }


class PlanText(NamedTuple):
    body: str
    version: str  # for `update_plan`, which raises if the plan has changed since it was read


def load_plan(scope: Scope, plan_id: str, statuses: Sequence[str] = PLAN_STATUSES) -> Plan | None:
    if not is_plan_id(plan_id):
        return None
    for status in statuses:
        file = get_plan_path(scope.id, status, plan_id)
        if metadata := read_plan_metadata(scope.store, file):
            is_current = status == ACTIVE and plan_id == scope.current_plan_id
            title, created, updated = metadata
            path = scope.store.get_path(file)
            return Plan(plan_id, title or plan_id, status, is_current, path, scope.id, created, updated)
    return None


def is_plan_id(name: str) -> bool:
    """Return whether `name` is a valid id. Any non-hidden file name is, because users add plan files by hand."""
    is_valid_name = name.isprintable() and 0 < len(name.encode()) <= 252
    return is_valid_name and "/" not in name and not name.startswith(".")


def list_plans(scope: Scope, statuses: Sequence[str] = (ACTIVE,)) -> list[Plan]:
    """Return the plans of `scope`, newest first within each status. Skip an unreadable plan with a warning."""
    plans: list[Plan] = []
    for status in statuses:
        loaded_plans = (load_plan_or_warn(scope, name, status) for name in list_plan_ids(scope.store, scope.id, status))
        plans += sorted(filter(None, loaded_plans), key=lambda plan: (plan.created, plan.id), reverse=True)
    return plans


def list_scopes_with_plans(project: Project) -> list[Scope]:
    """Return the scope of `project`, and that of each stream that has ever had a plan."""
    store = project.store
    ids = (name for name in store.list_names("streams") if store.exists(f"{get_scope_prefix(name)}plans"))
    return [Scope(project, stream) for stream in (None, *load_streams(project, ids))]


def get_current_plan(scope: Scope) -> Plan | None:
    plan_id = scope.current_plan_id
    return load_plan_or_warn(scope, plan_id, ACTIVE) if plan_id else None


def load_plan_or_warn(scope: Scope, plan_id: str, *statuses: str) -> Plan | None:
    """Return the plan `plan_id`, or None if it is missing. If it is unreadable, warn and return None."""
    try:
        return load_plan(scope, plan_id, statuses or PLAN_STATUSES)
    except (ProjectsError, OSError) as error:
        notices.post_warning(_("{error}; the plan was skipped").format(error=convert_to_projects_error(error)))
        return None


def find_plan(scope: Scope, name: str | None = None) -> Plan:
    """Find a plan by id, title, path or unique prefix. Without `name`, return the current or only active plan."""
    if name is None:
        return get_current_plan(scope) or _get_sole_active_plan(scope)
    # The directory listing makes the id match case-sensitive on case-insensitive file systems.
    is_id = any(name in list_plan_ids(scope.store, scope.id, status) for status in PLAN_STATUSES)
    if is_id and (plan := load_plan(scope, name)):
        return plan
    plans = list_plans(scope, PLAN_STATUSES)
    if name.endswith(".md"):
        paths = {os.path.realpath(path) for path in (name, scope.store.get_path(name)) if "\0" not in path}
        if matches := [plan for plan in plans if os.path.realpath(plan.path) in paths]:
            return matches[0]
    try:
        return resolve_name("plan", name, plans, get_plan_names)
    except ProjectsError:
        # Finished plans do not make a name ambiguous.
        with suppress(NotFoundError):
            return resolve_name("plan", name, [p for p in plans if p.status == ACTIVE], get_plan_names)
        raise


def read_plan(scope: Scope, plan: Plan) -> PlanText:
    data = scope.store.read(plan.file)
    return PlanText(frontmatter.parse_document(data, plan.path).body, compute_plan_version(data))


def compute_plan_version(data: bytes) -> str:
    return sha256(data).hexdigest()[:12]


def get_plan_names(plan: Plan) -> tuple[str, ...]:
    return plan.id, plan.title, re.sub(r"^\d{4}-\d\d-\d\d-", "", plan.id), f"{plan.id}.md"


def _get_sole_active_plan(scope: Scope) -> Plan:
    plans = list_plans(scope)
    if not plans:
        message = _("'{name}' has no active plan").format(name=scope.name)
        raise NotFoundError(message, hint=CommandHint(_("write one with {command}"), "plan create TITLE"))
    if len(plans) > 1:
        message = _("no plan is current, and there are several: {plans}")
        hint = CommandHint(_("name one, or choose it with {command}"), "plan current PLAN")
        raise ProjectsError(message.format(plans=format_name_list([plan.id for plan in plans])), hint=hint)
    return plans[0]
