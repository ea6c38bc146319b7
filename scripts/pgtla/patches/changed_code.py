"""The lines of code that a patch changes, each with the lines whose counts tell whether it ran.

gcov counts only the lines that the compiler made code for. A declaration, the rest of a long
statement, the place of a deleted line and a macro have no count, and go by other lines'.
"""

import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from pgtla.patches.marks import Function
from pgtla.patches.patch import Patch
from pgtla.postgres.source.build_systems import is_built
from pgtla.postgres.source.functions import OUTSIDE_FUNCTIONS, Definition, definitions
from pgtla.postgres.source.trees import Tree

_DOCS_AND_TESTS = re.compile(
    r"""^doc/ | ^\.github/ | ^src/tools/pgindent/ | (^|/)(test|t|sql|expected|specs|po)/
      | (^|/)(README[^/]*|TODO|COPYRIGHT|HISTORY|\.[^/]*)$ | \.(md|sgml)$""",
    re.VERBOSE,
)
_NEAR_LINES = 8  # A line that far from a changed one counts a quarter.
_ENDS_BLOCK = ("}", "break", "continue", "goto")
_STARTS_BRANCH = ("else", "case", "default", "# else", "# elif", "# endif")


def is_doc_or_test(path: str) -> bool:
    return bool(_DOCS_AND_TESTS.search(path))


class Spot(NamedTuple):
    """It ran if the first of these lines that has a count ran."""

    file: str
    lines: tuple[int, ...]


@dataclass(frozen=True)
class Change:
    """A changed function, macro or variable. It ran, and so did a line, if any of its spots did."""

    function: Function
    spots: Sequence[Spot]
    lines: Mapping[int, Sequence[Spot]]  # by their numbers in the patched file


@dataclass(frozen=True)
class ChangedCode:
    changes: Sequence[Change]
    base_changes: Sequence[Change]  # what the reverse of the patch changes
    uncountable: Sequence[str]  # Files whose changes nothing runs: types, data, test modules.

    @classmethod
    def of(cls, patch: Patch) -> "ChangedCode":
        changes, uncountable = _changes(patch)
        return cls(changes, _changes(patch.reverse)[0], sorted(uncountable))

    @property
    def counted_files(self) -> set[str]:
        return {spot.file for each in (*self.changes, *self.base_changes) for spot in each.spots}

    @property
    def nearness(self) -> dict[tuple[str, int], float]:
        """For each line of the changed functions: 1 if it is changed, and less further away."""
        return _nearness(self.changes)

    @property
    def base_nearness(self) -> dict[tuple[str, int], float]:
        return _nearness(self.base_changes)


def _changes(patch: Patch) -> tuple[list[Change], set[str]]:
    changes, uncountable = [], set()
    for path in patch.files:
        if is_doc_or_test(path):
            if path.endswith(".c") and not is_built(path):
                uncountable.add(path)
            continue
        for change in _changes_in(patch, path):
            if change and change.spots:
                changes.append(change)
            else:
                uncountable.add(path)
    return changes, uncountable


def _nearness(changes: Iterable[Change]) -> dict[tuple[str, int], float]:
    near: dict[tuple[str, int], float] = defaultdict(float)
    for change in changes:
        changed: dict[str, set[int]] = defaultdict(set)
        for spot in itertools.chain(*change.lines.values()):
            changed[spot.file].update(spot.lines[:1])
        for file, lines in change.spots:
            for line in lines if changed[file] else ():
                distance = min(abs(line - each) for each in changed[file])
                near[file, line] = max(near[file, line], 1 / (1 + distance / _NEAR_LINES) ** 2)
    return near


