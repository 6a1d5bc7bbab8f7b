"""Discovery of a directory's repository, current branch and `projects.*` config."""

import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple

from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.git.run import GitError, GitProcess, GitResult
from gitprojects.i18n import _

ID_KEY = "projects.id"
# An empty bare repository, which makes `git clean` skip the directory.
PLACEHOLDER_GIT_DIR = ".worktrees/.git"


class Checkout(NamedTuple):
    worktree_root: str | None  # None in a bare repository or inside a git directory
    git_dir: str
    common_dir: str

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir


class GitConfig(NamedTuple):
    """Config values of all scopes and of the local scope, by lowercase key."""

    values: dict[str, str]
    local: dict[str, str]


type _Discovery = tuple[Checkout | None, GitConfig]

# A directory and a function that waits for its result. The next `discover_repository` of it consumes this.
_prefetched: ContextVar[tuple[str, Callable[[], _Discovery]] | None] = ContextVar("prefetched", default=None)
_latest_config: ContextVar[GitConfig] = ContextVar("latest_config")


def prefetch_repository() -> None:
    """Start `discover_repository` for the current directory, so that git runs while Python is importing."""
    with suppress(ProjectsError, OSError):  # the command gets the same error, and reports it
        directory = os.getcwd()
        _prefetched.set((directory, _start_discovery(directory)))


def cache_discovery(directory: str, checkout: Checkout | None, config: GitConfig) -> None:
    """Make the next `discover_repository(directory)` return `checkout` and `config`."""
    _prefetched.set((directory, lambda: (checkout, config)))


def discover_repository(directory: str) -> tuple[Checkout | None, GitConfig]:
    """Return the results of `find_checkout` and `read_config` for `directory`, queried concurrently."""
    if (prefetched := _prefetched.get()) and prefetched[0] == directory:
        _prefetched.set(None)
        return prefetched[1]()
    return _start_discovery(directory)()


def _start_discovery(directory: str) -> Callable[[], _Discovery]:
    rev_parse, config = _start_checkout_query(directory), _start_config_query(directory)

    def wait_for_discovery() -> _Discovery:
        paths = rev_parse.read_result()
        _latest_config.set(_parse_config(config.read_result()))
        root = _get_placeholder_root(paths)
        return discover_repository(root) if root else (_parse_checkout(paths), _latest_config.get())

    return wait_for_discovery


def get_latest_config() -> GitConfig:
    """Return the config of the latest `discover_repository`, even a failed one, else the current directory's."""
    if not _latest_config.get(None) and (prefetched := _prefetched.get()):
        with suppress(ProjectsError):
            cache_discovery(prefetched[0], *discover_repository(prefetched[0]))
    if config := _latest_config.get(None):
        return config
    try:
        return read_config(os.getcwd())
    except FileNotFoundError:  # the directory was deleted, so only the global config applies
        return read_config(os.sep)


def find_checkout(directory: str) -> Checkout | None:
    """Return the checkout that contains `directory`, or None outside a git repository."""
    result = _start_checkout_query(directory).read_result()
    root = _get_placeholder_root(result)
    return find_checkout(root) if root else _parse_checkout(result)


def _get_placeholder_root(rev_parse: GitResult) -> str | None:
    """Return the enclosing checkout if `rev_parse` found the placeholder repository."""
    git_dir, *other_paths = rev_parse.text.split("\n")
    is_placeholder = len(other_paths) == 1 and git_dir.endswith(f"/{PLACEHOLDER_GIT_DIR}")
    return git_dir.removesuffix(PLACEHOLDER_GIT_DIR) if is_placeholder else None


def read_config(directory: str) -> GitConfig:
    return _parse_config(_start_config_query(directory).read_result())


def _start_checkout_query(directory: str) -> GitProcess:
    options = ("--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel")
    # Only the English error message distinguishes a missing repository from one that git rejects.
    return GitProcess(directory, "rev-parse", *options, env={"LC_ALL": "C"})


def _start_config_query(directory: str) -> GitProcess:
    pattern = r"^(projects\.|core\.worktree$)"
    return GitProcess(directory, "config", "-z", "--show-scope", "--get-regexp", pattern)


def _parse_checkout(result: GitResult) -> Checkout | None:
    paths = result.text.split("\n")
    if len(paths) > 3:
        raise ProjectsError(_("this repository's path contains a line break"), hint=_("rename the directory"))
    if len(paths) >= 2:
        return Checkout(paths[2] if len(paths) == 3 else None, paths[0], paths[1])
    if result.error_message.startswith("not a git repository ("):
        return None
    if result.error_message.startswith(("not a git repository:", "gitfile does not point")):
        raise GitError(
            _("the repository of this worktree is missing"),
            hint=CommandHint(_("if the repository was moved, run {command} in its main checkout"), "doctor --fix"),
        )
    raise GitError(result.error_message)


def _parse_config(result: GitResult) -> GitConfig:
    fields = result.fields
    config = GitConfig({}, {})
    for scope, item in zip(fields[::2], fields[1::2], strict=True):
        key, value = parse_config_item(item)
        config.values[key] = value
        if scope == "local":
            config.local[key] = value
    return config


def parse_config_item(item: str) -> tuple[str, str]:
    key, has_value, value = item.partition("\n")
    return key, value if has_value else "true"


def get_main_directory(checkout: Checkout, config: GitConfig) -> str:
    """Return the main worktree of `checkout` or, for a bare repository, the directory that represents it."""
    if checkout.worktree_root and not checkout.is_linked:
        return checkout.worktree_root
    if worktree := config.local.get("core.worktree"):  # a submodule
        return os.path.realpath(os.path.join(checkout.common_dir, worktree))
    parent, name = os.path.split(checkout.common_dir)
    return parent if name in (".git", ".bare") else checkout.common_dir


def get_current_branch(directory: str) -> str | None:
    """Return the branch checked out in `directory`, even an unborn one, or None if HEAD is detached."""
    return start_branch_query(directory)()


def start_branch_query(directory: str) -> Callable[[], str | None]:
    """Start `get_current_branch` in the background, and return a function that waits for its result."""
    process = GitProcess(directory, "symbolic-ref", "-q", "HEAD")
    return lambda: process.read_result().text.removeprefix("refs/heads/") or None
