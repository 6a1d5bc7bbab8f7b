"""The status summary of a scope: its branch, plan, tasks, blockers and latest entries."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gitprojects.core.hooks.auto_repair import has_failing_hooks
from gitprojects.core.model.plan import Plan, get_current_plan
from gitprojects.core.model.scope import Scope
from gitprojects.core.sync.conflicts import list_unresolved_conflicts
from gitprojects.core.tasks.phase import Phase, get_phase
from gitprojects.core.tasks.progress import TaskProgress, get_progress
from gitprojects.core.worklog.read import list_latest_entries, list_open_blockers
from gitprojects.git.checkout import start_branch_query
from gitprojects.store.entry import Entry
lazy from gitprojects.core.streams.overview import get_stream_overview

_MAX_ENTRIES = 5
_MAX_BLOCKERS = 20


class StatusSummary(NamedTuple):
    scope: Scope
    branch: str | None  # None outside git, and on a detached HEAD
    plan: Plan | None
    phase: Phase
    progress: TaskProgress | None
    blockers: list[Entry]
    entries: list[Entry]
    sync_conflicts: list[str]  # files in which a sync kept two versions
    has_inactive_hooks: bool  # installed, but git does not run them here

    def to_json(self) -> dict[str, Any]:
        project, stream = self.scope.project, self.scope.stream
        return {
            "project": project.to_json(),
            "stream": stream and get_stream_overview(project, stream).to_json(),
            "branch": self.branch,
            "paused": project.paused,
            "plan": self.plan and self.plan.to_json(),
            "phase": self.phase.kind,
            "change": self.phase.change,
            "tasks": self.progress and self.progress.to_json(),
            "blockers": [entry.to_json() for entry in self.blockers],
            "entries": [entry.to_json() for entry in self.entries],
            "sync_conflicts": self.sync_conflicts,
            "idle_hooks": self.has_inactive_hooks,
        }


def get_status(scope: Scope) -> StatusSummary:
    get_branch = _start_branch_query(scope)
    other_fields = (
        get_current_plan(scope),
        get_phase(scope),
        get_progress(scope),
        list_open_blockers(scope, _MAX_BLOCKERS),
        list_latest_entries(scope, _MAX_ENTRIES),
        [scope.store.get_path(path) for path in list_unresolved_conflicts(scope.project)],
        has_failing_hooks(scope.project),
    )
    return StatusSummary(scope, get_branch(), *other_fields)


def _start_branch_query(scope: Scope) -> Callable[[], str | None]:
    if scope.directory and scope.project.git_dir:
        return start_branch_query(scope.directory)
    return lambda: scope.stream.branch if scope.stream else None
