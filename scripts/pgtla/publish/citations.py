"""What a citation says: in short for a mail, or in full."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from pgtla.areas import find_server_area
from pgtla.check.results import CheckResult
from pgtla.engines.interface import Verdict
from pgtla.hunt.interface import CannotForceError
from pgtla.hunt.reproduce import compile_counterexamples
from pgtla.mail import WIDTH
from pgtla.publish.bounds import bounds_in_words
from pgtla.publish.c_functions import SOURCE_TREE, mirrored_by
from pgtla.publish.citation_formats import Block
from pgtla.publish.evidence import Evidence
from pgtla.publish.features import features_off
from pgtla.publish.upstream import upstream_status
from pgtla.revision import Revision
from pgtla.timelines.text import render
from pgtla.tla.modules import MIRRORED_RELEASE

_STEP_LINES, _FILES, _ASSUMPTIONS = 8, 2, 3  # What a mail has room for.


def citation(evidence: Evidence, revision: Revision, full: bool = False) -> list[Block]:
    assert evidence.is_citable
    claim = evidence.claim
    stale = [f"{r.label}, of {r.date}" for r in evidence.records if not r.result]
    repeated = evidence.known if full else evidence.results
    assumed = claim.assumptions
    if not full and (left_out := len(assumed) - _ASSUMPTIONS) > 1:
        assumed = [*assumed[:_ASSUMPTIONS], f"{left_out} more, which `pgtla cite --full` lists."]
    upstream = upstream_status(claim)
    blocks = [
        Block("Claim", claim.statement),
        Block("Verdict", f"{claim.expected.upper()} on a TLA+ model: {evidence.reach}"),
        *(_in_full(evidence) if full else _in_short(evidence)),
        _features_off(evidence),
        Block("Assumptions", items=assumed),
        Block("Stale records, not cited", "; ".join(stale)),
        Block("Source", claim.source, links=list(claim.links.values())),
        *([Block("Upstream", upstream.text, links=upstream.links)] if upstream else []),
        _modelled(evidence, full),
        Block("Tools", _tools(evidence, revision, full)),
        Block("To repeat", verbatim="\n".join(dict.fromkeys(map(evidence.command, repeated)))),
    ]
    return [block for block in blocks if block.text or block.items or block.verbatim]


def _in_short(evidence: Evidence) -> Iterator[Block]:
    ties = evidence.ties(evidence.results)
    checks = ties or evidence.checks
    if timeline := checks[0].timeline():
        checks = checks[:1]
        steps = render(replace(timeline, sections=(), summary=""), WIDTH - 2)
        if steps.count("\n") >= _STEP_LINES:
            yield Block("Counterexample", f"{timeline.summary} (`cite --full` has the steps.)")
        else:
            yield Block("Counterexample", timeline.summary, verbatim=steps)
    questions = [check.question for check in checks]
    runs = f" over {len(checks)} runs" * (len(checks) > 1)
    states = sum(check.answer.distinct_states or 0 for check in checks if not timeline)
    sentences = [bounds_in_words(questions), f"{states:,} distinct states" * bool(states)]
    yield Block(
        f"Bounds{' of the refinement' * bool(ties)}{runs}",
        " ".join(f"{text}." for text in sentences if text),
    )
    for record in evidence.records:
        if record.engine == "tlc" and record.result:
            deep = evidence.ties([record.result]) or record.result.checks
            words = bounds_in_words([check.question for check in deep], beyond=questions)
            yield Block(f"Also on {record.date}, not checked now", f"{words}.")
    twins = [f"With {c.change_in(twin)} it {twin.failure}." for c in checks for twin in c.twins]
    yield Block("Control", twins[0] if twins else "")


def _features_off(evidence: Evidence) -> Block:
    """A counterexample stands whatever was off. So does a proof, but not its tie to the spec."""
    checks = evidence.ties(evidence.results) or evidence.checks
    questions = [c.question for c in checks if c.verdict is Verdict.HOLDS]
    off = features_off(evidence.claim, [q for q in questions if q.engine == "tlc"])
    return Block("Off in these runs", "; ".join(off) + "." * bool(off))


def _in_full(evidence: Evidence) -> Iterator[Block]:
    yield Block("Checked", items=[described(check) for check in evidence.checks])
    for record in evidence.records:
        if record.result:
            label = f"Recorded on {record.date} ({record.label}), not checked now"
            yield Block(label, items=[described(check) for check in record.result.checks])
    for check in evidence.checks:
        if timeline := check.timeline():
            yield Block("Counterexample", f"in {check.name}", verbatim=render(timeline, WIDTH - 2))
    yield _sql(evidence)


def described(check: CheckResult) -> str:
    """All that one check with a verdict found, with its constants as a config has them."""
    answer = check.answer
    if answer.verdict is Verdict.HOLDS:
        verb = "proves" if check.question.engine == "tlaps" else "satisfies"
        outcome = f"{verb} {', '.join(check.question.config.checked)} ({check.reach})"
    else:
        outcome = check.failure
    sentences = [f"{check.name} {outcome}."]
    if check.bounds:
        sentences.append(f"Bounds: {' '.join(map('='.join, check.bounds.items()))}.")
    if answer.distinct_states is not None:
        sentences.append(f"{answer.distinct_states:,} distinct states.")
    if obligations := answer.details.get("obligations"):
        sentences.append(f"{obligations:,} obligations.")
    if answer.witnessed:
        sentences.append(f"Cases reached: {', '.join(answer.witnessed)}.")
    sentences += [f"With {check.change_in(twin)} it {twin.failure}." for twin in check.twins]
    return " ".join(sentences)


def _sql(evidence: Evidence) -> Block:
    """What forces a counterexample on a server. Only TLC's come from the specs themselves."""
    checks = (check for check in evidence.checks if check.question.engine == "tlc")
    found = [(c.question, c.answer.counterexample) for c in checks if c.answer.counterexample]
    if not found:
        return Block("SQL")
    try:
        compiled = compile_counterexamples(found, evidence.claim.reproduce)
    except CannotForceError as error:
        return Block("SQL", f"none. {error}.")
    note = f"not run for this citation; `pgtla reproduce {evidence.claim.id} --pg PG` runs it."
    if compiled.unseen:
        note = f"the steps of this behaviour. They show no fault by themselves: {compiled.unseen}."
    scenario = find_server_area(compiled.area).hunter().scenario(compiled.schedules[0])
    return Block("SQL", note, verbatim=scenario)


def _modelled(evidence: Evidence, full: bool) -> Block:
    label = f"Modelled from PostgreSQL {MIRRORED_RELEASE}"
    files = {
        Path(file).name: [mark.function for _, mark in marks]
        for file, marks in mirrored_by(evidence.claim, evidence.modules).items()
    }
    if full:
        return Block(label, items=[f"{file}: {_some(names, 8)}" for file, names in files.items()])
    return Block(label, _some(list(files), _FILES), links=[SOURCE_TREE])


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def _tools(evidence: Evidence, revision: Revision, full: bool) -> str:
    tools = [check.answer.tool for result in evidence.known for check in result.checks]
    if not full:
        tools = [" ".join(tools[0].replace(",", "").split()[:2])]  # Its name and version.
    own = f"pgtla {version('pgtla')}, commit {(revision.commit or 'unknown')[:12]}"
    own += ", with uncommitted changes" * revision.modified
    own += ", with a claims file that is not part of it" * (not evidence.claim.is_own)
    return "; ".join([*dict.fromkeys(tools), own])
