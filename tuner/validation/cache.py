"""A cache with a memory budget that threads can share."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Cache:
    """Keeps the values used most recently. Two threads never compute the same value at once."""

    def __init__(self, megabytes: float) -> None:
        self._megabytes = megabytes
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()
        self._in_progress: dict[Hashable, threading.Lock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._megabytes,)  # each process fills its own

    def get(self, key: Hashable, compute: Callable[[], T], *, keep: bool = True) -> T:
        """The value for a key. Without `keep`, one that has to be computed is not stored."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
            turn = self._in_progress.setdefault(key, threading.Lock())
        with turn:
            if (entry := self._entries.get(key)) is not None:
                return entry[0]
            try:
                value = compute()
                if keep:
                    self._store(key, value)
            finally:
                self._in_progress.pop(key, None)
        return value

    def is_busy(self, key: Hashable) -> bool:
        """Whether `get` would have to wait for another thread."""
        return key in self._in_progress

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._bytes = 0

    def _store(self, key: Hashable, value: Any) -> None:
        size, budget = size_of(value), self._megabytes * 2**20
        with self._lock:
            if size <= budget and key not in self._entries:
                self._entries[key] = (value, size)
                self._bytes += size
            while self._bytes > budget:
                self._bytes -= self._entries.popitem(last=False)[1][1]


def size_of(value: Any, depth: int = 4) -> int:
    """Roughly the bytes held by arrays, tables, sparse matrices and fitted steps."""
    if isinstance(value, np.ndarray):
        return value.nbytes + 100
    if hasattr(value, "memory_usage"):  # which would take a millisecond for each fifty columns
        first = value.iloc[:0, :1].to_numpy() if value.ndim == 2 else value.to_numpy()
        return int((4 if first.dtype == np.float32 else 8) * value.size)
    if not depth:
        return 100
    if isinstance(value, tuple | list):
        return sum(size_of(item, depth - 1) for item in value[:100]) * (1 + len(value) // 101)
    if isinstance(value, dict):
        return 100 * len(value)
    return sum(size_of(item, depth - 1) for item in getattr(value, "__dict__", {}).values()) + 50
