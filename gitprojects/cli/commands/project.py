"""The `project` commands."""

from collections.abc import Sequence

import click

from gitprojects.cli.commands.list import list_projects_command
from gitprojects.core.model.project import Project
from gitprojects.core.model.project_lookup import find_project_by_name, get_current_directory
from gitprojects.errors import UsageError
from gitprojects.git.checkout import ID_KEY, read_config
from gitprojects.i18n import _, ngettext
from gitprojects.text import escape_shell_word, flatten_text
from gitprojects.ui import output
from gitprojects.ui.command import SECTION_SETUP, Group, json_option, option, yes_option
from gitprojects.ui.completion import complete_projects
from gitprojects.ui.context import open_read_scope
lazy from gitprojects.cli.deletion_summary import print_count, print_deletion_summary
lazy from gitprojects.core.model.checkouts import format_checkout, is_checkout_copy, list_checkouts, select_checkout
lazy from gitprojects.core.projects import lifecycle

_name_argument = click.argument("name", required=False, shell_complete=complete_projects)
_all_checkouts_option = option(
    "--all-checkouts", is_flag=True, help="Act on the original and every copy of the repository."
)


@click.group("project", cls=Group, help_section=SECTION_SETUP, examples=["project pin", "project archive shop"])
def project_group() -> None:
    """Rename, pin, pause, archive or delete a project.

    Without NAME, each acts on the project of the current directory. In a copy of the repository,
    pause, resume, archive and delete act on that checkout only.
    """


project_group.add_command(list_projects_command)


@project_group.command("rename", examples=['project rename "Web shop"', "project rename shop store"])
@click.argument("names", metavar="[NAME] NEW-NAME", nargs=-1, shell_complete=complete_projects)
def rename_project_command(names: tuple[str, ...]) -> None:
    """Change a project's name. Its id and directory stay."""
    if len(names) not in (1, 2):
        raise UsageError(
            _("specify the new name, in quotes if it has spaces"),
            hint=_("run 'git projects project rename [NAME] NEW-NAME'"),
        )
    project = _resolve_project(names[0] if len(names) == 2 else None)
    old_name = project.name
    lifecycle.rename_project(project, names[-1])
    output.print_lines(flatten_text(f"Renamed '{old_name}' to '{project.name}'"))


@project_group.command("pin", examples=["project pin shop"])
@_name_argument
def pin_project_command(name: str | None) -> None:
    """Keep a project at the top of the list."""
    lifecycle.pin_project(project := _resolve_project(name), True)
    output.print_lines(flatten_text(f"Pinned '{project.name}'"))


@project_group.command("unpin", examples=["project unpin shop"])
@_name_argument
def unpin_project_command(name: str | None) -> None:
    """List a project by its activity again."""
    lifecycle.pin_project(project := _resolve_project(name), False)
    output.print_lines(flatten_text(f"Unpinned '{project.name}'"))


@project_group.command("pause", examples=["project pause"])
@_name_argument
@_all_checkouts_option
def pause_project_command(name: str | None, all_checkouts: bool) -> None:
    """Stop automatic logging and agents' context on this machine."""
    project = _select_checkout(name)
    is_copy_only = lifecycle.pause_project(project, all_checkouts=all_checkouts)
    subject = f"'{project.name}'" + (" in this checkout only" if is_copy_only else "")
    output.print_lines(flatten_text(f"Paused {subject}: commits are not logged, and agents get no context"))


@project_group.command("resume", examples=["project resume"])
@_name_argument
@_all_checkouts_option
def resume_project_command(name: str | None, all_checkouts: bool) -> None:
    """Start automatic logging and agents' context again, from now."""
    project = _select_checkout(name)
    is_copy_only = lifecycle.resume_project(project, all_checkouts=all_checkouts)
    output.print_lines(flatten_text(f"Resumed '{project.name}'" + (" in this checkout only" if is_copy_only else "")))


@project_group.command("archive", examples=["project archive shop"])
@_name_argument
@_all_checkouts_option
@yes_option
@json_option
def archive_project_command(name: str | None, all_checkouts: bool, yes: bool, as_json: bool) -> None:
    """Take a project off the list. Nothing is removed.

    In a copy of the repository, it detaches that checkout instead.
    """
    project = _select_checkout(name)
    if is_checkout_copy(project) and not all_checkouts:
        _confirm_and_detach(project, yes or not output.is_interactive(), as_json, "archive")
        return
    lifecycle.archive_project(project, all_checkouts=all_checkouts)
    checkouts = list_checkouts(project)
    _print_project_result(project, "archived", checkouts, [], as_json, f"Archived '{project.name}'")
    _print_checkouts(checkouts)


@project_group.command("restore", examples=["project restore shop"])
@_name_argument
def restore_project_command(name: str | None) -> None:
    """Put an archived project back on the list."""
    lifecycle.restore_project(project := _resolve_project(name))
    output.print_lines(flatten_text(f"Restored '{project.name}'"))


