"""Simulated agents for the demo. They send the same events as real hosts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from itertools import count
from typing import Any

from gitprojects.board.demo import data
from gitprojects.board.model import create_project_handle
from gitprojects.core.model.project import Project
from gitprojects.core.sessions.enums import TurnOutcome
from gitprojects.core.sessions.event import AgentReport, EventKind, HostEvent, ToolCall
from gitprojects.core.sessions.event_handler import apply_event
from gitprojects.core.sessions.ownership import claim_session
from gitprojects.core.tasks.operations import finish_tasks, reopen_tasks, start_task
from gitprojects.core.tasks.progress import get_progress
from gitprojects.errors import ProjectsError

_STEP_SECONDS = 1.5
_AUTH, _SEARCH, _GIFTS, _DARK = "add-auth", "faster-search", "gift-cards", "dark-mode"
_SESSIONS = frozendict(
    {
        _AUTH: ("claude", "5a3d91c0"),
        _SEARCH: ("codex", "0198c2f4"),
        _GIFTS: ("opencode", "ses_71be02"),
        _DARK: ("claude", "c47e08aa"),
    }
)


class AgentSimulator:
    def __init__(self, project: Project) -> None:
        self._handle = create_project_handle(project)
        self._request_ids = count(1)
        self._oldest_agent_index = 2  # the oldest sub-agent that is still running
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run_loop, daemon=True, context=copy_context())

    def iter_initial_events(self) -> Iterator[tuple[int, Callable[[], None]]]:
        """Yield (age in seconds, callback that sends it) for each event that precedes the board's start."""
        for age, stream_id in ((2400, _DARK), (900, _AUTH), (420, _SEARCH), (260, _GIFTS)):
            yield age, partial(self._send_event, stream_id, EventKind.PROMPT, text="Go on")
        yield 1980, partial(self._send_event, _DARK, EventKind.TURN_END, outcome=TurnOutcome.OK)
        for index, (start_age, end_age) in enumerate(((700, 610), (560, 330), (190, 8), (75, 3))):
            yield start_age, partial(self._send_event, _AUTH, EventKind.AGENT_START, agent=_build_agent_report(index))
            for step in range(2 + index % 2):
                yield end_age + step, partial(self._send_tool_event, _AUTH, index)
            if index < self._oldest_agent_index:
                yield end_age, partial(self._finish_agent, index)
        yield 100, partial(self._send_tool_event, _SEARCH)
        yield 95, partial(self._send_event, _SEARCH, EventKind.WAITING)
        yield 12, partial(self._send_tool_event, _GIFTS)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop_event.set()
        if self._thread.is_alive():
            self._thread.join()

    def run_step(self, step: int) -> None:
        self._send_tool_event(_AUTH, self._oldest_agent_index + step % 2)
        if step % 3 == 0:
            self._send_tool_event(_GIFTS)
        if step % 12 == 4:
            self._finish_agent(self._oldest_agent_index)
            self._send_event(_AUTH, EventKind.AGENT_START, agent=_build_agent_report(self._oldest_agent_index + 2))
            self._oldest_agent_index += 1
        if step % 10 == 7:
            self._advance_task(_GIFTS if step % 20 == 17 else _AUTH)
        if step % 16 == 10:
            self._send_event(_SEARCH, EventKind.ANSWERED)
        if step % 16 == 15:
            self._send_event(_SEARCH, EventKind.WAITING)

    def _run_loop(self) -> None:
        for step in count(1):
            if self._stop_event.wait(_STEP_SECONDS):
                return
            with suppress(ProjectsError, OSError):  # the user may have deleted the stream
                self.run_step(step)

    def _send_event(self, stream_id: str, kind: EventKind, **fields: Any) -> None:
        host, session_id = _SESSIONS[stream_id]
        with self._handle.open_scope(stream_id) as scope:
            owner = claim_session(scope, session_id, host)
            apply_event(owner, HostEvent(kind, host, session_id, scope.directory or "", **fields))

    def _send_tool_event(self, stream_id: str, agent_index: int | None = None) -> None:
        request_id = next(self._request_ids)
        name, path = data.TOOLS[request_id % len(data.TOOLS)]
        self._send_event(
            stream_id,
            EventKind.TOOL_END,
            agent=None if agent_index is None else _build_agent_report(agent_index),
            tool=ToolCall(name, path=path),
            usage=(str(request_id), 6000 + request_id * 3700 % 9000, 300 + request_id * 170 % 700),
        )

    def _finish_agent(self, agent_index: int) -> None:
        self._send_event(_AUTH, EventKind.AGENT_END, agent=_build_agent_report(agent_index), outcome=TurnOutcome.OK)

    def _advance_task(self, stream_id: str) -> None:
        with self._handle.open_scope(stream_id) as scope:
            progress = get_progress(scope)
            if progress and progress.current:
                updated = finish_tasks(scope, [progress.current.name]).progress
                if updated.current:
                    start_task(scope, updated.current.name)
            elif progress:
                reopen_tasks(scope, [task.name for task in progress.tasks[2:]])


def _build_agent_report(index: int) -> AgentReport:
    return AgentReport(f"helper-{index}", *data.SUBAGENTS[index % len(data.SUBAGENTS)])
