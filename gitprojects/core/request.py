"""The setup and cleanup that the CLI, MCP, the palette and the board share for one request."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.hooks.auto_repair import auto_repair_hooks
from gitprojects.core.hooks.missed_ticks import check_missed_ticks
from gitprojects.core.model.scope import Scope
from gitprojects.store.spool import list_records
lazy from gitprojects.core.sessions.replay import replay_events


@contextmanager
def open_request(scope: Scope, *, set_language: bool = True, report_missed_ticks: bool = True) -> Iterator[Scope]:
    """Bring the project of `scope` up to date, yield `scope`, and close its index.

    The language stays set in the current context, for the caller's error message. Missed ticks
    are reported only once, so a caller whose warnings may go unread disables that.
    """
    project = scope.project
    with closing(scope.store.index):
        if set_language:
            project.settings.apply_language()
        if project.is_registered:
            if list_records(os.path.dirname(scope.store.directory)):
                # First, so that a late event cannot override the phase that this request sets.
                replay_events(project)
            run_catch_up(project)
            auto_repair_hooks(project)
            if report_missed_ticks:
                check_missed_ticks(project)
        yield scope
