"""A Task: line ticks its box inside the commit, and changes nothing else."""

import fcntl
import os

import pytest

from gitprojects.core.commits.tick import tick_commit
from tests.tools import require_tool

TASKS = "# Tasks\n\n- [ ] 1.1 Parse\n- [ ] 1.2 Index\n- [ ] 1.3 Rank\n"
FIRST_DONE = TASKS.replace("[ ] 1.1", "[x] 1.1")
MESSAGE_OPTIONS = ("-m", "Parse", "-m", "Task: 1.1")


@pytest.fixture
def task_repo(repo):
    """A repository with a task file and no hooks; the tests call `tick_commit` directly."""
    repo.commit_file("tasks.md", TASKS)
    return repo


def commit_and_tick(directory, *options):
    directory.run_git("commit", "--allow-empty", *(options or MESSAGE_OPTIONS))
    return tick_commit(directory.get_scope())


def read_task_versions(directory):
    """Return the contents of tasks.md in HEAD, the index and the working tree."""
    return (
        directory.run_git("show", "HEAD:tasks.md"),
        directory.run_git("show", ":tasks.md"),
        directory.read_file("tasks.md"),
    )


def assert_amend_skipped(directory, reason):
    """Tick HEAD, and assert that only the working tree file changes and that `reason` is reported."""
    head, index = directory.get_head(), (directory.path / ".git/index").read_bytes()

    lines = tick_commit(directory.get_scope())

    assert lines == ["Ticked tasks.md: 1.1 Parse", f"Only the working tree file is ticked, not the commit: {reason}"]
    assert (directory.get_head(), (directory.path / ".git/index").read_bytes()) == (head, index)
    assert "[x] 1.1" in directory.read_file("tasks.md")
    assert not list((directory.path / ".git").glob("index.projects*"))


def test_hook_ticks_task_and_prints_and_logs_final_hash(project):
    before = project.commit_file("tasks.md", TASKS)
    project.write_file("README.md", "changed\n")

    result = project.run("git", "commit", "-a", *MESSAGE_OPTIONS, env={"PATH": "/usr/bin:/bin"})

    final_hash, original_hash = project.get_head(), result.stdout.split()[1].rstrip("]")
    assert result.stderr.splitlines() == [
        "Ticked tasks.md: 1.1 Parse",
        f"[main {final_hash[:7]}] is the commit with the tick, in place of {original_hash}",
    ]
    assert read_task_versions(project) == (FIRST_DONE, FIRST_DONE, FIRST_DONE)
    project.run_git("diff-files", "--quiet")
    original_object, final_object = (
        project.run_git("cat-file", "commit", name) for name in (original_hash, final_hash)
    )
    assert original_object.partition("\n")[2] == final_object.partition("\n")[2]
    assert project.run_git("diff", "--name-only", original_hash, final_hash) == "tasks.md\n"
    assert project.run_git("rev-parse", "HEAD@{1}", "main@{1}").split() == [before, before]
    entries = {(e["type"], e["summary"]) for e in project.read_json("log") if e["commit"] == final_hash}
    assert entries == {("commit", "Parse"), ("task", "Parse")}
    project.run_git("fsck", "--strict")

    project.run_git("reset", "--hard", "HEAD@{1}")
    assert (project.get_head(), project.read_file("tasks.md")) == (before, TASKS)


def test_tick_preserves_staged_and_unstaged_changes(task_repo):
    task_repo.write_file("tasks.md", TASKS + "- [ ] 2.1 Staged\n")
    task_repo.write_file("other", "staged\n")
    task_repo.run_git("add", ".")
    task_repo.write_file("tasks.md", TASKS + "- [ ] 2.1 Staged\nUnstaged\n")
    task_repo.write_file("README.md", "committed\n")

    commit_and_tick(task_repo, *MESSAGE_OPTIONS, "README.md")

    staged_text = FIRST_DONE + "- [ ] 2.1 Staged\n"
    assert read_task_versions(task_repo) == (FIRST_DONE, staged_text, staged_text + "Unstaged\n")
    assert task_repo.run_git("status", "--porcelain") == "A  other\nMM tasks.md\n"
    assert task_repo.run_git("show", "--name-only", "--format=") == "README.md\ntasks.md\n"


