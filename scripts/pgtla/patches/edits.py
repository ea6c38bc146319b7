"""A patch as statements that it keeps, alters, moves, adds and removes. Renaming alters nothing."""

import difflib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pgtla.patches.effects import gist
from pgtla.patches.marks import Function
from pgtla.patches.patch import Patch
from pgtla.postgres.source.functions import Definition, definitions
from pgtla.postgres.source.statements import Form, Statement, parse

_ALIKE = 0.5  # A statement with this share of another's words is that one, altered.
_PROTOTYPE = re.compile(r"# include |(?!typedef)[\w *]+ \( (?!\*)[^={]*\) (?:\w+ )*;$")

Key = tuple[str, ...]
_Functions = dict[Function, list[Definition]]


class Edits:
    """Of the given C files. A function that only moves or is renamed is no part of it."""

    def __init__(self, patch: Patch, paths: Iterable[str]) -> None:
        self.old: dict[Statement, Function] = {}  # the statements of the changed functions
        self.new: dict[Statement, Function] = {}
        self.partner: dict[Statement, Statement] = {}  # both ways
        self.altered: set[Statement] = set()
        self.reordered: set[Statement] = set()
        self.carried: set[Statement] = set()  # into a new function, or out of a removed one
        self._keys: dict[Statement, Key] = {}
        self._renamed: dict[Statement, Mapping[str, str]] = {}

        before, after = _functions(patch, paths)
        had, have = (set(_words(itertools.chain(*side.values()))) for side in (before, after))
        self._names = _renamed_everywhere(patch, before, after, had - have, have - had)
        self.renamed_words = {*self._names, *self._names.values()}
        declared = [
            set(_words(part for f in side if not f.name for part in side[f]))
            for side in (before, after)
        ]
        self.undeclared = declared[0] - declared[1]  # such as a field that is removed
        hunks = [hunk for pair in self._pairs(before, after) for hunk in self._compare(*pair)]
        self._find_carried()
        for removed, added in hunks:
            self._join_alike(removed, added)
        outside = [_outside(side, names) for side, names in ((before, self._names), (after, {}))]
        differing = (outside[0] - outside[1]) + (outside[1] - outside[0])
        self.changes_types = any(not value for value, _ in differing)
        in_both = {value for value, _ in outside[0]} & {value for value, _ in outside[1]}
        self.changed_values = {value for value, _ in differing if value and value in in_both}

    def is_changed(self, statement: Statement) -> bool:
        """Whether the patch adds, removes or alters it."""
        return statement not in self.partner or statement in self.altered

    def words(self, statement: Statement, words: Iterable[str]) -> Key:
        """Some of the statement's words, by the names that the patched source has."""
        names = self._renamed.get(statement, {})
        return tuple(names.get(word, word) for word in words)

    def _pairs(
        self, before: _Functions, after: _Functions
    ) -> Iterator[tuple[tuple[Function, Definition] | None, tuple[Function, Definition] | None]]:
        left = {function: parts for function, parts in after.items() if function.name}
        for function, parts in before.items():
            if function.name:
                name = self._names.get(function.name, function.name)
                moved = (each for each in left if each.name == name and each not in before)
                same = Function(function.file, name)
                other = same if same in left else next(moved, same)
                for old, new in itertools.zip_longest(parts, left.pop(other, ())):
                    yield old and (function, old), new and (other, new)
        yield from ((None, (function, part)) for function in left for part in left[function])

    def _compare(
        self, old: tuple[Function, Definition] | None, new: tuple[Function, Definition] | None
    ) -> list[tuple[list[Statement], list[Statement]]]:
        """Joins what is the same, and gives the stretches in which the two differ."""
        if old and new and _words([old[1]]) == _words([new[1]]):
            return []
        olds, news = (list(parse(side[1].tokens).walk()) if side else [] for side in (old, new))
        self._renamed |= dict.fromkeys(olds, self._names | _renamed_locals(olds, news))
        for each in (*olds, *news):
            self._keys[each] = (*each.directives, *self.words(each, gist(each)))
        self.old |= dict.fromkeys(olds, old[0]) if old else {}
        self.new |= dict.fromkeys(news, new[0]) if new else {}

        keys = ([self._keys[each] for each in side] for side in (olds, news))
        hunks = []
        for kind, a, b, c, d in difflib.SequenceMatcher(None, *keys, autojunk=False).get_opcodes():  # type: ignore[call-overload]
            if kind == "equal":
                for pair in zip(olds[a:b], news[c:d], strict=True):
                    self._join(*pair)
            else:
                hunks.append((olds[a:b], news[c:d]))
        self.reordered.update(self._join_equal(olds, news))
        if olds and news and olds[0] not in self.partner:
            self.altered.update(self._join(olds[0], news[0]))
        return hunks

    def _join(self, old: Statement, new: Statement) -> tuple[Statement, Statement]:
        self.partner |= {old: new, new: old}
        return old, new

    def _single(self, statements: Iterable[Statement]) -> list[Statement]:
        return [each for each in statements if each not in self.partner]

    def _whole(self, statement: Statement) -> list[tuple[Key, int, int]]:
        return [(self._keys[s], len(s.body), len(s.otherwise)) for s in statement.walk()]

    def _join_equal(self, olds: Iterable[Statement], news: Iterable[Statement]) -> list[Statement]:
        """Those that are the same with all that is nested in them."""
        joined: list[Statement] = []
        candidates = defaultdict(list)
        for new in self._single(news):
            candidates[tuple(self._whole(new))].append(new)
        for old in self._single(olds):
            for new in candidates[tuple(self._whole(old))]:
                if not any(each in self.partner for each in (*old.walk(), *new.walk())):
                    for pair in zip(old.walk(), new.walk(), strict=True):
                        joined += self._join(*pair)
        return joined

    def _join_alike(self, olds: Sequence[Statement], news: Sequence[Statement]) -> None:
        def likeness(pair: tuple[Statement, Statement]) -> float:
            old, new = pair
            words = ([word for word in self._keys[each] if word not in "(),;->"] for each in pair)
            ratio = difflib.SequenceMatcher(None, next(words), next(words)).ratio()
            return ratio * (old.form is new.form)

        pairs = itertools.product(self._single(olds), self._single(news))
        for share, pair in sorted(((likeness(p), p) for p in pairs), key=lambda each: -each[0]):
            if share >= _ALIKE and len(self._single(pair)) == 2:
                self.altered.update(self._join(*pair))

    def _find_carried(self) -> None:
        olds, news = (self._single(side) for side in (self.old, self.new))
        of_removed, of_added = (
            [each for each in side if each.parent and each.head not in self.partner]
            for side in (olds, news)
        )
        self.carried.update(self._join_equal(olds, of_added), self._join_equal(of_removed, news))


