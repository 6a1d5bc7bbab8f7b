"""The SQLite cache. The files are authoritative, so index errors must never reach the user."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

# Raise the version with any change to the schema or to the format of a cached value.
_SCHEMA_VERSION = 6
# Triggers maintain this column, so that a read does not visit the resolved blockers.
_UPDATE_IS_RESOLVED = """UPDATE blockers SET is_resolved = EXISTS (
    SELECT 1 FROM resolutions WHERE resolutions.scope = blockers.scope AND blocker = blockers.id AND undone IS NULL
)"""
_SCHEMA = f"""
BEGIN;
CREATE TABLE cache (key TEXT PRIMARY KEY, signature TEXT, value TEXT) WITHOUT ROWID;
CREATE TABLE directories (path TEXT PRIMARY KEY, scope TEXT, mtime_ns INTEGER) WITHOUT ROWID;
CREATE TABLE entries (
    row_id INTEGER PRIMARY KEY AUTOINCREMENT, directory TEXT, name TEXT, signature TEXT, scope TEXT,
    id TEXT, time TEXT, type TEXT, plan TEXT, rollup_of TEXT, has_next INTEGER, data TEXT, error TEXT,
    UNIQUE (directory, name)
);
CREATE INDEX entries_by_id ON entries (id);
CREATE INDEX entries_by_time ON entries (time, id);
CREATE INDEX entries_by_scope ON entries (scope, time, id);
CREATE INDEX entries_by_type ON entries (scope, type, time, id);
CREATE INDEX entries_by_plan ON entries (plan, time, id) WHERE plan IS NOT NULL;
CREATE INDEX entries_with_next ON entries (scope, time, id) WHERE has_next;
CREATE INDEX entries_without_commits ON entries (scope, time, id) WHERE type != 'commit';
CREATE INDEX signatures ON entries (directory, name, signature);
CREATE INDEX invalid_entries ON entries (error) WHERE error IS NOT NULL;
CREATE TABLE hashes (hash TEXT, row_id INTEGER, PRIMARY KEY (hash, row_id)) WITHOUT ROWID;
CREATE INDEX hashes_by_entry ON hashes (row_id);
CREATE TABLE tasks (task TEXT, row_id INTEGER, PRIMARY KEY (task, row_id)) WITHOUT ROWID;
CREATE INDEX tasks_by_entry ON tasks (row_id);
CREATE TABLE blockers (
    row_id INTEGER PRIMARY KEY, scope TEXT, id TEXT, time TEXT, is_legacy INTEGER, is_resolved INTEGER
);
CREATE INDEX blockers_by_id ON blockers (scope, id);
CREATE INDEX blockers_by_time ON blockers (scope, is_legacy, time, id);
CREATE INDEX unresolved_blockers ON blockers (scope, is_legacy, time, id) WHERE NOT is_resolved;
CREATE TABLE blocker_cutoffs (row_id INTEGER PRIMARY KEY, scope TEXT, closes_all INTEGER, time TEXT);
CREATE INDEX cutoffs_by_time ON blocker_cutoffs (scope, closes_all, time);
CREATE TABLE resolutions (
    scope TEXT, blocker TEXT, row_id INTEGER, time TEXT, undone TEXT, PRIMARY KEY (scope, blocker, row_id)
) WITHOUT ROWID;
CREATE INDEX resolutions_by_entry ON resolutions (row_id);
CREATE TRIGGER add_blocker AFTER INSERT ON blockers BEGIN
    {_UPDATE_IS_RESOLVED} WHERE row_id = new.row_id;
END;
CREATE TRIGGER add_resolution AFTER INSERT ON resolutions BEGIN
    {_UPDATE_IS_RESOLVED} WHERE scope = new.scope AND id = new.blocker;
END;
CREATE TRIGGER delete_resolution AFTER DELETE ON resolutions BEGIN
    {_UPDATE_IS_RESOLVED} WHERE scope = old.scope AND id = old.blocker;
END;
CREATE TABLE deleted_entries (row_id INTEGER PRIMARY KEY);
CREATE TRIGGER delete_entry AFTER DELETE ON entries BEGIN
    DELETE FROM hashes WHERE row_id = old.row_id;
    DELETE FROM tasks WHERE row_id = old.row_id;
    DELETE FROM blockers WHERE row_id = old.row_id;
    DELETE FROM blocker_cutoffs WHERE row_id = old.row_id;
    DELETE FROM resolutions WHERE row_id = old.row_id;
    INSERT INTO deleted_entries VALUES (old.row_id);
