"""Access to git's config, beyond the `projects.*` keys that every command reads."""

from collections.abc import Callable

from gitprojects.git.checkout import parse_config_item
from gitprojects.git.run import GitProcess, run_git


def set_config(directory: str, key: str, value: str) -> None:
    run_git(directory, "config", "--local", "--replace-all", "--", key, value, start_new_session=True)


def remove_config_section(directory: str, section: str) -> None:
    """Remove `section` and its subsections from the repository's local config."""
    options = ("--local", "-z", "--name-only", "--get-regexp")
    keys = run_git(directory, "config", *options, rf"^{section}\.", check=False).fields
    # The section itself goes last: it contains the key by which a second run finds the repository.
    for name in sorted({key.rpartition(".")[0] for key in keys}, reverse=True):
        run_git(directory, "config", "--local", "--remove-section", "--", name, start_new_session=True)


def find_config_entries(directory: str, pattern: str) -> list[tuple[str, str]]:
    """Return the keys that match `pattern`, with their values, from every config file in git's read order."""
    return start_config_search(directory, pattern)()


def start_config_search(directory: str, pattern: str) -> Callable[[], list[tuple[str, str]]]:
    process = GitProcess(directory, "config", "-z", "--get-regexp", pattern)
    return lambda: list(map(parse_config_item, process.read_result().fields))


def get_git_variable(directory: str, name: str) -> str:
    """Return the value of the `git var` variable `name`, such as GIT_PAGER or GIT_EDITOR."""
    return run_git(directory, "var", name, check=False).text


def is_color_enabled(directory: str) -> bool:
    """Return whether git would use color on a terminal."""
    return run_git(directory, "config", "--get-colorbool", "color.ui", "true", check=False).text != "false"
