"""Detection of Python builds. flit and pdm-backend never select a hidden directory by a wildcard."""

from collections.abc import Iterator
from typing import Any

from gitprojects.core.packaging.patterns import (
    Pattern,
    has_matching_negation,
    is_excluded,
    is_included,
    parse_gitignore,
    parse_globs,
)
from gitprojects.core.packaging.source_tree import Exposure, SourceTree, get_strings, get_table


def find_python_exposures(tree: SourceTree, directory: str) -> Iterator[Exposure]:
    pyproject = tree.read_table("pyproject.toml")
    backend = str(get_table(pyproject, "build-system").get("build-backend", "setuptools"))
    tools = get_table(pyproject, "tool")
    if "hatchling" in str(pyproject.get("build-system")):  # also an in-tree wrapper's requirement
        build = get_table({**get_table(tools, "hatch"), **tree.read_table("hatch.toml")}, "build")
        if any(_is_in_hatch_target(tree, build, name, directory) for name in ("sdist", "wheel")):
            yield Exposure("hatchling", "pyproject.toml")
    elif _is_in_backend_includes(backend, tools, directory):
        yield Exposure(backend.partition(".")[0], "pyproject.toml")
    elif backend.startswith("setuptools") and _is_in_manifest(tree, directory):
        yield Exposure("setuptools", "MANIFEST.in")


def _is_in_hatch_target(tree: SourceTree, build: dict[str, Any], target: str, directory: str) -> bool:
    options = {**build, **get_table(build, "targets", target)}
    includes = parse_gitignore(get_strings(options, "include"))
    if roots := get_strings(options, "only-include") or get_strings(options, "packages"):
        if not is_included(parse_globs(roots), directory):
            return False
    elif target == "wheel" and not includes:
        return False  # the default is the package directory
    lines = [] if options.get("ignore-vcs") else tree.read_lines(".gitignore")
    excludes = parse_gitignore([*lines, *get_strings(options, "exclude")])
    if options.get("skip-excluded-dirs") and is_excluded(excludes, directory):
        return False
    if is_included(parse_gitignore(get_strings(options, "artifacts")), directory):
        return True
    if includes and not roots and not is_included(includes, directory):
        return False
    # A negation that matches a file overrides a directory pattern, in either order.
    file_patterns = [p for p in excludes if p.is_negated or p.segments[-1:] == ["**"]]
    if has_matching_negation(excludes, directory):
        return not is_excluded(file_patterns, directory)
    return not is_excluded(excludes, directory)


def _is_in_backend_includes(backend: str, tools: dict[str, Any], directory: str) -> bool:
    """Check the backends that omit `directory` unless an include pattern selects it."""
    if backend.startswith(("poetry", "maturin")):
        options = get_table(tools, "poetry" if backend.startswith("poetry") else "maturin")
        return is_included(parse_globs(get_strings(options, "include")), directory)
    if backend.startswith("scikit_build_core"):
        options = get_table(tools, "scikit-build", "sdist")
        return is_included(parse_gitignore(get_strings(options, "include")), directory)
    if backend == "uv_build":
        options = get_table(tools, "uv", "build-backend")
        includes = parse_globs(get_strings(options, "source-include"))
        excludes = parse_gitignore(get_strings(options, "source-exclude"))
        return is_included(includes, directory) and not is_excluded(excludes, directory)
    return False


def _is_in_manifest(tree: SourceTree, directory: str) -> bool:
    patterns: list[Pattern] = []
    for line in tree.read_text("MANIFEST.in").replace("\\\n", " ").splitlines():
        match line.partition("#")[0].split():
            case ["global-include", _, *_]:
                patterns += parse_globs(["**"])
            case ["graft" | "recursive-include", root, *_]:
                patterns += parse_globs([root])
            case ["include", *globs]:
                # These match files only, and "**" matches one segment.
                patterns += [
                    pattern
                    for pattern in parse_globs(glob.replace("**", "*") for glob in globs)
                    if len(pattern.segments) > directory.count("/") + 1
                ]
            case ["prune", root] | ["recursive-exclude", root, "*"]:
                patterns += parse_globs([f"!{root}"])
            case ["global-exclude", "*"]:
                patterns.clear()
    return is_included(patterns, directory)