END;
PRAGMA user_version = {_SCHEMA_VERSION};
COMMIT;
"""
_CACHE_MISS = sentinel("_CACHE_MISS")
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Index:
    def __init__(self, directory: str, lock: Callable[[], AbstractContextManager[None]]) -> None:
        self.path = os.path.join(directory, "index.sqlite")
        self._lock = lock
        self._connection: sqlite3.Connection | None = None
        self._in_memory = False

    def run_operation[T](self, operation: Callable[[sqlite3.Connection], T]) -> T:
        """Return the result of `operation`. Retry on a new index if this one is corrupt, or in memory if unwritable."""
        try:
            return operation(self._get_connection())
        except (sqlite3.DatabaseError, OSError) as error:
            is_corrupt = getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPTION_CODES
        if is_corrupt:
            with suppress(sqlite3.DatabaseError, OSError):
                self.delete()
                return operation(self._get_connection())
        return operation(self._move_to_memory(copy_rows=not is_corrupt))

    @contextmanager
    def open_transaction(self, db: sqlite3.Connection) -> Iterator[None]:
        """Open a write transaction on `db` under the store lock, for storing data read from the files."""
        with nullcontext() if self._in_memory else self._lock(), db:
            db.execute("BEGIN IMMEDIATE")
            yield

    def get_or_compute(self, key: str, signature: str, compute: Callable[[], Any]) -> Any:
        """Return the JSON value cached under `key`, calling `compute` if `signature` has changed."""
        value = self.get_cached(key, signature, _CACHE_MISS)
        if value is _CACHE_MISS:
            value = compute()
            self.set_cached(key, signature, value)
        return value

    def get_cached(self, key: str, signature: str, default: Any = None) -> Any:
        query = "SELECT value FROM cache WHERE key = ? AND signature = ?"
        row = self.run_operation(lambda db: db.execute(query, (ascii(key), ascii(signature))).fetchone())
        with suppress(ValueError, TypeError):
            return json.loads(row[0])
        return default

    def set_cached(self, key: str, signature: str, value: Any) -> None:
        row = (ascii(key), ascii(signature), json.dumps(value))
        with suppress(sqlite3.DatabaseError, OSError):
            self._get_connection().execute("REPLACE INTO cache VALUES (?, ?, ?)", row)

    def is_intact(self) -> bool:
        """Return whether the file passes a full integrity check, which ordinary queries do not run."""
        try:
            return self._get_connection().execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        except (sqlite3.DatabaseError, OSError) as error:
            return getattr(error, "sqlite_errorcode", 0) & 0xFF not in _CORRUPTION_CODES

    def purge(self, operation: Callable[[sqlite3.Connection], None], retained_keys: Sequence[str]) -> None:
        """Run `operation`, clear the cache except `retained_keys`, and vacuum so that no page has deleted data."""
        keys_json = json.dumps(list(map(ascii, retained_keys)))
        try:
            self.close()  # otherwise an in-memory copy would be purged instead of the file
            db = self._get_connection()
            with self.open_transaction(db):
                operation(db)
                db.execute("DELETE FROM cache WHERE key NOT IN (SELECT value FROM json_each(?))", (keys_json,))
            db.execute("VACUUM")
        except sqlite3.DatabaseError, OSError:
            self.delete()

    def delete(self) -> None:
        """Delete the index file; the next use rebuilds it."""
        self.close()
        with self._lock():
            for suffix in ("", "-journal"):
                with suppress(FileNotFoundError):
                    os.unlink(self.path + suffix)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._in_memory = None, False

    def _get_connection(self) -> sqlite3.Connection:
        if self._connection is None:
            with suppress(FileExistsError):
                os.mkdir(os.path.dirname(self.path))
            db = _connect_database(self.path)
            if _read_schema_version(db) != _SCHEMA_VERSION:
                db.close()
                db = self._create_database()
            self._connection = db
        return self._connection

    def _create_database(self) -> sqlite3.Connection:
        with self._lock():
            db = _connect_database(self.path)
            if _read_schema_version(db) not in (0, _SCHEMA_VERSION):
                db.close()
                self.delete()
                db = _connect_database(self.path)
            if _read_schema_version(db) == 0:
                db.executescript(_SCHEMA)
            return db

    def _move_to_memory(self, *, copy_rows: bool) -> sqlite3.Connection:
        memory_db = _connect_database(":memory:")
        if copy_rows and self._connection:
            with suppress(sqlite3.DatabaseError):
                # `backup` would block indefinitely on a lock; a read times out.
                self._connection.execute("BEGIN")
                _read_schema_version(self._connection)
                self._connection.backup(memory_db)
        if _read_schema_version(memory_db) != _SCHEMA_VERSION:
            memory_db.executescript(_SCHEMA)
        self.close()
        self._connection, self._in_memory = memory_db, True
        return memory_db


class _Connection(sqlite3.Connection):
    """A connection that closes on garbage collection: a `Project` opens its index lazily and has no `close`."""

    def __del__(self) -> None:
        with suppress(sqlite3.ProgrammingError):  # opening the file failed
            self.close()


def _connect_database(path: str) -> sqlite3.Connection:
    # A rollback journal, unlike WAL, can be read where nothing can be written.
    db = sqlite3.connect(path, timeout=5, isolation_level=None, check_same_thread=False, factory=_Connection)
    db.executescript("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")
    return db


def _read_schema_version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
