"""`pgtla records`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click

from pgtla.check.results import ClaimResult, exit_code
from pgtla.check.scheduler import RunOptions
from pgtla.claims.loading import load_claims, select
from pgtla.claims.schema import EngineName
from pgtla.cli import check_output
from pgtla.cli.check_options import running_options
from pgtla.cli.common import print_json
from pgtla.cli.completion import complete_claim
from pgtla.cli.progress import showing_progress
from pgtla.errors import ExitCode
from pgtla.records import store
from pgtla.records.store import Record, State


@click.command("records")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...", shell_complete=complete_claim)
@click.option(
    "--engine",
    "engines",
    type=click.Choice(get_args(EngineName)),
    multiple=True,
    help="Only this checker's records. Repeatable.",
)
@click.option("--renew", is_flag=True, help="Run and record what is stale or missing.")
@running_options
def command(
    patterns: tuple[str, ...],
    engines: tuple[str, ...],
    renew: bool,
    timeout: float | None,
    jobs: int,
    claims_files: tuple[Path, ...],
    as_json: bool,
) -> ExitCode:
    """Show or renew the recorded results of slow checks.

    Those are the checks of Apalache, TLAPS and TLC with --deep. A record is stale once its config
    or a module has changed in more than comments.

    \b
    Examples:
      pgtla records
      pgtla records --renew --engine tlaps
      pgtla records --renew --engine tlc xip
    """
    claims = select(load_claims(claims_files), patterns)

    def load() -> list[Record]:
        found = (record for claim in claims for record in store.records_of(claim))
        return [record for record in found if record.engine in engines or not engines]

    records = load()
    ran: list[ClaimResult] = []
    if renew:
        due = [record for record in records if record.state is not State.CURRENT]
        with showing_progress() as observer:
            ran = list(store.renew(due, RunOptions(jobs, timeout, observer=observer)))
        records = load()
    if as_json:
        print_json({"records": list(map(_as_json, records))})
    else:
        _print(records)
    check_output.print_problems(ran)
    code = exit_code([*ran, *(record.result for record in records if record.result)])
    complete = all(record.state is State.CURRENT for record in records)
    return code if code or complete else ExitCode.NO_VERDICT


def _tools(result: ClaimResult) -> list[str]:
    return list(dict.fromkeys(check.answer.tool for check in result.checks))


def _as_json(record: Record) -> dict[str, Any]:
    result = record.result
    return {
        "id": record.claim.id,
        "engine": record.engine,
        "state": record.state,
        "date": record.date,
        "file": record.path,
        "expected": record.claim.expected,
        "verdict": result and result.verdict,
        "reach": result and result.reach,
        "seconds": result and round(result.seconds, 1),
        "tools": result and _tools(result),
    }


def _print(records: Sequence[Record]) -> None:
    width = max((len(record.claim.id) for record in records), default=0)
    for record in records:
        click.echo(f"{record.claim.id:{width}}  {record.label:10}  {_summary(record)}")
    results = [record.result for record in records if record.result]
    for tool in dict.fromkeys(tool for result in results for tool in _tools(result)):
        click.echo(f"Recorded with {tool}")
    counts = Counter(record.state for record in records)
    click.echo("Records: " + ", ".join(f"{counts[state]} {state}" for state in State) + ".")


def _summary(record: Record) -> str:
    result = record.result
    if record.state is State.MISSING:
        return "missing"
    if result is None:
        stale = f"stale: the files have changed since {record.date}"
        if borrowed := ", ".join(map(str, record.borrowed_folders)):
            return f"{stale}: yours, or those that they import from this pgtla's {borrowed}"
        return stale
    surprise = "" if result.as_expected else ", NOT as expected"
    return f"recorded {record.date}: {result.verdict}{surprise} ({result.reach})"
