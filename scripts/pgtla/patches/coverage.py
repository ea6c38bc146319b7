"""Which of a patch's changed lines ran, and whether what ran is enough to call it clean."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pgtla.mail import wrapped
from pgtla.patches.changed_code import Change, ChangedCode
from pgtla.patches.demands import Site
from pgtla.patches.evidence import Evidence, Gap, common, fate_of, gaps, is_unbuilt, worth_telling
from pgtla.patches.marks import Function
from pgtla.patches.text import by_file
from pgtla.postgres.source.line_counts import LineCounts


@dataclass(frozen=True)
class LinesRun:
    """On one server, of the lines that the other lacks."""

    changed_lines: int = 0
    not_run: Sequence[tuple[Function, Sequence[int]]] = ()
    never_ran: Sequence[Function] = ()

    @classmethod
    def of(cls, changes: Sequence[Change], counts: LineCounts) -> Self:
        def ran(sites: Iterable[Site]) -> bool:
            return any(
                next((counts.files[file][n] for n in lines if n in counts.files[file]), 0)
                for file, lines, *_ in sites
            )

        missed = {
            change.function: sorted(n for n, sites in change.lines.items() if not ran(sites))
            for change in changes
        }
        return cls(
            changed_lines=sum(len(change.lines) for change in changes),
            not_run=[(function, lines) for function, lines in sorted(missed.items()) if lines],
            never_ran=sorted(change.function for change in changes if not ran(change.sites)),
        )

    @classmethod
    def union(cls, shards: Sequence["LinesRun"]) -> Self:
        """A line has run if it has in any shard."""
        missed = [dict(shard.not_run) for shard in shards]
        not_run = [
            (function, [n for n in lines if all(n in each.get(function, ()) for each in missed)])
            for function, lines in shards[0].not_run
        ]
        return cls(
            shards[0].changed_lines,
            [(function, lines) for function, lines in not_run if lines],
            [f for f in shards[0].never_ran if all(f in shard.never_ran for shard in shards)],
        )

    @property
    def ran(self) -> int:
        return self.changed_lines - sum(len(lines) for _, lines in self.not_run)

    def listing(self, source: str) -> list[str]:
        notes = {
            function: _ranges(numbers)
            + f" ({fate_of(function.file)})" * (function in self.never_ran)
            for function, numbers in self.not_run
        }
        return [f"These lines of {source} did not:", *by_file(notes)] if notes else []

    def to_json(self) -> dict[str, Any]:
        not_run = [
            {"file": file, "function": name or None, "lines": list(lines)}
            for (file, name), lines in self.not_run
        ]
        return {"changed_lines": self.changed_lines, "ran": self.ran, "not_run": not_run}


@dataclass(frozen=True)
class Coverage:
    patched: LinesRun
    base: LinesRun
    gaps: Sequence[Gap]
    uncountable: Sequence[str]
    is_all_code: bool
    failure: str

    @classmethod
    def of(
        cls,
        code: ChangedCode,
        evidence: Evidence,
        disturbed: Collection[tuple[str, str, int]] = (),
    ) -> Self:
        patched, base = evidence
        wanted = {each.function for each in code.demands if each.is_on_base}
        removed = [each for each in code.base_changes if each.function in wanted]
        return cls(
            patched=LinesRun.of(code.changes, patched.counts),
            base=LinesRun.of(removed, base.counts),
            gaps=gaps(code.demands, evidence, disturbed),
            uncountable=code.uncountable,
            is_all_code=code.is_all_code,
            failure=patched.counts.failure or base.counts.failure,
        )

    @classmethod
    def union(cls, shards: Sequence["Coverage"]) -> Self:
        return cls(
            patched=LinesRun.union([shard.patched for shard in shards]),
            base=LinesRun.union([shard.base for shard in shards]),
            gaps=common([shard.gaps for shard in shards]),
            uncountable=shards[0].uncountable,
            is_all_code=shards[0].is_all_code,
            failure=next((shard.failure for shard in shards if shard.failure), ""),
        )

    def problems(self, where: str = "") -> list[str]:
        """What stands in the way of "clean". `where` goes after what did not happen."""
        if self.failure:
            return [f"{self.failure}, so no changed line is known to have run{where}"]
        if self.gaps:
            return [gap.sentence + where + gap.advice for gap in worth_telling(self.gaps)]
        if not (self.is_all_code or self.patched.ran or self.base.ran):
            return [f"no changed line is known to have run{where}"]
        return []

    def lines(self) -> list[str]:
        patched, base = self.patched, self.base
        lines = [f"Coverage: {patched.ran} of {patched.changed_lines} changed lines of code ran."]
        lines += patched.listing("the patched source")
        if base.changed_lines:
            lines += [f"Of {base.changed_lines} removed or replaced, {base.ran} ran on the base."]
            lines += base.listing("the base")
        unbuilt = [path for path in self.uncountable if is_unbuilt(path)]
        if others := [path for path in self.uncountable if path not in unbuilt]:
            lines += wrapped("Not measured: declarations and what is not C, in")
            lines += [f"  {path}" for path in others]
        if unbuilt:
            lines += ["Not built, so not even compiled:", *(f"  {path}" for path in unbuilt)]
        return lines

    def to_json(self) -> dict[str, Any]:
        missing = [
            {
                "server": "base" if gap.is_on_base else "patched",
                "file": gap.function.file,
                "function": gap.function.name or None,
                "line": gap.line,
                "need": gap.missing[0],
            }
            for gap in worth_telling(self.gaps)
        ]
        return {**self.patched.to_json(), "base": self.base.to_json(), "missing": missing}


def _ranges(numbers: Sequence[int]) -> str:
    """Such as "3-5, 9"."""
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in run] for _, run in groups)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
