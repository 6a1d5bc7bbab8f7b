"""Repair of the hooks after an upgrade or displacement by another tool, detected with a few stat calls."""

from gitprojects.core.model.project import Project
from gitprojects.errors import ProjectsError
from gitprojects.git.hooks import manifest
lazy from gitprojects.core.hooks.install import repair_displaced_hooks, update_hook_script
lazy from gitprojects.core.hooks.status import get_hook_statuses


def auto_repair_hooks(project: Project) -> bool:
    """Reinstall hooks that a supported tool displaced. Return False if installed hooks appear not to run."""
    common_dir, worktree_root = project.git_dir, project.current_worktree
    if not common_dir or not worktree_root or not (command := manifest.read_installation(common_dir).command):
        return True
    try:
        signature = manifest.compute_hooks_signature(common_dir, worktree_root, command[0])
        checks = manifest.read_hook_checks(common_dir)
        if checks.get(worktree_root, [None])[0] != signature:
            update_hook_script(project)
            hooks = get_hook_statuses(project, worktree_root)
            if any(hook.is_failing for hook in hooks) and repair_displaced_hooks(project):
                hooks = get_hook_statuses(project, worktree_root)
            checks[worktree_root] = [signature, not any(hook.is_failing for hook in hooks)]
            manifest.write_hook_checks(common_dir, checks)
    except ProjectsError, OSError:  # as in a sandbox; `hooks status` reports the cause
        return False
    return bool(checks[worktree_root][-1])


def has_failing_hooks(project: Project) -> bool:
    """Return whether a hook fails. Git confirms a cached failure, since a repair may not change the signature."""
    if auto_repair_hooks(project) or not project.current_checkout:
        return False
    return any(hook.is_failing for hook in get_hook_statuses(project, project.current_checkout.worktree_root))
