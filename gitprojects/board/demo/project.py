"""Creation of the demo project, using the regular core operations and git."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from gitprojects import clock, notices
from gitprojects.board.demo import data
from gitprojects.board.demo.simulator import AgentSimulator
from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.manual_entries import add_entry
from gitprojects.core.model import settings
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.project_lookup import find_project_by_path
from gitprojects.core.model.scope import SESSION_VARIABLES, Scope
from gitprojects.core.model.stream import find_stream_by_name
from gitprojects.core.plans.edit import create_plan
from gitprojects.core.projects.initialize import initialize_project
from gitprojects.core.streams.archive import archive_stream
from gitprojects.core.streams.create import create_stream
from gitprojects.core.streams.metadata import pin_stream
from gitprojects.core.tasks.operations import start_task
from gitprojects.core.tasks.phase import set_phase
from gitprojects.git.demo_repository import commit_all_files, create_repository
from gitprojects.i18n import _

_NOW_VARIABLE = "GIT_PROJECTS_NOW"


@contextmanager
def open_demo_project(is_live: bool) -> Iterator[Scope]:
    """Yield a scope of a new demo project, isolated from the user's store, git config and tmux.

    With `is_live`, the agent simulator runs until the context exits.
    """
    user_settings = settings.read_settings(".")
    user_settings.apply_language()
    with (
        tempfile.TemporaryDirectory(prefix="board-demo-", ignore_cleanup_errors=True) as directory,
        _isolate_environment(root := os.path.realpath(directory), user_settings.get(settings.THEME)),
    ):
        notices.post_progress(_("Creating the demo project…"))
        scope, simulator = _build_project(f"{root}/shop")
        notices.post_progress("")
        if is_live:
            simulator.start()
        try:
            yield scope
        finally:
            simulator.stop()


@contextmanager
def _isolate_environment(root: str, theme: str) -> Iterator[None]:
    saved_environment = dict(os.environ)
    for name in saved_environment:
        is_git_variable = name.startswith("GIT_") and name not in ("GIT_EDITOR", "GIT_EXEC_PATH", _NOW_VARIABLE)
        if is_git_variable or name in ("TMUX", *SESSION_VARIABLES):
            del os.environ[name]
    os.environ.update(GIT_PROJECTS_HOME=f"{root}/store", GIT_CONFIG_GLOBAL=f"{root}/gitconfig", GIT_CONFIG_NOSYSTEM="1")
    _write_file(f"{root}/gitconfig", f"[core]\nexcludesFile = \n[projects]\ntheme = {theme}\n")
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved_environment)


@contextmanager
def _restore_clock_on_exit() -> Iterator[float]:
    """Yield the current timestamp, and undo any `_set_clock` call on exit."""
    saved_value = os.environ.get(_NOW_VARIABLE)
    try:
        yield clock.get_time()
    finally:
        os.environ.pop(_NOW_VARIABLE, None)
        os.environ.update({_NOW_VARIABLE: saved_value} if saved_value else {})


def _set_clock(timestamp: float) -> None:
    os.environ[_NOW_VARIABLE] = clock.format_iso(timestamp)


def _build_project(root: str) -> tuple[Scope, AgentSimulator]:
    with _restore_clock_on_exit() as now:
        _set_clock(now - 2 * clock.DAY)
        for name in ("README.md", *(spec.file for spec in data.STREAMS)):
            _write_file(f"{root}/{name}", "# The shop\n")
        create_repository(root)
        commit_all_files(root, "Open the shop", clock.generate_timestamp())
        project = initialize_project(root, hooks=False).project
        spike = create_stream(project, "Try GraphQL", workspace=Workspace.SHARED)
        archive_stream(project, spike, reason="REST is enough")
        for index, spec in reversed(list(enumerate(data.STREAMS))):
            _set_clock(now - (index + 1) * 25 * clock.MINUTE)
            _create_demo_stream(project, spec)
        run_catch_up(project)
        for index, (stream_id, entry_type, summary, fields) in enumerate(data.ENTRIES):
            _set_clock(now - (20 - 3 * index) * clock.MINUTE)
            add_entry(Scope(project, find_stream_by_name(project, stream_id)), entry_type, summary, fields)
        auth = Scope(project, pin_stream(project, find_stream_by_name(project, "add-auth"), True))
        create_plan(auth, "Tokens that expire", data.PLAN, select=True)
        start_task(auth, "3.2")
        _write_file(f"{auth.directory}/tokens.py", "def refresh(): ...\n")
        simulator = AgentSimulator(project)
        for seconds_ago, send_event in simulator.iter_initial_events():
            _set_clock(now - seconds_ago)
            send_event()
    project.store.index.close()
    return Scope(find_project_by_path(root), auth.stream), simulator


def _create_demo_stream(project: Project, spec: data.DemoStream) -> None:
    stream = create_stream(project, spec.name, purpose=spec.purpose)
    task_lines = (f"- [{'x' if i < spec.done_count else ' '}] {task}\n" for i, task in enumerate(spec.tasks))
    _write_file(f"{stream.path}/openspec/changes/{stream.id}/tasks.md", "".join(task_lines))
    _write_file(f"{stream.path}/{spec.file}", f"# {spec.purpose}\n")
    subject = spec.tasks[spec.done_count - 1].partition(" ")[2]
    commit_all_files(str(stream.path), subject, clock.generate_timestamp())
    phase = "verify" if spec.done_count == len(spec.tasks) else "apply"
    set_phase(Scope(project, stream), phase, stream.id)


def _write_file(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        file.write(text)
