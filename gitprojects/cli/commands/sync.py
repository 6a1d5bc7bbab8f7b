"""The `sync` command."""

import sys
from functools import partial

import click

from gitprojects import notices
from gitprojects.core.model.names import format_name_list
from gitprojects.errors import ProjectsError, UsageError
from gitprojects.i18n import _, ngettext
from gitprojects.store.entry import Entry
from gitprojects.text import escape_controls, escape_shell_word, flatten_text, truncate_text
from gitprojects.ui import output
from gitprojects.ui.command import SECTION_SETUP, Command, json_option, option, yes_option
from gitprojects.ui.context import resolve_requested_scope
lazy from gitprojects.core.sync.run import SyncRequest, sync_project
lazy from gitprojects.core.sync.summary import SyncSummary


@click.command(
    "sync",
    cls=Command,
    help_section=SECTION_SETUP,
    examples=["sync origin", "sync git@example.com:me/notes.git --dry-run", "sync"],
)
@click.argument("remote", required=False)
@option("-n", "--dry-run", is_flag=True, help="Show what would be sent and received.")
@option("--join", metavar="ID", help="Join the remote project with this id.")
@option("--new", is_flag=True, help="Join none of the remote's projects.")
@yes_option
@json_option
def sync_project_command(
    remote: str | None, dry_run: bool, join: str | None, new: bool, yes: bool, as_json: bool
) -> None:
    """Exchange streams, plans and worklogs through a git remote.

    REMOTE is a remote's name, a URL or a path, and is remembered. The notes live under
    refs/projects/ there: no branch appears and a clone does not fetch them, but anyone who can
    read the remote can read them. Nothing is ever synced unless you run this.
    """
    if new and join:
        raise UsageError(_("--join and --new exclude each other"), hint=_("give one of them"))
    project = resolve_requested_scope().project
    choose_project = (lambda *_: None) if new else partial(_choose_remote_project, yes=yes or dry_run)
    confirm_push = partial(_confirm_first_push, yes=yes)
    request = SyncRequest(remote, choose_project, confirm_push, join, dry_run, sys.stderr.isatty())
    result = sync_project(project, request)
    if as_json:
        output.print_json(result.to_json())
        return
    received_template = _("Would receive {amount}") if dry_run else _("Received {amount}")
    sent_template = _("Would send {amount}") if dry_run else _("Sent {amount}")
    output.print_lines(
        flatten_text(_("Project {id} at {address}").format(id=result.project_id, address=result.address)),
        received_template.format(amount=_format_counts(result.received)),
        sent_template.format(amount=_format_counts(result.sent)),
    )
    for path in map(project.store.get_path, result.conflicts):
        output.print_lines(escape_controls(_("Both versions are kept in {path}").format(path=path)))
    if result.conflicts:
        output.print_hint(_("edit each file to keep what you want, then sync again"))


def _choose_remote_project(related_ids: list[str], is_confirmed: bool, yes: bool) -> str | None:
    ids = format_name_list(related_ids)
    message = (
        _("the remote has notes on this repository under another id: {ids}").format(ids=ids)
        if is_confirmed
        else _("with no root commit to compare, this could be the remote's {ids}").format(ids=ids)
    )
    id_argument = escape_shell_word(related_ids[0]) if len(related_ids) == 1 else "ID"
    join_hint = _("join with '--join {id}'").format(id=id_argument)
    if yes and not is_confirmed:
        output.print_stderr(notices.format_warning(message))
        output.print_hint(_("it stays separate; if it is the same, {join}").format(join=join_hint))
        return None
    if yes and len(related_ids) == 1:
        return related_ids[0]
    if not output.is_interactive():
        raise ProjectsError(message, hint=_("{join}, or keep this project separate with --new").format(join=join_hint))
    output.print_stderr(notices.format_warning(message))
    choices = click.Choice([*related_ids, "none"])
    default = related_ids[0] if is_confirmed and len(related_ids) == 1 else None
    selection: str = click.prompt(_("Join which"), type=choices, default=default, err=True)
    return None if selection == "none" else selection


def _confirm_first_push(address: str, summary: SyncSummary, latest_entries: list[Entry], yes: bool) -> None:
    amount = _format_counts(summary)
    output.print_stderr(_("The first push to {address} sends {amount}.").format(address=address, amount=amount))
    for entry in latest_entries:
        files = f" ({', '.join(entry.fields['files'][:5])})" if entry.fields.get("files") else ""
        line = flatten_text(f"{entry.type}: {entry.summary}{files}")
        output.print_stderr("  " + truncate_text(line, output.get_output_width() - 2))
    if (omitted_count := summary.count_by_kind()["entries"] - len(latest_entries)) > 0:
        output.print_stderr("  " + _("and {count} more").format(count=omitted_count))
    output.print_stderr(
        _(
            "That includes the subjects and file names of commits that you have not pushed.\n"
            "Anyone who can read the remote can read all of it."
        )
    )
    try:
        output.require_confirmation(_("Send it?"), yes)
    except ProjectsError:
        raise ProjectsError(
            _("nothing was sent; any changes from the remote were merged"), hint=_("send it with --yes")
        ) from None


def _format_counts(summary: SyncSummary) -> str:
    counts = summary.count_by_kind()
    templates = {
        "project": _("the project's record"),
        "streams": ngettext("{count} stream", "{count} streams", counts["streams"]),
        "plans": ngettext("{count} plan", "{count} plans", counts["plans"]),
        "revisions": ngettext("{count} plan revision", "{count} plan revisions", counts["revisions"]),
        "entries": ngettext("{count} entry", "{count} entries", counts["entries"]),
        "removals": ngettext("{count} removal", "{count} removals", counts["removals"]),
        "tombstones": ngettext(
            "{count} id of a removed record", "{count} ids of removed records", counts["tombstones"]
        ),
    }
    parts = [templates[kind].format(count=count) for kind, count in counts.items() if count]
    return ", ".join(parts) or _("nothing")
