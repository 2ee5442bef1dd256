"""Plans are kept for reuse, up to a total size."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Protocol


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


class PlanCache[Plan: Sized]:
    """Drops the least recently used plans once they pass `max_bytes` or `max_count`.

    It takes no lock, which a `fork` could leave held. Every step is one atomic operation on the
    dictionary, and the worst that a race does is to have a plan made twice.
    """

    def __init__(self, max_bytes: int, max_count: int) -> None:
        self._max_bytes = max_bytes
        self._max_count = max_count
        self._plans: OrderedDict[Hashable, tuple[Plan, int]] = OrderedDict()

    def get(self, key: Hashable) -> Plan | None:
        try:
            self._plans.move_to_end(key)
            return self._plans[key][0]
        except KeyError:
            return None

    def add(self, key: Hashable, plan: Plan) -> Plan:
        if plan.nbytes <= self._max_bytes:
            self._plans[key] = plan, plan.nbytes
            while len(self._plans) > self._max_count or self.nbytes > self._max_bytes:
                self._plans.popitem(last=False)
        return plan

    @property
    def nbytes(self) -> int:
        return sum(size for _, size in list(self._plans.values()))
