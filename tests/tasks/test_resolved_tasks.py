"""Task operations that receive a `NamedTask`, as the board passes it."""

import pytest

from gitprojects.core.tasks.file import read_task_file
from gitprojects.core.tasks.operations import finish_tasks
from gitprojects.core.tasks.parse import NamedTask
from gitprojects.errors import ProjectsError


def test_resolved_task_is_found_after_move_and_rejected_after_edit(repo):
    repo.commit_file("tasks.md", "- [ ] First\n- [ ] Second\n")
    repo.run_projects("init", "--no-hooks")
    first, second = (NamedTask("tasks.md", t) for t in read_task_file(repo.get_scope(), "tasks.md").tasks)
    path = repo.path / "tasks.md"
    path.write_text("- [ ] Inserted\n- [ ] Renamed\n- [ ] Second\n")

    with pytest.raises(ProjectsError, match="has changed"):
        finish_tasks(repo.get_scope(), [first])
    finish_tasks(repo.get_scope(), [second])

    assert path.read_text() == "- [ ] Inserted\n- [ ] Renamed\n- [x] Second\n"
