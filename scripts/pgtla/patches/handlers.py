"""The calls that a patch puts into a signal handler, which can interrupt any instruction."""

import re
from collections.abc import Iterable, Iterator

from pgtla.patches.edits import Edits
from pgtla.patches.effects import is_assertion
from pgtla.patches.patch import Patch
from pgtla.postgres.source.statements import Statement

_CALL = re.compile(r"(\w+) \(")
_SAFE = {"if", "while", "for", "switch", "return", "sizeof", "SetLatch", "kill", "_exit"}


def new_calls_in_handlers(patch: Patch, edits: Edits) -> Iterator[Statement]:
    """A call that has lost a guard counts as new."""
    for statement, function in edits.new.items():
        gained, partner = _calls(statement.words), edits.partner.get(statement)
        if partner and len(partner.guards) <= len(statement.guards):
            gained -= _calls(edits.words(partner, partner.words))
        is_call = gained and statement.parent and not is_assertion(statement)
        if (
            is_call
            and not _dispatches(statement)
            and _is_handler(patch, function.name, statement.head)
        ):
            yield statement


def _calls(words: Iterable[str]) -> set[str]:
    return set(_CALL.findall(" ".join(words))) - _SAFE


def _dispatches(statement: Statement) -> bool:
    """What SIGUSR1's handler calls for one of its reasons counts as a handler itself."""
    return any(each and "CheckProcSignal" in each.words for each in (statement, statement.parent))


def _is_handler(patch: Patch, name: str, head: Statement) -> bool:
    """Or a function without parameters that a time-out or SIGUSR1's handler calls."""
    if head.words[-3:] != ["(", "void", ")"]:
        return "SIGNAL_ARGS" in head.words
    calls = rf"RegisterTimeout\(\w+,\s*{name}\)|CheckProcSignal\(\w+\)\)\s*{name}\("
    sources = map(patch.after.read, patch.after.c_files_with(name))
    return any(re.search(calls.encode(), source) for source in sources)
