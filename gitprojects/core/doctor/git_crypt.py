"""Check for worktrees that missed a `git-crypt lock` or `git-crypt unlock` run in another checkout."""

import os
from collections.abc import Iterator
from functools import partial

from gitprojects.core.doctor.problem import Problem
from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import list_streams
from gitprojects.git import git_crypt
from gitprojects.git.worktree_files import get_git_dir, is_worktree_of
from gitprojects.i18n import _


def find_git_crypt_mismatches(project: Project) -> Iterator[Problem]:
    common_dir, root = project.git_dir or "", project.require_root()
    if not git_crypt.uses_git_crypt(common_dir, root):
        return
    suggested_fix = _("check out its unmodified git-crypt files again")
    if os.path.exists(os.path.join(root, ".git")) and git_crypt.list_stale_files(root):
        message = _("the git-crypt lock state of the main checkout differs from the repository's")
        yield Problem("git-crypt", message, suggested_fix, partial(git_crypt.check_out_stale_files, root))
    for stream in list_streams(project):
        path = stream.directory
        if not path or not is_worktree_of(path, common_dir):
            continue
        if git_crypt.is_missing_keys(common_dir, get_git_dir(path)) or git_crypt.list_stale_files(path):
            message = _("the git-crypt lock state of stream '{id}' differs from the repository's").format(id=stream.id)
            yield Problem("git-crypt", message, suggested_fix, partial(_apply_lock_state, common_dir, path))


def _apply_lock_state(common_dir: str, path: str) -> None:
    git_crypt.share_keys(common_dir, get_git_dir(path))
    git_crypt.check_out_stale_files(path)
