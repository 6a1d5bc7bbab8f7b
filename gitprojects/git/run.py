"""Execution of git subprocesses. No other module starts git."""

import os
import subprocess
from collections.abc import Mapping
from typing import NamedTuple

from gitprojects.errors import ProjectsError
from gitprojects.i18n import _

# Inside a hook these point at the committing worktree, and would redirect every call to it.
# `git -c` settings are passed in GIT_CONFIG_*, which are preserved.
_REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)


# A partial clone would fetch any missing object that a command reads.
OFFLINE_ENV = frozendict({"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""})

# User config that changes or breaks the output of the commands below, with the value that the parsers expect.
# Other commands get no override, because git would pass it on to the user's hooks.
_OUTPUT_CONFIG = (
    "color.diff=never",
    "diff.autoRefreshIndex=true",
    f"diff.orderFile={os.devnull}",
    "diff.relative=false",
    "format.pretty=medium",
    "i18n.logOutputEncoding=UTF-8",
    "log.date=default",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)
_OUTPUT_COMMANDS = frozenset({"blame", "diff", "diff-tree", "log", "rev-list"})


class GitError(ProjectsError):
    """A failed git command, usually with git's error message."""


class GitResult(NamedTuple):
    exit_code: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        """The output without its final newline, decoded losslessly with the file system encoding."""
        return os.fsdecode(self.stdout).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The NUL-terminated fields of the output, as `-z` produces."""
        return os.fsdecode(self.stdout).split("\0")[:-1]

    @property
    def error_message(self) -> str:
        return os.fsdecode(self.stderr).strip().removeprefix("fatal: ").removeprefix("error: ")


def build_environment(overrides: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return this process's environment without git's repository variables, updated with `overrides`."""
    inherited = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    return {**inherited, **(overrides or {})}


def _build_command(directory: str, arguments: tuple[str, ...]) -> list[str]:
    # Before the subcommand there are only options and the `key=value` of `-c`.
    subcommand = next((argument for argument in arguments if argument[:1] != "-" and "=" not in argument), None)
    settings = _OUTPUT_CONFIG if subcommand in _OUTPUT_COMMANDS else ()
    overrides = [argument for setting in settings for argument in ("-c", setting)]
    return ["git", "-C", directory, *overrides, *arguments]


class GitProcess:
    """A git process started in `directory`. With `show_stderr`, its progress and prompts reach the user.

    With `start_new_session`, git survives a signal sent to this process group, which would leave its
    lock files behind. It then has no terminal to prompt on.
    """

    def __init__(
        self,
        directory: str,
        *arguments: str,
        env: Mapping[str, str] | None = None,
        show_stderr: bool = False,
        start_new_session: bool = False,
    ) -> None:
        self._arguments = arguments
        try:
            self._process = subprocess.Popen(
                _build_command(directory, arguments),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if show_stderr else subprocess.PIPE,
                start_new_session=start_new_session,
                # A read-only command must not acquire index.lock, which would fail a concurrent commit.
                env=build_environment({"GIT_OPTIONAL_LOCKS": "0", **(env or {})}),
            )
        except FileNotFoundError:
            raise ProjectsError(_("git is not on PATH"), hint=_("install git 2.39 or later")) from None

    def read_result(self, stdin: bytes = b"", *, check: bool = False) -> GitResult:
        try:
            stdout, stderr = self._process.communicate(stdin)
        except BaseException:
            self._process.terminate()  # unlike a kill, this lets git remove its locks
            self._process.wait()
            raise
        result = GitResult(self._process.returncode, stdout, stderr or b"")
        if check and result.exit_code:
            raise build_git_error(self._arguments[0], result)
        return result


def run_git(
    directory: str,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    check: bool = True,
    show_stderr: bool = False,
    start_new_session: bool = False,
) -> GitResult:
    process = GitProcess(directory, *arguments, env=env, show_stderr=show_stderr, start_new_session=start_new_session)
    return process.read_result(stdin, check=check)


def build_git_error(command: str, result: GitResult) -> GitError:
    fallback = _("git {command} exited with {code}").format(command=command, code=result.exit_code)
    return GitError(result.error_message or fallback)


def run_in_git_dir(
    git_dir: str, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, check: bool = True
) -> GitResult:
    """Run git on `git_dir`, which also works after its worktree was deleted."""
    # Explicit, since safe.bareRepository can forbid discovery.
    return run_git(git_dir, "--git-dir=.", *arguments, stdin=stdin, env=env, check=check)
