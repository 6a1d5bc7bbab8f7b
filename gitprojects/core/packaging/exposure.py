"""Detection of any exposing build, including those that need only an ignore file or one pattern checked."""

import re
from collections.abc import Iterator
from itertools import chain

from gitprojects.core.packaging.containers import find_container_exposures
from gitprojects.core.packaging.javascript import find_javascript_exposures
from gitprojects.core.packaging.patterns import is_excluded, parse_gitignore
from gitprojects.core.packaging.python import find_python_exposures
from gitprojects.core.packaging.source_tree import Exposure, SourceTree

# Tool: its ignore file at the root, in .gitignore syntax, and the files that show it is in use.
_IGNORE_FILE_TOOLS = frozendict(
    {
        "helm package": (".helmignore", ("Chart.yaml",)),
        "gcloud": (".gcloudignore", (".gcloudignore", "app.yaml", "cloudbuild.yaml")),
        "vercel": (".vercelignore", (".vercelignore", "vercel.json")),
        "cf push": (".cfignore", (".cfignore",)),
        "eb deploy": (".ebignore", (".ebignore",)),
        "func": (".funcignore", (".funcignore",)),
    }
)


def find_exposure(root: str, directory: str) -> Exposure | None:
    """Return a build at `root` that would package files in `directory`, a path relative to it, or None."""
    tree = SourceTree(root)
    detectors = (
        find_python_exposures,
        find_container_exposures,
        find_javascript_exposures,
        _find_ignore_file_exposures,
        _find_gem_exposures,
    )
    return next(chain.from_iterable(detect(tree, directory) for detect in detectors), None)


def _find_ignore_file_exposures(tree: SourceTree, directory: str) -> Iterator[Exposure]:
    for tool, (ignore_file, markers) in _IGNORE_FILE_TOOLS.items():
        if marker := next((name for name in markers if name in tree.file_names), None):
            lines = _read_gcloudignore(tree) if tool == "gcloud" else tree.read_lines(ignore_file)
            if not is_excluded(parse_gitignore(lines), directory):
                yield Exposure(tool, marker)


def _read_gcloudignore(tree: SourceTree) -> Iterator[str]:
    if ".gcloudignore" not in tree.file_names:
        yield from tree.read_lines(".gitignore")  # the generated default includes it
    for line in tree.read_lines(".gcloudignore"):
        if line.startswith("#!include:"):
            yield from tree.read_lines(line.removeprefix("#!include:").strip())
        else:
            yield line


def _find_gem_exposures(tree: SourceTree, directory: str) -> Iterator[Exposure]:
    """Yield the gemspecs that glob `directory`. They are programs, so only a `**/` glob at the root is detected."""
    for name in tree.file_names:
        text = tree.read_text(name) if name.endswith(".gemspec") else ""
        is_visible = not directory.startswith(".") or "FNM_DOTMATCH" in text
        is_mentioned = directory.partition("/")[0] in text
        if is_visible and not is_mentioned and re.search(r"[\"'](\./)?\*\*/", text):
            yield Exposure("gem build", name)
