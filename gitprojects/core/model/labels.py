"""Translated labels for stored keywords and timestamps. Files, options and JSON use the untranslated values."""

from gitprojects import clock
from gitprojects.i18n import _, ngettext, pgettext


def translate_entry_type(entry_type: str) -> str:
    """Return the label of `entry_type`. A user-defined type is returned unchanged."""
    return {
        "start": pgettext("entry type", "start"),
        "progress": pgettext("entry type", "progress"),
        "decision": pgettext("entry type", "decision"),
        "mistake": pgettext("entry type", "mistake"),
        "stuck": pgettext("entry type", "stuck"),
        "finish": pgettext("entry type", "finish"),
        "next": pgettext("entry type", "next"),
        "note": pgettext("entry type", "note"),
        "commit": pgettext("entry type", "commit"),
        "task": pgettext("entry type", "task"),
    }.get(entry_type, entry_type)


def translate_reversal(reversal: str) -> str:
    return {
        "dropped": pgettext("reversal", "dropped"),
        "squashed": pgettext("reversal", "squashed"),
        "undone": pgettext("reversal", "undone"),
    }[reversal]


def translate_phase(kind: str) -> str:
    return {
        "explore": pgettext("phase", "explore"),
        "propose": pgettext("phase", "propose"),
        "apply": pgettext("phase", "apply"),
        "verify": pgettext("phase", "verify"),
        "sync": pgettext("phase", "sync"),
        "archive": pgettext("phase", "archive"),
    }.get(kind, kind)


def translate_state(state: str) -> str:
    return {
        "running": _("running"),
        "waiting": _("waiting"),
        "stalled": _("stalled"),
        "failed": _("failed"),
        "blocked": _("blocked"),
        "interrupted": _("interrupted"),
        "idle": _("idle"),
        "stale": _("stale"),
        "ended": _("ended"),
        "done": _("done"),
    }.get(state, state)


def format_relative_time(timestamp: str) -> str:
    """Format the ISO `timestamp` as git does with `--date=relative`."""
    count, unit = clock.split_duration(clock.get_time() - clock.parse_iso(timestamp))
    count = int(count)
    return {
        "second": _("just now"),
        "minute": ngettext("{count} minute ago", "{count} minutes ago", count),
        "hour": ngettext("{count} hour ago", "{count} hours ago", count),
        "day": ngettext("{count} day ago", "{count} days ago", count),
        "week": ngettext("{count} week ago", "{count} weeks ago", count),
        "month": ngettext("{count} month ago", "{count} months ago", count),
        "year": ngettext("{count} year ago", "{count} years ago", count),
    }[unit].format(count=count)