@project_group.command("detach", examples=["project detach"])
@_name_argument
@yes_option
@json_option
def detach_checkout_command(name: str | None, yes: bool, as_json: bool) -> None:
    """Remove this checkout from a project that has another.

    Its hooks and projects.* config are removed. Its worktrees, and all worklogs and plans, stay.
    """
    _confirm_and_detach(_select_checkout(name, exact=True), yes, as_json, None)


@project_group.command("delete", examples=["project delete shop", "project delete shop --all-checkouts"])
@_name_argument
@_all_checkouts_option
@yes_option
@json_option
def delete_project_command(name: str | None, all_checkouts: bool, yes: bool, as_json: bool) -> None:
    """Delete an archived project's worklogs, plans, hooks and config.

    The code, its branches and its worktrees stay. NAME must be the full name or id. In a copy of
    the repository, it detaches that checkout instead.
    """
    project = _select_checkout(name, exact=True)
    if is_checkout_copy(project) and not all_checkouts:
        _confirm_and_detach(project, yes, as_json, "delete")
        return
    summary = lifecycle.preview_project_deletion(project, all_checkouts=all_checkouts)
    checkouts, title = list_checkouts(project), flatten_text(project.name)
    template = _("Deleting project '{name}' removes its hooks, its git config and {directory}:")
    output.print_stderr(template.format(name=title, directory=project.store.directory))
    print_count(ngettext("{count} stream", "{count} streams", summary.stream_count), summary.stream_count)
    print_deletion_summary(summary.total)
    _print_checkouts(checkouts)
    output.require_confirmation(_("Delete project '{name}'?").format(name=title), yes)
    lifecycle.delete_project(project, all_checkouts=all_checkouts)
    existing_checkouts = [checkout for checkout in checkouts if checkout.is_present]
    message = f"Deleted project '{title}'; its code and branches are untouched"
    _print_project_result(project, "deleted", existing_checkouts, summary.worktrees, as_json, message)
    _print_worktrees(summary.worktrees)


def _resolve_project(name: str | None, *, exact: bool = False) -> Project:
    option_value = click.get_current_context().meta.get("scope.project")
    name = option_value if name is None else name
    return open_read_scope().project if name is None else find_project_by_name(name, exact=exact)


def _select_checkout(name: str | None, *, exact: bool = False) -> Project:
    """Return the project `name` at the current checkout, which may be a copy of its repository."""
    return select_checkout(_resolve_project(name, exact=exact), get_current_directory())


def _confirm_and_detach(checkout: Project, yes: bool, as_json: bool, subcommand: str | None) -> None:
    """Detach `checkout` after confirmation. `subcommand` is the one invoked in a copy, or None for `detach`."""
    lifecycle.require_detachable(checkout)
    root, name = checkout.require_root(), checkout.name
    config = {key: value for key, value in read_config(root).local.items() if key.startswith("projects.")}
    if checkout.is_detached and ID_KEY not in config:
        message = f"{root} is already detached from '{name}'; nothing was changed"
        _print_project_result(checkout, "unchanged", [], [], as_json, message)
    else:
        worktrees = lifecycle.list_existing_worktrees(checkout)
        _print_checkouts(list_checkouts(checkout))
        heading = _("Detaching {root} removes its hooks and this git config:").format(root=root)
        output.print_stderr(flatten_text(heading))
        for key, value in config.items():
            output.print_stderr("  " + flatten_text(f"{key}={value}"))
        output.require_confirmation(
            _("Detach this checkout from project '{name}'?").format(name=flatten_text(name)), yes
        )
        lifecycle.detach_checkout(checkout)
        message = f"Detached {root} from '{name}'; the project and its notes are unchanged"
        _print_project_result(checkout, "detached", [checkout], worktrees, as_json, message)
        _print_worktrees(worktrees)
        template = _("to undo this, run 'git config projects.id {id}' and 'git projects init'")
        output.print_hint(template.format(id=escape_shell_word(checkout.id)))
    if subcommand:
        template = _("for the whole project, run 'git projects project {subcommand} {id} --all-checkouts'")
        output.print_hint(template.format(subcommand=subcommand, id=escape_shell_word(checkout.id)))


def _print_checkouts(checkouts: Sequence[Project]) -> None:
    if len(checkouts) > 1:
        output.print_stderr(_("The project's checkouts, the original first:"))
        for checkout in checkouts:
            output.print_stderr(f"  {flatten_text(format_checkout(checkout))}")


def _print_worktrees(paths: Sequence[str]) -> None:
    for path in map(flatten_text, paths):
        output.print_stderr(_("The worktree {path} stays, as an ordinary git worktree").format(path=path))


def _print_project_result(
    project: Project, action: str, checkouts: Sequence[Project], worktrees: Sequence[str], as_json: bool, message: str
) -> None:
    """Print `message`, or JSON with the `checkouts` that `action` changed and the released `worktrees`."""
    if as_json:
        roots = [checkout.root for checkout in checkouts]
        output.print_json({**project.to_json(), "action": action, "checkouts": roots, "worktrees": worktrees})
    else:
        output.print_lines(flatten_text(message))
