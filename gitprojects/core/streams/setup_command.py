"""Running projects.setup to completion once for each new worktree."""

import os
import signal
import sys
lazy import subprocess

from gitprojects import notices
from gitprojects.core.model import settings
from gitprojects.core.model.project import Project
from gitprojects.core.streams.snapshots import finish_snapshot_restore, track_setup_links
from gitprojects.errors import CommandHint, ProjectsError
from gitprojects.git import setup_marker
from gitprojects.git.run import build_environment
from gitprojects.git.worktree_files import read_worktree_label
from gitprojects.i18n import _

_WORKTREE_VARIABLE = "GIT_PROJECTS_SETUP_WORKTREE"
_TERMINATION_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
# The outer shell holds the marker's lock as its stdin. The lock thus lasts as long as the
# command even if this process is killed, and no daemon that the command starts inherits it.
_WRAPPER_SCRIPT = '(exec /bin/sh -c "$1" </dev/null); exit $?'


def schedule_setup(project: Project, path: str, requested_name: str | None) -> None:
    """Mark the worktree at `path` as not ready. `requested_name` is that of `stream new`."""
    if project.settings.get(settings.SETUP).strip():
        setup_marker.create_marker(path, requested_name or "")


def is_called_by_setup(path: str | None) -> bool:
    """Return whether the setup of `path` started this process, which would deadlock waiting for it."""
    return path is not None and os.environ.get(_WORKTREE_VARIABLE) == path


def run_setup(project: Project, path: str) -> None:
    """Run the scheduled setup of `path`, if any. Raise if a signal ends it; it stays scheduled."""
    with setup_marker.lock_marker(path) as descriptor:
        if descriptor is None:
            finish_snapshot_restore(project, path)
            return
        with track_setup_links(project, path):
            exit_code = _run_command(project, path, descriptor)
        signal_number = -exit_code if exit_code < 0 else exit_code - 128
        if signal_number in _TERMINATION_SIGNALS:
            raise ProjectsError(
                _("projects.setup was terminated by {signal}, so {path} is not ready").format(
                    signal=signal.Signals(signal_number).name, path=path
                ),
                hint=CommandHint(
                    _("run it again with {command}"),
                    "stream switch",
                    read_worktree_label(path) or os.path.basename(path),
                ),
            )
        finish_snapshot_restore(project, path)
        setup_marker.remove_marker(path)
    if exit_code:
        message = _("projects.setup exited with {code}; run it again in {path}").format(code=exit_code, path=path)
        notices.post_warning(message)


def _run_command(project: Project, path: str, lock_descriptor: int) -> int:
    """Return the exit code. The output goes to stderr, because stdout is the command's result."""
    command = project.settings.get(settings.SETUP)
    if not command.strip():
        return 0
    notices.post_info(_("Running {command}").format(command=command))
    sys.stderr.flush()
    variables = {"GIT_PROJECTS_ROOT": project.require_root(), _WORKTREE_VARIABLE: path, "PWD": path}
    return subprocess.run(
        ["/bin/sh", "-c", _WRAPPER_SCRIPT, "sh", command],
        cwd=path,
        env=build_environment(variables),
        stdin=lock_descriptor,
        stdout=2,
    ).returncode
