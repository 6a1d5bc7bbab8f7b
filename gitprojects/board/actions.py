"""The actions that are available for the current selection."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial

from gitprojects.board import pane_handlers, scope_handlers
from gitprojects.board.action import Action
from gitprojects.board.base_app import BaseApp
from gitprojects.board.dialogs import Dialog, DialogChoice, TextBox
from gitprojects.board.lines import style_span
from gitprojects.board.model import ProjectFrame, ScopeRow
from gitprojects.board.panes import PaneContext
from gitprojects.board.tables import RowKey
from gitprojects.core.model.plan import ACTIVE
from gitprojects.core.sessions.enums import SessionState
from gitprojects.i18n import _


def list_actions(app: BaseApp) -> list[Action]:
    board = app.board
    frame, row, view = board.frame, board.row, board.panel.view
    actions = [*_iter_pane_actions(app, view), *_iter_stream_actions(app, view)] if view else []
    if frame and row:
        iter_row_actions = _iter_archive_actions if board.mode == "archive" else _iter_list_actions
        actions = [*iter_row_actions(app, frame, row), *actions]
    return [*actions, *_iter_navigation_actions(app), *_iter_global_actions(app)]


def _iter_list_actions(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> Iterator[Action]:
    def build_action(key: str, label: str, title: str, callback: Callable[[], object]) -> Action:
        return Action((key,), label, title.format(name=row.label), callback, "list")

    board, context = app.board, (app, frame, row)
    if board.mode == "projects":
        open_project = partial(board.show_list, "streams", RowKey(frame.handle.id, None))
        yield build_action("enter", _("open"), _("Open '{name}'"), open_project)
    else:
        yield build_action("enter", _("open"), _("Open '{name}'"), partial(board.set_focus, board.panel.list))
        yield build_action("n", _("new stream"), _("New stream"), partial(scope_handlers.handle_new_stream, app, frame))
    start_session = partial(pane_handlers.handle_start_session, *context)
    yield build_action("s", _("session"), _("Start or resume a session"), start_session)
    open_shell = partial(pane_handlers.handle_open_shell, *context)
    yield build_action("o", _("shell"), _("Open a shell in '{name}'"), open_shell)
    if row.stream.pinned if row.stream else frame.pinned:
        yield build_action("p", _("unpin"), _("Unpin '{name}'"), partial(scope_handlers.handle_pin, *context, False))
    else:
        yield build_action("p", _("pin"), _("Pin '{name}'"), partial(scope_handlers.handle_pin, *context, True))
    yield build_action("r", _("rename"), _("Rename '{name}'"), partial(scope_handlers.handle_rename, *context))
    yield build_action("a", _("archive"), _("Archive '{name}'"), partial(scope_handlers.handle_archive, *context))


def _iter_archive_actions(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> Iterator[Action]:
    restore = partial(scope_handlers.handle_restore, app, frame, row)
    delete = partial(scope_handlers.handle_delete, app, frame, row)
    yield Action(("u",), _("restore"), _("Restore '{name}'").format(name=row.label), restore, "list")
    yield Action(("d",), _("delete"), _("Delete '{name}'").format(name=row.label), delete, "list")


def _iter_pane_actions(app: BaseApp, view: PaneContext) -> Iterator[Action]:
    def build_action(keys: str, label: str, title: str, callback: Callable[[], object]) -> Action:
        return Action(tuple(keys.split()), label, title, callback, "pane")

    panel, context = app.board.panel, (app, view.frame, view.row)
    if panel.pane is panel.tasks and (task := panel.tasks.get_selected_task(view)):
        label, title = _("untick"), _("Untick task {task}")
        if not task.done:
            start = partial(pane_handlers.handle_start_task, *context, task)
            yield build_action("s enter", _("start"), _("Start task {task}").format(task=task.name), start)
            label, title = _("tick"), _("Tick task {task}")
        toggle = partial(pane_handlers.handle_toggle_task, *context, task)
        yield build_action("space x", label, title.format(task=task.name), toggle)
    if panel.pane is panel.plans and (plan := panel.plans.get_selected_plan(view)):
        select = partial(pane_handlers.handle_select_plan, *context, None if plan.is_current else plan)
        if plan.is_current:
            yield build_action("space", _("clear current"), _("Clear the current plan"), select)
        elif plan.status == ACTIVE:
            yield build_action("space", _("make current"), _("Make this plan current"), select)
        yield build_action("e", _("edit"), _("Edit this plan"), partial(pane_handlers.handle_edit_plan, *context, plan))
        remove = partial(pane_handlers.handle_remove_plan, *context, plan)
        yield build_action("d", _("remove"), _("Remove this plan"), remove)
    if panel.pane is panel.sessions:
        if isinstance(view.selected_key, str):
            resume = partial(pane_handlers.handle_resume_session, app, view.frame, view.selected_key)
            yield build_action("enter", _("resume"), _("Resume this session"), resume)
        yield build_action("n", _("new session"), "", partial(pane_handlers.handle_start_session, *context))
    if app.board.focused is panel.search:
        yield build_action("enter", _("results"), "", partial(app.board.set_focus, panel.list))
    if panel.pane.preview_tenths and view.selected_key and app.board.focused is panel.list:
        yield build_action("enter", _("read"), "", partial(app.board.set_focus, panel.preview))


def _iter_stream_actions(app: BaseApp, view: PaneContext) -> Iterator[Action]:
    panel, context = app.board.panel, (app, view.frame, view.row)
    yield Action(("/",), _("search"), _("Search the worklog"), panel.begin_search)
    yield Action(
        ("f",), _("filter"), _("Filter the worklog"), partial(pane_handlers.handle_filter_worklog, app, view.row)
    )
    if view.row.blocker and view.row.is_active:
        yield Action(
            ("b",), _("unblock"), _("Resolve a blocker"), partial(pane_handlers.handle_resolve_blocker, *context)
        )
    if any(agent.state == SessionState.DONE for agent in view.row.agents):
        clear_agents = partial(pane_handlers.handle_clear_agents, *context)
        yield Action(("c",), _("clear done"), _("Clear finished sub-agents"), clear_agents)
    index = panel.panes.index(panel.pane)
    previous_pane, next_pane = (panel.panes[(index + step) % len(panel.panes)] for step in (-1, 1))
    yield Action(("right", "l", "]"), _("tabs"), "", partial(panel.open_pane, next_pane, focus=False), None, "←→")
    yield Action(("left", "h", "["), "", "", partial(panel.open_pane, previous_pane, focus=False))
    for tab_number, pane in enumerate(panel.panes, 1):
        title = _("Show: {tab}").format(tab=pane.title)
        yield Action((str(tab_number),), "", title, partial(panel.open_pane, pane, focus=True))


def _iter_navigation_actions(app: BaseApp) -> Iterator[Action]:
    board = app.board
    if board.mode != "archive" and board.find_next_alert():
        yield Action(("!",), _("needs you"), _("Go to the next row that needs you"), board.select_next_alert, "list")
    yield Action(("tab",), _("focus"), "", board.focus_next)
    keys = ("n", "N") if board.mode == "projects" else ("N",)
    yield Action(keys, _("new project"), _("New project"), partial(scope_handlers.handle_new_project, app))
    yield Action(("escape",), _("back"), "", partial(_focus_previous_widget, app), "pane")
    if board.mode != "projects":
        row_key = RowKey(board.project_id, None) if board.project_id else None
        show_projects = partial(board.show_list, "projects", row_key)
        yield Action(("P",), _("projects"), _("Show all projects"), show_projects, "list")
    if board.mode != "streams" and (board.project_id or board.mode == "archive"):
        go_back = partial(board.show_list, "streams" if board.project_id else "projects")
        yield Action(("escape",), _("back"), "", go_back, "list")
    if board.mode != "archive":
        yield Action(("A",), _("archived"), _("Show the archive"), partial(board.show_list, "archive"), "list")


def _iter_global_actions(app: BaseApp) -> Iterator[Action]:
    yield Action(("T",), _("theme"), _("Switch between light and dark"), app.toggle_theme)
    yield Action(("R",), _("reload"), _("Reload all data"), partial(app.poller.request_refresh, reload=True))
    yield Action(("?", ":", "ctrl+p"), _("commands"), "", partial(_show_command_palette, app))
    yield Action(("q",), _("quit"), _("Quit"), app.action_quit)


def _focus_previous_widget(app: BaseApp) -> None:
    board, panel = app.board, app.board.panel
    if board.focused is panel.search or (board.focused is panel.list and panel.search.display):
        panel.search.value = ""
        board.set_focus(panel.list)
    else:
        board.set_focus(panel.list if board.focused is panel.preview else board.scope_list)


async def _show_command_palette(app: BaseApp) -> None:
    """Prompt for an action of any focus area, or a jump to a stream or listed project, and run it."""
    board = app.board
    actions = [action for action in list_actions(app) if action.title]
    targets = [(board.frame, row) for row in board.frame.active_rows] if board.frame else []
    if board.mode == "projects":
        targets += [(other, other.rows[0]) for other in board.active_frames if other is not board.frame]
    for frame, row in targets:
        jump = partial(board.show_list, "streams", RowKey(frame.handle.id, row.id))
        actions.append(Action(("",), "", _("Go to '{name}'").format(name=row.label), jump))
    choices = [DialogChoice(i, style_span(action.title), action.display_key) for i, action in enumerate(actions)]
    text_box = TextBox(placeholder=_("Type to filter the list"))
    index = await app.show_dialog(Dialog(_("Commands"), choices=choices, text_box=text_box))
    if index is not None and inspect.isawaitable(result := actions[index].callback()):
        await result
