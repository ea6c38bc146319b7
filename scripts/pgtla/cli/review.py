"""`pgtla review`."""

from dataclasses import replace
from pathlib import Path

import click

from pgtla.areas import server_areas
from pgtla.cli.check_options import jobs_option, shard_part
from pgtla.cli.common import json_option, seconds_option
from pgtla.cli.completion import complete_path, complete_scenario
from pgtla.cli.hunt_options import build_system_option, output_option
from pgtla.cli.review_output import deliver
from pgtla.errors import ExitCode
from pgtla.hunt.known_faults import known_claims
from pgtla.hunt.own_scenarios import OwnScenario, compare
from pgtla.hunt.report import Report
from pgtla.hunt.review import review, shares
from pgtla.hunt.review_result import DEFAULT_BUDGET, Request
from pgtla.hunt.scenario_files import output_folder
from pgtla.hunt.subjects import base_key, installs_subject, patch_subject
from pgtla.patches.changed_code import ChangedCode
from pgtla.patches.patch import Patch
from pgtla.patches.touched import Touched
from pgtla.postgres.source.servers import find_server

_PATH = click.Path(path_type=Path)


@click.command("review")
@click.option(
    "--pg",
    metavar="PG",
    shell_complete=complete_path,
    help="The patched server: a release, an install prefix or a source tree.",
)
@click.option(
    "--against",
    metavar="PG",
    shell_complete=complete_path,
    help="The server that it is compared with.",
)
@click.option("--source", type=_PATH, metavar="DIR", help="A PostgreSQL tree; it is only read.")
@click.option(
    "--patch",
    "patches",
    multiple=True,
    type=_PATH,
    metavar="FILE...",
    help="The patches to build, in their order.",
)
@click.argument("more_patches", nargs=-1, type=_PATH, metavar="")
@click.option(
    "--range", "commits", metavar="BASE..HEAD", help="Commits of --source, in place of --patch."
)
@build_system_option
@click.option(
    "--scenario",
    "scenarios",
    multiple=True,
    metavar="FILE",
    shell_complete=complete_scenario,
    help="Also run this scenario, as capture takes it, on both servers. Repeatable.",
)
@seconds_option("--budget", DEFAULT_BUDGET, "For drawn schedules; all else comes on top.")
@click.option(
    "--seed", type=int, default=0, show_default=True, metavar="N", help="Of the schedules."
)
@click.option("--shard", metavar="I/N", callback=shard_part, help="Run the I-th of N parts.")
@click.option(
    "--batches",
    type=click.IntRange(min=1),
    metavar="N",
    help="Stop after N batches of each area, if the budget lasts that long.",
)
@click.option(
    "--area",
    "areas",
    multiple=True,
    type=click.Choice(server_areas()),
    help="Only this one. Repeatable.",
)
@output_option
@jobs_option
@json_option
def command(
    pg: str | None,
    against: str | None,
    source: Path | None,
    patches: tuple[Path, ...],
    more_patches: tuple[Path, ...],
    commits: str | None,
    build_system: str | None,
    scenarios: tuple[str, ...],
    budget: float,
    seed: int,
    shard: slice,
    batches: int | None,
    areas: tuple[str, ...],
    output: Path | None,
    jobs: int,
    as_json: bool,
) -> ExitCode:
    """Hunt for faults that a patch introduces.

    This builds and runs the patch's code on your machine: as you, or as nobody if you are root,
    and with few of your environment variables. That is no sandbox, so read the patch first.

    Runs known faults and schedules drawn from the specs on real servers, and writes a reply for
    the list. Exits with 0 if the patch is clean, 1 if it is faulty, and 3 if that is left open, as
    it is when no schedule came to a place where the two servers differ.

    \b
    Examples:
      pgtla review --source ~/postgres --patch v1-0001.patch v1-0002.patch
      pgtla review --source ~/postgres --range master..HEAD --scenario my.spec
      pgtla review --pg 17.4 --against 17.5
    """
    patches = _patch_files(patches, more_patches)
    options = {"source": source, "patch": patches, "range": commits, "pg": pg, "against": against}
    given = {name for name, value in options.items() if value}
    if given not in ({"source", "patch"}, {"source", "range"}, {"pg", "against"}):
        raise click.UsageError(
            "Give either --source and --patch, or --pg and --against, or --source and --range."
        )
    own = [OwnScenario.named(name) for name in dict.fromkeys(scenarios)]
    touched = code = None
    if source:
        patch = Patch.applied(source, patches) if patches else Patch.of_range(source, str(commits))
        for line in patch.remark_lines():
            _say(line)
        touched, code = Touched.of(patch), ChangedCode.of(patch)
        folder = output_folder(output)
        base, patched = patch.build(jobs, _say, code.counted_files, build_system, code.rewrites)
        subject = patch_subject(patch, touched, source, patches, base, patched)
    else:
        folder = output_folder(output)
        patched, base = (find_server(str(each), jobs, build_system) for each in (pg, against))
        subject = installs_subject(base, patched)

    required = frozenset(areas).union(touched.areas if touched else ())
    weights, part = shares(areas or server_areas(), required), (shard.start + 1, shard.step)
    known = known_claims(touched)
    changed = [*touched.covered, *touched.uncovered] if touched else []
    request = Request(
        patched, base, weights, budget, seed, part, batches, jobs, required, code, known, changed
    )
    done = review(replace(request, base_key=base_key(subject)), _say)
    compared = []
    for number, scenario in enumerate(own, 1):
        _say(f"Running {scenario.path.name} on both servers")
        captures = folder / f"scenario-{number}"
        compared.append(compare(scenario, base, patched, done.evidence, captures))
    return deliver(Report.of(subject, done, compared), folder, as_json)


def _patch_files(flagged: tuple[Path, ...], following: tuple[Path, ...]) -> tuple[Path, ...]:
    if following and len(flagged) > 1:
        raise click.UsageError("Put --patch before each patch, or only before the first.")
    if following and not flagged:
        raise click.UsageError(f"Unexpected argument {following[0]}; a patch needs --patch.")
    return flagged + following


def _say(text: str) -> None:
    click.echo(text, err=True)
