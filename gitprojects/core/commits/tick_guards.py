"""Guards that prevent the tick from amending a commit."""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitprojects.git import config_hooks, last_commit
from gitprojects.git.config import start_config_search
from gitprojects.git.last_commit import GitObject, HeadReflogEntry
from gitprojects.git.rewrite import REGULAR_MODES, IndexEntry, uses_worktree_index
from gitprojects.i18n import _
lazy from gitprojects.git.blame import read_commit_summary

_REPLAY_PATTERN = re.compile(r"(cherry-pick|revert|rebase|am)\b|commit \(cherry-pick\):")


class NewCommit(NamedTuple):
    worktree_root: str
    git_dir: str
    common_dir: str
    commit: GitObject
    reflog: list[HeadReflogEntry]
    branch: str | None

    @property
    def action(self) -> str:
        """The reflog subject of the commit; empty if the newest reflog entry is for another commit."""
        is_newest = self.reflog and self.reflog[0].commit == self.commit.name
        return self.reflog[0].subject if is_newest else ""

    @property
    def message(self) -> str:
        """The commit message in UTF-8, from the reflog unless that is disabled."""
        if self.action:
            return self.reflog[0].message
        return read_commit_summary(self.worktree_root, self.commit.name).message

    @property
    def is_replayed(self) -> bool:
        """Whether its message was written for another commit."""
        return _REPLAY_PATTERN.match(self.action) is not None

    @property
    def amended_entry(self) -> HeadReflogEntry | None:
        is_amend = self.action.startswith("commit (amend):") and len(self.reflog) > 1
        return self.reflog[1] if is_amend else None


def start_amend_guards(new_commit: NewCommit, files: Sequence[str]) -> Callable[[], str | None]:
    """Start git, and return a function that waits for the reason not to amend `files` in `new_commit`, if any."""
    root = new_commit.worktree_root
    read_hook_config = start_config_search(root, config_hooks.HOOK_KEY_PATTERN)
    is_on_another_ref = last_commit.start_other_ref_query(root, new_commit.commit.name, new_commit.branch)
    read_conversions = last_commit.start_conversion_query(root, files)
    return lambda: _check_amendable(new_commit, read_hook_config(), is_on_another_ref(), read_conversions())


def _check_amendable(
    new_commit: NewCommit, hook_config: list[tuple[str, str]], is_on_another_ref: bool, conversions: dict[str, str]
) -> str | None:
    if last_commit.is_signed(new_commit.commit):
        return _("the commit is signed")
    if len(last_commit.get_header_values(new_commit.commit, b"parent")) > 1:
        return _("the commit is a merge")
    if not new_commit.action.startswith(("commit:", "commit (initial):", "commit (amend):")):
        return _("the reflog does not show a plain 'git commit'")
    if new_commit.reflog[0].has_notes or (new_commit.amended_entry and new_commit.amended_entry.has_notes):
        return _("the commit has notes")
    if not uses_worktree_index(new_commit.worktree_root, new_commit.git_dir):
        return _("the commit came from another index")
    if os.environ.get(config_hooks.LATE_HOOK_VARIABLE) or _has_earlier_hook(new_commit.worktree_root, hook_config):
        return _("another post-commit hook ran first")
    if is_on_another_ref:
        return _("the commit is already on another ref")
    for file, attribute in conversions.items():
        return _("{file} is stored through a {attribute}").format(file=file, attribute=attribute)
    return None


def check_index_entry(file: str, entry: IndexEntry | None) -> str | None:
    if entry is None or entry.mode not in REGULAR_MODES:
        return _("{file} is not a regular file in the index").format(file=file)
    if entry.tag.upper() == "M":
        return _("{file} is unmerged").format(file=file)
    if entry.tag.upper() == "S":
        return _("{file} is marked skip-worktree").format(file=file)
    return _("{file} is marked assume-unchanged").format(file=file) if entry.tag.islower() else None


def _has_earlier_hook(worktree_root: str, hook_config: list[tuple[str, str]]) -> bool:
    """Return whether a config hook ran first, and so may have pushed the hash. They run in order, before files."""
    for name, hook in config_hooks.parse_config_hooks(hook_config).items():
        if name == config_hooks.get_config_hook_name("post-commit"):
            break
        if hook.is_enabled and "post-commit" in hook.events:
            return config_hooks.supports_config_hooks(worktree_root)
    return False
