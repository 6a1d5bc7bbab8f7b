"""The `import` commands."""

import click

from gitprojects import notices
from gitprojects.core.importer.opencode import IMPORT_KINDS, ImportedProject, import_opencode
from gitprojects.core.importer.opencode_source import get_default_source_directory
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _
from gitprojects.text import flatten_text
from gitprojects.ui.command import SECTION_SETUP, Group, json_option, option
from gitprojects.ui.output import format_table, print_hint, print_json, print_lines, print_stderr
from gitprojects.ui.usage import DirectoryPath


@click.group("import", cls=Group, help_section=SECTION_SETUP, scoped=False, examples=["import opencode"])
def import_group() -> None:
    """Import another tool's data."""


@import_group.command("opencode", scoped=False, examples=["import opencode --dry-run"])
@click.argument("directory", metavar="[DIR]", required=False, type=DirectoryPath(file_okay=False))
@option("-n", "--dry-run", is_flag=True, help="Count what is new, and change nothing.")
@json_option
def import_opencode_command(directory: str | None, dry_run: bool, as_json: bool) -> None:
    """Import streams, plans and worklogs from opencode-projects.

    DIR is its store, by default $XDG_DATA_HOME/opencode/project-logs. It is only read, and a
    second run adds only what is new.
    """
    projects, problems, failures = import_opencode(directory or get_default_source_directory(), dry_run=dry_run)
    for problem in problems:
        notices.post_warning(_("{problem}; it was skipped").format(problem=flatten_text(problem)))
    if as_json:
        print_json({"projects": [p.to_json() for p in projects], "problems": problems + failures})
    else:
        _print_summary(projects, dry_run)
    if failures:
        raise ProjectsError(
            _("not imported: {failures}").format(failures="; ".join(failures)),
            hint=_("fix that, and run the import again"),
        )


def _print_summary(projects: list[ImportedProject], dry_run: bool) -> None:
    rows = [
        (flatten_text(project.name), *(str(project.counts[kind]) for kind in IMPORT_KINDS), _format_root(project))
        for project in projects
    ]
    print_lines(*format_table([("project", *IMPORT_KINDS, "directory"), *rows]))
    if not any(project.is_new or any(project.counts.values()) for project in projects):
        print_stderr(_("Nothing is new"))
    elif dry_run:
        print_stderr(_("This is what would be imported; nothing was changed"))
    elif any(project.is_new and project.is_present for project in projects):
        print_hint(_("no hooks were installed; 'git projects init' in a repository does that"))


def _format_root(project: ImportedProject) -> str:
    return flatten_text(project.root or "") + ("" if project.is_present else " (missing)")
