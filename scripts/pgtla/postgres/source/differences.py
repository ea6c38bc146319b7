"""Rewriting a statement, so that gcov tells whether a patch's change of it ever mattered."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pgtla.postgres.source.statements import Form, Statement
from pgtla.postgres.source.trees import Tree

_STORE = re.compile(r"(\w+(?: (?:- >|\.) \w+| \[ \w+ \])*) (?:[|&] )?= (?!=)[^{]*;")
_COMPARISON = re.compile(
    r"""(?:(?<=\bTransactionId)|(?<=\bFullTransactionId))(?:Equals|(?:Precedes|Follows)(?:OrEquals)?)\b
      | (?<![-<>]\ )(?:[<>=!]\ =|[<>])(?!\ [<>])""",
    re.VERBOSE,
)
_EFFECT = re.compile(r"\w \(|\+\+|--|=|\?")
_GAP = r"(?:\s|/\*(?:(?!\*/)(?s:.))*\*/)*"
_MARK = '__asm__ volatile("");'  # It gives a branch of its own, which gcov counts.


class Rewrite(NamedTuple):
    line: int
    words: Sequence[str]
    text: str  # in their place


def stored_to(statement: Statement) -> list[str]:
    """The names in the target of an assignment that is on one line."""
    store = _STORE.fullmatch(" ".join(statement.words))
    if not store or statement.form is not Form.PLAIN or statement.lines[1:]:
        return []
    return re.findall(r"(?<!\[ )\b\w+", store[1])


def of_store(statement: Statement) -> Rewrite:
    """The line's last branch is taken if the value changes. The comma lets a bit field pass."""
    words = statement.words
    target = f"((void) 0, {''.join(words[: words.index('=')]).rstrip('|&')})"
    differs = "__builtin_memcmp(&pgtla_was, &pgtla_is, sizeof pgtla_is)"
    after = f"{{ __auto_type pgtla_is = {target}; if ({differs}) {_MARK} }}"
    return Rewrite(statement.lines[0], words, f"{{ __auto_type pgtla_was = {target}; \0 {after} }}")


def of_comparison(statement: Statement, at: int, new: Sequence[str]) -> Rewrite | None:
    """If `new` compares the same things as that operand does, in another way.

    A branch before the operand's own is then taken if the two disagree.
    """
    old = statement.operands[at]
    one, other = (_COMPARISON.sub("@", " ".join(words)) for words in (old, new))
    is_whole = statement.form is not Form.PLAIN and one.count(",") == one.count("Id@")
    is_plain = is_whole and one.count("@") == 1 and not _EFFECT.search(one)
    if one != other or list(new) == old or not is_plain:
        return None
    for line in statement.lines:
        words = [token.text for token in statement.tokens if token.line == line]
        if f" {' '.join(words)} ".count(f" {' '.join(old)} ") == 1:
            text = re.sub(r"(?<=[-<>=!]) (?=[<>=])|(?<=\d) (?=\.)|(?<=\.) ", "", " ".join(new))
            probe = f"int pgtla_was = (\0); if (pgtla_was != ({text})) {_MARK} pgtla_was;"
            return Rewrite(line, old, f"({{ {probe} }})")
    return None


def of_values(statement: Statement, one: str, other: str) -> Rewrite:
    """The statement's first branch is taken if two values, given as words, differ before it."""
    one, other = ("".join(each.split()) for each in (one, other))
    copies = f"__auto_type pgtla_a = ((void) 0, {one}); __auto_type pgtla_b = ((void) 0, {other});"
    size = "sizeof pgtla_a < sizeof pgtla_b ? sizeof pgtla_a : sizeof pgtla_b"
    probe = f"{copies} if (__builtin_memcmp(&pgtla_a, &pgtla_b, {size})) {_MARK}"
    return Rewrite(statement.lines[0], statement.words, f"{{ {{ {probe} }} \0 }}")


def rewritten(tree: Tree, rewrites: Iterable[tuple[str, Rewrite]]) -> Tree:
    """Line numbers stay as they are. A NUL in a rewrite's text stands for what it replaces."""
    for path, (number, words, text) in rewrites:
        *before, rest = tree.read(path).split(b"\n", number - 1)
        pattern = r"(.*?)(?<![\w.>])(" + _GAP.join(map(re.escape, words)) + r")(?!\w)"
        if found := re.match(pattern.encode(errors="surrogateescape"), rest):
            new = text.encode(errors="surrogateescape").replace(b"\0", found[2])
            lines = [*before, found[1] + new + rest[found.end() :]]
            tree = tree.with_file(path, b"\n".join(lines))
    return tree
