"""User config that changes the output of git must not change the output of `git projects`."""

import os

import pytest

from gitprojects.git.task_files import filter_changed_since_fork, find_latest_task_file_edits
from tests.support.sandbox import TOOLS_DIRECTORY

OUTPUT_SETTINGS = {
    "blame.blankBoundary": "true",
    "blame.coloring": "highlightRecent",
    "blame.ignoreRevsFile": ".git-blame-ignore-revs",
    "blame.markIgnoredLines": "true",
    "blame.showEmail": "true",
    "color.diff": "always",
    "color.status": "always",
    "color.ui": "always",
    "core.abbrev": "4",
    "diff.autoRefreshIndex": "false",
    "diff.external": "false",
    "diff.mnemonicPrefix": "true",
    "diff.noprefix": "true",
    "diff.orderFile": "~/order",
    "diff.relative": "true",
    "diff.renames": "copies",
    "format.pretty": "undefined-alias",
    "grep.patternType": "fixed",
    "log.abbrevCommit": "true",
    "log.date": "relative",
    "log.decorate": "full",
    "log.follow": "true",
    "log.mailmap": "true",
    "log.showRoot": "false",
    "log.showSignature": "true",
    "status.branch": "true",
    "status.short": "true",
    "status.showStash": "true",
    "status.showUntrackedFiles": "no",
}


@pytest.fixture(autouse=True, params=["system", "newest"])
def select_git_version(request, sandbox):
    if request.param == "newest":
        if not (TOOLS_DIRECTORY / "conda/bin/git").exists():
            pytest.skip("the newest git is not installed")
        directory = sandbox.create_directory("newest-git").path
        (directory / "git").symlink_to(TOOLS_DIRECTORY / "conda/bin/git")
        sandbox.prepend_to_path(directory)


def set_global_config(repository, settings):
    for key, value in settings.items():
        repository.run_git("config", "--global", key, value)


@pytest.mark.parametrize(
    ("values", "expected_subject"),
    [
        (["missing"], "Reformat"),
        ([""], "Reformat"),
        (["src"], "Reformat"),
        (["revs"], "Add the model"),
        (["missing", "revs"], "Add the model"),
        (["", "revs", "~/missing"], "Add the model"),
        ([":(optional)revs", ":(optional)missing"], "Add the model"),
        (["malformed"], "Add the model"),
    ],
)
def test_why_uses_valid_ignore_revs_files(repo, values, expected_subject):
    repo.run_projects("init", "--no-hooks")
    repo.commit_file("src/model.py", "name = 'model'\n", "Add the model")
    reformat = repo.commit_file("src/model.py", 'name = "model"\n', "Reformat")
    repo.commit_file("revs", f"# Formatting\n{reformat} # quotes\n")
    repo.commit_file("malformed", f"{reformat[:7]}\n{'a' * 64}\n{reformat}\n")
    stream = repo.create_stream("work")
    for value in values:
        repo.run_git("config", "--global", "--add", "blame.ignoreRevsFile", value)

    assert repo.read_json("why", "src/model.py:1")["subject"] == expected_subject
    assert (stream / "src").read_json("why", "model.py:1")["subject"] == expected_subject
    stderr = repo.run_expecting_error("why", "src/model.py:9")
    assert "has only 1 line" in stderr
    assert ("malformed:1 is not a full commit hash" in stderr) == (values == ["malformed"])


def test_why_counts_file_lines_instead_of_textconv_lines(repo):
    repo.run_projects("init", "--no-hooks")
    repo.commit_file(".gitattributes", "*.txt diff=reversed\n*.secret filter=rot13 diff=rot13\n")
    rot13 = "tr a-z n-za-m"
    set_global_config(
        repo, {"diff.reversed.textconv": "sort -r", "diff.rot13.textconv": f"{rot13} <", "filter.rot13.clean": rot13}
    )
    repo.commit_file("list.txt", "apple\n", "Add apple")
    repo.commit_file("list.txt", "apple\npear\n", "Add pear")
    repo.commit_file("key.secret", "apple\n", "Add the key")

    assert repo.read_json("why", "list.txt:1")["subject"] == "Add apple"
    assert repo.read_json("why", "key.secret:1")["subject"] == "Add the key"


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16"])
def test_log_merge_detection_and_why_ignore_output_config(project, encoding):
    (project.sandbox.home / "order").write_text("*.py\n")
    set_global_config(project, {**OUTPUT_SETTINGS, "i18n.logOutputEncoding": encoding})
    project.commit_file("changes/alpha/tasks.md", "- [ ] 1.1 Alpha\n")
    project.commit_file("changes/beta/tasks.md", "- [ ] 1.1 Beta\n")
    stream = project.run_stream_new("work")
    stream.commit_file("changes/beta/tasks.md", "- [ ] 1.1 Beta\n- [ ] 1.2 Gamma\n", "Plan")
    stream.commit_file("menu.py", "coffee = 1\n", "Add the café\n\nTask: 1.1")
    assert stream.read_file("changes/beta/tasks.md").startswith("- [x] 1.1")
    assert stream.list_summaries("--type", "commit") == ["Add the café", "Plan"]

    project.run_git("merge", "--squash", "stream/work")
    project.run_git("commit", "-m", "Squash")
    project.commit_file("menu.py", "coffee = 1\ntea = 2\n")
    assert [(row["merged"], row["dirty"]) for row in project.read_json("stream", "list")] == [(True, False)]
    result = (project / "changes").read_json("why", "../menu.py:1")
    assert [entry["summary"] for entry in result["entries"]] == ["Add the café"]
    project.run_projects("stream", "archive", "work")


def test_task_file_queries_ignore_diff_and_log_config(sandbox):
    repository = sandbox.create_directory("root-commit")
    repository.run_git("init")
    path = "changes/alpha/tasks.md"
    repository.commit_file(path, "- [ ] 1.1 Alpha\n")
    set_global_config(repository, OUTPUT_SETTINGS)
    os.utime(repository.path / path, (1, 1))

    assert find_latest_task_file_edits(str(repository.path), "changes", None) == {path: True}
    assert filter_changed_since_fork(str(repository.path), "HEAD", [path]) == []


def test_squash_message_respects_commit_encoding(project):
    project.run_stream_new("Café").commit_file("menu.py", "coffee = 1\n", "Add the crêpe")
    project.run_git("config", "i18n.commitEncoding", "ISO-8859-1")
    project.run_projects("stream", "merge", "Café", "--squash")
    message = project.run_git("log", "-1", "--encoding=UTF-8", "--format=%B")
    assert message.strip() == "Café\n\n* Add the crêpe"
