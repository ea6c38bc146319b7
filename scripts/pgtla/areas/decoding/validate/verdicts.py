"""What the specs have reported of a trace, as its verdict."""

from collections import Counter, defaultdict
from typing import NamedTuple

from pgtla.areas.decoding.formats.wal_records import Unknown
from pgtla.areas.decoding.validate import (
    bare_output,
    completeness,
    content_flaws,
    pass_ends,
    problems,
    protocol_flaws,
    publications,
)
from pgtla.areas.decoding.validate.pass_plans import PassPlan
from pgtla.areas.decoding.validate.tlc_input import Case
from pgtla.areas.decoding.validate.trace import Trace
from pgtla.errors import NoVerdictError
from pgtla.tla.values import Value
from pgtla.validate.interface import Validation

CHECKED = {"log": "log lines", "out": "output rows", "probe": "snapshots"}
AUDITED = "transactions against the contract"

Reports = dict[int, list[Value]]


class Outcome(NamedTuple):
    case: Case
    result: Validation
    seen: list[Value]  # how far each pass was matched
    left: Value  # for a next piece, if anything: see TraceDecoding!Reach


def outcome(case: Case, reports: Reports) -> Outcome:
    own = reports.get(_closest_build(case, reports), [])
    result = _validation(case.trace.evidence.request.name, case, reports)
    left = own[-1]["facts"]["left"] if own and _fits(case, own) else ()
    return Outcome(case, result, [report["facts"]["seen"] for report in own], left)


def place_rows(run: Outcome) -> bool:
    return bare_output.place_rows(run.case.trace, run.case.plans, run.seen)


def take_contract(result: Validation, again: Outcome) -> None:
    """From a second run, on the same output with its rows placed."""
    result.problems += [each for each in again.result.problems if each.kind == "violation"]
    result.checked |= again.result.checked
    kept = [note for note in result.unchecked if bare_output.NO_LSNS not in note]
    result.unchecked = list(dict.fromkeys(kept + again.result.unchecked))


def by_job(told: list[Value]) -> Reports:
    reports: Reports = defaultdict(list)
    for report in told:
        reports[report["job"]].append(report)
    return reports


def _fits(case: Case, reports: list[Value]) -> bool:
    return any(r["what"] == "fits" and r["pass"] == len(case.plans) for r in reports)


def has_verdict(case: Case, reports: Reports) -> bool:
    builds = [reports[job] for job in (case.conformance, *case.builds)]
    is_decided = any(_fits(case, own) for own in builds) or all(
        any(report["what"] != "fits" for report in own) for own in builds
    )
    return (is_decided or not case.conformance) and all(
        reports[j] for j in (*case.audits, *case.contents, *case.protocol)
    )


def _closest_build(case: Case, reports: Reports) -> int:
    """The job to report. Where the version leaves fixes open, any build that it can be will do."""
    jobs = [case.conformance, *case.builds]
    job = next((job for job in jobs if _fits(case, reports[job])), case.conformance)
    if case.builds:
        release = case.trace.evidence.release
        likeliest, *others = release.possible_lacks("decoding")
        lacks = case.builds.get(job, likeliest)
        still_open = sorted(likeliest ^ others[-1])
        if job in case.builds or not release.is_released:
            taken = ", ".join(f"{'without' if f in lacks else 'with'} {f}" for f in still_open)
            case.trace.note(f"which recent fixes this {release} has: it was compared {taken}")
    return job


def _unknown_records(trace: Trace) -> dict[Unknown, list[str]]:
    """The first of each kind."""
    firsts = {record.label: record for record in reversed(trace.records) if record.unknown}
    return {
        sort: [f"the unknown record {r.described}" for r in firsts.values() if r.unknown is sort]
        for sort in Unknown
    }


def _excuse_misfits(trace: Trace, result: Validation, unknown: list[str]) -> None:
    """A difference is not called nonconforming if it may come of something that the specs lack."""
    misfits = [problem for problem in result.problems if problem.kind == "nonconforming"]
    violations = [problem for problem in result.problems if problem.kind == "violation"]
    if not misfits:
        return
    release, causes = trace.evidence.release, []
    if False in release.may_have("aborted-tuplecids-removed"):
        stale = trace.transactions.first_stale_command_id()
        causes += [f"a rolled-back command id, before the {stale.described}"] if stale else []
    if not violations:
        causes += unknown + [f"what is new in this {release}"] * bool(release.caveats)
    if causes:
        questions = trace.notes if violations else result.no_verdict
        questions += [problems.as_open_question(misfit, causes[0]) for misfit in misfits]
        result.problems, result.conformance_is_open = violations, True


def _add_contents(case: Case, reports: Reports, result: Validation) -> None:
    """Each row is told of once. A missing Relation message explains all else that is wrong."""
    for job, given in case.contents.items():
        flaws = sorted(reports[job][0]["facts"], key=lambda flaw: flaw["index"])
        found = [content_flaws.problem(given, flaw) for flaw in flaws]
        bare = {(p.file, p.line) for p in found if p.message.startswith(content_flaws.UNDESCRIBED)}
        result.problems = [
            p for p in result.problems if p.kind != "violation" or (p.file, p.line) not in bare
        ]
        told = {(p.file, p.line) for p in result.problems if p.kind == "violation"}
        result.problems += [each for each in found if (each.file, each.line) not in told]
        result.checked["contents of changes"] = len(given.compared)


