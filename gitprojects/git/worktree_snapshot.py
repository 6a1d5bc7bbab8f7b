"""Saving and restoring the parts of a worktree's git directory that outlive the worktree."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from gitprojects import filesystem
from gitprojects.files import is_within, replace_file
from gitprojects.git import local_changes
from gitprojects.git.run import run_git
from gitprojects.git.submodules import Submodule, disconnect_checkout, list_submodules, populate_checkout
from gitprojects.git.worktree_status import WorktreeStatus
lazy from gitprojects.git.submodule_audit import SubmoduleAudit

_CONFIG_FILES = ("config.worktree", "info/sparse-checkout")
_MANIFEST = "manifest.json"
# Associates a snapshot with the git directory that it was taken from, or restored into.
_ID_FILE = "projects-snapshot-id"


def write_snapshot(
    output_directory: str, worktree_root: str, git_dir: str, status: WorktreeStatus, keep_ignored: bool
) -> None:
    """Create `output_directory`, unless there is nothing to save."""
    worktree_root, git_dir = os.path.realpath(worktree_root), os.path.realpath(git_dir)
    submodules = list_submodules(git_dir, status.checkouts)
    ignored = [*status.changes.ignored, *status.links] if keep_ignored else []
    retained_submodules = _select_retained_submodules(submodules, git_dir, ignored)
    config_files = [name for name in _CONFIG_FILES if os.path.isfile(f"{git_dir}/{name}")]
    links = {path: os.readlink(f"{worktree_root}/{path}") for path in status.links if keep_ignored}
    if not (retained_submodules or config_files or links):
        return
    snapshot_id = os.urandom(8).hex()
    replace_file(f"{git_dir}/{_ID_FILE}", snapshot_id.encode())
    filesystem.copy_files(git_dir, f"{output_directory}/config", config_files, [])
    disconnect_checkout(f"{output_directory}/config")
    repositories = []
    for index, submodule in enumerate(retained_submodules):
        copy_path = f"{output_directory}/{index}"
        _copy_repository(submodule.git_dir, copy_path, {other.git_dir for other in submodules})
        disconnect_checkout(copy_path)
        replace_file(f"{copy_path}/{_ID_FILE}", snapshot_id.encode())
        is_embedded = not is_within(submodule.git_dir, git_dir)
        location = os.path.relpath(submodule.git_dir, worktree_root if is_embedded else git_dir)
        repositories.append({"path": submodule.path, "git_dir": location, "embedded": is_embedded})
    manifest = {"id": snapshot_id, "repositories": repositories, "links": links}
    replace_file(f"{output_directory}/{_MANIFEST}", json.dumps(manifest).encode())


def is_snapshot_of(snapshot: str, git_dir: str) -> bool:
    with suppress(FileNotFoundError), open(f"{git_dir}/{_ID_FILE}", encoding="ascii") as file:
        return bool(file.read() == _read_manifest(snapshot)["id"])
    return False


def list_repositories(snapshot: str) -> list[str]:
    """Return the original location of each submodule repository in `snapshot`."""
    repositories = _read_manifest(snapshot)["repositories"]
    return [
        f"{entry['path']}/.git" if entry["path"] else f".git/{entry['git_dir']}"
        for index, entry in enumerate(repositories)
        if os.path.isdir(f"{snapshot}/{index}")
    ]


def restore_config(snapshot: str, worktree_root: str, git_dir: str) -> None:
    """Replace the config and patterns that `git worktree add` copied from the main checkout."""
    names = [name for name in _CONFIG_FILES if os.path.isfile(f"{snapshot}/config/{name}")]
    if not names:
        return
    was_sparse = _is_sparse(worktree_root)
    filesystem.copy_files(f"{snapshot}/config", git_dir, names, [])
    if _is_sparse(worktree_root):
        run_git(worktree_root, "sparse-checkout", "reapply")
    elif was_sparse:
        run_git(worktree_root, "sparse-checkout", "disable")
    filesystem.remove_tree(f"{snapshot}/config")


def restore_repositories(snapshot: str, worktree_root: str, git_dir: str) -> None:
    """Restore the repositories in `snapshot`, idempotently. One whose destination exists remains in `snapshot`."""
    worktree_root, git_dir = os.path.realpath(worktree_root), os.path.realpath(git_dir)
    for index, entry in enumerate(_read_manifest(snapshot)["repositories"]):
        source, path = f"{snapshot}/{index}", entry["path"]
        if not os.path.isdir(source):
            continue
        has_gitlink = bool(path) and _has_gitlink(worktree_root, path)
        destination = os.path.join(worktree_root if entry["embedded"] else git_dir, entry["git_dir"])
        if not os.path.lexists(destination) and (has_gitlink or not entry["embedded"]):
            filesystem.remove_tree(temporary_path := f"{destination}.restoring")
            _copy_repository(source, temporary_path, ())
            filesystem.rename_durably(temporary_path, destination)
        if is_snapshot_of(snapshot, destination):
            if has_gitlink:
                populate_checkout(destination, os.path.join(worktree_root, path))
            filesystem.rename_durably(source, f"{source}.restored")
            filesystem.remove_tree(f"{source}.restored")


def restore_links(snapshot: str, worktree_root: str) -> list[str]:
    """Recreate the saved symlinks whose paths are free, and return those paths."""
    restored_paths = []
    for path, target in _read_manifest(snapshot)["links"].items():
        if filesystem.is_contained_path(worktree_root, path):
            with suppress(FileExistsError, NotADirectoryError):
                os.makedirs(os.path.dirname(link := os.path.join(worktree_root, path)), exist_ok=True)
                os.symlink(target, link)
                restored_paths.append(path)
    return restored_paths


def _select_retained_submodules(submodules: list[Submodule], git_dir: str, ignored: list[str]) -> list[Submodule]:
    """Return the `submodules` to save, also for `ignored` files: git does not clone into a nonempty directory."""
    required_git_dirs: set[str] = set()
    for submodule in reversed(submodules):
        if (
            submodule.git_dir in required_git_dirs
            or any(path.startswith(f"{submodule.path}/") for path in ignored)
            or local_changes.get_operation_in_progress(submodule.git_dir)
            or not SubmoduleAudit(submodule, git_dir).is_redundant()
        ):
            required_git_dirs |= {submodule.git_dir, submodule.superproject_git_dir}
    return [submodule for submodule in submodules if submodule.git_dir in required_git_dirs]


def _copy_repository(source: str, destination: str, excluded: Iterable[str]) -> None:
    files, directories = [], []
    for parent, children, names in os.walk(source):
        children[:] = [child for child in children if f"{parent}/{child}" not in excluded]
        directories.append(os.path.relpath(parent, source))
        for path in (f"{parent}/{name}" for name in (*names, *children)):
            if os.path.islink(path) or os.path.isfile(path):  # not fsmonitor's socket
                files.append(os.path.relpath(path, source))
    filesystem.copy_files(source, destination, files, directories[1:])


def _has_gitlink(worktree_root: str, path: str) -> bool:
    """Return whether the innermost checkout that contains `path` tracks a submodule there."""
    parent, name = os.path.split(os.path.join(worktree_root, path))
    if not os.path.isdir(os.path.join(parent, name)):
        return False
    entries = run_git(parent, "--literal-pathspecs", "ls-files", "-z", "--stage", "--", name).fields
    return any(entry.startswith("160000 ") and entry.endswith(f"\t{name}") for entry in entries)


def _is_sparse(worktree_root: str) -> bool:
    return run_git(worktree_root, "config", "--type=bool", "core.sparseCheckout", check=False).text == "true"


def _read_manifest(snapshot: str) -> dict[str, Any]:
    with suppress(FileNotFoundError), open(f"{snapshot}/{_MANIFEST}", "rb") as file:
        return dict(json.load(file))
    return {"id": None, "repositories": [], "links": {}}
