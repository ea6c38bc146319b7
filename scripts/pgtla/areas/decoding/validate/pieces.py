"""Judges a long pass piece by piece. The specs' decoder and ledger go from each to the next.

With several cores, the specs judge one piece while a forked process makes the tables of the next,
and this one reads the third.
"""

import copy
import gc
import re
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from pgtla import processes, scratch
from pgtla.areas.decoding.validate import verdicts
from pgtla.areas.decoding.validate.forks import forked
from pgtla.areas.decoding.validate.input_files import Evidence
from pgtla.areas.decoding.validate.long_logs import LogPlace
from pgtla.areas.decoding.validate.long_runs import LongRun
from pgtla.areas.decoding.validate.pass_plans import PassPlan
from pgtla.areas.decoding.validate.passes import Pass, find_passes, resumed_pass
from pgtla.areas.decoding.validate.problems import as_open_question
from pgtla.areas.decoding.validate.tlc_input import (
    Left,
    add_audits,
    add_conformance,
    chosen_variant,
    open_judge,
    plans_of,
)
from pgtla.areas.decoding.validate.trace import Trace
from pgtla.engines.evaluator.judges import Judge
from pgtla.engines.tlc.streams import Tables
from pgtla.errors import NoVerdictError
from pgtla.postgres.lsn import format_lsn
from pgtla.tla.values import Value
from pgtla.validate.interface import ValidateRequest, Validation

_AHEAD = 2  # the pieces that are under way while another is read
_COUNT = re.compile(r"\b\d+(?= changes| rolled-back| unfinished)")


@dataclass(frozen=True)
class _Carried:
    """From one piece to the next."""

    left: Left
    log_read_to: LogPlace | None
    two_phase: frozenset[bool] = frozenset({True, False})  # the settings that have fitted so far


class _Settled(NamedTuple):
    """By the first piece, for all."""

    source: Pass
    plugin: dict[str, Any]


class _Judged(NamedTuple):
    result: Validation
    last_lsn: str
    goes_on: bool
    carried: _Carried | None  # None: the specs cannot go on
    settled: _Settled | None


# It first yields None, to be sent what is carried. It then yields tables, to be sent the reports.
_Steps = Generator[Tables | None, Any, _Judged]


def validate_in_pieces(request: ValidateRequest, run: LongRun) -> Validation:
    total, piece = Validation(request.name, ""), None
    gc.disable()  # Millions of records, and no cycles among them.
    try:
        with closing(_judged_pieces(request, run)) as pieces:
            for piece in pieces:
                has_problems = bool(piece.result.problems)
                if has_problems and run.log.has_other_connections:
                    _doubt(piece.result)
                _add(total, piece.result)
                if request.following:
                    progress = f"{total.records:,} records, up to {piece.last_lsn}"
                    request.following.tell(f"{total.verdict} so far: {progress}")
                if has_problems or not piece.carried:
                    break
    finally:
        gc.enable()
    if not piece:
        total.no_verdict.append("nothing to compare: no commit is in both the WAL and the output")
    elif piece.goes_on:
        total.unchecked.append(f"all that follows the commit at {piece.last_lsn}")
    return total


def _judged_pieces(request: ValidateRequest, run: LongRun) -> Generator[_Judged, None, None]:
    variant, carried = chosen_variant(request), _Carried(Left(), run.log.read_to)
    ahead = 0 if request.following or processes.usable_cores() == 1 else _AHEAD
    started: deque[tuple[_Steps, ExitStack]] = deque()
    settled: _Settled | None = None
    judge: Judge | None = None
    turn: Iterator[_Judged | None] | None = None  # of the first that is started, once it has begun

    def begin_turn() -> Iterator[_Judged | None]:
        assert judge
        next(begun := _turn(started[0][0], carried, judge, request.timeout))
        return begun

    def finish(all_but: int) -> Iterator[_Judged]:
        nonlocal carried, settled, turn
        while len(started) > all_but:
            *_, piece = turn or begin_turn()
            assert piece
            turn = None
            started.popleft()[1].close()
            settled, carried = settled or piece.settled, piece.carried or carried
            run.log.read_to = carried.log_read_to
            yield piece
        if len(started) > 1:
            turn = begin_turn()

    def abandon() -> None:
        for _, resources in started:
            resources.close()

    with ExitStack() as whole_run:
        whole_run.callback(abandon)
        for evidence in run.pieces():
            assert evidence.piece
            wraps = evidence.piece.xids.wraps
            judge = judge or whole_run.enter_context(open_judge(request, wraps, is_short=False))
            with ExitStack() as resources:
                folder = resources.enter_context(scratch.folder("pgtla-trace-"))
                steps = _judge_piece(run, evidence, variant, settled, folder)
                if settled and ahead:
                    steps = resources.enter_context(forked(steps))
                started.append((steps, resources.pop_all()))
            del evidence, steps
            yield from finish(all_but=ahead if settled else 0)
            gc.collect(0)
        yield from finish(all_but=0)


