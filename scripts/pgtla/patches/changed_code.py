"""The lines of code that a patch changes, each with the lines whose counts tell whether it ran.

gcov counts only the lines that the compiler made code for. A declaration, the rest of a long
statement and a macro have no count, and go by other lines'.
"""

import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from pgtla.patches import demands
from pgtla.patches.demands import Demand, Site
from pgtla.patches.edits import Edits
from pgtla.patches.marks import Function
from pgtla.patches.patch import Patch
from pgtla.postgres.source.build_systems import is_built
from pgtla.postgres.source.differences import Rewrite
from pgtla.postgres.source.functions import OUTSIDE_FUNCTIONS, Definition, definitions
from pgtla.postgres.source.trees import Tree

_DOCS_AND_TESTS = re.compile(
    r"""^doc/ | ^\.github/ | ^src/tools/pgindent/ | (^|/)(test|t|sql|expected|specs|po)/
      | (^|/)(README[^/]*|TODO|COPYRIGHT|HISTORY|\.[^/]*)$ | \.(md|sgml)$""",
    re.VERBOSE,
)
_C = (".c", ".h")
_NEAR_LINES = 8  # A line that far from a changed one counts a quarter.
_ENDS_BLOCK = ("}", "break", "continue", "goto")
_STARTS_BRANCH = ("else", "case", "default", "# else", "# elif", "# endif")


def is_doc_or_test(path: str) -> bool:
    return bool(_DOCS_AND_TESTS.search(path))


@dataclass(frozen=True)
class Change:
    """A changed function, macro or variable. It ran, and so did a line, if any of its sites did."""

    function: Function
    sites: Sequence[Site]
    lines: Mapping[int, Sequence[Site]]  # by their numbers in the patched file
    seams: Sequence[Site] = ()  # where lines were deleted


@dataclass(frozen=True)
class ChangedCode:
    changes: Sequence[Change]
    base_changes: Sequence[Change]  # what the reverse of the patch changes
    uncountable: Sequence[str]  # Files whose changes nothing runs: types, data, test modules.
    demands: Sequence[Demand]
    is_all_code: bool  # It changes no type and no data, of which no demand can be made.

    @classmethod
    def of(cls, patch: Patch) -> "ChangedCode":
        changes, uncountable = _changes(patch)
        paths = [path for path in patch.files if not is_doc_or_test(path)]
        edits = Edits(patch, [path for path in paths if path.endswith(_C)])
        demanded = demands.of_functions(patch, edits)
        for each in changes:
            if not each.function.name or each.function.name in edits.changed_values:
                line = min(each.lines, default=0)
                demanded += demands.of_value(patch, each.function, line, each.sites)
        is_all_code = all(path.endswith(_C) for path in paths) and not edits.changes_types
        used = {each.function.name for each in changes}
        is_all_code &= edits.changed_values <= used
        return cls(changes, _changes(patch.reverse)[0], sorted(uncountable), demanded, is_all_code)

    @property
    def counted_files(self) -> set[str]:
        return {site.file for each in (*self.changes, *self.base_changes) for site in each.sites}

    def rewrites(self, is_on_base: bool) -> list[tuple[str, Rewrite]]:
        """What that server must be built with, by file."""
        own = (each for each in self.demands if each.is_on_base == is_on_base)
        return [(each.function.file, each.rewrite) for each in own if each.rewrite]

    @property
    def nearness(self) -> dict[tuple[str, int], float]:
        """For each line of the changed functions: 1 if it is changed, and less further away."""
        return _nearness(self.changes, (each for each in self.demands if not each.is_on_base))

    @property
    def base_nearness(self) -> dict[tuple[str, int], float]:
        return _nearness(self.base_changes, (each for each in self.demands if each.is_on_base))


def _changes(patch: Patch) -> tuple[list[Change], set[str]]:
    changes, uncountable = [], set()
    for path in patch.files:
        if is_doc_or_test(path):
            if path.endswith(".c") and not is_built(path):
                uncountable.add(path)
            continue
        for change in _changes_in(patch, path):
            if change and change.sites:
                changes.append(change)
            else:
                uncountable.add(path)
    return changes, uncountable


def _nearness(changes: Iterable[Change], wanted: Iterable[Demand]) -> dict[tuple[str, int], float]:
    near: dict[tuple[str, int], float] = defaultdict(float)
    for change in changes:
        changed: dict[str, set[int]] = defaultdict(set)
        for site in itertools.chain(change.seams, *change.lines.values()):
            changed[site.file].update(site.lines[:1])
        for file, lines, *_ in change.sites:
            for line in lines if changed[file] else ():
                distance = min(abs(line - each) for each in changed[file])
                near[file, line] = max(near[file, line], 1 / (1 + distance / _NEAR_LINES) ** 2)
    for demand in wanted:
        for site in demand.sites if demand.is_window else ():
            near |= {(site.file, line): 1 for line in site.lines}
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

    def changed_since(self, old: "_Body") -> tuple[list[int], list[int]]:
        """The positions that are changed, and those beside which lines are deleted."""
        changed: list[int] = []
        seams = []
        matcher = difflib.SequenceMatcher(None, old.words, self.words, autojunk=False)
        for kind, _, _, start, end in matcher.get_opcodes():
            if kind != "equal" and self.words:
                code = [at for at in range(start, end) if set(self.words[at]) - {"{", "}"}]
                is_last = start == len(self.words) or self._starts(start, "}", *_STARTS_BRANCH)
                changed += code
                seams += [max(start - is_last, 0)] * (not code)
        return changed, seams

    def site(self, at: int) -> Site:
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
        return Site(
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
        function, (changed, seams) = Function(path, name), new.changed_since(old)
        if kind == "function" and not new.words:
            continue  # The base has its lines.
        if kind != "function":
            changed += seams
        if not new.words or kind == "declarations":
            yield None
        elif kind == "function":
            lines = {new.numbers[at]: [new.site(at)] for at in changed}
            yield Change(
                function, [Site(path, tuple(new.numbers))], lines, list(map(new.site, seams))
            )
        elif kind == "rules":  # Only their actions are C, so no line stands for another.
            lines = {new.numbers[at]: [Site(path, (new.numbers[at],))] for at in changed}
            yield Change(function, [site for [site] in lines.values()], lines)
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


def _uses(tree: Tree, value: Function) -> list[Site]:
    """Where functions name a macro or variable, or name another that is defined by it."""

    @cache
    def bodies(path: str) -> dict[tuple[str, str], _Body]:
        return _bodies(path, tree.read(path))

    sites: list[Site] = []
    known, pending = {value}, [value]
    while pending:
        file, name = pending.pop()
        mention = re.compile(rf"\b{name}\b")
        paths = tree.c_files_with(name) if file.endswith(".h") else [file]
        for path in (path for path in paths if not is_doc_or_test(path)):
            for (kind, user), body in bodies(path).items():
                found = [at for at, line in enumerate(body.words) if mention.search(" ".join(line))]
                if kind == "function":
                    sites += map(body.site, found)
                elif found and kind == "value" and Function(path, user) not in known:
                    known.add(Function(path, user))
                    pending.append(Function(path, user))
    return sites