def test_tick_matches_task_across_unstaged_renumbering(task_repo):
    task_repo.write_file("tasks.md", "- [ ] 1.1 New\n- [ ] 1.2 Parse\n")

    commit_and_tick(task_repo, "-m", "Task: 1.2")

    assert read_task_versions(task_repo) == (FIRST_DONE, FIRST_DONE, "- [ ] 1.1 New\n- [x] 1.2 Parse\n")


def test_tick_commits_checkbox_ticked_only_in_worktree(task_repo):
    task_repo.write_file("tasks.md", FIRST_DONE)
    commit_and_tick(task_repo)
    assert read_task_versions(task_repo) == (FIRST_DONE, FIRST_DONE, FIRST_DONE)
    assert commit_and_tick(task_repo) == []


def test_tick_preserves_crlf_and_mode_in_nested_path(repo):
    name = "openspec/changes/été [1]/tasks.md"
    repo.commit_file(".gitattributes", "*.md text eol=crlf\n")
    repo.write_file(name, TASKS.replace("\n", "\r\n")).chmod(0o755)
    repo.run_git("add", ".")
    repo.run_git("checkout", "--detach")
    repo.run_git("update-index", "--split-index")

    lines = commit_and_tick(repo, "-m", "Task: 1.1, 1.3")

    expected = FIRST_DONE.replace("[ ] 1.3", "[x] 1.3")
    assert lines[2].startswith(f"[detached HEAD {repo.get_head()[:7]}]")
    assert repo.run_git("show", f"HEAD:{name}") == expected
    assert repo.read_file(name) == expected.replace("\n", "\r\n")
    assert repo.run_git("ls-tree", "-r", "HEAD", "openspec").startswith("100755")
    assert repo.run_git("status", "--porcelain") == ""


def test_tick_amends_root_commit_with_non_utf8_encoding(sandbox):
    empty_repo = sandbox.create_directory("fresh")
    empty_repo.run_git("init")
    empty_repo.run_git("config", "i18n.commitEncoding", "ISO-8859-1")
    empty_repo.write_file("tasks.md", TASKS)
    empty_repo.write_file(".git/message", b"Caf\xe9\n\nTask: 1.1\n")
    empty_repo.run_git("add", ".")

    commit_and_tick(empty_repo, "-F", ".git/message")

    assert read_task_versions(empty_repo) == (FIRST_DONE, FIRST_DONE, FIRST_DONE)
    assert empty_repo.run_git("log", "-g", "--encoding=UTF-8", "--format=%s") == "Café\n"


def test_tick_preserves_racy_git_detection(task_repo):
    task_repo.run_git("config", "core.trustctime", "false")
    mtime_ns = (task_repo.path / "README.md").stat().st_mtime_ns - 5 * 10**9
    os.utime(task_repo.write_file("racy", "one"), ns=(mtime_ns, mtime_ns))
    task_repo.run_git("add", "racy")
    task_repo.run_git("commit", *MESSAGE_OPTIONS)
    for path in (task_repo.write_file("racy", "two"), task_repo.path / ".git/index"):
        os.utime(path, ns=(mtime_ns, mtime_ns))

    tick_commit(task_repo.get_scope())

    assert task_repo.run_git("status", "--porcelain") == " M racy\n"


def test_amend_ticks_only_new_task_lines(task_repo):
    before = task_repo.get_head()
    commit_and_tick(task_repo)
    ticked_commit = task_repo.get_head()
    task_repo.write_file("tasks.md", TASKS)
    assert commit_and_tick(task_repo, "--amend", "-a", "--no-edit") == []
    assert read_task_versions(task_repo) == (TASKS, TASKS, TASKS)
    reopened_commit = task_repo.get_head()

    commit_and_tick(task_repo, "--amend", *MESSAGE_OPTIONS, "-m", "Task: 1.2")

    assert set(read_task_versions(task_repo)) == {TASKS.replace("[ ] 1.2", "[x] 1.2")}
    assert task_repo.run_git("log", "-g", "-4", "--format=%H").split()[1:] == [reopened_commit, ticked_commit, before]


def test_tick_respects_setting_and_warns_on_unknown_task(task_repo):
    task_repo.run_git("config", "projects.tick", "off")
    assert commit_and_tick(task_repo) == []
    task_repo.run_git("config", "projects.tick", "file")
    lines = commit_and_tick(task_repo, "-m", "Task: 1.1, 9.9")
    assert lines[0].startswith("warning: ") and "9.9" in lines[0]
    assert lines[1:] == ["Ticked tasks.md: 1.1 Parse"]
    assert read_task_versions(task_repo) == (TASKS, TASKS, FIRST_DONE)


