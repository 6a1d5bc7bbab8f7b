"""Interrupt a write command repeatedly from one snapshot, and check the recovery."""

import json
import shutil
import time
from collections import Counter

from gitprojects.core.doctor.run import run_doctor
from gitprojects.core.model.project_lookup import find_project_by_path
from gitprojects.git.index_lock import INDEX_COPY_PREFIX
from gitprojects.store import frontmatter
from gitprojects.store.entries import Query, find_entries
from tests.faults.write_commands import NON_IDEMPOTENT_COMMANDS, prepare_import, prepare_tick

_FIELDS = ("type", "summary", "title", "name", "status", "workspace", "undone", "commit", "pinned")


class FaultInjector:
    def __init__(self, repo, prepare_command, snapshot_path):
        self.repo, self.prepare_command, self.snapshot_path = repo, prepare_command, snapshot_path
        self.root, self.arguments = repo.sandbox.root, prepare_command(repo)
        self.start_time = repo.sandbox.now
        repo.run("cp", "-a", self.root, snapshot_path)
        self.initial_state = self.capture_state()
        self.duration_seconds = -time.monotonic()
        self.run()
        self.duration_seconds += time.monotonic()
        assert self.capture_state() != self.initial_state
        self.run_catch_up()
        self.expected_state = self.capture_state()

    def run(self, **options):
        self.repo.sandbox.now = self.start_time  # so that each run creates the same commits
        return self.repo.run_projects(*self.arguments, **options)

    def run_from_snapshot(self, prepare):
        for child in self.root.iterdir():
            shutil.rmtree(child)
        (self.repo / self.root).run("cp", "-a", f"{self.snapshot_path}/.", ".")
        if self._can_report_failure():
            self.run_catch_up()  # the copied files have new signatures
        return self.run(code=None, prepare=prepare)

    def run_catch_up(self):
        """Run `status`, which logs new commits as any command does."""
        self.repo.run_projects("status", code=None)

    def capture_state(self):
        """Return the user-visible state as a Counter. Fail on a partially written file."""
        state_counts = Counter(self._iter_documents())
        for directory in (self.repo, *(self.repo / p for p in self.repo.path.glob(".worktrees/*/"))):
            status = directory.run("git", "status", "--porcelain=2", "-b", "--ignored", code=None)
            state_counts.update((directory.path.name, line) for line in status.stdout.splitlines())
        for pattern in ("tasks.md", ".worktrees/*/.env", ".git/hooks/post-*[!e]"):
            state_counts.update((path.name, path.read_text()) for path in self.repo.path.glob(pattern))
        for path in self.repo.sandbox.store.glob("*/project.md"):
            state_counts["a task file is chosen"] += "todo.md" in path.read_text()
        for path in self.repo.sandbox.store.glob("*/local/project.json"):
            state_counts["a task is started"] = "declared" in path.read_text()
            state_counts["it is paused"] = "paused" in path.read_text()
        for path in self.repo.sandbox.store.glob("*/local/activity/*.json"):
            state_counts["sub-agents"] += len(json.loads(path.read_text()).get("agents", ()))
        for path in self.repo.sandbox.home.glob(".claude*/**/[!.]*"):
            if path.is_file() and path.name != "receipt.json":
                state_counts[path.name, path.read_text()] += 1
        if (self.root / "remote.git").exists():
            remote = self.repo / self.root / "remote.git"
            pushed_paths = remote.run_git("log", "--all", "--format=", "--name-only").split()
            state_counts.update(("pushed", name) for name in set(pushed_paths) if "worklog/" in name)
        return +state_counts

    def _iter_documents(self):
        store = self.repo.sandbox.store
        for path in store.glob("*/**/*.md"):
            parts = path.relative_to(store).parts[1:]
            if parts[0] not in ("local", ".git") and path.relative_to(store).parts[0][0] != ".":
                fields, body = frontmatter.parse_document(path.read_bytes(), str(path))
                assert fields, f"{path} is empty"
                # A plan that is created a second time has a numeric suffix.
                plan = fields.get("current_plan", "").strip("0123456789-")
                yield parts[:-1], *map(fields.get, _FIELDS), plan, hash(body)

    def check_recovery(self, result):
        """Assert that no data is lost or partial, that a successful `result` is correct, and that a retry completes."""
        self.run_catch_up()
        state = self.capture_state()
        invariant_keys = {key for key in self.initial_state & self.expected_state if isinstance(key[0], tuple)}
        assert invariant_keys <= set(state), "previously acknowledged data is missing"
        if result.returncode == 0 and not result.stderr.count("warning") and self._can_report_failure():
            differences = self._diff_state(state)
            assert not differences, "the command exited with 0, but the state differs from expected_state"
        if self.prepare_command is prepare_tick:
            self._check_tick()
            assert self._find_doctor_problems() == []
        elif state != self.expected_state or self._find_doctor_problems():
            retry_result = self.run(code=None)
            self.run_catch_up()
            differences = self._diff_state(self.capture_state())
            assert not differences, retry_result.stderr
            assert self._find_doctor_problems() == []
        self._check_integrity()

    def _can_report_failure(self):
        """Return False for `hooks run` commands, which always exit with 0."""
        return self.arguments[:2] != ["hooks", "run"]

    def _diff_state(self, state):
        if self.prepare_command in NON_IDEMPOTENT_COMMANDS:
            return set(self.expected_state) - set(state)
        return {key: state[key] for key in state | self.expected_state if state[key] != self.expected_state[key]}

    def _check_tick(self):
        """Assert that the commit and the index agree on the tick, and that a retry completes it."""
        assert self.repo.run_git("status", "--porcelain") in ("", " M tasks.md\n")
        self.run()
        assert "[x] 1.1" in self.repo.run_git("show", "HEAD:tasks.md")
        assert self.repo.run_git("status", "--porcelain") == ""
        assert not list(self.repo.path.glob(".git/index.*"))

    def _check_integrity(self):
        project = find_project_by_path(str(self.repo.path))
        entries = find_entries(project.store, Query()) if project.is_registered else ()
        indexed_paths = {entry.path for entry in entries}
        store_path = self.repo.sandbox.store / project.id
        entry_paths = (*store_path.glob("worklog/*/*.md"), *store_path.glob("streams/*/worklog/*/*.md"))
        assert indexed_paths == {str(path.relative_to(store_path)) for path in entry_paths}
        project.store.index.close()
        for git_dir in (self.repo.path / ".git", store_path / ".git", self.root / "remote.git"):
            if git_dir.exists():
                self.repo.run_git("--git-dir", git_dir, "fsck", "--no-dangling")

    def _find_doctor_problems(self):
        """Return the doctor's problems, except temporary files and, after an import, missing hooks."""
        ignored_kinds = ("temporary", "hooks") if self.prepare_command is prepare_import else ("temporary",)
        project = find_project_by_path(str(self.repo.path))
        problems = run_doctor(project, fix=False).problems if project.is_registered else []
        project.store.index.close()
        return [p.message for p in problems if not p.is_warning and p.kind not in ignored_kinds]

    def list_git_locks(self):
        """Return git's lock files. The product's locks, empty files in `projects/` and `local/`, are never stale."""
        git_dirs = (self.repo.path / ".git", *self.root.glob("remote.git"))
        locks = (lock for git_dir in git_dirs for lock in git_dir.rglob("*.lock"))
        # The lock on the tick's index copy blocks nothing, and `_check_tick` asserts that it is removed.
        locks = (lock for lock in locks if not lock.name.startswith(INDEX_COPY_PREFIX))
        return [lock for lock in locks if lock.parent != self.repo.path / ".git/projects"]
