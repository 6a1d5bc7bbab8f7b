"""Rendering of the installed shell scripts from the templates in hooks/.

Only the recording script contains this machine's paths. Its callers locate the git directory at
run time, so a moved or copied repository keeps working, with its own records.
"""

import json
import re
import shlex
from functools import cache

from gitprojects.files import read_resource
from gitprojects.git.config_hooks import LATE_HOOK_VARIABLE
from gitprojects.git.hooks.manifest import SCRIPT_TEMPLATE

SCRIPT_NAME = "hook"
# Hook files reach the script through this link. It is absent while hooks are in git's config,
# so the two kinds never both fire, even if stale hook files remain or are restored.
FILE_LINK_NAME = "file-hook"
_END_MARKER = "# git projects rewrites what is above this line, and keeps what you add below it."


def render_recording_script(command: list[str], data_directory: str) -> str:
    return _render_template(SCRIPT_TEMPLATE, COMMAND=shlex.join(command), HOME=shlex.quote(data_directory))


def render_config_command(event: str) -> str:
    """Return the config command for `event`. It succeeds without the script, or git would skip the user's hook."""
    script = f'"$gp/projects/{SCRIPT_NAME}"'
    return f"{_render_git_dir_lookup()}; [ -x {script} ] || exit 0; exec {script} {event}"


def render_shim(event: str, *, replaces_lfs: bool) -> str:
    """Return a complete hook file for `event`, for a path that has no hook."""
    calls_lfs = replaces_lfs and event in ("post-commit", "post-merge")
    lfs_call = _render_template("git-shim-lfs.sh", EVENT=event) if calls_lfs else ""
    return _render_template("git-shim.sh", CALL=render_call(event), LFS=lfs_call, END=_END_MARKER)


def render_wrapper(event: str, chained_directory_name: str) -> str:
    """Return a complete hook file for `event` that runs the recording script, then the chained hook."""
    quoted_name = shlex.quote(chained_directory_name)
    return _render_template(
        "git-wrapper.sh", EVENT=event, CHAINED=quoted_name, CALL=render_call(event), END=_END_MARKER
    )


def render_call(event: str) -> str:
    """Return the lines that run the recording script for `event`, for the start of another shell script."""
    name = "git-call-rewrite.sh" if event == "post-rewrite" else "git-call.sh"
    return _render_template(name, EVENT=event, LOCATE=_render_git_dir_lookup())


def render_one_line_call(event: str, arguments: str = '"$@"') -> str:
    """Return one line that runs the recording script for `event`, possibly after other commands."""
    link = f'"$(git rev-parse --path-format=absolute --git-common-dir)/projects/{FILE_LINK_NAME}"'
    return f'gp={link}; [ ! -x "$gp" ] || "$gp" {event} {arguments}'.rstrip()


def render_lefthook_job(event: str) -> str:
    command = render_one_line_call(event, "{1}" if event in ("post-merge", "post-rewrite") else "")
    lines = [f"{event}:", "  commands:", "    git-projects:", f"      run: {json.dumps(command)}"]
    if event == "post-rewrite":
        lines.append("      use_stdin: true")
    if event == "post-commit":
        lines += ["      env:", f'        {LATE_HOOK_VARIABLE}: "1"']
    return "".join(f"{line}\n" for line in lines)


def is_managed_hook(text: str) -> bool:
    """Return whether `text` is a shim or a wrapper."""
    return text.startswith("#!/bin/sh\n# Written by git projects;")


def is_unmodified_hook(text: str) -> bool:
    return is_managed_hook(text) and not get_appended_text(text)


def get_appended_text(text: str) -> str:
    """Return the text that a user or an installer appended to the shim or wrapper `text`."""
    appended_text = text.partition(f"{_END_MARKER}\n")[2]
    return appended_text if appended_text.strip() else ""


def strip_managed_text(text: str) -> str:
    """Return the text appended to the shim or wrapper `text` as a standalone script, or "" if there is none."""
    appended_text = get_appended_text(text)
    return appended_text and f"#!/bin/sh\n{appended_text}"


def has_manual_call(text: str, event: str) -> bool:
    """Return whether the user's hook `text` contains the line for `event` that `hooks status` suggests."""
    return re.search(rf"^[^#\n]*projects/{FILE_LINK_NAME}.* {event}\b", text, re.MULTILINE) is not None


def _render_git_dir_lookup() -> str:
    return _read_template("git-locate.sh").strip()


def _render_template(name: str, **values: str) -> str:
    # In one pass, so that a token inside a substituted path is not expanded.
    return re.sub(r"@([A-Z]+)@", lambda token: values.get(token[1], token[0]), _read_template(name))


@cache
def _read_template(name: str) -> str:
    return read_resource(f"hooks/{name}")
