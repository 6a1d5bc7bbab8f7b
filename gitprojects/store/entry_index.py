"""Updating the index from the entry files.

A directory is rescanned only when its mtime has changed, so the cost of a read does not grow with the history.
"""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from sqlite3 import Connection

from gitprojects import files, notices
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.i18n import _, get_language
from gitprojects.store.entry import MAX_ENTRY_BYTES, Entry, parse_entry
from gitprojects.store.store import Store, get_scope_prefix
from gitprojects.text import replace_surrogates

Scopes = Sequence[str | None] | None  # None is every scope

BATCH_SIZE = 2000
_MTIME_RESOLUTION_NS = 2_000_000_000


class ProgressCounter:
    """A progress indicator that appears only after `BATCH_SIZE` entries."""

    def __init__(self, get_title: Callable[[], str]) -> None:
        self.get_title = get_title
        self.count = self.reported_count = 0

    def add(self, count: int) -> None:
        self.count += count
        if self.count - self.reported_count >= BATCH_SIZE:
            self.reported_count = self.count
            notices.post_progress(_("{title}: {count} entries").format(title=self.get_title(), count=self.count))

    def finish(self) -> None:
        if self.reported_count:
            notices.post_progress("")


def refresh_entries(store: Store, db: Connection, scopes: Scopes, *, check_edits: bool = False) -> None:
    """Index the added, removed and replaced files of `scopes`; with `check_edits`, also those edited in place."""
    if scopes is None:
        indexed_scopes = [scope or None for (scope,) in db.execute("SELECT DISTINCT scope FROM directories")]
        scopes = list({None, *store.list_names("streams"), *indexed_scopes})
    cached_mtimes: dict[str | None, dict[str, int]] = {scope: {} for scope in scopes}
    scope_filter = ("WHERE scope = ?", [scopes[0] or ""]) if len(scopes) == 1 else ("", [])
    for path, scope, mtime_ns in db.execute(f"SELECT * FROM directories {scope_filter[0]}", scope_filter[1]):
        cached_mtimes.get(scope or None, {})[path] = mtime_ns
    progress = ProgressCounter(lambda: _("Indexing the worklog"))
    current_mtimes = {scope: _read_directory_mtimes(store, scope) for scope in scopes}
    stale = [
        (scope, directory)
        for scope in scopes
        for directory in sorted(current_mtimes[scope].keys() | cached_mtimes[scope].keys())
        if current_mtimes[scope].get(directory) != cached_mtimes[scope].get(directory)
    ]
    while stale:
        # Small directories share a transaction: its fsyncs cost more than reading their files.
        with store.index.open_transaction(db):
            batch_end = progress.count + BATCH_SIZE
            while stale and progress.count < batch_end:
                _scan_directory(store, db, *stale.pop(), progress)
    for scope in scopes if check_edits else ():
        for directory in current_mtimes[scope]:
            _reindex_edited_files(store, db, scope, directory, progress)
    progress.finish()
    for problem in list_entry_errors(store, db, scopes):
        notices.post_warning(_("{problem}; the entry was skipped").format(problem=problem))


def index_files(store: Store, db: Connection, scope: str | None, paths: Iterable[str]) -> None:
    """Reindex the files at `paths` inside the caller's transaction."""
    for path in paths:
        directory, _, name = path.rpartition("/")
        db.execute("DELETE FROM entries WHERE directory = ? AND name = ?", (directory, name))
        if signature := files.read_signature(store.get_path(path)):
            _insert_entry(store, db, scope, path, signature)


def backdate_mtime(store: Store, directory: str) -> int | None:
    """Return the mtime of `directory`, or None, after backdating it so that a change in the same clock tick shows."""
    path = store.get_path(directory)
    try:
        with suppress(PermissionError):
            backdated_ns = time.time_ns() - _MTIME_RESOLUTION_NS
            if os.stat(path).st_mtime_ns > backdated_ns and os.access(path, os.W_OK):
                os.utime(path, ns=(backdated_ns, backdated_ns))
        return os.stat(path).st_mtime_ns
    except FileNotFoundError, NotADirectoryError:
        return None


def _read_directory_mtimes(store: Store, scope: str | None) -> dict[str, int]:
    worklog = f"{get_scope_prefix(scope)}worklog"
    try:
        with os.scandir(store.get_path(worklog)) as children:
            return {
                f"{worklog}/{child.name}": child.stat().st_mtime_ns
                for child in children
                if child.is_dir() and child.name.isprintable()
            } | {worklog: os.stat(store.get_path(worklog)).st_mtime_ns}
    except FileNotFoundError, NotADirectoryError:
        return {}


def _scan_directory(store: Store, db: Connection, scope: str | None, directory: str, progress: ProgressCounter) -> None:
    mtime_ns = backdate_mtime(store, directory)
    cached_row = db.execute("SELECT mtime_ns FROM directories WHERE path = ?", (directory,)).fetchone()
    if cached_row == (mtime_ns,):
        return  # another process scanned it during the wait for the lock
    _index_in_batches(store, db, scope, _list_changed_files(store, db, directory), progress)
    if mtime_ns is None:
        db.execute("DELETE FROM directories WHERE path = ?", (directory,))
    else:
        db.execute("REPLACE INTO directories VALUES (?, ?, ?)", (directory, scope or "", mtime_ns))


