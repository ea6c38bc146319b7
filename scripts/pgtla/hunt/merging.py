"""One report out of those of a review's shards."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from pgtla.capture.manifest import read_json
from pgtla.errors import BadInputError, NoVerdictError
from pgtla.hunt.report import REPORT_NAME, Covered, Report, Shown
from pgtla.hunt.review_result import Tally, open_problem, settled
from pgtla.patches.coverage import Coverage

_SHARED: dict[str, Callable[[Report], Any]] = {
    "bases": lambda report: report.subject.base.identity,
    "patches": lambda report: report.subject.patched.identity,
    "seeds": lambda report: report.seed,
    "numbers of shards": lambda report: report.shard_count,
    "areas": lambda report: ", ".join(sorted(report.areas)),
    "versions of pgtla": lambda report: report.subject.pgtla,
}


def merge(folders: Sequence[Path]) -> Report:
    """A folder without a result leaves the verdict open, but hides no other shard's fault."""
    for folder in folders:
        if not folder.is_dir():
            raise BadInputError(f"{folder} is not a folder; name those that the shards wrote")
    unfinished = [folder for folder in folders if not (folder / REPORT_NAME).exists()]
    finished = (folder for folder in folders if folder not in unfinished)
    read = [(folder, read_json(folder / REPORT_NAME, Report, "review")) for folder in finished]
    if not read:
        raise NoVerdictError(f"none of these reviews has finished: there is no {REPORT_NAME}")
    _require_one_review(read)
    reports = sorted((report for _, report in read), key=lambda report: report.shards)

    findings, closed = _findings([each for report in reports for each in report.findings])
    doubts = [
        text if all(text in other.doubts for other in reports) else _of_shard(report, text)
        for report in reports
        for text in report.doubts
        if text not in closed
    ]
    doubts += (f"the review in {each.resolve().name} has not finished" for each in unfinished)
    known = (each for report in reports for each in report.known)
    coverages = [report.covered.coverage for report in reports if report.covered]
    joined = {
        "is_merged": True,
        "shards": sorted(shard for report in reports for shard in report.shards),
        "seconds": sum(report.seconds for report in reports),
        "known_seconds": sum(report.known_seconds for report in reports),
        "areas": {name: _sum([r.areas[name] for r in reports]) for name in reports[0].areas},
        "findings": findings,
        "known": sorted(known, key=lambda each: each.claim),
        "scenarios": list(dict.fromkeys(each for r in reports for each in r.scenarios)),
        "covered": Covered.of(Coverage.union(coverages)) if coverages else None,
        "doubts": list(dict.fromkeys(doubts)),
    }
    return reports[0].model_copy(update=joined)


def _require_one_review(read: Sequence[tuple[Path, Report]]) -> None:
    first, model = read[0]
    holders: dict[int, Path] = {}
    for folder, report in read:
        for what, value in _SHARED.items():
            if value(report) != value(model):
                raise BadInputError(
                    f"{first} and {folder} are not shards of one review: they have different "
                    f"{what} ({value(model)}; {value(report)})"
                )
        for shard in report.shards:
            if shard in holders:
                part = f"{shard}/{report.shard_count}"
                raise BadInputError(f"{holders[shard]} and {folder} both hold shard {part}")
            holders[shard] = folder


def _of_shard(report: Report, doubt: str) -> str:
    return doubt if report.is_merged else f"{doubt} (shard {report.shards[0]})"


def _findings(found: Iterable[Shown]) -> tuple[list[Shown], set[str]]:
    """The smallest of each kind, and the problems that one shard has settled for another."""
    kept: dict[tuple[str | None, ...], Shown] = {}
    for each in sorted(found, key=lambda each: (each.origin.rank, each.size)):
        own = each.scenario if each.is_own else None
        kept.setdefault((each.area, each.origin, each.fault.kind, each.claim, own), each)
    dropped = settled([each for each in kept.values() if not each.is_own])
    problems = {open_problem(each.area, each.origin, each.fault.kind) for each in dropped}
    return [each for each in kept.values() if each not in dropped], problems


def _sum(tallies: Sequence[Tally]) -> Tally:
    return Tally(
        schedules=sum(tally.schedules for tally in tallies),
        seconds=sum(tally.seconds for tally in tallies),
        bred=sum(tally.bred for tally in tallies),
        on_base=sum(tally.on_base for tally in tallies),
        masked=sum(tally.masked for tally in tallies),
        features=sum((tally.features for tally in tallies), Counter()),
        batches={number: text for tally in tallies for number, text in tally.batches.items()},
        problem=next((tally.problem for tally in tallies if tally.problem), ""),
        not_run=sum((tally.not_run for tally in tallies), Counter()),
        doubt=next((tally.doubt for tally in tallies if tally.doubt), ""),
        disturbed={each for tally in tallies for each in tally.disturbed},
        is_skipped=all(tally.is_skipped for tally in tallies),
    )
