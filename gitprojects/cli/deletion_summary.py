"""Printing what a deletion will remove."""

from gitprojects.core.streams.caches import CacheSummary
from gitprojects.core.streams.delete import DeletionSummary
from gitprojects.i18n import _, ngettext
from gitprojects.text import flatten_text
from gitprojects.ui.output import print_stderr

_MAX_LISTED_FILES = 50


def print_deletion_summary(summary: DeletionSummary) -> None:
    entries, plans, sessions = summary.entry_count, summary.plan_count, summary.session_count
    print_count(ngettext("{count} worklog entry", "{count} worklog entries", entries), entries)
    print_count(ngettext("{count} plan", "{count} plans", plans), plans)
    print_count(ngettext("{count} session record", "{count} session records", sessions), sessions)
    if file_count := len(summary.preserved_files):
        template = ngettext(
            "{count} preserved file, of which there is no other copy:",
            "{count} preserved files, of which there is no other copy:",
            file_count,
        )
        print_count(template, file_count)
        for name in summary.preserved_files[:_MAX_LISTED_FILES]:
            print_stderr(f"    {flatten_text(name)}")
        if file_count > _MAX_LISTED_FILES:
            print_count("  " + _("and {count} more"), file_count - _MAX_LISTED_FILES)
    if summary.caches:
        sizes = CacheSummary(summary.caches).format_sizes()
        print_stderr("  " + flatten_text(_("Caches: {caches}").format(caches=sizes)))


def print_count(template: str, count: int) -> None:
    print_stderr("  " + template.format(count=count))