def test_tick_skips_cherry_pick_and_rebase(task_repo):
    task_repo.run_git("switch", "-c", "side")
    commits = [task_repo.commit_file(name, "", f"{name}\n\nTask: 1.1") for name in "ab"]
    task_repo.run_git("switch", "main")
    task_repo.commit_file("c", "")
    task_repo.run_projects("init")

    task_repo.run_git("cherry-pick", commits[0])
    task_repo.run_git("reset", "--hard", "HEAD~")
    task_repo.run_git("cherry-pick", *commits)
    task_repo.run_git("reset", "--hard", "HEAD~2")
    task_repo.run_git("rebase", "main", "side", "--exec", "git commit -q --allow-empty -m 'Task: 1.2'")

    assert read_task_versions(task_repo) == (TASKS, TASKS, TASKS)
    assert task_repo.run_git("log", "-g", "--format=%s", "-G", r"\[x\]") == ""


def test_tick_skips_signed_commit(task_repo):
    key = task_repo.sandbox.home / "key"
    task_repo.run(require_tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key)
    signing_options = ("-c", "gpg.format=ssh", "-c", f"user.signingKey={key}")
    task_repo.run_git(*signing_options, "commit", "-S", "--allow-empty", *MESSAGE_OPTIONS)
    assert_amend_skipped(task_repo, "the commit is signed")


def test_tick_skips_merge_commit(task_repo):
    task_repo.run_git("switch", "-c", "side")
    task_repo.commit_file("a", "")
    task_repo.run_git("switch", "main")
    task_repo.run_git("merge", "--no-ff", "--no-commit", "side")
    task_repo.run_git("commit", *MESSAGE_OPTIONS)
    assert_amend_skipped(task_repo, "the commit is a merge")


def test_git_merge_warns_about_unticked_tasks(project):
    project.run_git("switch", "-c", "side")
    project.commit_file("tasks.md", FIRST_DONE)
    project.run_git("switch", "main")

    merge = project.run("git", "merge", "--no-ff", "side", "-m", "Merge", "-m", "Tasks: 1.1, 1.2")

    assert merge.stderr == ("warning: a merge ticks nothing; tick 1.2 in tasks.md with 'git projects task done'\n")
    assert read_task_versions(project) == (FIRST_DONE, FIRST_DONE, FIRST_DONE)
    assert project.read_json("log", "--type", "commit")[0]["commit"] == project.get_head()


def test_tick_skips_amended_commit_with_notes(task_repo):
    task_repo.run_git("notes", "--ref", "review", "add", "-m", "Looks good")
    task_repo.run_git("commit", "--amend", *MESSAGE_OPTIONS)
    assert_amend_skipped(task_repo, "the commit has notes")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("git update-ref refs/remotes/origin/main HEAD", "the commit is already on another ref"),
        ("git branch b $(git commit-tree -p HEAD -m x HEAD:)", "the commit is already on another ref"),
        ("rm -r .git/logs", "the reflog does not show a plain 'git commit'"),
        ("git reset -q --soft HEAD", "the reflog does not show a plain 'git commit'"),
        ("git update-index --assume-unchanged tasks.md", "tasks.md is marked assume-unchanged"),
        ("git update-index --skip-worktree tasks.md", "tasks.md is marked skip-worktree"),
        ("git rm -q --cached tasks.md", "tasks.md is not a regular file in the index"),
        ("echo '* filter=x' >.gitattributes", "tasks.md is stored through a filter"),
        ("echo '* working-tree-encoding=latin1' >.gitattributes", "tasks.md is stored through a working-tree-encoding"),
        (
            "b=$(git rev-parse :tasks.md); git rm -q --cached tasks.md; "
            'printf "100644 $b 2\\ttasks.md\\n" | git update-index --index-info',
            "tasks.md is unmerged",
        ),
        (": >.git/refs/heads/main.lock", "HEAD could not be moved"),
    ],
    ids=[
        "remote-ref",
        "descendant-branch",
        "no-reflog",
        "reset",
        "assume-unchanged",
        "skip-worktree",
        "untracked",
        "filter",
        "encoding",
        "unmerged",
        "ref-lock",
    ],
)
def test_tick_skips_amend_when_repository_state_is_unsafe(task_repo, command, reason):
    task_repo.run_git("commit", "--allow-empty", *MESSAGE_OPTIONS)
    task_repo.run("sh", "-c", command)
    assert_amend_skipped(task_repo, reason)
    assert not (task_repo.path / ".git/index.lock").exists()


