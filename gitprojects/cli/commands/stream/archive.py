"""`stream merge`, `archive`, `restore` and `delete`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from gitprojects.cli.commands.stream.common import (
    format_next_step,
    keep_ignored_option,
    resolve_stream_argument,
    stream_name_argument,
)
from gitprojects.cli.commands.stream.shell import change_directory
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.core.model.project_lookup import get_current_directory
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream, list_streams
from gitprojects.core.streams.archive import (
    ArchiveResult,
    ConfirmationRequiredError,
    archive_stream,
    serialize_archived_files,
)
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word, flatten_text, format_count
from gitprojects.ui import output
from gitprojects.ui.command import Command, json_option, option, yes_option
from gitprojects.ui.completion import build_completer
lazy from gitprojects.cli.deletion_summary import print_deletion_summary
lazy from gitprojects.core.streams.delete import delete_stream, preview_stream_deletion
lazy from gitprojects.core.streams.merge import merge_stream
lazy from gitprojects.core.streams.removal_checks import end_idle_sessions
lazy from gitprojects.core.streams.restore import restore_stream

_complete_archived = build_completer(
    lambda scope: [(s.id, s.name) for s in list_streams(scope.project) if not s.is_active]
)
_archived_name_argument = click.argument("name", shell_complete=_complete_archived)
_end_sessions_option = option(
    "--end-sessions", is_flag=True, help="Count its idle agent sessions as ended, as when their host was killed."
)


@click.command("merge", cls=Command, examples=["stream merge", "stream merge add-auth --squash"])
@stream_name_argument
@option("--squash", is_flag=True, help="Merge it as one commit.")
@option("--keep", is_flag=True, help="Leave the stream active, with its worktree.")
@option("--into", metavar="BRANCH", help="Merge it into this branch instead of its base.")
@option("-m", "--message", help="The message of the squash or merge commit.")
@option(
    "--verify/--no-verify",
    default=True,
    help="Run the pre-merge-commit and commit-msg hooks (the default), or skip them.",
)
@_end_sessions_option
@keep_ignored_option
@yes_option
@json_option
def merge_stream_command(
    name: str | None,
    end_sessions: bool,
    keep_ignored: bool | None,
    yes: bool,
    as_json: bool,
    squash: bool,
    keep: bool,
    into: str | None,
    message: str | None,
    verify: bool,
) -> None:
    """Merge a stream's branch into its base, log that, and archive it.

    On a conflict, a dirty checkout or anything that would stop the archiving, it fails and
    changes nothing. The branch stays, and nothing is pushed.
    """
    project, stream = _prepare_archive(name, end_sessions)
    with restore_shell_directory(project):
        merge_result, archive_result = retry_with_prompt(
            lambda decision: merge_stream(
                project,
                stream,
                squash=squash,
                keep=keep,
                into=into,
                message=message,
                verify=verify,
                keep_ignored=decision,
            ),
            keep_ignored,
            yes,
        )
        if as_json:
            fields = {"stream": stream.id, "archived": bool(archive_result)}
            output.print_json({**merge_result.to_json(), **fields, **serialize_archived_files(archive_result)})
            return
        if merge_result.commit:
            details = f"({merge_result.method}, {merge_result.commit[:7]})"
            output.print_lines(flatten_text(f"Merged '{stream.name}' into {merge_result.base} {details}"))
        else:
            output.print_lines(flatten_text(f"'{stream.name}' is already merged into {merge_result.base}"))
        if archive_result:
            print_archive_result(archive_result)


@click.command("archive", cls=Command, examples=['stream archive add-auth --reason "Not needed"'])
@stream_name_argument
@option("--reason", help="Why; it is recorded with the time.")
@_end_sessions_option
@keep_ignored_option
@yes_option
@json_option
def archive_stream_command(
    name: str | None, reason: str | None, end_sessions: bool, keep_ignored: bool | None, yes: bool, as_json: bool
) -> None:
    """Remove a stream's worktree; keep its branch, worklog and plans.

    It fails while the worktree contains anything that exists nowhere else, or an agent session
    is open in it. Ignored files are kept for a restore, caches for seven days. Uncommitted task
    files return to the main checkout.
    """
    project, stream = _prepare_archive(name, end_sessions)
    with restore_shell_directory(project):
        result = retry_with_prompt(
            lambda decision: archive_stream(project, stream, reason=reason, keep_ignored=decision), keep_ignored, yes
        )
        if as_json:
            output.print_json({"stream": stream.id, "archived": True, **serialize_archived_files(result)})
        else:
            print_archive_result(result)


@click.command("restore", cls=Command, examples=["stream restore add-auth"])
@_archived_name_argument
def restore_stream_command(name: str) -> None:
    """Restore an archived stream and its worktree.

    Its preserved files, caches and task files are moved back into the worktree.
    """
    stream = restore_stream(*resolve_stream_argument(name))
    location = f" in {stream.path}" if stream.workspace == Workspace.WORKTREE else ""
    output.print_lines(flatten_text(f"Restored '{stream.name}'{location}"))
    output.print_hint(format_next_step(stream))


@click.command("delete", cls=Command, examples=["stream delete add-auth"])
@_archived_name_argument
@yes_option
def delete_stream_command(name: str, yes: bool) -> None:
    """Delete an archived stream's worklog and plans.

    Its preserved files and caches are deleted too. Its branch stays.
    NAME must be the full name or id.
    """
    project, stream = resolve_stream_argument(name, exact=True)
    summary, title = preview_stream_deletion(project, stream), flatten_text(stream.name)
    output.print_stderr(_("Deleting stream '{name}' removes:").format(name=title))
    print_deletion_summary(summary)
    output.require_confirmation(_("Delete stream '{name}'?").format(name=title), yes)
    delete_stream(project, stream)
    branch = f"; branch {stream.branch} is untouched" if stream.branch else ""
    output.print_lines(flatten_text(f"Deleted stream '{title}'{branch}"))


def retry_with_prompt[T](operation: Callable[[bool | None], T], keep_ignored: bool | None, yes: bool) -> T:
    """Call `operation(keep_ignored)`, prompting and retrying if large ignored files need it. `yes` keeps them."""
    try:
        return operation(True if yes and keep_ignored is None else keep_ignored)
    except ConfirmationRequiredError as error:
        if not output.is_interactive():
            raise
        output.print_stderr(flatten_text(str(error)))
        choices = click.Choice(["keep", "drop"], case_sensitive=False)
        choice = click.prompt(_("Keep them for a restore, or drop them?"), "keep", type=choices, err=True)
        return operation(choice == "keep")


@contextmanager
def restore_shell_directory(project: Project) -> Iterator[None]:
    """Move the user's shell to the root of `project` if the block removes the shell's directory."""
    directory = get_current_directory()
    try:
        yield
    finally:
        if not os.path.isdir(directory) and project.root and not change_directory(project.root):
            template = _("this shell's directory was removed; run: cd {path}")
            output.print_hint(template.format(path=escape_shell_word(project.root)))


def print_archive_result(result: ArchiveResult) -> None:
    stream = result.stream
    branch = f"; its branch {stream.branch} stays" if stream.record.get("tip") else ""
    output.print_lines(flatten_text(f"Archived '{stream.name}'{branch}"))
    if result.preserved_files:
        names = list(dict.fromkeys("".join(name.partition("/")[:2]) for name in result.preserved_files))
        count = format_count(len(result.preserved_files), "ignored file")
        output.print_lines(flatten_text(f"Kept {count} for a restore: {format_name_list(names)}"))
    output.print_lines(*map(flatten_text, result.describe_files()))


def _prepare_archive(name: str | None, end_sessions: bool) -> tuple[Project, Stream]:
    project, stream = resolve_stream_argument(name, exact=True)
    if end_sessions:
        end_idle_sessions(Scope(project, stream))
    return project, stream
