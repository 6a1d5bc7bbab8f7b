"""Measure each parser's cost in machine instructions, which is independent of system load.

Valgrind runs this module and prints a count for each fork, including its parent's count before the fork.
"""

import gc
import json
import os
import re
import subprocess
import sys
from contextlib import suppress

from gitprojects.errors import ProjectsError
from tests.support.pathological_inputs import HEADER_INPUTS, TASK_INPUTS, TEXT_INPUTS

SIZE_FACTOR = 8
JITTER_INSTRUCTIONS = 20_000  # instructions that do not depend on the size, such as the allocator's
_SOURCE_ROOT = os.path.join(os.path.dirname(__file__), "../..")
_TIMESTAMP = "2027-01-04T09:00:00Z"


# Each function imports only its own modules, because imports are slow under Valgrind.
def process_task_file(text):
    from gitprojects.core.model.names import fold_name
    from gitprojects.core.tasks.parse import find_newly_ticked_tasks, parse_tasks, tick_checkboxes

    data = f"- [ ] {text}\n\n{text}\n- [ ] 0.1 Last\n".encode()
    tasks = parse_tasks(data, "tasks.md")
    find_newly_ticked_tasks(data, tick_checkboxes(data, tasks), "tasks.md")
    json.dumps(tasks)  # as the index stores them
    return [fold_name(task.title) for task in tasks]


def process_plan(text):
    from gitprojects.agents.context import fence_untrusted_text
    from gitprojects.store import frontmatter
    from gitprojects.store.history import compute_diff_hunks
    from gitprojects.store.search_index import normalize_search_text

    body = frontmatter.parse_document(frontmatter.render_document({"title": "Big"}, text), "plan.md").body
    lines = body.splitlines()
    edited_lines = [line if index % 7 else "Edited" for index, line in enumerate(lines)]
    return normalize_search_text(body), fence_untrusted_text(body, None), compute_diff_hunks(lines, edited_lines)


def process_entry(text):
    from gitprojects.store.entry import Entry, render_entry

    return _format_entry(render_entry(Entry("a", _TIMESTAMP, "note", text, None, {"reason": text}, text)))


def process_header(text):
    return _format_entry(f"---\n{text}time: {_TIMESTAMP}\nsummary: Big\n---\n".encode())


def rewrite_header(text):
    from gitprojects.store import frontmatter

    return frontmatter.rewrite_document(f"---\n{text}---\n".encode(), "plan.md", {"title": "New"})


def _format_entry(data):
    from gitprojects.store.entry import parse_entry
    from gitprojects.ui.entries import format_entry_full, format_entry_table

    parsed_entry = parse_entry(data, "a.md", None, "a.md")
    return (
        *format_entry_table([parsed_entry]),
        *format_entry_full(parsed_entry, None, verbose=True),
        json.dumps(parsed_entry.to_json()),
    )


# Values: function, input generators, larger input size. Writing YAML has the highest cost per character.
READERS = {
    "task file": (process_task_file, TEXT_INPUTS | TASK_INPUTS, 64_000),
    "plan": (process_plan, TEXT_INPUTS, 128_000),
    "entry": (process_entry, TEXT_INPUTS, 16_000),
    "header": (process_header, HEADER_INPUTS, 128_000),
    "rewritten header": (rewrite_header, HEADER_INPUTS, 12_000),
}


def count_instructions(valgrind, reader, shapes, size):
    """Map each of `shapes` to the instruction counts for `size // SIZE_FACTOR` and `size` characters."""
    options = ("--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={os.devnull}")
    command = [valgrind, *options, sys.executable, "-m", __name__, reader, str(size), *shapes]
    run_options = {"cwd": _SOURCE_ROOT, "env": {"PYTHONHASHSEED": "0"}, "capture_output": True, "text": True}
    result = subprocess.run(command, **run_options)
    assert result.returncode == 0, result.stderr
    totals = dict(re.findall(r"==(\d+)== I +refs: +([\d,]+)", result.stderr))
    counts = {}
    for shape, child_pids in zip(shapes, result.stdout.splitlines(), strict=True):
        baseline, small_count, large_count = (int(totals[pid].replace(",", "")) for pid in child_pids.split())
        counts[shape] = small_count - baseline, large_count - baseline
    return counts


def _parse_in_child(parse_input, text):
    if child_pid := os.fork():
        assert os.waitpid(child_pid, 0)[1] == 0
        return child_pid
    with suppress(ProjectsError):
        parse_input(text)
    os._exit(0)


def _main(reader, size, *names):
    parse_input, shapes, _ = READERS[reader]
    gc.disable()  # collections would add noise to the counts
    for name in names:
        texts = [shapes[name](length) for length in (50, int(size) // SIZE_FACTOR, int(size))]
        with suppress(ProjectsError):
            parse_input(shapes[name](100))  # imports, and compiles patterns
        print(*[_parse_in_child(parse_input, text) for text in texts], flush=True)


if __name__ == "__main__":
    _main(*sys.argv[1:])