def _unseen_abort(case: Case, plan: PassPlan, at: int) -> list[str]:
    """A decoder that lags drops part of a large prepared transaction, and logs none of that."""
    trace = case.trace
    record = trace.records[case.wal.kept[min(at, len(case.wal.kept)) - 1]]
    may_drop = plan.options["streaming"] or True in trace.evidence.release.may_have(
        "discard-aborted"
    )
    if may_drop and record.kind == "prepare" and record.xid in trace.transactions.aborted:
        return [f"the moment at which it noticed the rollback of the {record.described}"]
    return []


def _unseen_origin(trace: Trace, plan: PassPlan) -> list[str]:
    if not plan.source.knows_options and trace.transactions.with_origin:
        return ["an option that skips origins, since no log shows the call"]
    if plan.view.skips_origins and trace.origins is None:  # It may not be that of its commit.
        return ["the origin of a change, which only the pg_wal folder shows"]
    return []


def _validation(name: str, case: Case, reports: Reports) -> Validation:
    trace = case.trace
    own = trace.records[trace.piece.start : trace.piece.stop]
    result = Validation(name, f"{case.variant} {trace.evidence.release}", len(own))
    result.records_by_kind = Counter(r.operation if r.kind == "heap" else r.kind for r in own)
    unknown = _unknown_records(trace)
    if opaque := unknown[Unknown.ANYTHING]:
        result.no_verdict = [f"{what} may be a change, or end a transaction" for what in opaque]
        return result
    trace.notes += [f"{what}: it has no decode callback" for what in unknown[Unknown.NOTHING]]
    trace.notes += [f"{what}: it was taken to do nothing" for what in unknown[Unknown.STEER]]
    # A capture holds each call's whole result, and its log agrees with that.
    doubts = trace.notes if trace.evidence.manifest else result.no_verdict
    classes, compared_to = case.wal.classes, []
    excuses = unknown[Unknown.STEER]
    for report in reports.get(_closest_build(case, reports), []):
        plan, facts = case.plans[report["pass"] - 1], report["facts"]
        if report["what"] == "undecided":
            record = trace.records[case.wal.kept[facts["at"] - 1]]
            advice = "give the pg_wal folder, and output with the lsn column"
            if trace.evidence.manifest and not trace.facts.are_known:
                advice = completeness.why_no_facts(trace)
            raise NoVerdictError(
                f"{record.path}:{record.line}: the files leave too much open here; {advice}"
            )
        result.checked.update({what: facts["seen"][stream] for stream, what in CHECKED.items()})
        if report["what"] == "misfit":
            result.problems.append(problems.misfit(case, plan, facts))
            excuses += bare_output.causes_of_misfit(trace, plan)
            excuses += _unseen_abort(case, plan, facts["at"]) + _unseen_origin(trace, plan)
            accepting = [o for job, o in case.fallbacks.items() if _fits(case, reports[job])]
            result.accepted_by = accepting
            trace.note("conformance after the first misfit")
        else:
            result.no_verdict += completeness.left_open(trace, plan, facts["seen"])
            result.problems += problems.missing_blocks(trace, plan, facts["seen"])
            compared_to.append(end := completeness.first_uncompared(trace, case.wal.kept, facts))
            replays = facts["seen"]["replays"]
            doubts += completeness.taken_for_foreign(trace, classes, plan, end, replays)
    if len(compared_to) == len(case.plans):
        doubts += completeness.open_questions(trace, classes, case.plans, compared_to)
    for job in case.audits:
        audit = reports[job][0]["facts"]
        for fault in audit["faults"]:
            problem, causes = (
                problems.fault(case, fault),
                _unseen_origin(trace, case.plans[fault["pass"] - 1]),
            )
            if causes and fault["clause"] == "lost":
                result.no_verdict.append(problems.as_open_question(problem, causes[0]))
            else:
                result.problems.append(problem)
        if audit["isOpen"]:
            trace.note(publications.OPEN)
    for plan in case.plans:
        result.problems += problems.unasked_streaming(plan)
    result.problems += [problems.early_message(*first) for first in trace.early_messages[:1]]
    result.checked[AUDITED] = case.audited
    passes = [plan.source for plan in case.plans]
    result.no_verdict += completeness.unrecorded_calls(trace, passes)
    pass_ends.judge_errors(trace, passes, result)
    pass_ends.judge_retreats(passes, result)
    _add_contents(case, reports, result)
    for job, given in case.protocol.items():
        protocol_flaws.judge(trace, given, reports[job][0]["facts"], result)
    has_changes = any(completeness.has_changes(trace, plan) for plan in case.plans)
    if trace.evidence.manifest and trace.evidence.manifest.subscriber:
        result.conformance_is_open = not case.plans
    elif not (has_changes or result.checked[protocol_flaws.REFUSED] or trace.piece.is_resumed):
        result.no_verdict.append("nothing to compare: no transaction was decoded")
    _excuse_misfits(trace, result, excuses)
    if not trace.facts.are_known:
        trace.note(f"schemas: {completeness.why_no_facts(trace)}")
    transactions = trace.transactions
    unfinished = transactions.first.keys() - transactions.committed - transactions.aborted
    if unfinished and not trace.piece.goes_on:
        trace.note(f"the WAL ends before {len(unfinished)} of its transactions do")
    result.checked, result.unchecked = +result.checked, trace.notes
    return result
