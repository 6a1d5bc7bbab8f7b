"""Choosing the directory of new worktrees, so that no build of the checkout packages them."""

import os
from typing import NamedTuple

lazy import platformdirs

from gitprojects import files
from gitprojects.core.model import settings
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import Stream
from gitprojects.core.packaging.exposure import find_exposure
from gitprojects.core.packaging.patterns import ANY_NAME
from gitprojects.core.packaging.source_tree import Exposure
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _


class WorktreePathTemplate(NamedTuple):
    """A worktree's path is `slug.join(parts)`, relative to the main checkout or absolute."""

    parts: list[str]
    exposure: Exposure | None = None  # the build that rules out the default directory

    def get_path(self, root: str, slug: str) -> str:
        parent, name = os.path.split(os.path.join(root, slug.join(self.parts)).rstrip("/"))
        return os.path.normpath(os.path.join(os.path.realpath(parent), name))

    def describe_reason(self) -> str | None:
        if not self.exposure:
            return None
        return _(
            "The worktree is outside the checkout, because {tool} ({file}) would package "
            ".worktrees/. Set projects.worktreeTemplate to choose another location."
        ).format(tool=self.exposure.tool, file=self.exposure.config_file)


def choose_location(project: Project) -> WorktreePathTemplate:
    """Return the path template for new worktrees. An explicit projects.worktreeTemplate wins, even the default."""
    template = os.path.expanduser(project.settings.get(settings.WORKTREE_TEMPLATE))
    if "\n" in template or "{slug}" not in os.path.normpath(template):
        raise ProjectsError(
            _("projects.worktreeTemplate does not give each stream a separate, valid directory"),
            hint=_("set it to something like '../{repo}.{slug}'"),
        )
    repository_name = get_repository_name(project)
    location = WorktreePathTemplate([p.replace("{repo}", repository_name) for p in template.split("{slug}")])
    if has_explicit_template(project):
        return location
    default_path = os.path.join(project.require_root(), ANY_NAME.join(location.parts))
    exposure = find_path_exposure(project, default_path)
    return choose_external_location(project)._replace(exposure=exposure) if exposure else location


def get_location_reason(project: Project, stream: Stream) -> str | None:
    """Explain why the new worktree of `stream` is not in the default directory."""
    is_worktree = stream.workspace == Workspace.WORKTREE
    if not is_worktree or files.is_within(stream.path or "", project.require_root()):
        return None
    return choose_location(project).describe_reason()


def has_explicit_template(project: Project) -> bool:
    return project.settings.is_set(settings.WORKTREE_TEMPLATE)


def choose_external_location(project: Project) -> WorktreePathTemplate:
    """Return a location beside the outermost checkout, or in the user's data directory."""
    checkouts = _list_enclosing_checkouts(project)
    parent = os.path.dirname(checkouts[-1])
    if parent != checkouts[-1] and os.access(parent, os.W_OK | os.X_OK):
        prefix = ".".join(os.path.basename(checkout_root).removesuffix(".git") for checkout_root in checkouts[::-1])
        return WorktreePathTemplate([os.path.join(parent, f"{prefix}."), ""])
    # Not in the project's store, which `project delete` removes.
    directory = platformdirs.user_data_dir("git-projects-worktrees")
    return WorktreePathTemplate([os.path.join(directory, project.id, ""), ""])


def find_path_exposure(project: Project, path: str) -> Exposure | None:
    """Return a build, of the main checkout or of one that contains it, that packages `path`."""
    root = project.require_root()
    for checkout_root in _list_enclosing_checkouts(project):
        if files.is_within(path, checkout_root) and (
            exposure := find_exposure(checkout_root, os.path.relpath(path, checkout_root))
        ):
            config_file = os.path.relpath(os.path.join(checkout_root, exposure.config_file), root)
            return exposure._replace(config_file=config_file)
    return None


def get_repository_name(project: Project) -> str:
    return os.path.basename(project.require_root()).removesuffix(".git")


def _list_enclosing_checkouts(project: Project) -> list[str]:
    """Return the main checkout, then each checkout that contains it, innermost first."""
    checkouts = [directory := project.require_root()]
    home = os.path.realpath(os.path.expanduser("~"))
    # A dotfiles repository at HOME contains every directory that the user can write to.
    while not files.is_within(home, directory := os.path.dirname(directory)):
        if os.path.exists(os.path.join(directory, ".git")):
            checkouts.append(directory)
    return checkouts
