"""Save the demo's board as an SVG image."""

import argparse
import asyncio
import html
import os
import re
from pathlib import Path

from rich.cells import cell_len

from gitprojects import i18n
from gitprojects.board.demo.project import open_demo_project
from gitprojects.board.model import create_project_handle
from gitprojects.board.runner import open_board_app

# Pages that embed the image may block external fonts.
FONTS = "'DejaVu Sans Mono', Menlo, Consolas, 'Noto Sans Mono CJK JP', monospace"


async def render_svg(scope, size, theme, keys):
    with open_board_app(create_project_handle(scope.project), scope, is_demo=True) as app:
        app.theme = theme
        async with app.run_test(size=size, notifications=True) as pilot:
            while not is_frame_complete(app.board.frame):
                await pilot.pause(0.1)
            for key in keys:
                await pilot.press(key)
                await pilot.pause(0.3)
            await pilot.pause(0.5)
            svg = app.export_screenshot(simplify=True)
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")  # to fill the cells in those fonts
    svg = re.sub(r'textLength="([\d.]+)"([^>]*>)([^<\n]+)', _fix_text_length, svg)
    return svg.replace("Fira Code, monospace", FONTS).replace("<svg ", '<svg xml:space="preserve" ')


def _fix_text_length(match):
    """Scale `textLength` to the cell width. Rich assumes one cell per character, so wide characters overlap."""
    text = html.unescape(match[3])
    return f'textLength="{float(match[1]) * cell_len(text) / len(text):g}"{match[2]}{match[3]}'


def is_frame_complete(frame):
    return frame and all(row.dirty is not None and row.branch for row in frame.active_rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.screenshot", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("keys", nargs="*", help="to press first")
    parser.add_argument("--size", type=int, nargs=2, default=(140, 42), metavar=("COLUMNS", "LINES"))
    parser.add_argument("--theme", choices=("dark", "light"), default="dark")
    parser.add_argument("--language", choices=i18n.LANGUAGES, default="en")
    options = parser.parse_args()
    os.environ["GIT_PROJECTS_NOW"] = "2027-01-04T14:30:00Z"
    with open_demo_project(is_live=False) as scope:
        i18n.set_language(options.language)
        svg = asyncio.run(render_svg(scope, tuple(options.size), options.theme, options.keys))
    options.file.write_text(svg)


if __name__ == "__main__":
    main()
