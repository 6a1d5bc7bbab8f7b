"""Task data in a scope's state: declarations of the current task, the last file, and previous checkbox marks."""

from collections.abc import Mapping

from gitprojects.core.model.scope import Scope
from gitprojects.core.tasks.parse import NamedTask
lazy from gitprojects.store.state_types import ScopeState, TaskDeclaration

# Old declarations are only needed for commits that have not been caught up yet.
_MAX_DECLARATIONS = 50
SECOND_PRECISION = len("2027-01-02T14:30:00")  # commit times have no milliseconds


def get_declaration(state: ScopeState) -> TaskDeclaration:
    """Return the open declaration in `state`, with `file`, `key`, `task` and `since`; empty if there is none."""
    declarations = state.get("declared", [])
    return declarations[-1] if declarations and "until" not in declarations[-1] else {}


def declare_task(state: ScopeState, named: NamedTask, time: str) -> None:
    end_declaration(state, time)
    task = named.task
    declaration: TaskDeclaration = {"file": named.file, "key": task.key, "task": task.name, "since": time}
    state["declared"] = [*state.get("declared", []), declaration][-_MAX_DECLARATIONS:]


def end_declaration(state: ScopeState, time: str) -> None:
    if declaration := get_declaration(state):
        declaration["until"] = time


def is_task_declared(state: ScopeState, named: NamedTask) -> bool:
    declaration = get_declaration(state)
    return (declaration.get("file"), declaration.get("key")) == (named.file, named.task.key)


def find_declaration_at(state: ScopeState, time: str) -> TaskDeclaration:
    """Return the declaration that was open at `time`, compared in seconds, the resolution of a commit time."""
    timestamp = time[:SECOND_PRECISION]
    for declaration in reversed(state.get("declared", [])):
        if declaration["since"][:SECOND_PRECISION] <= timestamp:
            has_ended = "until" in declaration and declaration["until"][:SECOND_PRECISION] <= timestamp
            return {} if has_ended else declaration
    return {}


def set_last_task_file(state: ScopeState, file: str) -> None:
    state["worked_on"] = file


def save_previous_marks(scope: Scope, previous_marks: Mapping[NamedTask, str]) -> None:
    if not previous_marks:
        return
    with scope.edit_state() as state:
        marks = state.setdefault("marks", {})
        for item, mark in previous_marks.items():
            marks.pop(build_mark_key(item), None)
            if mark != " ":
                marks[build_mark_key(item)] = mark


def build_mark_key(item: NamedTask) -> str:
    return f"{item.file}:{item.task.key}"
