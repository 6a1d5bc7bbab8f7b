"""Handlers for actions on a scope's tasks, plans, worklog and sessions."""

import io
import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from typing import Literal

from gitprojects.board.base_app import BaseApp
from gitprojects.board.dialogs import Dialog, DialogChoice, TextBox
from gitprojects.board.formatting import render_state_label
from gitprojects.board.lines import join_spans, style_span
from gitprojects.board.model import ProjectFrame, ScopeRow, get_display_state
from gitprojects.board.worklog_pane import get_period_labels
from gitprojects.core.manual_entries import add_entry
from gitprojects.core.model.labels import translate_entry_type
from gitprojects.core.model.plan import Plan
from gitprojects.core.model.scope import Scope
from gitprojects.core.sessions.clocks import format_session_clock
from gitprojects.core.sessions.registry import clear_finished_agents
from gitprojects.core.sessions.session import Session
from gitprojects.core.tasks.parse import NamedTask, Task
from gitprojects.core.worklog.read import LogFilter, list_open_blockers
from gitprojects.errors import CommandHint, ProjectsError, convert_to_projects_error
from gitprojects.i18n import _
lazy from gitprojects.core import launch
lazy from gitprojects.core.plans import remove
lazy from gitprojects.core.plans.edit import select_plan
lazy from gitprojects.core.tasks.operations import finish_tasks, reopen_tasks, start_task
lazy from gitprojects.core.worklog.remove import warn_if_synced
lazy from gitprojects.store.entry import ENTRY_TYPES
lazy from gitprojects.ui import editor

_MAX_LABEL_LENGTH = 300

SessionChoice = tuple[Literal["new", "resume"], str]  # the second item is a host name or a session id


async def handle_start_task(app: BaseApp, frame: ProjectFrame, row: ScopeRow, task: Task) -> None:
    await app.run_in_scope(frame, row.id, lambda scope: start_task(scope, _attach_file(row, task)))


async def handle_toggle_task(app: BaseApp, frame: ProjectFrame, row: ScopeRow, task: Task) -> None:
    operation = reopen_tasks if task.done else finish_tasks
    await app.run_in_scope(frame, row.id, lambda scope: operation(scope, [_attach_file(row, task)]))


