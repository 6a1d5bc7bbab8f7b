"""The changes to one host's configuration directory, staged first and then written together.

A receipt in `INSTALL_DIRECTORY` records what was added, so that uninstalling removes nothing else.
"""

import json
import os
import shlex
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from gitprojects import files, posix
from gitprojects.agents.install.config_file import ConfigFile
from gitprojects.errors import ProjectsError
from gitprojects.i18n import _

INSTALL_DIRECTORY = "git-projects"
LAUNCHER = f"{INSTALL_DIRECTORY}/run"
_RECEIPT = f"{INSTALL_DIRECTORY}/receipt.json"
_MAX_FILE_BYTES = 50 * files.MEGABYTE


class HostFileChange(NamedTuple):
    action: str  # created, changed or removed
    path: str
    purpose: str


class InstallTransaction:
    """A set of staged file changes. Every `name` parameter is a path relative to `directory`."""

    def __init__(self, directory: str) -> None:
        self.directory = os.path.abspath(os.path.expanduser(directory))
        self.messages: list[str] = []
        self._originals: dict[str, str | None] = {}
        self._staged_files: dict[str, tuple[str | None, str]] = {}  # (text, purpose); None deletes the file
        self._configs: dict[str, tuple[ConfigFile, str]] = {}
        self._receipt = self._read_receipt()

    def get_path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.directory, name))

    def edit_config(self, name: str, purpose: str = "") -> ConfigFile:
        if name not in self._configs:
            additions = self._receipt["additions"].setdefault(name, [])
            file = ConfigFile(self.get_path(name), self._read_original(name) or "", additions)
            self._configs[name] = (file, purpose)
        return self._configs[name][0]

    def read_config(self, name: str) -> ConfigFile:
        """Open `name` read-only: edits to the result are not written."""
        return ConfigFile(self.get_path(name), self._read_original(name) or "", [])

    def add_launcher(self) -> None:
        """Stage the launcher script. Its path is fixed, because Codex stops trusting a hook whose command changes."""
        command = posix.get_self_command()
        script = read_agent_template("run").replace("@COMMAND@", shlex.join(command))
        script = script.replace("@PYTHON@", shlex.quote(command[0]))
        script = script.replace("@MAIN@", shlex.quote(files.get_resource_path("__main__.py")))
        self.add_program(LAUNCHER, script, "starts git projects")

    def add_program(self, name: str, text: str, purpose: str) -> None:
        """Stage a managed file, overwriting any existing content."""
        self._read_original(name)
        self._staged_files[name] = (text, purpose)
        self._add_to_receipt("programs", name)

    def remove_program(self, name: str) -> None:
        """Mark `name` for removal by `uninstall`, even if the receipt is missing."""
        self._add_to_receipt("programs", name)

    def add_editable_file(self, name: str, text: str, purpose: str) -> None:
        """Stage `text` for `name`, unless the user has edited that file."""
        if self._read_original(name) != text and self._is_user_modified(name):
            self.messages.append(f"Kept your own {self.get_path(name)}; remove it to get ours.")
            return
        self._staged_files[name] = (text, purpose)
        # Old digests are retained: the process may be killed between writing the receipt and the file.
        self._add_to_receipt("texts", _hash_text(text))
        self._add_to_receipt("text_files", name)

    def install(self) -> list[HostFileChange]:
        for name, (file, purpose) in self._configs.items():
            if file.text != (self._originals[name] or ""):
                self._staged_files[name] = (file.text, purpose)
        for name in self._staged_files:
            self._record_new_paths(name)
        self._staged_files = {_RECEIPT: (json.dumps(self._receipt, indent=1) + "\n", ""), **self._staged_files}
        return self._write_files()

    def uninstall(self) -> list[HostFileChange]:
        """Revert the installation. Configuration files are written first, so none refers to a deleted file."""
        for name in self._receipt["additions"]:
            self.edit_config(name).revert_additions()
        for name, (file, _purpose) in self._configs.items():
            if file.is_blank and name in self._receipt["created"]:
                self._staged_files[name] = (None, "")
            elif self._originals[name] is not None:
                self._staged_files[name] = (file.text, "")
        for name in self._receipt["text_files"]:
            if self._is_user_modified(name):
                self.messages.append(f"Kept {self.get_path(name)}, which you have edited.")
            else:
                self._staged_files[name] = (None, "")
        for name in (*self._receipt["programs"], LAUNCHER, _RECEIPT):
            self._read_original(name)
            self._staged_files[name] = (None, "")
        changes = self._write_files()
        directories = map(self.get_path, (INSTALL_DIRECTORY, *self._receipt["folders"]))
        for directory in sorted(directories, reverse=True):
            with suppress(OSError):  # not empty
                os.rmdir(directory)
        return changes

    def _write_files(self) -> list[HostFileChange]:
        changed_names = [name for name, (text, _purpose) in self._staged_files.items() if text != self._originals[name]]
        for name in changed_names:
            self._check_writable(name)
        changes = []
        for name in changed_names:
            text, purpose = self._staged_files[name]
            path = self.get_path(name)
            if text is None:
                os.unlink(path)
            else:
                os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
                mode = 0o700 if text.startswith("#!") else 0o600
                files.replace_file(path, text.encode(errors="surrogateescape"), mode=mode)
            action = "created" if self._originals[name] is None else "changed"
            if name != _RECEIPT:
                changes.append(HostFileChange("removed" if text is None else action, path, purpose))
        return changes

    def _check_writable(self, name: str) -> None:
        path = self.get_path(name)
        if _read_optional_text(path) != self._originals[name]:
            message = _("another program has just changed '{path}'").format(path=path)
            raise ProjectsError(message, hint=_("run the command again"))
        paths = filter(os.path.exists, (path, os.path.dirname(os.path.realpath(path))))
        if not all(os.access(target, os.W_OK) for target in paths):
            raise ProjectsError(
                _("'{path}' is read-only").format(path=path),
                hint=_("make it writable and run the command again; nothing was changed"),
            )

    def _read_original(self, name: str) -> str | None:
        if name not in self._originals:
            self._originals[name] = _read_optional_text(self.get_path(name))
        return self._originals[name]

    def _is_user_modified(self, name: str) -> bool:
        text = self._read_original(name)
        return text is not None and _hash_text(text) not in self._receipt["texts"]

    def _add_to_receipt(self, key: str, value: str) -> None:
        if value not in self._receipt[key]:
            self._receipt[key].append(value)

    def _record_new_paths(self, name: str) -> None:
        path = self.get_path(name)
        if not os.path.lexists(path):
            self._add_to_receipt("created", name)
        while not os.path.lexists(path := os.path.dirname(path)):
            self._add_to_receipt("folders", os.path.relpath(path, self.directory))

    def _read_receipt(self) -> dict[str, Any]:
        list_keys = ("created", "folders", "programs", "text_files", "texts")
        defaults: dict[str, Any] = {"additions": {}, **{key: [] for key in list_keys}}
        try:
            return {**defaults, **json.loads(self._read_original(_RECEIPT) or "{}")}
        except ValueError, TypeError:
            raise ProjectsError(
                _("'{path}' is corrupt").format(path=self.get_path(_RECEIPT)),
                hint=_("remove it, and run 'git projects agent install' for this host again"),
            ) from None


def read_agent_template(name: str) -> str:
    return files.read_resource(f"hooks/agents/{name}")


def _read_optional_text(path: str) -> str | None:
    try:
        return files.read_file(path, _MAX_FILE_BYTES).decode(errors="surrogateescape")
    except FileNotFoundError:
        return None


def _hash_text(text: str) -> str:
    return sha256(text.encode(errors="surrogateescape")).hexdigest()
