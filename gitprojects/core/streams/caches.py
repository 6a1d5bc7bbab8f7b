"""The caches of archived streams: renamed out of the worktree, restored, or purged on expiry.

Each archiving creates one cache set: a directory, and a manifest in the store's local state that
is written first and deleted last. A set has no expiry time until its worktree has been removed.
"""

import errno
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from gitprojects import clock, files, filesystem, notices
from gitprojects.core.maintenance.purge_schedule import schedule_purge
from gitprojects.core.model.names import format_name_list
from gitprojects.core.model.project import Project
from gitprojects.core.packaging.caches import is_virtual_environment
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git.state_directory import get_state_directory
from gitprojects.i18n import _
from gitprojects.store.store import get_record_path
lazy from gitprojects.core.streams.location import find_path_exposure

RETENTION_SECONDS = 7 * clock.DAY
_MANIFEST_PREFIX = "caches-"
_STORE_DIRECTORY = "local/caches"
_DIRECTORY_PREFIX = ".git-projects-caches-"


class CacheSet(NamedTuple):
    id: str
    stream_id: str
    stream_created: str | None  # distinguishes a later stream with the same id
    root: str
    worktree: str
    sizes: dict[str, int]  # bytes, by the cache's path in the worktree
    parent: str | None = None  # the directory that contains the set; None for the store
    expires: float | None = None

    @property
    def is_expired(self) -> bool:
        return self.expires is not None and self.expires <= clock.get_time()


class CacheSummary(NamedTuple):
    sizes: Mapping[str, int] = {}
    expires: float | None = None  # None if the caches were deleted

    def format_sizes(self) -> str:
        return format_name_list([f"{path}/ ({format_size(size)})" for path, size in self._sort_by_size()])

    def format_message(self) -> str:
        if not self.expires:
            return _("Deleted caches: {caches}").format(caches=self.format_sizes())
        message = _("Kept caches for a restore until {time}: {caches}")
        return message.format(time=format_expiry(self.expires), caches=self.format_sizes())

    def to_json(self) -> list[dict[str, Any]]:
        expires = clock.format_iso(self.expires) if self.expires else None
        return [{"path": path, "size": size, "expires": expires} for path, size in self._sort_by_size()]

    def _sort_by_size(self) -> list[tuple[str, int]]:
        return sorted(self.sizes.items(), key=lambda item: (-item[1], item[0]))


def format_size(byte_count: int) -> str:
    size = float(byte_count)
    for unit in ("B", "KB", "MB", "GB"):
        if size < 1024 or unit == "GB":
            break
        size /= 1024
    return f"{size:.{int(size < 10 and unit != 'B')}f} {unit}"


def format_expiry(expires: float) -> str:
    return clock.format_local(expires, "%Y-%m-%d %H:%M")


def measure_caches(worktree_root: str, caches: Mapping[str, Sequence[str]]) -> dict[str, int]:
    return {
        name: sum(filesystem.measure_tree(os.path.join(worktree_root, path)) for path in paths)
        for name, paths in caches.items()
    }


def stash_caches(project: Project, stream_id: str, worktree_root: str, caches: Mapping[str, Sequence[str]]) -> None:
    """Rename `caches` out of the worktree at `worktree_root`. On failure, call `roll_back_cache_stash`."""
    if not caches:
        return
    cache_set = CacheSet(
        id=os.urandom(8).hex(),
        stream_id=stream_id,
        stream_created=_get_creation_time(project, stream_id),
        root=project.require_root(),
        worktree=project.worktrees[stream_id],
        sizes=measure_caches(worktree_root, caches),
    )
    paths = [path for group in caches.values() for path in group]
    with _lock_caches(project):
        for parent in _iter_candidate_parents(project, worktree_root):
            cache_set = cache_set._replace(parent=parent)
            _write_manifest(project, cache_set)
            directory = _get_directory(project, cache_set)
            try:
                os.makedirs(directory, mode=0o700)
                files.replace_file(os.path.join(directory, ".gitignore"), b"*\n")
                filesystem.rename_paths(worktree_root, _get_content_directory(project, cache_set), paths)
                return
            except OSError as error:
                # Equal st_dev values do not rule out EXDEV: bind mounts share one device.
                if error.errno != errno.EXDEV:
                    raise
                roll_back_cache_stash(project, stream_id, worktree_root)
    message = _("one of these caches is on another file system than its worktree: {caches}")
    hint = _("unmount or delete it, then run the command again")
    raise ProjectsError(message.format(caches=format_name_list(sorted(caches))), hint=hint)


