"""Git queries for the discovery of task files."""

import os
from collections.abc import Sequence
from contextvars import ContextVar

from gitprojects.git.run import GitProcess, build_git_error, run_git
from gitprojects.git.worktree_files import get_git_dir

_prefetched: ContextVar[dict[tuple[str, ...], GitProcess]] = ContextVar("prefetched_task_files")


def prefetch_files_by_name(directory: str, names: Sequence[str]) -> None:
    """Start the query of the next `find_files_by_name(directory, names)` in the background."""
    _prefetched.set({(directory, *names): _start_ls_files(directory, names)})


def find_files_by_name(directory: str, names: Sequence[str]) -> dict[str, bool]:
    """Map each file that has one of `names` and is not ignored to whether it is untracked."""
    result = (_prefetched.get({}).pop((directory, *names), None) or _start_ls_files(directory, names)).read_result()
    if result.exit_code and run_git(directory, "rev-parse", "--is-bare-repository").text != "true":
        raise build_git_error("ls-files", result)
    return {item[2:]: item[0] == "?" for item in result.fields}


def _start_ls_files(directory: str, names: Sequence[str]) -> GitProcess:
    patterns = [f":(icase,glob)**/{name}" for name in names]
    options = ("-z", "-t", "--cached", "--others", "--exclude-standard")
    return GitProcess(directory, "ls-files", *options, "--", *patterns, env={"GIT_LITERAL_PATHSPECS": "0"})


def filter_changed_since_fork(directory: str, base: str, files: Sequence[str]) -> list[str]:
    """Return the `files` that differ, committed or not, from the merge base of HEAD and `base`."""
    options = ("-z", "--name-only", "--no-renames", "--merge-base", "--end-of-options")
    arguments = ("--literal-pathspecs", "diff", *options)
    return run_git(directory, *arguments, base, "--", *files, check=False).fields


def list_head_and_index_paths(directory: str) -> list[str]:
    """Return the files that change when the worktree at `directory` switches branch, stages or commits."""
    git_dir = get_git_dir(directory)
    return [os.path.join(git_dir, name) for name in ("HEAD", "index", "reftable/tables.list")]


def is_in_history(directory: str, file: str) -> bool:
    arguments = ("--literal-pathspecs", "rev-list", "-1", "--full-history", "HEAD", "--", file)
    return bool(run_git(directory, *arguments, check=False).stdout)


def find_latest_task_file_edits(directory: str, specs_directory: str, base: str | None) -> dict[str, bool]:
    """Map each `<specs_directory>/*/tasks.md` in the last commit since `base` to write any to whether it is new."""
    options = ("-1", "-z", "--format=", "--name-status", "--no-renames", "--diff-filter=AM")
    log_options = ("--no-show-signature", "--no-follow", "--relative")
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    search_root = os.path.join(directory, specs_directory)
    revision_range = f"{base}..HEAD" if base else "HEAD"
    arguments = ("log", *options, *log_options, "--end-of-options", revision_range, "--", ":(glob)*/tasks.md")
    fields = run_git(search_root, *arguments, env=env, check=False).fields
    return {os.path.join(specs_directory, f): s == "A" for s, f in zip(fields[::2], fields[1::2], strict=True)}
