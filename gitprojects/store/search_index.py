"""Full-text search in an FTS5 table. Only a search updates the table, so that writes stay cheap.

Its tokens are trigrams, so any substring matches, in any script and with punctuation.
An entry has its `row_id` as the rowid; a plan has a negative rowid.
"""

import json
from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

from gitprojects import files
from gitprojects.i18n import _
from gitprojects.store.entries import ENTRY_COLUMNS, Query, build_where_clause, parse_entry_row
from gitprojects.store.entry import Entry
from gitprojects.store.entry_index import BATCH_SIZE, ProgressCounter, Scopes, refresh_entries
from gitprojects.store.frontmatter import Fields
from gitprojects.store.store import Store
from gitprojects.text import normalize_unicode, replace_surrogates

_CREATE_TABLES_SQL = (
    "CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5(title, content, tokenize = 'trigram case_sensitive 1')",
    "CREATE TABLE IF NOT EXISTS indexed_plans"
    " (row_id INTEGER PRIMARY KEY, file TEXT UNIQUE, scope TEXT, time TEXT, signature TEXT)",
)
_TRIGRAM_LENGTH = 3
# Hashes and ids would match short terms by chance.
_UNINDEXED_KEYS = ("commit", "commits", "old_commits", "squashed_into", "rollup_of", "resolves", "session")


class PlanSource(NamedTuple):
    file: str
    scope: str | None
    title: str
    time: str


class SearchMatch(NamedTuple):
    score: float  # lower is better
    time: str
    target: Entry | str  # an entry, or the file of a plan


def normalize_search_text(text: str) -> str:
    """Return `text` with case, character width and whitespace normalized for comparison."""
    text = text.replace("\0", " ")
    return " ".join(normalize_unicode(replace_surrogates(text)).casefold().split())


def iter_searchable_texts(fields: Fields, body: str) -> Iterator[str]:
    """Yield the searchable strings of an entry's `fields`, then its `body`."""
    for key, value in fields.items():
        if key not in _UNINDEXED_KEYS:
            values = value if isinstance(value, list) else [value]
            yield from (item for item in values if isinstance(item, str))
    yield body


def find_matches(
    store: Store, terms: Sequence[str], query: Query, plans: Sequence[PlanSource] | None, limit: int
) -> list[SearchMatch]:
    """Return the best `limit` entries, and up to `limit` plans, that contain all the normalized `terms`.

    `plans` lists all plans in the scopes of `query`, or is None to search only entries.
    """

    def run_search(db: Connection) -> list[SearchMatch]:
        refresh_entries(store, db, query.scopes, check_edits=True)
        if not _has_tables(db):
            with store.index.open_transaction(db):
                for statement in _CREATE_TABLES_SQL:
                    db.execute(statement)
        _index_new_entries(store, db)
        entries = _search_entries(db, terms, query, limit)
        if plans is None:
            return entries
        _index_plans(store, db, query.scopes, plans)
        return _search_plans(db, terms, query.scopes, limit) + entries

    return store.index.run_operation(run_search)


def purge_search_index(store: Store, db: Connection) -> None:
    """Remove every token of deleted entries and plans, inside the caller's transaction."""
    if not _has_tables(db):
        return
    _delete_stale_rows(db)
    for (file,) in db.execute("SELECT file FROM indexed_plans").fetchall():
        if not store.exists(file):
            _delete_plan_rows(db, file)
    # FTS5 deletes a token by writing a delete marker. Both are dropped only when merged into the top level,
    # which `optimize` may not reach if few rows remain.
    db.execute("INSERT INTO search (search) VALUES ('optimize')")
    if _is_top_level_empty(db):
        db.execute("DROP TABLE search")
        db.execute("DROP TABLE indexed_plans")


def _is_top_level_empty(db: Connection) -> bool:
    """Return whether FTS5's top level has no segment, in which case its structure record ends with two zeros."""
    structure: bytes = db.execute("SELECT block FROM search_data WHERE id = 10").fetchone()[0]
    return structure.endswith(b"\0\0")


