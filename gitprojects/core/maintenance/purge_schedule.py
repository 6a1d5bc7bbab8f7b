"""Scheduling of the purge of expired caches. Every command checks it, at the cost of one `open`."""

from contextlib import suppress
from subprocess import DEVNULL, call

from gitprojects import clock, posix
from gitprojects.errors import ProjectsError
from gitprojects.store.store import Store

_STATE_NAME = "cache-purge"


def schedule_purge(store: Store, due_time: float | None, *, replace: bool = False) -> None:
    """Request a purge at `due_time`. An earlier request takes precedence, unless `replace`."""
    if due_time is None:
        store.remove_state(_STATE_NAME)
        return
    with store.edit_state(_STATE_NAME) as state:
        state["due"] = due_time if replace else min(due_time, state.get("due", due_time))


def is_purge_due(store: Store) -> bool:
    due_time = store.read_state(_STATE_NAME).get("due")
    return isinstance(due_time, int | float) and due_time <= clock.get_time()


def start_purge_if_due(store: Store, root: str) -> None:
    """Purge in a detached process, because deleting a large cache takes seconds."""
    with suppress(OSError, ProjectsError):  # a read-only or locked store must not fail a command
        if not is_purge_due(store):
            return
        with store.lock(timeout=0):
            # Limits the attempts to one an hour if the process is killed.
            schedule_purge(store, clock.get_time() + clock.HOUR, replace=True)
        command = [*posix.get_self_command(), "hooks", "run", "purge-caches", root]
        # The shell exits at once, so the board and the MCP server have no child to reap.
        command = ["/bin/sh", "-c", '"$@" &', "sh", *command]
        call(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, process_group=0)
