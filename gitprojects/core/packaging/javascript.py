"""Detection of builds that package.json defines: npm, pnpm, Yarn, Bun and vsce."""

import os
from collections.abc import Iterator
from typing import Any

from gitprojects.core.packaging.patterns import (
    ANY_NAME,
    Pattern,
    has_matching_negation,
    is_excluded,
    is_included,
    parse_gitignore,
    parse_globs,
)
from gitprojects.core.packaging.source_tree import Exposure, SourceTree, get_strings, get_table


def find_javascript_exposures(tree: SourceTree, directory: str) -> Iterator[Exposure]:
    package = tree.read_table("package.json")
    if "vscode" in get_table(package, "engines") and _is_in_vsix(tree, package, directory):
        yield Exposure("vsce", "package.json")
    if not _is_public(package):
        return
    if _is_in_tarball(tree, package, directory, has_nested_ignore=_has_nested_ignore(tree, directory)):
        yield Exposure(f"{_detect_client(tree, package).partition('-')[0]} pack", "package.json")


def depends_on_nested_ignore(root: str) -> bool:
    """Return whether the package at `root` would contain .worktrees/ without the ignore file in it."""
    tree = SourceTree(root)
    package, directory = tree.read_table("package.json"), f".worktrees/{ANY_NAME}"
    return _is_public(package) and _is_in_tarball(tree, package, directory, has_nested_ignore=False)


def _is_public(package: dict[str, Any]) -> bool:
    return bool(package) and package.get("private") is not True


def _detect_client(tree: SourceTree, package: dict[str, Any]) -> str:
    """Return "npm" for pnpm too, which selects the same files."""
    package_manager = str(package.get("packageManager"))
    if package_manager.startswith("yarn@"):
        return "yarn-classic" if package_manager.startswith("yarn@1.") else "yarn"
    if ".yarnrc.yml" in tree.file_names:
        return "yarn"
    if "yarn.lock" in tree.file_names:
        return "yarn-classic"
    is_bun = package_manager.startswith("bun@") or {"bun.lock", "bun.lockb"} & {*tree.file_names}
    return "bun" if is_bun else "npm"


def _is_in_tarball(tree: SourceTree, package: dict[str, Any], directory: str, *, has_nested_ignore: bool) -> bool:
    files, client = get_strings(package, "files"), _detect_client(tree, package)
    if not files:
        root_patterns = _read_ignore_patterns(tree, "")
        if client == "yarn-classic" and has_matching_negation(root_patterns, directory):
            return True
        return not is_excluded(root_patterns, directory) and not has_nested_ignore
    if client == "npm":
        return is_included(parse_globs(files), directory) and not has_nested_ignore
    # Yarn and Bun let `files` override every ignore file.
    if client == "yarn-classic" and any(glob.startswith("!") for glob in files):
        return True  # one negation selects every other file
    globs = [glob for glob in files if not glob.startswith("!") or glob.endswith("/**")]
    if client == "yarn":  # a bare file name matches at any depth
        globs = [f"**/{g}" if "/" not in g and "." in g.strip(".") else g for g in globs]
    return is_included(parse_globs(globs), directory)


def _has_nested_ignore(tree: SourceTree, directory: str) -> bool:
    """Return whether an ignore file between the root of `tree` and `directory` excludes `directory`."""
    has_ignore_file = os.path.lexists(os.path.join(tree.root, ".worktrees/.gitignore"))
    if directory.startswith(".worktrees/") and not has_ignore_file:
        return True  # it is written together with a worktree
    names = directory.split("/")
    return any(
        is_excluded(_read_ignore_patterns(tree, "/".join(names[:depth])), "/".join(names[depth:]))
        for depth in range(1, len(names))
    )


def _read_ignore_patterns(tree: SourceTree, parent: str) -> list[Pattern]:
    has_npmignore = os.path.exists(os.path.join(tree.root, parent, ".npmignore"))
    name = os.path.join(parent, ".npmignore" if has_npmignore else ".gitignore")
    return parse_gitignore(tree.read_lines(name))


def _is_in_vsix(tree: SourceTree, package: dict[str, Any], directory: str) -> bool:
    if ".vscodeignore" not in tree.file_names and (files := get_strings(package, "files")):
        return is_included(parse_globs(files), directory)
    # In .vscodeignore a leading slash matches nothing, and a negation wins in either order.
    lines = tree.read_lines(".vscodeignore")
    patterns = parse_globs(line for line in lines if not line.startswith(("/", "./")))
    return has_matching_negation(patterns, directory) or not is_excluded(patterns, directory)
