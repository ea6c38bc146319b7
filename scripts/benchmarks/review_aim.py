"""How much sooner `pgtla review` finds a fault if its schedules are aimed at the patch.

SOURCE is a git repository of PostgreSQL that has REL_18_STABLE, and may also be named by
$PGTLA_CHECKOUT. The faults are the fixes to replication in the working half of traces/undone.toml,
each undone. With PATCH files, those bring the faults instead, and SOURCE is the tree that they fit.

Each is reviewed with the aim and without, on one core and without the known faults, until a fault
is confirmed. The time includes drawing the schedules and starting the servers, and leaves out the
builds and choosing the tour, which are kept in the cache. The limit is the time that it takes to
start the servers and confirm the fault, given the schedule that shows it.
"""

import math
import statistics
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
from _ratios import Ratio, report

from pgtla import scratch
from pgtla.areas.decoding.hunt.tour import tour
from pgtla.hunt.comparison import Comparison, Finding, Origin
from pgtla.hunt.review import review
from pgtla.hunt.review_result import Request
from pgtla.patches.changed_code import ChangedCode
from pgtla.patches.patch import Patch
from pgtla.paths import project_root
from pgtla.postgres.clusters import sandbox
from pgtla.postgres.source.trees import users_git

_PATH = click.Path(exists=True, path_type=Path)
_REPLICATION = "src/backend/replication/"
_TIME = "review: median time to a fault, aimed over unaimed"


class Times(NamedTuple):
    """In seconds, which are infinite for a miss."""

    unaimed: float
    aimed: float
    limit: float


def undone_fixes(checkout: Path, only: tuple[str, ...]) -> Iterator[tuple[str, Patch]]:
    sys.path.append(str(project_root() / "scripts" / "dev"))
    from undo import read_fixes, undone

    fixes = read_fixes()
    with scratch.folder("pgtla-") as clone:
        users_git(checkout, "clone", "--quiet", "--bare", "--shared", ".", str(clone))
        for fix in fixes.fix:
            if fix.half == "working" and fix.commit.startswith(only or ""):
                head = undone(clone, fixes.base, fix.commit)
                if users_git(clone, "diff-tree", "-r", fixes.base, head, "--", _REPLICATION):
                    yield fix.commit[:10], Patch.of_range(clone, f"{fixes.base}..{head}")


def time_to_fault(request: Request) -> tuple[float, Finding | None]:
    stop, start, seconds = threading.Event(), time.monotonic(), math.inf

    def hear(text: str) -> None:
        nonlocal seconds
        if f": {Origin.INTRODUCED}: " in text:
            seconds = min(seconds, time.monotonic() - start)
            stop.set()

    timer = threading.Timer(request.budget, stop.set)
    timer.start()
    try:
        done = review(replace(request, budget=math.inf), hear, stop)
    finally:
        timer.cancel()
    shown = f"{seconds:.1f}" if seconds < math.inf else "missed"
    print(f"{shown:>12}{done.schedules:12,}", end="", flush=True)
    return seconds, next((f for f in done.findings if f.origin is Origin.INTRODUCED), None)


def times_of(patch: Patch, limit: int, seed: int) -> Times:
    code = ChangedCode.of(patch)
    base, patched = patch.build(1, lambda text: None, code.counted_files)
    request = Request(patched, base, {"decoding": 1}, limit, seed, code=code, is_aimed=False)
    for install in (base, patched):  # Whichever came first would pay for initdb.
        with sandbox(install) as box:
            box.initdb("unused", {})
    unaimed, found = time_to_fault(request)
    changed = [each.function for each in code.changes]
    aimed, found_aimed = time_to_fault(replace(request, is_aimed=True, changed=changed))
    least = math.inf
    if finding := found_aimed or found:
        with closing(Comparison("decoding", patched, base, threading.Event())) as servers:
            start = time.monotonic()
            least = time.monotonic() - start if servers.examine(finding.schedule) else math.inf
    print(" ", finding.fault.kind if finding else "", flush=True)
    return Times(unaimed, aimed, least)


def ratios(all_times: Sequence[Times], limit: int) -> list[Ratio]:
    """A fault that neither review finds says nothing about the aim."""
    found = [each for each in all_times if min(each.unaimed, each.aimed) < math.inf]
    if not found:
        return [Ratio(_TIME, "none found", goal="0.2")]
    unaimed, aimed, least = (statistics.median(each) for each in zip(*found, strict=True))

    def share(seconds: float) -> str:
        if seconds == math.inf:
            return "unknown" if unaimed == math.inf else f"over {limit / unaimed:.2f}"
        return f"{'under ' * (unaimed == math.inf)}{seconds / min(unaimed, limit):.2f}"

    lost = sum(each.aimed == math.inf for each in found)
    gained = sum(each.unaimed == math.inf for each in found)
    what = f"review: faults missed, of the {len(found)} of {len(all_times)} that either found"
    return [
        Ratio(_TIME, share(aimed), "1", share(least), "0.2"),
        Ratio(what, str(lost), str(gained), "0", "0"),
    ]


@click.command(help=__doc__)
@click.argument("source", type=_PATH, required=False, envvar="PGTLA_CHECKOUT")
@click.argument("files", type=_PATH, nargs=-1, metavar="[PATCH]...")
@click.option("--only", multiple=True, metavar="HASH", help="Only this fix. Repeatable.")
@click.option("--limit", default=60, show_default=True, help="Seconds, after which it is a miss.")
@click.option("--seed", default=0, show_default=True)
def main(
    source: Path | None, files: tuple[Path, ...], only: tuple[str, ...], limit: int, seed: int
) -> None:
    if not source:
        print("Skipped, as it needs a checkout of PostgreSQL: review_aim:DIR, or $PGTLA_CHECKOUT")
        report([Ratio(_TIME, "skipped", goal="0.2")])
        return
    print(f"{'':24}{'unaimed':>24}{'aimed':>24}\n{'':24}{'     seconds   schedules' * 2}")
    tour(seed, threading.Event())
    applied = ((file.stem, Patch.applied(source, [file])) for file in files)
    all_times = []
    for name, patch in applied if files else undone_fixes(source, only):
        print(f"{name:24}", end="", flush=True)
        all_times.append(times_of(patch, limit, seed))
    if not all_times:
        raise click.UsageError("the working half has no such fix to replication")
    report(ratios(all_times, limit))


if __name__ == "__main__":
    main()