def _index_in_batches(
    store: Store, db: Connection, scope: str | None, paths: Sequence[str], progress: ProgressCounter
) -> None:
    for start in range(0, len(paths), BATCH_SIZE):
        if start:
            db.commit()  # unblocks readers and saves progress in case of interruption
            db.execute("BEGIN IMMEDIATE")
        batch = paths[start : start + BATCH_SIZE]
        index_files(store, db, scope, batch)
        progress.add(len(batch))


def _reindex_edited_files(
    store: Store, db: Connection, scope: str | None, directory: str, progress: ProgressCounter
) -> None:
    """Reindex the edited files in `directory`. This dominates search time, so `dir_fd` avoids path resolution."""
    rows = db.execute("SELECT name, signature FROM entries WHERE directory = ?", (directory,)).fetchall()
    if not rows:
        return
    edited_paths = []
    descriptor = os.open(store.get_path(directory), os.O_RDONLY)
    try:
        for name, signature in rows:
            try:
                if files.format_signature(os.stat(name, dir_fd=descriptor)) == signature:
                    continue
            except OSError:
                pass
            edited_paths.append(f"{directory}/{name}")
    finally:
        os.close(descriptor)
    if edited_paths:
        with store.index.open_transaction(db):
            _index_in_batches(store, db, scope, edited_paths, progress)


def _list_changed_files(store: Store, db: Connection, directory: str) -> list[str]:
    signatures = dict(db.execute("SELECT name, signature FROM entries WHERE directory = ?", (directory,)))
    changed_names = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(store.get_path(directory)) as children:
        for child in children:
            name = child.name
            if not name.endswith(".md") or name.startswith(".") or not name.isprintable():
                continue
            signature = signatures.pop(name, "")
            # `scandir` provides the inode without a `stat`, and most editors save by replacing the file.
            if not signature.startswith(f"{child.inode()}:"):
                changed_names.append(name)
    return [f"{directory}/{name}" for name in (*changed_names, *signatures)]


def _insert_entry(store: Store, db: Connection, scope: str | None, path: str, signature: str) -> None:
    directory, _, name = path.rpartition("/")
    file_columns = (directory, name, signature, scope or "")
    try:
        entry = parse_entry(store.read(path, MAX_ENTRY_BYTES), store.get_path(path), scope, path)
    except (ProjectsError, OSError) as error:
        db.execute(
            "INSERT INTO entries (directory, name, signature, scope, error) VALUES (?, ?, ?, ?, ?)",
            (*file_columns, replace_surrogates(f"{get_language()} {convert_to_projects_error(error)}")),
        )
        return
    keys = (entry.type, entry.get("plan"), entry.get("rollup_of"), entry.next_step is not None)
    data = json.dumps([entry.summary, entry.fields, entry.body], ensure_ascii=False)
    row_id = db.execute(
        "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        (*file_columns, entry.id, entry.time, *keys, data),
    ).lastrowid
    db.executemany("REPLACE INTO hashes VALUES (?, ?)", [(name, row_id) for name in entry.hashes])
    db.executemany("REPLACE INTO tasks VALUES (?, ?)", [(t.lower(), row_id) for t in entry.tasks])
    if not entry.get("rollup_of"):
        _index_blockers(db, row_id, entry)


def _index_blockers(db: Connection, row_id: int | None, entry: Entry) -> None:
    """Record whether `entry` opens or closes blockers.

    A legacy entry is one without `resolves`. A legacy `progress` or `finish` closes the earlier legacy blockers, as
    in 0.2.0. A legacy `finish` closes the others too, unless it names a plan or a task.
    """
    scope, is_legacy = entry.scope or "", "resolves" not in entry.fields
    if entry.type == "stuck":
        db.execute("INSERT INTO blockers VALUES (?, ?, ?, ?, ?, 0)", (row_id, scope, entry.id, entry.time, is_legacy))
    elif is_legacy and entry.type in ("progress", "finish"):
        closes_all = entry.type == "finish" and not (entry.get("plan") or entry.get("task"))
        db.execute("INSERT INTO blocker_cutoffs VALUES (?, ?, ?, ?)", (row_id, scope, closes_all, entry.time))
    if entry.resolves:
        rows = [(scope, name, row_id, entry.time, entry.get("undone")) for name in entry.resolves]
        db.executemany("INSERT OR IGNORE INTO resolutions VALUES (?, ?, ?, ?, ?)", rows)


def list_entry_errors(store: Store, db: Connection, scopes: Scopes) -> list[str]:
    """Return the error message of each invalid entry in `scopes`. The index prefixes each with its language."""
    query = "SELECT scope, directory || '/' || name, signature, error FROM entries WHERE error > ''"

    def select_rows() -> list[tuple[str, str, str, str]]:
        return [row for row in db.execute(query) if scopes is None or (row[0] or None) in scopes]

    for scope, path, signature, message in select_rows():
        is_current_language = message.startswith(f"{get_language()} ")
        if not is_current_language or signature != files.read_signature(store.get_path(path)):
            with store.index.open_transaction(db):
                index_files(store, db, scope or None, [path])
    return [message.partition(" ")[2] for *_columns, message in select_rows()]
