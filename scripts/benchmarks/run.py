"""Run the benchmarks of this folder one after another: all, or those named.

It ends with a table of what they measured, beside its baseline, its limit and its goal.

\b
Arguments for one follow its name: run.py check_speed:xip,smgr reductions
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import click
from _ratios import COLLECTION, Ratio, print_table

from pgtla import scratch
from pgtla.errors import nearest
from pgtla.processes import usable_cores

_SELF = Path(__file__)
_BENCHMARKS = {path.stem: path for path in sorted(_SELF.parent.glob("[a-z]*.py")) if path != _SELF}


@click.command(help=__doc__, epilog=f"Benchmarks: {', '.join(_BENCHMARKS)}")
@click.argument("requests", nargs=-1, metavar="[NAME[:ARGUMENT,...]]...")
def main(requests: tuple[str, ...]) -> None:
    chosen = [request.partition(":") for request in requests or _BENCHMARKS]
    for name, _, _ in chosen:
        if name not in _BENCHMARKS:
            raise click.UsageError(f"no benchmark is named {name}.{nearest(name, _BENCHMARKS)}")
    failed = []
    with scratch.folder("pgtla-") as folder:
        (collection := folder / "ratios").touch()
        environment = {**os.environ, COLLECTION: str(collection)}
        for name, _, arguments in chosen:
            click.echo(f"\n== {name}, on {usable_cores()} cores\n")
            command = [sys.executable, str(_BENCHMARKS[name]), *filter(None, arguments.split(","))]
            if subprocess.run(command, env=environment, check=False).returncode:
                failed.append(name)
        if lines := collection.read_text("utf-8").splitlines():
            print_table([Ratio(*json.loads(line)) for line in lines])
    if failed:
        raise click.ClickException(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
