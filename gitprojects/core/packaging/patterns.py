"""Evaluation of ignore and include patterns against a directory whose contents are unknown.

Every `directory` parameter is a path relative to the root of the build.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

# Stands for an arbitrary file name: only "*" matches it.
ANY_NAME = "\0"


class Pattern(NamedTuple):
    segments: list[str]  # from the root of the build; "**" matches any number of segments
    is_negated: bool

    def matches_all(self, directory: str) -> bool:
        """Return whether the pattern matches `directory`, an ancestor, or every entry of `directory`."""
        return _matches_prefix(self.segments, [*directory.split("/"), ANY_NAME], is_partial=False)

    def matches_any(self, directory: str) -> bool:
        """Return whether the pattern can match a file in `directory`."""
        return _matches_prefix(self.segments, directory.split("/"), is_partial=True)


def parse_globs(lines: Iterable[str]) -> list[Pattern]:
    """Parse `lines` as patterns that are all anchored at the root, as in .dockerignore."""
    patterns = []
    for line in map(str.strip, lines):
        if line.removeprefix("!") and not line.startswith("#"):
            glob = line.removeprefix("!").strip().replace("[^", "[!").replace("\\.", ".")
            segments = [segment for segment in glob.split("/") if segment not in ("", ".")]
            patterns.append(Pattern(segments, line.startswith("!")))
    return patterns


def parse_gitignore(lines: Iterable[str]) -> list[Pattern]:
    """Parse .gitignore syntax, in which a pattern without an inner slash matches at any depth."""
    patterns = []
    for line in map(str.rstrip, lines):
        glob = line.removeprefix("!")
        if not glob.strip("/") or glob.startswith(("./", " ", "\t")):
            continue  # such a pattern matches nothing here, unlike in .dockerignore
        prefix = [] if "/" in glob.rstrip("/") else ["**"]
        patterns += [p._replace(segments=prefix + p.segments) for p in parse_globs([line])]
    return patterns


def is_excluded(patterns: Iterable[Pattern], directory: str) -> bool:
    """Return whether `patterns` match all of `directory` and no later negation re-includes a file."""
    result = False
    for pattern in patterns:
        if pattern.is_negated:
            result = result and not pattern.matches_any(directory)
        else:
            result = result or (bool(pattern.segments) and pattern.matches_all(directory))
    return result


def is_included(patterns: Iterable[Pattern], directory: str) -> bool:
    """Return whether the include list `patterns` can select a file in `directory`."""
    inverted_patterns = (pattern._replace(is_negated=not pattern.is_negated) for pattern in patterns)
    return not is_excluded([Pattern(["**"], False), *inverted_patterns], directory)


def has_matching_negation(patterns: Iterable[Pattern], directory: str) -> bool:
    return any(pattern.is_negated and pattern.matches_any(directory) for pattern in patterns)


def _matches_prefix(segments: list[str], names: list[str], *, is_partial: bool) -> bool:
    """Return whether `segments` match a prefix of `names` or, with `is_partial`, a path below `names`."""
    if not segments:
        return True
    if not names:
        return is_partial
    if segments[0] == "**":
        return is_partial or any(
            _matches_prefix(segments[1:], names[index:], is_partial=False) for index in range(len(names))
        )
    is_match = segments[0] == "*" if names[0] == ANY_NAME else fnmatchcase(names[0], segments[0])
    return is_match and _matches_prefix(segments[1:], names[1:], is_partial=is_partial)
