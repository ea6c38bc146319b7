"""What the two servers have been seen to do in the changed code, and which demands it leaves."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from pgtla.patches.demands import WINDOW_NEEDS, Demand, Need, Site
from pgtla.patches.marks import Function
from pgtla.postgres.installs import Install
from pgtla.postgres.source.blocks import Block, lines_of_blocks
from pgtla.postgres.source.build_systems import is_built
from pgtla.postgres.source.footprints import Branch, Line, Watchlist
from pgtla.postgres.source.line_counts import LineCounts

ADVICE = "; --scenario can reach it"
_CLIENTS = ("src/bin/", "src/interfaces/", "src/fe_utils/")
_ONE_WAY = "{subject} never came out both ways"
_SENTENCES = {
    Need.RAN: "{subject} never ran",
    Need.JUDGED: "{subject} ran only at start-up, or in schedules that were not passed",
    Need.TAKEN: "the branch under {statement} was never taken",
    Need.ONE_WAY: _ONE_WAY,
    Need.OTHER_WAY: _ONE_WAY,
    Need.STORED: "{subject} never changed the value that was there",
    Need.DISAGREED: "{subject} never disagreed",
    Need.DIFFERED: "{subject} never differed",
    Need.MODELLED: "{subject}, and no run can show that this is safe",
    Need.INTERRUPTED: "{subject}, and no process was interrupted there",
    Need.CRASHED: "{subject}, and power was never lost there",
}
_DISTURBANCES = {
    Need.INTERRUPTED: {"cancel", "terminate"},
    Need.CRASHED: {"power loss"},
}


@dataclass
class Observed:
    """Of one server. Its counts are whole once its sandboxes are closed."""

    counts: LineCounts = field(default_factory=LineCounts)
    blocks: Mapping[Block, Collection[Line]] = field(default_factory=dict)
    judged: set[Line] = field(default_factory=set)  # These ran in a schedule that was passed.

    @cached_property
    def _watched(self) -> set[Line]:
        return {line for lines in self.blocks.values() for line in lines}

    def add(self, passed: Iterable[Branch]) -> set[Line]:
        """Takes the footprint of a schedule that was passed, and gives its lines."""
        lines = {line for each in passed for line in self.blocks.get(each[:2], ())}
        self.judged |= lines
        return lines

    def include(self, passed: LineCounts) -> None:
        """Those of a scenario that was passed. It has no footprint, so all that it ran counts."""
        self.counts.include(*passed.contents)
        self.judged |= {(path, n) for path, lines in passed.files.items() for n in +lines}

    def is_unreached(self, site: Site) -> bool:
        """By the footprints, which are known before the counts."""
        return not all(self._is_judged((site.file, line)) for line in site.lines[:1])

    def needs_met(self, demand: Demand) -> set[Need]:
        met = {need for site in demand.sites for need in self._met_at(site)}
        counts = self.counts.files[demand.function.file]
        if Need.RAN in met or any(counts[line] for line in demand.function_lines):
            met.add(Need.ENTERED)
        return met

    def _met_at(self, site: Site) -> Iterator[Need]:
        counts = self.counts.files[site.file]
        line = next((number for number in site.lines if number in counts), None)
        if line is None or not counts[line]:
            return
        yield Need.RAN
        if not any(self._is_judged((site.file, each)) for each in (line, *site.before)):
            return
        yield Need.JUDGED
        if site.body and Need.JUDGED in self._met_at(site.body):
            yield Need.TAKEN
        if any(pair[0] for pair in self._pairs(site.file, [line])[-1:]):
            yield Need.STORED
        # A macro can add conditions and the compiler can join some, which blurs their numbers.
        pairs, (at, count) = self._pairs(site.file, site.lines), site.operand
        if any(pair[0] for pair in pairs[:1]):
            yield Need.DIFFERED
        shift = len(pairs) - count
        candidates = pairs[max(at + min(shift, 0), 0) : at + max(shift, 0) + 1]
        if shift >= 0 and any(pair[0] for pair in candidates):
            yield Need.DISAGREED
        ways = max(candidates, key=sum, default=(True, True))
        yield from (
            need for need, way in zip((Need.ONE_WAY, Need.OTHER_WAY), ways, strict=True) if way
        )

    def _is_judged(self, line: Line) -> bool:
        """A header's users leave no footprints, so there the count must do."""
        return line in self.judged or line[0].endswith(".h") or line not in self._watched

    def _pairs(self, file: str, lines: Iterable[int]) -> list[tuple[bool, bool]]:
        """For each condition on these lines, whether each of its ways was taken."""
        branches, wanted = self.counts.branches[file], set(lines)
        ways = [bool(branches[key]) for key in sorted(branches) if key[0] in wanted]
        return list(zip(ways[::2], ways[1::2], strict=False))


