"""Measure the time from a key press or an external change until the board has drawn its result."""

import statistics

from tests.bench import datasets
from tests.bench.board import BoardProcess

STEP_DELAY_SECONDS = 0.3  # so that one step's output is not attributed to the next step
ESCAPE, CLEAR_LINE = "\x1b", "\x15"
# Items: label (empty for an unreported step), keys, expected text.
# `{n}` is the round index, and `{directory}` is an unregistered repository.
STEPS = [
    ("move to another stream", "g", "main"),
    ("open the palette", "?", "Commands"),
    ("", "go to 'add-auth", "Go to 'add-auth"),
    ("jump from the palette", "\r", "stream/add-auth"),
    ("Tasks tab", "2", "1.9 Step 9"),
    ("scroll to the end", "G", "1.60 Step 60"),
    ("start a task", "s", "(declared)"),
    ("tick", " ", "[x] 1.60"),
    ("untick", " ", "[ ] 1.60"),
    ("Agents tab", "3", "Total"),
    ("clear finished sub-agents", "c", "No sub-agents"),
    ("Worklog tab", "4", "Date"),
    ("search, first word", "/tokenzz", "Nothing matches"),
    ("search, a common word", "\x7f\x7f", "ticket"),
    ("", f"{CLEAR_LINE}\rf", "All streams"),
    ("filter", "decision\r", "Reason"),
    ("Plans tab", "5", "Goal"),
    ("", " ", "make current"),
    ("make a plan current", " ", "clear current"),
    ("", "e", "Why does the plan change?"),
    ("edit a plan", "\r", "One more step."),
    ("Recap tab", "6", "Recent decisions"),
    ("Sessions tab", "7", "HOST"),
    ("resume a session", "\r", "The claude ran"),
    ("", "1", "Directory"),
    ("", ESCAPE, "new stream"),
    ("", "s", "Start claude"),
    ("start a session", "\r", "The claude ran"),
    ("open a shell", "o", "The shell ran"),
    ("switch the theme", "T", "STREAM"),
    ("", "nkeyed{n}\r", "Create a worktree?"),
    ("new stream", "\r", "stream/keyed{n}"),
    ("", ESCAPE, "new stream"),
    ("pin", "p", "★ keyed{n}"),
    ("", "r", "Rename"),
    ("rename", "Named{n}\r", "★ Named{n}"),
    ("", "a", "Archive it"),
    ("archive", "\r", "Archived 'Named{n}'"),
    ("show the archive", "A", "archived by hand"),
    ("restore", "u", "Restored 'Named{n}'"),
    ("", ESCAPE, "★ Named{n}"),
    ("", "?go to 'Named{n}\r", "stream/keyed{n}"),
    ("", "a", "Archive it"),
    ("", "\r", "Archived 'Named{n}'"),
    ("", "A", "archived by hand"),
    ("", "d", "Delete it permanently"),
    ("delete", "j\r", "Deleted 'Named{n}'"),
    ("list of projects", "P", "other19"),
    ("", "N", "New project"),
    ("new project", CLEAR_LINE + "{directory}\r", "is now a project"),
]


def measure_board_actions(bench, worktree, rounds):
    """Return the median milliseconds of each action. Each round starts a new board."""
    times = {}
    bench.run_projects(worktree, "plan", "current", "Rollout")
    for round_index in range(rounds):
        directory = datasets.create_repository(bench, f"{worktree.parents[1].name}-new{round_index}", files=1)
        with BoardProcess(bench, worktree) as board:
            times.setdefault("first frame", []).append(board.measure_first_frame())
            board.wait_until_idle()
            for name, apply_change, text in _iter_external_changes(bench, worktree, round_index):
                board.drain_output(STEP_DELAY_SECONDS)
                apply_change()
                times.setdefault(name, []).append(board.wait_for_text(text))
            for name, keys, text in STEPS:
                board.drain_output(STEP_DELAY_SECONDS)
                board.send_keys(keys.format(n=round_index, directory=directory))
                times.setdefault(name, []).append(board.wait_for_text(text.format(n=round_index)))
    return {f"Board: {name}": statistics.median(samples) for name, samples in times.items() if name}


def _iter_external_changes(bench, worktree, round_index):
    """Yield (label, function, expected text) for external changes that must be displayed within a second."""

    def create_commit():
        bench.run(worktree, "git", "commit", "--allow-empty", "-m", f"Watched {round_index}")

    def edit_tasks():
        tasks = worktree / datasets.TASK_FILE
        tasks.write_text(tasks.read_text().replace("1.1 ", f"1.1 Edit{round_index} ", 1))

    def build_event_sender(name, **fields):
        payload = datasets.build_host_event(worktree, name, **fields)
        return lambda: bench.run_projects(worktree, "agent", "hook", "claude", stdin=payload)

    yield "a commit shows", create_commit, f"Watched {round_index}"
    yield "an edit of tasks.md shows", edit_tasks, f"Edit{round_index}"
    yield "an agent's event shows", build_event_sender("UserPromptSubmit", prompt="Go on"), "running"
    agent_fields = {"agent_id": f"a{round_index}", "agent_type": "Scout"}
    yield "", build_event_sender("SubagentStart", **agent_fields), "Scout"
    yield "", build_event_sender("SubagentStop", **agent_fields), "done"
    yield "", build_event_sender("Stop"), "idle"
