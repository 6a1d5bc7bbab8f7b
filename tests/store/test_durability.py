"""Durable writes on macOS, with a mock of its `fcntl`."""

import errno
import fcntl
import os
import stat

import pytest

from gitprojects import files, filesystem
from gitprojects.store import history

F_FULLFSYNC = 51


@pytest.fixture
def calls(monkeypatch):
    """Return a list that records each sync as `(kind, inode)`, and each rename and unlink as `(kind, target)`."""
    recorded_calls = []

    def record_full_fsync(descriptor, command):
        assert command == F_FULLFSYNC
        recorded_calls.append(("full", os.fstat(descriptor).st_ino))

    def patch_os_function(name):
        original = getattr(os, name)

        def record_call(*arguments, **options):
            target = os.fstat(arguments[0]).st_ino if name == "fsync" else str(arguments[-1])
            recorded_calls.append((name, target))
            return original(*arguments, **options)

        monkeypatch.setattr(os, name, record_call)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", record_full_fsync)
    for name in ("fsync", "replace", "unlink"):
        patch_os_function(name)
    return recorded_calls


def create_failing_call(error_code):
    def raise_error(*_arguments):
        raise OSError(error_code, os.strerror(error_code))

    return raise_error


def test_file_is_flushed_before_rename_and_directory_after(sandbox, calls):
    path = sandbox.root / "entry.md"
    files.replace_file(str(path), b"text")
    assert calls == [("full", path.stat().st_ino), ("replace", str(path)), ("full", sandbox.root.stat().st_ino)]


def test_batch_flushes_drive_cache_once_before_renames(sandbox, calls):
    files.replace_files({str(sandbox.root / name): b"text" for name in "abc"})
    assert [kind for kind, _ in calls] == ["fsync", "fsync", "full", *["replace"] * 3, "full"]


def test_copied_file_is_flushed(sandbox, calls):
    source = sandbox.create_directory("source").write_file(".env", "KEY=1\n")
    target = sandbox.root / "copy"
    filesystem._copy_file(str(source), str(target))
    assert ("full", target.stat().st_ino) in calls


def test_libgit2_commit_is_flushed_before_revision_file_is_deleted(project, calls):
    project.run_projects("plan", "create", "Route", "--file", "-", stdin="Steps\n")
    store = project.get_scope().store
    history.commit_pending_revisions(store)
    index = next(i for i, call in enumerate(calls) if "local/revisions/" in str(call[1]))
    assert calls[index - 1] == ("full", os.stat(store.get_path(".git")).st_ino)


@pytest.mark.parametrize("error_code", [errno.ENOTSUP, errno.EINVAL, errno.ENOTTY])
def test_unsupported_full_fsync_falls_back_to_fsync(sandbox, calls, monkeypatch, error_code):
    monkeypatch.setattr(fcntl, "fcntl", create_failing_call(error_code))
    files.replace_file(str(sandbox.root / "entry.md"), b"text")
    assert [kind for kind, _ in calls] == ["fsync", "replace", "fsync"]


def test_io_error_is_reported_and_preserves_old_content(sandbox, calls, monkeypatch):
    path = sandbox.create_directory("store").write_file("entry.md", "old")
    monkeypatch.setattr(fcntl, "fcntl", create_failing_call(errno.EIO))
    with pytest.raises(OSError, match=r"entry\.md"):
        files.replace_file(str(path), b"new")
    assert path.read_text() == "old"


def test_file_system_without_directory_sync_is_writable(sandbox, monkeypatch):
    def sync_regular_file(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync_regular_file)
    files.replace_file(str(sandbox.root / "entry.md"), b"text")
    assert (sandbox.root / "entry.md").read_text() == "text"
