"""Update the branches and bases of streams after `git branch -m`."""

from collections.abc import Mapping

from gitprojects.core.model.project import Project
from gitprojects.core.model.stream import list_streams
from gitprojects.git.branches import HEADS, list_previous_branch_names
from gitprojects.store.store import get_record_path
lazy from gitprojects.core.model.branch_ownership import group_by_branch, has_foreign_commits, is_local_stream
lazy from gitprojects.core.tasks.blockers import rename_closing_tick_branches


def apply_branch_renames(project: Project, old_tips: Mapping[str, str], new_tips: Mapping[str, str]) -> None:
    """Apply the renames between the branch snapshots `old_tips` and `new_tips` to the streams. Idempotent."""
    if not project.git_dir:
        return
    # A branch may be created and renamed between the snapshots, or renamed over another.
    has_removed_branch = bool(old_tips.keys() - new_tips.keys())
    new_names = {
        old: branch
        for branch, tip in new_tips.items()
        if branch not in old_tips or (has_removed_branch and old_tips[branch] != tip)
        for old in list_previous_branch_names(project.git_dir, branch)
        if old not in new_tips
    }
    if not new_names:
        return
    with project.store.lock():
        streams = list_streams(project)
        # After a sync has renamed a stream and its branch, the old name is the remote stream's.
        stream_branches = {stream.branch for stream in streams}
        remote_branches = {stream.branch for stream in streams if not is_local_stream(project, stream)}
        new_names = {
            old: new for old, new in new_names.items() if not (new in stream_branches and old in remote_branches)
        }
        rename_closing_tick_branches(project.store, new_names)
        by_branch = group_by_branch(streams)
        for stream in streams:
            branch = new_names.get(stream.branch or "", stream.branch)
            if branch != stream.branch and not is_local_stream(project, stream):
                is_shared = len(by_branch[stream.branch or ""]) > 1
                if is_shared or has_foreign_commits(project, stream._replace(branch=branch)):
                    branch = stream.branch  # the renamed branch is another stream's
            changes = {"branch": branch} if branch != stream.branch else {}
            # A base that is a tag or a remote-tracking branch keeps its prefix, so never matches.
            if base := new_names.get((stream.base_ref or "").removeprefix(HEADS)):
                changes |= {"base": base, "base_ref": HEADS + base}
            # A branch that was renamed over its base is no longer the stream's own.
            if changes and branch != (base or stream.base):
                project.store.update(get_record_path(stream.id), changes)
