"""The code that a patch takes out of a lock, a critical section or another protection."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pgtla.patches import effects
from pgtla.patches.edits import Edits
from pgtla.patches.effects import Hazard, Protection
from pgtla.patches.marks import Function
from pgtla.postgres.source.statements import Form, Statement

_FIELD = re.compile(r"\w+(?: \. \w+)* - > \w+(?: (?:- >|\.) \w+)*")


class Window(NamedTuple):
    function: Function
    lost: Protection
    statements: Sequence[Statement]  # of the patched function


def windows(edits: Edits) -> Iterator[Window]:
    for head, function in edits.new.items():
        if not head.parent and (old_head := edits.partner.get(head)):
            exposed = _Exposure(edits, old_head, head).by_protection()
            for lost, statements in exposed.items():
                if not (lost.is_mode and lost.lock in exposed):
                    yield Window(function, lost, statements)


class _Exposure:
    """Of one function, before and after."""

    def __init__(self, edits: Edits, old_head: Statement, head: Statement) -> None:
        self._edits = edits
        self._had, self._has = effects.protections(old_head), effects.protections(head)
        self._olds, self._news = list(old_head.walk()), list(head.walk())
        self._carried = [e for e in self._olds if e in edits.carried and _does_something(e)]

    def by_protection(self) -> dict[Protection, list[Statement]]:
        edits = self._edits
        exposed: dict[Protection, list[Statement]] = {}
        carried = {protection for each in edits.carried for protection in effects.taken_by(each)}
        for new in filter(_does_something, self._news):
            lost = {each for old in self._forerunners(new) for each in self._lost(old, new)}
            for protection in sorted(lost - carried):
                exposed.setdefault(protection, []).append(new)
        for new in self._news:
            for condition in self._lost_conditions(new):
                exposed.setdefault(condition, []).append(new)
        added = filter(edits.is_changed, edits.new)
        elsewhere = {protection for each in added for protection in effects.taken_by(each)}
        for old in filter(edits.is_changed, self._olds):
            if not effects.cannot_happen(old):
                taken = {self._renamed(old, each) for each in effects.taken_by(old)}
                for protection in sorted(taken - elsewhere):
                    if not any(each.includes(protection) for each in elsewhere):
                        exposed.setdefault(protection, self._in_place_of(old))
        return exposed

    def _lost_conditions(self, new: Statement) -> Iterator[Protection]:
        """An if that kept it from locking shared memory, which may be another process's by then."""
        old = self._edits.partner.get(new)
        locks = (each for each in effects.taken_by(new) if each.hazard is Hazard.RACE)
        if old in self._had and any(locks) and len(new.guards) < len(old.guards):
            kept = {(self._edits.partner.get(guard), way) for guard, way in new.guards}
            for guard, way in old.guards:
                if guard.form is Form.IF and (guard, way) not in kept:
                    place = f"the {'if' if way else 'else'} of the base's line {guard.lines[0]}"
                    yield Protection(Hazard.RACE, place)

    def _forerunners(self, new: Statement) -> Iterator[Statement]:
        """What it was, what its callee has taken over, and whose use of a field it takes over."""
        for old in self._carried:
            if self._edits.new[self._edits.partner[old]].name in new.words:
                yield old
        if (partner := self._edits.partner.get(new)) in self._had:
            yield partner
        for field in self._fields(new) - self._fields(partner):
            changed = filter(_does_something, filter(self._edits.is_changed, self._news))
            users = [each for each in changed if field in self._fields(each)]
            for old in filter(_does_something, self._olds):
                is_given_up = field in self._fields(old) - self._fields(
                    self._edits.partner.get(old)
                )
                if is_given_up and all(self._lost(old, each) for each in users):
                    yield old

    def _fields(self, statement: Statement | None) -> set[str]:
        """Those that it reaches through a pointer."""
        words = self._edits.words(statement, statement.words) if statement else ()
        return set(_FIELD.findall(" ".join(words)))

    def _lost(self, old: Statement, new: Statement) -> set[Protection]:
        held = {(self._renamed(old, each), always) for each, always in self._had[old]}
        return {
            each
            for each, always in held - self._has[new]
            if not any(now.includes(each) and always == sure for now, sure in self._has[new])
        }

    def _renamed(self, old: Statement, protection: Protection) -> Protection:
        words = self._edits.words(old, re.split(r"(\W+)", protection.name))
        return protection._replace(name="".join(words))

    def _in_place_of(self, old: Statement) -> list[Statement]:
        """From the kept statement before it to the one after it, but for the first if it can."""
        news, partner = self._news, self._edits.partner
        kept = [news.index(p) if (p := partner.get(s)) in news else -1 for s in self._olds]
        at = self._olds.index(old)
        first = next((n for n in reversed(kept[:at]) if n >= 0), 0)
        last = next((n for n in kept[at + 1 :] if n > first), len(news))
        return news[first + 1 : last + 1] or [news[first]]


def _does_something(statement: Statement) -> bool:
    if statement.form is Form.LABEL or statement.words[1:] == [";"]:
        return False
    return not (effects.is_inert([statement]) or effects.is_synchronization(statement))
