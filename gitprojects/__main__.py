"""The entry point: dispatches to a fast path or to the click application."""

import gc
import os
import sys
from collections.abc import Callable

lazy from gitprojects.agents import hook
lazy from gitprojects.app import run_application
lazy from gitprojects.cli import git_hook, status_line
lazy from gitprojects.core.model.settings import get_fallback_language
lazy from gitprojects.errors import translate_os_error
lazy from gitprojects.git.checkout import prefetch_repository
lazy from gitprojects.i18n import _, set_language_loader
lazy from gitprojects.notices import format_error

# Commands that run on every prompt, tool call and commit start without click. Each of these modules
# has `main(arguments)`, which returns the exit code, or None to fall back to click.
_FAST_PATHS: dict[tuple[str, ...], Callable[[], Callable[[list[str]], int | None]]] = {
    ("line",): lambda: status_line.main,
    ("hooks", "run"): lambda: git_hook.main,
    ("agent", "hook"): lambda: hook.main,
}
# These start with repository discovery, which git can run while click is being imported.
_SCOPED_COMMANDS = ("status", "log", "task", "plan", "search", "recap", "stream", "why", "report")
# The subcommands of `stream` that neither move nor remove a worktree.
_LAZY_STREAM_COMMANDS = frozenset({"new", "list", "switch", "path", "pin", "unpin"})
# Other packages may depend on the side effects of their imports.
_LAZY_IMPORTERS = sys.stdlib_module_names | {"gitprojects", "click", "platformdirs"}
_EXIT_BROKEN_PIPE = 141
_EXIT_INTERRUPTED = 130


def _enable_lazy_imports() -> None:
    """Load each module on first use. Only for short commands that remove no worktree.

    A removed worktree can contain this installation, and an upgrade can replace it.
    """
    sys.set_lazy_imports_filter(lambda name, *_: str(name).partition(".")[0] in _LAZY_IMPORTERS)
    sys.set_lazy_imports("all")


def _dispatch_command(arguments: list[str]) -> int:
    set_language_loader(lambda: get_fallback_language())  # the lambda defers the import
    for prefix, get_main in _FAST_PATHS.items():
        if tuple(arguments[: len(prefix)]) == prefix and not {"-h", "--help"} & set(arguments):
            _enable_lazy_imports()
            exit_code = get_main()(arguments[len(prefix) :])
            if exit_code is not None:
                return exit_code
    if not arguments or arguments[0] in _SCOPED_COMMANDS:
        if arguments[:1] != ["stream"] or _LAZY_STREAM_COMMANDS.intersection(arguments[1:2]):
            _enable_lazy_imports()
        prefetch_repository()
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "-h"]
    return run_application(arguments)


def _report_write_error(error: OSError) -> None:
    message = _("cannot write to stdout: {cause}").format(cause=translate_os_error(error))
    os.write(2, f"{format_error(message)}\n".encode())


def main() -> None:
    # Garbage collection during imports and interpreter teardown are a fifth of a short command's run time.
    gc.set_threshold(100_000)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
        getattr(sys, name).reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        exit_code = _dispatch_command(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    except BrokenPipeError:
        exit_code = _EXIT_BROKEN_PIPE
    except KeyboardInterrupt:
        exit_code = _EXIT_INTERRUPTED
    except OSError as error:
        _report_write_error(error)
        exit_code = 1
    os._exit(exit_code)


if __name__ == "__main__":
    main()
