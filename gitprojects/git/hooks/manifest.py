"""The record of the hook installation. It is stored in the git directory, so it moves with the repository."""

import json
import os
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

from gitprojects.files import get_resource_path, read_signature, replace_file
from gitprojects.git.state_directory import get_state_path

HOOK_EVENTS = ("post-commit", "post-merge", "post-rewrite", "post-applypatch")
SCRIPT_TEMPLATE = "git-hook.sh"
_INSTALLATION_FILE = "hooks.json"
_CHECKS_FILE = "hooks-checked.json"
_MAX_CACHED_CHECKS = 200  # worktrees
# The paths that this installer and those of other tools write to.
_WATCHED_GIT_DIR_PATHS = ("config", "hooks", "projects/hook", "projects/hooks.json")
_WATCHED_WORKTREE_PATHS = (".husky", ".husky/_", "lefthook-local.yml", ".lefthook-local.yml")


class HookInstallation(NamedTuple):
    command: list[str] | None = None  # the command that the script runs; None if not installed
    data_directory: str = ""
    is_declined: bool = False
    has_created_directory: bool = False  # whether the installation created the hooks directory
    checksum: int | None = None  # of the script as installed, to distinguish an edit from an upgrade

    def matches_checksum(self, script: str) -> bool:
        """Return whether `script` has the recorded checksum, or none is recorded."""
        return self.checksum in (None, compute_checksum(script))


def compute_checksum(text: str) -> int:
    return zlib.crc32(os.fsencode(text))


def read_installation(common_dir: str) -> HookInstallation:
    fields = _read_json(common_dir, _INSTALLATION_FILE)
    return HookInstallation(
        command=fields.get("command"),
        data_directory=fields.get("home", ""),
        is_declined=fields.get("declined", False),
        has_created_directory=fields.get("made_folder", False),
        checksum=fields.get("checksum"),
    )


def write_installation(common_dir: str, installation: HookInstallation) -> None:
    if installation != read_installation(common_dir):
        fields = {
            "command": installation.command,
            "home": installation.data_directory,
            "declined": installation.is_declined,
            "made_folder": installation.has_created_directory,
            "checksum": installation.checksum,
        }
        text = json.dumps(fields, indent=1)
        replace_file(get_state_path(common_dir, _INSTALLATION_FILE), f"{text}\n".encode(), mode=0o644)


def read_hook_checks(common_dir: str) -> dict[str, list[int]]:
    """Map each worktree to its hooks signature at the last check, and whether the hooks ran then."""
    return _read_json(common_dir, _CHECKS_FILE)


def write_hook_checks(common_dir: str, checks: dict[str, list[int]]) -> None:
    with suppress(OSError):
        text = json.dumps(dict(list(checks.items())[-_MAX_CACHED_CHECKS:]))
        replace_file(get_state_path(common_dir, _CHECKS_FILE), text.encode())


def compute_hooks_signature(common_dir: str, worktree_root: str, program: str) -> int:
    """Return a checksum that changes with an upgrade, or with a file that affects the hooks of `worktree_root`."""
    paths = [program, get_resource_path(f"hooks/{SCRIPT_TEMPLATE}")]
    paths += [f"{common_dir}/{name}" for name in _WATCHED_GIT_DIR_PATHS]
    paths += [f"{worktree_root}/{name}" for name in _WATCHED_WORKTREE_PATHS]
    for directory in (f"{common_dir}/hooks", f"{worktree_root}/.husky", f"{worktree_root}/.husky/_"):
        paths += [f"{directory}/{event}" for event in HOOK_EVENTS]
    return compute_checksum(repr([(read_signature(p), os.access(p, os.X_OK)) for p in paths]))


def _read_json(common_dir: str, name: str) -> dict[str, Any]:
    path = get_state_path(common_dir, name)
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError), open(path, "rb") as file:
        return dict(json.load(file))
    return {}
