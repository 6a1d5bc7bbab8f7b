"""Streams in repositories that use the real git-crypt."""

import shutil
import subprocess

import pytest

from tests.support.sandbox import Directory

pytestmark = pytest.mark.skipif(not shutil.which("git-crypt"), reason="needs git-crypt")

HEADER = "\0GITCRYPT\0"
SECRET = "it's secret.txt"


@pytest.fixture
def project(sandbox, repo):
    repo.run("git-crypt", "init")
    repo.run("git-crypt", "init", "--key-name", "team")
    repo.run("git-crypt", "export-key", sandbox.root / "exported")
    repo.commit_file(".gitattributes", "*secret.txt filter=git-crypt\nteam.txt filter=git-crypt-team\n")
    repo.commit_file(SECRET, "plaintext\n")
    repo.commit_file("team.txt", "team\n")
    repo.run_projects("init", "--no-hooks")
    return repo


def is_encrypted(checkout):
    return (checkout.path / SECRET).read_bytes().startswith(HEADER.encode())


def list_problem_kinds(project):
    problems = project.read_json("doctor", code=None)["problems"]
    return [problem["kind"] for problem in problems if problem["severity"] == "problem"]


def test_stream_lifecycle_preserves_encryption(sandbox, project):
    project.write_file(".git/hooks/post-checkout", '#!/bin/sh\necho "$@" > ~/arguments\n').chmod(0o755)
    stream = project.run_stream_new("one")
    assert (sandbox.home / "arguments").read_text() == f"{'0' * 40} {project.get_head()} 1\n"
    assert (stream.read_file(SECRET), stream.read_file("team.txt")) == ("plaintext\n", "team\n")
    stream.commit_file(SECRET, "changed\n")
    assert stream.run_git("cat-file", "blob", f"HEAD:{SECRET}").startswith(HEADER)

    project.run_projects("stream", "archive", "one")
    project.run_projects("stream", "restore", "one")
    assert stream.read_file(SECRET) == "changed\n"
    shutil.rmtree(stream.path)
    project.run_projects("doctor", "--fix")
    assert (stream.read_file(SECRET), stream.run_git("status", "--porcelain")) == ("changed\n", "")

    project.commit_file("other.py", "")
    hook = "#!/bin/sh\ncat *secret.txt > ~/merged\n"
    project.write_file(".git/hooks/pre-merge-commit", hook).chmod(0o755)
    project.run_projects("stream", "merge", "one")
    assert (sandbox.home / "merged").read_text() == project.read_file(SECRET) == "changed\n"
    assert (project.path / ".git/git-crypt/keys/default").exists()


def test_lock_removes_key_and_blocks_plaintext_commits(sandbox, project):
    stream = project.run_stream_new("one")
    project.run("git-crypt", "lock", "--all")
    key = (sandbox.root / "exported").read_bytes()
    stored_paths = [path for root in (project.path, sandbox.home) for path in root.rglob("*")]
    assert not [path for path in stored_paths if path.is_file() and path.read_bytes() == key]
    assert stream.run_git("status", "--porcelain") == ""

    stream.write_file(SECRET, "edited\n")
    assert "git-crypt is locked" in stream.run("git", "commit", "-am", "Leak", code=128).stderr
    project.run_projects("doctor", "--fix", code=None)
    assert stream.read_file(SECRET) == "edited\n"
    project.run("git-crypt", "unlock", sandbox.root / "exported")
    stream.run_git("commit", "-m", "Edit", "--", SECRET)
    assert stream.run_git("cat-file", "blob", f"HEAD:{SECRET}").startswith(HEADER)


def test_doctor_applies_lock_and_unlock_to_streams(sandbox, project):
    stream = project.run_stream_new("one")
    assert list_problem_kinds(project) == []
    project.run("git-crypt", "lock", "--all")
    assert list_problem_kinds(project) == ["git-crypt"]
    project.run_projects("doctor", "--fix")
    assert is_encrypted(stream)
    assert is_encrypted(project.run_stream_new("two"))
    project.run_projects("stream", "archive", "two")
    project.run("git-crypt", "unlock", sandbox.root / "exported")
    project.run_projects("doctor", "--fix")
    assert (stream.read_file(SECRET), stream.run_git("status", "--porcelain")) == ("plaintext\n", "")


def test_lock_and_unlock_in_stream_apply_to_main_checkout(sandbox, project):
    stream = project.run_stream_new("one")
    stream.run("git-crypt", "lock")
    assert is_encrypted(stream)
    project.write_file(SECRET, "edited\n")
    assert "git-crypt is locked" in project.run("git", "commit", "-am", "Leak", code=128).stderr
    stream.run("git-crypt", "unlock", sandbox.root / "exported")
    assert stream.read_file(SECRET) == "plaintext\n"
    project.run_git("commit", "-am", "Edit")
    assert project.run_git("cat-file", "blob", f"HEAD:{SECRET}").startswith(HEADER)


