"""`stream prune`."""

from functools import partial

import click

from gitprojects.cli.commands.stream.archive import print_archive_result, restore_shell_directory, retry_with_prompt
from gitprojects.cli.commands.stream.common import keep_ignored_option
from gitprojects.core.streams.archive import serialize_archived_files
from gitprojects.core.streams.prune import (
    PruneCandidate,
    list_prune_candidates,
    prune_stream,
    recover_interrupted_archives,
)
from gitprojects.errors import CommandHint, ProjectsError, convert_to_projects_error
from gitprojects.i18n import _, ngettext
from gitprojects.text import flatten_text
from gitprojects.ui.command import Command, json_option, option, yes_option
from gitprojects.ui.context import open_read_scope
from gitprojects.ui.output import print_error, print_hint, print_json, print_lines, print_stderr, require_confirmation


@click.command("prune", cls=Command, examples=["stream prune --dry-run", "stream prune --yes"])
@option("-n", "--dry-run", is_flag=True, help="Only show them.")
@keep_ignored_option
@yes_option
@json_option
def prune_streams_command(dry_run: bool, keep_ignored: bool | None, yes: bool, as_json: bool) -> int:
    """Archive the streams that are merged, after showing them."""
    project = open_read_scope().project
    resumed_results = [] if dry_run else recover_interrupted_archives(project)
    for result in () if as_json else resumed_results:
        print_archive_result(result)
    candidates = list_prune_candidates(project)
    prunable_streams = [] if dry_run else [stream for stream, blocker in candidates if not blocker]
    _print_candidates(candidates, as_json)
    if count := len(prunable_streams):
        prompt = ngettext("Archive {count} stream?", "Archive {count} streams?", count).format(count=count)
        require_confirmation(prompt, yes)
    results_by_id = {result.stream.id: result for result in resumed_results}
    with restore_shell_directory(project):
        for stream in prunable_streams:
            try:
                result = retry_with_prompt(partial(prune_stream, project, stream), keep_ignored, yes)
            except (ProjectsError, OSError) as error:
                print_error(convert_to_projects_error(error))
                continue
            results_by_id[stream.id] = result
            if not as_json:
                print_archive_result(result)
    if as_json:
        candidates += [PruneCandidate(result.stream, None) for result in resumed_results]
        print_json(
            [
                {"id": s.id, "name": s.name, "obstacle": blocker, "archived": s.id in results_by_id}
                | serialize_archived_files(results_by_id.get(s.id))
                for s, blocker in candidates
            ]
        )
    return int(any(stream.id not in results_by_id for stream in prunable_streams))


def _print_candidates(candidates: list[PruneCandidate], as_json: bool) -> None:
    print_line = print_stderr if as_json else print_lines
    for stream, blocker in candidates:
        template = _("'{name}' stays: {obstacle}") if blocker else _("'{name}' is merged into {base}")
        print_line(flatten_text(template.format(name=stream.name, obstacle=blocker, base=stream.base)))
    if not candidates:
        print_stderr(_("No stream is merged"))
    if any(blocker for _, blocker in candidates):
        print_hint(CommandHint(_("for one that stays, {command} shows the next step"), "stream archive NAME"))
