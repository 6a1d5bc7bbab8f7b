"""The commands, links and scripts in the documentation are valid."""

import re
import shlex
from pathlib import Path

import click
import pytest

from gitprojects.app import application
from tests.test_manual import iter_contexts

SOURCE_ROOT = Path(__file__).parents[1]
PAGES = [SOURCE_ROOT / "README.md", *sorted((SOURCE_ROOT / "docs").glob("*.md"))]


def extract_code_blocks(text, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def iter_invocations(line):
    """Yield the arguments of each `git projects` invocation in the shell command `line`."""
    for match in re.finditer(r"git projects\b((?:\"[^\"]*\"|'[^']*'|[^\"'#|;&<>)])*)", line):
        yield shlex.split(match[1])


def parse_arguments(arguments):
    """Parse `arguments` with the click application, without invoking the command."""
    ctx, command = None, application
    while True:
        ctx = command.make_context(command.name, arguments, ctx)
        arguments = [*ctx._protected_args, *ctx.args]
        if not arguments or not isinstance(command, click.Group):
            return
        _, command, arguments = command.resolve_command(ctx, arguments)


def test_docs_and_help_examples_are_valid_commands(sandbox):
    lines = [f"git projects {line}" for ctx in iter_contexts() for line in ctx.command.examples]
    for page in PAGES:
        text = page.read_text()
        lines += [line for block in extract_code_blocks(text, "sh") for line in block.splitlines()]
        lines += re.findall(r"^\$ (.*)", "".join(extract_code_blocks(text, "console")), re.MULTILINE)
    commands = [arguments for line in lines for arguments in iter_invocations(line)]
    assert len(commands) > 150
    errors = []
    for arguments in commands:
        try:
            parse_arguments(list(arguments))
        except click.BadParameter as error:
            if not isinstance(getattr(error.param, "type", None), click.File | click.Path):
                errors.append((arguments, error.format_message()))
        except click.UsageError as error:
            errors.append((arguments, error.format_message()))
    assert errors == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
        assert not anchor or anchor in anchors, (path, anchor)


def test_ci_runs_readme_test_command():
    command = extract_code_blocks((SOURCE_ROOT / "README.md").read_text(), "sh")[0].splitlines()[1]
    assert command in (SOURCE_ROOT / ".ci/run").read_text().splitlines()


def test_readme_quick_start_runs(repo):
    repo.commit_file("tasks.md", "- [ ] 3.2 Implement token refresh\n")
    script = extract_code_blocks((SOURCE_ROOT / "README.md").read_text(), "sh")[1]
    assert "1/1" in repo.run("sh", "-ec", script).stdout
    assert repo.run_git("show", "stream/add-auth:tasks.md") == "- [x] 3.2 Implement token refresh\n"


def test_workflow_guide_runs(repo):
    script = "".join(extract_code_blocks((SOURCE_ROOT / "docs/workflow.md").read_text(), "sh"))
    real_clock_env = dict.fromkeys(["GIT_PROJECTS_NOW", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"])
    result = repo.run("bash", "-ec", script, env=real_clock_env)
    assert "blocked: No key for staging" in result.stdout
    assert "warning" not in result.stderr
    assert repo.read_json("task", "list")["done"] == 3
    assert repo.read_json("stream", "list") == []
    assert "Use JWT" in repo.run_projects("why", "auth.py:1").stdout
