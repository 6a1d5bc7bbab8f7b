"""Handlers that create, rename, pin, archive, restore and delete projects and streams."""

import asyncio
import os
from collections.abc import Callable
from functools import partial

from gitprojects.board import pane_handlers
from gitprojects.board.base_app import BaseApp
from gitprojects.board.dialogs import Dialog, DialogChoice, DirectoryPicker
from gitprojects.board.lines import style_span
from gitprojects.board.model import ProjectFrame, ScopeRow
from gitprojects.board.tables import RowKey
from gitprojects.core.model.checkouts import format_checkout, is_checkout_copy, list_checkouts, resolve_copied_worktree
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream
from gitprojects.core.streams.metadata import pin_stream, rename_stream
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _
lazy from gitprojects.core.projects import lifecycle
lazy from gitprojects.core.projects.initialize import initialize_project
lazy from gitprojects.core.projects.register import ensure_registered
lazy from gitprojects.core.streams.archive import ArchiveResult, ConfirmationRequiredError, archive_stream
lazy from gitprojects.core.streams.caches import CacheSummary
lazy from gitprojects.core.streams.create import create_stream
lazy from gitprojects.core.streams.delete import DeletionSummary, delete_stream, preview_stream_deletion
lazy from gitprojects.core.streams.removal_checks import UnsafeOperationError, end_idle_sessions, list_non_idle_blockers
lazy from gitprojects.core.streams.restore import restore_stream

# Seconds to wait for a validation error from stream creation, which would make the session prompt pointless.
_EARLY_ERROR_TIMEOUT = 1.0


async def handle_new_project(app: BaseApp) -> None:
    pane_handlers.raise_if_demo(app)
    try:
        initial_directory = os.getcwd()
    except FileNotFoundError:  # the current directory was a worktree that has been archived
        initial_directory = os.path.expanduser("~")
    directory = await app.show_dialog(DirectoryPicker(initial_directory))
    if not directory:
        return
    if not os.path.isdir(directory):
        message = _("'{path}' is not a directory").format(path=directory)
        raise ProjectsError(message, hint=_("create it, or choose another"))

    def create_project() -> tuple[str, str, bool]:
        project, is_new, _hooks = initialize_project(os.path.abspath(directory))
        result = project.id, project.name, is_new
        project.store.index.close()
        return result

    project_id, name, is_new = await app.run_in_thread(create_project)
    template = _("'{name}' is now a project") if is_new else _("'{name}' is already a project")
    app.show_toast(template.format(name=name))
    app.board.show_list("streams", RowKey(project_id, None))


async def handle_new_stream(app: BaseApp, frame: ProjectFrame) -> None:
    name = await app.prompt_text(_("New stream"), placeholder=_("Its name, such as Add auth"))
    workspace = name and (await _prompt_workspace(app) if frame.handle.git_dir else Workspace.SHARED)
    if not name or not workspace:
        return

    def create_in_scope(scope: Scope) -> Stream:
        project = ensure_registered(scope.project, scope.project.require_root())
        return create_stream(project, name, workspace=workspace)

    async def create_and_select() -> Stream:
        status_text = _("Creating the worktree of '{name}'…") if workspace == Workspace.WORKTREE else ""
        focus_state = app.board.focus_state
        stream = await app.run_in_scope(frame, None, create_in_scope, status_text.format(name=name))
        if app.board.focus_state == focus_state:  # otherwise, keys intended for another row would act on the new one
            app.board.show_list("streams", RowKey(frame.handle.id, stream.id))
        return stream

    creation = asyncio.ensure_future(create_and_select())
    await asyncio.wait([creation], timeout=_EARLY_ERROR_TIMEOUT)
    has_failed = creation.done() and creation.exception()
    choice = None if has_failed else await pane_handlers.prompt_session(app, frame, name, [])
    stream = await creation
    if choice:
        await pane_handlers.launch_session_choice(app, frame, stream.id, choice)


async def handle_pin(app: BaseApp, frame: ProjectFrame, row: ScopeRow, pinned: bool) -> None:
    job = _dispatch_by_scope(partial(pin_stream, pinned=pinned), partial(lifecycle.pin_project, pinned=pinned))
    await app.run_in_scope(frame, row.id, job)


