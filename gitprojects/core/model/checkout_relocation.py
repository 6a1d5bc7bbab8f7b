"""Recording a checkout that is seen at an unknown path: it was moved, or it is a copy."""

import os

from gitprojects.core.model.project import Project, is_checkout_missing, read_directory_id
from gitprojects.git.worktree_files import is_worktree_of
lazy from gitprojects.store.state_types import CheckoutRecord, CheckoutsState


def record_checkout(project: Project, git_dir: str, state: CheckoutsState) -> None:
    """Update `state`, the content of checkouts.json, for the checkout at `git_dir`."""
    records = state.get("checkouts", [])
    directory_id = read_directory_id(git_dir)
    if current_record := next((record for record in records if record.get("git_dir") == git_dir), None):
        current_record["directory_id"] = directory_id
        return
    root = project.root
    location: CheckoutRecord = {"root": root, "git_dir": git_dir, "directory_id": directory_id}
    missing_records = [record for record in records if record.get("git_dir") and is_checkout_missing(record)]
    for record in missing_records:
        if record.get("directory_id") == directory_id:  # renamed within one file system
            record.update(location)
            return
    for index, record in enumerate(records):
        previous = record.get("previous", {})
        if previous.get("git_dir") == git_dir or previous.get("directory_id") == directory_id:
            records[index] = record.pop("previous") | location
            records.append(_drop_foreign_worktrees(record))
            return
    if git_dir in state.get("detached", []):
        return  # only a command that writes attaches it again
    if missing_records:
        # A move to another file system looks like a copy whose original is not mounted.
        # Assume the move, and keep the old record for the case that the original returns.
        missing_records[0].setdefault("previous", _copy_record(missing_records[0]))
        missing_records[0].update(location)
    elif any(record.get("git_dir") for record in records):
        records.append(location)


def _copy_record(record: CheckoutRecord) -> CheckoutRecord:
    return {**record, "worktrees": dict(record.get("worktrees", {}))}


def _drop_foreign_worktrees(record: CheckoutRecord) -> CheckoutRecord:
    """Remove the worktrees that `record` inherited from the checkout that it was mistaken for."""
    record["worktrees"] = {
        stream_id: path
        for stream_id, path in record.get("worktrees", {}).items()
        if is_worktree_of(os.path.join(record["root"] or "", path), record["git_dir"] or "")
    }
    return record
