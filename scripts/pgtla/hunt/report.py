"""A finished review as one value. Its folder, text, reply and JSON are all made from this.

docs/formats.md describes review.json, in which it is stored.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic

from pgtla.areas import find_server_area
from pgtla.hunt.attention import is_tested
from pgtla.hunt.comparison import Finding, Origin
from pgtla.hunt.interface import Fault
from pgtla.hunt.known_faults import KnownFault, State
from pgtla.hunt.own_scenarios import Compared
from pgtla.hunt.review_result import Review, Tally, Verdict, is_faulty
from pgtla.patches.coverage import Coverage, LinesRun
from pgtla.patches.demands import Need
from pgtla.patches.evidence import Gap
from pgtla.patches.marks import Function

REPORT_NAME, TEXT_NAME, REPLY_NAME = "review.json", "review.txt", "reply.txt"

_Word = Annotated[str, pydantic.Field(pattern=r"^\w[\w.-]*$")]  # It goes into a file's name.
_Suffix = Annotated[str, pydantic.Field(pattern=r"^\.\w+$")]


class _Stored(pydantic.BaseModel, extra="forbid"):
    pass


class Server(_Stored):
    version: str
    commit: str | None  # if it was built from one
    identity: str  # It is the same on any machine for the same code.
    prefix: str

    @property
    def name(self) -> str:
        return f"PostgreSQL {self.version}" + (f" ({self.commit[:10]})" if self.commit else "")


class Subject(_Stored):
    """What was reviewed, and by what."""

    patch: str | None  # its files or commits; None if two installs were compared
    base: Server
    patched: Server
    pgtla: str
    touched: dict[str, Any] | None
    remarks: str  # on how the input was understood
    notes: list[str]  # lines about the patch: the claims that it touches, and how it was built


class Shown(_Stored):
    """A finding, with the scenario that shows it."""

    area: str
    origin: Origin
    fault: Fault
    claim: _Word | None = None
    is_own: bool = False  # The scenario is the user's.
    size: int = 0
    is_smallest: bool = True
    suffix: _Suffix
    scenario: str
    output: str | None = None  # what the scenario must print

    @classmethod
    def of(cls, finding: Finding) -> Self:
        hunter, schedule = find_server_area(finding.area).hunter(), finding.schedule
        return cls(
            area=finding.area,
            origin=finding.origin,
            fault=finding.fault,
            claim=finding.claim,
            size=schedule.size,
            is_smallest=finding.is_smallest,
            suffix=hunter.suffix(schedule),
            scenario=hunter.scenario(schedule),
            output=hunter.expected_output(schedule),
        )


class Known(_Stored):
    claim: _Word
    area: str
    state: State
    reason: str
    ways: int
    base_fails: int
    patched_fails: int
    shown: Shown | None

    @classmethod
    def of(cls, known: KnownFault) -> Self:
        plain = {key: value for key, value in known.to_json().items() if key in cls.model_fields}
        return cls(**plain, shown=Shown.of(known.finding) if known.finding else None)

    @property
    def file_name(self) -> str | None:
        return self.claim + self.shown.suffix if self.shown else None


class Covered(_Stored):
    changed_lines: int
    not_run: list[tuple[Function, list[int]]]
    never_ran: list[Function]
    base: LinesRun = LinesRun()
    gaps: list[Gap] | None = None  # A review that stored none is judged by `never_ran`.
    uncountable: list[str]
    is_all_code: bool = False
    failure: str

    @classmethod
    def of(cls, coverage: Coverage) -> Self:
        plain = {key: value for key, value in vars(coverage).items() if key != "patched"}
        return cls(**plain, **vars(coverage.patched))

    @property
    def coverage(self) -> Coverage:
        patched = LinesRun(self.changed_lines, self.not_run, self.never_ran)
        gaps = self.gaps
        if gaps is None:
            gaps = [
                Gap(n, False, f, 0, 0, "", (Need.ENTERED,)) for n, f in enumerate(self.never_ran)
            ]
        return Coverage(patched, self.base, gaps, self.uncountable, self.is_all_code, self.failure)


class Report(_Stored):
    format: Literal[1] = 1
    subject: Subject
    seed: int
    shard_count: int = pydantic.Field(ge=1)
    shards: list[int]  # those whose results these are
    is_merged: bool
    seconds: float
    known_seconds: float
    areas: dict[str, Tally]
    findings: list[Shown]
    known: list[Known]
    scenarios: list[Compared]
    covered: Covered | None
    doubts: list[str]  # The hunt's reasons against "clean". `problems` has all.

    @classmethod
    def of(
        cls,
        subject: Subject,
        review: Review,
        own: Sequence[tuple[Compared, list[tuple[Origin, Fault]]]] = (),
    ) -> Self:
        findings = [
            Shown(area=c.area, origin=o, fault=f, is_own=True, suffix=c.suffix, scenario=c.text)
            for c, found in own
            for o, f in found
        ]
        findings += map(Shown.of, review.findings)
        return cls(
            subject=subject,
            seed=review.request.seed,
            shard_count=review.request.shard[1],
            shards=[review.request.shard[0]],
            is_merged=False,
            seconds=review.seconds,
            known_seconds=review.known_seconds,
            areas=review.tallies,
            findings=sorted(findings, key=lambda each: each.origin.rank),
            known=[Known.of(each) for each in review.known],
            scenarios=[compared for compared, _ in own],
            covered=Covered.of(coverage) if (coverage := review.coverage) else None,
            doubts=review.problems,
        )

    @property
    def schedules(self) -> int:
        return sum(tally.schedules for tally in self.areas.values())

    @property
    def coverage(self) -> Coverage | None:
        return self.covered.coverage if self.covered else None

    @property
    def missing_shards(self) -> list[int]:
        return [n for n in range(1, self.shard_count + 1) if n not in self.shards]

    @property
    def problems(self) -> list[str]:
        """What stands in the way of "clean"."""
        problems = [*self.doubts, *(text for each in self.scenarios for text in each.problems)]
        if self.is_merged:
            problems += (f"shard {n}/{self.shard_count} is missing" for n in self.missing_shards)
        if not is_faulty(self.findings) and (coverage := self.coverage):
            where = " in these shards" if self.shards[1:] else " in this shard"
            problems += coverage.problems(where * bool(self.missing_shards))
            for area in (self.subject.touched or {}).get("areas", ()):
                tally = self.areas.get(area, Tally())
                runs = tally.schedules + len(tally.disturbed)
                if runs and not is_tested(runs, tally.seconds):
                    problems.append(
                        f"{area}: the patch touches it, and only {runs} of its "
                        "schedules ran; raise --budget"
                    )
        return problems

    @property
    def verdict(self) -> Verdict:
        return Verdict.of(self.findings, self.problems)

    def numbered(self, *origins: Origin) -> list[tuple[int, str, Shown]]:
        """The findings of these origins, each with its number and its scenario's file."""
        return [
            (number, f"{number}-{each.origin}{each.suffix}", each)
            for number, each in enumerate(self.findings, 1)
            if each.origin in origins
        ]

    def differences(self) -> list[tuple[str | None, Compared]]:
        """The user's scenarios, each with the file of its difference, if it has one."""
        return [
            (f"scenario-{number}.diff" if each.difference else None, each)
            for number, each in enumerate(self.scenarios, 1)
        ]

    def attachments(self) -> dict[str, str]:
        """The texts of the files that it names."""
        shown = {name: each for _, name, each in self.numbered(*Origin)}
        shown |= {
            each.file_name: each.shown for each in self.known if each.shown and each.file_name
        }
        texts = {name: each.scenario for name, each in shown.items()}
        for name, each in shown.items():
            if each.output is not None:
                texts[f"{name.removesuffix(each.suffix)}.out"] = each.output
            if each.fault.tap_test:
                texts[f"{name.removesuffix(each.suffix)}.pl"] = each.fault.tap_test
        for file, compared in self.differences():
            if file:
                texts[file] = "".join(f"{line}\n" for line in compared.difference or ())
        return texts

    def to_json(self, folder: Path) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "schedules": self.schedules,
            "findings": [
                {
                    "scenario": folder / name,
                    "introduced": each.origin is Origin.INTRODUCED,
                    **each.model_dump(include={"origin", "area", "claim"}),
                    **each.fault.to_json(),
                }
                for _, name, each in self.numbered(*Origin)
            ],
            "known": [
                {
                    **each.model_dump(exclude={"shown"}),
                    "fault": each.shown.fault.to_json() if each.shown else None,
                    "scenario": each.file_name and folder / each.file_name,
                }
                for each in self.known
            ],
            "scenarios": [
                {
                    **{key: getattr(each, key) for key in ("name", "area", "base", "patched")},
                    "difference": each.difference,
                }
                for each in self.scenarios
            ],
            "problems": self.problems,
            "coverage": coverage.to_json() if (coverage := self.coverage) else None,
            **self.model_dump(include={"seed", "shards", "shard_count"}),
            "seconds": round(self.seconds, 1),
            "known_seconds": round(self.known_seconds, 1),
            "areas": {
                area: {
                    "schedules": tally.schedules,
                    "variations": tally.bred,
                    "skipped": tally.is_skipped,
                    "not_run": dict(tally.not_run.most_common()),
                    "base_ran": tally.on_base,
                    "base_fails": tally.masked,
                    "features": dict(tally.features.most_common()),
                    "batches": dict(sorted(tally.batches.items())),
                }
                for area, tally in self.areas.items()
            },
            "review": folder / TEXT_NAME,
            "reply": folder / REPLY_NAME,
            **self.subject.model_dump(include={"base", "patched", "touched"}),
        }
