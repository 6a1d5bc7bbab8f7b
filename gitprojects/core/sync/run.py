"""Running a sync: resolving the remote and the project's identity, confirming the push, and retrying."""

import os
import random
import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple

from gitprojects import notices
from gitprojects.core.commits.catch_up import run_catch_up
from gitprojects.core.model.project import Project
from gitprojects.core.projects.register import build_unregistered_error, ensure_registered
from gitprojects.core.sync.conflicts import list_unresolved_conflicts
from gitprojects.core.sync.exchange import SyncRound
from gitprojects.core.sync.project_matching import ProjectIdentity, ProjectSelector, resolve_project_identity
from gitprojects.core.sync.summary import SyncResult, SyncSummary
from gitprojects.errors import CommandHint, UsageError
from gitprojects.git.checkout import ID_KEY
from gitprojects.git.config import set_config
from gitprojects.git.run import GitError
from gitprojects.git.transport import Remote, run_auto_gc
from gitprojects.i18n import _
from gitprojects.store.entry import Entry
from gitprojects.store.store import Store
from gitprojects.store.sync.objects import open_object_store
from gitprojects.store.sync.state import SYNC_STATE

_MAX_PUSH_ATTEMPTS = 10
_PREVIEW_ENTRY_COUNT = 10


class SyncRequest(NamedTuple):
    remote: str | None
    select_project: ProjectSelector
    # Called before the first push to an address, with the latest entries; raises to cancel.
    confirm_push: Callable[[str, SyncSummary, list[Entry]], None]
    join_id: str | None = None
    dry_run: bool = False
    show_progress: bool = False


def sync_project(project: Project, request: SyncRequest) -> SyncResult:
    if not project.is_registered and not project.git_dir:
        raise build_unregistered_error(project)
    remote = _resolve_remote(project, request)
    refs = remote.list_refs()
    identity = resolve_project_identity(project, remote, refs, request.join_id, request.select_project)
    tip = refs.get(identity.ref)
    if request.dry_run:
        return _preview_sync(project, remote, identity, tip)
    project = _ensure_registered(project, identity)
    run_catch_up(project)
    received, sent = _sync_with_retries(project, remote, identity, tip, request)
    with project.store.edit_state(SYNC_STATE) as state:
        state["remote"] = remote.name
    return SyncResult(remote.address, identity.id, received, sent, list_unresolved_conflicts(project))


def _resolve_remote(project: Project, request: SyncRequest) -> Remote:
    name = request.remote or project.store.read_state(SYNC_STATE).get("remote")
    if not name:
        raise UsageError(
            _("this project has not been synced on this machine, and there is no default remote"),
            hint=CommandHint(_("name a remote, a URL or a path, as in {command}"), "sync origin"),
        )
    directory = project.root if project.root and project.is_present else project.store.directory
    return Remote(directory, name, show_progress=request.show_progress)


def _ensure_registered(project: Project, identity: ProjectIdentity) -> Project:
    """Return `project`, registered if it is present. A fresh clone gets the id of `identity`."""
    if not project.root or not project.is_present:
        return project
    if project.is_registered:
        return ensure_registered(project, project.root)
    set_config(project.root, ID_KEY, identity.id)
    project = ensure_registered(project, project.root)
    notices.post_info(notices.format_hint(_("'git projects init' installs the hooks that tick tasks")))
    return project


def _sync_with_retries(
    project: Project, remote: Remote, identity: ProjectIdentity, tip: str | None, request: SyncRequest
) -> tuple[SyncSummary, SyncSummary]:
    received = SyncSummary({})
    attempt_count = 0
    with open_object_store(project.store) as objects:
        while True:
            sync_round = SyncRound(project, objects, remote, identity, tip)
            received = received.combine(sync_round.receive())
            sent = SyncSummary.from_push(sync_round.get_outgoing_changes())
            approved_addresses = project.store.read_state(SYNC_STATE).get("approved", [])
            if sync_round.has_outgoing_changes and remote.address not in approved_addresses:
                request.confirm_push(remote.address, sent, sent.list_latest_entries(objects, _PREVIEW_ENTRY_COUNT))
                with project.store.edit_state(SYNC_STATE) as state:
                    state.setdefault("approved", []).append(remote.address)
            try:
                sync_round.send()
            except GitError:
                attempt_count += 1
                time.sleep(random.uniform(0, 0.05 * attempt_count))
                tip = remote.list_refs().get(identity.ref)
                if tip == sync_round.tip:  # the remote rejected the push; no other machine has pushed
                    sync_round.clear_pending_push()
                    raise
                if attempt_count == _MAX_PUSH_ATTEMPTS:
                    raise
            else:
                run_auto_gc(objects.directory)
                return received, sent


def _preview_sync(project: Project, remote: Remote, identity: ProjectIdentity, tip: str | None) -> SyncResult:
    with tempfile.TemporaryDirectory() as temp_directory:
        if project.is_registered:
            run_catch_up(project)
        else:
            project = Project(Store(os.path.realpath(temp_directory)), project.root, None)
        with open_object_store(project.store) as objects:
            incoming, outgoing = SyncRound(project, objects, remote, identity, tip).preview()
    return SyncResult(remote.address, identity.id, incoming, outgoing, [])
