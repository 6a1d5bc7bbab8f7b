"""States of projects and streams. Frontmatter stores them as plain strings: compare with `==`."""

from enum import StrEnum


class ScopeStatus(StrEnum):
    """The lifecycle status of a project or a stream."""

    ACTIVE = "active"
    ARCHIVED = "archived"


class Workspace(StrEnum):
    """The location of a stream's files."""

    WORKTREE = "worktree"
    SHARED = "shared"  # the project's directory
    PENDING = "pending"  # this checkout has no worktree for it yet


class MergeMethod(StrEnum):
    """The method by which a stream's commits were merged into its base."""

    FAST_FORWARD = "fast-forward"
    MERGE = "merge"
    SQUASH = "squash"
    ALREADY_MERGED = "already merged"
