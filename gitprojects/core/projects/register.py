"""Registering a directory as a project."""

import os
from contextlib import AbstractContextManager

from gitprojects import clock, notices, posix
from gitprojects.core.commits.catch_up import start_commit_tracking
from gitprojects.core.model.project import Project, edit_checkouts, list_checkout_records
from gitprojects.core.model.project_lookup import find_project_by_path
from gitprojects.errors import ProjectsError
from gitprojects.git.checkout import ID_KEY, read_config
from gitprojects.git.state_directory import create_state_directory
from gitprojects.i18n import _
from gitprojects.store.data_directory import get_data_directory
from gitprojects.store.frontmatter import Fields
from gitprojects.store.store import STORE_FORMAT
lazy from gitprojects.git.config import set_config


def build_unregistered_error(project: Project) -> ProjectsError:
    return ProjectsError(
        _("this repository is not a project yet") if project.git_dir else _("this directory is not a project yet"),
        hint=_("register it with 'git projects init', or name another with --project"),
    )


def lock_projects() -> AbstractContextManager[None]:
    """Return the lock for adding a project to the data directory or deleting one."""
    os.makedirs(get_data_directory(), mode=0o700, exist_ok=True)
    return posix.lock_file(os.path.join(get_data_directory(), ".lock"))


def register_project(
    directory: str, name: str | None = None, initial_fields: Fields | None = None
) -> tuple[Project, bool]:
    """Return the project of `directory`, registering it if necessary, and whether it is new. Idempotent.

    `initial_fields` are added to the record of a new project.
    """
    with lock_projects():
        project = find_project_by_path(directory)
        is_new = not project.is_registered
        project.store.create()
        if project.git_dir:
            _link_repository(project, project.git_dir, directory)
        with project.edit_checkout():
            pass
        # Written last: a project exists once this file does.
        if is_new:
            default_name = project.name.removesuffix(".git") or project.id
            fields = {"name": name or default_name, "created": clock.generate_timestamp(), **(initial_fields or {})}
            project.update({"format": STORE_FORMAT, "id": project.id, **fields})
        elif name:
            project.update({"name": name})
    start_commit_tracking(project)
    return project, is_new


def ensure_registered(project: Project, directory: str) -> Project:
    """Register an unknown repository, or a copy of a known one, before a command writes in it."""
    if not project.git_dir:
        if not project.is_registered:
            raise build_unregistered_error(project)
        return project
    git_dirs = [checkout.get("git_dir") for checkout in list_checkout_records(project.store)]
    if project.is_registered and project.git_dir in git_dirs:
        return project
    project, is_new = register_project(directory)
    if is_new:
        message = _("Registered '{name}' as a project, in {directory}")
        notices.post_info(message.format(name=project.name, directory=project.store.directory))
    return project


def _link_repository(project: Project, git_dir: str, directory: str) -> None:
    if read_config(directory).local.get(ID_KEY) != project.id:
        set_config(directory, ID_KEY, project.id)
    create_state_directory(git_dir)
    with edit_checkouts(project.store) as state:
        for checkout in state.get("checkouts", []):
            if checkout.get("root") == project.root:
                checkout["git_dir"] = git_dir
