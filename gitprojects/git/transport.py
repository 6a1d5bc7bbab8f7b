"""Transfer of the store's history to and from a remote, with the user's git configuration."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from gitprojects.errors import ProjectsError
from gitprojects.git.checkout import find_checkout
from gitprojects.git.config import find_config_entries
from gitprojects.git.run import GitError, GitResult, run_git
from gitprojects.i18n import _

REF_NAMESPACE = "refs/projects/"

_FETCHED_REF = "refs/fetched"
_CONNECTION_KEYS = r"^(credential|url|http|ssh|protocol)\.|^core\.(sshcommand|askpass|gitproxy)$"
_CONFIG_OVERRIDES = (
    "core.hooksPath=/dev/null",
    "core.fsync=committed",
    "core.fsyncMethod=fsync",  # the default on macOS does not flush the drive's cache
    "gc.autoDetach=false",
)


class Remote:
    """A sync remote. The project's checkout, `directory`, provides the remote names and the credentials."""

    def __init__(self, directory: str, name: str, *, show_progress: bool = False) -> None:
        self._directory = directory
        self._show_progress = show_progress
        configured_url = self._get_config_value(f"remote.{name}.url")
        self.name = name if configured_url or _is_url(name) else os.path.abspath(name)
        self._url = configured_url or self.name
        self._push_url = (configured_url and self._get_config_value(f"remote.{name}.pushurl")) or self._url
        # Omits a password in the URL, since the address is displayed and stored with the user's consent.
        self.address = re.sub(r"(?<=://)[^/]*@", "", self._push_url)
        if not _is_url(self._url):
            self._validate_path(name, os.path.join(directory, self._url))

    def list_refs(self) -> dict[str, str]:
        """Map each remote ref under `REF_NAMESPACE`, without that prefix, to its commit."""
        result = run_git(self._directory, "ls-remote", "--refs", "--", self._url, f"{REF_NAMESPACE}*", check=False)
        lines = (line.partition("\t") for line in self._check_result(result).text.splitlines())
        return {ref.removeprefix(REF_NAMESPACE): commit for commit, _, ref in lines if ref.startswith(REF_NAMESPACE)}

    def is_tracked(self) -> bool:
        """Return whether the repository has remote-tracking branches of this remote."""
        ref_prefix = f"refs/remotes/{self.name}/"
        return bool(run_git(self._directory, "for-each-ref", "--count=1", ref_prefix, check=False).text)

    def fetch(self, history_git_dir: str, ref: str) -> str:
        """Fetch `ref` into `history_git_dir`, whose lock the caller holds, and return its commit."""
        with suppress(FileNotFoundError):
            os.unlink(f"{history_git_dir}/{_FETCHED_REF}.lock")  # left by a killed fetch
        options = ("--no-tags", "--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules")
        refspec = f"+{REF_NAMESPACE}{ref}:{_FETCHED_REF}"
        self._check_result(self._run_transfer(history_git_dir, "fetch", *options, "--", self._url, refspec))
        return _run_in_history(history_git_dir, "rev-parse", _FETCHED_REF).text

    def push(self, history_git_dir: str, commit: str, ref: str) -> None:
        """Push `commit` to `ref` without force. Raise `GitError` if the remote ref has moved."""
        options = ("--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
        refspec = f"{commit}:{REF_NAMESPACE}{ref}"
        result = self._run_transfer(history_git_dir, "push", *options, "--", self._push_url, refspec)
        self._check_result(result, is_push=True)

    def _run_transfer(self, history_git_dir: str, subcommand: str, *arguments: str) -> GitResult:
        progress = ("--progress",) if self._show_progress else ()
        return run_git(
            self._directory,
            *_build_git_options(history_git_dir),
            *(subcommand, "--quiet", *progress, *arguments),
            env=self._connection_env,
            check=False,
            show_stderr=self._show_progress,
        )

    @cached_property
    def _connection_env(self) -> dict[str, str]:
        """The checkout's own connection settings as GIT_CONFIG_* variables, which `ps` does not show."""
        checkout_config, global_config = (find_config_entries(d, _CONNECTION_KEYS) for d in (self._directory, "/"))
        count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {}
        for item in checkout_config:
            if item in global_config:
                global_config.remove(item)
                continue
            env[f"GIT_CONFIG_KEY_{count}"], env[f"GIT_CONFIG_VALUE_{count}"] = item
            count += 1
        return {**env, "GIT_CONFIG_COUNT": str(count)}

    def _get_config_value(self, key: str) -> str:
        return run_git(self._directory, "config", "--get-all", "--", key, check=False).text.split("\n")[0]

    def _validate_path(self, name: str, path: str) -> None:
        if not os.path.exists(path) and not os.path.exists(f"{path}.git"):
            raise ProjectsError(
                _("'{name}' is not a remote's name, a URL or a path that exists").format(name=name),
                hint=_("'git remote -v' lists the remotes; 'git init --bare PATH' creates one"),
            )
        checkout, remote_checkout = find_checkout(self._directory), None
        with suppress(ProjectsError):  # git can push to a repository that it refuses to open
            remote_checkout = find_checkout(os.path.realpath(path)) if os.path.isdir(path) else None
        if checkout and remote_checkout and checkout.common_dir == remote_checkout.common_dir:
            raise ProjectsError(
                _("'{name}' is this repository, and 'git push --mirror' would publish the store").format(name=name),
                hint=_("name another repository"),
            )

    def _check_result(self, result: GitResult, *, is_push: bool = False) -> GitResult:
        if not result.exit_code:
            return result
        hint = _("nothing was lost; check the connection and your credentials, then sync again")
        if "algorithm" in result.error_message:
            hint = _("the store uses SHA-1; use a remote created with 'git init --bare'")
        reason = f": {result.error_message}" if result.error_message else ""
        message = _("cannot push to '{address}'") if is_push else _("cannot read '{address}'")
        raise GitError(message.format(address=self.address) + reason, hint=hint)


def list_root_commits(directory: str) -> list[str]:
    """Return the repository's root commits, oldest first, or [] in a shallow clone."""
    if run_git(directory, "rev-parse", "--is-shallow-repository").text == "true":
        return []
    return run_git(directory, "rev-list", "--max-parents=0", "--reverse", "--branches", "--remotes").text.split()


def pack_blobs(history_git_dir: str, contents: Iterable[bytes]) -> None:
    """Write `contents` as one pack, since each loose object would cost an fsync."""
    stream = b"".join(b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents)
    _run_in_history(history_git_dir, "fast-import", "--quiet", stdin=stream)


def run_auto_gc(history_git_dir: str) -> None:
    run_git(history_git_dir, *_build_git_options(history_git_dir), "gc", "--auto", "--quiet", check=False)


def _run_in_history(history_git_dir: str, *arguments: str, stdin: bytes = b"") -> GitResult:
    return run_git(history_git_dir, *_build_git_options(history_git_dir), *arguments, stdin=stdin)


def _build_git_options(history_git_dir: str) -> list[str]:
    return [f"--git-dir={history_git_dir}", *(argument for item in _CONFIG_OVERRIDES for argument in ("-c", item))]


def _is_url(name: str) -> bool:
    """Return whether git treats `name` as a URL: it has a colon before any slash."""
    return ":" in name.partition("/")[0]
