"""What a statement means in PostgreSQL: whether it has an effect, and what protects it."""

import itertools
import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from pgtla.postgres.source.statements import Form, Statement

_REPORT = re.compile(r"(?:elog|ereport) \( ([^,]*) ,")
_ERRCODE = re.compile(r"ERRCODE_\w+|errcode_for_\w+")
_ERROR = r"(?:ERROR|FATAL|PANIC)"
_LOG = re.compile(
    r"(?:elog|ereport|debug_elog\d) \( (?:DEBUG\d|LOG) ,|StaticAssert|\( void \) \w+ ;"
)
_CANNOT_HAPPEN = re.compile(
    rf"elog \( {_ERROR} ,|ereport \( {_ERROR} , (?!.*errcode).*errmsg_internal"
    r"|pg_unreachable|Assert \( (?:false|0) \)"
)
_RAISES = re.compile(rf"(?:elog|ereport) \( {_ERROR} ,|PG_RE_THROW")
_MODES = (
    *("AccessShareLock", "RowShareLock", "RowExclusiveLock", "ShareUpdateExclusiveLock"),
    *("ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock"),
)
# ShareLock does not conflict with itself, so it does not include the two before it.
_WEAKER_MODES = {mode: _MODES[:at] for at, mode in enumerate(_MODES)} | {"ShareLock": _MODES[:2]}


class Hazard(StrEnum):
    """What a protection is against."""

    RACE = "race"
    INTERRUPT = "interrupt"
    POWER_LOSS = "power loss"


class Protection(NamedTuple):
    hazard: Hazard
    name: str

    @property
    def lock(self) -> "Protection":
        """Without its mode."""
        return self._replace(name=self.name.split(" in ")[0])

    @property
    def is_mode(self) -> bool:
        return self != self.lock

    def includes(self, other: "Protection") -> bool:
        """Whether this mode of a lock keeps out all that the other mode does."""
        mine, theirs = (each.name.rpartition(" in ")[2] for each in (self, other))
        return self.lock == other.lock and theirs in _WEAKER_MODES.get(mine, ())


_ARGUMENT = r"\( (?P<name>[^,;]*?) [,)]"
# What takes each protection, what gives it up, and what it is called. A barrier or a flush is
# never given up: it orders all that follows.
_PROTECTIONS = [
    (hazard, re.compile(takes), re.compile(gives_up or "$^"), called)
    for hazard, takes, gives_up, called in (
        (
            Hazard.RACE,
            rf"\b(?:LWLock(?:Conditional)?Acquire\w*|SpinLockAcquire) {_ARGUMENT}",
            rf"\b(?:LWLockRelease|SpinLockRelease) {_ARGUMENT}",
            "{}",
        ),
        (
            Hazard.RACE,
            rf"\b(?:Conditional)?Lock(?:Buf|Rel|Page|Tuple|Shared|Database|Acquire)\w* {_ARGUMENT}"
            r"(?!.*_UNLOCK)",
            rf"\b(?:Unlock\w+|LockRelease|LockBuffer(?=.*_UNLOCK)) {_ARGUMENT}",
            "the lock on {}",
        ),
        *(
            (Hazard.RACE, rf"Flags \| = .*{flag}", rf"Flags & = ~ .*{flag}", "DELAY_CHKPT_{}")
            for each in ("START", "COMPLETE", "IN_COMMIT")
            for flag in [f"DELAY_CHKPT_(?P<name>{each})"]
        ),
        (Hazard.RACE, r"\b(?P<name>pg_\w+_barrier|pg_atomic_\w+_membarrier\w*) \(", "", "{}"),
        (
            Hazard.INTERRUPT,
            r"START_(?P<name>CRIT_SECTION)",
            r"END_(?P<name>CRIT_SECTION)",
            "START_{}",
        ),
        (Hazard.INTERRUPT, r"HOLD_(?P<name>\w*INTERRUPTS)", r"RESUME_(?P<name>\w+)", "HOLD_{}"),
        (
            Hazard.POWER_LOSS,
            r"\b(?P<name>(?:XLogFlush|UpdateMinRecoveryPoint|\w*f(?:data)?sync\w*|durable_\w+|FileSync"
            r"|smgr\w*sync\w*|register_dirty_segment|RegisterSyncRequest|Flush\w*Buffers?"
            r"|SimpleLruWriteAll|ReplicationSlotSave|SaveSlotToPath|UpdateControlFile)"
            r" \( [^,)]*)",
            "",
            "{})",
        ),
    )
]
_MODE = re.compile(r"\w*(?:EXCLUSIVE|Exclusive|Share\w*Lock)\w*")