def roll_back_cache_stash(project: Project, stream_id: str, worktree_root: str) -> None:
    """Move the caches of an incomplete archiving back into the worktree at `worktree_root`."""
    with _lock_caches(project):
        for cache_set in _list_stream_sets(project, stream_id):
            if cache_set.expires is None:
                _restore_set(project, cache_set, worktree_root)


def commit_cache_stash(project: Project, stream_id: str) -> CacheSummary:
    """Start the retention period of the caches whose worktree has been removed."""
    summary = CacheSummary()
    with _lock_caches(project):
        for cache_set in _list_stream_sets(project, stream_id):
            if cache_set.expires is None:
                summary = CacheSummary(cache_set.sizes, _start_retention(project, cache_set))
    return summary


def restore_caches(project: Project, stream_id: str, worktree_root: str) -> None:
    """Move the stream's unexpired caches into the worktree at `worktree_root`, overwriting nothing."""
    if not _list_stream_sets(project, stream_id):
        return
    with _lock_caches(project):
        for cache_set in _list_stream_sets(project, stream_id):
            if cache_set.is_expired:
                continue
            if _restore_set(project, cache_set, worktree_root):
                sizes = CacheSummary(cache_set.sizes).format_sizes()
                notices.post_info(_("Restored caches: {caches}").format(caches=sizes))
            _warn_about_relocation(cache_set, worktree_root)


def get_cache_sizes(project: Project, stream_id: str | None) -> dict[str, int]:
    """Return the sizes of the stream's stashed caches; of every stream's for None."""
    sizes: dict[str, int] = {}
    for cache_set in _list_stream_sets(project, stream_id):
        for path, size in cache_set.sizes.items():
            sizes[path] = sizes.get(path, 0) + size
    return sizes


def list_cache_directories(project: Project) -> list[str]:
    """Return the directory of every cache set that is still retained."""
    return [_get_directory(project, cache_set) for cache_set in _read_manifests(project)]


def delete_caches(project: Project, stream_id: str | None) -> None:
    """Delete the stream's stashed caches now; every stream's for None."""
    with _lock_caches(project):
        for cache_set in _list_stream_sets(project, stream_id):
            # Expired first, so that a partially deleted set is never restored.
            schedule_purge(project.store, clock.get_time())
            _write_manifest(project, cache_set._replace(expires=0))
            _delete_set(project, cache_set)
    purge_expired_caches(project)  # replaces the purge time that was scheduled above


def reassign_caches(project: Project, old_id: str, new_id: str) -> None:
    """Give the stashed caches of stream `old_id` to the id that it is about to get."""
    with _lock_caches(project):
        for cache_set in _list_stream_sets(project, old_id):
            _write_manifest(project, cache_set._replace(stream_id=new_id))


def purge_expired_caches(project: Project) -> None:
    """Delete the expired sets of all streams. A failure is a warning, and is retried in a day."""
    with _lock_caches(project):
        due_times = []
        for cache_set in _read_manifests(project):
            if cache_set.is_expired:
                try:
                    _delete_set(project, cache_set)
                except OSError as error:
                    message = _("expired caches could not be deleted: {error}")
                    notices.post_warning(message.format(error=convert_to_projects_error(error)))
                    due_times.append(clock.get_time() + clock.DAY)
            elif cache_set.expires:
                due_times.append(cache_set.expires)
        schedule_purge(project.store, min(due_times, default=None), replace=True)


def _iter_candidate_parents(project: Project, worktree_root: str) -> Iterator[str | None]:
    """Yield parents for a cache set, best first. None is the store, which is outside every checkout and build."""
    yield None

    def is_packaged(parent: str) -> bool:
        return bool(find_path_exposure(project, os.path.join(parent, _DIRECTORY_PREFIX)))

    # Inside the checkout, the git directory is preferred because `git clean` skips it.
    is_inside = files.is_within(worktree_root, project.require_root())
    parents = [get_state_directory(project.git_dir or "")] if is_inside else []
    yield from sorted([*parents, os.path.dirname(worktree_root)], key=is_packaged)