class _Body:
    """The lines of a definition that hold more than comments. A position indexes them."""

    def __init__(self, file: str, parts: Iterable[Definition]) -> None:
        by_line: dict[int, list[str]] = defaultdict(list)
        for token in (token for part in parts for token in part.tokens):
            by_line[token.line].append(token.text)
        self.file, self.numbers = file, list(by_line)
        self.words = [tuple(words) for words in by_line.values()]
        self._branches = list(_open_branches(self.words))

    def changed_since(self, old: "_Body") -> Iterator[int]:
        """Positions. Deleted lines are at a neighbour, which runs when they would have."""
        matcher = difflib.SequenceMatcher(None, old.words, self.words, autojunk=False)
        for kind, _, _, start, end in matcher.get_opcodes():
            if kind != "equal" and self.words:
                code = [at for at in range(start, end) if set(self.words[at]) - {"{", "}"}]
                is_last = start == len(self.words) or self._starts(start, "}", *_STARTS_BRANCH)
                yield from code or [max(start - is_last, 0)]

    def spot(self, at: int) -> Spot:
        """The line's own statement, and then its neighbours in the same branch of an #if."""
        first, last = at, at
        while first > 0 and not self._ends_statement(first - 1):
            first -= 1
        while last < len(self.words) - 1 and not self._ends_statement(last):
            last += 1
        near = [*range(at, last + 1), *range(at - 1, first - 1, -1)]
        if self._starts(first, *_ENDS_BLOCK) and self.words[at][-1] != "{":
            near += range(first - 1, -1, -1)
        elif not (self.words[at][-1] == "{" and self._starts(at + 1, "}")):
            near += range(last + 1, len(self.words))
        branches = self._branches[at]
        return Spot(
            self.file, tuple(self.numbers[n] for n in near if self._branches[n] >= branches)
        )

    def _starts(self, at: int, *words: str) -> bool:
        first = self.words[at][0] if at < len(self.words) else ""
        return " ".join(first.split()[:2]) in words

    def _ends_statement(self, at: int) -> bool:
        return self.words[at][-1] in (";", "{", "}") or self.words[at][-1].startswith("#")


def _open_branches(lines: Iterable[Sequence[str]]) -> Iterator[set[int]]:
    """For each line, the #if, #elif and #else that it is under."""
    branches: list[int] = []
    for at, words in enumerate(lines):
        if words[0].startswith(("# el", "# endif")):
            del branches[-1:]
        yield set(branches)
        if words[0].startswith(("# if", "# el")):
            branches.append(at)


def _changes_in(patch: Patch, path: str) -> Iterator[Change | None]:
    """None stands for a change that has no lines to run."""
    if not path.endswith((".c", ".h", ".y", ".l")):
        yield None
        return
    before, after = (_bodies(path, content) for content in patch.sides(path))
    for key in before | after:
        old, new = (side.get(key, _Body(path, [])) for side in (before, after))
        if sum(old.words, ()) == sum(new.words, ()):
            continue
        kind, name = key
        function, changed = Function(path, name), list(new.changed_since(old))
        if not changed or kind == "declarations":
            yield None
        elif kind == "function":
            lines = {new.numbers[at]: [new.spot(at)] for at in changed}
            yield Change(function, [Spot(path, tuple(new.numbers))], lines)
        elif kind == "rules":  # Only their actions are C, so no line stands for another.
            lines = {new.numbers[at]: [Spot(path, (new.numbers[at],))] for at in changed}
            yield Change(function, [spot for [spot] in lines.values()], lines)
        else:
            uses = _uses(patch.after, function)
            yield Change(function, uses, {new.numbers[at]: uses for at in changed})


def _bodies(path: str, content: bytes) -> dict[tuple[str, str], _Body]:
    """By kind and name."""
    parts = defaultdict(list)
    for each in definitions(content):
        if path.endswith((".y", ".l")):
            parts["rules", OUTSIDE_FUNCTIONS].append(each)
        elif each.function:
            parts["function", each.function].append(each)
        else:
            parts["value" if each.value else "declarations", each.value].append(each)
    return {key: _Body(path, each) for key, each in parts.items()}


def _uses(tree: Tree, value: Function) -> list[Spot]:
    """Where functions name a macro or variable, or name another that is defined by it."""

    @cache
    def bodies(path: str) -> dict[tuple[str, str], _Body]:
        return _bodies(path, tree.read(path))

    spots: list[Spot] = []
    known, pending = {value}, [value]
    while pending:
        file, name = pending.pop()
        mention = re.compile(rf"\b{name}\b")
        paths = tree.c_files_with(name) if file.endswith(".h") else [file]
        for path in (path for path in paths if not is_doc_or_test(path)):
            for (kind, user), body in bodies(path).items():
                found = [at for at, line in enumerate(body.words) if mention.search(" ".join(line))]
                if kind == "function":
                    spots += map(body.spot, found)
                elif found and kind == "value" and Function(path, user) not in known:
                    known.add(Function(path, user))
                    pending.append(Function(path, user))
    return spots
