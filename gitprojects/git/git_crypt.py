"""git-crypt support in linked worktrees.

git-crypt looks for its keys in each worktree's own git directory, while its filter configuration
is shared. A worktree gets a symbolic link, so `git-crypt lock` deletes the only copy of a key.
"""

import os
from contextlib import suppress

from gitprojects import files
from gitprojects.git.run import run_git, run_in_git_dir
from gitprojects.git.state_directory import get_state_path, lock_state
from gitprojects.git.worktree_files import get_git_dir, get_index_path, read_worktree_git_dirs

_STATE_DIRECTORY = "git-crypt"
_CIPHERTEXT_HEADER = b"\0GITCRYPT\0"
_GUARD_FILE = "git-crypt.config"
_INCLUDE_KEY = "include.path"
# `git-crypt lock` removes the filter for every worktree but encrypts the files of only one, so
# `git commit -a` in another would commit plaintext. These commands delegate to the repository's
# filter while it exists. Without it, they accept only a file that equals its index entry.
# The `git checkout --` that `git-crypt lock` runs is exempt: it stores no blob, but it filters
# a file that was modified in the same second.
_GUARD = r"""[filter "{name}"]
	required = true
	smudge = "eval \"$(git config --local filter.{name}.smudge || echo cat)\""
	clean = "f=%f; c=$(git config --local filter.{name}.clean) && {{ eval \"$c\"; exit; }}; \
test \"$(git hash-object --no-filters --stdin <\"$f\")\" = \
\"$(git rev-parse -q --verify \":0:$f\")\" && exec cat; \
case $({{ xargs -0 </proc/$PPID/cmdline || ps -o args= -p $PPID; }} 2>/dev/null) in \
'git checkout -- '*) exec cat;; esac; \
echo \"git-crypt is locked, so $f cannot be encrypted;\" \
\"run git-crypt unlock in a checkout whose files are encrypted\" >&2; exit 1"
"""


def uses_git_crypt(common_dir: str, worktree_root: str) -> bool:
    """Return whether the repository has git-crypt keys, or `worktree_root` is a locked clone."""
    if _find_state_directory(common_dir):
        return True
    pattern = ("-F", "filter=git-crypt", "--", ":(glob)**/.gitattributes")
    options = ("--quiet", "--no-recurse-submodules")
    return not run_git(worktree_root, "grep", *options, *pattern, check=False).exit_code


def is_missing_keys(common_dir: str, git_dir: str) -> bool:
    """Return whether the repository is unlocked but the worktree of `git_dir` has no key."""
    state_directory = _find_state_directory(common_dir)
    is_unlocked = bool(state_directory and _list_keys(state_directory))
    return is_unlocked and not _list_keys(os.path.join(git_dir, _STATE_DIRECTORY))


def share_keys(common_dir: str, git_dir: str) -> None:
    """Link the worktree of `git_dir` to the repository's keys, unless it has its own."""
    link = os.path.join(git_dir, _STATE_DIRECTORY)
    state_directory = _find_state_directory(common_dir) or f"{common_dir}/{_STATE_DIRECTORY}"
    if not _list_keys(link) and link != state_directory:
        os.makedirs(state_directory, exist_ok=True)  # `git-crypt unlock` fails on a dangling link
        if os.path.islink(link):
            os.unlink(link)
        elif os.path.isdir(link):  # `git-crypt lock` leaves empty directories
            for directory, _, _ in os.walk(link, topdown=False):
                os.rmdir(directory)
        os.symlink(os.path.relpath(state_directory, os.path.realpath(git_dir)), link)
    _install_guard(common_dir, _list_keys(state_directory))


def backdate_encrypted_files(worktree_root: str) -> None:
    """Let git trust the index entries of the files just checked out, and not run the filter.

    Git compares by content a file that is as new as the index. After a lock or an unlock in
    another worktree, that comparison would report an unmodified file as modified.
    """
    if not os.path.exists(index := get_index_path(worktree_root)):
        return
    index_time, has_backdated = int(os.stat(index).st_mtime), False
    for name in _list_filtered_files(worktree_root):
        with suppress(FileNotFoundError):
            path = os.path.join(worktree_root, name)
            if int(os.lstat(path).st_mtime) == index_time:
                os.utime(path, (index_time - 2, index_time - 2), follow_symlinks=False)
                has_backdated = True
    if has_backdated:
        run_git(worktree_root, "update-index", "-q", "--refresh", check=False)


