"""Repositories with submodules, and a way to execute the commands in a hint."""

import re

from tests.support.streams import create_project_without_hooks

SUBMODULE = "third party/lib"
UPDATE_COMMAND = "git submodule update --init --recursive"


def create_superproject(sandbox, *, nested=False, setup=UPDATE_COMMAND):
    """Create a project with a submodule from `sandbox.root / "lib upstream"`. Every path contains a space."""
    upstream = sandbox.create_repository("lib upstream")
    upstream.commit_file(".gitignore", ".env\n__pycache__/\n")
    if nested:
        upstream.run_git("submodule", "add", sandbox.create_repository("inner upstream").path, "inner")
        upstream.run_git("commit", "-m", "Add inner")
    main = create_project_without_hooks(sandbox.create_repository("my shop"))
    main.run_git("submodule", "add", upstream.path.as_uri(), SUBMODULE)
    main.run_git("commit", "-m", "Add the submodule")
    main.run("sh", "-c", UPDATE_COMMAND)
    main.run_git("config", "projects.setup", setup)
    return main


def run_hint(directory, output, index=0, **placeholders):
    """Run the `index`th git or rm command that `output` suggests, in `directory`."""
    pattern = r"'((?:git|rm) [^']+)'|: ((?:git|rm) .+?)\)?$"
    hints = output.split("hint:", 1)[-1]
    command = "".join(re.findall(pattern, hints, re.MULTILINE)[index])
    for key, value in {"name": "rescued", **placeholders}.items():
        command = command.replace(f"<{key}>", str(value))
    return directory.run("sh", "-c", command)
