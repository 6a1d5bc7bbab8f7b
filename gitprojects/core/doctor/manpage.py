"""Installation of the man pages. Git passes `git projects --help` to man, not to this program."""

import os
import subprocess
from contextlib import suppress

from gitprojects.errors import ProjectsError
from gitprojects.files import get_resource_path
from gitprojects.i18n import _

_PAGE_NAME = "git-projects"


def can_find_manual() -> bool | None:
    """Return whether man finds the main page, or None if there is no working man."""
    try:
        result = subprocess.run(["man", "-w", _PAGE_NAME], capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return None
    if result.returncode:
        return False
    # A minimized system has a stub for man, which prints a notice and exits with 0.
    return os.path.isfile(result.stdout.partition(b"\n")[0]) or None


def link_manual() -> str:
    """Symlink the pages into ~/.local/share/man, which man searches for ~/.local/bin, and return that path."""
    source_directory = os.path.realpath(get_resource_path("man"))
    man_directory = os.path.expanduser("~/.local/share/man")
    section_directory = os.path.join(man_directory, "man1")
    os.makedirs(section_directory, exist_ok=True)
    for name in os.listdir(source_directory):
        link = os.path.join(section_directory, name)
        if os.path.islink(link):  # from an earlier installation
            os.unlink(link)
        with suppress(FileExistsError):
            os.symlink(os.path.join(source_directory, name), link)
    if can_find_manual() is False:
        raise ProjectsError(
            _("the manual is linked into '{manual}', but man does not look there").format(manual=man_directory),
            hint=_('put ~/.local/bin on PATH, or set MANPATH="$HOME/.local/share/man:$MANPATH"'),
        )
    return man_directory
