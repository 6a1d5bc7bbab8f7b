"""Reading of the spool records that hooks/git-hook.sh writes to the git directory.

A record is one file of NUL-terminated `key=value` items, named after the hook's process id.
Its last item is `end=`, and its modification time is the time of the event.
"""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from gitprojects import posix
from gitprojects.git.state_directory import list_spool_paths
from gitprojects.text import is_file_name, is_hash

_MAX_HOOK_SECONDS = 60  # after that, a record's process id may have been reused


class SpoolRecord(NamedTuple):
    path: str
    timestamp: float
    is_complete: bool
    event: str  # the hook's name, and its first argument if it has one
    worktree: str  # git's name for a linked worktree; empty for the main one
    branch: str | None
    commit: str  # HEAD, after any tick
    replaced_commit: str | None  # the commit that a tick replaced
    session: str | None
    selection: str | None
    is_mid_rebase: bool
    is_true_merge: bool
    rewrites: list[tuple[str, str]]
    squashed_commits: list[str]  # the commits that `merge --squash` combined

    @property
    def has_new_commit(self) -> bool:
        return self.is_true_merge or self.event in ("post-commit", "post-applypatch")

    @property
    def is_rebase_end(self) -> bool:
        return self.event == "post-rewrite rebase"

    @property
    def is_from_rebase(self) -> bool:
        return self.is_mid_rebase or self.is_rebase_end

    @property
    def is_being_written(self) -> bool:
        """Whether the hook that writes this record is still running, as it is during a tick."""
        if self.is_complete or time.time() - self.timestamp > _MAX_HOOK_SECONDS:
            return False
        pid = os.path.basename(self.path).rstrip("+")
        return pid.isdecimal() and posix.is_process_running(int(pid))


def read_spool_records(common_dir: str) -> list[SpoolRecord]:
    """Return the spool records of `common_dir`, oldest first."""
    records = []
    for path in list_spool_paths(common_dir):
        with suppress(FileNotFoundError, IsADirectoryError), open(path, "rb") as file:
            records.append(_parse_record(path, file.read(), os.fstat(file.fileno()).st_mtime))
    return sorted(records, key=lambda record: (record.timestamp, len(record.path), record.path))


def remove_spool_records(records: list[SpoolRecord]) -> None:
    for record in records:
        with suppress(FileNotFoundError):
            os.unlink(record.path)


def _parse_record(path: str, data: bytes, timestamp: float) -> SpoolRecord:
    items: dict[str, list[str]] = {}
    for item in os.fsdecode(data).split("\0")[:-1]:
        key, _, value = item.partition("=")
        items.setdefault(key, []).append(value)

    def get_value(key: str) -> str:
        return items.get(key, [""])[0]

    original_commit, ref = get_value("commit"), get_value("ref")
    commit = get_value("final") or original_commit
    pairs = [pair.partition(" ")[::2] for pair in items.get("pair", ())]
    return SpoolRecord(
        path=path,
        timestamp=timestamp,
        is_complete="end" in items and is_hash(commit),
        event=get_value("event"),
        worktree=get_value("worktree"),
        branch=ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None,
        commit=commit,
        replaced_commit=original_commit if original_commit != commit and is_hash(original_commit) else None,
        session=next(filter(is_file_name, items.get("session", ())), None),
        selection=get_value("selection") or None,
        is_mid_rebase=bool(get_value("rebasing")),
        is_true_merge=bool(get_value("merge")),
        rewrites=[(old, new) for old, new in pairs if is_hash(old) and is_hash(new)],
        squashed_commits=list(filter(is_hash, items.get("squashed", ()))),
    )
