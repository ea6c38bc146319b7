"""What must have happened before a patch can be called clean: where its two servers differ."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, cached_property
from typing import NamedTuple

from pgtla.patches import effects
from pgtla.patches.edits import Edits
from pgtla.patches.effects import Hazard
from pgtla.patches.handlers import new_calls_in_handlers
from pgtla.patches.marks import Function
from pgtla.patches.operands import swap
from pgtla.patches.patch import Patch
from pgtla.patches.windows import Window, windows
from pgtla.postgres.source.differences import Rewrite, of_comparison, of_store, of_values, stored_to
from pgtla.postgres.source.functions import definitions
from pgtla.postgres.source.statements import Form, Statement, parse

_QUOTED = 60  # characters
_TOKENS_APART = re.compile(
    r"(?<=[-<>=!|&+]) (?==)|(?<=-) (?=>)|(?<=[(\[.!~]) |(?<=[(,] [&*]) | (?=[)\].,;\[]|\+\+|--)"
)
_CALLS_APART = re.compile(r"(?<=\w)(?<!\bif)(?<!\bwhile)(?<!\bfor) (?=\()| (?=->)|(?<=->) ")


class Need(StrEnum):
    """A report tells of the first that is not met."""

    ENTERED = "entered"  # its function
    RAN = "ran"
    JUDGED = "judged"  # It ran in a schedule that was passed.
    TAKEN = "taken"  # the branch that it guards
    ONE_WAY = "one way"
    OTHER_WAY = "other way"
    STORED = "stored"  # a value that was not there
    DISAGREED = "disagreed"  # with the comparison that the patch puts in its place
    DIFFERED = "differed"  # from the value that the other server has there
    MODELLED = "modelled"  # Runs try few of the ways in which processes meet, so none meets it.
    INTERRUPTED = "interrupted"
    CRASHED = "crashed"


_RUN = (Need.ENTERED, Need.RAN, Need.JUDGED)
_BOTH_WAYS = (Need.ONE_WAY, Need.OTHER_WAY)
_AGAINST = {
    Hazard.RACE: Need.MODELLED,
    Hazard.INTERRUPT: Need.INTERRUPTED,
    Hazard.POWER_LOSS: Need.CRASHED,
}
WINDOW_NEEDS = set(_AGAINST.values())


class Site(NamedTuple):
    """Where to look for evidence. It ran if the first of `lines` that has a count ran."""

    file: str
    lines: Sequence[int]
    before: Sequence[int] = ()  # A jump may have no block of its own, and goes by these.
    operand: tuple[int, int] = (0, 1)  # which of how many conditions in `lines`
    body: "Site | None" = None


@dataclass(frozen=True)
class Demand:
    """It is met if each need is, at any of its sites."""

    is_on_base: bool
    function: Function
    line: int
    last_line: int  # If it is not met, nothing up to this line is worth telling.
    subject: str
    needs: Sequence[Need]
    sites: Sequence[Site]
    function_lines: Sequence[int] = ()
    rewrite: Rewrite | None = None

    @property
    def is_window(self) -> bool:
        """Whether it is for code that has lost a protection."""
        return self.needs[0] in WINDOW_NEEDS


def of_functions(patch: Patch, edits: Edits) -> list[Demand]:
    rules = _Rules(patch, edits)
    demands = [each for statement in (*edits.new, *edits.old) for each in rules.of(statement)]
    demands += map(_of_window, windows(edits))
    demands += map(rules.of_handler_call, new_calls_in_handlers(patch, edits))
    if all(each.subject.startswith("the check") for each in demands):
        # Nothing else tells the servers apart, so they are the same until a new check fails.
        return [
            each if each.is_on_base else replace(each, needs=(*_RUN, Need.TAKEN))
            for each in demands
        ]
    return demands


def _of_window(window: Window) -> Demand:
    lines = sorted({line for each in window.statements for line in each.lines})
    need = _AGAINST[window.lost.hazard]
    site = Site(window.function.file, lines)
    verb = "no longer follows" if need is Need.CRASHED else "is no longer under"
    subject = f"the code {verb} {window.lost.name}"
    return Demand(False, window.function, lines[0], 0, subject, [need], [site])


def of_value(patch: Patch, value: Function, line: int, uses: Sequence[Site]) -> Iterator[Demand]:
    """A macro or a variable must have been used. If it decides something, then both ways."""

    @cache
    def by_line(path: str) -> Mapping[int, Statement]:
        functions = (each for each in definitions(patch.after.read(path)) if each.function)
        statements = (each for function in functions for each in parse(function.tokens).walk())
        return {number: each for each in statements for number in each.lines}

    yield Demand(False, value, line, line, value.name, _RUN, uses)
    users = ((use.file, by_line(use.file).get(use.lines[0])) for use in uses if use.lines)
    deciding = [
        Site(file, user.lines, operand=(at, len(user.operands)))
        for file, user in users
        if user and effects.has_conditions(user) and not _is_check(user)
        for at, operand in enumerate(user.operands)
        if value.name in operand
    ]
    if deciding:
        subject = f"a condition on {value.name}"
        yield Demand(False, value, line, line, subject, _BOTH_WAYS, deciding)


class _Rules:
    def __init__(self, patch: Patch, edits: Edits) -> None:
        self._patch, self._edits = patch, edits

    def of(self, statement: Statement) -> Iterator[Demand]:
        edits = self._edits
        partner, is_old = edits.partner.get(statement), statement in edits.old
        if self._is_exempt(statement):
            return
        if statement in edits.carried:
            if not is_old and statement.parent not in edits.carried:
                yield self._demand(statement)
        elif not partner or statement in edits.altered | edits.reordered | self._renested:
            if effects.has_conditions(statement):
                yield from self._of_condition(statement, partner)
            elif not partner and self._is_lost_store(statement):
                yield replace(self._demand(statement, Need.STORED), rewrite=of_store(statement))
            elif effects.is_assertion(statement):
                yield replace(self._demand(statement), subject=f"the check {_quoted(statement)}")
            elif not (is_old and (partner or self._is_replaced(statement))):
                yield self._demand(statement)
                if partner and statement in edits.altered:
                    yield from self._of_swap(partner, statement)

    def of_handler_call(self, statement: Statement) -> Demand:
        subject = f"{_quoted(statement)} runs in a signal handler"
        return replace(self._demand(statement), subject=subject, needs=[Need.MODELLED])

    def _is_exempt(self, statement: Statement) -> bool:
        """A new assertion is a claim, and must have been tried."""
        if effects.is_log(statement) or effects.cannot_happen(statement):
            return True
        if statement.form is Form.IF and _only_logs(statement) and not _calls(statement):
            return True
        if statement not in self._edits.old:
            return False
        return effects.is_assertion(statement) or self._edits.old[statement] in self._unused

    @cached_property
    def _unused(self) -> set[Function]:
        """The removed functions that nothing called. The catalog calls SQL's."""
        edits, unused = self._edits, set()
        called = {word for each in edits.old if each.parent for word in each.words}
        for head, function in edits.old.items():
            is_removed = not (head.parent or head in edits.partner)
            if is_removed and function.name not in called and "PG_FUNCTION_ARGS" not in head.words:
                files = self._patch.before.c_files_with(function.name)
                parts = (p for path in files for p in definitions(self._patch.before.read(path)))
                users = (
                    p for p in parts if p.function != function.name and (p.function or p.value)
                )
                if not any(function.name in t.text.split() for p in users for t in p.tokens):
                    unused.add(function)
        return unused

    @cached_property
    def _renested(self) -> set[Statement]:
        """The kept conditions that guard other statements than they did, and those statements."""
        edits, found = self._edits, set()
        for new in edits.new:
            if (old := edits.partner.get(new)) and new not in edits.carried:
                had = {(edits.partner[s], way) for s, way in old.guards if s in edits.partner}
                has = {(s, way) for s, way in new.guards if s in edits.partner}
                if had != has and not effects.is_inert([new]):
                    found |= {new, *(guard for guard, _ in had ^ has)}
        return found

    def _of_condition(self, statement: Statement, partner: Statement | None) -> Iterator[Demand]:
        edits, operands = self._edits, statement.operands
        if _is_check(statement):
            if not (partner and statement in edits.old):
                yield replace(self._demand(statement), subject=f"the check {_quoted(statement)}")
            return
        own = [edits.words(statement, each) for each in operands]
        others = [edits.words(partner, each) for each in partner.operands] if partner else []
        if statement in edits.old and len(others) >= len(own):
            # The patched server has a condition in the place of each.
            yield from self._of_comparison(statement, others) if len(others) == len(own) else ()
            return
        is_whole = statement in edits.reordered or statement in self._renested
        novel = [at for at, each in enumerate(own) if is_whole or each not in others]
        if not novel and len(others) <= len(own):  # They are combined in another way.
            novel = list(range(len(own)))
        taken = [Need.TAKEN] * bool(_entry(statement.body))
        is_all_new = not any(each in edits.partner for each in statement.walk())
        if not novel or effects.is_dead_end(statement.otherwise) or (is_all_new and not own[1:]):
            has_ways = not statement.body and not statement.otherwise
            yield self._demand(statement, *(_BOTH_WAYS if has_ways else taken))
            return
        for at in novel:
            demand = self._demand(statement, *taken, *_BOTH_WAYS)
            site = demand.sites[0]._replace(operand=(at, len(own)))
            part = f"{_text(operands[at])} in " * bool(own[1:])
            yield replace(demand, subject=part + demand.subject, sites=[site])

    def _of_comparison(self, old: Statement, others: Sequence[Sequence[str]]) -> Iterator[Demand]:
        """Both outcomes of `<` and of `<=` can come up without the case in which they differ."""
        for at, new in enumerate(others):
            if rewrite := of_comparison(old, at, new):
                demand = self._demand(old, Need.DISAGREED)
                site = demand.sites[0]._replace(operand=(at, len(others) + 1))
                subject = f"{_text(old.operands[at])} and {_text(new)}"
                yield replace(demand, subject=subject, sites=[site], rewrite=rewrite)
                return

    def _of_swap(self, old: Statement, new: Statement) -> Iterator[Demand]:
        """The wrong variable does no harm while it has the right one's value."""
        if found := swap(self._edits, old, new):
            statement, *values = found
            demand = self._demand(statement, Need.DIFFERED)
            subject = " and ".join(_text(each.split()) for each in values)
            site = Site(demand.function.file, statement.lines)
            yield replace(demand, subject=subject, sites=[site], rewrite=of_values(*found))

    def _is_replaced(self, old: Statement) -> bool:
        """Whether a new statement stands where it stood, and so runs when it would have."""
        partner, block = self._edits.partner, old.block
        if old.form is not Form.PLAIN or not old.parent or old.parent not in partner:
            return False
        before = list(itertools.takewhile(lambda each: each is not old, block))
        run = itertools.takewhile(lambda each: each.form is Form.PLAIN, reversed(before))
        last = next((each for each in (*run, *before[-1:]) if each in partner), None)
        if last:
            new_block = partner[last].block
            following = new_block[new_block.index(partner[last]) + 1 :]
        elif all(each.form is Form.PLAIN for each in before):
            parent = partner[old.parent]
            following = parent.body if block is old.parent.body else parent.otherwise
        else:
            return False
        return any(
            each not in partner and not (self._is_exempt(each) or each.is_declaration)
            for each in following[:1]
        )

    def _is_lost_store(self, statement: Statement) -> bool:
        """Whether the patch only drops an assignment to what outlives the function."""
        edits, target = self._edits, stored_to(statement)
        if not target or statement not in edits.old:
            return False
        if not all(guard in edits.partner for guard, _ in statement.guards):
            return False
        head = statement.head
        declared = (each for each in head.walk() if each is head or each.is_declaration)
        if not target[1:] and any(target[0] in each.words for each in declared):
            return False
        name = edits.words(statement, target)[-1]
        added = filter(edits.is_changed, edits.new)
        is_replaced = any(name in each.words for each in added)
        return not is_replaced and name not in edits.undeclared

    def _demand(self, statement: Statement, *more: Need) -> Demand:
        is_old = statement in self._edits.old
        function = (self._edits.old if is_old else self._edits.new)[statement]
        head = statement.head
        site = _site(function.file, statement)
        if entry := statement.body and (_entry(statement.body) or statement.body[0]):
            site = site._replace(body=_site(function.file, entry))
        return Demand(
            is_on_base=is_old,
            function=function,
            line=statement.lines[0],
            last_line=_end_of_run(statement),
            subject=_quoted(statement),
            needs=(*_RUN, *more),
            sites=[site],
            function_lines=range(head.lines[0], head.last_line + 1),
        )


