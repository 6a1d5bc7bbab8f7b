"""The kills and failed writes of test_write_commands.py, for a stream with caches and moved task files."""

import pytest

from tests.faults import test_write_commands
from tests.faults.injection import FaultInjector
from tests.faults.write_commands import init_project
from tests.support.forked import linux_only

CHANGE_DIRECTORY = "openspec/changes/auth"

pytestmark = linux_only


def prepare_archive(repo):
    init_project(repo).commit_file(".gitignore", "openspec/\nnode_modules/\n__pycache__/\n")
    repo.write_file(f"{CHANGE_DIRECTORY}/tasks.md", "- [ ] 1 Index\n")
    repo.write_file(f"{CHANGE_DIRECTORY}/design.md", "Design\n")
    auth = repo.run_stream_new("auth", "--tasks", CHANGE_DIRECTORY)
    auth.write_file(f"{CHANGE_DIRECTORY}/tasks.md", "- [x] 1 Index\n")
    auth.write_file("node_modules/a.key", "first")
    auth.write_file("__pycache__/b.key", "second")
    return ["stream", "archive", "auth"]


def prepare_restore(repo):
    repo.run_projects(*prepare_archive(repo))
    return ["stream", "restore", "auth"]


def prepare_drop_ignored(repo):
    repo.run_projects(*prepare_archive(repo))
    return ["stream", "archive", "auth", "--drop-ignored"]


def prepare_delete(repo):
    repo.run_projects(*prepare_archive(repo))
    return ["stream", "delete", "auth", "--yes"]


class FileFaultInjector(FaultInjector):
    def capture_state(self):
        """Extend the state with each copy of the cached files and task files, by location and content."""
        state_counts = super().capture_state()
        for pattern in ("*.key", f"{CHANGE_DIRECTORY}/*.md"):
            for path in self.root.rglob(pattern):
                is_stored = path.is_relative_to(self.repo.sandbox.store)
                state_counts[path.name, is_stored or str(path), path.read_text()] += 1
        return state_counts


@pytest.mark.parametrize("prepare", [prepare_archive, prepare_restore, prepare_drop_ignored, prepare_delete])
def test_interrupted_command_loses_no_file(repo, prepare, tmp_path_factory, record_property):
    injector = FileFaultInjector(repo, prepare, tmp_path_factory.mktemp("saved") / "sandbox")
    test_write_commands.test_interrupted_command_loses_no_data(injector, record_property)
