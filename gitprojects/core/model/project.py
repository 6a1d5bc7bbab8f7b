"""A project, as seen from one of its checkouts."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, cast

from gitprojects.core.model.enums import ScopeStatus
from gitprojects.core.model.settings import Settings, read_settings
from gitprojects.errors import ProjectsError
from gitprojects.git.checkout import Checkout
from gitprojects.i18n import _
from gitprojects.store.data_directory import PLAIN_DIRECTORY_FILE
from gitprojects.store.frontmatter import Fields, get_text_field, is_true
from gitprojects.store.store import PROJECT_FILE, STORE_FORMAT, Store
lazy from gitprojects.store.state_types import CheckoutRecord, CheckoutsState


class Project:
    """A snapshot for one command, call or refresh. Long-running frontends open a new one each time."""

    def __init__(
        self,
        store: Store,
        root: str | None,
        git_dir: str | None,
        *,
        current_checkout: Checkout | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.store = store
        self.id = os.path.basename(store.directory)
        self.root = root  # the main checkout or non-git directory; None if never seen on this machine
        self.git_dir = git_dir  # the common git directory; None outside git
        self.current_checkout = current_checkout  # the worktree that the caller is in, if it is this project's
        if settings:
            self.settings = settings

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.root if self.root and self.is_present else "/")

    @cached_property
    def record(self) -> Fields:
        """The frontmatter of project.md."""
        fields = self.store.read_fields(PROJECT_FILE) or {}
        check_format_version(fields, self.store.get_path(PROJECT_FILE))
        return fields

    def update(self, changes: dict[str, Any]) -> None:
        self.store.update(PROJECT_FILE, changes)
        self.__dict__.pop("record", None)

    @property
    def current_worktree(self) -> str | None:
        """The root of the worktree that the caller is in, if it is this project's."""
        return self.current_checkout.worktree_root if self.current_checkout else None

    @property
    def is_registered(self) -> bool:
        return self.store.exists(PROJECT_FILE)

    @property
    def is_present(self) -> bool:
        """Whether the project's directory exists at its recorded path."""
        return os.path.isdir(self.git_dir or self.root or "")

    @property
    def name(self) -> str:
        return get_text_field(self.record, "name") or os.path.basename(self.root or self.id)

    @property
    def status(self) -> ScopeStatus:
        is_archived = self.record.get("status") == ScopeStatus.ARCHIVED
        return ScopeStatus.ARCHIVED if is_archived else ScopeStatus.ACTIVE

    @property
    def pinned(self) -> bool:
        return is_true(self.record.get("pinned"))

    @property
    def paused(self) -> bool:
        """Whether automatic logging and agents' context are off in this checkout."""
        return self.is_paused_in_all_checkouts or bool(self.read_checkout_record().get("paused"))

    @property
    def is_paused_in_all_checkouts(self) -> bool:
        return bool(self.store.read_state("project").get("paused"))

    @property
    def is_detached(self) -> bool:
        """Whether `project detach` removed this checkout, and no command has attached it since."""
        return self.git_dir in read_checkouts(self.store).get("detached", [])

    def read_checkout_record(self) -> CheckoutRecord:
        """Return this checkout's entry in checkouts.json; empty if it has none."""
        return self._find_checkout_record(read_checkouts(self.store))

    def require_root(self) -> str:
        if not self.root or not self.is_present:
            raise ProjectsError(
                _("the directory of project '{name}' is not at '{root}'").format(name=self.name, root=self.root)
                if self.root
                else _("project '{name}' has no directory on this machine").format(name=self.name),
                hint=_("run 'git projects init' where it is now"),
            )
        return self.root

    @cached_property
    def worktrees(self) -> dict[str, str]:
        """The worktree paths of this checkout, by stream id."""
        paths = self.read_checkout_record().get("worktrees", {})
        root = self.root or ""
        return {key: os.path.normpath(os.path.join(root, path)) for key, path in paths.items()}

    def set_worktree(self, stream_id: str, path: str | None) -> None:
        """Record the worktree `path`; None unsets it. A path under the root is stored relative, to survive a move."""
        with self.edit_checkout() as checkout:
            worktrees = checkout.setdefault("worktrees", {})
            if path is None:
                worktrees.pop(stream_id, None)
            else:
                worktrees[stream_id] = path.removeprefix(f"{self.root}{os.sep}")
        self.invalidate_worktrees()

    def invalidate_worktrees(self) -> None:
        """Clear the cached `worktrees`, which another process may have changed while this one waited for a lock."""
        self.__dict__.pop("worktrees", None)

    @contextmanager
    def edit_checkout(self) -> Iterator[CheckoutRecord]:
        """Yield this checkout's local record for editing. Each copy of the repository has a separate record."""
        with edit_checkouts(self.store) as state:
            if self.root and not self.git_dir:
                self.store.write(PLAIN_DIRECTORY_FILE, os.fsencode(self.root))
            checkout = self._find_checkout_record(state)
            if not checkout:
                state.setdefault("checkouts", []).append(checkout)
            checkout.update({"root": self.root, "git_dir": self.git_dir})
            if self.git_dir and (directory_id := read_directory_id(self.git_dir)):
                checkout["directory_id"] = directory_id
            if self.git_dir in state.get("detached", []):
                state["detached"].remove(self.git_dir)
            yield checkout

    def _find_checkout_record(self, state: CheckoutsState) -> CheckoutRecord:
        key, value = ("git_dir", self.git_dir) if self.git_dir else ("root", self.root)
        records = (record for record in state.get("checkouts", []) if record.get(key) == value)
        return next(records, None) or {}

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "root": self.root, "dir": self.store.directory}


def read_checkouts(store: Store) -> CheckoutsState:
    return cast("CheckoutsState", store.read_state("checkouts"))


def edit_checkouts(store: Store, timeout: float | None = None) -> AbstractContextManager[CheckoutsState]:
    editor = store.edit_state("checkouts", timeout=timeout)
    return cast("AbstractContextManager[CheckoutsState]", editor)


def list_checkout_records(store: Store) -> list[CheckoutRecord]:
    """Return the records of the project's checkouts on this machine, in registration order."""
    return read_checkouts(store).get("checkouts", [])


def is_checkout_missing(record: CheckoutRecord) -> bool:
    return not os.path.isdir(record.get("git_dir") or record.get("root") or "")


def read_directory_id(path: str) -> str | None:
    """Return the device and inode of `path`, which a rename keeps and a copy does not."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return f"{status.st_dev}:{status.st_ino}"


def list_roots_with_worktree(store: Store, stream_id: str) -> list[str]:
    """Return the roots of the existing checkouts that have a worktree for `stream_id`."""
    return [
        checkout["root"] or ""
        for checkout in list_checkout_records(store)
        if stream_id in checkout.get("worktrees", {}) and os.path.isdir(checkout["git_dir"] or "")
    ]


def check_format_version(fields: Fields, path: str) -> None:
    """Raise if `fields`, the frontmatter of the project.md at `path`, has the format of a later release."""
    version = str(fields.get("format") or STORE_FORMAT)
    if not version.isdecimal() or len(version) > 9 or int(version) > STORE_FORMAT:
        message = _("'{name}' has format {version}, and this release knows formats up to {known}")
        hint = _("upgrade git projects; nothing was changed")
        raise ProjectsError(message.format(name=path, version=version, known=STORE_FORMAT), hint=hint)