def watched(install: Install, nearness: Mapping[Line, float]) -> tuple[Watchlist, Observed]:
    watchlist = Watchlist.of(install, nearness)
    return watchlist, Observed(blocks=lines_of_blocks(install, watchlist, nearness))


class Evidence(NamedTuple):
    patched: Observed
    base: Observed

    def wants_base(self, demands: Iterable[Demand]) -> bool:
        """Whether something that only the base has is still to be reached."""
        sites = (site for each in demands if each.is_on_base for site in each.sites)
        places = (each for site in sites for each in (site, site.body) if each)
        return any(self.base.is_unreached(each) for each in places)


@dataclass(frozen=True)
class Gap:
    """A demand that is not met."""

    number: int  # the demand's, which is the same in each shard
    is_on_base: bool
    function: Function
    line: int
    last_line: int
    subject: str
    missing: tuple[Need, ...]

    @property
    def sentence(self) -> str:
        (file, name), need = self.function, self.missing[0]
        if need is Need.ENTERED:
            fate = fate_of(file)
            return f"{name or 'the change'} in {file} {fate}" + " on the base" * self.is_on_base
        statement = self.subject.rpartition("` in ")[2]
        has_held = need is Need.TAKEN and self.subject.startswith("the check")
        template = "{subject} never failed" if has_held else _SENTENCES[need]
        told = template.format(subject=self.subject, statement=statement)
        place = f"{file.rpartition('/')[2]}:{self.line}" + " of the base" * self.is_on_base
        return f"in {name} ({place}), {told}"

    @property
    def advice(self) -> str:
        if self.missing[0] is Need.MODELLED:
            return "; it takes an argument or a model"
        is_reachable = fate_of(self.function.file) == "never ran"
        if self.missing[0] in _DISTURBANCES:
            return "; raise --budget"
        return ADVICE * is_reachable


def gaps(
    demands: Iterable[Demand],
    evidence: Evidence,
    disturbed: Collection[tuple[str, str, int]],
) -> list[Gap]:
    """`disturbed` has the kind, the function and the line of what the patched server withstood."""
    found = []
    for number, each in enumerate(demands):
        met = (evidence.base if each.is_on_base else evidence.patched).needs_met(each)
        there = {
            kind
            for kind, function, line in disturbed
            if function == each.function.name and any(line in site.lines for site in each.sites)
        }
        met |= {need for need, kinds in _DISTURBANCES.items() if kinds & there}
        if missing := tuple(need for need in each.needs if need not in met):
            place = each.function, each.line, each.last_line
            found.append(Gap(number, each.is_on_base, *place, each.subject, missing))
    return found


def common(shards: Sequence[Sequence[Gap]]) -> list[Gap]:
    """A need is met if it is in any shard."""
    missing = [{gap.number: gap.missing for gap in shard} for shard in shards]
    left = (
        (gap, tuple(n for n in gap.missing if all(n in m.get(gap.number, ()) for m in missing)))
        for gap in shards[0]
    )
    return [replace(gap, missing=needs) for gap, needs in left if needs]


def worth_telling(found: Sequence[Gap]) -> list[Gap]:
    """Without those that follow from another."""
    told: dict[str, Gap] = {}
    unentered = {g.function for g in found if Need.ENTERED in g.missing and not g.is_on_base}
    for gap in found:
        if gap.function in unentered and (gap.is_on_base or Need.ENTERED not in gap.missing):
            continue
        if gap.missing[0] in WINDOW_NEEDS or not any(_hides(each, gap) for each in told.values()):
            told.setdefault(gap.sentence, gap)
    return list(told.values())


def _hides(gap: Gap, other: Gap) -> bool:
    is_beside = (gap.function, gap.is_on_base) == (other.function, other.is_on_base)
    is_unreached = gap.missing[0] in (Need.RAN, Need.JUDGED, Need.TAKEN)
    return is_beside and is_unreached and gap.line <= other.line <= gap.last_line


def is_unbuilt(path: str) -> bool:
    return path.endswith((".c", ".y", ".l")) and not is_built(path)


def fate_of(path: str) -> str:
    """Of a function in this file that has no counts."""
    if is_unbuilt(path):
        return "was not built"
    return "is not counted, as it is a client's" if path.startswith(_CLIENTS) else "never ran"
