"""The `plan` commands."""

import sys

import click

from gitprojects import files
from gitprojects.cli.commands import plan_formatting
from gitprojects.core.model.plan import (
    ACTIVE,
    ARCHIVED,
    PLAN_STATUSES,
    Plan,
    find_plan,
    get_current_plan,
    list_plans,
    read_plan,
)
from gitprojects.errors import CommandHint, UsageError
from gitprojects.i18n import _
from gitprojects.store import frontmatter
from gitprojects.store.store import MAX_DOCUMENT_BYTES
from gitprojects.ui.command import SECTION_RECORDS, Group, all_option, json_option, option, yes_option
from gitprojects.ui.completion import build_completer, complete_paths
from gitprojects.ui.context import open_read_scope, open_write_scope
from gitprojects.ui.entries import indent_lines
from gitprojects.ui.output import print_hint, print_json, print_lines, print_paged, print_stderr, require_confirmation
lazy from gitprojects.core.plans import edit, history
lazy from gitprojects.core.plans.remove import preview_plan_removal, remove_plan
lazy from gitprojects.core.worklog.read import list_plan_entries
lazy from gitprojects.core.worklog.remove import warn_if_synced
lazy from gitprojects.ui.editor import edit_draft, edit_plan_in_editor

_complete_plans = build_completer(lambda scope: [(plan.id, plan.title) for plan in list_plans(scope, PLAN_STATUSES)])
_plan_argument = click.argument("name", metavar="[PLAN]", required=False, shell_complete=_complete_plans)
_file_option = option(
    "-F", "--file", metavar="FILE", shell_complete=complete_paths, help="Read the body from this file; - is stdin."
)


@click.group("plan", cls=Group, help_section=SECTION_RECORDS, examples=['plan create "Add auth" --select'])
def plan_group() -> None:
    """Record the intended approach, and keep every revision.

    A PLAN is named by id, title, path or unique prefix. With no name, it is the current plan,
    else the only active one.
    """


@plan_group.command("create", examples=['plan create "Add auth" --select', 'plan create "Add auth" -F plan.md'])
@click.argument("title")
@_file_option
@option("--select", is_flag=True, help="Make it the current plan.")
@json_option
def create_plan_command(title: str, file: str | None, select: bool, as_json: bool) -> None:
    """Create a plan from a file, from stdin or in git's editor."""
    edit.check_title(title)
    body = _read_plan_body(file)
    scope = open_write_scope()
    if body is None:
        with edit_draft(scope.store, "new-plan", edit.PLAN_TEMPLATE) as edited_body:
            plan = edit.create_plan(scope, title, edited_body, select=select)
    else:
        plan = edit.create_plan(scope, title, body, select=select)
    if as_json:
        print_json(plan.to_json())
    else:
        print_lines(f"Created plan {plan.id}" + (" and made it current" if select else ""))
        if not select and not scope.current_plan_id:
            print_hint(CommandHint(_("link new entries to it with {command}"), f"plan current {plan.id}"))


@plan_group.command("list", examples=["plan list --all"])
@all_option("include_all", "Archived plans too.")
@option("--archived", is_flag=True, help="Only archived plans.")
@json_option
def list_plans_command(archived: bool, include_all: bool, as_json: bool) -> None:
    """List this scope's plans; * marks the current one."""
    statuses = PLAN_STATUSES if include_all else (ARCHIVED if archived else ACTIVE,)
    plans = list_plans(open_read_scope(), statuses)
    if as_json:
        print_json([plan.to_json() for plan in plans])
    elif plans:
        print_lines(*plan_formatting.format_plan_list(plans))
    else:
        empty_message = _("No archived plans") if archived else _("No active plans")
        print_stderr(_("No active or archived plans") if include_all else empty_message)
        if ACTIVE in statuses:
            print_hint(CommandHint(_("write one with {command}"), "plan create TITLE"))


@plan_group.command("show", examples=["plan show", "plan show add-auth --json"])
@_plan_argument
@json_option
def show_plan_command(name: str | None, as_json: bool) -> None:
    """Show a plan with its eight latest entries."""
    scope = open_read_scope()
    plan = find_plan(scope, name)
    text, entries = read_plan(scope, plan), list_plan_entries(scope, plan.id)
    if as_json:
        content = {"body": text.body, "version": text.version}
        print_json({**plan.to_json(), **content, "entries": [e.to_json() for e in entries]})
    else:
        print_paged(plan_formatting.format_plan_details(plan, text.body, entries))


@plan_group.command("current", examples=["plan current", "plan current add-auth", "plan current --clear"])
@_plan_argument
@option("--clear", is_flag=True, help="Leave no plan current.")
@json_option
def select_plan_command(name: str | None, clear: bool, as_json: bool) -> None:
    """Show, set or clear the plan that new entries are linked to."""
    if clear and name is not None:
        raise UsageError(_("a plan and --clear exclude each other"), hint=_("give one of them"))
    scope = open_read_scope()
    plan = edit.select_plan(scope, name) if clear or name is not None else get_current_plan(scope)
    if as_json:
        print_json(plan.to_json() if plan else None)
    elif plan:
        print_lines(*plan_formatting.format_plan_list([plan]))
    else:
        print_stderr(_("No plan is current"))
        if not clear:
            print_hint(CommandHint(_("choose one with {command}"), "plan current PLAN"))


