"""Time every command, hook, MCP tool and board action on three project sizes, to find slow ones."""

import asyncio
import statistics
import time

from mcp import Client, StdioServerParameters

from tests.bench import datasets, mutating_commands
from tests.bench.board_actions import measure_board_actions
from tests.bench.targets import build_commit_job, build_projects_job
from tests.bench.timing import measure_medians

ROUND_COUNT = 3
PROJECT_COUNT = 200
# Ordered so that each can run once per round. `{n}` is the round index.
COMMANDS = """
    init; status; status --json; recap; line; list; --project NAME status; board --once
    log; log --all; log --type decision -n 20; log --since 1.day; search token; report
    search token --all-projects; why add-auth.py:1; log add note Swept{n}
    task list; task next; task start 1.4{n}; task done 1.4{n}; task undo 1.4{n}; task use add-auth
    plan create Swept{n} -F -; plan list; plan show; plan current; plan history
    plan update Swept{n} --title Kept{n} --reason Why; plan archive Kept{n}
    stream list; stream path add-auth; stream new swept{n}; stream switch swept{n}
    stream pin swept{n}; stream rename swept{n} Other{n}; stream archive swept{n}
    stream restore swept{n}; stream prune --dry-run; stream archive swept{n} --reason Again
    stream delete swept{n} --yes; session list; hooks status; doctor
"""
EVENTS = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": "Continue the plan"},
    "PreToolUse": {"tool_name": "Bash", "tool_input": {"command": "ls"}},
    "Stop": {},
}
TOOLS = {
    "worklog_append": {"type": "note", "summary": "Swept"},
    "worklog_read": {},
    "worklog_search": {"query": "token"},
    "recap": {},
    "plan_create": {"title": "Served{n}", "body": "A route"},
    "plan_current": {},
    "plan_list": {},
    "plan_read": {},
    "plan_update": {"plan": "Served{n}", "body": "Another", "reason": "Why"},
    "plan_archive": {"plan": "Served{n}"},
    "task": {"task_id": "1.5{n}", "status": "done"},
}


def iter_table_lines(targets):
    bench = targets.bench
    largest_project = targets.create_project("vast", streams=100, entries=100_000, files=20_000)
    worktrees = [targets.create_project("swept"), targets.large_project, largest_project]
    for index in range(PROJECT_COUNT):
        bench.run_projects(datasets.create_repository(bench, f"other{index}", files=1), "init")
    _install_stubs(bench)
    columns = [
        _time_commands(bench, worktree)
        | asyncio.run(_time_mcp_tools(bench, worktree))
        | measure_board_actions(bench, worktree, ROUND_COUNT)
        for worktree in worktrees
    ]
    # These run last, because the streams they archive would appear in the board's archive view.
    for column, worktree in zip(columns, worktrees, strict=True):
        column |= _time_mutating_commands(bench, worktree)
    yield "\n| ms | Small | 100 streams, 100,000 entries | And 20,000 files |"
    yield "|---|---|---|---|"
    for label in columns[0]:
        yield f"| {label} | {' | '.join(f'{column[label]:.0f}' for column in columns)} |"


def _install_stubs(bench):
    """Install a host, a shell and an editor that exit immediately, so that only the product is timed."""
    for name in ("claude", "shell"):
        program = bench.python.parent / name
        program.write_text(f"#!/bin/sh\necho The {name} ran\n")
        program.chmod(0o755)
    bench.env |= {"SHELL": str(program), "GIT_EDITOR": "echo One more step. >>"}


def _time_mutating_commands(bench, worktree):
    jobs = mutating_commands.build_jobs(bench, worktree, _split_commands(mutating_commands.COMMANDS))
    return measure_medians(bench, {_format_label(line): job for line, job in jobs.items()}, ROUND_COUNT, in_order=True)


def _split_commands(commands):
    return [line.strip() for line in commands.strip().replace("\n", ";").split(";")]


def _format_label(line):
    return f"`{line.replace('{n}', '')}`"


def _time_commands(bench, worktree):
    jobs = {"A commit": build_commit_job(worktree), "A commit that ticks": build_commit_job(worktree, "Task: 1.3{n}")}
    for line in _split_commands(COMMANDS):
        jobs[_format_label(line)] = build_projects_job(
            worktree, line.replace("NAME", worktree.parents[1].name), stdin="A route"
        )
    for event, fields in EVENTS.items():
        payload = datasets.build_host_event(worktree, event, **fields)
        jobs[f"Hook {event}"] = build_projects_job(worktree, "agent hook claude", stdin=payload)
    return measure_medians(bench, jobs, ROUND_COUNT, in_order=True)


async def _time_mcp_tools(bench, worktree):
    server = StdioServerParameters(command="git", args=["projects", "mcp"], cwd=worktree, env=bench.env)
    times = {}
    start = time.perf_counter()
    async with Client(server) as client:
        await client.list_tools()
        times["Starting `mcp`"] = [time.perf_counter() - start]
        for index in range(ROUND_COUNT):
            for tool, templates in TOOLS.items():
                arguments = {key: value.format(n=index) for key, value in templates.items()}
                start = time.perf_counter()
                response = await client.call_tool(tool, arguments)
                times.setdefault(f"Tool `{tool}`", []).append(time.perf_counter() - start)
                assert not response.is_error, response.content
    return {label: statistics.median(samples) * 1000 for label, samples in times.items()}