def _turn(
    steps: _Steps, carried: _Carried, judge: Judge, timeout: float
) -> Iterator[_Judged | None]:
    """It pauses once the judge is at work, and yields the result last."""
    try:
        next(steps)
        tables = steps.send(carried)
        assert tables
        judge.begin(tables)
        yield None
        while True:
            assert tables
            tables = steps.send(judge.reports(tables, timeout))
    except StopIteration as end:
        yield None
        yield end.value


def _judge_piece(
    run: LongRun, evidence: Evidence, variant: str, settled: _Settled | None, folder: Path
) -> _Steps:
    run.add_history(evidence)
    tables, jobs = Tables(folder), list[dict[str, Any]]()
    case = add_audits(trace := Trace(evidence), variant, _plans(trace, settled), tables, jobs)
    carried: _Carried = yield None

    def judged() -> Generator[Tables, list[Value], tuple[verdicts.Outcome, verdicts.Reports]]:
        for plan in case.plans if settled else ():
            if trace.transactions.prepares and len(carried.two_phase) == 1:
                plan.options["twoPhase"] = set(carried.two_phase)
            read_to = carried.log_read_to
            plan.log = [
                line
                for line in plan.log
                if line.name == "error" or (read_to and run.log.place_of(line) > read_to)
            ]
        add_conformance(case, False, carried.left, tables, jobs)
        tables.add(jobs, 0)
        reports = verdicts.by_job((yield tables) if jobs else [])
        if not verdicts.has_verdict(case, reports):
            raise NoVerdictError("could not check the trace: it ran out of time; raise --timeout")
        return verdicts.outcome(case, reports), reports

    first, reports = yield from judged()
    if first.result.verdict == "valid" and verdicts.place_rows(first):
        trace, tables, jobs = Trace(copy.copy(evidence)), Tables(folder), []
        trace.notes = trace.evidence.notes = []
        case = add_audits(trace, variant, _plans(trace, settled), tables, jobs)
        verdicts.take_contract(first.result, (yield from judged())[0])
    end = format_lsn(trace.records[trace.piece.stop - 1].lsn), trace.piece.goes_on
    if not first.left:
        return _Judged(first.result, *end, None, None)
    plan = first.case.plans[-1]
    following = _carried(run, first, reports, carried)
    return _Judged(first.result, *end, following, None if settled else _settle(plan))


def _plans(trace: Trace, settled: _Settled | None) -> list[PassPlan]:
    """The long pass is the last."""
    if settled:
        plans = plans_of(trace, lambda _: [resumed_pass(trace, settled.source)])
        plans = [replace(plan, plugin=settled.plugin) for plan in plans]
    else:
        plans = plans_of(trace, find_passes)
    if not (trace.is_opaque or (plans and plans[-1].source.result)):
        raise NoVerdictError(f"the long pass cannot be checked: {trace.notes[-1]}")
    return plans


def _settle(plan: PassPlan) -> _Settled:
    known = {"database": plan.view.database, "compared": plan.options["lines"]}
    return _Settled(replace(plan.source, result=None, **known), plan.plugin)


def _carried(
    run: LongRun, outcome: verdicts.Outcome, reports: verdicts.Reports, before: _Carried
) -> _Carried:
    seen = outcome.left["seen"]
    count = min(each["log"] for each in seen)
    outcome.result.checked[verdicts.CHECKED["log"]] -= outcome.seen[-1]["log"] - count
    lines = outcome.case.plans[-1].log
    read_to = run.log.place_of(lines[count - 1]) if count else before.log_read_to
    has_log_ended = any("log" in each["outran"] for each in seen)
    ledgers = (reports[job][0]["facts"]["left"] for job in outcome.case.audits)
    left = Left(outcome.left["decoders"], next(filter(None, ledgers), 0))
    fitted = frozenset(each["twoPhase"] for each in seen)
    two_phase = fitted if outcome.case.trace.transactions.prepares else before.two_phase
    return _Carried(left, None if has_log_ended else read_to, two_phase)


def _doubt(result: Validation) -> None:
    """An error of the decoder, which has no LSN, stays a violation."""
    cause = "the rows of another connection to its slot; follow a new slot"
    result.no_verdict.append(as_open_question(result.problems[0], cause))
    result.problems = [p for p in result.problems if p.kind == "violation" and p.lsn is None]


def _add(total: Validation, piece: Validation) -> None:
    total.variant = piece.variant
    total.records += piece.records
    total.problems += piece.problems
    total.checked += piece.checked
    total.records_by_kind += piece.records_by_kind
    total.conformance_is_open |= piece.conformance_is_open
    _add_notes(total.unchecked, piece.unchecked)
    _add_notes(total.no_verdict, piece.no_verdict)


def _add_notes(notes: list[str], more: list[str]) -> None:
    """Of notes that differ only in numbers, the first is kept, with the sum of their counts."""
    places = {re.sub(r"\d+", "", note): place for place, note in enumerate(notes)}
    for note in more:
        if (place := places.get(re.sub(r"\d+", "", note))) is None:
            notes.append(note)
        elif (count := _COUNT.search(note)) and (earlier := _COUNT.search(notes[place])):
            notes[place] = _COUNT.sub(str(int(count[0]) + int(earlier[0])), notes[place], count=1)