def test_tick_preserves_existing_index_lock(task_repo):
    task_repo.run_git("commit", "--allow-empty", *MESSAGE_OPTIONS)
    task_repo.write_file(".git/index.lock", "theirs")
    assert_amend_skipped(task_repo, "the index is busy")
    assert task_repo.read_file(".git/index.lock") == "theirs"


@pytest.mark.parametrize(
    ("variable", "reason"),
    [
        ("GIT_INDEX_FILE", "the commit came from another index"),
        ("GIT_PROJECTS_HOOK_LATE", "another post-commit hook ran first"),
    ],
)
def test_tick_skips_amend_when_environment_is_unsafe(task_repo, sandbox, variable, reason):
    task_repo.run_git("commit", "--allow-empty", *MESSAGE_OPTIONS)
    sandbox.setenv(variable, "other")
    assert_amend_skipped(task_repo, reason)


def test_tick_skips_amend_when_commit_lacks_task(repo):
    repo.write_file("tasks.md", TASKS)
    repo.run_git("commit", "--allow-empty", *MESSAGE_OPTIONS)
    assert_amend_skipped(repo, "tasks.md is not a regular file in the commit")

    repo.commit_file("tasks.md", "- [ ] 0.1 Plan\n", "Task: 1.1")
    repo.write_file("tasks.md", TASKS)
    assert_amend_skipped(repo, "the commit's tasks.md has no task 1.1")


def test_tick_preserves_symlinked_task_file(repo):
    repo.write_file("plan.txt", TASKS)
    (repo.path / "tasks.md").symlink_to("plan.txt")
    repo.run_git("add", ".")

    commit_and_tick(repo)

    assert repo.run_git("show", "HEAD:plan.txt") == FIRST_DONE
    assert repo.run_git("status", "--porcelain") == ""
    assert (repo.path / "tasks.md").is_symlink()


def test_tick_preserves_concurrently_staged_changes(task_repo):
    task_repo.run_git("commit", "--allow-empty", *MESSAGE_OPTIONS)
    task_repo.write_file("late", "")
    stage_command = "[ -e .git/once ] || { : >.git/once; env -u GIT_INDEX_FILE git add late; }"
    task_repo.write_file(".git/hooks/post-index-change", f"#!/bin/sh\n{stage_command}\n").chmod(0o755)

    lines = tick_commit(task_repo.get_scope())

    assert lines[1].endswith("the index changed meanwhile")
    assert task_repo.run_git("status", "--porcelain") == "A  late\n M tasks.md\n"


@pytest.mark.parametrize("signal", ["INT", "TERM"])
def test_tick_is_atomic_when_interrupted_under_lock(project, signal):
    project.commit_file("tasks.md", TASKS)
    # The hook's parent process is the `git update-ref` that the tick runs while it holds index.lock.
    interrupt = f"kill -{signal} $PPID $(ps -o ppid= -p $PPID); : >.git/interrupted"
    hook = f"#!/bin/sh\n[ $1 = prepared ] && [ -e .git/index.lock ] && {{ {interrupt}; }}\nexit 0\n"
    project.write_file(".git/hooks/reference-transaction", hook).chmod(0o755)
    project.write_file("new", "")
    project.run_git("add", "new")

    project.run_git("commit", *MESSAGE_OPTIONS)

    assert (project.path / ".git/interrupted").exists()
    assert read_task_versions(project) == (FIRST_DONE, FIRST_DONE, FIRST_DONE)
    assert not list((project.path / ".git").glob("index.*"))


def test_tick_succeeds_with_locked_or_read_only_store(task_repo):
    task_repo.run_projects("init")
    with open(task_repo.store_directory.path / "local/store.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        task_repo.run_git("commit", "--allow-empty", *MESSAGE_OPTIONS)
    assert read_task_versions(task_repo) == (FIRST_DONE, FIRST_DONE, FIRST_DONE)

    task_repo.run("chmod", "-R", "a-w", task_repo.store_directory.path)
    task_repo.run_git("commit", "--allow-empty", "-m", "Task: 1.2")
    task_repo.run("chmod", "-R", "u+w", task_repo.store_directory.path)
    assert "[x] 1.2" in task_repo.run_git("show", "HEAD:tasks.md")
    assert len(task_repo.read_json("log", "--type", "task")) == 2
