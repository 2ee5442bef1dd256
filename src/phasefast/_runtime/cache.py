"""Plans are kept for reuse, up to a total size."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


@dataclass(slots=True)
class _Entry[Plan]:
    plan: Plan
    nbytes: int
    last_use: int


class PlanCache[Plan: Sized]:
    """Drops the least recently used plans once they pass `max_bytes` or `max_count`.

    It takes no lock, which a `fork` could leave held. Every step is one operation on a dictionary,
    which is atomic with or without the GIL. The worst that a race does is to make a plan twice.
    """

    def __init__(self, max_bytes: int, max_count: int) -> None:
        self._max_bytes = max_bytes
        self._max_count = max_count
        self._entries: dict[Hashable, _Entry[Plan]] = {}
        self._uses = itertools.count()

    def get(self, key: Hashable) -> Plan | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        entry.last_use = next(self._uses)
        return entry.plan

    def add(self, key: Hashable, plan: Plan) -> Plan:
        if plan.nbytes <= self._max_bytes:
            self._entries[key] = _Entry(plan, plan.nbytes, next(self._uses))
            nbytes = 0
            by_age = sorted(self._entries.copy().items(), key=lambda item: -item[1].last_use)
            for count, (older, entry) in enumerate(by_age, 1):
                nbytes += entry.nbytes
                if count > self._max_count or nbytes > self._max_bytes:
                    self._entries.pop(older, None)
        return plan

    @property
    def nbytes(self) -> int:
        return sum(entry.nbytes for entry in self._entries.copy().values())