def test_doctor_applies_stream_lock_to_main_checkout(project):
    stream = project.run_stream_new("one")
    stream.run("git-crypt", "lock", "--all")
    assert list_problem_kinds(project) == ["git-crypt"]
    project.run_projects("doctor", "--fix")
    assert is_encrypted(project)
    assert project.run_git("status", "--porcelain") == ""


def test_guard_allows_lock_in_same_second_as_unlock(sandbox, project):
    project.run_stream_new("one")
    for _ in range(3):
        project.run("git-crypt", "lock")
        project.run("git-crypt", "unlock", sandbox.root / "exported")
    assert project.read_file(SECRET) == "plaintext\n"


def test_stream_of_locked_clone_works_after_unlock(sandbox, project):
    project.run_git("clone", project.path, sandbox.root / "clone")
    clone = sandbox.create_directory("clone")
    stream = clone.run_stream_new("one")
    assert is_encrypted(stream)
    clone.run("git-crypt", "unlock", sandbox.root / "exported")
    assert stream.run_git("status", "--porcelain") == ""
    stream.commit_file("new secret.txt", "plaintext\n")
    assert stream.run_git("cat-file", "blob", "HEAD:new secret.txt").startswith(HEADER)
    clone.run("git-crypt", "lock")
    stream.write_file("new secret.txt", "edited\n")
    assert "git-crypt is locked" in stream.run("git", "add", "--all", code=128).stderr


def test_stream_is_decrypted_in_unlocked_bare_repository(sandbox, project):
    project.run_git("clone", "--bare", project.path, sandbox.root / "bare.git")
    sandbox.create_directory("bare.git").run_git("worktree", "add", "../main", "main")
    main = Directory(sandbox, sandbox.root / "main")
    main.run("git-crypt", "unlock", sandbox.root / "exported")
    assert main.run_stream_new("one").read_file(SECRET) == "plaintext\n"


def test_failed_checkout_rolls_back_and_killed_checkout_resumes(project):
    project.commit_file("z.txt", "last\n")
    project.write_file(".git/info/attributes", "z.txt filter=fault\n")
    project.run_git("config", "filter.fault.required", "true")
    project.run_git("config", "filter.fault.smudge", "false")
    assert "smudge filter fault failed" in project.run_expecting_error("stream", "new", "one")
    assert project.run_git("branch", "--list", "stream/*") == ""
    assert not (project.path / ".worktrees").exists()

    project.run_git("config", "filter.fault.smudge", "kill -9 0")
    command = ["git-projects", "stream", "new", "one"]
    assert subprocess.run(command, cwd=project.path, start_new_session=True).returncode == -9
    (project.path / ".git/info/attributes").unlink()
    stream = project.run_stream_new("one")
    assert (stream.path.name, stream.read_file(SECRET)) == ("one", "plaintext\n")
    assert stream.run_git("status", "--porcelain") == ""
    assert "locked" not in project.run_git("worktree", "list", "--porcelain")


def test_stream_encrypts_with_attributes_only_in_subdirectory(sandbox, project):
    project.run_git("rm", ".gitattributes", SECRET, "team.txt")
    project.commit_file("config/.gitattributes", "key filter=git-crypt\n")
    project.run_git("clone", project.path, sandbox.root / "clone")
    clone = sandbox.create_directory("clone")
    stream = clone.run_stream_new("one")
    clone.run("git-crypt", "unlock", sandbox.root / "exported")
    stream.commit_file("config/key", "plaintext\n")
    assert stream.run_git("cat-file", "blob", "HEAD:config/key").startswith(HEADER)


def test_why_finds_commit_of_encrypted_line(project):
    project.commit_file(".gitattributes", "*secret.txt filter=git-crypt diff=git-crypt\n")
    last_line = "`git-crypt diff` prints nothing for a very short file\n"
    project.commit_file(SECRET, f"a\nb\nc\n{last_line}")
    first_commit = project.get_head()
    project.commit_file(SECRET, f"a\nb\nc\nd\n{last_line}")
    assert first_commit in project.run_projects("why", f"{SECRET}:3").stdout
    project.write_file(SECRET, f"x\ny\na\nc\nd\n{last_line}")
    assert "not committed yet" in project.run_expecting_error("why", f"{SECRET}:2")
    assert first_commit in project.run_projects("why", f"{SECRET}:4").stdout
    assert project.get_head() in project.run_projects("why", f"{SECRET}:5").stdout
