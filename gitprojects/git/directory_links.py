"""Symlinks that replace ignored directories. A pattern such as `build/` matches no symlink."""

import os
from collections.abc import Iterable
from contextlib import suppress
lazy import shutil
lazy import tempfile

from gitprojects.files import is_within
from gitprojects.git.exclude import build_exclude_pattern, edit_excludes
from gitprojects.git.run import run_git
from gitprojects.git.worktree_files import get_git_dir

# In a worktree's git directory: NUL-terminated paths of the symlinks that the setup command created.
_SETUP_LINKS_FILE = "projects-setup-links"


def find_directory_links(worktree_root: str, untracked: Iterable[str]) -> list[str]:
    """Return the symlinks in `untracked` that git would ignore if they were directories."""
    return _filter_ignored_directories(worktree_root, filter_directory_links(worktree_root, untracked))


def filter_directory_links(worktree_root: str, paths: Iterable[str]) -> list[str]:
    """Return the symlinks in `paths` whose target is a directory or does not exist."""
    return [
        path for path in paths if os.path.islink(link := os.path.join(worktree_root, path)) and not os.path.isfile(link)
    ]


def list_untracked_links(worktree_root: str) -> set[str]:
    """Return the untracked symlinks to directories, ignored or not, outside ignored directories."""
    options = ("--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames")
    lines = run_git(worktree_root, "status", *options, "--ignore-submodules=all", check=False).fields
    return set(filter_directory_links(worktree_root, (line[3:] for line in lines if line[0] in "?!")))


def register_setup_links(worktree_root: str, project_root: str, common_dir: str, links: list[str]) -> None:
    """Record `links`, and exclude those that replace or point to an ignored directory."""
    with open(os.path.join(get_git_dir(worktree_root), _SETUP_LINKS_FILE), "ab") as file:
        file.write(_join_paths(links))
    ignored = _check_ignore(worktree_root, links)
    links = [link for link in links if link not in ignored]
    directory_links = _filter_ignored_directories(worktree_root, links)
    ignored_in_root = _filter_ignored_directories(project_root, links)
    entries = []
    for link in links:
        if link in directory_links or _has_ignored_target(worktree_root, project_root, link):
            pattern = build_exclude_pattern(link).replace(" ", "\\ ")
            # info/exclude applies to every worktree, where a directory must stay visible.
            entries.append(f"{pattern}\n" + ("" if link in ignored_in_root else f"!{pattern}/\n"))
    if entries:  # prepended, so that the user's own patterns take precedence
        edit_excludes(common_dir, lambda text: "".join(e for e in entries if f"\n{e}" not in f"\n{text}") + text)


def read_setup_links(git_dir: str) -> list[str]:
    with suppress(FileNotFoundError), open(os.path.join(git_dir, _SETUP_LINKS_FILE), "rb") as file:
        return os.fsdecode(file.read()).split("\0")[:-1]
    return []


def _has_ignored_target(worktree_root: str, project_root: str, link: str) -> bool:
    target = os.path.realpath(os.path.join(worktree_root, link))
    for checkout in map(os.path.realpath, (worktree_root, project_root)):
        if is_within(target, checkout) and target != checkout:
            return bool(_filter_ignored_directories(checkout, [os.path.relpath(target, checkout)]))
    return False


def _filter_ignored_directories(worktree_root: str, paths: list[str]) -> list[str]:
    """Return the `paths` that git would ignore as directories. `check-ignore` needs them created as such."""
    if not paths:
        return []
    with tempfile.TemporaryDirectory() as work_tree:
        for path in paths:
            os.makedirs(os.path.join(work_tree, path), exist_ok=True)
            parts = path.split("/")
            for depth in range(len(parts)):
                name = os.path.join(*parts[:depth], ".gitignore")
                with suppress(OSError):
                    shutil.copyfile(os.path.join(worktree_root, name), os.path.join(work_tree, name))
        return _check_ignore(work_tree, paths, f"--git-dir={get_git_dir(worktree_root)}", "--work-tree=.")


def _check_ignore(directory: str, paths: list[str], *git_options: str) -> list[str]:
    # The prefix prevents a leading colon from being parsed as pathspec magic.
    stdin = _join_paths(f"./{path}" for path in paths)
    arguments = (*git_options, "check-ignore", "--no-index", "-z", "--stdin")
    ignored = run_git(directory, *arguments, stdin=stdin, check=False).fields
    return [path.removeprefix("./") for path in ignored]


def _join_paths(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))
