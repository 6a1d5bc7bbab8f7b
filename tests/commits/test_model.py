"""Random git operations, with and without hooks, checked against a model of the expected log.

The model identifies a commit by its unique subject, and queries git for its current hash.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from tests.support.commit_log import (
    create_commits,
    read_git_lines,
    read_log_entries,
    register_watched_project,
    run_rebase,
    select_git_version,
)
from tests.support.sandbox import IS_LONG_RUN

STEP_COUNT = 60 if IS_LONG_RUN else 18
DISABLED_HOOKS_ENV = {"GIT_CONFIG_COUNT": "5", "GIT_CONFIG_KEY_0": "core.hooksPath"}
DISABLED_HOOKS_ENV["GIT_CONFIG_VALUE_0"] = "/dev/null"
for _index, _event in enumerate(("commit", "merge", "rewrite", "applypatch"), 1):
    DISABLED_HOOKS_ENV[f"GIT_CONFIG_KEY_{_index}"] = f"hook.git-projects-post-{_event}.enabled"
    DISABLED_HOOKS_ENV[f"GIT_CONFIG_VALUE_{_index}"] = "false"
# The keys are method names of `CommitLogModel`.
OPERATION_WEIGHTS = {
    "reset_branch": 2,
    "reword_commit": 2,
    "abort_rebase": 2,
    "merge_branch": 2,
    "cherry_pick_commit": 2,
    "apply_patch": 2,
    "create_commit": 9,
    "amend_commit": 3,
    "reorder_commits": 5,
    "rebase_branch": 3,
    "revert_commit": 1,
    "rename_branch": 1,
    "commit_on_detached_head": 1,
}


@dataclass(eq=False)
class ExpectedEntry:
    subject: str
    stream: str | None
    hashes: set = field(default_factory=set)
    squash_target: ExpectedEntry | None = None


class CommitLogModel:
    def __init__(self, sandbox, repo, seed):
        self.random, self.subject_count = random.Random(seed), 0
        self.upstream = sandbox.create_directory("upstream")
        self.upstream.run_git("clone", repo.path, ".")
        repo.run_git("remote", "add", "origin", self.upstream.path)
        self.main_checkout = register_watched_project(repo)
        self.checkouts = {None: repo, "work": repo.run_stream_new("work")}
        self.branches = {None: "main", "work": "stream/work"}
        self.expected_entries, self.reverted_entries, self.history = [], set(), []
        # With a frozen clock, many commits have the same author date.
        self.is_clock_frozen, self.advance_clock = seed % 4 in (1, 2), sandbox.advance_clock
        if self.is_clock_frozen:
            sandbox.advance_clock = lambda **duration: None

    def run_step(self):
        self.advance_clock(seconds=self.random.random() < 0.2)
        self.stream = self.random.choice([None, "work"])
        self.checkout = self.checkouts[self.stream]
        has_hooks = self.random.random() < 0.5
        operation = self.random.choices(list(OPERATION_WEIGHTS), list(OPERATION_WEIGHTS.values()))[0]
        self.history.append((operation, self.stream, "hooks" if has_hooks else "no hooks"))
        os.environ.update({} if has_hooks else DISABLED_HOOKS_ENV)
        getattr(self, operation)()
        for variable in DISABLED_HOOKS_ENV:
            os.environ.pop(variable, None)

    def generate_subject(self):
        self.subject_count += 1
        return f"c{self.subject_count}"

    def record_head(self):
        commit_hash, subject = self.checkout.run_git("log", "-1", "--format=%H %s").strip().split(" ", 1)
        self.expected_entries.append(ExpectedEntry(subject, self.stream, {commit_hash}))

    def create_upstream_commit(self):
        """Create a commit on a new branch of the upstream repository, and return its hash."""
        self.upstream.run_git("checkout", "-b", subject := self.generate_subject(), "main")
        commit_hash = create_commits(self.upstream, subject)
        self.upstream.run_git("checkout", "main")
        return commit_hash

    def list_private_entries(self):
        """Return the entries of the latest commits that only this branch has (safe to rewrite), oldest first."""
        other_branch = self.branches[None if self.stream else "work"]
        subject_counts = Counter(read_git_lines(self.checkout, "log", "--format=%s", "HEAD", other_branch))
        entries_by_subject = {expected_entry.subject: expected_entry for expected_entry in self.expected_entries}
        private_entries = []
        for line in read_git_lines(self.checkout, "log", "--first-parent", "--format=%P:%s", f"{other_branch}..", "-4"):
            parents, subject = line.split(":", 1)
            if " " in parents or subject not in entries_by_subject or subject_counts[subject] > 1:
                break
            private_entries.insert(0, entries_by_subject[subject])
        return private_entries

    def abort_if_failed(self, result, command):
        if result.returncode:
            self.checkout.run_git(command, "--abort", code=None)
        return not result.returncode

    def create_commit(self):
        create_commits(self.checkout, self.generate_subject())
        self.record_head()

    def amend_commit(self):
        for expected_entry in self.list_private_entries()[-1:]:
            expected_entry.subject = self.generate_subject()
            options = self.random.choice([[], ["--reset-author"], ["--no-verify"]])
            self.checkout.run_git("commit", "--amend", "--allow-empty", "-m", expected_entry.subject, *options)
            expected_entry.hashes.add(self.checkout.get_head())

    def reset_branch(self):
        if private_entries := self.list_private_entries():
            self.checkout.run_git("reset", "--hard", f"HEAD~{self.random.randint(1, len(private_entries))}")

    def reorder_commits(self):
        # Moving a revert away from its commit would conflict or leave it empty.
        private_entries = self.list_private_entries()
        if len(private_entries) < 2 or any(
            "Revert" in entry.subject or entry in self.reverted_entries for entry in private_entries
        ):
            return
        self.random.shuffle(private_entries)
        todo_commands = ["pick", *self.random.choices(["pick", "fixup", "squash", "drop"], k=3)]
        steps = list(zip(todo_commands, private_entries, strict=False))
        run_rebase(
            self.checkout,
            f"HEAD~{len(private_entries)}",
            [f"{command} {entry.subject}" for command, entry in steps],
        )
        for todo_command, expected_entry in steps:
            if todo_command == "pick":
                squash_target = expected_entry
            elif todo_command != "drop":
                expected_entry.squash_target = squash_target

    def reword_commit(self):
        if (private_entries := self.list_private_entries()) and not self.reverted_entries.intersection(private_entries):
            expected_entry, subject = self.random.choice(private_entries), self.generate_subject()
            todo = [f"{'reword' if entry is expected_entry else 'pick'} {entry.subject}" for entry in private_entries]
            run_rebase(self.checkout, f"HEAD~{len(private_entries)}", todo, message=subject)
            expected_entry.subject = subject

    def abort_rebase(self):
        if private_entries := self.list_private_entries():
            todo = [f"edit {expected_entry.subject}" for expected_entry in private_entries]
            run_rebase(self.checkout, f"HEAD~{len(private_entries)}", todo, "--force-rebase")
            self.checkout.run_git("commit", "--amend", "--allow-empty", "-m", self.generate_subject())
            if self.random.random() < 0.5:
                read_log_entries(self.main_checkout)
            self.checkout.run_git("rebase", "--abort")

    def rebase_branch(self):
        if self.stream:
            backend = self.random.choice(["--merge", "--apply"])
            self.abort_if_failed(self.checkout.run("git", "rebase", backend, "main", code=None), "rebase")
        else:
            create_commits(self.upstream, self.generate_subject())
            pull_command = ("git", "pull", "--rebase", "origin", "main")
            self.abort_if_failed(self.checkout.run(*pull_command, code=None), "rebase")

    def merge_branch(self):
        other_branch, subject = self.branches[None if self.stream else "work"], self.generate_subject()
        self.abort_if_failed(self.checkout.run("git", "merge", "-m", subject, other_branch, code=None), "merge")
        if read_git_lines(self.checkout, "log", "-1", "--format=%s") == [subject]:
            self.record_head()

    def cherry_pick_commit(self):
        commit_hash = self.create_upstream_commit()
        self.checkout.run_git("fetch", "origin")
        self.checkout.run_git("cherry-pick", commit_hash)
        self.record_head()
        self.upstream.run_git("branch", "-D", self.expected_entries[-1].subject)
        self.checkout.run_git("fetch", "--prune", "origin")

    def apply_patch(self):
        self.checkout.run_git(
            "am", stdin=self.upstream.run_git("format-patch", "-1", "--stdout", self.create_upstream_commit())
        )
        self.record_head()
        self.upstream.run_git("branch", "-D", self.expected_entries[-1].subject)

    def revert_commit(self):
        self.create_commit()
        self.checkout.run_git("revert", "--no-edit", "HEAD")
        self.record_head()
        self.reverted_entries.update(self.expected_entries[-2:])

    def rename_branch(self):
        if self.stream:
            self.branches["work"] = self.generate_subject()
            self.checkout.run_git("branch", "-m", self.branches["work"])

    def commit_on_detached_head(self):
        self.checkout.run_git("checkout", "--detach")
        self.create_commit()
        self.checkout.run_git("checkout", self.branches[self.stream])
        if self.random.random() < 0.5:
            self.checkout.run_git("merge", "--ff-only", *self.expected_entries[-1].hashes)

    def check_log(self):
        reachable_hashes = {}
        for line in read_git_lines(self.main_checkout, "log", "--format=%H %s", "--branches"):
            reachable_hashes.setdefault(line.split(" ", 1)[1], set()).add(line.split(" ")[0])
        log_entries = read_log_entries(self.main_checkout)
        if self.is_clock_frozen:
            # Without hooks, the order of two worktrees' commits within one second is undefined.
            indexes = {expected_entry.subject: n for n, expected_entry in enumerate(self.expected_entries)}
            log_entries.sort(key=lambda entry: indexes.get(entry["summary"], -1))
        assert [(e["summary"], e["stream"]) for e in log_entries] == [
            (expected_entry.subject, expected_entry.stream) for expected_entry in self.expected_entries
        ], self.history
        for expected_entry, entry in zip(self.expected_entries, log_entries, strict=True):
            squash_target, failure_message = expected_entry, f"{entry}\n{self.history}"
            while squash_target.squash_target:
                squash_target = squash_target.squash_target
            assert expected_entry.hashes <= {entry["commit"], *entry.get("old_commits", ())}, failure_message
            expected_entry.hashes.add(entry["commit"])
            assert bool(entry.get("dropped")) == (squash_target.subject not in reachable_hashes), failure_message
            if squash_target.subject in reachable_hashes:
                current_hash = entry.get("squashed_into", entry["commit"])
                assert current_hash in reachable_hashes[squash_target.subject], failure_message


@pytest.mark.parametrize("seed", range(40 if IS_LONG_RUN else 3))
def test_log_matches_model(sandbox, repo, seed):
    select_git_version(sandbox, "new" if seed % 3 == 2 else "system")
    model = CommitLogModel(sandbox, repo, seed)
    for _ in range(STEP_COUNT):
        model.run_step()
        # Odd seeds accumulate operations between checks, as happens without hooks.
        if seed % 2 == 0 or model.random.random() < 0.25:
            model.check_log()
    model.check_log()
