"""Escaping, measuring and slugifying user text for terminals and names. Stored text is never altered."""

import os
import re
import unicodedata
lazy import shutil

lazy from rich.cells import cell_len, set_cell_size

MAX_SLUG_BYTES = 60
_MAX_COMBINING_RUN = 100

# C0 and C1 controls, then the marks that reorder or break a line.
_CONTROL_CODES = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_CONTROL_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CONTROL_CODES if chr(code) not in "\n\t"}


def escape_controls(text: str) -> str:
    """Escape control characters in `text`, as in `\\x1b`, so that a terminal never interprets them."""
    return text.replace("\r\n", "\n").translate(_CONTROL_ESCAPES)


def flatten_text(text: str) -> str:
    return escape_controls(" ".join(text.split()))


def escape_shell_word(text: str) -> str:
    """Escape `text` for a shell with backslashes, since hints already put commands in quotes."""
    return re.sub(r"(?![\w@+:,./-])[\0-\x7f]", r"\\\g<0>", text)


def replace_surrogates(text: str) -> str:
    """Replace the undecodable bytes of an argument or a file name, which UTF-8 cannot encode."""
    return text.encode("utf-8", "replace").decode()


def normalize_unicode(text: str) -> str:
    """Return `text` in NFKC. Long runs of combining marks are split, since sorting them is quadratic."""
    if text.isascii() or len(text) <= _MAX_COMBINING_RUN:
        return unicodedata.normalize("NFKC", text)
    # Marks are not word characters, but two half-width letters turn into marks.
    chunks = re.split(rf"((?:[^\w\0-\x7f]|[\uff9e\uff9f]){{{_MAX_COMBINING_RUN}}})", text)
    return "".join(unicodedata.normalize("NFKC", chunk) for chunk in chunks)


def measure_width(text: str) -> int:
    """Return the width of the single line `text` in terminal columns."""
    return len(text) if text.isascii() else cell_len(text)


def parse_column_count(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 else None


def get_terminal_columns() -> int | None:
    """Return COLUMNS, else the terminal's width, else None."""
    if "COLUMNS" not in os.environ and not os.isatty(1):
        return None  # avoids importing shutil for status bars
    columns = shutil.get_terminal_size(fallback=(0, 0)).columns
    return columns if 0 < columns < 10**9 else None


def truncate_text(text: str, max_width: int) -> str:
    """Truncate the single line `text` to `max_width` columns, ending with an ellipsis if it was shortened."""
    text_prefix = text[: max(max_width, 0) * 4 + 4]  # bounds the work for a very long line
    if not text or measure_width(text_prefix) <= max_width:
        return text
    if max_width <= 0:
        return ""
    truncated = text[: max_width - 1] if text.isascii() else set_cell_size(text_prefix, max_width - 1)
    # rich replaces half of a wide character with a space.
    return f"{truncated if text.startswith(truncated) else truncated[:-1]}…"


def pad_text(text: str, width: int) -> str:
    return text + " " * (width - measure_width(text))


def format_count(count: int, noun: str) -> str:
    """Format `count` with the English `noun`, such as `3 plans`, for text that is never translated."""
    return f"{count} {noun if count == 1 else noun + 's'}"


def slugify(name: str, fallback: str) -> str:
    """Return a slug of `name`, in any script, that is valid for git, shells and file systems, or `fallback`."""
    lowered = normalize_unicode(name).lower()
    words = "".join(c if _is_word_character(c) else " " for c in lowered).split()
    slug = "-".join(words).encode()[:MAX_SLUG_BYTES].decode(errors="ignore").strip("-")
    return slug or fallback


def is_file_name(name: str) -> bool:
    """Return whether the untrusted `name` is safe as a single, non-hidden path component."""
    return name[:1] not in ".- " and not set(name) & set("/\\") and name.isprintable() and len(name.encode()) <= 200


def is_hash(text: str) -> bool:
    """Return whether `text` is a full SHA-1 or SHA-256 object name, and so safe to pass to git."""
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text) is not None


def _is_word_character(character: str) -> bool:
    # Marks carry the vowels of Indic and Thai words; variation selectors only style emoji.
    return unicodedata.category(character)[0] in "LMN" and not "\ufe00" <= character <= "\ufe0f"