def list_stale_files(worktree_root: str) -> list[str]:
    """Return unmodified files that are plaintext without their key, or ciphertext with it."""
    keys = _list_keys(os.path.join(get_git_dir(worktree_root), _STATE_DIRECTORY))
    filters = {_get_filter_name(key) for key in keys}
    stale_files = []
    for name, filter_name in _list_filtered_files(worktree_root).items():
        path = os.path.join(worktree_root, name)
        if os.path.isfile(path) and not os.path.islink(path):
            with open(path, "rb") as file:
                is_ciphertext = file.read(len(_CIPHERTEXT_HEADER)) == _CIPHERTEXT_HEADER
            if is_ciphertext == (filter_name in filters) and _is_stale(worktree_root, name, is_ciphertext):
                stale_files.append(name)
    return stale_files


def check_out_stale_files(worktree_root: str) -> None:
    names = list_stale_files(worktree_root)
    for name in names:
        os.unlink(os.path.join(worktree_root, name))  # git skips a file that matches its index entry
    paths = os.fsencode("".join(f"{name}\0" for name in names))
    run_git(worktree_root, "checkout-index", "--index", "-z", "--stdin", stdin=paths, start_new_session=True)
    backdate_encrypted_files(worktree_root)


def _is_stale(worktree_root: str, name: str, is_ciphertext: bool) -> bool:
    blob = run_git(worktree_root, "cat-file", "blob", f":0:{name}", check=False).stdout
    if is_ciphertext:
        with open(os.path.join(worktree_root, name), "rb") as file:
            return file.read() == blob
    # Without the key, only the cached stat data can show that a plaintext file is unmodified.
    arguments = ("--literal-pathspecs", "ls-files", "-v", "--cached", "--modified", "--", name)
    result = run_git(worktree_root, *arguments, check=False)
    is_unmodified = not result.exit_code and [line[0] for line in result.text.splitlines()] == ["H"]
    return blob.startswith(_CIPHERTEXT_HEADER) and is_unmodified


def _list_filtered_files(worktree_root: str) -> dict[str, str]:
    """Map each tracked file that git-crypt filters to the name of its filter."""
    tracked = run_git(worktree_root, "ls-files", "-z").stdout
    fields = run_git(worktree_root, "check-attr", "-z", "--stdin", "filter", stdin=tracked).fields
    pairs = zip(fields[::3], fields[2::3], strict=True)
    return {name: value for name, value in pairs if value.startswith("git-crypt")}


def _find_state_directory(common_dir: str) -> str | None:
    """Return a git-crypt directory, preferably one with keys: a bare repository is unlocked in a worktree."""
    git_dirs = (common_dir, *sorted(read_worktree_git_dirs(common_dir).values()))
    paths = (os.path.join(git_dir, _STATE_DIRECTORY) for git_dir in git_dirs)
    directories = [path for path in paths if os.path.isdir(path) and not os.path.islink(path)]
    return next(filter(_list_keys, directories), next(iter(directories), None))


def _list_keys(state_directory: str) -> list[str]:
    return files.list_visible_names(os.path.join(state_directory, "keys"))


def _get_filter_name(key: str) -> str:
    return "git-crypt" if key == "default" else f"git-crypt-{key}"


def _install_guard(common_dir: str, keys: list[str]) -> None:
    """Include `_GUARD`, for the default key and each of `keys`, in the repository's config."""
    config = ("config", "--file", os.path.join(common_dir, "config"))
    entries = run_in_git_dir(common_dir, "config", "--list", "--name-only", "--show-scope", "--no-includes")
    # The guard delegates to the repository's own filter, so it must not hide another scope's.
    foreign_keys = {line.partition("\t")[2] for line in entries.text.split("\n") if not line.startswith("local")}
    with lock_state(common_dir, "git-crypt"):
        path, text = get_state_path(common_dir, _GUARD_FILE), ""
        with suppress(FileNotFoundError), open(path, encoding="utf-8") as file:
            text = file.read()
        # A key name becomes part of a shell command; git-crypt itself allows no other names.
        valid_keys = (key for key in sorted({"default", *keys}) if key.replace("-", "").replace("_", "").isalnum())
        names = map(_get_filter_name, valid_keys)
        sections = (_GUARD.format(name=n) for n in names if f"filter.{n}.clean" not in foreign_keys)
        if missing_sections := "".join(section for section in sections if section not in text):
            files.replace_file(path, (text + missing_sections).encode(), mode=0o644)
        include = os.path.relpath(path, common_dir)
        if include not in run_git(common_dir, *config, "--get-all", _INCLUDE_KEY, check=False).text:
            run_git(common_dir, *config, "--add", _INCLUDE_KEY, include, start_new_session=True)
