"""How long a developer waits: for `pgtla --help`, for `pgtla list`, and for all of `.ci/run`.

The baseline is the release d9a1a65, and the limit is the start of Python itself. `.ci/run` starts
with nothing but the tools in the cache. check_speed has `pgtla check`.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence

import click
from _ratios import Ratio, release_environment, report

from pgtla import scratch
from pgtla.paths import cache_dir, project_root

_RUNS = 5  # The first also writes the bytecode.


def seconds(command: Sequence[str], environment: Mapping[str, str], runs: int = _RUNS) -> float:
    """The median."""
    times = []
    for _ in range(runs):
        start = time.monotonic()
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        times.append(time.monotonic() - start)
        if ended.returncode:
            raise click.ClickException(f"{command} failed:\n{(ended.stdout + ended.stderr)[-999:]}")
    return statistics.median(times)


@click.command(help=__doc__)
@click.option("--ci/--no-ci", default=True, help="Whether to run .ci/run.")
def main(ci: bool) -> None:
    limit, ratios = seconds([sys.executable, "-c", ""], os.environ), []
    with release_environment() as release:
        for argument in ("--help", "list"):
            command = [sys.executable, "-m", "pgtla", argument]
            ours, theirs = (f"{seconds(command, each):.2f}" for each in (os.environ, release))
            ratios.append(Ratio(f"pgtla {argument}: seconds", ours, theirs, f"{limit:.2f}", "1"))
    measured = "skipped"
    if ci:
        with scratch.folder("pgtla-") as cache:
            (cache / "tools").symlink_to(cache_dir() / "tools")
            environment = {**os.environ, "PGTLA_CACHE": str(cache)}
            measured = f"{seconds([str(project_root() / '.ci/run')], environment, runs=1):.0f}"
    report([*ratios, Ratio(".ci/run: seconds", measured, goal="1200")])


if __name__ == "__main__":
    main()