@plan_group.command("update", examples=['plan update -F plan.md --reason "Sessions do not scale"'])
@_plan_argument
@_file_option
@option("--title", help="A new title; the id stays.")
@option("--reason", required=True, help="Why the approach changed.")
@option(
    "--if-version",
    "version",
    metavar="VERSION",
    help="Fail if the plan has changed since 'plan show --json' gave this version.",
)
@json_option
def update_plan_command(
    name: str | None, file: str | None, title: str | None, reason: str, version: str | None, as_json: bool
) -> None:
    """Replace a plan's body or title, and log why."""
    scope = open_read_scope()
    plan = find_plan(scope, name)
    old_version = read_plan(scope, plan).version  # read first, since stdin may block
    body = _read_plan_body(file)
    plan = edit.update_plan(scope, plan.id, reason=reason, body=body, title=title, version=version or old_version)
    _print_update_result(plan, read_plan(scope, plan).version != old_version, as_json)


@plan_group.command("edit", examples=['plan edit --reason "Split phase 2"'])
@_plan_argument
@option("--reason", default="Edited in the editor", help="Why the approach changed.")
def edit_plan_command(name: str | None, reason: str) -> None:
    """Change a plan in git's editor, and log why."""
    edit.check_reason(reason)
    scope = open_read_scope()
    plan = find_plan(scope, name)
    _print_update_result(plan, edit_plan_in_editor(scope, plan, reason), as_json=False)


@plan_group.command("history", examples=["plan history", "plan history --diff 1..3", "plan history --restore 2"])
@_plan_argument
@option("--show", metavar="N", help="Print revision N.")
@option("--diff", metavar="N[..M]", help="What revision N changed, or from N to M.")
@option("--restore", metavar="N", help="Make revision N the newest again.")
@option("--reason", help="Why it is restored.")
@json_option
def show_history_command(
    name: str | None, show: str | None, diff: str | None, restore: str | None, reason: str | None, as_json: bool
) -> None:
    """List, show, compare and restore a plan's revisions."""
    if [show, diff, restore].count(None) < 2:
        raise UsageError(_("--show, --diff and --restore exclude each other"), hint=_("give one of them"))
    scope = open_read_scope()
    revisions = history.list_plan_revisions(scope, name)
    json_result: object
    if restore is not None:
        plan = history.restore_revision(scope, history.resolve_plan_revision(revisions, restore), reason)
        json_result, lines = plan.to_json(), [f"Restored revision {restore} of plan {plan.id}"]
    elif show is not None:
        revision = history.resolve_plan_revision(revisions, show)
        body = history.read_revision_document(scope, revision).body
        json_result, lines = {**revision.to_json(), "body": body}, indent_lines(body, "")
    elif diff is not None:
        changes = history.diff_revisions(scope, *history.resolve_revision_range(revisions, diff))
        json_result, lines = {"diff": "\n".join(changes)}, plan_formatting.format_plan_diff(changes)
    else:
        json_result = [revision.to_json() for revision in reversed(revisions)]
        lines = plan_formatting.format_plan_history(revisions)
    if as_json:
        print_json(json_result)
    else:
        print_paged(lines)


@plan_group.command("archive", examples=['plan archive --result "Shipped in 2.4"'])
@_plan_argument
@option("--result", help="How the work ended; added to the plan as completion notes.")
@json_option
def archive_plan_command(name: str | None, result: str | None, as_json: bool) -> None:
    """Archive a finished plan."""
    plan = edit.archive_plan(open_read_scope(), name, result)
    if as_json:
        print_json(plan.to_json())
    else:
        print_lines(f"Archived plan {plan.id}")


@plan_group.command("remove", examples=["plan remove 2027-01-04-add-auth"])
@click.argument("name", metavar="PLAN", shell_complete=_complete_plans)
@yes_option
@json_option
def remove_plan_command(name: str, yes: bool, as_json: bool) -> None:
    """Remove a plan permanently, such as one with a pasted secret.

    Its revisions, its traces in the index and the entries that plan commands logged for it are
    removed too. Only a hash remains, so that no import or sync restores it. PLAN is a full id or
    title, or a path; a plan whose file is deleted or broken needs its id.
    """
    scope = open_read_scope()
    preview = preview_plan_removal(scope, name)
    require_confirmation(f"{preview.format_prompt()} {preview.format_counts()}", yes)
    removal = remove_plan(scope, preview.id)
    if as_json:
        print_json(removal.to_json())
    else:
        print_lines(f"Removed plan {removal.id}")
    warn_if_synced(removal)


def _print_update_result(plan: Plan, has_changed: bool, as_json: bool) -> None:
    if as_json:
        print_json(plan.to_json())
    else:
        print_lines(f"Updated plan {plan.id}" if has_changed else f"Plan {plan.id} is unchanged")


def _read_plan_body(file: str | None) -> str | None:
    """Return the text of `file`, else of piped stdin, else None."""
    if file is not None:
        return edit.check_plan_text(_read_input_file(file))
    stdin_text = "" if sys.stdin.isatty() else _read_input_file("-")
    return edit.check_plan_text(stdin_text) if stdin_text else None


def _read_input_file(file: str) -> str:
    with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as source:
        data = source.read(MAX_DOCUMENT_BYTES + 1)
    if len(data) > MAX_DOCUMENT_BYTES:
        raise files.SizeLimitError(_("the plan"), MAX_DOCUMENT_BYTES)
    return frontmatter.decode_document(data, "stdin" if file == "-" else file)