async def handle_clear_agents(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> None:
    await app.run_in_scope(frame, row.id, clear_finished_agents)


async def handle_select_plan(app: BaseApp, frame: ProjectFrame, row: ScopeRow, plan: Plan | None) -> None:
    await app.run_in_scope(frame, row.id, lambda scope: select_plan(scope, plan.id if plan else None))


async def handle_edit_plan(app: BaseApp, frame: ProjectFrame, row: ScopeRow, plan: Plan) -> None:
    reason = await app.prompt_text(_("Why does the plan change?"), _("Edited by hand"))
    if not reason:
        return
    with frame.handle.open_scope(row.id) as scope, app.release_terminal(), redirect_stderr(io.StringIO()) as stderr:
        directory = scope.project.require_root() if scope.project.is_present else os.curdir
        try:
            editor.edit_plan_in_editor(scope, plan, reason, directory)
        except (ProjectsError, OSError) as error:
            cause = convert_to_projects_error(error)  # the captured stderr contains the draft's path
            raise ProjectsError(f"{cause}\n{stderr.getvalue()}".strip(), hint=cause.hint) from None


async def handle_remove_plan(app: BaseApp, frame: ProjectFrame, row: ScopeRow, plan: Plan) -> None:
    preview = await app.run_in_scope(frame, row.id, lambda scope: remove.preview_plan_removal(scope, plan.id))
    prompt, counts = preview.format_prompt(), preview.format_counts()
    if await app.confirm_action(prompt, counts, _("Remove this plan"), is_destructive=True):
        await app.run_in_scope(frame, row.id, lambda scope: warn_if_synced(remove.remove_plan(scope, plan.id)))


async def handle_filter_worklog(app: BaseApp, row: ScopeRow) -> None:
    def build_toggle(label: str, enabled: LogFilter, disabled: LogFilter) -> DialogChoice:
        is_enabled = current == enabled
        toggled = disabled if is_enabled else enabled
        return DialogChoice((label, toggled), style_span("[x] " if is_enabled else "[ ] ") + style_span(label))

    panel = app.board.panel
    panel.open_pane(panel.worklog, focus=False)
    current, task = panel.worklog.filter, row.progress and row.progress.current
    choices = [DialogChoice(("", LogFilter()), style_span(_("Clear the filters")))] if current != LogFilter() else []
    title = _("All streams")
    choices.append(build_toggle(title, current._replace(all_scopes=True), current._replace(all_scopes=False)))
    choices += [
        build_toggle(label, current._replace(since=since), current._replace(since=None))
        for since, label in get_period_labels().items()
    ]
    if name := current.task or (task and task.name):
        title = _("Task {task}").format(task=name)
        choices.append(build_toggle(title, current._replace(task=name), current._replace(task=None)))
    if plan := current.plan or row.plan_id:
        title = _("Plan {plan}").format(plan=plan)
        choices.append(build_toggle(title, current._replace(plan=plan), current._replace(plan=None)))
    for entry_type in ENTRY_TYPES:
        types = tuple(t for t in ENTRY_TYPES if (t in current.types) != (t == entry_type))
        label = style_span("[x] " if entry_type in current.types else "[ ] ") + style_span(
            translate_entry_type(entry_type)
        )
        choices.append(DialogChoice((entry_type, current._replace(types=types)), label))
    text_box = TextBox(placeholder=_("Type to filter the list"))
    if selection := await app.show_dialog(Dialog(_("Filter the worklog"), choices=choices, text_box=text_box)):
        panel.worklog.filter = selection[1]
        app.board.redraw()


async def handle_resolve_blocker(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> None:
    """Prompt for a blocker and a summary, then log a `progress` entry that resolves it."""
    blockers = await app.run_in_scope(frame, row.id, lambda scope: list_open_blockers(scope, None))
    choices = [DialogChoice(e.id, style_span(e.blocker_text[:_MAX_LABEL_LENGTH]), e.id) for e in blockers]
    blocker_id = choices and await app.show_dialog(Dialog(_("Resolve a blocker"), choices=choices))
    if blocker_id and (summary := await app.prompt_text(_("What resolved it?"), _("Resolved"))):
        fields = {"resolves": [blocker_id]}
        await app.run_in_scope(frame, row.id, lambda scope: add_entry(scope, "progress", summary, fields))


async def handle_start_session(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> None:
    if choice := await prompt_session(app, frame, row.label, row.sessions):
        await launch_session_choice(app, frame, row.id, choice)


async def prompt_session(
    app: BaseApp, frame: ProjectFrame, name: str, sessions: Sequence[Session]
) -> SessionChoice | None:
    hosts = launch.list_installed_hosts()
    choices = [DialogChoice(("new", host), style_span(_("Start {host}").format(host=host))) for host in hosts]
    for session in sessions:
        label = style_span(_("Resume {host} {id}").format(host=session.host, id=session.id[:12]))
        line = join_spans([label, render_state_label(get_display_state(session))], "  ")
        clock_label = format_session_clock(session, frame.handle.settings)
        choices.append(DialogChoice(("resume", session.id), line, clock_label))
    choices.append(DialogChoice((), style_span(_("Not now"))))
    text = "" if hosts else _("None of claude, codex and opencode is on PATH.")
    title = _("A session in '{name}'").format(name=name)
    choice: SessionChoice | None = await app.show_dialog(Dialog(title, text, choices)) or None
    return choice


async def launch_session_choice(
    app: BaseApp, frame: ProjectFrame, stream_id: str | None, choice: SessionChoice
) -> None:
    operation, name = choice
    prepare = launch.prepare_new_session if operation == "new" else launch.prepare_resumed_session
    await _run_program(app, frame, stream_id, lambda scope: prepare(scope, name))


async def handle_resume_session(app: BaseApp, frame: ProjectFrame, session_id: str) -> None:
    await launch_session_choice(app, frame, None, ("resume", session_id))


async def handle_open_shell(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> None:
    await _run_program(app, frame, row.id, launch.prepare_shell, warn_on_failure=False)


def raise_if_demo(app: BaseApp) -> None:
    if app.is_demo:
        raise ProjectsError(
            _("the demo cannot start programs or modify real directories"),
            hint=CommandHint(_("run {command} in one of your projects"), "board"),
        )


async def _run_program(
    app: BaseApp,
    frame: ProjectFrame,
    stream_id: str | None,
    prepare: Callable[[Scope], launch.LaunchSpec],
    *,
    warn_on_failure: bool = True,
) -> None:
    """Run the command that `prepare` returns, giving it the terminal until it exits."""
    raise_if_demo(app)
    command, directory, env = await app.run_in_scope(frame, stream_id, prepare)
    if not await app.show_warnings():
        return
    with app.release_terminal():
        exit_code = subprocess.run(command, cwd=directory, env=env).returncode
    if exit_code and warn_on_failure:
        template = _("{program} exited with {code}; its output is behind the board")
        app.show_toast(template.format(program=command[0], code=exit_code), severity="warning")


def _attach_file(row: ScopeRow, task: Task) -> NamedTask:
    return NamedTask(row.progress.file if row.progress else "", task)