def _restore_set(project: Project, cache_set: CacheSet, worktree_root: str) -> bool:
    """Return whether every file was restored. Conflicting files stay until the set expires."""
    content_directory = _get_content_directory(project, cache_set)
    conflicts = filesystem.merge_tree(content_directory, worktree_root) if os.path.isdir(content_directory) else []
    if not conflicts:
        _delete_set(project, cache_set)
        return True
    expires = cache_set.expires or _start_retention(project, cache_set)
    message = _("the worktree already has {files}; the cached versions are in {directory} until {time}")
    names = format_name_list(conflicts)
    notices.post_warning(message.format(files=names, directory=content_directory, time=format_expiry(expires)))
    return False


def _warn_about_relocation(cache_set: CacheSet, worktree_root: str) -> None:
    environments = [path for path in cache_set.sizes if is_virtual_environment(os.path.join(worktree_root, path))]
    if environments and worktree_root != cache_set.worktree:
        notices.post_warning(
            _(
                "the scripts in {environments} refer to the worktree's previous path, {path}; "
                "recreate the virtual environment"
            ).format(environments=format_name_list(environments), path=cache_set.worktree)
        )


def _start_retention(project: Project, cache_set: CacheSet) -> float:
    expires = clock.get_time() + RETENTION_SECONDS
    schedule_purge(project.store, expires)
    _write_manifest(project, cache_set._replace(expires=expires))
    return expires


def _delete_set(project: Project, cache_set: CacheSet) -> None:
    # The content first: the .gitignore next to it hides it from `git status`.
    filesystem.remove_tree(_get_content_directory(project, cache_set))
    filesystem.remove_tree(_get_directory(project, cache_set))
    project.store.remove_state(f"{_MANIFEST_PREFIX}{cache_set.id}")


def _get_directory(project: Project, cache_set: CacheSet) -> str:
    parent = cache_set.parent
    if parent is None:
        return project.store.get_path(f"{_STORE_DIRECTORY}/{cache_set.id}")
    if project.root and not os.path.isdir(parent):  # the repository has been moved
        parent = os.path.normpath(os.path.join(project.root, os.path.relpath(parent, cache_set.root)))
    return os.path.join(parent, f"{_DIRECTORY_PREFIX}{cache_set.id}")


def _get_content_directory(project: Project, cache_set: CacheSet) -> str:
    return os.path.join(_get_directory(project, cache_set), "files")


def _get_creation_time(project: Project, stream_id: str) -> str | None:
    return (project.store.read_fields(get_record_path(stream_id)) or {}).get("created")


def _list_stream_sets(project: Project, stream_id: str | None) -> list[CacheSet]:
    """Return the cache sets of `stream_id`, or of all streams if it is None, newest first."""
    cache_sets = [
        cache_set
        for cache_set in _read_manifests(project)
        if stream_id is None
        or (cache_set.stream_id == stream_id and cache_set.stream_created == _get_creation_time(project, stream_id))
    ]
    return sorted(cache_sets, key=lambda cache_set: -(cache_set.expires or float("inf")))


def _read_manifests(project: Project) -> Iterator[CacheSet]:
    for name in project.store.list_names("local"):
        if name.startswith(_MANIFEST_PREFIX) and name.endswith(".json"):
            fields = project.store.read_state(name.removesuffix(".json"))
            try:
                cache_set = CacheSet(
                    id=fields["id"],
                    stream_id=fields["stream_id"],
                    stream_created=fields["stream_created"],
                    root=fields["root"],
                    worktree=fields["worktree"],
                    sizes=fields["sizes"],
                    parent=fields["parent"],
                    expires=fields["expires"],
                )
            except KeyError:
                continue
            yield cache_set


def _write_manifest(project: Project, cache_set: CacheSet) -> None:
    with project.store.edit_state(f"{_MANIFEST_PREFIX}{cache_set.id}") as manifest:
        manifest |= {
            "id": cache_set.id,
            "stream_id": cache_set.stream_id,
            "stream_created": cache_set.stream_created,
            "root": cache_set.root,
            "worktree": cache_set.worktree,
            "sizes": cache_set.sizes,
            "parent": cache_set.parent,
            "expires": cache_set.expires,
        }


def _lock_caches(project: Project) -> AbstractContextManager[None]:
    return project.store.lock("caches")
