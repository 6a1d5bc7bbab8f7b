"""Text formatting of worklog entries."""

from collections.abc import Iterator, Sequence

from gitprojects import clock
from gitprojects.core.model.labels import format_relative_time, translate_entry_type, translate_reversal
from gitprojects.i18n import _
from gitprojects.store.entry import Entry
from gitprojects.text import escape_controls, flatten_text, measure_width, pad_text, truncate_text
from gitprojects.ui.output import format_table, get_output_width, style_text

SHORT_ID_LENGTH = 7  # characters of a hash or an id

TYPE_COLORS = frozendict({"decision": "magenta", "mistake": "red", "stuck": "red", "task": "green"})

_MAX_LIST_ITEMS = 8
_MAX_INDENT = 40
# Bookkeeping, which only `log show` prints.
_VERBOSE_FIELDS = (
    "session",
    "old_commits",
    "commits",
    "rollup_of",
    "project_impact",
    "task_id",
    "task_title",
    "task_was_done",
)
_HEADING_FIELDS = ("stream", "dropped")


def get_short_id(entry: Entry) -> str:
    """Return the abbreviated commit hash of `entry`, or else its abbreviated id."""
    return flatten_text(_get_commit_hash(entry) or entry.id)[:SHORT_ID_LENGTH]


def format_entry_table(entries: Sequence[Entry], indent: str = "") -> list[str]:
    """Return one aligned line for each of `entries`, truncated to the terminal width."""
    prefixes = [
        (get_short_id(e), format_relative_time(e.time), flatten_text(translate_entry_type(e.type))) for e in entries
    ]
    prefix_width = sum(max(map(measure_width, column)) + 2 for column in zip(*prefixes, strict=True))
    summary_width = max(20, get_output_width() - len(indent) - prefix_width)
    rows = [
        (
            style_text(name, "yellow"),
            style_text(age, dim=True),
            style_text(entry_type, _get_type_color(entry.type)),
            truncate_text(flatten_text(_format_summary(entry)), summary_width),
        )
        for entry, (name, age, entry_type) in zip(entries, prefixes, strict=True)
    ]
    return [indent + line for line in format_table(rows)]


def format_blocker(entry: Entry, max_width: int) -> str:
    """Format a `stuck` entry as its id and its blocker text, in `max_width` columns."""
    entry_id = flatten_text(entry.id)
    text = truncate_text(flatten_text(entry.blocker_text), max(20, max_width - measure_width(entry_id) - 1))
    return f"{style_text(entry_id, 'yellow')} {style_text(text, 'red')}"


def _format_summary(entry: Entry) -> str:
    """Return the summary of `entry`, prefixed with its rollup source stream and its reversals."""
    origin = None if entry.scope else entry.stream
    labels = filter(None, (origin, *map(translate_reversal, entry.reversals)))
    return "".join(f"({label}) " for label in labels) + entry.summary


def format_entry_type(entry_type: str, min_width: int = 0) -> str:
    return style_text(pad_text(flatten_text(entry_type), min_width), _get_type_color(entry_type))


def _get_type_color(entry_type: str) -> str:
    return TYPE_COLORS.get(entry_type, "cyan")


def format_entry_oneline(entry: Entry, current_stream: str | None) -> str:
    """Format `entry` for `--oneline`, naming its stream unless that is `current_stream`."""
    name, labels = style_text(get_short_id(entry), "yellow"), _format_labels(entry, current_stream)
    return f"{name} {format_entry_type(entry.type, 8)}{labels} {flatten_text(entry.summary)}"


def format_entry_full(entry: Entry, current_stream: str | None, *, verbose: bool = False) -> Iterator[str]:
    """Yield the lines of `entry` in the layout of `git log`. `verbose` includes every field in full."""
    yield format_heading(entry, current_stream)
    for label, text in list_fields(entry, verbose=verbose):
        prefix = f"{label}:".ljust(8) + " "
        yield prefix + text.replace("\n", "\n" + " " * min(len(prefix), _MAX_INDENT))
    for text in filter(str.strip, (entry.summary, entry.body)):
        yield ""
        yield from indent_lines(text)


def format_heading(entry: Entry, current_stream: str | None) -> str:
    name = style_text(flatten_text(_get_commit_hash(entry) or entry.id), "yellow")
    return f"{format_entry_type(entry.type)} {name}{_format_labels(entry, current_stream)}"


def list_fields(entry: Entry, *, verbose: bool = False) -> Iterator[tuple[str, str]]:
    """Yield the label and text of each displayed field. `verbose` includes bookkeeping fields."""
    commit = _get_commit_hash(entry)
    if commit and verbose:
        yield "Entry", escape_controls(entry.id)
    yield "Date", f"{format_relative_time(entry.time)} ({format_local_time(entry.time)})"
    heading_keys = (*_HEADING_FIELDS, "commit") if commit else _HEADING_FIELDS
    verbose_keys = (*_VERBOSE_FIELDS, "task") if entry.fields.get("tasks") else _VERBOSE_FIELDS
    for key, value in entry.fields.items():
        if key not in heading_keys and value != [] and (verbose or key not in verbose_keys):
            yield flatten_text(key).replace("_", " ").capitalize(), escape_controls(_format_field(value, verbose))


def indent_lines(text: str, indent: str = "    ") -> list[str]:
    return [indent + line if line else "" for line in escape_controls(text).rstrip("\n").split("\n")]


def format_local_time(timestamp: str) -> str:
    return clock.format_local(clock.parse_iso(timestamp), "%Y-%m-%d %H:%M %z")


def _get_commit_hash(entry: Entry) -> str | None:
    return entry.get("commit") if entry.type == "commit" else None


def _format_labels(entry: Entry, current_stream: str | None) -> str:
    labels = []
    if entry.stream and entry.stream != current_stream:
        source = "" if entry.scope else "from "
        labels.append(style_text(source + flatten_text(entry.stream), "green", bold=True))
    labels += [style_text(reversal, "red") for reversal in entry.reversals]
    return f" ({', '.join(labels)})" if labels else ""


def _format_field(value: object, verbose: bool) -> str:
    if not isinstance(value, list):
        return "yes" if value is True else str(value)
    items = [flatten_text(str(item)) for item in (value if verbose else value[:_MAX_LIST_ITEMS])]
    hidden_count = len(value) - len(items)
    suffix = _(" and {count} more").format(count=hidden_count) if hidden_count else ""
    return ("\n" if verbose else ", ").join(items) + suffix