def _has_tables(db: Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'indexed_plans'").fetchone())


def _delete_stale_rows(db: Connection) -> None:
    db.execute("DELETE FROM search WHERE rowid IN (SELECT row_id FROM deleted_entries)")
    db.execute("DELETE FROM deleted_entries")


def _delete_plan_rows(db: Connection, file: str) -> None:
    row_id_sql = "SELECT -row_id FROM indexed_plans WHERE file = ?"
    db.execute(f"DELETE FROM search WHERE rowid IN ({row_id_sql})", (file,))
    db.execute("DELETE FROM indexed_plans WHERE file = ?", (file,))


def _index_new_entries(store: Store, db: Connection) -> None:
    """Index the new rows. A changed entry has a new, higher `row_id`, and its old one is in `deleted_entries`."""
    last_row_sql = "coalesce((SELECT rowid FROM search WHERE rowid > 0 ORDER BY rowid DESC LIMIT 1), 0)"
    new_rows_sql = f"SELECT row_id, data FROM entries WHERE row_id > {last_row_sql} AND +error IS NULL"
    has_pending_sql = f"SELECT EXISTS ({new_rows_sql}) OR EXISTS (SELECT 1 FROM deleted_entries)"
    progress = ProgressCounter(lambda: _("Indexing for search"))
    while db.execute(has_pending_sql).fetchone()[0]:
        with store.index.open_transaction(db):
            _delete_stale_rows(db)
            rows = db.execute(f"{new_rows_sql} ORDER BY row_id LIMIT {BATCH_SIZE}")
            cursor = db.executemany(
                "INSERT INTO search (rowid, title, content) VALUES (?, ?, ?)",
                ((row_id, *_build_search_columns(data)) for row_id, data in rows),
            )
        progress.add(cursor.rowcount)
    progress.finish()


def _build_search_columns(data: str) -> tuple[str, str]:
    summary, fields, body = json.loads(data)
    return normalize_search_text(summary), normalize_search_text(" ".join(iter_searchable_texts(fields, body)))


def _index_plans(store: Store, db: Connection, scopes: Scopes, plans: Sequence[PlanSource]) -> None:
    rows = db.execute("SELECT file, scope, signature FROM indexed_plans").fetchall()
    stale = {file: old_signature for file, scope, old_signature in rows if scopes is None or (scope or None) in scopes}
    changed_plans = []
    for plan in plans:
        signature = files.read_signature(store.get_path(plan.file))
        if signature == stale.get(plan.file):
            stale.pop(plan.file, None)
        elif signature:
            changed_plans.append((plan, signature))
    if not stale and not changed_plans:
        return
    with store.index.open_transaction(db):
        for file in (*stale, *(plan.file for plan, _signature in changed_plans)):
            _delete_plan_rows(db, file)
        for plan, signature in changed_plans:
            row = (plan.file, plan.scope or "", plan.time, signature)
            db.execute("INSERT INTO indexed_plans VALUES (NULL, ?, ?, ?, ?)", row)
            db.execute(
                "INSERT INTO search (rowid, title, content) VALUES (-last_insert_rowid(), ?, ?)",
                (normalize_search_text(plan.title), normalize_search_text(store.read_document(plan.file).body)),
            )


def _search_entries(db: Connection, terms: Sequence[str], query: Query, limit: int) -> list[SearchMatch]:
    source = "entries ON row_id = search.rowid WHERE search.rowid > 0"
    where, values = build_where_clause(query)
    entry_sql = f"SELECT {ENTRY_COLUMNS} FROM entries WHERE row_id = ?"
    return [
        SearchMatch(score, time, parse_entry_row(row))
        for score, time, row_id in _select_ranked_rows(db, terms, "row_id", f"{source} AND {where}", values, limit)
        for row in db.execute(entry_sql, (row_id,)).fetchall()
    ]


def _search_plans(db: Connection, terms: Sequence[str], scopes: Scopes, limit: int) -> list[SearchMatch]:
    source = "indexed_plans ON row_id = -search.rowid WHERE search.rowid < 0"
    values = []
    if scopes is not None:
        source += " AND scope IN (SELECT value FROM json_each(?))"
        values.append(json.dumps([scope or "" for scope in scopes]))
    return [SearchMatch(*row) for row in _select_ranked_rows(db, terms, "file", source, values, limit)]


def _select_ranked_rows(
    db: Connection, terms: Sequence[str], key: str, source: str, values: list[Any], limit: int
) -> list[Any]:
    """Return the score, time and `key` of the rows that contain all `terms`, which are bound as SQL parameters."""
    phrases = ['"' + term.replace('"', '""') + '"' for term in terms if len(term) >= _TRIGRAM_LENGTH]
    # Shorter terms have no trigram, so the text itself is scanned for them.
    short_terms = [term for term in terms if len(term) < _TRIGRAM_LENGTH]
    scores = ["bm25(search, 5, 1)"] if phrases else []
    clauses = ["search MATCH ?"] if phrases else []
    values = [*short_terms, *values, " ".join(phrases)] if phrases else [*short_terms, *values]
    for term in short_terms:
        scores.append("-(instr(title, ?) > 0)")
        clauses.append("(instr(title, ?) OR instr(content, ?))")
        values += [term, term]
    return db.execute(
        f"SELECT {' + '.join(scores)} AS score, time, {key} FROM search CROSS JOIN {source}"
        f" AND {' AND '.join(clauses)} ORDER BY score, time DESC LIMIT {limit:d}",
        values,
    ).fetchall()
