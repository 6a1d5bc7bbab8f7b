"""The store paths that are synced. No other path is sent or accepted."""

import re

from gitprojects.text import is_file_name

RECORD, ENTRY, PLAN, TOMBSTONE = "record", "entry", "plan", "tombstone"
MAX_PATH_DEPTH = 4  # slashes in a shared path

# The conflict markers for body lines, and the key prefix for a conflicting field.
OURS_LABEL, THEIRS_LABEL = "one machine", "another machine"
CONFLICT_MARKER = f"<<<<<<< {OURS_LABEL}"
CONFLICT_KEY_PREFIX = "conflicting_"

_FILE = r"[^./][^/]*\.md"
_DIRECTORY = r"[^./][^/]*(?<!\.md)/"
_STREAM = rf"streams/{_DIRECTORY}"
_PATH_PATTERN = re.compile(
    rf"(?P<{ENTRY}>(?:{_STREAM})?worklog/(?:{_DIRECTORY})?{_FILE})"
    rf"|(?P<{PLAN}>(?:{_STREAM})?plans/(?:active|archive)/{_FILE})"
    rf"|(?P<{RECORD}>project\.md|{_STREAM}stream\.md)"
    rf"|(?P<{TOMBSTONE}>removed/{_FILE})"
)
_MAX_NAME_BYTES = 255


def classify_path(path: str) -> str | None:
    match = _PATH_PATTERN.fullmatch(path)
    if not match or not path.isprintable() or "\\" in path:
        return None
    stream = parse_stream_id(path)
    is_valid_length = all(len(name.encode()) <= _MAX_NAME_BYTES for name in path.split("/"))
    return match.lastgroup if is_valid_length and (stream is None or is_file_name(stream)) else None


def has_conflict_markers(data: bytes) -> bool:
    return re.search(rf"(?m)^(?:{CONFLICT_MARKER}|{CONFLICT_KEY_PREFIX}\S+:)".encode(), data) is not None


def parse_stream_id(path: str) -> str | None:
    return path.split("/")[1] if path.startswith("streams/") else None


def get_file_id(path: str) -> str:
    """Return the file name of `path` without `.md`: the id of a plan or a tombstone."""
    return path.rpartition("/")[2].removesuffix(".md")


def get_plan_locations(path: str) -> tuple[str, str]:
    """Return the active path and the archive path of the plan at `path`."""
    directory, _, name = path.rsplit("/", 2)
    return f"{directory}/active/{name}", f"{directory}/archive/{name}"
