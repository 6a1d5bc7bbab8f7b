"""Commands reject input above a documented limit and accept input below it, with bounded memory and CPU time."""

import resource

import pytest

from gitprojects.files import MEGABYTE
from tests.support import complexity
from tests.support.forked import linux_only
from tests.support.pathological_inputs import HEADER_INPUTS, TEXT_INPUTS, repeat_numbered, repeat_text
from tests.support.sandbox import IS_LONG_RUN
from tests.tools import require_tool

pytestmark = linux_only
ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
LONG_ALIASES = f"a: &a {'x' * 100_000}\nb: [{'*a,' * 100_000}]\n"
YAML_BOMBS = (ALIASES, LONG_ALIASES, "a: " + "[" * 500_000 + "\n", f"a: [{'b,' * 300_000}]\n")
DEEP_ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {'[' * 18}*a{n}{']' * 18}\n" for n in range(100))
DIRECTIVES = HEADER_INPUTS["directives"](MEGABYTE - 100)
ENTRY_HEADER = "time: 2027-01-04T09:00:00Z\nsummary: Bomb\n"
NEARLY_TEN_MEGABYTES = 10 * MEGABYTE - 2000
DEFAULT_SHAPES = ("a long heading", "combining marks", "open comments")


def build_resource_limiter(megabytes=100, seconds=5):
    """Return a `prepare` callback that limits additional memory to `megabytes` and CPU time to `seconds`."""

    def set_limits():
        with open("/proc/self/statm") as statm_file:
            size = int(statm_file.read().split()[0]) * resource.getpagesize() + megabytes * MEGABYTE
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return set_limits


def extend_sparse_file(path, megabytes=4096):
    with open(path, "ab") as file:
        file.truncate(megabytes * MEGABYTE)


def test_oversized_input_is_rejected_without_reading(project):
    def capture_stderr(*arguments, code=1):
        return project.run_projects(*arguments, code=code, prepare=build_resource_limiter()).stderr

    assert "limit of 1 MB" in capture_stderr("log", "add", "note", "Long", "--body", "x" * MEGABYTE)
    extend_sparse_file(project.path / "tasks.md")
    for arguments in (
        *(["task", "list"], ["task", "done", "1.1"]),
        *(["plan", "create", "Huge", "-F", file] for file in ("tasks.md", "/dev/zero")),
    ):
        assert "limit of 10 MB" in capture_stderr(*arguments), arguments
    for path in (
        *project.store_directory.path.glob("worklog/*/*.md"),
        *project.store_directory.path.glob("plans/*/*.md"),
    ):
        extend_sparse_file(path)
    assert "limit of 1 MB" in capture_stderr("log", code=0)
    assert "limit of 10 MB" in capture_stderr("plan", "list", code=0)
    for arguments in (["status"], ["recap"], ["line"], ["search", "x"], ["log", "add", "note", "On"]):
        capture_stderr(*arguments, code=0)


@pytest.mark.parametrize("file", ["worklog/2027-01/bomb.md", "plans/active/bomb.md", "project.md"])
def test_yaml_exceeding_depth_or_alias_limit_is_rejected(project, file):
    for header in YAML_BOMBS if IS_LONG_RUN else YAML_BOMBS[:3]:
        project.store_directory.write_file(file, f"---\n{header}---\n")
        result = project.run_projects("search", "x", code=None, prepare=build_resource_limiter())
        assert file in result.stderr and any(w in result.stderr for w in ("aliases", "nested"))


def test_yaml_with_nested_aliases_or_directives_is_rejected(project):
    for header, cause in ((DEEP_ALIASES, "nested"), (DIRECTIVES, "directive")):
        project.store_directory.write_file("worklog/2027-01/bomb.md", f"---\n{header}{ENTRY_HEADER}---\n")
        assert cause in project.run_projects("log", prepare=build_resource_limiter()).stderr


