"""Reading and writing a project's worklog entries."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

from gitprojects import files
from gitprojects.store import frontmatter
from gitprojects.store.entry import Entry, check_entry_size, get_entry_path, get_tombstone_path, render_entry
from gitprojects.store.entry_index import Scopes, backdate_mtime, index_files, refresh_entries
from gitprojects.store.store import Store

_INITIAL_PAGE_SIZE, _MAX_PAGE_SIZE = 64, 512
ENTRY_COLUMNS = "id, time, type, scope, data, directory || '/' || name, signature"

_DEDUPLICATE_ROLLUPS_SQL = (
    "(rollup_of IS NULL OR NOT EXISTS (SELECT 1 FROM entries AS source WHERE source.id = entries.rollup_of))"
)


class Query(NamedTuple):
    scopes: Scopes = None
    types: Sequence[str] = ()
    since: str | None = None  # inclusive
    until: str | None = None  # exclusive
    plan: str | None = None
    task: str | None = None
    ids: Sequence[str] | None = None
    id_prefix: str | None = None
    commits: Sequence[str] | None = None  # full hashes, current or from before a rewrite
    commit_prefix: str | None = None
    files: Sequence[str] = ()  # entries that list any of these
    squashed_into: Sequence[str] = ()  # commits that became part of any of these
    without_commits: bool = False
    with_next_step: bool = False  # only entries that state a next step
    include_rollups: bool = True
    deduplicate_rollups: bool = False  # omit a rollup whose source exists; for queries over all scopes


def find_entries(store: Store, query: Query, limit: int | None = None) -> list[Entry]:
    """Return up to `limit` entries that match `query`, newest first, reindexing any whose file has changed."""
    return _read_page(store, query, None, -1 if limit is None else limit)


def iter_entries(store: Store, query: Query, limit: int | None = None) -> Iterator[Entry]:
    """Yield the result of `find_entries`, reading one page at a time to bound memory use."""
    cursor, page_size, remaining = None, _INITIAL_PAGE_SIZE, sys.maxsize if limit is None else limit
    while remaining:
        page_size = min(page_size, remaining)
        page = _read_page(store, query, cursor, page_size)
        yield from page
        if len(page) < page_size:
            return
        cursor, remaining, page_size = page[-1], remaining - page_size, min(2 * page_size, _MAX_PAGE_SIZE)


def list_commits_between(
    store: Store, scope: str | None, older: Entry | None, newer: Entry | None, limit: int
) -> list[tuple[str, str]]:
    """Return the time and id of the commit entries between `older` and `newer`, newest first, from the index only."""
    sql = (
        "SELECT time, id FROM entries INDEXED BY entries_by_type"
        " WHERE scope = ? AND type = 'commit' AND (time, id) > (?, ?) AND (time, id) < (?, ?)"
        " ORDER BY time DESC, id DESC LIMIT ?"
    )
    lower_bound = (older.time, older.id) if older else ("", "")
    upper_bound = (newer.time, newer.id) if newer else ("~", "")
    return store.index.run_operation(
        lambda db: db.execute(sql, (scope or "", *lower_bound, *upper_bound, limit)).fetchall()
    )


def add_entries(store: Store, entries: Sequence[Entry]) -> list[Entry]:
    """Write `entries` and return those written. Skip an id that exists in its scope or has a tombstone."""
    rendered = [(entry._replace(path=get_entry_path(entry)), render_entry(entry)) for entry in entries]
    with store.lock():
        query = Query(list({entry.scope for entry in entries}), ids=[entry.id for entry in entries])
        existing_keys = {(entry.scope, entry.id) for entry in find_entries(store, query)}
        additions = []
        for entry, data in rendered:
            if (entry.scope, entry.id) not in existing_keys and not store.exists(get_tombstone_path(entry.id)):
                existing_keys.add((entry.scope, entry.id))
                additions.append((entry, data))
        _apply_changes(store, additions)
    return [entry for entry, _ in additions]


def update_entries(store: Store, changes: Sequence[tuple[Entry, Mapping[str, Any]]]) -> None:
    """Set the frontmatter fields, including `summary`, of each entry in `changes`. A None value removes the field."""
    rewritten: dict[str, tuple[Entry, bytes]] = {}
    with store.lock():
        for entry, fields in changes:
            if store.exists(path := entry.path):
                old_data = rewritten[path][1] if path in rewritten else store.read(path)
                new_data = frontmatter.rewrite_document(old_data, store.get_path(path), fields)
                rewritten[path] = entry, check_entry_size(new_data)
        _apply_changes(store, list(rewritten.values()))


def delete_entries(store: Store, entries: Sequence[Entry]) -> None:
    with store.lock():
        _apply_changes(store, [(entry, None) for entry in entries])


def _apply_changes(store: Store, changes: Sequence[tuple[Entry, bytes | None]]) -> None:
    """Write or delete the files in `changes` and update the index, so that no directory needs a rescan."""
    directories = filter(store.exists, {os.path.dirname(entry.path) for entry, _ in changes})
    old_mtimes = {directory: os.stat(store.get_path(directory)).st_mtime_ns for directory in directories}
    for entry, data in changes:
        if data is None:
            store.remove(entry.path)
    if contents := {entry.path: data for entry, data in changes if data is not None}:
        store.write_all(contents)

    def update_index(db: Connection) -> None:
        with store.index.open_transaction(db):
            for entry, _ in changes:
                index_files(store, db, entry.scope, [entry.path])
            # A directory that was already stale in the index stays stale.
            db.executemany(
                "UPDATE directories SET mtime_ns = ? WHERE path = ? AND mtime_ns = ?",
                [(backdate_mtime(store, directory), directory, mtime_ns) for directory, mtime_ns in old_mtimes.items()],
            )

    if changes:
        store.index.run_operation(update_index)


def _read_page(store: Store, query: Query, after: Entry | None, limit: int) -> list[Entry]:
    where, values = build_where_clause(query, after)
    source = f"entries INDEXED BY {index}" if (index := _select_sql_index(query)) else "entries"
    sql = f"SELECT {ENTRY_COLUMNS} FROM {source} WHERE {where} ORDER BY time DESC, id DESC LIMIT ?"

    def read_entries(db: Connection) -> list[Entry]:
        if after is None:
            refresh_entries(store, db, query.scopes)
        rows = db.execute(sql, (*values, limit)).fetchall()
        if stale_rows := [row for row in rows if row[6] != files.read_signature(store.get_path(row[5]))]:
            with store.index.open_transaction(db):
                for row in stale_rows:
                    index_files(store, db, row[3] or None, [row[5]])
            refresh_entries(store, db, query.scopes)  # warns about entries that the edit made invalid
            rows = db.execute(sql, (*values, limit)).fetchall()
        return [parse_entry_row(row) for row in rows]

    return store.index.run_operation(read_entries)


def parse_entry_row(row: Sequence[Any]) -> Entry:
    entry_id, time, entry_type, scope, data, path, _ = row
    summary, fields, body = json.loads(data)
    return Entry(entry_id, time, entry_type, summary, scope or None, fields, body, path)


def _is_keyed(query: Query) -> bool:
    keys = (query.ids, query.id_prefix, query.commits, query.commit_prefix)
    return bool(query.task) or any(key is not None for key in keys)


def _is_sparse(query: Query) -> bool:
    """Return whether `query` may match so few entries that all entries of its types must be scanned."""
    return bool(query.types and query.files)


def _select_sql_index(query: Query) -> str | None:
    """Return the index to force for `query`, or None. SQLite may otherwise scan a whole scope to avoid a sort."""
    if _is_keyed(query) or (query.scopes is not None and not query.scopes):
        return None
    if query.plan:
        return "entries_by_plan"
    if not query.scopes:
        return "entries_by_type" if _is_sparse(query) else "entries_by_time"
    if query.with_next_step:
        return "entries_with_next"
    if query.without_commits:
        return "entries_without_commits"
    return "entries_by_type" if query.types else "entries_by_scope"


def build_where_clause(query: Query, after: Entry | None = None) -> tuple[str, list[Any]]:
    """Return the SQL condition and parameters for the entries that match `query` and are older than `after`."""
    clauses = ["error IS NULL"]
    values: list[Any] = []

    def add_clause(clause: str, *parameters: Any) -> None:
        clauses.append(clause)
        values.extend(parameters)

    # A unary plus prevents SQLite from scanning a whole scope when a key selects the rows.
    prefix = "+" if _is_keyed(query) else ""
    scopes = [scope or "" for scope in query.scopes or ()]
    for column, allowed_values in (("scope", scopes), ("type", query.types)):
        if allowed_values:
            add_clause(f"{prefix}{column} IN ({','.join('?' * len(allowed_values))})", *allowed_values)
    if query.scopes is not None and not scopes:
        add_clause("0")
    if query.scopes is None and _is_sparse(query):
        add_clause(f"{prefix}scope IN (SELECT scope FROM directories)")
    if query.since:
        add_clause(f"{prefix}time >= ?", query.since)
    if query.until:
        add_clause(f"{prefix}time < ?", query.until)
    if query.plan:
        add_clause(f"{prefix}plan = ?", query.plan)
    if query.task:
        add_clause("row_id IN (SELECT row_id FROM tasks WHERE task = ?)", query.task.lower())
    if query.ids is not None:
        add_clause("id IN (SELECT value FROM json_each(?))", json.dumps(query.ids))
    if query.id_prefix is not None:
        add_clause("id BETWEEN ? AND ?", query.id_prefix, query.id_prefix + "\U0010ffff")
    hash_clause = "row_id IN (SELECT row_id FROM hashes WHERE hash {})"
    if query.commits is not None:
        add_clause(hash_clause.format("IN (SELECT value FROM json_each(?))"), json.dumps(query.commits))
    if query.commit_prefix is not None:
        add_clause(hash_clause.format("BETWEEN ? AND ?"), query.commit_prefix, query.commit_prefix + "g")
    if not query.include_rollups:
        add_clause("rollup_of IS NULL")
    if query.deduplicate_rollups:
        add_clause(_DEDUPLICATE_ROLLUPS_SQL)
    if query.with_next_step:
        add_clause("has_next")
    if query.without_commits:
        add_clause("type != 'commit'")
    if query.squashed_into:
        add_clause("instr(data, 'squashed_into')")  # far cheaper than parsing each entry
        squash_target = "json_extract(data, '$[1].squashed_into')"
        add_clause(f"{squash_target} IN (SELECT value FROM json_each(?))", json.dumps(query.squashed_into))
    if query.files:
        files_subquery = "SELECT 1 FROM json_each(data, '$[1].files') AS file WHERE file.value IN"
        add_clause(f"EXISTS ({files_subquery} (SELECT value FROM json_each(?)))", json.dumps(query.files))
    if after:
        add_clause("(time, id) < (?, ?)", after.time, after.id)
    return " AND ".join(clauses), values