def _is_check(statement: Statement) -> bool:
    """Whether it is an if whose branch cannot happen."""
    return statement.form is Form.IF and effects.is_dead_end(statement.body)


def _only_logs(statement: Statement) -> bool:
    nested = list(statement.walk())[1:]
    return bool(nested) and all(map(effects.is_log, nested))


def _calls(statement: Statement) -> bool:
    """Whether its condition may have an effect."""
    return bool(re.search(r"\w \(|[^=!<>] = [^=]|\+\+|--", " ".join(statement.words[1:])))


def _entry(block: Iterable[Statement]) -> Statement | None:
    """The first statement that is sure to have code."""
    coded = (each for each in block if not each.is_declaration or "=" in each.words)
    return next(
        (each for each in coded if each.form is not Form.LABEL and not effects.is_log(each)), None
    )


def _site(file: str, statement: Statement) -> Site:
    """A statement without code goes by its neighbours under the same #if."""
    if not statement.parent:
        return Site(file, range(statement.lines[0], statement.last_line + 1))
    block = statement.block
    at = block.index(statement)
    if statement.operands:
        return Site(file, statement.lines)
    near = (*block[at:], *reversed(block[:at]))
    lines = [n for each in near if each.directives == statement.directives for n in each.lines]
    before = (block[at - 1] if at else statement.parent).lines
    return Site(file, lines, before if statement.is_jump or statement.form is Form.LABEL else ())


def _end_of_run(statement: Statement) -> int:
    """The last line that can only run after it."""
    block = statement.block
    rest = block[block.index(statement) :]
    ends = (at for at, each in enumerate(rest) if at and each.form is Form.LABEL)
    return statement.last_line if statement.body else rest[next(ends, 0) - 1].last_line


def _quoted(statement: Statement) -> str:
    words = statement.words
    return _text(words[:-1] if words[-1:] == [";"] else words)


def _text(words: Sequence[str]) -> str:
    text = _CALLS_APART.sub("", _TOKENS_APART.sub("", " ".join(words)))
    return f"`{text if len(text) <= _QUOTED else text[: _QUOTED - 3] + '...'}`"
