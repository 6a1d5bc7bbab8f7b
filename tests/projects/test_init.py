"""Project registration in each repository layout, and scope selection."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest


def get_project_json(directory, **options):
    return directory.read_json("status", **options)["project"]


def list_note_summaries(directory, *flags):
    return [e["summary"] for e in directory.read_json(*flags, "log", "--type", "note")]


def test_init_is_idempotent_from_any_directory(repo, sandbox):
    repo.write_file("src/deep/a.py", "")
    repo.run_git("worktree", "add", sandbox.root / "outside")
    first_result = (repo / "src/deep").read_json("init")
    config = repo.read_file(".git/config")
    for directory in (repo, sandbox.create_directory("outside"), repo / ".git"):
        assert directory.read_json("init") == first_result
    assert first_result["root"] == str(repo.path)
    assert repo.read_file(".git/config") == config
    assert repo.run_git("status", "--porcelain") == "?? src/\n"
    assert [path.name for path in sandbox.store.glob("[!.]*")] == [first_result["id"]]


def test_first_commit_of_empty_repository_is_logged(sandbox):
    empty_repo = sandbox.create_directory("empty")
    empty_repo.run_git("init")
    empty_repo.run_projects("init")
    assert "main" in empty_repo.run_projects("status").stdout
    first_commit = empty_repo.commit_file("a", "")
    assert [entry["commit"] for entry in empty_repo.read_json("log")] == [first_commit]


@pytest.mark.parametrize("layout", ["shop.git", "shop/.bare"])
def test_bare_repository_and_worktrees_share_one_project(repo, sandbox, layout):
    repo.run_git("clone", "--bare", ".", sandbox.root / layout)
    bare_repo, worktree = sandbox.create_directory(layout), sandbox.create_directory("work")
    bare_repo.run_git("worktree", "add", worktree.path, "main")
    init_result = worktree.read_json("init")
    assert init_result.pop("hooks")["installed"]
    assert init_result["name"] == "shop"
    assert get_project_json(bare_repo) == init_result
    commit = worktree.commit_file("a", "")
    assert [entry["commit"] for entry in bare_repo.read_json("log")] == [commit]


def test_submodule_is_separate_project(project, sandbox):
    project.run_git("submodule", "add", sandbox.create_repository("library").path, "library")
    library = project / "library"
    assert library.read_json("init")["root"] == str(library.path)
    assert get_project_json(library)["id"] != get_project_json(project)["id"]
    assert get_project_json(library.run_stream_new("fix"))["root"] == str(library.path)


def test_plain_directory_requires_init_and_keeps_log_after_git_init(sandbox):
    notes, subdirectory = sandbox.create_directory("notes"), sandbox.create_directory("notes/below")
    assert "git projects init" in notes.run_expecting_error("log", "add", "note", "x")
    assert not sandbox.store.exists()
    notes.run_projects("init")
    subdirectory.run_projects("log", "add", "note", "kept")
    notes.run_git("init")
    assert list_note_summaries(notes) == ["kept"]
    notes.run_projects("init")
    assert list_note_summaries(subdirectory) == ["kept"]


def test_reads_create_nothing_and_first_write_registers_project(repo, sandbox):
    config = repo.read_file(".git/config")
    for command in ([], ["status"], ["log"], ["stream", "list"]):
        assert "not a project yet" in repo.run_expecting_error(*command)
    assert not sandbox.store.exists()
    assert repo.read_file(".git/config") == config
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda summary: repo.run_projects("log", "add", "note", summary), "abcd"))
    assert sum("Registered" in result.stderr for result in results) == 1
    assert sorted(list_note_summaries(repo)) == list("abcd")


def test_moved_and_copied_repositories_retain_worklog(sandbox):
    original = sandbox.create_repository("old")
    original.run_projects("log", "add", "note", "kept")
    original.path.rename(sandbox.root / "moved")
    moved_repo = sandbox.create_directory("moved")
    assert list_note_summaries(moved_repo) == ["kept"]
    shutil.copytree(moved_repo.path, sandbox.root / "copy")
    copy = sandbox.create_directory("copy")
    copy.run_projects("log", "add", "note", "shared")
    assert list_note_summaries(moved_repo) == ["shared", "kept"]
    assert get_project_json(copy)["root"] == str(copy.path)
    assert sandbox.create_directory("away").read_json("--project", "OL", "status")["project"]["root"] == str(
        moved_repo.path
    )


def test_default_data_directory_depends_on_environment(repo, sandbox):
    default_env = {"GIT_PROJECTS_HOME": None}
    init_result = repo.read_json("init", env=default_env)
    assert init_result.pop("hooks")["installed"]
    assert init_result["dir"].startswith(str(sandbox.home))
    assert get_project_json(repo, env=default_env) == init_result
    other_home_env = {**default_env, "HOME": sandbox.create_directory("other").path}
    assert "not a project yet" in repo.run_expecting_error("status", env=other_home_env)


def test_scope_precedence_is_flags_worktree_environment(project):
    auth = project.run_stream_new("Add auth")
    project.run_stream_new("Docs", "--shared")
    stream_env = {"GIT_PROJECTS_STREAM": f"{get_project_json(project)['id']}/docs"}

    def get_stream_id(directory, *flags, env=stream_env):
        stream = directory.read_json(*flags, "status", env=env)["stream"]
        return stream and stream["id"]

    assert get_stream_id(auth) == "add-auth"
    assert get_stream_id(project) == "docs"
    assert get_stream_id(project, "--stream", "ADD") == "add-auth"
    assert get_stream_id(auth, "--no-stream") is None
    assert get_stream_id(project, env={"GIT_PROJECTS_STREAM": "another-project/docs"}) is None
    assert "exclude each other" in project.run_expecting_error("--stream", "docs", "--no-stream", code=2)


def test_invalid_setting_warns_once_and_uses_default(project):
    result = project.run("git", "-c", "projects.language=klingon", "projects", "status")
    assert result.stderr.count("projects.language is 'klingon'") == 1
    assert "shop" in result.stdout
