"""The OpenSpec phase of a scope."""

import os
from typing import NamedTuple

from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.paths import get_change_name, list_archived_changes
from gitprojects.store.activity import read_activity
lazy from gitprojects.store.state_types import PhaseRecord, ScopeState

CHANGES_DIRECTORY = "openspec/changes"
NO_PHASE = "none"
PHASE_KINDS = ("explore", "propose", "apply", "verify", "sync", "archive", NO_PHASE)


class Phase(NamedTuple):
    kind: str = NO_PHASE
    change: str | None = None

    def to_json(self) -> dict[str, str | None]:
        return {"kind": self.kind, "change": self.change}


def get_phase(scope: Scope) -> Phase:
    """Return the phase of `scope`. A phase ends when its change is archived, by any tool."""
    record = scope.state.get("phase", {})
    if record.get("kind") not in PHASE_KINDS or _has_ended(scope, record):
        return Phase()
    return Phase(record["kind"], record.get("change"))


def find_phase_task_file(scope: Scope, phase: Phase) -> str | None:
    """Return the task file of the OpenSpec change of `phase`, or None."""
    file = f"{CHANGES_DIRECTORY}/{phase.change}/tasks.md"
    exists = phase.change and scope.directory and os.path.isfile(os.path.join(scope.directory, file))
    return file if exists else None


def set_phase(scope: Scope, kind: str | None, change: str | None = None, *, timeout: float | None = None) -> None:
    """Set the phase of `scope`; a `kind` of None or "none" ends it. The same `change` keeps its task file."""
    with scope.edit_state(timeout=timeout) as state:
        old_record = state.pop("phase", {})
        if kind is not None and kind != NO_PHASE:
            is_same_change = change and change == old_record.get("change") and not _has_ended(scope, old_record)
            state["phase"] = {**old_record, "kind": kind} if is_same_change else {"change": change, "kind": kind}


def enter_apply_phase(state: ScopeState, file: str) -> None:
    """Record in `state` that a task of `file` is in progress."""
    state["phase"] = {"kind": "apply", "change": get_change_name(file), "file": file}


def _has_ended(scope: Scope, record: PhaseRecord) -> bool:
    directory, change = scope.directory, record.get("change")
    if not directory:
        return False
    if file := record.get("file"):
        return not os.path.exists(os.path.join(directory, file))
    changes_root = os.path.join(directory, CHANGES_DIRECTORY)
    if not change or os.path.exists(os.path.join(changes_root, change)):
        return False
    return change in list_archived_changes(changes_root)


def find_applied_task_file(scope: Scope) -> str | None:
    """Return the task file of the change that `scope.session` was asked to apply, or None after that phase."""
    activity = read_activity(scope.store, scope.id, scope.session) if scope.session else {}
    phase = get_phase(scope)
    return find_phase_task_file(scope, phase) if activity.get("applies") == phase.change else None
