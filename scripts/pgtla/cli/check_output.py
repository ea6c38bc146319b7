"""What `pgtla check` prints: counterexamples, the table of verdicts, or JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from pgtla.check.results import CheckResult, ClaimResult, Run
from pgtla.check.simulation import Simulated, SimulationOptions
from pgtla.cli.common import styled, text_width
from pgtla.engines.interface import Verdict
from pgtla.mail import wrapped
from pgtla.timelines.text import render


def result_as_json(result: ClaimResult) -> dict[str, Any]:
    return {
        "id": result.claim.id,
        "engine": result.engine,
        "expected": result.claim.expected,
        "verdict": result.verdict,
        "distinct_states": result.distinct_states,
        "seconds": round(result.seconds, 2),
        "cached": result.cached,
        "problems": result.problems,
        "checks": [_check_as_json(check) for check in result.checks],
    }


def simulated_as_json(simulated: Simulated, asked: SimulationOptions) -> dict[str, Any]:
    facts = {key: value for key, value in vars(simulated).items() if key != "result"}
    facts |= {"seconds": round(simulated.seconds, 2), "seed": asked.seed}
    return {**result_as_json(simulated.result), "simulation": facts}


def _check_as_json(check: CheckResult) -> dict[str, Any]:
    timeline = check.timeline()
    return {
        **_run_as_json(check),
        "config": check.question.origin,
        "verdict": check.verdict,
        "reach": check.reach,
        "witnesses": {name: name in check.answer.witnessed for name in check.question.witnesses},
        "twins": [{"change": check.change_in(twin), **_run_as_json(twin)} for twin in check.twins],
        "timeline": timeline
        and {
            **asdict(timeline),
            "sections": [
                {**asdict(part), "wrong": sorted(part.wrong)} for part in timeline.sections
            ],
        },
    }


def _run_as_json(run: Run) -> dict[str, Any]:
    return {
        "verdict": run.answer.verdict,
        "properties": run.question.config.checked,
        "violated": run.answer.violated,
        "bounds": run.bounds,
        "distinct_states": run.answer.distinct_states,
        "seconds": round(run.answer.seconds, 2),
        "tool": run.answer.tool,
        "cached": run.outcome.cached,
        "files": run.outcome.folder,
    }


def _paragraph(text: str, indent: int = 0) -> None:
    click.echo("\n".join(wrapped(text, " " * indent, indent + 2 if indent else 0, text_width())))


def print_counterexamples(result: ClaimResult) -> None:
    for check in result.checks:
        if timeline := check.timeline():
            violated = " or ".join(check.answer.violated)
            heading = f"{result.claim.id}: {check.question.origin.name} violates {violated}"
            click.echo(styled(heading, bold=True))
            _paragraph(f"Claim: {result.claim.statement}")
            click.echo(f"\n{render(timeline, text_width())}\n")
            click.echo(f"The run's input and raw output: {check.outcome.folder}\n")


def print_table(results: Sequence[ClaimResult], detailed: bool) -> None:
    """A row for each claim, and under it each check's reach and bounds."""
    width = max(len("Claim"), *(len(result.claim.id) for result in results))
    heading = f"{'Claim':{width}}  {'Verdict':12}  {'Expected':8}  {'States':>11}  {'Time':>8}"
    click.echo(styled(heading, bold=True))
    for result in results:
        states = "-" if result.distinct_states is None else f"{result.distinct_states:,}"
        verdict = styled(f"{result.verdict:12}", _colour(result))
        click.echo(
            f"{result.claim.id:{width}}  {verdict}  {result.claim.expected:8}  {states:>11}  "
            f"{result.seconds:6.1f} s{'  cached' if result.cached else ''}"
        )
        if result.verdict is not Verdict.UNAVAILABLE:
            for check in result.checks:
                _print_check(check, detailed or not result.as_expected)


def _colour(result: ClaimResult) -> str:
    is_verdict = result.verdict in (Verdict.HOLDS, Verdict.REFUTED)
    return "green" if result.as_expected else "red" if is_verdict else "yellow"


def print_simulated(simulated: Simulated, asked: SimulationOptions) -> None:
    result, [check] = simulated.result, simulated.result.checks
    verdict = styled(result.verdict, _colour(result))
    click.echo(
        f"{styled(result.claim.id, bold=True)}  {verdict}  (expected: {result.claim.expected})"
    )
    if not simulated.batches:
        return
    lines = [
        f"Simulated {simulated.steps:,} steps of {simulated.behaviours:,} behaviours in "
        f"{simulated.seconds:.1f} s, with seed {asked.seed}."
    ]
    if simulated.has_own_bounds:
        lines.append(
            "No features file covers it, so these are its own largest bounds; --set raises them."
        )
    features = ", ".join(simulated.features) or "none"
    if counterexample := check.answer.counterexample:
        shrunk = len(counterexample.states) - 1
        lines.append(
            f"The counterexample was shrunk from {simulated.unshrunk_steps} steps to {shrunk}."
        )
        lines += [f"Features that it has on: {features}."] * (not simulated.has_own_bounds)
    elif not simulated.has_own_bounds:
        lines.append(f"Features drawn in {simulated.batches:,} batches: {features}.")
    if simulated.is_known_fault is not None:
        effect = "removes it" if simulated.is_known_fault else "leaves it, so this is another fault"
        lines.append(f"The repair of the claim's known fault {effect}.")
    if simulated.repairs:
        lines.append(f"Other known faults were repaired: {', '.join(simulated.repairs)}.")
    if counterexample or simulated.has_own_bounds:
        lines.append(f"{check.question.root}: {check.bounds_text}")
    for line in lines:
        _paragraph(line, indent=4)


def _print_check(check: CheckResult, detailed: bool) -> None:
    constants = check.question.config.constants.items()
    numbers = " ".join(f"{name}={value}" for name, value in constants if type(value) is int)
    bounds = check.bounds_text if detailed else numbers
    parts = [f"{check.name}: {check.reach or 'no verdict'}", bounds]
    _paragraph("; ".join(filter(None, parts)), indent=4)
    if not detailed:
        return
    if check.answer.witnessed:
        _paragraph(f"witnesses reached: {', '.join(check.answer.witnessed)}", indent=6)
    for twin in check.twins:
        if twin.fails_as_a_twin_must:
            _paragraph(f"twin {check.change_in(twin)} {twin.failure}", indent=6)
        elif twin.outcome.folder:
            click.echo(f"      twin's input and raw output: {twin.outcome.folder}")
    if check.outcome.folder and not check.answer.counterexample:
        click.echo(f"      input and raw output: {check.outcome.folder}")


def print_summary(results: Sequence[ClaimResult]) -> None:
    kinds = Counter(
        "as expected"
        if result.as_expected
        else "NOT as expected"
        if result.verdict in (Verdict.HOLDS, Verdict.REFUTED)
        else "without a verdict"
        for result in results
    )
    counts = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    click.echo(f"\n{len(results)} claim{'' if len(results) == 1 else 's'}: {counts}.")


def print_problems(results: Sequence[ClaimResult]) -> None:
    """On stderr. A missing tool is the same for all claims, and is told once."""
    lines = []
    for result in results:
        if result.verdict is Verdict.UNAVAILABLE:
            lines += result.checks[0].problems
        else:
            lines += [f"{result.claim.id}: {problem}" for problem in result.problems]
    for line in dict.fromkeys(lines):
        click.echo(f"pgtla: {line}", err=True)
