"""The user's own scenario on both servers: whose fault it shows, and how the outputs differ."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pgtla import files, scratch
from pgtla.areas import find_server_area
from pgtla.capture.interface import CaptureRequest
from pgtla.capture.scenarios import area_of, capture, find_scenario
from pgtla.errors import BadInputError, PgtlaError
from pgtla.hunt.comparison import Origin
from pgtla.hunt.crashes import CrashLog, crash_kind
from pgtla.hunt.interface import Fault
from pgtla.hunt.review_result import open_problem
from pgtla.patches.evidence import Evidence
from pgtla.postgres.clusters import Sandbox
from pgtla.postgres.installs import Install
from pgtla.postgres.source.line_counts import LineCounts
from pgtla.validate.interface import Validation, requests_for
from pgtla.validate.run import validate

Outcome = Literal["valid", "nonconforming", "violation", "no verdict"]

_POSITIONS = re.compile(r"\b[0-9A-F]+/[0-9A-F]+\b(?!/)|\d{3,}|(?<=\.txt:)\d+")  # also xids, OIDs


@dataclass(frozen=True)
class OwnScenario:
    path: Path
    area: str
    text: str

    @classmethod
    def named(cls, name: str) -> "OwnScenario":
        """Refuses whatever can be seen to be wrong with it without a server."""
        if (path := find_scenario(name)) is None:
            raise BadInputError(f"--scenario {name}: its runs are random, and cannot be compared")
        if not (text := files.read_text(path)).strip():
            raise BadInputError(f"{path} is empty")
        area = find_server_area(area_of(path))
        area.check_scenario(path)
        return cls(path, area.name, text)


@dataclass(frozen=True)
class Compared:
    name: str
    text: str
    area: str
    base: Outcome
    patched: Outcome
    difference: tuple[str, ...] | None  # a unified diff; None if the outputs were not compared
    problems: tuple[str, ...]  # what stands in the way of "clean"

    @property
    def suffix(self) -> str:
        return next(iter(re.findall(r"\.\w+$", self.name)), ".txt")


@dataclass
class _Run:
    """The scenario on one server."""

    violations: list[str] = field(default_factory=list)  # each begins with its symptom
    doubts: list[str] = field(default_factory=list)  # why there may be more of them
    conforms: bool = True
    output: list[str] | None = None

    @property
    def outcome(self) -> Outcome:
        if self.violations or self.doubts:
            return "violation" if self.violations else "no verdict"
        return "valid" if self.conforms else "nonconforming"


def compare(
    scenario: OwnScenario, base: Install, patched: Install, evidence: Evidence | None, folder: Path
) -> tuple[Compared, list[tuple[Origin, Fault]]]:
    """The captures stay in `folder`. Timing can matter, so what differs must do so again."""

    def both(where: Path) -> tuple[_Run, _Run]:
        counts = [LineCounts() if evidence else None for _ in range(2)]
        before = _run(scenario, base, counts[0], where / "base")
        after = _run(scenario, patched, counts[1], where / "patched")
        if evidence and not (after.violations or after.doubts):
            for observed, each in zip((evidence.base, evidence.patched), counts, strict=True):
                observed.include(each or LineCounts())
        return before, after

    before, after = both(folder)
    found = _attributed(before, after)
    if any(origin in (Origin.INTRODUCED, Origin.FIXED) for origin, _ in found):
        with scratch.folder("pgtla-") as spare:
            again = _attributed(*both(spare))
        for origin, symptom in list(found):
            if origin in (Origin.INTRODUCED, Origin.FIXED) and (origin, symptom) not in again:
                found[Origin.UNREPEATED, symptom] = found.pop((origin, symptom))

    name = scenario.path.name
    doubts = [f"{name}: no verdict on the patched server: {doubt}" for doubt in after.doubts]
    if not before.violations:
        doubts += (f"{name}: no verdict on the base: {doubt}" for doubt in before.doubts)
    doubts += (open_problem(name, origin, symptom) for origin, symptom in found if origin.is_open)
    difference = None
    if before.output is not None and after.output is not None:
        lines = difflib.unified_diff(before.output, after.output, "base", "patched", lineterm="")
        difference = tuple(lines)
    problems = tuple(dict.fromkeys(doubts))
    outcomes = before.outcome, after.outcome
    compared = Compared(name, scenario.text, scenario.area, *outcomes, difference, problems)
    return compared, [
        (origin, Fault(name, symptom, "no violation of the contract", _evidence(message)))
        for (origin, symptom), message in found.items()
    ]


def _attributed(before: _Run, after: _Run) -> dict[tuple[Origin, str], str]:
    """The first violation of each origin and symptom."""
    found: dict[tuple[Origin, str], str] = {}
    in_base, in_patched = (Counter(map(_symptom, run.violations)) for run in (before, after))
    alike = set(map(_masked, before.violations))
    for message in after.violations:
        symptom = _symptom(message)
        if in_patched[symptom] > in_base[symptom] and not before.doubts:
            origin = Origin.INTRODUCED
        else:
            origin = Origin.ALREADY_THERE if _masked(message) in alike else Origin.UNLIKE_BASE
        found.setdefault((origin, symptom), message)
    if not after.doubts and all(origin is Origin.ALREADY_THERE for origin, _ in found):
        left = set(map(_masked, after.violations))
        for message in before.violations:
            if _masked(message) not in left:
                found.setdefault((Origin.FIXED, _symptom(message)), message)
    return found


def _masked(text: str) -> str:
    return _POSITIONS.sub("N", text)


def _symptom(message: str) -> str:
    return _masked(message.partition("\n")[0]).rstrip(".")


def _evidence(message: str) -> str:
    lines = message.splitlines()
    return "; ".join(" ".join(line.split()) for line in lines[1:] or lines)


def _run(scenario: OwnScenario, install: Install, counts: LineCounts | None, folder: Path) -> _Run:
    run, area = _Run(), find_server_area(scenario.area)
    watch = _watcher(counts, lambda line: run.violations.append(f"{crash_kind(line)}\n{line}"))
    try:
        captures = capture(CaptureRequest(scenario.path, install, watch=watch), folder)
        outputs = [area.plain_output(each) for each in captures]
        if None not in outputs:
            run.output = [line for output in outputs for line in output or ()]
        for request in requests_for(captures):
            validation = validate(request)
            run.conforms &= not _of_kind("nonconforming", validation)
            variants = [each for each in validation.accepted_by if each.startswith("--variant ")]
            if variants and _doubts(area.name, validation):  # That one may give a verdict.
                validation = validate(replace(request, variant=variants[0].split()[1]))
            run.violations += _of_kind("violation", validation)
            run.doubts += _doubts(area.name, validation)
    except PgtlaError as error:
        run.doubts.append(" ".join(str(error).removesuffix("; raise --timeout").split()))
    for texts in (run.violations, run.doubts):  # A capture's files are named alike on both sides.
        texts[:] = (text.replace(f"{folder}/", "") for text in texts)
    return run


def _of_kind(kind: str, validation: Validation) -> list[str]:
    return [problem.message for problem in validation.problems if problem.kind == kind]


def _doubts(area: str, validation: Validation) -> list[str]:
    misfits = _of_kind("nonconforming", validation)
    if misfits and not find_server_area(area).has_judged_contract(validation):
        return [f"the specs cannot follow it: {' '.join(misfits[0].split())}"]
    return validation.no_verdict or ["nothing was compared"] * (not validation.checked.total())


def _watcher(
    counts: LineCounts | None, on_crash: Callable[[str], None]
) -> Callable[[Sandbox], AbstractContextManager[None]]:
    @contextmanager
    def watch(box: Sandbox) -> Iterator[None]:
        crashes = CrashLog(box)
        try:
            with counts.counting(box) if counts else nullcontext():
                yield
        finally:
            for cluster in box.clusters:  # By its end, a postmaster has logged its children's.
                cluster.stop()
            if line := crashes.first_new():
                on_crash(line)

    return watch
