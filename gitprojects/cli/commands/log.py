"""The `log` commands."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import click

from gitprojects.core.model import settings
from gitprojects.core.worklog.read import (
    NO_FILTER,
    LogFilter,
    find_entry,
    list_latest_entries,
    list_open_blockers,
    read_log,
)
from gitprojects.errors import UsageError
from gitprojects.i18n import _
from gitprojects.store.entry import ENTRY_TYPES, MANUAL_ENTRY_TYPES, Entry
from gitprojects.text import flatten_text
from gitprojects.ui import output
from gitprojects.ui.command import SECTION_RECORDS, CountType, Group, all_option, json_option, option, yes_option
from gitprojects.ui.completion import build_completer, complete_paths
from gitprojects.ui.context import open_read_scope, open_write_scope
from gitprojects.ui.entries import format_blocker, format_entry_full, format_entry_oneline
from gitprojects.ui.usage import TranslatedChoice
lazy from gitprojects.core.blockers import find_remaining_blockers, find_resolved_blockers
lazy from gitprojects.core.manual_entries import add_entry
lazy from gitprojects.core.model.plan import find_plan, list_plans
lazy from gitprojects.core.worklog.gaps import Gap, format_time_shift, insert_gaps
lazy from gitprojects.core.worklog.paths import resolve_path_argument
lazy from gitprojects.core.worklog.remove import find_entries_to_remove, remove_entry, warn_if_synced

_MAX_UNPAGED_ENTRIES = 50
_MAX_BLOCKERS = 20
# In the order in which an entry stores them.
_ALL_OPEN_BLOCKERS = LogFilter(all_scopes=True, open_only=True)


_complete_plans = build_completer(lambda scope: [(plan.id, plan.title) for plan in list_plans(scope)])
_complete_entries = build_completer(lambda scope: [(e.id, e.summary) for e in list_latest_entries(scope, 30)])
_complete_blockers = build_completer(lambda scope: [(e.id, e.blocker_text) for e in list_open_blockers(scope, None)])


@click.group(
    "log",
    cls=Group,
    help_section=SECTION_RECORDS,
    invoke_without_command=True,
    examples=["log", "log --all --oneline --since yesterday", "log --type decision -n 5"],
)
@option(
    "--type",
    "types",
    metavar="TYPE",
    multiple=True,
    type=TranslatedChoice(ENTRY_TYPES, case_sensitive=False),
    help=f"Only this type; may be repeated. One of {', '.join(ENTRY_TYPES)}.",
)
@option("--since", metavar="WHEN", help="From a date, today, yesterday or 2.weeks ago.")
@option("--until", metavar="WHEN", help="Up to then; a date includes that entire day.")
@option("--plan", metavar="PLAN", shell_complete=_complete_plans, help="Only those linked to this plan.")
@option("--task", metavar="ID", help="Only those linked to this task.")
@option("--open", "open_only", is_flag=True, help="Only the blockers that are open.")
@all_option("all_scopes", "The project and all its streams.")
@option("-n", "--max-count", "limit", metavar="N", type=CountType(0), help="At most this many.")
@option("--oneline", is_flag=True, help="One line for each entry.")
@json_option
def log_group(
    limit: int | None,
    oneline: bool,
    as_json: bool,
    types: tuple[str, ...],
    since: str | None,
    until: str | None,
    plan: str | None,
    task: str | None,
    all_scopes: bool,
    open_only: bool,
) -> None:
    """Read and write the worklog.

    Shows this scope's entries, newest first. With no pager, no filter and no -n, it stops after
    the latest 50.
    """
    entry_filter = LogFilter(
        types=types, since=since, until=until, plan=plan, task=task, all_scopes=all_scopes, open_only=open_only
    )
    if subcommand := click.get_current_context().invoked_subcommand:
        if entry_filter != NO_FILTER or limit is not None or oneline or as_json:
            raise UsageError(
                _("the options of 'log' do not apply to 'log {subcommand}'").format(subcommand=subcommand),
                hint=_("put its own options after '{subcommand}'").format(subcommand=subcommand),
            )
        return
    scope = open_read_scope()
    entries = read_log(scope, entry_filter, limit)
    if as_json:
        output.print_json(entry.to_json() for entry in entries)
        return
    is_filtered = entry_filter.is_sparse or entry_filter.since or entry_filter.until
    if not (first_entry := next(entries, None)):
        if limit != 0:
            output.print_stderr(_("Nothing matches") if is_filtered else _("Nothing is logged here yet"))
        return
    entries = chain([first_entry], entries)
    is_truncated = limit is None and not is_filtered and not output.has_pager()
    visible_entries = islice(entries, _MAX_UNPAGED_ENTRIES) if is_truncated else entries
    gap_threshold = scope.project.settings.get(settings.GAP)
    items = visible_entries if entry_filter.is_sparse else insert_gaps(visible_entries, gap_threshold)
    output.print_paged(_format_log(items, None if entry_filter.all_scopes else scope.id, oneline))
    if is_truncated and next(entries, None):
        output.print_hint(
            _("these are the latest {count}; -n, --since or --json give more").format(count=_MAX_UNPAGED_ENTRIES)
        )


@log_group.command(
    "add",
    examples=[
        'log add decision "Use JWT" --reason "No server state"',
        'log add stuck "Cannot deploy" --blocker "No key for staging" --next "Ask ops"',
        'log add progress "Got the staging key" --resolves 3f9a1c2',
    ],
)
@click.argument("entry_type", metavar="TYPE", type=TranslatedChoice(MANUAL_ENTRY_TYPES, case_sensitive=False))
@click.argument("summary")
@option("--reason", help="Why; a decision needs it.")
@option("--lesson", help="What to do next time; a mistake needs it.")
@option("--blocker", help="What is in the way; stuck needs it.")
@option(
    "--resolves",
    metavar="ID",
    multiple=True,
    shell_complete=_complete_blockers,
    help="Close this blocker; may be repeated.",
)
@option("--next", "next_step", help="The next step.")
@option("--result", help="How it ended.")
@option("--task", metavar="ID", help="The task it belongs to.")
@option("--plan", metavar="PLAN", shell_complete=_complete_plans, help="Its plan, if not the current one.")
@option(
    "--path",
    "paths",
    multiple=True,
    metavar="PATH",
    shell_complete=complete_paths,
    help="A file it concerns; may be repeated.",
)
@option("--project-impact", is_flag=True, help="Copy it into the project's log as well.")
@option("--body", default="", help="Longer text, in Markdown.")
@json_option
def add_entry_command(
    entry_type: str,
    summary: str,
    plan: str | None,
    paths: tuple[str, ...],
    body: str,
    as_json: bool,
    reason: str | None,
    lesson: str | None,
    blocker: str | None,
    resolves: tuple[str, ...],
    next_step: str | None,
    result: str | None,
    task: str | None,
    project_impact: bool,
) -> None:
    """Log what happened.

    TYPE is start, progress, decision, mistake, stuck, finish, next or note.

    A stuck entry opens a blocker. It is closed by --resolves, by finishing its --task, or by a
    finish entry.
    """
    scope = open_write_scope()
    fields = {
        "reason": reason,
        "lesson": lesson,
        "blocker": blocker,
        "resolves": resolves,
        "next": next_step,
        "result": result,
        "task": task,
        "project_impact": project_impact,
        "plan": plan and find_plan(scope, plan).id,
        "files": [resolve_path_argument(scope, path) for path in paths],
    }
    entry = add_entry(scope, entry_type, summary, fields, body=body)
    remaining_blockers = find_remaining_blockers(scope, entry, _MAX_BLOCKERS + 1)
    if as_json:
        blockers = [blocker.to_json() for blocker in remaining_blockers[:_MAX_BLOCKERS]]
        output.print_json(entry.to_json() | ({"open_blockers": blockers} if blockers else {}))
        return
    output.print_lines(f"[{flatten_text(scope.name)} {entry.id}] {entry_type}: {flatten_text(summary)}")
    _print_blockers(_("Resolved blockers:"), find_resolved_blockers(scope, entry))
    _print_blockers(_("Open blockers:"), remaining_blockers[:_MAX_BLOCKERS])
    if len(remaining_blockers) > _MAX_BLOCKERS:
        output.print_lines("  " + _("and more: see 'git projects log --open'"))
    if remaining_blockers:
        output.print_hint(_("to close one, add --resolves ID to the entry that resolves it"))


def _print_blockers(title: str, blockers: list[Entry]) -> None:
    if blockers:
        max_width = output.get_output_width() - 2
        output.print_lines(title, *(f"  {format_blocker(entry, max_width)}" for entry in blockers))


@log_group.command("show", examples=["log show 3f9a1c2"])
@click.argument("name", metavar="ID", shell_complete=_complete_entries)
@json_option
def show_entry_command(name: str, as_json: bool) -> None:
    """Show one entry in full, by its id or its commit's hash."""
    scope = open_read_scope()
    entry = find_entry(scope, name)
    if as_json:
        output.print_json(entry.to_json())
    else:
        output.print_paged(format_entry_full(entry, None, verbose=True))


