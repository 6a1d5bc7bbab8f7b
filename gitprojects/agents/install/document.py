"""The base class for editing configuration text in place, preserving layout and comments."""

from abc import ABC, abstractmethod
from typing import Any

KeyPath = tuple[str | int, ...]


class ConfigDocument(ABC):
    """A configuration file's text. Reading `data` raises ValueError if `text` is malformed."""

    def __init__(self, text: str) -> None:
        self.text = text

    @property
    @abstractmethod
    def data(self) -> Any: ...

    @abstractmethod
    def set_value(self, keys: KeyPath, value: Any) -> None:
        """Set `keys` to `value`. The parent must exist; an index equal to a list's length appends."""

    @abstractmethod
    def remove(self, keys: KeyPath) -> None:
        """Remove the existing value at `keys`, including all lines that `set_value` added for it."""

    def get(self, keys: KeyPath) -> Any:
        """Return the value at `keys`, or None."""
        value = self.data
        for key in keys:
            if isinstance(value, list) and isinstance(key, int):
                value = value[key] if key < len(value) else None
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return value
