"""Background threads for user actions and for coalesced jobs."""

import threading
from collections.abc import Callable, Hashable
from contextvars import copy_context

from gitprojects import notices
from gitprojects.errors import ProjectsError, convert_to_projects_error


class ActionThread(threading.Thread):
    """A thread that runs one user action and collects its warnings."""

    def __init__(self, job: Callable[[], None]) -> None:
        super().__init__(target=job, daemon=True, context=copy_context())
        self.warnings: list[str] = []


class CoalescingWorker:
    """A thread that runs jobs sequentially. A new job replaces a pending job with the same key."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._jobs: dict[Hashable, Callable[[], None]] = {}
        self._condition = threading.Condition()
        self._is_stopped = False
        # A daemon thread, so that a slow git command never delays exit.
        self._thread = threading.Thread(target=self._run_loop, daemon=True, context=copy_context())
        self._thread.start()

    def submit(self, key: Hashable, job: Callable[[], None]) -> None:
        with self._condition:
            self._jobs[key] = job
            self._condition.notify()

    def stop(self, timeout: float = 0) -> None:
        with self._condition:
            self._is_stopped = True
            self._condition.notify()
        self._thread.join(timeout)

    def _run_loop(self) -> None:
        while not self._is_stopped:
            try:
                self._wait_for_job()()  # a local variable would keep the job's frame alive during the next wait
            except (ProjectsError, OSError) as error:
                notices.post_warning(str(convert_to_projects_error(error)))
            except Exception as error:
                self._on_error(error)

    def _wait_for_job(self) -> Callable[[], None]:
        with self._condition:
            self._condition.wait_for(lambda: self._jobs or self._is_stopped)
            return (lambda: None) if self._is_stopped else self._jobs.pop(next(iter(self._jobs)))
