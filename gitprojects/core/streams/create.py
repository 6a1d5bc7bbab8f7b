"""Creating a stream."""

from contextlib import ExitStack

from gitprojects import clock, notices
from gitprojects.core.model.enums import Workspace
from gitprojects.core.model.project import Project
from gitprojects.core.model.repository import Repository, choose_base, open_repository, parse_branch_option
from gitprojects.core.model.scope import Scope
from gitprojects.core.model.stream import Stream, find_stream_by_name, list_streams
from gitprojects.core.streams import creation_state, naming
from gitprojects.core.streams.setup_command import run_setup
from gitprojects.core.streams.task_transfer import TaskFileTransfer, plan_task_transfer, schedule_task_transfer
from gitprojects.core.streams.workspace import build_worktree, create_stream_worktree, list_incomplete_streams
from gitprojects.errors import CommandHint, ProjectsError, UsageError
from gitprojects.git.branches import get_merge_base
from gitprojects.git.worktrees import list_worktrees
from gitprojects.i18n import _
from gitprojects.store.frontmatter import Fields
from gitprojects.store.record_identity import UID_FIELD, generate_uid
from gitprojects.store.store import get_local_directory, get_record_path, get_scope_prefix
lazy from gitprojects.core.tasks.binding import locate_task_file


def create_stream(
    project: Project,
    name: str,
    *,
    workspace: str | None = None,
    base: str | None = None,
    branch: str | None = None,
    purpose: str | None = None,
    tasks: str | None = None,
) -> Stream:
    """Create a stream atomically and return it. `workspace` defaults to a worktree, or to shared outside git.

    `tasks` is a task file, its directory, or the name of a change.
    """
    name = naming.validate_stream_name(name)
    project.require_root()
    workspace = workspace or (Workspace.WORKTREE if project.git_dir else Workspace.SHARED)
    record: Fields = {"name": name, "workspace": workspace, "purpose": purpose or None}
    if workspace == Workspace.SHARED:
        if base is not None or branch is not None:
            raise UsageError(_("a shared stream has no branch of its own"), hint=_("omit --base and --branch"))
        return find_stream_by_name(project, _create_shared_stream(project, record, tasks))
    for stream in list_incomplete_streams(project):
        if creation_state.get_requested_name(project, stream.id) == name:
            notices.post_info(_("Finishing stream '{id}', whose creation was interrupted").format(id=stream.id))
            create_stream_worktree(project, stream)
            return find_stream_by_name(project, stream.id)
    return find_stream_by_name(project, _create_branch_stream(project, record, base, branch, tasks))


def write_stream_record(project: Project, stream_id: str, fields: Fields) -> None:
    record = {"id": stream_id, **fields, "created": clock.generate_timestamp(), UID_FIELD: generate_uid()}
    project.store.update(get_record_path(stream_id), record)


def _create_shared_stream(project: Project, record: Fields, tasks: str | None) -> str:
    if tasks is not None:
        record = {**record, "tasks": locate_task_file(Scope(project), tasks)}
    with creation_state.lock_worktrees(project):
        stream_id = next(naming.iter_unused_stream_ids(project, record["name"]))
        write_stream_record(project, stream_id, record)
    return stream_id


def _create_branch_stream(
    project: Project, record: Fields, base: str | None, branch: str | None, tasks: str | None
) -> str:
    is_pending = record["workspace"] == Workspace.PENDING
    with ExitStack() as locks:
        with creation_state.lock_worktrees(project):
            project.invalidate_worktrees()
            repository = open_repository(project)
            resolved_base = choose_base(project, repository, base)
            if branch is not None:
                branch = parse_branch_option(repository, branch)
                _validate_branch_option(project, repository, branch, resolved_base.name)
            stream_id, branch = naming.choose_id_and_branch(project, repository, record["name"], branch)
            record = {**record, "branch": branch, "base": resolved_base.name, "base_ref": resolved_base.ref}
            tip = repository.get_tip(branch) or repository.get_remote_tip(branch)
            if tip:
                record["start"] = get_merge_base(repository.directory, resolved_base.commit, tip.commit)
            elif not is_pending:
                record["start"] = resolved_base.commit
            transfer = None
            if tasks is not None:
                transfer = plan_task_transfer(project, tasks, (tip or resolved_base).commit)
                record["tasks"] = transfer.file
            locks.enter_context(creation_state.lock_creation(project, stream_id))
            try:
                _begin_creation(project, stream_id, record, transfer)
            except BaseException:
                _roll_back_creation(project, stream_id)
                raise
        if is_pending:
            return stream_id
        path = _build_or_roll_back(project, stream_id, repository)
        run_setup(project, path)
    return stream_id


def _begin_creation(project: Project, stream_id: str, record: Fields, transfer: TaskFileTransfer | None) -> None:
    schedule_task_transfer(project, stream_id, transfer)
    creation_state.remove_creation_marker(project, stream_id)  # a kill may have left a marker without a record
    if record["workspace"] != Workspace.PENDING:
        creation_state.update_creation_marker(project, stream_id, {"name": record["name"]})
    write_stream_record(project, stream_id, record)


def _build_or_roll_back(project: Project, stream_id: str, repository: Repository) -> str:
    try:
        return build_worktree(project, find_stream_by_name(project, stream_id), repository)
    except BaseException:
        # A path in the marker means that a worktree exists, which a rerun completes.
        has_worktree = creation_state.read_creation_marker(project, stream_id).get("path")
        if not has_worktree and stream_id not in project.worktrees:
            _roll_back_creation(project, stream_id)
        raise


def _roll_back_creation(project: Project, stream_id: str) -> None:
    store = project.store
    store.remove(get_record_path(stream_id))
    creation_state.remove_creation_marker(project, stream_id)
    schedule_task_transfer(project, stream_id, None)
    store.remove(f"{get_local_directory(stream_id)}/making.lock")
    store.remove_if_empty(get_scope_prefix(stream_id))
    store.remove_if_empty(get_local_directory(stream_id))


def require_unassigned_branch(project: Project, branch: str | None) -> None:
    for stream in list_streams(project):
        if stream.branch == branch:
            subcommand = "switch" if stream.is_active else "restore"
            raise ProjectsError(
                _("the branch '{branch}' belongs to stream '{id}'").format(branch=branch, id=stream.id),
                hint=CommandHint(_("continue with it: {command}"), f"stream {subcommand}", stream.id),
            )


def _validate_branch_option(project: Project, repository: Repository, branch: str, base: str) -> None:
    naming.validate_branch_name(repository, branch)
    require_unassigned_branch(project, branch)
    for index, worktree in enumerate(list_worktrees(repository.directory)):
        if worktree.branch == branch:
            raise ProjectsError(
                _("the branch '{branch}' is checked out at '{path}'").format(branch=branch, path=worktree.path),
                hint=CommandHint(_("{command} adopts an existing worktree"), "stream adopt", worktree.path)
                if index
                else _("switch the main checkout to another branch first"),
            )
    if branch == base:
        message = _("the branch '{branch}' cannot be its own base").format(branch=branch)
        raise ProjectsError(message, hint=_("name another with --base"))
