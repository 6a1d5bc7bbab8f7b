"""Mapping opencode-projects records to projects and streams."""

import os

from gitprojects import clock
from gitprojects.core.importer.opencode_source import SourceScope
from gitprojects.core.model.enums import ScopeStatus, Workspace
from gitprojects.core.model.project import Project, list_checkout_records
from gitprojects.core.model.project_lookup import find_project_by_path, list_projects
from gitprojects.core.model.repository import resolve_base_commit
from gitprojects.core.model.stream import Stream
from gitprojects.core.projects.register import register_project
from gitprojects.core.streams.adopt import list_adoptable_worktrees
from gitprojects.core.streams.workspace import attach_worktree
from gitprojects.core.worklog.record import derive_entry_id
from gitprojects.git.branches import get_merge_base, resolve_commit
from gitprojects.git.worktrees import Worktree
from gitprojects.store.data_directory import get_data_directory
from gitprojects.store.frontmatter import Fields, get_text_field
from gitprojects.store.record_identity import IMPORT_FIELD
from gitprojects.store.store import STORE_FORMAT, Store, get_record_path
from gitprojects.text import slugify


def build_import_key(*source_ids: str) -> str:
    """Return the key that identifies a record's source. It is a hash, because `source_ids` contain path segments."""
    return f"opencode-{derive_entry_id(*source_ids)}"


def get_import_keys(record: Fields) -> list[str]:
    import_keys = record.get(IMPORT_FIELD)
    return import_keys if isinstance(import_keys, list) else []


def find_target_project(source: SourceScope) -> Project:
    """Return the project to import `source` into, which may be unregistered. Write nothing."""
    projects = list_projects()
    directory = next((os.path.realpath(root) for root in source.roots if os.path.isdir(root)), None)
    by_path = find_project_by_path(directory) if directory else None
    by_key = next((p for p in projects if build_import_key(source.id) in get_import_keys(p.record)), None)
    if by_path and by_path.git_dir and (not by_key or by_key.id == by_path.id):
        return by_path
    roots = {*source.roots, directory} - {None}
    by_root = (p for p in projects if any(c.get("root") in roots for c in list_checkout_records(p.store)))
    if existing := by_key or next(by_root, None):
        return existing
    # A non-git or missing directory. If it reappears, even as a repository, it resolves to this project.
    project_id = f"{slugify(source.name, 'project')}-{derive_entry_id(source.id)[:8]}"
    root = directory or next(iter(source.roots), None)
    return Project(Store(os.path.join(get_data_directory(), project_id)), root, None)


def prepare_target_project(project: Project, source: SourceScope) -> Project:
    """Register `project` if needed and return it. Copy the metadata of `source` once, preserving the user's."""
    is_new = not project.is_registered
    if project.git_dir and project.current_checkout:
        root = project.current_checkout.worktree_root or project.git_dir
        project = register_project(root, initial_fields=_build_metadata(source))[0]
    elif is_new:
        os.makedirs(get_data_directory(), mode=0o700, exist_ok=True)
        project.store.create()
        if project.root:
            with project.edit_checkout():
                pass
    import_keys, import_key = get_import_keys(project.record), build_import_key(source.id)
    if import_key not in import_keys:
        initial_fields = {"format": STORE_FORMAT, "id": project.id, **_build_metadata(source)} if is_new else {}
        pin_fields = {"pinned": True} if source.record.get("pinned") is True else {}
        project.update({**initial_fields, **pin_fields, IMPORT_FIELD: [*import_keys, import_key]})
    return project


def is_same_stream(stream: Stream, source: SourceScope) -> bool:
    """Return whether `stream` has already adopted the worktree or branch of `source`."""
    if stream.workspace == Workspace.SHARED or _is_shared(source) or get_import_keys(stream.record):
        return False
    has_same_path = not source.is_archived and stream.path in {*map(os.path.realpath, source.roots)}
    return has_same_path or bool(stream.branch and stream.branch == source.workspace.get("branch"))


def build_stream_record(stream_id: str, source: SourceScope, purpose: str | None) -> Fields:
    record = {"id": stream_id, **_build_metadata(source), "purpose": purpose or None}
    if _is_shared(source):
        return {**record, "workspace": Workspace.SHARED}
    is_pending = source.workspace.get("mode") == "pending-git-worktree"
    return {
        **record,
        "workspace": Workspace.PENDING if is_pending else Workspace.WORKTREE,
        "branch": get_text_field(source.workspace, "branch"),
        "base": get_text_field(source.workspace, "base"),
    }


def find_source_worktree(project: Project, source: SourceScope) -> Worktree | None:
    """Return the worktree of `source` if it belongs to the repository of `project` and to no stream, or None."""
    if source.is_archived or _is_shared(source) or not project.git_dir or not project.is_present:
        return None
    candidates, paths = list_adoptable_worktrees(project), list(map(os.path.realpath, source.roots))
    by_branch = (w for w in candidates if w.branch and w.branch == source.workspace.get("branch"))
    by_path = (w for w in candidates if w.path in paths)
    is_pending = source.workspace.get("mode") == "pending-git-worktree"
    return next(by_branch, None) or (None if is_pending else next(by_path, None))


def adopt_source_worktree(project: Project, stream: Stream, worktree: Worktree) -> None:
    """Attach `worktree` to `stream` as `stream adopt` does, without installing hooks."""
    head = resolve_commit(worktree.path, "HEAD")
    base = resolve_base_commit(project, stream)
    start = get_merge_base(worktree.path, base, head) if base and head else None
    fields = {"workspace": Workspace.WORKTREE, "branch": worktree.branch or stream.branch, "start": start}
    project.store.update(get_record_path(stream.id), fields)
    attach_worktree(project, stream.id, worktree.path)


def _is_shared(source: SourceScope) -> bool:
    return source.workspace.get("mode") not in ("git-worktree", "pending-git-worktree")


def _build_metadata(source: SourceScope) -> Fields:
    created = clock.normalize_timestamp(source.record.get("createdAt")) or clock.generate_timestamp()
    metadata: Fields = {"name": source.name, "created": created}
    if source.is_archived:
        archived = clock.normalize_timestamp(source.record.get("archivedAt")) or clock.generate_timestamp()
        metadata |= {"status": ScopeStatus.ARCHIVED, "archived": archived}
    return metadata
