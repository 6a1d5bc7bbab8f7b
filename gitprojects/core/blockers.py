"""Selecting the blockers that a new entry closes."""

from collections.abc import Mapping
from typing import Any

from gitprojects.core.model.names import NotFoundError, format_name_list
from gitprojects.core.model.scope import Scope
from gitprojects.core.worklog.read import list_open_blockers
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.i18n import _
from gitprojects.store.entries import Query, find_entries
from gitprojects.store.entry import Entry
from gitprojects.text import escape_shell_word, replace_surrogates, truncate_text
lazy from gitprojects.core.tasks.blocker_links import select_blockers_of_task

_MAX_CANDIDATES = 50


def find_blocker(scope: Scope, name: str) -> Entry:
    """Return the `stuck` entry of `scope` whose id is `name` or starts with it, open or not."""
    prefix = replace_surrogates(name.strip())
    matches = _find_by_prefix(scope, prefix, Query([scope.id], ("stuck",), include_rollups=False))
    matches = matches or _find_by_prefix(scope, prefix, Query(types=("stuck",)))
    matches = matches or _find_by_prefix(scope, prefix, Query())
    list_hint = CommandHint(_("{command} lists the open blockers with their ids"), "log --open")
    if not matches:
        message = _("no blocker has the id '{name}'").format(name=truncate_text(prefix, 60))
        raise NotFoundError(message, hint=list_hint)
    if len(ids := list(dict.fromkeys(entry.id for entry in matches))) > 1:
        message = _("'{name}' could be several entries: {ids}")
        raise ProjectsError(message.format(name=name, ids=format_name_list(ids)), hint=list_hint)
    entry = matches[0]
    if entry.type != "stuck":
        message = _("entry {id} is not a blocker: its type is '{type}', not 'stuck'")
        raise ProjectsError(message.format(id=entry.id, type=entry.type), hint=list_hint)
    entry = entry._replace(id=entry.get("rollup_of") or entry.id)
    if entry.stream != scope.id:
        raise _build_scope_error(entry)
    return entry


def resolve_finished_blockers(scope: Scope, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `fields` of a `finish` entry, with the open blockers that it closes added to `resolves`.

    An entry that names a task or a plan ends only that part of the scope's work.
    """
    blockers = list_open_blockers(scope, None)
    if blockers and fields.get("task"):
        blockers = select_blockers_of_task(scope, blockers, fields["task"])
    elif plan_id := fields.get("plan"):
        blockers = [blocker for blocker in blockers if blocker.get("plan") == plan_id]
    ids = [*(fields.get("resolves") or ()), *(blocker.id for blocker in blockers)]
    return {**fields, "resolves": list(dict.fromkeys(ids))}


def find_resolved_blockers(scope: Scope, entry: Entry) -> list[Entry]:
    """Return the blockers that `entry` lists in `resolves`."""
    ids = entry.resolves
    return find_entries(scope.store, Query([scope.id], ("stuck",), ids=ids)) if ids else []


def find_remaining_blockers(scope: Scope, entry: Entry, limit: int) -> list[Entry]:
    """Return the open blockers, if the author of `entry` might assume that it closed them."""
    may_close_blockers = entry.type in ("progress", "finish") or entry.resolves
    return list_open_blockers(scope, limit) if may_close_blockers else []


def _find_by_prefix(scope: Scope, prefix: str, query: Query) -> list[Entry]:
    if not prefix:
        return []
    exact_matches = find_entries(scope.store, query._replace(ids=[prefix, prefix.lower()]))
    return exact_matches or find_entries(scope.store, query._replace(id_prefix=prefix.lower()), _MAX_CANDIDATES)


def _build_scope_error(blocker: Entry) -> ProjectsError:
    if blocker.stream:
        message = _("blocker {id} belongs to stream '{stream}'")
    else:
        message = _("blocker {id} belongs to the project's log")
    option = f"--stream {escape_shell_word(blocker.stream)}" if blocker.stream else "--no-stream"
    command = f"git projects {option} log add progress Resolved --resolves {escape_shell_word(blocker.id)}"
    hint = _("resolve it in that scope: {command}").format(command=command)
    return ProjectsError(message.format(id=blocker.id, stream=blocker.stream), hint=hint)
