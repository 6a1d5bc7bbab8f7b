"""Query the worklog, and parse its time filters."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from gitprojects import clock
from gitprojects.core.model.names import NotFoundError, format_name_list
from gitprojects.core.model.scope import Scope
from gitprojects.errors import CommandHint, ProjectsError, UsageError
from gitprojects.i18n import _
from gitprojects.store.blocker_index import find_open_blocker_ids
from gitprojects.store.entries import Query, find_entries, iter_entries
from gitprojects.store.entry import Entry
from gitprojects.text import replace_surrogates
lazy from gitprojects.core.model.plan import find_plan

_MAX_CANDIDATES = 50


class LogFilter(NamedTuple):
    """The unparsed filter arguments of a log query."""

    types: Sequence[str] = ()
    since: str | None = None
    until: str | None = None
    plan: str | None = None
    task: str | None = None
    all_scopes: bool = False  # the project and all its streams
    open_only: bool = False  # only the open blockers

    @property
    def is_sparse(self) -> bool:
        """Whether adjacent entries of the result may not be adjacent in the log."""
        return bool(self.types or self.plan or self.task or self.open_only)


NO_FILTER = LogFilter()


def read_log(scope: Scope, log_filter: LogFilter = NO_FILTER, limit: int | None = None) -> Iterator[Entry]:
    """Return a lazy iterator of the entries that match `log_filter`, newest first. Raise at once if it is invalid."""
    return iter_entries(scope.store, build_log_query(scope, log_filter), limit)


def build_log_query(scope: Scope, log_filter: LogFilter) -> Query:
    scopes = None if log_filter.all_scopes else [scope.id]
    return Query(
        scopes,
        log_filter.types,
        since=None if log_filter.since is None else parse_since_time(log_filter.since),
        until=None if log_filter.until is None else parse_until_time(log_filter.until),
        plan=log_filter.plan and _resolve_plan_id(scope, log_filter),
        task=log_filter.task and replace_surrogates(log_filter.task),
        ids=find_open_blocker_ids(scope.store, scopes) if log_filter.open_only else None,
        deduplicate_rollups=log_filter.all_scopes,
    )


def list_latest_entries(scope: Scope, limit: int, *types: str) -> list[Entry]:
    """Return the latest `limit` entries of `scope`, newest first, optionally only those of `types`."""
    return find_entries(scope.store, Query([scope.id], types), limit)


def list_plan_entries(scope: Scope, plan_id: str, limit: int = 8) -> list[Entry]:
    return find_entries(scope.store, Query([scope.id], plan=plan_id, include_rollups=False), limit)


def list_open_blockers(scope: Scope, limit: int | None = 20, until: str | None = None) -> list[Entry]:
    """Return the open `stuck` entries, newest first. With `until`, those open at that time."""
    ids = find_open_blocker_ids(scope.store, [scope.id], limit, until)
    return find_entries(scope.store, Query([scope.id], ("stuck",), ids=ids)) if ids else []


def find_last_next_step(scope: Scope) -> Entry | None:
    """Return the latest entry of `scope` that has the type or the field `next`, or None."""
    query = Query([scope.id], with_next_step=True, include_rollups=False)
    return next(iter(find_entries(scope.store, query, 1)), None)


def get_last_entry_time(scope: Scope) -> str | None:
    return next((entry.time for entry in list_latest_entries(scope, 1)), None)


def find_entry(scope: Scope, name: str) -> Entry:
    """Return the entry, in any scope, whose id or commit hash is or starts with `name`."""
    store, prefix = scope.store, replace_surrogates(name.strip())
    matches = find_entries(store, Query(ids=[prefix, prefix.lower()]))
    if not matches and prefix:
        hash_query = Query(types=("commit",), commit_prefix=prefix.lower())
        matches = [
            *find_entries(store, Query(id_prefix=prefix.lower()), _MAX_CANDIDATES),
            *find_entries(store, hash_query, _MAX_CANDIDATES),
        ]
    if not matches:
        hint = CommandHint(_("{command} shows them"), "log --all")
        raise NotFoundError(_("no entry is named '{name}'").format(name=name), hint=hint)
    ids = list(dict.fromkeys(entry.id for entry in matches))
    if len(ids) > 1:
        message = _("'{name}' could be several entries: {ids}").format(name=name, ids=format_name_list(ids))
        raise ProjectsError(message, hint=_("name one by its id"))
    return next((entry for entry in matches if entry.scope == scope.id), matches[0])


def _resolve_plan_id(scope: Scope, log_filter: LogFilter) -> str:
    # An id that entries carry is enough: the plan may be another stream's, or deleted.
    name = replace_surrogates(log_filter.plan or "")
    if find_entries(scope.store, Query(None if log_filter.all_scopes else [scope.id], plan=name), 1):
        return name
    return find_plan(scope, name).id


def parse_since_time(text: str) -> str:
    """Return the earliest time that `text` covers."""
    return _parse_time_bound(text, day_offset=0)


def parse_until_time(text: str) -> str:
    """Return the exclusive upper bound for `text`, so that a date includes that entire day."""
    return _parse_time_bound(text, day_offset=1)


def _parse_time_bound(text: str, day_offset: int) -> str:
    try:
        timestamp = _parse_date(text.strip())
        if not isinstance(timestamp, datetime):
            timestamp = datetime.combine(timestamp + timedelta(day_offset), time())
        elif day_offset:
            timestamp += timedelta(milliseconds=1)
        return clock.format_iso(timestamp.timestamp())  # without a zone it is local time
    except ValueError, OverflowError, OSError:
        hint = _(
            "use a date such as 2027-01-31 or 2027-01-31T14:30, today, yesterday, or a duration "
            "such as 2.weeks or '3 days ago'"
        )
        raise UsageError(_("'{text}' is not a time").format(text=text), hint=hint) from None


def _parse_date(text: str) -> date:
    lowercase_text = text.lower()
    if lowercase_text in ("today", "yesterday"):
        return date.fromtimestamp(clock.get_time()) - timedelta(lowercase_text == "yesterday")
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(text)
    if re.match(r"\d{4}-\d\d-\d\d[T ]", text.upper()):
        return datetime.fromisoformat(text.upper())
    duration = clock.parse_duration(re.sub(r"[. ]+ago$", "", lowercase_text))
    return datetime.fromtimestamp(max(0, clock.get_time() - duration)).astimezone()
