"""The `why` command."""

from collections.abc import Iterator

import click

from gitprojects import clock
from gitprojects.core.model.labels import format_relative_time
from gitprojects.store.entry import Entry
from gitprojects.text import escape_shell_word, flatten_text
from gitprojects.ui.command import SECTION_RECORDS, Command, json_option
from gitprojects.ui.completion import complete_paths
from gitprojects.ui.context import open_read_scope
from gitprojects.ui.entries import format_entry_type, get_short_id, indent_lines
from gitprojects.ui.output import print_json, print_paged, style_text
lazy from gitprojects.core.manual_entries import REQUIRED_FIELDS
lazy from gitprojects.core.why.explanation import PlanSnapshot, WhyResult, explain_target

_MAX_PLAN_LINES = 20
_LINK_HEADINGS = frozendict(
    {
        "hash": "Logged as:",
        "merge": "Merged from:",
        "content": "Merged from (matched by content):",
        "message": "Merged from (matched by message):",
    }
)


@click.command("why", cls=Command, help_section=SECTION_RECORDS, examples=["why src/auth.py:42", "why HEAD~3"])
@click.argument("target", metavar="REV|PATH[:LINE]", shell_complete=complete_paths)
@json_option
def explain_origin_command(target: str, as_json: bool) -> None:
    """Explain a line, a file or a commit from the worklog.

    Shows the commit's stream and task, the plan as it then stood, and the decisions and mistakes
    that led to it, even after a rebase, a squash merge and the stream's archiving.
    """
    result = explain_target(open_read_scope(), target)
    if as_json:
        print_json(result.to_json())
    else:
        print_paged(_format_explanation(result))


def _format_explanation(result: WhyResult) -> Iterator[str]:
    commit, path, line = result.subject
    yield style_text(f"commit {commit.hash}", "yellow")
    yield f"Author:  {flatten_text(commit.author)}, {format_relative_time(clock.format_iso(commit.commit_time))}"
    if path:
        yield f"File:    {flatten_text(path)}"
    if line:
        yield f"Line:    {flatten_text(line.text)}"
    if stream := result.stream:
        state = "" if stream.is_active else ", archived"
        yield f"Stream:  {flatten_text(stream.name)} ({stream.id}{state})"
    elif result.stream_id:
        yield f"Stream:  {flatten_text(result.stream_id)} (deleted)"
    for task, title in result.tasks.items():
        yield f"Task:    {flatten_text(task)} {flatten_text(title or '')}".rstrip()
    yield from ("", *indent_lines(commit.subject if result.origin else commit.message), "")
    if result.origin:
        yield style_text(_LINK_HEADINGS[result.origin.found_by], bold=True)
        yield from map(_format_headline, result.origin.entries)
    else:
        yield "Nothing was logged for this commit."
    if result.reasons:
        yield from ("", style_text("What led to it:", bold=True))
    for entry in result.reasons:
        yield _format_headline(entry)
        if detail := entry.get(field := REQUIRED_FIELDS[entry.type]):
            yield from indent_lines(f"{field.capitalize()}: {detail}", " " * 6)
    if result.plan:
        yield from _format_plan(result.plan, result.stream_id)


def _format_headline(entry: Entry) -> str:
    name, age = style_text(get_short_id(entry), "yellow"), style_text(f"({format_relative_time(entry.time)})", dim=True)
    return f"  {name} {format_entry_type(entry.type)} {flatten_text(entry.summary)} {age}"


def _format_plan(plan: PlanSnapshot, stream_id: str | None) -> Iterator[str]:
    details = [flatten_text(plan.id)]
    if plan.revision:
        details.append(f"revision {plan.revision}" + (", changed since" if plan.has_changed else ""))
    yield ""
    heading = style_text("Plan as it then stood:", bold=True)
    yield f"{heading} {flatten_text(plan.title)} ({', '.join(details)})"
    body = indent_lines(plan.body) if plan.body else []
    yield from body[:_MAX_PLAN_LINES]
    if len(body) > _MAX_PLAN_LINES:
        scope_options = ("--stream", stream_id) if stream_id else ("--no-stream",)
        arguments = ("plan", "history", plan.id, "--show", str(plan.revision))
        command_line = " ".join(map(escape_shell_word, scope_options + arguments))
        yield f"    … the rest: git projects {flatten_text(command_line)}"
