"""The result type of the doctor's checks."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Problem(NamedTuple):
    kind: str
    message: str
    suggested_fix: str  # describes `fix` or, without one, a manual step
    fix: Callable[[], object] | None = None
    is_warning: bool = False  # does not make the project unhealthy

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "message": self.message,
            "remedy": self.suggested_fix,
            "fixable": self.fix is not None,
            "severity": "warning" if self.is_warning else "problem",
        }
