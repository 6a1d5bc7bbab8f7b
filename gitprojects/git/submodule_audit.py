"""Determining, without network access, what exists only in one submodule repository."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress

from gitprojects.files import is_within, list_visible_names
from gitprojects.git.local_changes import list_unreachable_tips, query_git_dir, read_reflog
from gitprojects.git.submodules import Submodule, find_gitlinks

_CLONE_CONFIG_KEY = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|worktree|ignorecase"
    r"|precomposeunicode|symlinks)|extensions\.(objectformat|refstorage)"
    r"|remote\.origin\.(url|fetch|promisor|partialclonefilter)|branch\..*\.(remote|merge)"
    r"|submodule\.(.*\.)?(url|active)"
)
_COMMITTING_ACTIONS = ("commit", "merge", "rebase", "cherry-pick", "revert", "am")
_OBJECT_ID = re.compile(r"^[0-9a-f]{40,64}\b", re.MULTILINE)


class SubmoduleAudit:
    """A comparison of `submodule` with its remote-tracking refs and with the main checkout's clone."""

    def __init__(self, submodule: Submodule, worktree_git_dir: str) -> None:
        self._submodule, self._git_dir = submodule, submodule.git_dir
        self.refs = _read_refs(self._git_dir)
        self._reflog = read_reflog(self._git_dir, "HEAD", "--branches")
        self.main_git_dir = _find_main_clone(self._git_dir, os.path.realpath(worktree_git_dir))
        self._main_refs = _read_refs(self.main_git_dir) if self.main_git_dir else {}
        self._main_refs.pop("refs/stash", None)
        remote_refs = (oid for ref, oid in self.refs.items() if ref.startswith("refs/remotes/"))
        self._published_commits = {*remote_refs, *self._main_refs.values()}

    def list_unpushed_commits(self) -> list[str]:
        """Return the local tips and gitlink targets that no other repository is known to contain."""
        superproject = self._submodule.superproject_git_dir
        index = query_git_dir(superproject, "ls-files", "-z", "--stage").fields
        tips = [
            *(entry.split()[1] for entry in index if entry.startswith("160000 ")),
            *(oid for ref, oid in self.refs.items() if re.match("HEAD|refs/heads/", ref)),
        ]
        history = [*(update.commit for update in self._reflog), *self._list_tagged_commits()]
        local_commits = self._filter_unreachable([*tips, *history], self._list_fetched_commits())
        if not local_commits:
            return []
        tips += list_unreachable_tips(self._git_dir) + self._list_tagged_commits()
        # An amended commit is obsolete, unless a superproject commit still points to it.
        if other_commits := [commit for commit in local_commits if commit not in tips]:
            tips += find_gitlinks(superproject, other_commits, "HEAD", "--branches", "--")
        return [commit for commit in local_commits if commit in tips]

    def is_redundant(self) -> bool:
        """Return whether cloning the submodule again would reproduce the repository."""
        commits = [*self.refs.values(), *(entry.commit for entry in self._reflog)]
        hooks = list_visible_names(os.path.join(self._git_dir, "hooks"))
        keys = query_git_dir(self._git_dir, "config", "--local", "--list", "--name-only").text.split("\n")
        return (
            all(self._is_reproducible_ref(ref, oid) for ref, oid in self.refs.items())
            and all(name.endswith(".sample") for name in hooks)
            and all(map(_CLONE_CONFIG_KEY.fullmatch, keys))
            and not self._filter_unreachable(commits, [])
        )

    def get_remote_name(self) -> str | None:
        remotes = query_git_dir(self._git_dir, "remote").text.split()
        return "origin" if "origin" in remotes else next(iter(remotes), None)

    def tracks_all_branches(self, remote: str) -> bool:
        """Return False if only one branch of `remote` is fetched, so a push updates no remote-tracking ref."""
        key = f"remote.{remote}.fetch"
        return "refs/heads/*:" in query_git_dir(self._git_dir, "config", "--get-all", key, check=False).text

    def _is_reproducible_ref(self, ref: str, oid: str) -> bool:
        return (
            ref == "HEAD"
            or ref.startswith("refs/remotes/")
            or self._main_refs.get(ref) == oid
            or ref.replace("refs/heads/", "refs/remotes/origin/", 1) in self.refs.keys() - {ref}
        )

    def _list_tagged_commits(self) -> list[str]:
        tags = "".join(f"{oid}^{{}}\n" for ref, oid in self.refs.items() if "refs/tags/" in ref)
        options = ("cat-file", "--batch-check=%(objectname)")
        return query_git_dir(self._git_dir, *options, stdin=tags.encode()).text.split() if tags else []

    def _list_fetched_commits(self) -> set[str]:
        """Return the commits that came from a remote, even if no remote-tracking ref reaches them now."""
        fetched_commits = {entry.commit for entry in read_reflog(self._git_dir, "--remotes")}
        fetched_commits.update(self._list_tagged_commits())
        for name in ("FETCH_HEAD", "shallow"):
            with suppress(FileNotFoundError), open(f"{self._git_dir}/{name}", "rb") as file:
                fetched_commits.update(_OBJECT_ID.findall(os.fsdecode(file.read())))
        # `submodule update` clones, then checks out a gitlink that it may have fetched by id.
        first_entries = read_reflog(self._git_dir, "HEAD")[:2]
        if first_entries and first_entries[0].subject.startswith("clone:"):
            fetched_commits.update(entry.commit for entry in first_entries)
        local_commits = {
            entry.commit
            for entry in self._reflog
            if entry.subject.startswith(_COMMITTING_ACTIONS) and "Fast-forward" not in entry.subject
        }
        return fetched_commits - local_commits

    def _filter_unreachable(self, commits: list[str], excluded: Iterable[str]) -> list[str]:
        """Return the `commits` that exist here and that no published or `excluded` commit reaches."""
        revisions = [*commits, *(f"^{oid}" for oid in (*self._published_commits, *excluded))]
        env = {}
        if self.main_git_dir:  # quoted, since a colon separates entries
            objects = json.dumps(f"{self.main_git_dir}/objects", ensure_ascii=False)
            env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = objects
        stdin = "\n".join(revisions).encode()
        arguments = ("rev-list", "--ignore-missing", "--stdin")
        unreachable = set(query_git_dir(self._git_dir, *arguments, stdin=stdin, env=env).text.split())
        return [commit for commit in dict.fromkeys(commits) if commit in unreachable]


def _read_refs(git_dir: str) -> dict[str, str]:
    """Map each ref name, including HEAD, to its object id."""
    lines = query_git_dir(git_dir, "show-ref", "--head", check=False).text.split("\n")
    return {ref: oid for oid, _, ref in (line.partition(" ") for line in lines if line)}


def _find_main_clone(git_dir: str, worktree_git_dir: str) -> str | None:
    if not is_within(git_dir, worktree_git_dir):
        return None
    common_dir = os.path.dirname(os.path.dirname(worktree_git_dir))
    candidate = os.path.join(common_dir, os.path.relpath(git_dir, worktree_git_dir))
    return candidate if os.path.isdir(os.path.join(candidate, "objects")) else None
