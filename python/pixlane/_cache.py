"""Keeping things that are costly to make, within a number of bytes."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Cache(dict[Key, Value]):
    """It starts afresh when it is full. That takes no lock, which a forked child could find held."""

    def __init__(self, most_bytes: int) -> None:
        super().__init__()
        self._most_bytes = most_bytes
        self._sizes: dict[Key, int] = {}
        self._total = 0

    def keep(self, key: Key, value: Value, size: int) -> Value:
        self.pop(key, None)
        self._total -= self._sizes.pop(key, 0)
        if size > self._most_bytes:
            return value
        if self._total + size > self._most_bytes:
            self.clear()
            self._sizes.clear()
            self._total = 0
        self[key], self._sizes[key] = value, size
        self._total += size
        return value


def bytes_of_pipeline(text: str) -> int:
    """About what it takes once parsed. A number takes a hundred bytes, and at least two characters."""
    return 1024 + 50 * len(text)
