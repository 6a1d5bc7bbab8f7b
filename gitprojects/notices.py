"""Warnings and progress messages. Lower layers post them; the active frontend routes them."""

from collections.abc import Callable
from contextvars import ContextVar, Token

from gitprojects.i18n import _

Listener = Callable[[str, str], None]

# The listener, and the warnings that it has already received.
type _Handler = tuple[Listener, set[str]]

_handler: ContextVar[_Handler | None] = ContextVar("notice_handler", default=None)


def set_listener(listener: Listener) -> Token[_Handler | None]:
    """Send the current context's notices to `listener(kind, text)`; by default they are dropped.

    Used in a `with` statement, the returned token restores the previous listener.
    """
    return _handler.set((listener, set()))


def post_warning(text: str) -> None:
    """Post `text` as a non-fatal warning, unless it has already been posted."""
    if (handler := _handler.get()) and text not in handler[1]:
        handler[1].add(text)
        _post_notice("warning", text)


def reset_warnings(warnings: list[str]) -> None:
    """Allow `warnings` to be posted again."""
    if handler := _handler.get():
        handler[1].difference_update(warnings)


def post_info(text: str) -> None:
    """Report an action that the user did not explicitly request."""
    _post_notice("info", text)


def post_progress(text: str) -> None:
    """Replace the progress message with `text`; an empty string clears it."""
    _post_notice("progress", text)


def format_error(text: object) -> str:
    return _("error: {text}").format(text=text)


def format_warning(text: object) -> str:
    return _("warning: {text}").format(text=text)


def format_hint(text: object) -> str:
    return _("hint: {text}").format(text=text)


def _post_notice(kind: str, text: str) -> None:
    if handler := _handler.get():
        handler[0](kind, text)
