"""Finding a project by path or by name, without creating anything."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import takewhile

from gitprojects import files, notices
from gitprojects.core.model.names import fold_name, resolve_name
from gitprojects.core.model.project import (
    Project,
    edit_checkouts,
    is_checkout_missing,
    list_checkout_records,
    read_directory_id,
)
from gitprojects.core.model.settings import Settings
from gitprojects.errors import ProjectsError, convert_to_projects_error
from gitprojects.git.checkout import ID_KEY, Checkout, discover_repository, get_main_directory
from gitprojects.git.worktree_files import resolve_linked_git_dir
from gitprojects.i18n import _
from gitprojects.posix import LockTimeoutError
from gitprojects.store.data_directory import find_plain_directory_stores, get_data_directory
from gitprojects.store.store import PROJECT_FILE, Store
from gitprojects.text import is_file_name, slugify
lazy from gitprojects.core.model.checkout_relocation import record_checkout


def get_current_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise ProjectsError(
            _("the current directory has been deleted"), hint=_("change to a directory that exists")
        ) from None


def find_project_by_path(directory: str) -> Project:
    """Return the project that contains `directory`, or else an unregistered project whose store reads as empty."""
    directory = os.path.realpath(directory)
    checkout, config = discover_repository(directory)
    settings = Settings(config.values)
    if checkout is None:
        store, root = _find_non_git_project(directory) or (_allocate_store(directory), directory)
        return _validate_project(Project(store, root, None, settings=settings))
    root = get_main_directory(checkout, config)
    project_id = config.local.get(ID_KEY, "")
    if is_file_name(project_id):
        store = Store(os.path.join(get_data_directory(), project_id))
    else:
        # A non-git directory keeps its history when it becomes a repository.
        non_git_project = _find_non_git_project(root)
        store = non_git_project[0] if non_git_project and non_git_project[1] == root else _allocate_store(root)
    project = _validate_project(Project(store, root, checkout.common_dir, current_checkout=checkout, settings=settings))
    _update_checkout_record(project, checkout)
    return project


def find_registered_project(directory: str) -> Project | None:
    project = find_project_by_path(directory)
    return project if project.is_registered else None


def list_projects() -> list[Project]:
    """Return every project in the data directory. Skip an unreadable project with a warning."""
    return list(iter_projects())


def iter_projects(stores: Iterable[Store] | None = None) -> Iterator[Project]:
    """Yield the readable projects of `stores` (default: all). Each index is closed before the next is yielded."""
    for store in list_stores() if stores is None else stores:
        with closing(store.index):  # hundreds of open indexes would exhaust the file descriptors
            try:
                project = open_project(store)
            except (ProjectsError, OSError) as error:
                message = _("{error}; the project was skipped").format(error=convert_to_projects_error(error))
                notices.post_warning(message)
            else:
                yield project


def open_project(store: Store) -> Project:
    """Return the project of `store`, as seen from its first existing checkout."""
    checkouts = list_checkout_records(store)
    existing_checkouts = [record for record in checkouts if not is_checkout_missing(record)]
    checkout = (existing_checkouts or checkouts or [{}])[0]
    return _validate_project(Project(store, checkout.get("root"), checkout.get("git_dir")))


def find_project_by_name(name: str, *, exact: bool = False) -> Project:
    store = Store(os.path.join(get_data_directory(), name))
    if is_file_name(name) and store.exists(PROJECT_FILE):
        return open_project(store)
    candidates = iter_projects(store for store in list_stores() if _can_match_name(store, name))
    return resolve_name("project", name, candidates, lambda project: (project.id, project.name), exact=exact)


def _can_match_name(store: Store, name: str) -> bool:
    """Return whether the id, record or paths of `store` contain the first word of `name`. Cheaper than opening it."""
    first_word = "".join(takewhile(str.isalnum, fold_name(name)))
    try:
        data = store.read(PROJECT_FILE) + store.read("local/checkouts.json")
    except ProjectsError, OSError:
        return True
    text = f"{os.path.basename(store.directory)} {data.decode(errors='replace')}"
    return "\\" in text or first_word in fold_name(text)  # an escape sequence can encode any character


def _validate_project(project: Project) -> Project:
    project.record  # noqa: B018 - reading it rejects a newer format before anything is written
    return project


def list_stores() -> list[Store]:
    data_directory = get_data_directory()
    stores = (Store(os.path.join(data_directory, name)) for name in files.list_visible_names(data_directory))
    return [store for store in stores if store.exists(PROJECT_FILE)]


def _allocate_store(root: str) -> Store:
    name = slugify(os.path.basename(root).removesuffix(".git"), "project")
    return Store(os.path.join(get_data_directory(), f"{name}-{os.urandom(4).hex()}"))


def _find_non_git_project(directory: str) -> tuple[Store, str] | None:
    candidates = [
        (store, root)
        for store in map(Store, find_plain_directory_stores(directory))
        if store.exists(PROJECT_FILE)
        for checkout in list_checkout_records(store)
        if not checkout.get("git_dir") and (root := checkout.get("root")) and files.is_within(directory, root)
    ]
    return max(candidates, key=lambda candidate: len(candidate[1]), default=None)


def _update_checkout_record(project: Project, checkout: Checkout) -> None:
    """Update checkouts.json if the repository was moved or copied."""
    checkouts = list_checkout_records(project.store)
    current_record = next((record for record in checkouts if record.get("git_dir") == checkout.common_dir), None)
    # A separate git directory does not name its main checkout, so git reports none in a linked
    # worktree, and the wrong one in a copy of that checkout.
    if current_record and (root := current_record["root"]) != project.root:
        if project.root == checkout.common_dir:
            is_root_valid = os.path.isdir(root or "")
        else:
            is_root_valid = resolve_linked_git_dir(root or "") == checkout.common_dir
        if is_root_valid:
            project.root = root
    if not checkouts or (
        current_record and current_record.get("directory_id") == read_directory_id(checkout.common_dir)
    ):
        return
    # Only a move must be recorded before the command runs; the rest can wait for a free lock.
    timeout = None if not current_record and any(map(is_checkout_missing, checkouts)) else 0
    with suppress(OSError, LockTimeoutError), edit_checkouts(project.store, timeout=timeout) as state:
        record_checkout(project, checkout.common_dir, state)
