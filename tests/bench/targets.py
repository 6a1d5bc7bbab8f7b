"""The speed targets. Each group yields rows of one table."""

import time
from functools import cached_property
from typing import NamedTuple

from tests.bench import datasets
from tests.bench.timing import BenchJob, measure_medians, measure_peak_megabytes

CATCH_UP_DELAY_SECONDS = 1.0


class BenchResult(NamedTuple):
    label: str
    measurement: float
    baseline_label: str
    baseline: float
    max_ratio: float  # the largest `ratio` that meets the target
    unit: str = "ms"

    @property
    def ratio(self):
        return self.measurement / self.baseline


def build_projects_job(directory, command_line, **options):
    return BenchJob(directory, ["git", "projects", *command_line.split()], **options)


def build_commit_job(directory, *message):
    def edit_file(round_index):
        (directory / "src/part0/module1.py").write_text(f"VALUE = {time.time()}\n")

    message_options = [argument for text in ("Change {n}", *message) for argument in ("-m", text)]
    return BenchJob(
        directory, ["git", "commit", "-a", *message_options], setup=edit_file, delay_seconds=CATCH_UP_DELAY_SECONDS
    )


class SpeedTargets:
    def __init__(self, bench, rounds):
        self.bench = bench
        self.rounds = rounds

    def time_jobs(self, jobs):
        return measure_medians(self.bench, jobs, self.rounds)

    def create_project(self, name, streams=1, entries=100, **options):
        return datasets.create_project(self.bench, name, streams=streams, entries=entries, **options)

    @cached_property
    def large_project(self):
        return self.create_project("large", streams=100, entries=100_000)

    def measure_commands(self):
        worktree, peer = self.create_project("commands"), datasets.create_peer_project(self.bench)
        list_commands = ["openspec list", "backlog task list --plain"]
        peer_commands = {
            "status": ["openspec status --change add-auth", *list_commands],
            "log": list_commands,
            "task list": list_commands,
            "plan list": ["openspec list", "backlog doc list --plain"],
            "search token": ["backlog search token --plain"],
            "recap": ["openspec instructions apply --change add-auth", "backlog task 1 --plain"],
            "log add note Note{n}": ["backlog decision create Note{n}"],
            "task done 1.{n}": ["backlog task edit 1 --notes {n} -s Done"],
            "plan create Plan{n} -F -": ["openspec new change plan{n}", "backlog doc create Plan{n}"],
        }
        for command_line, peers in peer_commands.items():
            jobs = {name: BenchJob(peer, name.split()) for name in peers}
            times = self.time_jobs({**jobs, "ours": build_projects_job(worktree, command_line, stdin="## Goal\n")})
            fastest = min(peers, key=times.get)
            label = " ".join(command_line.split()[: 1 if command_line.startswith("search") else 2])
            name = " ".join([word for word in fastest.split()[:3] if word.isalpha()])
            limit = 1 / 2 if "{n}" in command_line else 1 / 3
            yield BenchResult(f"`{label}`", times["ours"], f"`{name}`", times[fastest], limit)

    def measure_streams(self):
        ten_streams = self.create_project("ten", streams=10)
        times = self.time_jobs(
            {
                "ten": build_projects_job(ten_streams, "stream list"),
                "autowt": BenchJob(ten_streams.parents[1], ["autowt", "ls"]),
                "hundred": build_projects_job(self.large_project, "stream list"),
            }
        )
        yield BenchResult("`stream list`, 10 worktrees", times["ten"], "`autowt ls`", times["autowt"], 1 / 2)
        yield BenchResult("`stream list`, 100 worktrees", times["hundred"], "10 worktrees", times["ten"], 10)

    def measure_commits(self):
        bench = self.bench
        unhooked_repo = datasets.create_repository(bench, "no-hooks")
        bench.run(unhooked_repo, "git", "worktree", "add", ".worktrees/plain")
        worktree = self.create_project("commits")
        times = self.time_jobs(
            {
                "main": build_commit_job(unhooked_repo),
                "worktree": build_commit_job(unhooked_repo / ".worktrees/plain"),
                "logged": build_commit_job(worktree),
                "ticked": build_commit_job(worktree, "Task: 1.{n}"),
                "lefthook": build_commit_job(datasets.create_lefthook_repository(bench)),
                "pre-commit": build_commit_job(datasets.create_pre_commit_repository(bench)),
            }
        )
        tick_count = bench.run(worktree, "git", "show", f"HEAD:{datasets.TASK_FILE}").count("[x]")
        assert tick_count >= self.rounds, "the commits did not tick"
        for label, job, peer in (("a commit", "logged", "lefthook"), ("a tick", "ticked", "pre-commit")):
            overhead, baseline = times[job] - times["worktree"], times[peer] - times["main"]
            yield BenchResult(f"Added to {label}", overhead, f"added by {peer}", baseline, 1 / 2)

    def measure_hooks(self):
        worktree = self.create_project("hooks")
        tool = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "call"}

        def build_hook_job(name, **fields):
            payload = datasets.build_host_event(worktree, name, **fields)
            return build_projects_job(worktree, "agent hook claude", stdin=payload)

        start = build_hook_job("SessionStart", source="startup")
        self.bench.run(worktree, *start.command, stdin=start.stdin)
        jobs = {
            "`line`": build_projects_job(worktree, "line"),
            "Host hook before a tool call": build_hook_job("PreToolUse", **tool),
            "Host hook after a tool call": build_hook_job("PostToolUse", **tool, tool_response={}),
        }
        times = self.time_jobs({**jobs, "python": BenchJob(worktree, [self.bench.python, "-c", "pass"])})
        for label in jobs:
            yield BenchResult(label, times[label], "`python -c pass`", times["python"], 4)

    def measure_history(self):
        small = self.create_project("small")
        lines = {"status": "", "log": "", "recap": "", "line": "", "log add": " note Note{n}"}
        pairs = {
            f"`{name}`": [build_projects_job(directory, name + suffix) for directory in (small, self.large_project)]
            for name, suffix in lines.items()
        } | {"A commit": [build_commit_job(small), build_commit_job(self.large_project)]}
        for label, (small_job, large_job) in pairs.items():
            times = self.time_jobs({"small": small_job, "large": large_job})
            yield BenchResult(f"{label}, 100,000 entries", times["large"], "100 entries", times["small"], 1.25)
        peak = max(measure_peak_megabytes(self.bench, large_job) for _, large_job in pairs.values())
        yield BenchResult("Peak memory of those six", peak, "the limit", 60, 1, "MB")

    def measure_search(self):
        store_directory = datasets.get_store_directory(self.bench, self.large_project)
        for kind, word in (("rare", "ticket4242"), ("common", "token")):
            grep = BenchJob(store_directory, ["grep", "-ri", word, "worklog", "streams"])
            times = self.time_jobs({"ours": build_projects_job(self.large_project, f"search {word}"), "grep": grep})
            label = f"`search`, 100,000 entries, a {kind} word"
            yield BenchResult(label, times["ours"], "`grep -ri`", times["grep"], 1)

    def measure_files(self):
        """Yield the results for a repository with 20,000 files."""
        worktree = self.create_project("wide", files=20_000)
        store_directory = datasets.get_store_directory(self.bench, worktree)
        self.bench.run_projects(worktree, "stream", "new", "unbound")
        unbound = worktree.parent / "unbound"

        def clear_caches(_):
            for path in [*store_directory.glob("cache/*"), *store_directory.glob("local/streams/unbound/*")]:
                path.unlink()
            self.bench.run_projects(unbound, "log", "-n", "1")

        times = self.time_jobs(
            {
                "git status": BenchJob(worktree, ["git", "status"]),
                "status": build_projects_job(worktree, "status"),
                "cached": build_projects_job(worktree, "task list"),
            }
        ) | self.time_jobs({"uncached": build_projects_job(unbound, "task list", setup=clear_caches)})
        overhead = times["uncached"] - times["cached"]
        yield BenchResult("Finding tasks.md, 20,000 files", overhead, "`git status`", times["git status"], 1)
        # The baseline uses a clone; otherwise `stream new` would also catch up with the baseline's worktrees.
        main, plain_clone = worktree.parents[1], self.bench.root / "wide-plain"
        self.bench.run(main, "git", "clone", ".", plain_clone)
        # The variance of writing 20,000 files exceeds the measured overhead, so neither job writes them.
        for directory in (main, plain_clone):
            self.bench.run(directory, "git", "sparse-checkout", "set", "openspec")
        add_command = ["git", "worktree", "add", "-b", "plain{n}", ".worktrees/plain{n}"]
        creation_times = self.time_jobs(
            {"git": BenchJob(plain_clone, add_command), "ours": build_projects_job(worktree, "stream new new{n}")}
        )
        label = "Added to `git worktree add`, 20,000 files"
        overhead = creation_times["ours"] - creation_times["git"]
        yield BenchResult(label, overhead, "two `status` calls", 2 * times["status"], 1)

    def measure_sync(self):
        jobs = {}
        for name, worktree in (("small", self.create_project("sync", entries=1000)), ("large", self.large_project)):
            remote = self.bench.root / f"{name}.git"
            self.bench.run(worktree, "git", "init", "--bare", remote)
            self.bench.run_projects(worktree, "sync", remote, "--yes")

            def add_notes(_, worktree=worktree):
                for _ in range(10):
                    self.bench.run_projects(worktree, "log", "add", "note", "To be synced")

            jobs[name] = build_projects_job(worktree, "sync", setup=add_notes)
        times = measure_medians(self.bench, jobs, 5)
        yield BenchResult("`sync` of ten entries, at 100,000", times["large"], "at 1,000", times["small"], 2)

    def measure_board(self):
        from tests.bench import board

        return board.measure_board_targets(self.bench, rounds=self.rounds)


GROUPS = ("commands", "commits", "hooks", "files", "streams", "history", "search", "sync", "board")
