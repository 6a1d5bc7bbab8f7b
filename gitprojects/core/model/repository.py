"""The repository that a project's streams branch from."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import Stream
from gitprojects.errors import ProjectsError
from gitprojects.git.branches import HEADS, REMOTES, TAGS, BranchTip, read_branch_tips, resolve_commit
from gitprojects.git.checkout import get_current_branch
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word, is_hash
lazy from gitprojects.git.revisions import list_revision_candidates, resolve_revision


class StreamBase(NamedTuple):
    name: str  # a branch or tag; for any other revision, its hash
    commit: str
    ref: str | None = None  # the full ref name; None for a hash


class Repository(NamedTuple):
    """A snapshot of a repository's branch tips."""

    directory: str  # where to run git
    git_dir: str
    tips: Mapping[str, BranchTip]

    def get_tip(self, branch: str | None) -> BranchTip | None:
        return self.tips.get(f"{HEADS}{branch}") if branch else None

    def list_remote_refs(self, branch: str) -> list[str]:
        """Return the remote-tracking branches named `branch`, newest first."""
        refs = [r for r in self.tips if r.startswith(REMOTES) and r.split("/", 3)[3:] == [branch]]
        return sorted(refs, key=lambda ref: -self.tips[ref].commit_time)

    def get_remote_tip(self, branch: str) -> BranchTip | None:
        """Return the tip of the newest remote-tracking branch named `branch`, or None."""
        return next((self.tips[ref] for ref in self.list_remote_refs(branch)), None)

    def qualify_base(self, base: str) -> str:
        """Return the full ref name or hash for `Stream.base_ref`, which may be a short name."""
        if base.startswith((REMOTES, TAGS)) or is_hash(base):
            return base
        branch = base.removeprefix(HEADS)
        refs = [HEADS + branch] if base != branch else [HEADS + base, REMOTES + base]
        existing_ref = next((ref for ref in refs if ref in self.tips), None)
        return existing_ref or next(iter(self.list_remote_refs(branch)), base)

    def resolve_base(self, base: str | None) -> str | None:
        """Return the current commit of `base`, a `Stream.base_ref`, or None."""
        if not base or not base.isprintable():
            return None
        revision = self.qualify_base(base)
        tip = self.tips.get(revision)
        return tip.commit if tip else resolve_commit(self.directory, revision)


def resolve_base_commit(project: Project, stream: Stream) -> str | None:
    """Return the commit of the stream's base, or of the main checkout's HEAD if it has none."""
    return open_repository(project).resolve_base(stream.base_ref or "HEAD")


def open_repository(project: Project) -> Repository:
    root = project.require_root()
    if not project.git_dir:
        message = _("'{root}' is not a git repository, so a stream here cannot have a worktree").format(root=root)
        raise ProjectsError(message, hint=_("use a stream created with --shared, or run 'git init' first"))
    directory = root if os.path.exists(os.path.join(root, ".git")) else project.git_dir
    return Repository(directory, project.git_dir, read_branch_tips(directory))


def choose_base(project: Project, repository: Repository, revision: str | None) -> StreamBase:
    """Resolve `revision` in the caller's worktree. If it is None, return the main checkout's branch."""
    current_directory = project.current_worktree or repository.directory
    if revision is not None:
        return _resolve_named_base(current_directory, revision)
    # A bare repository's HEAD often names a branch that was never created.
    for directory in (repository.directory, current_directory):
        branch = get_current_branch(directory)
        if branch and (tip := repository.get_tip(branch)):
            return StreamBase(branch, tip.commit, HEADS + branch)
        if commit := resolve_commit(directory, "HEAD"):
            return StreamBase(commit, commit)
    if repository.tips:
        raise ProjectsError(_("the main checkout's branch has no commits yet"), hint=_("name another with --base"))
    raise ProjectsError(
        _("this repository has no commits yet, so there is nothing to branch from"),
        hint=_("create one with 'git commit --allow-empty --only -m Start', or use --shared"),
    )


def parse_branch_option(repository: Repository, value: str) -> str:
    """Return the branch that `--branch` names. Raise if remotes disagree on where it starts."""
    branch = value.removeprefix(HEADS)
    refs = [] if repository.get_tip(branch) else repository.list_remote_refs(branch)
    if len({repository.tips[ref].commit for ref in refs}) > 1:
        commands = (f"'git branch {escape_shell_word(branch)} {escape_shell_word(ref)}'" for ref in refs)
        raise ProjectsError(
            _("'{revision}' is ambiguous").format(revision=branch),
            hint=_("create the local branch first, with one of: {commands}").format(commands=", ".join(commands)),
        )
    return branch


def _resolve_named_base(directory: str, revision: str) -> StreamBase:
    if not (resolved := resolve_revision(directory, revision)):
        message = _("the base '{revision}' names no commit").format(revision=revision)
        raise ProjectsError(message, hint=_("'git branch --all' shows the branches"))
    commit, ref = resolved
    if not ref or not ref.startswith((HEADS, REMOTES, TAGS)):
        return StreamBase(commit, commit)
    name = ref.split("/", 2)[2]
    is_shadowed = not ref.startswith(HEADS) and len(list_revision_candidates(directory, name)) > 1
    return StreamBase(ref if is_shadowed else name, commit, ref)
