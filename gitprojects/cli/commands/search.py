"""The `search` command."""

from collections.abc import Iterator, Sequence

import click

from gitprojects.cli.scopes import iter_requested_scopes
from gitprojects.core.model.labels import format_relative_time
from gitprojects.core.search import DEFAULT_LIMIT, SearchHit, search_documents
from gitprojects.i18n import _
from gitprojects.store.entry import Entry
from gitprojects.text import flatten_text
from gitprojects.ui.command import SECTION_RECORDS, Command, CountType, json_option, option
from gitprojects.ui.entries import format_entry_type, get_short_id
from gitprojects.ui.output import print_hint, print_json, print_paged, print_stderr, style_text


@click.command(
    "search",
    cls=Command,
    help_section=SECTION_RECORDS,
    examples=["search refresh token", "search '\"rate limit\"' --all-projects", "search -- --force"],
)
@click.argument("terms", metavar="TEXT", nargs=-1, required=True)
@option("--all-projects", is_flag=True, help="Search every project.")
@option(
    "-n",
    "--max-count",
    "limit",
    metavar="N",
    type=CountType(),
    default=DEFAULT_LIMIT,
    help=f"At most this many; {DEFAULT_LIMIT} by default.",
)
@json_option
def search_worklog_command(terms: tuple[str, ...], all_projects: bool, limit: int, as_json: bool) -> None:
    """Search the entries and plans of a project and all its streams.

    Finds what contains every word, or any part of one, in any letter case, best first. Double quotes
    keep words together; nothing else is syntax. --stream or --no-stream narrows it to one scope.
    """
    hits = search_documents(iter_requested_scopes(all_projects), " ".join(terms), limit=limit + 1)
    if as_json:
        print_json(hit.to_json() for hit in hits[:limit])
    elif hits:
        print_paged(_format_hits(hits[:limit], all_projects))
    else:
        print_stderr(_("Nothing matches"))
    if len(hits) > limit:
        print_hint(_("these are the best {count}; add a word, or ask for more with -n").format(count=limit))


def _format_hits(hits: Sequence[SearchHit], show_project: bool) -> Iterator[str]:
    for hit in hits:
        name = get_short_id(hit.document) if isinstance(hit.document, Entry) else hit.document.id
        scope_name = "/".join(filter(None, (hit.project.name if show_project else None, hit.document.stream)))
        context = ", ".join(filter(None, (flatten_text(scope_name), format_relative_time(hit.time))))
        prefix = f"{style_text(name, 'yellow')} {format_entry_type(hit.type, 8)}"
        yield f"{prefix} {flatten_text(hit.summary)} {style_text(f'({context})', dim=True)}"
        if hit.excerpt:
            yield f"    {flatten_text(hit.excerpt)}"