def _functions(patch: Patch, paths: Iterable[str]) -> tuple[_Functions, _Functions]:
    """Before and after. What is outside functions goes by the name ""."""
    sides: tuple[_Functions, _Functions] = {}, {}
    for path in paths:
        for side, content in zip(sides, patch.sides(path), strict=True):
            for each in definitions(content):
                side.setdefault(Function(path, each.function), []).append(each)
    return sides


def _words(parts: Iterable[Definition]) -> list[str]:
    return [word for part in parts for token in part.tokens for word in _split(token.text)]


def _split(token: str) -> list[str]:
    return token.split() if token.startswith("#") else [token]


def _outside(side: _Functions, names: Mapping[str, str]) -> Counter[tuple[str, str]]:
    """The types, macros and variables, each with the name that it gives a value, if any."""
    parts = (part for function in side if not function.name for part in side[function])
    texts = ((part, " ".join(names.get(w, w) for w in _words([part]))) for part in parts)
    return Counter(
        (names.get(part.value, part.value), text)
        for part, text in texts
        if text and not _PROTOTYPE.match(text)
    )


def _replacements(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Words that stand in one another's place."""
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "replace" and b - a == d - c:
            yield from zip(old[a:b], new[c:d], strict=True)


def _one_to_one(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    distinct = {pair for pair in pairs if all(word.isidentifier() for word in pair)}
    uses = Counter(word for pair in distinct for word in pair)
    return {old: new for old, new in distinct if uses[old] == uses[new] == 1}


def _renamed_everywhere(
    patch: Patch, before: _Functions, after: _Functions, lost: set[str], gained: set[str]
) -> dict[str, str]:
    """A name that the files declared and lose, for one that is declared in its place."""
    pairs: list[tuple[str, str]] = []
    for path in {function.file for function in before}:
        old, new = (_declaring(side, path) for side in (before, after))
        for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
            for one, other in zip(old[a:b], new[c:d], strict=False) if kind == "replace" else ():
                pairs += _replacements(one, other)
    names = _one_to_one((old, new) for old, new in pairs if old in lost and new in gained)
    declared_elsewhere = patch.before.words_among(list(names.values()))
    return {old: new for old, new in names.items() if new not in declared_elsewhere}


def _declaring(side: _Functions, path: str) -> list[Key]:
    """The file's definitions, of a function only the head."""
    parts = (part for function in side if function.file == path for part in side[function])
    words = ((part, _words([part])) for part in parts)
    return [tuple(each[: each.index("{")] if part.function else each) for part, each in words]


def _renamed_locals(olds: Sequence[Statement], news: Sequence[Statement]) -> dict[str, str]:
    had, have = ({word for each in side for word in each.words} for side in (olds, news))
    old, new = (list(_locals(side)) for side in (olds, news))
    return _one_to_one((a, b) for a, b in _replacements(old, new) if a not in have and b not in had)


def _locals(statements: Iterable[Statement]) -> Iterator[str]:
    for each in statements:
        text = " ".join(each.words)
        if each.form is Form.HEAD:
            yield from re.findall(r"(\w+) [,)\[]", text)
        elif each.is_declaration or re.match(r"for \( \w+ \w+ =", text):
            yield from re.findall(r"(\w+) [=;,\[]", text)[:1]