@log_group.command("remove", examples=["log remove 3f9a1c2b7d40"])
@click.argument("name", metavar="ID", shell_complete=_complete_entries)
@yes_option
def remove_entry_command(name: str, yes: bool) -> None:
    """Remove an entry permanently, such as one with a pasted secret.

    Its rollup and its traces in the index go too. Only the id stays, so that no catch-up, import
    or sync brings it back.
    """
    scope = open_read_scope()
    if target_entries := find_entries_to_remove(scope, name):
        # The summary may be the secret, so it is not repeated.
        target = target_entries[-1]
        prompt = _("Remove the {type} entry {id} permanently?").format(type=target.type, id=target.id)
        output.require_confirmation(prompt, yes)
    open_ids = {entry.id for entry in read_log(scope, _ALL_OPEN_BLOCKERS)}
    removal = remove_entry(scope, name)
    ids = " and ".join(entry.id for entry in reversed(removal.entries))
    output.print_stderr(
        _("Removed {ids}").format(ids=ids) if ids else _("Entry {name} was already removed").format(name=name)
    )
    reopened_blockers = [entry for entry in read_log(scope, _ALL_OPEN_BLOCKERS) if entry.id not in open_ids]
    _print_blockers(_("Reopened blockers:"), reopened_blockers)
    warn_if_synced(removal)


def _format_log(items: Iterable[Entry | Gap], current_stream_id: str | None, oneline: bool) -> Iterator[str]:
    for index, item in enumerate(items):
        if index and not oneline:
            yield ""
        if isinstance(item, Gap):
            yield output.style_text(format_time_shift(*item), dim=True)
        elif oneline:
            yield format_entry_oneline(item, current_stream_id)
        else:
            yield from format_entry_full(item, current_stream_id)
