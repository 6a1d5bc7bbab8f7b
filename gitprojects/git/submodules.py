"""Locating a worktree's submodule repositories and checkouts, at any depth."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from gitprojects.files import is_within
from gitprojects.git.local_changes import TrackedFile, list_tracked_files, query_git_dir, read_reflog
from gitprojects.git.run import run_git
from gitprojects.git.worktree_files import get_git_dir, write_gitfile


class Submodule(NamedTuple):
    """A repository that would be deleted with the worktree."""

    git_dir: str
    superproject_git_dir: str
    path: str | None  # relative to the outermost worktree; None if not checked out


class NestedCheckout(NamedTuple):
    """The worktree itself, or one of its checked-out submodules."""

    prefix: str  # "" or a relative path with a trailing slash
    directory: str
    git_dir: str
    superproject_git_dir: str | None
    tracked_files: list[TrackedFile]

    def add_prefix(self, paths: list[str]) -> list[str]:
        return [self.prefix + path for path in paths]


def list_checkouts(worktree_root: str, git_dir: str) -> list[NestedCheckout]:
    """Return the worktree and its submodule checkouts, parents first, except those with an external repository."""
    checkouts = [NestedCheckout("", worktree_root, git_dir, None, list_tracked_files(worktree_root))]
    owned_roots = (os.path.realpath(worktree_root), os.path.realpath(git_dir))
    for parent in checkouts:
        for path in dict.fromkeys(file.path for file in parent.tracked_files if file.is_submodule):
            directory = os.path.join(parent.directory, path)
            repository = os.path.realpath(get_git_dir(directory))
            is_owned = any(is_within(repository, root) for root in owned_roots)
            if is_owned and _is_git_dir(repository) and not os.path.islink(directory):
                tracked = list_tracked_files(directory)
                prefix = f"{parent.prefix}{path}/"
                checkouts.append(NestedCheckout(prefix, directory, repository, parent.git_dir, tracked))
    return checkouts


def list_submodules(git_dir: str, checkouts: list[NestedCheckout]) -> list[Submodule]:
    """Return the submodules in `checkouts`, then the deinitialized and removed ones under `modules/`."""
    submodules = {
        checkout.git_dir: Submodule(checkout.git_dir, parent, checkout.prefix.removesuffix("/"))
        for checkout in checkouts
        if (parent := checkout.superproject_git_dir)
    }
    parents = [os.path.realpath(git_dir), *submodules]
    for parent in parents:
        for repository in _find_git_dirs(os.path.join(parent, "modules")):
            if repository not in submodules:
                submodules[repository] = Submodule(repository, parent, None)
                parents.append(repository)
    return list(submodules.values())


def is_outdated_checkout(parent: NestedCheckout, child: NestedCheckout) -> bool:
    """Return whether the gitlink of `child` moved, as in a merge, and `submodule update` has not run since."""
    path = child.prefix.removeprefix(parent.prefix).removesuffix("/")
    gitlink = next(file.blob for file in parent.tracked_files if file.path == path)
    head = query_git_dir(child.git_dir, "rev-parse", "-q", "--verify", "HEAD", check=False).text
    reflog = read_reflog(child.git_dir, "HEAD")
    # A checkout that left the gitlink for an earlier commit is an uncommitted downgrade.
    if not head or any(entry.commit == gitlink for entry in reflog if not entry.subject.startswith("clone:")):
        return False
    if query_git_dir(parent.git_dir, "rev-parse", f"HEAD:{path}", check=False).text != gitlink:
        return False
    return bool(find_gitlinks(parent.git_dir, [head], "--max-count=1", "HEAD", "--", path))


def find_gitlinks(git_dir: str, commits: list[str], *log_arguments: str) -> set[str]:
    """Return the `commits` that a superproject commit selected by `log_arguments` points to."""
    options = ("--raw", "--no-abbrev", "--format=", "--no-show-signature", "--no-renames")
    diff_options = ("--root", "--diff-merges=first-parent", "--ignore-submodules=none")
    filters = [f"--find-object={commit}" for commit in commits]
    arguments = ("--literal-pathspecs", "log", *options, *diff_options, *filters, *log_arguments)
    return set(commits) & set(query_git_dir(git_dir, *arguments, check=False).text.split())


def disconnect_checkout(git_dir: str) -> None:
    """Unset `core.worktree`, as `submodule deinit` does: git fails while that path is missing."""
    for name in ("config", "config.worktree"):
        if os.path.isfile(path := os.path.join(git_dir, name)):
            run_git("/", "config", "--file", path, "--unset-all", "core.worktree", check=False)


def populate_checkout(git_dir: str, directory: str) -> None:
    """Write the index of `git_dir` into `directory`, offline and without overwriting a file."""
    if git_dir != os.path.join(directory, ".git"):
        _connect_checkout(git_dir, directory)
    run_git(directory, "checkout-index", "--all", "--index", "--quiet", check=False)


def reconnect_submodules(worktree_git_dir: str, worktree_root: str) -> None:
    """Rewrite the links between the submodules of `worktree_root` and their repositories after a move."""
    marker = f"/worktrees/{os.path.basename(worktree_git_dir)}/modules/"
    checkouts = [(worktree_git_dir, worktree_root)]
    for git_dir, parent in checkouts:
        entries = query_git_dir(git_dir, "ls-files", "-z", "--stage", check=False).fields
        for path in {entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")}:
            directory = os.path.join(parent, path)
            name = get_git_dir(directory).partition(marker)[2]
            repository = os.path.join(worktree_git_dir, "modules", name)
            if name and _is_git_dir(repository) and not os.path.islink(directory):
                _connect_checkout(repository, directory)
                checkouts.append((repository, directory))


def _connect_checkout(git_dir: str, directory: str) -> None:
    write_gitfile(os.path.relpath(git_dir, directory), directory)
    config = ("config", "--file", os.path.join(git_dir, "config"))
    run_git("/", *config, "core.worktree", os.path.relpath(directory, git_dir))


def _find_git_dirs(directory: str) -> Iterator[str]:
    """Yield the repositories at any depth below `directory`, since a submodule's name may contain slashes."""
    for parent, children, _ in os.walk(directory):
        if _is_git_dir(parent):
            children.clear()
            yield parent
        children.sort()


def _is_git_dir(path: str) -> bool:
    return os.path.isfile(f"{path}/HEAD") and os.path.isdir(f"{path}/objects")
