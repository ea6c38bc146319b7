"""What the benchmarks share: the table of results, and the release that is their baseline."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pgtla import scratch
from pgtla.paths import project_root

RELEASE = "d9a1a65"
COLLECTION = "PGTLA_BENCH_RATIOS"  # names the file in which run.py gathers them


class Ratio(NamedTuple):
    what: str
    measured: str
    baseline: str = "-"
    limit: str = "-"  # the best that there can be
    goal: str = "-"


def print_table(ratios: Sequence[Ratio]) -> None:
    rows = [Ratio("", *Ratio._fields[1:]), *ratios]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    print()
    for what, *cells in rows:
        print(what.ljust(first), *map(str.rjust, cells, widths), sep="  ", flush=True)


def report(ratios: Sequence[Ratio]) -> None:
    if path := os.environ.get(COLLECTION):
        with open(path, "a", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(each)}\n" for each in ratios)
    else:
        print_table(ratios)


@contextmanager
def release_environment() -> Iterator[dict[str, str]]:
    """In it, Python imports the pgtla of RELEASE, from this repository's history."""
    with scratch.folder("pgtla-") as folder:
        archive = subprocess.check_output(["git", "-C", project_root(), "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield {**os.environ, "PYTHONPATH": str(folder / "scripts")}
