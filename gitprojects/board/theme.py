"""The dark and light themes. Styled lines use only the eight ANSI color names, which these map to RGB."""

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

# Keyed by (theme is dark, list has focus).
CURSOR_COLORS = {(True, True): "#27344d", (True, False): "#20252f", (False, True): "#d8e6fb", (False, False): "#ebedf0"}

# Black, red, green, yellow, blue, magenta, cyan and white.
_ANSI_COLORS = {
    "dark": ("#14171c", "#f47c7c", "#7ccf8a", "#e8c170", "#73aef7", "#c9a0f2", "#6ccad6", "#dde2ea"),
    "light": ("#1f242b", "#c4262e", "#1a7436", "#8a5c00", "#1660c7", "#7d3fc9", "#0b7080", "#fcfcfb"),
}
_SURFACE_AND_BORDER_COLORS = {"dark": ("#1c2028", "#3a4150"), "light": ("#f0f1f3", "#c3c8d0")}


def build_theme(name: str) -> Theme:
    _, red, green, yellow, blue, *_ = _ANSI_COLORS[name]
    (background, foreground), (surface, border) = _get_base_colors(name), _SURFACE_AND_BORDER_COLORS[name]
    return Theme(
        name,
        primary=blue,
        accent=blue,
        warning=yellow,
        error=red,
        success=green,
        foreground=foreground,
        background=background,
        surface=surface,
        panel=surface,
        dark=name == "dark",
        variables={"border-blurred": border, "scrollbar": border, "scrollbar-background": background},
    )


def build_terminal_theme(name: str) -> TerminalTheme:
    background, foreground = map(parse_rgb_hex, (c[1:] for c in _get_base_colors(name)))
    colors: list[tuple[int, int, int]] = [parse_rgb_hex(color[1:]) for color in _ANSI_COLORS[name]]
    return TerminalTheme(background, foreground, colors)


def _get_base_colors(name: str) -> tuple[str, str]:
    black, *_, white = _ANSI_COLORS[name]
    return (black, white) if name == "dark" else (white, black)
