"""`pgtla check` without cached results, against plain TLC on one config after another.

Plain TLC gets the very files of each run that pgtla made, so it too checks shared configs only
once. The benchmark fails if the two differ in a verdict, or in the states of a complete search.
Other arguments, such as patterns or --shard=1/4, go to `pgtla check`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from _ratios import Ratio, report

from pgtla.engines.java import require_java
from pgtla.engines.tlc import jvm
from pgtla.engines.tlc.jar import require_jar
from pgtla.engines.tlc.messages import distinct_states, read_messages
from pgtla.paths import cache_dir

_VERDICTS = {0: "holds", 12: "refuted", 13: "refuted"}  # By TLC's exit code.


@dataclass(frozen=True)
class Plain:
    verdict: str
    states: int | None
    seconds: float


def time_pgtla(arguments: tuple[str, ...], cache: Path) -> tuple[list[dict[str, Any]], float]:
    """The claims' results, and the time that they took."""
    command = [sys.executable, "-m", "pgtla", "check", "--json", *arguments]
    env = {**os.environ, "PGTLA_CACHE": str(cache)}
    start = time.monotonic()
    ended = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise click.ClickException(f"pgtla check exited {ended.returncode}:\n{ended.stderr[-999:]}")
    return json.loads(ended.stdout)["claims"], time.monotonic() - start


def inputs_of(run: dict[str, Any]) -> frozenset[tuple[str, str]]:
    paths = (path for path in Path(run["files"]).iterdir() if path.suffix in (".tla", ".cfg"))
    return frozenset((path.name, path.read_text(encoding="utf-8")) for path in paths)


def time_plain(texts: dict[str, str], tuned: bool) -> Plain:
    root = next(name.removesuffix(".cfg") for name in texts if name.endswith(".cfg"))
    with tempfile.TemporaryDirectory() as folder:
        jvm.fill(Path(folder), texts)
        command = [str(require_java().executable), f"-Duser.home={folder}", "-Xss64m"]
        command += ["-XX:+UseParallelGC"] * tuned + ["-cp", str(require_jar().path), "tlc2.TLC"]
        command += ["-workers", "auto"] * tuned + ["-tool", root]
        start = time.monotonic()
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        seconds = time.monotonic() - start
    counts = [None, *filter(None, map(distinct_states, read_messages(ended.stdout)))]
    return Plain(_VERDICTS.get(ended.returncode, f"exit {ended.returncode}"), counts[-1], seconds)


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.option("--tuned", is_flag=True, help="Give plain TLC all cores and the parallel collector.")
def main(arguments: tuple[str, ...], tuned: bool) -> None:
    require_java(), require_jar()
    plain: dict[frozenset[tuple[str, str]], Plain] = {}
    differences = []
    with tempfile.TemporaryDirectory() as cache:
        Path(cache, "tools").symlink_to(cache_dir() / "tools")
        claims, seconds = time_pgtla(arguments, Path(cache))
        _, again = time_pgtla(arguments, Path(cache))
        click.echo(f"pgtla check: {len(claims)} claims in {seconds:.0f} s\n")
        click.echo(f"{'Seconds to each counterexample':60}{'States':>10}{'pgtla':>8}{'plain':>8}")
        runs = [
            (claim, run)
            for claim in claims
            for check in claim["checks"]
            for run in (check, *check["twins"])
        ]
        for claim, run in runs:
            if (inputs := inputs_of(run)) not in plain:
                plain[inputs] = time_plain(dict(inputs), tuned)
            other, states = plain[inputs], run["distinct_states"]
            is_complete = run["verdict"] == "holds"
            if other.verdict != run["verdict"] or (is_complete and other.states != states):
                differences.append(f"{claim['id']}: {run['verdict']} in {states} states; {other}")
            if claim["expected"] == "refuted":
                times = f"{run['seconds']:8.1f}{other.seconds:8.1f}"
                click.echo(f"{claim['id']:60}{states or 0:10,}{times}")
    total = sum(each.seconds for each in plain.values())
    click.echo(f"\n{'Tuned' if tuned else 'Plain'} TLC: {len(plain)} runs in {total:.0f} s")
    click.echo(f"pgtla check takes {seconds / total:.2f} of that time")
    if differences:
        raise click.ClickException("\n".join(["plain TLC disagrees:", *differences]))
    click.echo("All verdicts agree, and so do the state counts of complete searches")
    what, first = " ".join(["pgtla check", *arguments]), f"{seconds:.0f}"
    uncached = Ratio(f"{what}: seconds, beside plain TLC", first, f"{total:.0f}", goal="360")
    cached = Ratio(f"{what}: seconds with nothing changed", f"{again:.1f}", first, goal="10")
    report([uncached, cached])


if __name__ == "__main__":
    main()
