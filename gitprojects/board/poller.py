"""Background polling for frames: one thread polls, and workers run the slow operations."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from contextvars import copy_context
from functools import partial
from itertools import count
from typing import NamedTuple

from gitprojects import notices
from gitprojects.board.model import ProjectFrame, ProjectHandle, create_project_handle
from gitprojects.board.watcher import ProjectWatcher, ScopeId
from gitprojects.board.workers import CoalescingWorker
from gitprojects.core.model.project import Project
from gitprojects.core.model.project_lookup import iter_projects, list_projects, list_stores
from gitprojects.core.projects.overview import get_project_sort_key
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git.parallel import map_in_background
from gitprojects.store.data_directory import get_data_directory
from gitprojects.store.signatures import FileSignatures
from gitprojects.store.store import PROJECT_FILE

_MIN_POLL_INTERVAL, _MAX_POLL_INTERVAL = 0.4, 0.6  # seconds
_POLL_BACKOFF_FACTOR = 250
_SESSION_POLL_SECONDS = 5
# An edit in a subdirectory of a worktree changes no watched path, so scopes are rescanned round-robin.
_RESCAN_SECONDS = 4
# The delay before the next rescan, and before any next dirty check, in multiples of the last `git status` duration.
_RESCAN_BACKOFF_FACTOR = 200
_CHECK_BACKOFF_FACTOR = 10


class PollTarget(NamedTuple):
    project: str | None = None
    stream: str | None = None
    all_projects: bool = False  # all projects are displayed


class Poller:
    """A polling thread that replaces `frames` after each change and then calls `on_update`."""

    def __init__(self, handle: ProjectHandle | None, target: PollTarget) -> None:
        self.frames: list[ProjectFrame] | None = None
        self.error: Exception | None = None
        self.on_update: Callable[[], object] = lambda: None
        self._target = target
        self._watchers = {handle.id: ProjectWatcher(handle)} if handle else {}
        self.is_listing = False  # the project list is being loaded
        self._list_signatures: FileSignatures | None = None
        self._list_result: tuple[dict[str, ProjectWatcher], FileSignatures] | None = None
        self._wake_event = threading.Event()
        self._is_stopped = self._is_reloading = self._has_changes = False
        self._active_watcher: ProjectWatcher | None = None
        self._pending_checks: dict[ScopeId, None] = {}
        self._rescan_counter = count()
        self._next_rescan = self._next_session_poll = self._next_check = 0.0
        self._branch_worker, self._status_worker, self._list_worker = (
            CoalescingWorker(self.report_error) for _ in range(3)
        )
        self._thread = threading.Thread(target=self._run_loop, daemon=True, context=copy_context())

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout: float = 0) -> None:
        self._is_stopped = True
        self._wake_event.set()
        self._thread.join(timeout)
        for worker in (self._branch_worker, self._status_worker, self._list_worker):
            worker.stop(timeout)

    def set_target(self, target: PollTarget) -> None:
        if target != self._target:
            self._target = target
            self._wake_event.set()

    def request_refresh(self, *, reload: bool = False) -> None:
        """Poll immediately. With `reload`, reread everything, including the settings."""
        self._is_reloading |= reload
        self._wake_event.set()

    def report_error(self, error: Exception) -> None:
        """Pass an unexpected `error` from a thread to the app, so that the board exits instead of freezing."""
        self.error = error
        self.on_update()

    def _run_loop(self) -> None:
        while not self._is_stopped:
            self._wake_event.clear()
            start_time = time.thread_time()
            try:
                self._poll_projects()
            except (ProjectsError, OSError) as error:
                notices.post_warning(str(convert_to_projects_error(error)))
            except Exception as error:
                self.report_error(error)
                return
            # Poll less often when polling is expensive (hundreds of streams), to limit CPU usage.
            delay = (time.thread_time() - start_time) * _POLL_BACKOFF_FACTOR
            self._wake_event.wait(min(max(delay, _MIN_POLL_INTERVAL), _MAX_POLL_INTERVAL))

    def _poll_projects(self) -> None:
        target, now = self._target, time.monotonic()
        has_changes, self._has_changes = self._has_changes or self.frames is None, False
        if self._is_reloading:
            self._is_reloading, self._active_watcher, self._list_signatures = False, None, None
            for watcher in self._watchers.values():
                watcher.invalidate_all()
        if self.is_listing or target.all_projects or target.project not in self._watchers:
            has_changes |= self._update_project_list()
        active = self._watchers.get(target.project or "")
        watchers = list(self._watchers.values() if target.all_projects else filter(None, [active]))
        for watcher in watchers:
            watcher.select_scopes([target.stream] if watcher is active else [])
            changed_ids = watcher.poll()
            has_changes |= bool(changed_ids)
            if watcher is active:
                self._pending_checks |= dict.fromkeys(changed_ids)
        if now >= self._next_session_poll:
            self._next_session_poll = now + _SESSION_POLL_SECONDS
            has_changes |= any([watcher.poll_sessions() for watcher in watchers])  # noqa: C419 - no short circuit
        if has_changes and (self._watchers or not self.is_listing):
            self.frames = sort_frames(watcher.build_frame() for watcher in self._watchers.values())
            self.on_update()
        for watcher in watchers:
            if watcher.detect_ref_changes():
                self._branch_worker.submit(watcher.handle.id, partial(self._refresh_branches, watcher))
        if active:
            self._schedule_dirty_checks(active, target.stream, now)

    def _update_project_list(self) -> bool:
        """Reload a stale project list in a worker, as it can take a second. Return whether a new list was applied."""
        if self._list_result:
            (self._watchers, self._list_signatures), self._list_result = self._list_result, None
            self.is_listing = False
            return True
        if not (self.is_listing or (self._list_signatures and self._list_signatures.are_current())):
            self.is_listing = True
            self._list_worker.submit("projects", partial(self._load_projects, dict(self._watchers)))
        return False

    def _load_projects(self, existing: dict[str, ProjectWatcher]) -> None:
        start_time, data_directory = time.time_ns(), get_data_directory()
        watchers, record_paths = existing, []
        try:
            projects = list_projects()
            loaded = map_in_background(lambda project: existing.get(project.id) or _create_watcher(project), projects)
            watchers = {watcher.handle.id: watcher for watcher in loaded}
            record_paths = [store.get_path(PROJECT_FILE) for store in list_stores()]
        finally:
            self._list_result = watchers, FileSignatures([data_directory, *record_paths], start_time)
            self._wake_event.set()

    def _schedule_dirty_checks(self, watcher: ProjectWatcher, selected_id: ScopeId, now: float) -> None:
        scope_ids = watcher.checked_out_ids
        if watcher is not self._active_watcher:
            self._active_watcher, self._pending_checks = watcher, dict.fromkeys([selected_id, *scope_ids])
            self._next_rescan, self._next_check = now + _RESCAN_SECONDS, now
        elif now >= self._next_rescan and scope_ids:
            self._next_rescan = now + _RESCAN_SECONDS
            index, is_round_robin = divmod(next(self._rescan_counter), 2)
            watcher.invalidate_scope(scope_ids[index % len(scope_ids)] if is_round_robin else selected_id)
        if now >= self._next_check:
            for key in self._pending_checks:
                self._status_worker.submit((watcher.handle.id, key), partial(self._check_dirty, watcher, key))
            self._pending_checks = {}

    def _refresh_branches(self, watcher: ProjectWatcher) -> None:
        watcher.refresh_branches()
        self._has_changes = True
        self._wake_event.set()

    def _check_dirty(self, watcher: ProjectWatcher, key: ScopeId) -> None:
        if watcher is not self._active_watcher:
            return
        start_time = time.monotonic()
        if watcher.check_dirty(key):
            self._has_changes = True  # published by the next poll, batched with later results
        duration = time.monotonic() - start_time
        self._next_rescan = max(self._next_rescan, start_time + min(duration * _RESCAN_BACKOFF_FACTOR, 120))
        self._next_check = start_time + duration * _CHECK_BACKOFF_FACTOR


def _create_watcher(project: Project) -> ProjectWatcher:
    with closing(project.store.index):
        watcher = ProjectWatcher(create_project_handle(project))
    watcher.poll()
    return watcher


def sort_frames(frames: Iterable[ProjectFrame | None]) -> list[ProjectFrame]:
    return sorted(filter(None, frames), key=lambda f: get_project_sort_key(f, f.last_activity), reverse=True)


def read_frames_once(handle: ProjectHandle | None) -> list[ProjectFrame]:
    """Return the complete frame of `handle`, or of every active project if it is None. No thread stays running."""
    handles = [handle] if handle else [create_project_handle(p) for p in iter_projects() if p.status == "active"]
    watchers = [ProjectWatcher(item) for item in handles]
    for watcher in watchers:
        if watcher.detect_ref_changes():
            watcher.refresh_branches()
        watcher.poll()
        list(map_in_background(watcher.check_dirty, watcher.checked_out_ids))
        watcher.poll()  # the dirty check may have selected a different task file
    return sort_frames(watcher.build_frame() for watcher in watchers)
