"""Validating and recording the entries that a user or an agent writes."""

from collections.abc import Mapping
from typing import Any

from gitprojects.core.model.scope import Scope
from gitprojects.core.worklog.paths import normalize_repository_path
from gitprojects.core.worklog.record import build_entry, record_entries
from gitprojects.errors import UsageError
from gitprojects.i18n import _
from gitprojects.store.entry import MANUAL_ENTRY_TYPES, Entry
lazy from gitprojects.core.blockers import find_blocker, resolve_finished_blockers
lazy from gitprojects.core.tasks.blocker_links import build_task_link

REQUIRED_FIELDS = frozendict({"decision": "reason", "mistake": "lesson", "stuck": "blocker"})


class MissingFieldError(UsageError):
    def __init__(self, entry_type: str, field: str) -> None:
        message = _("a '{kind}' entry needs a {field}").format(kind=entry_type, field=field)
        super().__init__(message, hint=_("add --{field} TEXT").format(field=field))
        self.field = field


def add_entry(scope: Scope, entry_type: str, summary: str, fields: Mapping[str, Any], *, body: str = "") -> Entry:
    """Validate and record an entry of type `entry_type` in `scope`, and return it."""
    if entry_type not in MANUAL_ENTRY_TYPES:
        message = _("'{kind}' is not an entry type").format(kind=entry_type)
        raise UsageError(message, hint=_("use {choices}").format(choices=", ".join(MANUAL_ENTRY_TYPES)))
    if not summary.strip():
        raise UsageError(_("the summary is empty"), hint=_("describe in one line what happened"))
    required_field = REQUIRED_FIELDS.get(entry_type)
    if required_field and not (fields.get(required_field) or "").strip():
        raise MissingFieldError(entry_type, required_field)
    paths = [normalize_repository_path(scope, path) for path in fields.get("files") or ()]
    entry_fields = {**fields, "files": list(dict.fromkeys(paths))}
    if names := fields.get("resolves"):
        entry_fields["resolves"] = list(dict.fromkeys(find_blocker(scope, name).id for name in names))
    if entry_type == "stuck" and fields.get("task"):
        entry_fields |= build_task_link(scope, fields["task"])
    if entry_type == "finish":
        entry_fields = resolve_finished_blockers(scope, entry_fields)
    return record_entries(scope.store, [build_entry(scope, entry_type, summary, entry_fields, body=body)])[0]
