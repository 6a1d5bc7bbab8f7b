"""The status of a worktree together with its submodules."""

import os
from typing import NamedTuple

from gitprojects.git import local_changes
from gitprojects.git.directory_links import filter_directory_links, find_directory_links, read_setup_links
from gitprojects.git.submodules import NestedCheckout, is_outdated_checkout, list_checkouts


class WorktreeStatus(NamedTuple):
    checkouts: list[NestedCheckout]
    changes: local_changes.WorktreeChanges  # paths are relative to the outermost worktree
    links: list[str]  # symlinks that replace ignored directories; not listed in `changes`


def read_worktree_status(worktree_root: str, git_dir: str) -> WorktreeStatus:
    status = WorktreeStatus(list_checkouts(worktree_root, git_dir), local_changes.WorktreeChanges([], [], []), [])
    by_prefix = {checkout.prefix: checkout for checkout in status.checkouts}
    setup_links = filter_directory_links(worktree_root, read_setup_links(git_dir))
    for checkout in status.checkouts:
        changed, untracked, ignored = map(checkout.add_prefix, local_changes.read_worktree_changes(checkout.directory))
        for path in changed:
            child = by_prefix.get(f"{path}/")
            if not child or not is_outdated_checkout(checkout, child):
                status.changes.changed.append(path)
        relative_paths = (path.removeprefix(checkout.prefix) for path in untracked)
        links = set(checkout.add_prefix(find_directory_links(checkout.directory, relative_paths)))
        links.update(set(ignored).intersection(setup_links))
        status.links.extend(sorted(links))
        status.changes.untracked.extend(path for path in untracked if path not in links)
        status.changes.ignored.extend(path for path in ignored if path not in links)
    return status


def has_submodules(git_dir: str, status: WorktreeStatus) -> bool:
    """Return whether submodules make `git worktree move` and `git worktree remove` reject the worktree."""
    return len(status.checkouts) > 1 or os.path.isdir(os.path.join(git_dir, "modules"))
