"""Acquisition of git's index.lock by a tick, and recovery after that process is killed.

index.lock is a hard link to an owner file, on which the process holds a lock until it exits.
The link proves that a tick created index.lock, and the lock that it is still in use.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitprojects import posix
from gitprojects.git.run import run_git
from gitprojects.git.state_directory import get_state_path
lazy from gitprojects.git.branches import resolve_commit

INDEX_COPY_PREFIX = "index.projects-"
_TIMEOUT_SECONDS = 2


class IndexLock:
    def __init__(self, worktree_root: str, git_dir: str, common_dir: str) -> None:
        self.worktree_root, self.git_dir = worktree_root, git_dir
        self.index_path = os.path.join(git_dir, "index")
        self._lock_path = f"{self.index_path}.lock"
        suffix = "" if git_dir == common_dir else f"-{os.path.basename(git_dir)}"
        self._owner_path = get_state_path(common_dir, f"swap{suffix}.lock")

    @contextmanager
    def lock_worktree_ticks(self, timeout: float = _TIMEOUT_SECONDS) -> Iterator[None]:
        """Exclude other ticks in this worktree, then remove the files that terminated ticks left."""
        os.makedirs(os.path.dirname(self._owner_path), exist_ok=True)
        with posix.lock_file(self._owner_path, timeout=timeout):
            self._remove_stale_files()
            yield

    @contextmanager
    def lock_index(self, commit: str, copy_path: str) -> Iterator[None]:
        """Hold index.lock while `commit` and `copy_path` are swapped in. Raise FileExistsError if it is held."""
        if self._is_tick_lock():
            raise FileExistsError(self._lock_path)
        with open(self._owner_path, "w") as owner_file:
            owner_file.write(f"{commit} {os.path.basename(copy_path)}")
        try:
            os.link(self._owner_path, self._lock_path)
        except OSError:  # no hard link support, or already locked, which O_EXCL also detects
            os.close(os.open(self._lock_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
        try:
            yield
        finally:
            os.unlink(self._lock_path)

    def recover(self) -> None:
        """Complete or discard the swap of a killed tick."""
        if self._is_tick_lock():
            with suppress(posix.LockTimeoutError, OSError), self.lock_worktree_ticks(timeout=0):
                pass

    def _is_tick_lock(self) -> bool:
        with suppress(OSError):
            return os.path.samefile(self._lock_path, self._owner_path)
        return False

    def _remove_stale_files(self) -> None:
        if self._is_tick_lock():
            if os.path.exists(os.path.join(self.git_dir, "HEAD.lock")):
                return  # the killed tick's `git update-ref` may still be running
            self._finish_swap()
            os.unlink(self._lock_path)
        for name in os.listdir(self.git_dir):
            if name.startswith(INDEX_COPY_PREFIX):
                with suppress(FileNotFoundError):
                    os.unlink(os.path.join(self.git_dir, name))

    def _finish_swap(self) -> None:
        """Install the index copy if HEAD has already moved, or the next commit would undo the tick."""
        with open(self._owner_path) as owner_file:
            commit, _, name = owner_file.read().partition(" ")
        copy_path = os.path.join(self.git_dir, name)
        if os.path.isfile(copy_path) and resolve_commit(self.worktree_root, "HEAD") == commit:
            # Validate the copy, which a power failure may have truncated.
            result = run_git(self.worktree_root, "ls-files", "-u", env={"GIT_INDEX_FILE": copy_path}, check=False)
            if not result.exit_code:
                os.replace(copy_path, self.index_path)
