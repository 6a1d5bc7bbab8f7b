"""Preventing a stream from using a branch that has another stream's commits.

Only a sync can assign one branch to two streams, when two machines chose the same name offline.
"""

from collections import defaultdict
from collections.abc import Sequence

from gitprojects import notices
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import open_repository
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream, list_streams
from gitprojects.errors import ProjectsError
from gitprojects.git.branches import HEADS, is_ancestor, resolve_commit
from gitprojects.git.run import run_git
from gitprojects.i18n import _
from gitprojects.text import escape_shell_word


def is_local_stream(project: Project, stream: Stream) -> bool:
    """Return whether `stream` has, or had until it was archived, a worktree on this machine."""
    return bool(stream.path or Scope(project, stream).state.get("former_folder"))


def group_by_branch(streams: Sequence[Stream]) -> dict[str, list[Stream]]:
    groups = defaultdict(list)
    for stream in streams:
        if stream.branch and stream.workspace != Workspace.SHARED:
            groups[stream.branch].append(stream)
    return groups


def record_shared_branches(project: Project) -> None:
    """Warn about each branch that two streams name after a sync, and record which stream owns its commits."""
    if not project.git_dir or not project.is_present:
        return
    for branch, streams in group_by_branch(list_streams(project)).items():
        if len(streams) < 2:
            continue
        owner = next((stream for stream in streams if is_local_stream(project, stream)), None)
        if not owner or not (tip := resolve_commit(project.require_root(), HEADS + branch)):
            continue
        for stream in streams:
            if not is_local_stream(project, stream):
                with Scope(project, stream).edit_state() as state:
                    state["foreign_commit"] = tip
        if any(stream.is_active for stream in streams):
            message = _("stream '{id}' shares the branch '{branch}' with a stream of the remote")
            notices.post_warning(message.format(id=owner.id, branch=branch))


def require_branch_ownership(project: Project, stream: Stream) -> None:
    if error := find_branch_conflict(project, stream):
        raise error


def find_branch_conflict(project: Project, stream: Stream) -> ProjectsError | None:
    """Return the error to raise if the branch of `stream` may belong to another stream on this machine."""
    if not stream.branch or is_local_stream(project, stream):
        return None
    streams = group_by_branch(list_streams(project))[stream.branch]
    branch = escape_shell_word(stream.branch)
    if other := next((candidate for candidate in streams if candidate.id != stream.id), None):
        return ProjectsError(
            _("streams '{id}' and '{other}' both name the branch '{branch}'").format(
                id=stream.id, other=other.id, branch=stream.branch
            ),
            hint=_(
                "on the machine that created '{other}', run 'git branch -m {branch} <name>'; "
                "if that is another machine, sync there and then here"
            ).format(other=other.id, branch=branch),
        )
    if has_foreign_commits(project, stream):
        return ProjectsError(
            _("the branch '{branch}' has the commits of a stream other than '{id}'").format(
                branch=stream.branch, id=stream.id
            ),
            hint=_(
                "rename the local branch if there is one, then create it at this stream's "
                "commit with 'git branch {branch} <commit>'"
            ).format(branch=branch),
        )
    return None


def has_foreign_commits(project: Project, stream: Stream) -> bool:
    """Return whether the local or remote branch of `stream` has another stream's commits that its base lacks."""
    foreign_commit = Scope(project, stream).state.get("foreign_commit")
    if not foreign_commit or not stream.branch:
        return False
    repository = open_repository(project)
    tip = repository.get_tip(stream.branch) or repository.get_remote_tip(stream.branch)
    if not tip:
        return False
    merge_base = run_git(repository.directory, "merge-base", foreign_commit, tip.commit, check=False).text
    bases = filter(None, (repository.resolve_base(stream.base_ref), stream.start))
    return bool(merge_base) and not any(is_ancestor(repository.directory, merge_base, b) for b in bases)
