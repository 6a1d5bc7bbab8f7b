"""Time shifts: the gaps of inactivity between entries."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gitprojects import clock
from gitprojects.store.entry import Entry


class Gap(NamedTuple):
    start: str
    end: str

    def to_json(self) -> dict[str, Any]:
        return {"type": "time-shift", "from": self.start, "to": self.end, "duration": format_gap_duration(*self)}


def is_gap(start: str, end: str, threshold: float) -> bool:
    """Return whether `end` is at least `threshold` seconds (`projects.gap`) after `start`."""
    return end > start and round(clock.parse_iso(end) - clock.parse_iso(start), 3) >= threshold


def format_time_shift(start: str, end: str) -> str:
    """Return the marker for the gap from `start` to `end`. It is never translated."""
    return f'[time-shift from="{start}" to="{end}" duration="{format_gap_duration(start, end)}"]'


def format_gap_duration(start: str, end: str) -> str:
    """Format the time from `start` to `end` as, for example, `2d 3h`, `6h 32m` or, under a minute, `40s`."""
    seconds = max(0, int(round(clock.parse_iso(end) - clock.parse_iso(start), 3)))
    parts = (seconds, seconds % clock.DAY, seconds % clock.HOUR)
    texts = [clock.format_duration(part, "day") for part in parts if part >= clock.MINUTE]
    return " ".join(dict.fromkeys(texts)) or clock.format_duration(seconds)


def insert_gaps(entries: Iterable[Entry], threshold: float) -> Iterator[Entry | Gap]:
    """Yield the consecutive `entries`, newest first, with a Gap between those at least `threshold` seconds apart."""
    newer_entry = None
    for entry in entries:
        if newer_entry and is_gap(entry.time, newer_entry.time, threshold):
            yield Gap(entry.time, newer_entry.time)
        yield entry
        newer_entry = entry
