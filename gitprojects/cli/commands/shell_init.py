"""The `shell-init` command."""

import click

from gitprojects.files import read_resource
from gitprojects.ui.command import SECTION_SETUP, Command
from gitprojects.ui.output import print_lines
from gitprojects.ui.usage import TranslatedChoice

_SWITCH_SCRIPTS = frozendict({"bash": "switch.sh", "zsh": "switch.sh", "fish": "switch.fish"})


@click.command(
    "shell-init", cls=Command, help_section=SECTION_SETUP, scoped=False, examples=["shell-init fish | source"]
)
@click.argument("shell", metavar="SHELL", type=TranslatedChoice(list(_SWITCH_SCRIPTS)))
def print_shell_init_command(shell: str) -> None:
    """Print the code that lets streams move your shell.

    With it, 'stream switch' and 'stream new' change the shell's directory and select shared streams
    for that terminal, and Tab completes commands and names. Add one line to your shell's file:

    \b
    ~/.bashrc                    eval "$(git projects shell-init bash)"
    ~/.zshrc                     eval "$(git projects shell-init zsh)"
    ~/.config/fish/config.fish   git projects shell-init fish | source
    """
    print_lines(*(read_resource(f"hooks/shell/{name}") for name in (_SWITCH_SCRIPTS[shell], f"complete.{shell}")))
