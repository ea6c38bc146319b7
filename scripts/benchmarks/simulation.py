"""How long a simulation takes to find each known fault of stock PostgreSQL, with no hint.

It does what `pgtla check --simulate --jobs 1` does, for each refuted claim that has an `upstream`
but is no past fix, or for those of them that match the patterns. The CPU seconds include shrinking
and TLC's confirmation, and for the first claim the JVM's start.
"""

from contextlib import closing

import click
import psutil
from _ratios import Ratio, report

from pgtla.check.draws import subjects_of
from pgtla.check.scheduler import RunOptions
from pgtla.check.simulation import Simulated, SimulationOptions, Simulator
from pgtla.claims.loading import load_claims, select

_REPAIR = {None: "", True: ", which its repair removes", False: ", but of ANOTHER FAULT"}


def cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True)))


def outcome(simulated: Simulated) -> str:
    answer = simulated.result.checks[0].answer
    if answer.counterexample is None:
        return f"NOT FOUND: {answer.reason}"
    return f"{len(answer.counterexample.states) - 1} steps{_REPAIR[simulated.is_known_fault]}"


@click.command(help=__doc__)
@click.argument("patterns", nargs=-1)
@click.option("--limit", default=240, show_default=True, help="Seconds for each claim.")
@click.option("--seed", default=19, show_default=True)
def main(patterns: tuple[str, ...], limit: int, seed: int) -> None:
    claims = select(load_claims(), patterns)
    faults = [claim for claim in claims if claim.upstream and not claim.id.startswith("history.")]
    click.echo(f"{'Claim':42}{'Steps':>11}{'CPU s':>7}  Counterexample")
    found = 0
    with closing(Simulator(SimulationOptions(limit, seed), RunOptions(1), len(faults))) as one:
        for run, claim in enumerate(faults):
            before = cpu_seconds()
            result = one.run(run, claim, subjects_of(claim, {}))
            spent = cpu_seconds() - before
            found += result.result.verdict == "refuted" and result.is_known_fault is not False
            click.echo(f"{claim.id:42}{result.steps:11,}{spent:7.1f}  {outcome(result)}")
    report([Ratio(f"Known faults simulated in {limit} s", str(found), goal=str(len(faults)))])


if __name__ == "__main__":
    main()
