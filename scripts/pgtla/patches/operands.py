"""A statement in which a patch puts one plain value in the place of another."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pgtla.patches.edits import Edits
from pgtla.postgres.source.statements import Form, Statement

_PATH = re.compile(r"\w+(?: (?:- >|\.) \w+)*")
_LITERAL = re.compile(r"true|false|NULL|\d+")
_SEPARATOR = re.compile(r"(?:^| )([(),;=]|return)(?= |$)")
_CHANGES = r"(?:[-+|&]? ?= (?!=)|\+ ?\+|- ?-)"
# These do not evaluate their arguments, or leave a brace open.
_UNFIT = re.compile(r"sizeof|offsetof|lengthof|typeof|PG_\w*ENSURE_ERROR_CLEANUP")


class Swap(NamedTuple):
    """`statement` has `own`, and its server can also evaluate the other server's `foreign`."""

    statement: Statement
    own: str
    foreign: str


def swap(edits: Edits, old: Statement, new: Statement) -> Swap | None:
    """For the base if it can, and otherwise for the patched server."""
    if old.form is not Form.PLAIN or old.is_declaration or new.is_declaration:
        return None
    olds, renamed, news = map(_pieces, (old.words, edits.words(old, old.words), new.words))
    if len(olds) != len(news) or old.operands or new.operands:
        return None
    if any(map(_UNFIT.fullmatch, (*old.words, *new.words))):
        return None
    differing = [at for at in range(len(news)) if renamed[at] != news[at]]
    for at in (at for at in differing if _is_value(olds, at) and _is_value(news, at)):
        if not (_LITERAL.fullmatch(olds[at]) and _LITERAL.fullmatch(news[at])):
            for each in Swap(old, olds[at], news[at]), Swap(new, news[at], olds[at]):
                if _can_be_evaluated(edits, each):
                    return each
    return None


def _pieces(words: Sequence[str]) -> list[str]:
    """What stands between separators, and at odd places the separators."""
    return [each.strip() for each in _SEPARATOR.split(" ".join(words))]


def _is_value(pieces: Sequence[str], at: int) -> bool:
    """Whether it is a whole argument of a call, or all that is assigned or returned."""
    if at % 2 or not 0 < at < len(pieces) - 1 or not _PATH.fullmatch(pieces[at]):
        return False
    if pieces[at + 1] == ";":
        return pieces[at - 1] in ("=", "return")
    is_argument = pieces[at - 1] == "," or (pieces[at - 1] == "(" and pieces[at - 2][-1:].isalnum())
    return is_argument and pieces[at + 1] in ",)"


def _can_be_evaluated(edits: Edits, swap: Swap) -> bool:
    """Both must compile there, and `foreign` must follow no pointer that `own` does not."""
    pointer = swap.foreign.rpartition(" - > ")[0]
    if pointer and not swap.own.startswith(f"{pointer} - > "):
        return False
    known = {name: each for each in _declarations(swap.statement) for name in _declared(each)}
    for root, *fields in (each.split() for each in (swap.own, swap.foreign)):
        if not (root in known or (_LITERAL.fullmatch(root) and not fields)):
            return False
    root, *fields = swap.foreign.split()
    if fields and (edits.changes_types or edits.renamed_words & set(fields)):
        return False
    if fields and edits.is_changed(known[root]):
        return False
    return not _is_set_elsewhere(edits, swap.statement, root)


def _is_set_elsewhere(edits: Edits, statement: Statement, variable: str) -> bool:
    """Whether only the other server gives the variable the value that it uses."""
    changed = filter(edits.is_changed, edits.partner[statement].head.walk())
    sets = re.compile(rf"(?<![.>] )\b{variable}(?: (?:- >|\.) \w+)* {_CHANGES}|& {variable}\b")
    return any(sets.search(" ".join(each.words)) for each in changed)


def _declarations(statement: Statement) -> Iterator[Statement]:
    """The function's head, and those that are in scope and under no #if."""
    head = statement.head
    yield head
    for each in itertools.takewhile(lambda each: each is not statement, head.walk()):
        is_open = each.braces == statement.braces[: len(each.braces)]
        if each.is_declaration and is_open and not each.directives:
            yield each


def _declared(statement: Statement) -> list[str]:
    text = " ".join(statement.words)
    if statement.form is Form.HEAD:
        return re.findall(r"[\w*] (\w+) [,)]", text)
    return re.findall(r"(\w+) [=;,]", text)[:1] if "[" not in text.partition("=")[0] else []
