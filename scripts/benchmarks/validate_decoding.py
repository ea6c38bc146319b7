"""How fast `pgtla validate` is on large runs of logical decoding, and how its time grows.

Each WORKLOAD runs at two sizes, which may be given, as in `savepoints-1000-6000`. The baseline is
the release d9a1a65 on the same files. It checks no contents.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import click
import psutil
from _ratios import Ratio, release_environment, report
from _workloads import RATES, SHAPES, write

from pgtla import processes, scratch
from pgtla.errors import nearest

_SIZES = RATES | {name: shape.sizes for name, shape in SHAPES.items()}
_NO_VERDICT = "no verdict"


class Measured(NamedTuple):
    records: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # the most that all its processes had resident at once

    @property
    def rate(self) -> float:
        return self.records / self.seconds


def servers_rate(folder: Path) -> float:
    """Records a second, by the times of the commits. pgbench's set-up is all DDL."""
    commits: list[tuple[int, str]] = []
    with (folder / "wal.txt").open(encoding="utf-8") as wal:
        for count, line in enumerate(wal):
            if "desc: COMMIT " in line and (commits or "inval msgs" not in line):
                commits[1:] = [(count, line.partition("COMMIT ")[2].partition(" UTC")[0])]
    (first, began), (last, ended) = commits
    took = datetime.fromisoformat(ended) - datetime.fromisoformat(began)
    return (last - first) / took.total_seconds()


def validate(folder: Path, environment: Mapping[str, str], limit: float) -> Measured | None:
    """None unless it is found valid within so many seconds."""
    command = [sys.executable, "-m", "pgtla", "validate", str(folder), "--json", "--timeout=9999"]
    began, cpu, peak = time.monotonic(), sum(os.times()[2:4]), 0
    with processes.started(command, stdout=subprocess.PIPE, env=environment) as process:
        while True:
            try:
                output = process.communicate(timeout=0.5)[0]
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, _resident(process.pid))
                if time.monotonic() > began + limit:
                    process.terminate()
                    process.communicate()
                    return None
    seconds, cpu = time.monotonic() - began, sum(os.times()[2:4]) - cpu
    if process.returncode:
        return None
    return Measured(json.loads(output)["records"], seconds, cpu, peak)


def _resident(pid: int) -> int:
    try:
        process = psutil.Process(pid)
        sizes = (each.memory_full_info() for each in [process, *process.children(recursive=True)])
        return sum(getattr(size, "pss", size.rss) for size in sizes)  # Shared pages count once.
    except psutil.Error:
        return 0


def by_release(folder: Path, release: Mapping[str, str], limit: float) -> Measured | None:
    """It knows no contents.json."""
    with scratch.folder("pgtla-") as links:
        for path in folder.iterdir():
            if path.name != "contents.json":
                (links / path.name).symlink_to(path.absolute())
        return validate(links, release, limit)


def _growth(runs: Sequence[Measured | None]) -> str:
    return f"{runs[0].rate / runs[-1].rate:.2f}" if runs[0] and runs[-1] else _NO_VERDICT


def ratios(kind: str, server: float, *sides: Sequence[Measured | None]) -> list[Ratio]:
    """`sides` are this tree's runs, and the release's if it was run."""
    first, last = (f"{run.records:,}" for run in (sides[0][0], sides[0][-1]) if run)

    def row(what: str, cells: list[str], limit: str, goal: str) -> Ratio:
        return Ratio(f"validate {kind}: {what}", cells[0], [*cells, "skipped"][1], limit, goal)

    found = []
    if len(sides[0]) > 1:
        what = f"time a record, {last} over {first}"
        found.append(row(what, list(map(_growth, sides)), "1", "1"))
    if server:
        largest = [runs[-1] for runs in sides]
        rates = [f"{run.rate / server:.2f}" if run else _NO_VERDICT for run in largest]
        sizes = [f"{run.peak_bytes / 1e9:.2f}" if run else _NO_VERDICT for run in largest]
        found.append(row(f"rate over the server's {server:,.0f}/s", rates, "1", "1"))
        found.append(row(f"GB for {last} records", sizes, "-", "1"))
    return found


def _shown(name: str, run: Measured | None) -> Measured | None:
    cells = f"{_NO_VERDICT:>11}"
    if run:
        cells = f"{run.records:11,}{run.seconds:9.1f}{run.cpu_seconds:7.1f}"
        cells += f"{run.rate:11,.0f}{run.peak_bytes / 1e6:9,.0f}"
    print(f"{name:20}{cells}", flush=True)
    return run


@click.command(help=__doc__, epilog=f"Workloads: {', '.join(_SIZES)}")
@click.argument("workloads", nargs=-1, metavar="[WORKLOAD]...")
@click.option("--keep", type=Path, help="A folder in which the runs are kept, and used again.")
@click.option("--capture-only", is_flag=True)
@click.option("--patience", default=130, show_default=True, help="Seconds for each baseline, or 0.")
def main(workloads: tuple[str, ...], keep: Path | None, capture_only: bool, patience: int) -> None:
    chosen = [workload.split("-") for workload in workloads or _SIZES]
    for kind, *sizes in chosen:
        if kind not in _SIZES or not all(map(str.isdecimal, sizes)):
            raise click.UsageError(f"{kind} is no workload with sizes.{nearest(kind, _SIZES)}")
    print("workload                records  seconds  CPU s  records/s  peak MB")
    found = []
    with scratch.folder("pgtla-") as temporary, release_environment() as release:
        for kind, *sizes in chosen:
            ours: list[Measured | None] = []
            theirs: list[Measured | None] = []
            for size in map(int, sizes) if sizes else _SIZES[kind]:
                if not (folder := (keep or temporary) / f"{kind}-{size}").exists():
                    write(kind, size, folder)
                if capture_only:
                    continue
                ours.append(_shown(folder.name, validate(folder, os.environ, float("inf"))))
                if not ours[-1]:
                    raise click.ClickException(f"{folder.name} is not valid; see it with --keep")
                if patience:
                    run = by_release(folder, release, patience) if all(theirs) else None
                    theirs.append(_shown("  its baseline", run))
                server = servers_rate(folder) if kind in RATES else 0
                if not keep:
                    shutil.rmtree(folder)
            found += ratios(kind, server, *filter(None, [ours, theirs])) if ours else []
    report(found)


if __name__ == "__main__":
    main()
