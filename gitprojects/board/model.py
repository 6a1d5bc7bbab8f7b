"""Snapshots (frames) of a project's state, as values that are safe to pass between threads."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.settings import Settings
from gitprojects.core.model.stream import Stream, find_stream_by_name
from gitprojects.core.request import open_request
from gitprojects.core.sessions.enums import SessionState, TurnOutcome
from gitprojects.core.sessions.registry import list_active_sessions, list_sessions
from gitprojects.core.sessions.session import Agent, Session
from gitprojects.core.streams.overview import StreamOverview, read_stored_overview
from gitprojects.core.tasks.phase import Phase, get_phase
from gitprojects.core.tasks.progress import TaskProgress, get_progress
from gitprojects.core.worklog.read import get_last_entry_time, list_open_blockers
from gitprojects.git.checkout import Checkout
from gitprojects.store.entry import Entry
from gitprojects.store.store import Store

ALERT_STATES = ("waiting", "failed", "stalled", "blocked")  # most urgent first

_RECENT_SESSION_COUNT = 4


class ProjectHandle(NamedTuple):
    """The data needed to reopen a project without running git."""

    id: str
    store_directory: str
    root: str | None
    git_dir: str | None
    checkout: Checkout | None
    settings: Settings

    @contextmanager
    def open_project(self) -> Iterator[Project]:
        store = Store(self.store_directory)
        with closing(store.index):
            yield Project(store, self.root, self.git_dir, current_checkout=self.checkout, settings=self.settings)

    @contextmanager
    def open_scope(self, stream_id: str | None) -> Iterator[Scope]:
        with self.open_project() as project:
            yield Scope(project, find_stream_by_name(project, stream_id, exact=True) if stream_id else None)

    @contextmanager
    def open_request(self, stream_id: str | None) -> Iterator[Scope]:
        """Yield the up-to-date scope of `stream_id`, without switching to the project's language."""
        with self.open_scope(stream_id) as scope, open_request(scope, set_language=False, report_missed_ticks=False):
            yield scope


def create_project_handle(project: Project) -> ProjectHandle:
    # Do not use a stream's worktree as the project directory: it may be archived while the board is open.
    checkout = project.current_checkout
    if checkout and checkout.worktree_root in project.worktrees.values():
        checkout = None
    return ProjectHandle(project.id, project.store.directory, project.root, project.git_dir, checkout, project.settings)


class ScopeRow(NamedTuple):
    """A snapshot of one stream, or of the project scope."""

    name: str
    overview: StreamOverview | None  # None for the project
    directory: str | None
    branch: str | None
    progress: TaskProgress | None
    blocker: Entry | None
    last_activity: str | None
    phase: Phase
    plan_id: str | None  # of the current plan
    sessions: list[Session]  # active sessions first, then the most recent others
    dirty: bool | None = None  # None until `git status` has run
    has_duplicate_name: bool = False

    @property
    def label(self) -> str:
        """The display name: the id if another stream has the same name."""
        return (self.has_duplicate_name and self.id) or self.name

    @property
    def stream(self) -> Stream | None:
        return self.overview.stream if self.overview else None

    @property
    def id(self) -> str | None:
        return self.overview.stream.id if self.overview else None

    @property
    def is_active(self) -> bool:
        return not self.overview or self.overview.stream.is_active

    @property
    def agents(self) -> list[Agent]:
        return [agent for session in self.sessions for agent in session.agents]

    @property
    def primary_session(self) -> Session | None:
        """The first waiting session, else the first stalled one, else the first session."""
        states = (SessionState.WAITING, SessionState.STALLED)
        urgent = (s for state in states for s in self.sessions if s.state == state)
        return next(urgent, self.sessions[0] if self.sessions else None)

    @property
    def alerts(self) -> list[str]:
        """The `ALERT_STATES` that apply to this row, most urgent first."""
        if not self.is_active or not (self.blocker or self.sessions):
            return []
        states = {get_display_state(s) for s in self.sessions if s.is_active or s is self.sessions[0]}
        return [state for state in ALERT_STATES if state in states or (state == "blocked" and self.blocker)]

    def to_json(self) -> dict[str, Any]:
        return {
            **(self.overview.to_json() if self.overview else {"id": None, "path": self.directory}),
            "name": self.name,
            "branch": self.branch,
            "dirty": bool(self.dirty),
            "phase": self.phase.kind,
            "change": self.phase.change,
            "tasks": self.progress and self.progress.to_json(),
            "blocker": self.blocker and self.blocker.blocker_text,
            "blocker_id": self.blocker and self.blocker.id,
            "last_activity": self.last_activity,
            "needs": self.alerts,
            "sessions": [session.to_json() for session in self.sessions],
        }


class ProjectFrame(NamedTuple):
    handle: ProjectHandle
    status: str
    pinned: bool
    paused: bool
    is_present: bool
    rows: list[ScopeRow]  # the project scope, then its streams in the order of `stream list`
    last_activity: str | None
    revision: int  # incremented whenever the selected scope's files change

    @property
    def name(self) -> str:
        return self.rows[0].name

    @property
    def active_rows(self) -> list[ScopeRow]:
        return [row for row in self.rows if row.is_active]

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.handle.id,
            "name": self.name,
            "root": self.handle.root,
            "status": self.status,
            "pinned": self.pinned,
            "paused": self.paused,
            "last_activity": self.last_activity,
            "rows": [row.to_json() for row in self.active_rows],
        }


def get_display_state(session: Session) -> str:
    """Return the state of `session`, replacing "idle" by a bad turn outcome, or by "running" for active sub-agents."""
    if session.state != SessionState.IDLE:
        return session.state
    if session.outcome in (TurnOutcome.FAILED, TurnOutcome.INTERRUPTED):
        return session.outcome
    return SessionState.RUNNING if session.is_active else SessionState.IDLE


def read_scope_row(scope: Scope) -> ScopeRow:
    """Read the row for `scope` from the store and the task file. `dirty` and the branch status are added later."""
    stream = scope.stream
    overview = read_stored_overview(scope.project, stream) if stream else None
    if overview:
        progress, blocker, activity_time = overview.progress, overview.blocker, overview.last_activity
    else:
        blocker = next(iter(list_open_blockers(scope, 1)), None)
        progress, activity_time = get_progress(scope), get_last_entry_time(scope)
    return ScopeRow(
        scope.name,
        overview,
        scope.directory,
        stream.branch if stream else None,
        progress,
        blocker,
        activity_time,
        get_phase(scope),
        scope.current_plan_id,
        read_row_sessions(scope),
    )


def read_row_sessions(scope: Scope) -> list[Session]:
    recent = list_sessions(scope, _RECENT_SESSION_COUNT)
    active = [s for s in recent if s.is_active]
    if len(recent) == _RECENT_SESSION_COUNT:
        active = list_active_sessions(scope)
    return [*active, *(s for s in recent if s.id not in {other.id for other in active})]
