"""The calls that a patch puts into a signal handler, which can interrupt any instruction."""

import re
from collections.abc import Iterator

from pgtla.patches.edits import Edits
from pgtla.patches.patch import Patch
from pgtla.postgres.source.statements import Statement

_CALL = re.compile(r"(\w+) \(")
_SAFE = {"if", "while", "for", "switch", "return", "sizeof", "Assert", "SetLatch", "kill", "_exit"}
_SIGUSR1 = re.compile(r"Handle\w+Interrupt")  # procsignal_sigusr1_handler calls these.


def new_calls_in_handlers(patch: Patch, edits: Edits) -> Iterator[Statement]:
    for statement, function in edits.new.items():
        is_changed = statement not in edits.partner or statement in edits.altered
        if statement.parent and is_changed:
            gained = _calls(statement) - _calls(edits.partner.get(statement)) - edits.renamed_words
            if gained and _is_handler(patch, function.name, statement.guards[0][0]):
                yield statement


def _calls(statement: Statement | None) -> set[str]:
    return set(_CALL.findall(" ".join(statement.words))) - _SAFE if statement else set()


def _is_handler(patch: Patch, name: str, head: Statement) -> bool:
    if "SIGNAL_ARGS" in head.words or _SIGUSR1.fullmatch(name):
        return True
    if head.words[-3:] != ["(", "void", ")"] or not name.lower().endswith("handler"):
        return False
    registers = re.compile(rf"RegisterTimeout\(\w+,\s*{name}\)".encode())
    return any(registers.search(patch.after.read(path)) for path in patch.after.c_files_with(name))
