"""The `Action` type, from which key bindings, the footer and the command palette are built."""

from collections.abc import Callable
from typing import Literal, NamedTuple


class Action(NamedTuple):
    keys: tuple[str, ...]
    label: str  # footer text; empty if another action's label covers this one
    title: str  # command palette text; empty to omit the action
    callback: Callable[[], object]  # may be a coroutine function
    focus_area: Literal["list", "pane"] | None = None  # the area that must have focus; None for any
    key_text: str = ""  # displayed instead of the first key

    @property
    def display_key(self) -> str:
        return self.key_text or {"escape": "esc"}.get(self.keys[0], self.keys[0])
