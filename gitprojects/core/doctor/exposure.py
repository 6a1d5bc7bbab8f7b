"""Check for worktrees that a build of the main checkout would package."""

import os
from collections.abc import Iterator

from gitprojects.core.doctor.problem import Problem
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import list_streams
from gitprojects.core.streams import location, naming
from gitprojects.files import is_within
from gitprojects.git.submodules import list_checkouts
from gitprojects.git.worktree_files import get_git_dir, is_worktree_of, read_lock_reason
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word


def find_exposed_worktrees(project: Project) -> Iterator[Problem]:
    """Yield a problem per exposed worktree. None has a fix: shells, editors and agents may be using the path."""
    for stream in list_streams(project):
        path = stream.directory
        if not path or not is_worktree_of(path, project.git_dir or ""):
            continue
        if exposure := location.find_path_exposure(project, path):
            external_location = location.choose_external_location(project)
            command = _format_move(project, path, naming.find_unused_path(project, external_location, stream.id))
            # A path from the user's explicit template is deliberate, so it only warns.
            is_requested = location.has_explicit_template(project) and (
                path == location.choose_location(project).get_path(project.require_root(), stream.id)
            )
            message = _("{tool} ({file}) would package the worktree of stream '{id}' at {path}")
            message = message.format(tool=exposure.tool, file=exposure.config_file, id=stream.id, path=path)
            suggested_fix = _("move it with: {command}").format(command=command)
            yield Problem("exposed", message, suggested_fix, is_warning=is_requested)


def _format_move(project: Project, path: str, target: str) -> str:
    """Return a shell command that moves the worktree at `path` to `target`."""
    parent = os.path.dirname(target)
    commands = [] if os.path.isdir(parent) else [_format_command("mkdir", "-p", parent)]
    git_dir = get_git_dir(path)
    submodules = list_checkouts(path, git_dir)[1:]
    has_submodules = submodules or os.path.isdir(os.path.join(git_dir, "modules"))
    # `git worktree move` rejects submodules and cannot cross file systems.
    if not has_submodules and _get_device(path) == _get_device(parent):
        git_options = () if project.current_checkout else ("-C", project.require_root())
        force_options = ("--force", "--force") if read_lock_reason(git_dir) is not None else ()
        commands.append(_format_command("git", *git_options, "worktree", "move", *force_options, path, target))
        return " && ".join(commands)
    commands.append(_format_command("mv", path, target))
    commands.append(_format_link(os.path.realpath(git_dir), target))
    commands.append(_format_write(f"{target}/.git", os.path.realpath(f"{git_dir}/gitdir")))
    for submodule in submodules:
        # An embedded repository moves with the worktree.
        if not is_within(module_dir := submodule.git_dir, path):
            checkout = os.path.join(target, submodule.prefix.removesuffix("/"))
            config = ("git", "-C", "/", "config", "--file", os.path.join(module_dir, "config"))
            commands.append(_format_command(*config, "core.worktree", checkout))
            commands.append(_format_link(module_dir, checkout))
    return " && ".join(commands)


def _format_link(git_dir: str, checkout: str) -> str:
    return _format_write(f"gitdir: {git_dir}", os.path.join(checkout, ".git"))


def _format_write(line: str, path: str) -> str:
    return f"printf '%s\\n' {escape_shell_word(line)} > {escape_shell_word(path)}"


def _format_command(*arguments: str) -> str:
    return " ".join(map(escape_shell_word, arguments))


def _get_device(path: str) -> int:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return os.stat(path).st_dev