def test_plan_update_rejects_oversized_header(project):
    project.store_directory.write_file("plans/active/big.md", f"---\n{HEADER_INPUTS['comments'](2 * MEGABYTE)}---\n")
    arguments = ("plan", "update", "big", "--reason", "Why", "--title", "New")
    assert "limit of 1 MB" in project.run_expecting_error(*arguments, prepare=build_resource_limiter())


def test_commit_succeeds_when_size_limits_are_exceeded(project):
    project.run_projects("hooks", "install")
    message = project.write_file("message.txt", f"Long\n\n{'word ' * (MEGABYTE // 2)}")
    project.run_git("commit", "--allow-empty", "-F", message)
    extend_sparse_file(project.path / "tasks.md", 11)
    stderr = project.run("git", "commit", "--allow-empty", "-m", "Next\n\nTask: 1.1").stderr
    assert "limit of 10 MB" in stderr
    assert {"Long", "Next"} <= set(project.list_summaries())


def prepare_large_task_file(project, generate_text):
    project.write_file("tasks.md", f"- [ ] 0.1 First\n\n{generate_text(NEARLY_TEN_MEGABYTES)}")
    return ["task", "done", "0.1"]


def prepare_large_plan(project, generate_text):
    return ["plan", "create", "Big", "-F", project.write_file("plan.txt", generate_text(NEARLY_TEN_MEGABYTES))]


def prepare_large_entry(project, generate_text):
    text = generate_text(MEGABYTE // 4)
    return ["log", "add", "note", "Big", f"--body={text}", f"--reason={text}"]


NEAR_LIMIT_CASES = {
    "many tasks": (prepare_large_task_file, repeat_numbered(f"- [ ] 1.{{0}} {'Step':70}.\n")),
    "tasks of one title": (prepare_large_task_file, repeat_text(f"- [ ] {'Same':70}.\n")),
    "one long title": (prepare_large_task_file, repeat_text("1. *`[ ", "- [ ] ")),
    "open comments": (prepare_large_task_file, TEXT_INPUTS["open comments"]),
    "deep quotes": (prepare_large_task_file, TEXT_INPUTS["deep quotes"]),
    "blank space": (prepare_large_task_file, repeat_text(" ", "- [ ] a", "b")),
    "plan lines": (prepare_large_plan, repeat_text("- [ ] --- A step\n")),
    "plan space": (prepare_large_plan, TEXT_INPUTS["blank lines"]),
    "entry of rules": (prepare_large_entry, TEXT_INPUTS["rules"]),
    "entry of fields": (prepare_large_entry, repeat_text("a: b\n")),
}


@pytest.mark.parametrize("shape", NEAR_LIMIT_CASES if IS_LONG_RUN else ["one long title"])
def test_input_just_below_limit_is_accepted(project, shape):
    prepare_command, generate_text = NEAR_LIMIT_CASES[shape]
    for arguments in (
        prepare_command(project, generate_text if IS_LONG_RUN else lambda size: generate_text(size // 20)),
        ["recap"],
    ):
        project.run_projects(*arguments, prepare=build_resource_limiter(1000, 60))


@pytest.mark.parametrize("reader", complexity.READERS if IS_LONG_RUN else ["task file"])
def test_instruction_count_is_linear_in_input_size(reader, record_property):
    _, shapes, size = complexity.READERS[reader]
    shapes, size = (shapes, size) if IS_LONG_RUN else (DEFAULT_SHAPES, size // 8)
    counts = complexity.count_instructions(require_tool("valgrind"), reader, list(shapes), size)
    # Sorting and hash table resizing are slightly superlinear.
    max_ratio = complexity.SIZE_FACTOR * 1.25
    assert not {
        shape: f"{large / small:.1f} times the instructions"
        for shape, (small, large) in counts.items()
        if large > max_ratio * (small + complexity.JITTER_INSTRUCTIONS)
    }
    record_property("figures", {"growth curves": len(counts)})