Held = frozenset[tuple[Protection, bool]]  # True for one that is held on every path


def _text(statement: Statement) -> str:
    return " ".join(statement.words)


def gist(statement: Statement) -> list[str]:
    """Its words, less a message's wording and what only tells where a function is visible."""
    if report := _REPORT.match(text := _text(statement)):
        return ["ereport", report[1], *_ERRCODE.findall(text)]
    if statement.form is Form.HEAD:
        return [word for word in statement.words if word not in ("static", "inline")]
    if statement.form is Form.IF and len(statement.operands) == 1:
        return ["if", *unbracketed(statement.operands[0])]
    return statement.words


def unbracketed(words: list[str]) -> list[str]:
    """Without parentheses around the whole."""
    depths = itertools.accumulate((word == "(") - (word == ")") for word in words[:-1])
    return unbracketed(words[1:-1]) if words[:1] == ["("] and all(depths) else words


def has_conditions(statement: Statement) -> bool:
    """Other than those that choose a message's words, or that an assertion makes."""
    is_report = bool(_REPORT.match(_text(statement)))
    return bool(statement.operands) and not (is_report or is_assertion(statement))


def is_assertion(statement: Statement) -> bool:
    return statement.tokens[0].text.startswith("Assert") and statement.form is Form.PLAIN


def is_log(statement: Statement) -> bool:
    return bool(_LOG.match(_text(statement)))


def is_inert(block: Sequence[Statement]) -> bool:
    """Whether it only logs and asserts."""
    statements = (nested for each in block for nested in each.walk())
    return all(is_log(each) or is_assertion(each) for each in statements)


def is_dead_end(block: Sequence[Statement]) -> bool:
    """Whether it goes straight to an error that cannot happen."""
    for each in block:
        if _CANNOT_HAPPEN.match(_text(each)):
            return True
        if each.is_jump or each.form not in (Form.PLAIN, Form.LABEL):
            break
    return False


def cannot_happen(statement: Statement) -> bool:
    """Whether it is such an error, follows one, or is in a branch that goes straight to one."""
    if not (parent := statement.parent):
        return False
    block = statement.block
    at = block.index(statement)
    start = max((n for n in range(at + 1) if block[n].form is Form.LABEL), default=0)
    is_branch = parent.form in (Form.IF, Form.SWITCH)
    is_after = any(_CANNOT_HAPPEN.match(_text(each)) for each in block[start : at + 1])
    return is_after or (is_branch and is_dead_end(block[start:])) or cannot_happen(parent)


def taken_by(statement: Statement) -> set[Protection]:
    """A strong mode of a lock is a protection of its own."""
    text, taken = _text(statement), set()
    for hazard, takes, _, called in _PROTECTIONS if not is_assertion(statement) else ():
        if statement.form is not Form.HEAD and (found := takes.search(text)):
            name = called.format(found["name"].replace(" ", "").lstrip("&"))
            modes = (f"{name} in {mode}" for mode in _MODE.findall(text, found.end()))
            taken |= {Protection(hazard, each) for each in (name, *modes)}
    return taken


def _given_up_by(statement: Statement) -> set[str]:
    found = ((gives_up.search(_text(statement)), called) for *_, gives_up, called in _PROTECTIONS)
    return {called.format(m["name"].replace(" ", "").lstrip("&")) for m, called in found if m}


def is_synchronization(statement: Statement) -> bool:
    return bool(taken_by(statement) or _given_up_by(statement))


def protections(head: Statement) -> dict[Statement, Held]:
    """What the function itself holds as each of its statements begins."""
    held_at: dict[Statement, Held] = {}

    def after(block: Iterable[Statement], entry: Held) -> Held | None:
        """None if the block's end is not reached."""
        held: Held | None = entry
        for each in block:
            held = held_at[each] = entry if held is None else held
            gone = _given_up_by(each)
            held = frozenset(pair for pair in held if pair[0].lock.name not in gone)
            held |= {(taken, always) for taken in taken_by(each) for always in (True, False)}
            if each.is_jump or _RAISES.match(_text(each)):
                held = None
            elif each.body or each.otherwise:
                held = _joined(after(each.body, held), after(each.otherwise, held))
        return held

    after([head], frozenset())
    return held_at


def _joined(one: Held | None, other: Held | None) -> Held | None:
    if one is None or other is None:
        return other if one is None else one
    return one & other | {(each, always) for each, always in one | other if not always}