async def handle_rename(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> None:
    if name := await app.prompt_text(_("Rename '{name}'").format(name=row.label), row.name):
        job = _dispatch_by_scope(partial(rename_stream, name=name), partial(lifecycle.rename_project, name=name))
        await app.run_in_scope(frame, row.id, job)


async def handle_archive(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> None:
    if not row.stream and await _offer_detach(app, frame):
        return
    title = _("Archive '{name}'").format(name=row.label)
    is_confirmed = await app.confirm_action(title, _format_archive_prompt(row), _("Archive it"))
    if is_confirmed and (details := await _archive_with_prompts(app, frame, row, title)) is not None:
        app.show_toast("\n".join([_("Archived '{name}'").format(name=row.label), *details]))
        if not row.stream:
            app.board.project_id = None
            app.board.show_list("projects")


async def handle_restore(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> None:
    status_text = _("Restoring '{name}'…").format(name=row.label)
    await app.run_in_scope(frame, row.id, _dispatch_by_scope(restore_stream, lifecycle.restore_project), status_text)
    app.show_toast(_("Restored '{name}'").format(name=row.label))


async def handle_delete(app: BaseApp, frame: ProjectFrame, row: ScopeRow) -> None:
    if not row.stream and await _offer_detach(app, frame):
        return
    # The dialog lists every checkout, so confirming it is equivalent to `--all-checkouts`.
    summarize = _dispatch_by_scope(
        preview_stream_deletion, lambda p: lifecycle.preview_project_deletion(p, all_checkouts=True).total
    )
    text = _format_delete_prompt(row, await app.run_in_scope(frame, row.id, summarize))
    if not row.stream:
        text = "\n".join([*await _format_checkout_lines(app, frame), text])
    title = _("Delete '{name}'").format(name=row.label)
    if await app.confirm_action(title, text, _("Delete it permanently"), is_destructive=True):
        job = _dispatch_by_scope(delete_stream, partial(lifecycle.delete_project, all_checkouts=True))
        await app.run_in_scope(frame, row.id, job)
        app.show_toast(_("Deleted '{name}'").format(name=row.label))


def _dispatch_by_scope[T](
    for_stream: Callable[[Project, Stream], T], for_project: Callable[[Project], T]
) -> Callable[[Scope], T]:
    return lambda s: for_stream(s.project, s.stream) if s.stream else for_project(s.project)


async def _archive_with_prompts(app: BaseApp, frame: ProjectFrame, row: ScopeRow, title: str) -> list[str] | None:
    """Archive `row`, prompting where the CLI requires an option. Return detail lines, or None if cancelled."""
    status_text, keep_ignored = _("Archiving '{name}'…").format(name=row.label), None
    while True:
        job = _dispatch_by_scope(partial(archive_stream, keep_ignored=keep_ignored), lifecycle.archive_project)
        try:
            result = await app.run_in_scope(frame, row.id, job, status_text)
            return result.describe_files() if isinstance(result, ArchiveResult) else []
        except ConfirmationRequiredError as decision_error:
            keep_label, drop_label = style_span(_("Keep them for a restore")), style_span(_("Drop them"), "red")
            choices = [DialogChoice(True, keep_label), DialogChoice(False, drop_label)]
            if (keep_ignored := await app.show_dialog(Dialog(title, str(decision_error), choices))) is None:
                return None
        except UnsafeOperationError as unsafe_error:
            if blockers := list_non_idle_blockers(
                unsafe_error
            ):  # prompt about an idle session only if nothing else blocks
                raise UnsafeOperationError("archive", row.label, blockers) from None
            confirm_label = _("That session is already closed; archive it")
            if not await app.confirm_action(title, str(unsafe_error), confirm_label, is_destructive=True):
                return None
            await app.run_in_scope(frame, row.id, end_idle_sessions)


async def _prompt_workspace(app: BaseApp) -> str | None:
    choices = [
        DialogChoice(Workspace.WORKTREE, style_span(_("Yes")), _("a separate directory and branch")),
        DialogChoice(Workspace.PENDING, style_span(_("Later")), _("created on first use")),
        DialogChoice(Workspace.SHARED, style_span(_("No")), _("it shares the project directory")),
    ]
    workspace: str | None = await app.show_dialog(Dialog(_("Create a worktree?"), choices=choices))
    return workspace


def _format_archive_prompt(row: ScopeRow) -> str:
    if not row.stream:
        return _("The entire project is hidden from the list. Nothing is removed.")
    if row.stream.workspace == Workspace.WORKTREE:
        return _("Its worktree is removed. Its branch, worklog and plans stay.")
    return _("It is hidden from the list. Its worklog and plans stay.")


def _format_delete_prompt(row: ScopeRow, summary: DeletionSummary) -> str:
    lines = [
        _("This cannot be undone. The code and its branches stay."),
        "",
        _("Worklog entries: {count}").format(count=summary.entry_count),
        _("Plans: {count}").format(count=summary.plan_count),
        _("Session records: {count}").format(count=summary.session_count),
    ]
    if not row.stream:
        lines.append(_("All its streams' records, its hooks and its git config"))
    if summary.preserved_files:
        template = _("Preserved files that have no other copy: {names}")
        lines.append(template.format(names=format_name_list(summary.preserved_files)))
    if summary.caches:
        lines.append(_("Caches: {caches}").format(caches=CacheSummary(summary.caches).format_sizes()))
    return "\n".join(lines)


async def _offer_detach(app: BaseApp, frame: ProjectFrame) -> bool:
    """Offer to detach a copied checkout instead of archiving or deleting. Return whether it is a copy."""

    def find_copy_root(scope: Scope) -> str | None:
        checkout = resolve_copied_worktree(scope.project)
        return checkout.root if is_checkout_copy(checkout) else None

    if not (root := await app.run_in_scope(frame, None, find_copy_root)):
        return False
    template = _("{root} is a copy. Detaching removes its hooks and projects.* config; the project and its notes stay.")
    text = "\n".join([*await _format_checkout_lines(app, frame), "", template.format(root=root)])
    if await app.confirm_action(_("Detach this checkout"), text, _("Detach it"), is_destructive=True):
        await app.run_in_scope(frame, None, lambda s: lifecycle.detach_checkout(resolve_copied_worktree(s.project)))
        # Every action of this board would run in the detached checkout.
        app.exit(message=_("Detached {root}").format(root=root))
    return True


async def _format_checkout_lines(app: BaseApp, frame: ProjectFrame) -> list[str]:
    """Return each checkout's path, which also distinguishes projects with the same name."""
    lines = await app.run_in_scope(frame, None, lambda s: [*map(format_checkout, list_checkouts(s.project))])
    if len(lines) > 1:
        return [_("The project's checkouts, the original first:"), *lines]
    return lines or [frame.handle.root or frame.handle.id]
