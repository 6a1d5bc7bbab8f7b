"""Edits of user-owned files that can be reverted byte for byte."""

import os
import re
from contextlib import suppress

from gitprojects import files

EXECUTABLE_MODE, REGULAR_MODE = 0o755, 0o644
_MAX_TEXT_BYTES = 10 * files.MEGABYTE


def read_text(path: str) -> str:
    """Return the text of `path`, or "" if it is not a regular file."""
    return os.fsdecode(files.read_file(path, _MAX_TEXT_BYTES)) if os.path.isfile(path) else ""


def read_hook(path: str) -> str:
    """Return the text of `path`, or "" if it is missing, execute-only or too large, as a binary may be."""
    with suppress(PermissionError, files.SizeLimitError):
        return read_text(path)
    return ""


def write_if_changed(path: str, text: str, mode: int) -> bool:
    """Write `text` to `path` unless it is already there, and return whether anything changed."""
    changed = read_text(path) != text or not os.path.isfile(path)
    if changed:
        files.replace_file(path, os.fsencode(text), mode=mode)
    if mode == EXECUTABLE_MODE and not is_executable(path):
        os.chmod(path, mode)
        return changed or is_executable(path)
    return changed


def is_executable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def is_on_noexec_mount(path: str) -> bool:
    """Return whether `path` cannot be executed although all its execute bits are set."""
    return os.path.isfile(path) and os.stat(path).st_mode & 0o111 == 0o111 and not is_executable(path)


def format_block(label: str, text: str) -> str:
    start_marker = f"# >>> git projects {label}; 'git projects hooks uninstall' removes this\n"
    return f"{start_marker}{text}# <<< git projects {label}\n"


def find_block(text: str, label: str) -> str | None:
    match = _compile_block_pattern(label).search(text)
    return match[1] if match else None


def strip_block(text: str, label: str) -> str:
    return _compile_block_pattern(label).sub("", text)


def _compile_block_pattern(label: str) -> re.Pattern[str]:
    # Also matches the git-lfs padding that may precede the block.
    start_marker = rf"(?:^ {{100,}}\n)?^# >>> git projects {label};[^\n]*\n"
    return re.compile(rf"{start_marker}(.*?)^# <<< git projects {label}\n", re.MULTILINE | re.DOTALL)


def remove_if_exists(path: str) -> bool:
    """Remove `path`, and return whether it existed."""
    if exists := os.path.lexists(path):
        os.unlink(path)
    return exists
