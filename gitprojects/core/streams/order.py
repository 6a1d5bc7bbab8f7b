"""The order of streams in every list."""

from collections.abc import Iterable

from gitprojects import clock
from gitprojects.core.model.project import Project
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream
from gitprojects.core.worklog.read import get_last_entry_time


def get_stream_sort_key(stream: Stream, activity_time: str | None) -> tuple[bool, bool, str]:
    """Return a key for a descending sort: active first, then pinned, then by `activity_time`."""
    return stream.is_active, stream.pinned, activity_time or ""


def get_activity_time(project: Project, stream: Stream) -> str | None:
    """Return the time of the latest entry of `stream`, or of its creation if that is later."""
    times = get_last_entry_time(Scope(project, stream)), clock.normalize_timestamp(stream.record.get("created"))
    return max(filter(None, times), default=None)


def sort_streams(project: Project, streams: Iterable[Stream]) -> list[Stream]:
    return sorted(streams, key=lambda s: get_stream_sort_key(s, get_activity_time(project, s)), reverse=True)
