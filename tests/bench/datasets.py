"""Generate the repositories and stores for the benchmark."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

TASK_FILE = "openspec/changes/add-auth/tasks.md"
TASK_COUNT = 60
WORDS = [
    f"{head}{tail}"
    for head in ("token", "cache", "cart", "price", "login", "index", "queue", "mail", "tax", "user")
    for tail in ("", "s", "_store", "Handler", "-limit", "_id", "Retry", "View", "_test", "Job")
]
ENTRY_TYPE_WEIGHTS = {"commit": 60, "task": 10, "progress": 12, "decision": 8, "note": 6, "next": 3, "stuck": 1}


def create_repository(bench, name, files=50):
    directory = bench.root / name
    for index in range(files):
        write_file(directory / f"src/part{index // 100}/module{index}.py", f"VALUE = {index}\n")
    task_lines = "".join(f"- [ ] 1.{n} Step {n} of the token work\n" for n in range(1, TASK_COUNT + 1))
    write_file(directory / TASK_FILE, f"## 1. Tokens\n\n{task_lines}")
    write_file(directory / TASK_FILE.replace("tasks", "proposal"), "## Why\n\nLogins expire.\n")
    bench.run(directory, "git", "init")
    bench.run(directory, "git", "add", "-A")
    bench.run(directory, "git", "commit", "-m", "First commit")
    return directory


def create_project(bench, name, *, streams, entries, files=50):
    """Create a project with one commit per stream, and return the first stream's worktree."""
    main = create_repository(bench, name, files)
    bench.run_projects(main, "init")
    ids = ["add-auth", *(f"line-{index}" for index in range(1, streams))]
    for stream in ids:
        bench.run_projects(main, "stream", "new", stream)
        worktree = main / ".worktrees" / stream
        write_file(worktree / f"{stream}.py", "pass\n")
        bench.run(worktree, "git", "add", "-A")
        bench.run(worktree, "git", "commit", "-m", f"Begin {stream}")
    first_worktree = main / ".worktrees/add-auth"
    for title in ("Tokens", "Sessions", "Rollout"):
        bench.run_projects(first_worktree, "plan", "create", title, "--select", "-F", "-", stdin="## Goal\n\nDone.\n")
    populate_worklog(get_store_directory(bench, main), ids, entries)
    bench.run_projects(first_worktree, "search", "token")
    return first_worktree


def get_store_directory(bench, directory):
    return Path(json.loads(bench.run_projects(directory, "status", "--json"))["project"]["dir"])


def populate_worklog(store_directory, stream_ids, count):
    """Write `count` entries over a year: 40% in the first stream, 20% in the project, 40% in random streams."""
    rng = random.Random(count)
    end = datetime.now(UTC) - timedelta(minutes=5)
    for index in range(count):
        timestamp = end - timedelta(days=365) * (index / count) ** 2
        stream = rng.choices([stream_ids[0], None, rng.choice(stream_ids)], [2, 1, 2])[0]
        (entry_type,) = rng.choices(list(ENTRY_TYPE_WEIGHTS), list(ENTRY_TYPE_WEIGHTS.values()))
        entry_id = f"{rng.getrandbits(48):012x}"
        details = {
            "commit": f'commit: "{rng.getrandbits(160):040x}"\nfiles:\n- src/part0/module1.py\n',
            "task": f'task: "9.{index}"\n',
            "decision": f"reason: {' '.join(rng.choices(WORDS, k=12))}\n",
            "stuck": f"blocker: {' '.join(rng.choices(WORDS, k=6))}\n",
        }.get(entry_type, "")
        summary = " ".join([*rng.choices(WORDS, k=6), f"ticket{rng.randrange(5000)}"])
        scope = store_directory / "streams" / stream if stream else store_directory
        write_file(
            scope / f"worklog/{timestamp:%Y-%m}/{timestamp:%Y%m%dT%H%M%S}.000Z-{entry_id}.md",
            f'---\nid: "{entry_id}"\ntime: "{timestamp:%Y-%m-%dT%H:%M:%S}.000Z"\ntype: {entry_type}\n'
            f"summary: {summary}\n{details}---\n",
        )


def build_host_event(directory, name, **fields):
    """Return a Claude Code hook payload. Each `directory` gets its own session, as a session has one scope."""
    session = f"{directory.parents[1].name}-{directory.name}"
    common_fields = {"session_id": session, "cwd": str(directory), "transcript_path": "/nonexistent"}
    return json.dumps({**common_fields, "hook_event_name": name, **fields})


def create_peer_project(bench):
    """Create a repository with an OpenSpec change and a small Backlog.md backlog."""
    directory = create_repository(bench, "peer")
    bench.run(directory, "openspec", "init", "--tools", "none")
    offline_options = ["--check-branches", "false", "--include-remote", "false"]
    bench.run(directory, "backlog", "init", "peer", "--defaults", "--integration-mode", "none", *offline_options)
    for index in range(10):
        bench.run(directory, "backlog", "task", "create", f"Step {index} of the token work")
    for title in ("Tokens", "Sessions", "Rollout"):
        bench.run(directory, "backlog", "doc", "create", title)
    return directory


def create_lefthook_repository(bench):
    directory = create_repository(bench, "lefthook")
    write_file(directory / "lefthook.yml", "post-commit:\n  jobs:\n    - run: 'true'\n")
    bench.env["LEFTHOOK_BIN"] = str(bench.find_lefthook_binary())
    bench.run(directory, bench.find_lefthook_binary(), "install")
    return directory


def create_pre_commit_repository(bench):
    directory = create_repository(bench, "pre-commit")
    job = "{id: empty, name: empty, entry: 'true', language: system, always_run: true}"
    write_file(directory / ".pre-commit-config.yaml", f"repos: [{{repo: local, hooks: [{job}]}}]\n")
    bench.run(directory, "git", "add", "-A")
    bench.run(directory, "git", "commit", "-m", "Configure pre-commit")
    bench.run(directory, "pre-commit", "install")
    return directory


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
