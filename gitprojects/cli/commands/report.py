"""The `report` command and its Markdown output."""

import re
from collections.abc import Iterator, Sequence

import click

from gitprojects import clock
from gitprojects.cli.scopes import iter_requested_scopes
from gitprojects.core.worklog.read import parse_since_time, parse_until_time
from gitprojects.store.entry import Entry
from gitprojects.text import flatten_text
from gitprojects.ui.command import SECTION_RECORDS, Command, json_option, option
from gitprojects.ui.entries import get_short_id
from gitprojects.ui.output import print_json, print_paged
lazy from gitprojects.core.report import ReportSection, build_report

# An underscore inside a word, as in an identifier, is not markup.
_MARKUP = re.compile(r"[\\`*\[\]<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#>+-]|(?<=\d)[.)](?= )")


@click.command(
    "report",
    cls=Command,
    help_section=SECTION_RECORDS,
    examples=["report --since yesterday --all-projects", "report --stream add-auth --since 1.month"],
)
@option("--since", metavar="WHEN", default="1.week", help="From when; 1.week by default.")
@option("--until", metavar="WHEN", help="Up to when; a date includes that entire day.")
@option("--all-projects", is_flag=True, help="Cover every project.")
@json_option
def show_report_command(since: str, until: str | None, all_projects: bool, as_json: bool) -> None:
    """Write Markdown for a stand-up or a pull request.

    Lists tasks finished, decisions, blockers and commits, by stream. --stream or --no-stream
    narrows it to one scope.
    """
    start, end = parse_since_time(since), None if until is None else parse_until_time(until)
    sections = build_report(iter_requested_scopes(all_projects), start, end)
    if as_json:
        print_json(section.to_json() for section in sections)
    else:
        print_paged(_format_report(sections, start, end))


def _format_report(sections: Sequence[ReportSection], since: str, until: str | None) -> Iterator[str]:
    end_time = clock.parse_iso(until) - 0.001 if until else clock.get_time()
    yield f"# Work from {_format_date(clock.parse_iso(since))} to {_format_date(end_time)}"
    if not sections:
        yield from ("", "Nothing was logged.")
    for section in sections:
        stream = section.scope.stream.name if section.scope.stream else section.stream
        yield ""
        yield "## " + " / ".join(map(_escape_markdown, filter(None, (section.scope.project.name, stream))))
        items_by_title = {
            "Tasks finished": [_format_task(entry) for entry in section.tasks],
            "Decisions": [_format_with_field(entry, "reason") for entry in section.decisions],
            "Blockers": [
                _format_with_field(e, "blocker")
                + (" (open)" if e.id in section.open_blocker_ids else " (past)")
                + f" {_escape_markdown(e.id)}"
                for e in section.blockers
            ],
            "Commits": [f"{_escape_markdown(get_short_id(e))} {_escape_markdown(e.summary)}" for e in section.commits],
        }
        for title, items in items_by_title.items():
            if items:
                yield from ("", f"### {title}", "", *(f"- {item}" for item in items))


def _format_task(entry: Entry) -> str:
    task = entry.get("task")
    has_task_prefix = not task or f"{entry.summary} ".startswith(f"{task} ")
    return _escape_markdown(entry.summary if has_task_prefix else f"{task} {entry.summary}")


def _format_with_field(entry: Entry, field: str) -> str:
    return " — ".join(map(_escape_markdown, filter(None, (entry.summary, entry.get(field)))))


def _escape_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", flatten_text(text))


def _format_date(timestamp: float) -> str:
    return clock.format_local(timestamp, "%Y-%m-%d")
