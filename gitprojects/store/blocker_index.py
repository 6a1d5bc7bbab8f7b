"""Queries for the open `stuck` entries, computed from entry fields.

An entry closes the blockers of its scope that its `resolves` field lists. Entries from 0.2.0, imports and editors may
lack that field; those close blockers by time, as `entry_index._index_blockers` describes.
"""

from sqlite3 import Connection

from gitprojects.store.entry_index import Scopes, refresh_entries
from gitprojects.store.store import Store

_MAX_TIMESTAMP = "~"  # sorts after every timestamp

_CUTOFF_SQL = (
    "SELECT time FROM blocker_cutoffs WHERE scope = ? AND closes_all = ? AND time < ? ORDER BY time DESC LIMIT 1"
)
_CANDIDATES_SQL = (
    "SELECT time, id FROM blockers INDEXED BY {index} WHERE scope = :scope AND is_legacy = :is_legacy"
    " AND time >= :cutoff AND time < :until AND {condition} ORDER BY time DESC, id DESC LIMIT :limit"
)
_OPEN_NOW_SQL = _CANDIDATES_SQL.format(index="unresolved_blockers", condition="NOT is_resolved")
_OPEN_AT_TIME_SQL = _CANDIDATES_SQL.format(
    index="blockers_by_time",
    condition="NOT EXISTS (SELECT 1 FROM resolutions WHERE resolutions.scope = blockers.scope AND blocker = blockers.id"
    " AND resolutions.time < :until AND (undone IS NULL OR undone >= :until))",
)


def find_open_blocker_ids(
    store: Store, scopes: Scopes, limit: int | None = None, until: str | None = None
) -> list[str]:
    """Return the ids of the blockers in `scopes` that are open now, or were open at `until`, newest first."""

    def read_ids(db: Connection) -> list[str]:
        refresh_entries(store, db, scopes)
        if scopes is None:
            names = [name for (name,) in db.execute("SELECT DISTINCT scope FROM directories")]
        else:
            names = [scope or "" for scope in scopes]
        rows = [row for name in names for row in _select_open_blockers(db, name, limit, until)]
        return [blocker_id for _time, blocker_id in sorted(rows, reverse=True)[:limit]]

    return store.index.run_operation(read_ids)


def _select_open_blockers(db: Connection, scope: str, limit: int | None, until: str | None) -> list[tuple[str, str]]:
    end = until or _MAX_TIMESTAMP
    parameters = {"scope": scope, "until": end, "limit": -1 if limit is None else limit}
    rows, cutoff = [], ""
    for is_legacy in (False, True):
        # A legacy blocker is subject to both kinds of cutoff.
        if cutoff_row := db.execute(_CUTOFF_SQL, (scope, not is_legacy, end)).fetchone():
            cutoff = max(cutoff, cutoff_row[0])
        parameters |= {"is_legacy": is_legacy, "cutoff": cutoff}
        rows += db.execute(_OPEN_AT_TIME_SQL if until else _OPEN_NOW_SQL, parameters).fetchall()
    return rows
