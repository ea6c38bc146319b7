"""Which area a review turns to next: mostly those whose schedules reach the changed code."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pgtla.postgres.source.footprints import Line

LEAST_SCHEDULES = 10
_LEAST_LONG_SCHEDULES, _LONG_SECONDS = 3, 40  # in all
_UNREACHED = 0.02  # of its share, for an area that has not entered a changed function
_ENTERED = 0.15  # for one that has, and has run no changed line
_LOOK_SECONDS = 8  # about what it takes to start an area
_FOR_LOOKS = 0.25  # of the time, once an area is known to reach the patch


def is_tested(schedules: int, seconds: float) -> bool:
    """Whether an area has run more than a handful of schedules, or a few long ones."""
    are_long = schedules >= _LEAST_LONG_SCHEDULES and seconds >= _LONG_SECONDS
    return schedules >= LEAST_SCHEDULES or are_long


@dataclass
class _Record:
    seconds: float = 0.0
    schedules: int = 0
    has_entered: bool = False  # a changed function
    changed: set[Line] = field(default_factory=set)  # the changed lines that it has run

    @property
    def is_tested(self) -> bool:
        return is_tested(self.schedules, self.seconds)


class Attention:
    """Without `changed` lines to aim at, the areas keep their shares. Call it under a lock."""

    def __init__(
        self, shares: Mapping[str, float], touched: Collection[str], changed: Collection[Line]
    ) -> None:
        self._shares, self._touched, self._changed = shares, touched, frozenset(changed)
        self._records = {area: _Record() for area in shares}

    def saw(self, area: str, lines: Collection[Line]) -> None:
        """The lines of the changed functions that a schedule or a known fault has run."""
        record = self._records[area]
        record.has_entered |= bool(lines)
        record.changed |= self._changed.intersection(lines)

    def charge(self, area: str, seconds: float, schedules: int = 0) -> None:
        self._records[area].seconds += seconds
        self._records[area].schedules += schedules

    def may_differ(self, area: str) -> bool:
        """Whether the two servers may behave differently in the area, as far as is known."""
        return not self._changed or self._records[area].has_entered

    def order(self) -> list[str]:
        """Those due for a first look, from the likeliest, and then the furthest behind."""

        def rank(area: str) -> tuple[bool, bool, float]:
            return self._waits(area), self._records[area].seconds > 0, self._lead(area)

        return sorted(self._shares, key=rank)

    def _lead(self, area: str) -> float:
        record, share = self._records[area], self._shares[area]
        if self._changed and area in self._touched and not record.is_tested:  # "Clean" needs it.
            share = max(self._shares.values())
        return (record.seconds + 1) / share / self._promise(area)

    def _promise(self, area: str) -> float:
        record = self._records[area]
        if record.changed:
            reached = set().union(*(each.changed for each in self._records.values()))
            return _ENTERED + len(record.changed) / len(reached)
        if not self._changed or not record.is_tested:
            return 1
        return _ENTERED if record.has_entered else _UNREACHED

    def _waits(self, area: str) -> bool:
        """An area that nothing points to is started only as the time allows."""
        if self._records[area].seconds or self._is_likely(area):
            return False
        records = self._records.items()
        looks = sum(each.seconds for name, each in records if not self._is_likely(name))
        spent = sum(each.seconds for _, each in records)
        is_reached = any(each.changed for _, each in records)
        is_pending = any(not each.is_tested for name, each in records if self._is_likely(name))
        if is_reached and is_pending:
            return True
        return (is_reached or is_pending) and looks + _LOOK_SECONDS > _FOR_LOOKS * spent

    def _is_likely(self, area: str) -> bool:
        return area in self._touched or self.may_differ(area)
