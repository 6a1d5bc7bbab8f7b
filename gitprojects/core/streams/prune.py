"""Finding and archiving the streams that have been merged."""

from typing import NamedTuple

from gitprojects.core.model.branch_ownership import find_branch_conflict
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import open_repository
from gitprojects.core.model.stream import Stream, list_streams
from gitprojects.core.streams.archive import ArchiveResult, archive_stream, check_removable, recover_archive
from gitprojects.core.streams.branch_status import is_stream_merged, read_stream_branches
from gitprojects.core.streams.caches import purge_expired_caches
from gitprojects.core.streams.overview import read_stored_overview, sort_stream_overviews
from gitprojects.core.streams.removal import is_removal_interrupted
from gitprojects.core.streams.removal_checks import UnsafeOperationError
from gitprojects.errors import CommandHint, ProjectsError, convert_to_projects_error
from gitprojects.git.checkout import get_current_branch
from gitprojects.i18n import _


class PruneCandidate(NamedTuple):
    stream: Stream
    skip_reason: str | None  # why it cannot be archived as it is


def recover_interrupted_archives(project: Project) -> list[ArchiveResult]:
    """Recover the archiving that an earlier run left incomplete, since such a stream may no longer be a candidate."""
    purge_expired_caches(project)
    streams = [stream for stream in list_streams(project) if is_removal_interrupted(project, stream)]
    return [result for stream in streams if (result := recover_archive(project, stream))]


def list_prune_candidates(project: Project) -> list[PruneCandidate]:
    streams = [stream for stream in list_streams(project) if stream.is_active]
    rows = sort_stream_overviews(read_stored_overview(project, s) for s in _filter_merged_streams(project, streams))
    return [PruneCandidate(row.stream, _get_skip_reason(project, row.stream)) for row in rows]


def prune_stream(project: Project, stream: Stream, keep_ignored: bool | None = None) -> ArchiveResult:
    """Archive `stream`, a result of `list_prune_candidates`. Raise if it has gained commits since."""
    if not is_stream_merged(project, stream):
        message = _("'{name}' has new commits").format(name=stream.name)
        raise ProjectsError(message, hint=CommandHint(_("{command} shows its state"), "stream list"))
    reason = f"merged into {stream.base}"
    return archive_stream(project, stream, reason=reason, keep_ignored=keep_ignored)


def _filter_merged_streams(project: Project, streams: list[Stream]) -> list[Stream]:
    if not project.git_dir or not project.is_present:
        return []
    branches = read_stream_branches(project.store.index, open_repository(project), streams)
    merged_ids = {key for key, (_tip, status) in branches.items() if status and status.is_merged}
    return [stream for stream in streams if stream.id in merged_ids and not find_branch_conflict(project, stream)]


def _get_skip_reason(project: Project, stream: Stream) -> str | None:
    try:
        check_removable(project, stream, "archive")
        branch = stream.directory and stream.branch and get_current_branch(stream.directory)
        if branch and branch != stream.branch:
            return _("its worktree has switched to '{branch}'").format(branch=branch)
    except UnsafeOperationError as unsafe_error:
        return "; ".join(blocker.cause for blocker in unsafe_error.blockers)
    except (ProjectsError, OSError) as error:
        return str(convert_to_projects_error(error))
    return None
