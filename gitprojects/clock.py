"""Timestamps and durations. A timestamp is epoch seconds in code, and UTC ISO 8601 in files and JSON."""

import os
import re
import time
from _thread import allocate_lock
from datetime import UTC, datetime

from gitprojects.errors import UsageError
from gitprojects.i18n import _

MINUTE, HOUR, DAY = 60, 3600, 86400
_UNITS = frozendict(
    {"second": 1, "minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 30 * DAY, "year": 365 * DAY}
)
_SHORT_UNITS = frozendict({"s": 1, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY})

# The years 2 to 9998, which every time zone can represent.
_MIN_TIMESTAMP, _MAX_TIMESTAMP = -62_103_974_400, 253_370_678_400

# Shared by all threads, so that concurrent requests get distinct timestamps.
_last_timestamp, _timestamp_lock = 0.0, allocate_lock()


def get_time() -> float:
    """Return the current time, or the override in GIT_PROJECTS_NOW (for tests and demos)."""
    override = os.environ.get("GIT_PROJECTS_NOW")
    try:
        return parse_iso(override) if override else time.time()
    except ValueError:
        raise UsageError(
            _("GIT_PROJECTS_NOW is '{value}', which is not a time").format(value=override),
            hint=_("unset it, or set it to a time such as 2027-01-31T14:30:00Z"),
        ) from None


def generate_timestamp() -> str:
    """Return the current time in ISO 8601. Consecutive results differ, which preserves their order."""
    global _last_timestamp
    with _timestamp_lock:
        timestamp = round(get_time(), 3)
        _last_timestamp = round(_last_timestamp + 0.001, 3) if 0 <= _last_timestamp - timestamp < 1 else timestamp
        return format_iso(_last_timestamp)


def format_iso(timestamp: float) -> str:
    """Format `timestamp` at a fixed width, so text order is time order. `parse_iso` accepts every result."""
    timestamp = max(_MIN_TIMESTAMP, min(timestamp, _MAX_TIMESTAMP))
    text = datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def parse_iso(text: str) -> float:
    """Parse an ISO 8601 date or time, as UTC if `text` has no zone. Raises ValueError."""
    parsed = datetime.fromisoformat(text.strip())
    if not 1 < parsed.year < 9999:
        raise ValueError(f"year {parsed.year} is out of range")
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def normalize_timestamp(value: object) -> str | None:
    """Return `value` in the format of `format_iso`, or None if it is not an ISO 8601 string."""
    try:
        return format_iso(parse_iso(value)) if isinstance(value, str) else None
    except ValueError:
        return None


def format_local(timestamp: float, time_format: str) -> str:
    """Format `timestamp` in the user's time zone with the strftime pattern `time_format`."""
    return time.strftime(time_format, time.localtime(timestamp))


def parse_duration(text: str) -> float:
    """Return the seconds in a duration such as `2.weeks`, `3 days` or `90m`. Raises ValueError."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)[. ]*([a-z]+)", text.strip().lower())
    unit = match and (_SHORT_UNITS.get(match[2]) or _UNITS.get(match[2].removesuffix("s")))
    if not match or not unit:
        raise ValueError(text)
    return float(match[1]) * unit


def split_duration(seconds: float, max_unit: str = "year", decimals: int = 0) -> tuple[float, str]:
    """Return `seconds` as a count of its largest unit up to `max_unit`, such as `(3, "day")`.

    The count is rounded to `decimals`, or truncated to an integer if that is 0 or the unit is 1 s.
    """
    seconds, units = max(0, seconds), list(_UNITS)
    for unit, next_unit in zip(units, [*units[1:], max_unit], strict=True):
        length = _UNITS[unit]
        count = round(seconds / length, decimals) if decimals and length > 1 else seconds // length
        if unit == max_unit or max(seconds, count * length) < _UNITS[next_unit]:
            break
    return count, unit


def format_duration(seconds: float, max_unit: str = "year", decimals: int = 0) -> str:
    """Format the result of `split_duration`, such as `3d` or `1.5h`, in every language."""
    count, unit = split_duration(seconds, max_unit, decimals)
    return f"{count:.4f}".rstrip("0").rstrip(".") + ("mo" if unit == "month" else unit[0])
