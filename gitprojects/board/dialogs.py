"""Modal dialogs. The result of a cancelled dialog is None."""

import asyncio
import os
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from gitprojects.board.lines import ListItem, StyledLine, dim_text, justify_line, strip_styles, style_span
from gitprojects.board.rows import Rows
from gitprojects.i18n import _
from gitprojects.text import escape_controls, flatten_text, replace_surrogates

_MAX_INPUT_LENGTH = 4096
_INPUT_PATTERN = r"[^\x00-\x1f\x7f-\x9f]*"  # a pasted escape code would reach the terminal
_VISIBLE_DIRECTORY_COUNT = 14
_PAGE_SIZE = 8  # choices


class DialogChoice(NamedTuple):
    value: Hashable
    label: StyledLine
    detail: str = ""


def build_border_title(text: str) -> Content:
    """Return `text` as a border title that is not parsed as markup."""
    return Content(flatten_text(replace_surrogates(text)))


class TextBox(Input):
    # Priority bindings run immediately, which preserves the order of key presses.
    BINDINGS: ClassVar[list[BindingType]] = [
        replace(binding, priority=True) for binding in Binding.make_bindings(Input.BINDINGS)
    ]

    def __init__(self, value: str = "", placeholder: str = "", id: str | None = None) -> None:
        super().__init__(
            escape_controls(replace_surrogates(value)),
            placeholder,
            restrict=_INPUT_PATTERN,
            max_length=_MAX_INPUT_LENGTH,
            select_on_focus=False,  # it would run after the first key presses
            compact=True,
            id=id,
        )
        self.cursor_blink = False  # blinking would keep an idle board busy

    def focus_and_select(self) -> None:
        """Focus the input and select its text, so that typing replaces it."""
        self.screen.set_focus(self)
        self.select_all()

    def insert_first_line(self, text: str) -> None:
        """Replace the selection with the first line of `text`."""
        self.replace("".join(text.splitlines()[:1]), *self.selection)


class Dialog(ModalScreen[Any]):
    """A modal dialog with optional text, text input and list of choices."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close(None)", priority=True),
        Binding("enter", "accept", priority=True),
        Binding("up,k,shift+tab", "move(-1)", priority=True),
        Binding("down,j,tab", "move(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        text: str = "",
        choices: Sequence[DialogChoice] = (),
        *,
        text_box: TextBox | None = None,
        is_destructive: bool = False,
    ) -> None:
        super().__init__()
        self.heading, self.text, self.choices = title, escape_controls(replace_surrogates(text)), choices
        self.text_box, self.rows = text_box, Rows("choices")
        self.rows.can_focus = False
        self._max_item_count = 0
        self.ready_event = asyncio.Event()  # set once the dialog can receive keys
        self.set_class(is_destructive, "destructive").set_class(not text_box, "no-input")

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as container:
            container.border_title = build_border_title(self.heading)
            container.border_subtitle = build_border_title(_("enter accepts · esc cancels"))
            if self.text:
                yield VerticalScroll(Static(Content(self.text)), id="text", can_focus=False)
            if self.text_box:
                yield self.text_box
            yield self.rows

    def filter_choices(self, query: str) -> Sequence[DialogChoice]:
        """Return the choices whose label contains every term of `query`, prefix matches first."""
        terms = query.casefold().split()
        labels = [(choice, strip_styles(choice.label).casefold()) for choice in self.choices]
        matches = [pair for pair in labels if all(term in pair[1] for term in terms)]
        matches.sort(key=lambda pair: not pair[1].startswith(" ".join(terms)))
        return [choice for choice, _label in matches]

    def redraw(self) -> None:
        query = self.text_box.value if self.text_box else ""
        width = self.rows.available_width if self.rows.size.width else self.app.size.width  # not laid out yet
        matches = self.filter_choices(query)
        items = [ListItem([justify_line(c.label, dim_text(c.detail), width)], c.value) for c in matches]
        if self.choices and not items:
            items = [ListItem([dim_text(_("Nothing matches"))])]
        self.rows.display = bool(items)
        # Keep the height while filtering, so that the centered dialog does not move.
        self._max_item_count = max(self._max_item_count, len(items))
        self.rows.styles.height = min(self._max_item_count, max(3, self.app.size.height // 2))
        self.rows.set_items(items, query)

    def action_accept(self) -> None:
        self.redraw()  # key presses can arrive before the input's `Changed` message
        if self.rows.key is not None:
            self.action_close(self.rows.key)
        elif self.text_box and not self.choices and self.text_box.value.strip():
            self.action_close(self.text_box.value.strip())

    def action_close(self, result: Hashable) -> None:
        if self.is_current:
            self.dismiss(result)

    def action_move(self, steps: int) -> None:
        self.redraw()
        self.rows.action_move(steps)

    def action_page(self, pages: int) -> None:
        """Scroll the text by `pages` if it overflows; otherwise move through the choices."""
        if self.text and (text := self.query_one("#text")).max_scroll_y:
            text.scroll_relative(y=pages * text.size.height, animate=False)
        else:
            self.action_move(pages * _PAGE_SIZE)

    def on_mount(self) -> None:
        self.redraw()
        if self.text_box:
            self.text_box.focus_and_select()
        self.ready_event.set()

    def on_resize(self) -> None:
        self.redraw()

    def on_input_changed(self) -> None:
        self.redraw()

    def on_rows_resized(self) -> None:
        self.redraw()

    def on_rows_clicked(self) -> None:
        self.action_accept()

    def on_click(self, event: events.Click) -> None:
        if not self.query_one("#box").region.contains_point(event.screen_offset):
            self.action_close(None)


class DirectoryPicker(Dialog):
    """A dialog for typing or browsing to a directory. The first choice accepts the current path."""

    def __init__(self, initial_directory: str) -> None:
        self.path_input = TextBox(os.path.join(initial_directory, ""))
        super().__init__(_("New project"), _("Type a path, or select a directory."), text_box=self.path_input)
        self._max_item_count = _VISIBLE_DIRECTORY_COUNT

    def filter_choices(self, query: str) -> Sequence[DialogChoice]:
        path = os.path.expanduser(query) or os.sep
        directory, prefix = os.path.split(path)
        choices = [DialogChoice(("use", path), style_span(_("Use this directory"), "bold green"), path)]
        if not prefix:
            choices.append(DialogChoice(("enter", os.path.join(directory, os.pardir)), style_span("../")))
        for name in _list_subdirectories(directory or os.curdir, prefix):
            child = os.path.join(directory, name)
            detail = "git" if os.path.exists(os.path.join(child, ".git")) else ""
            choices.append(DialogChoice(("enter", child), style_span(f"{name}/"), detail))
        return choices

    def action_accept(self) -> None:
        self.redraw()
        assert isinstance(self.rows.key, tuple)
        operation, path = self.rows.key
        if operation == "use":
            self.action_close(os.path.normpath(path))
        else:
            self.path_input.value = os.path.join(os.path.normpath(path), "")
            self.path_input.action_end()


def _list_subdirectories(directory: str, prefix: str) -> list[str]:
    names = []
    with suppress(OSError), os.scandir(directory) as children:
        names = [c.name for c in children if c.name.startswith(prefix) and c.is_dir()]
    visible = (name for name in names if name.isprintable() and (prefix or name[0] != "."))
    return sorted(visible, key=str.casefold)
