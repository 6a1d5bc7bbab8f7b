"""Access to the files that connect a linked worktree and its repository, without starting git."""

import os
from contextlib import suppress

# In a worktree's private git directory, which follows it through `git worktree move`.
_LABEL_FILE = "projects-stream"


def resolve_linked_git_dir(path: str) -> str | None:
    """Return the real path of the git directory that the `.git` file in `path` points to, or None."""
    git_dir = _read_gitfile(path)
    return git_dir and os.path.realpath(git_dir)


def get_git_dir(worktree_root: str) -> str:
    """Return the git directory that contains the HEAD and index of `worktree_root`."""
    return _read_gitfile(worktree_root) or os.path.join(worktree_root, ".git")


def get_index_path(worktree_root: str) -> str:
    return os.path.join(get_git_dir(worktree_root), "index")


def read_registered_path(git_dir: str) -> str | None:
    """Return the worktree path that is registered in the linked `git_dir`, or None."""
    link = _read_line(os.path.join(git_dir, "gitdir"))
    return os.path.realpath(os.path.join(git_dir, os.path.dirname(link))) if link else None


def read_worktree_git_dirs(common_dir: str) -> dict[str, str]:
    """Map the registered path of each linked worktree, which may be missing, to its git directory."""
    return {path: git_dir for git_dir in _list_linked_git_dirs(common_dir) if (path := read_registered_path(git_dir))}


def is_registered_worktree(common_dir: str, path: str) -> bool:
    return path in read_worktree_git_dirs(common_dir)


def is_worktree_of(path: str, common_dir: str) -> bool:
    """Return whether the linked worktree at `path` and `common_dir` point to each other. Copies do not."""
    if not (git_dir := _read_gitfile(path)):
        return False
    backlink = os.path.join(git_dir, _read_line(f"{git_dir}/gitdir"))
    try:  # called for every stream, so it avoids resolving paths
        is_in_repository = os.path.samefile(f"{git_dir}/..", f"{common_dir}/worktrees")
        return is_in_repository and os.path.samefile(os.path.dirname(backlink), path)
    except OSError:
        return False


def is_checked_out(path: str) -> bool:
    """Return whether `worktree add` finished writing the files at `path`."""
    git_dir = resolve_linked_git_dir(path)
    return git_dir is not None and os.path.exists(os.path.join(git_dir, "index"))


def read_lock_reason(git_dir: str) -> str | None:
    """Return the possibly empty lock reason of the worktree of `git_dir`, or None if it is not locked."""
    path = os.path.join(git_dir, "locked")
    return _read_line(path) if os.path.exists(path) else None


def get_index_lock_path(git_dir: str) -> str:
    return os.path.join(git_dir, "index.lock")


def reconnect_worktree(git_dir: str, worktree_root: str) -> None:
    """Make `worktree_root` and `git_dir` point to each other.

    `git worktree repair` would also take over every other worktree that the repository lists,
    and a copied repository lists the original's.
    """
    write_registered_path(git_dir, worktree_root)
    write_gitfile(git_dir, worktree_root)


def relocate_worktree_entry(common_dir: str, label: str, root: str, path: str) -> None:
    """Point git's entry at `path`, if the repository moved to `root` without that worktree.

    There is no directory to reconnect, but the entry still contains its staged changes and reflog.
    """
    entries = read_worktree_git_dirs(common_dir)
    if path in entries or os.path.lexists(path):
        return
    for registered_path, git_dir in entries.items():
        is_same_location = registered_path.endswith(path.removeprefix(root))
        has_same_label = _read_line(os.path.join(git_dir, _LABEL_FILE)) == label
        if is_same_location and has_same_label and not os.path.lexists(registered_path):
            write_registered_path(git_dir, path)


def write_registered_path(git_dir: str, worktree_root: str) -> None:
    _write_line(os.path.join(git_dir, "gitdir"), os.path.join(worktree_root, ".git"))


def write_gitfile(git_dir: str, worktree_root: str) -> None:
    _write_line(os.path.join(worktree_root, ".git"), f"gitdir: {git_dir}")


def write_worktree_label(path: str, label: str) -> None:
    if git_dir := resolve_linked_git_dir(path):
        with open(os.path.join(git_dir, _LABEL_FILE), "wb") as file:
            file.write(os.fsencode(f"{label}\n"))


def remove_worktree_labels(common_dir: str) -> None:
    for git_dir in _list_linked_git_dirs(common_dir):
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(git_dir, _LABEL_FILE))


def read_worktree_label(path: str) -> str | None:
    git_dir = _read_gitfile(path)
    return (git_dir and _read_line(os.path.join(git_dir, _LABEL_FILE))) or None


def find_worktree_by_label(common_dir: str, label: str) -> str | None:
    """Return the current path of the worktree of `common_dir` that has `label`, or None."""
    paths = (
        read_registered_path(git_dir)
        for git_dir in _list_linked_git_dirs(common_dir)
        if _read_line(os.path.join(git_dir, _LABEL_FILE)) == label
    )
    return next((path for path in paths if path and is_worktree_of(path, common_dir)), None)


def _list_linked_git_dirs(common_dir: str) -> list[str]:
    parent = os.path.join(common_dir, "worktrees")
    return [os.path.join(parent, n) for n in os.listdir(parent)] if os.path.isdir(parent) else []


def _read_gitfile(path: str) -> str | None:
    link = _read_line(f"{path}/.git")
    return os.path.join(path, link[len("gitdir: ") :]) if link.startswith("gitdir: ") else None


def _read_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(8192)).rstrip("\r\n")
    except OSError:
        return ""


def _write_line(path: str, line: str) -> None:
    with open(f"{path}.new", "wb") as file:
        file.write(os.fsencode(f"{line}\n"))
    os.replace(f"{path}.new", path)
