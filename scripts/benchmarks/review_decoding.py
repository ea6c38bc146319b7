"""How many decoding schedules `pgtla review` runs in a minute, each with all six readers.

It reviews a server against itself on all cores, first with the release d9a1a65 from this
repository's history, and then with this tree. The time includes drawing the schedules and
starting the servers, and leaves out shrinking. The limit is the rate at which the server alone
would run the first batch on those cores, going by the CPU time of its processes.

PG is a release or an install prefix.
"""

import math
import os
import subprocess
import sys
import threading
from contextlib import closing

import click
from _ratios import RELEASE, Ratio, release_environment, report

from pgtla.areas.decoding.hunt import hunter
from pgtla.hunt.review import review
from pgtla.hunt.review_result import Request
from pgtla.hunt.schedule_runner import ScheduleRunner
from pgtla.postgres.installs import Install, find_install
from pgtla.processes import usable_cores

_REVIEW_OF_RELEASE = """
import sys
from pgtla.postgres.installs import find_install
from pgtla.workflows.hunt.reviewing import review
from pgtla.workflows.hunt.reviews import Request
install, (budget, seed, cores) = find_install(sys.argv[1]), map(int, sys.argv[2:])
done = review(Request(install, install, {"decoding": 1}, budget, seed, jobs=cores), lambda text: 0)
print(60 * done.schedules / done.hunting_seconds)
"""


def rate_of_release(pg: str, budget: int, seed: int) -> float:
    with release_environment() as environment:
        arguments = map(str, (pg, budget, seed, usable_cores()))
        command = [sys.executable, "-c", _REVIEW_OF_RELEASE, *arguments]
        return float(subprocess.check_output(command, env=environment))


def rates(install: Install, budget: int, seed: int) -> tuple[float, float]:
    """Of schedules, and of their runs on either server."""
    request = Request(install, install, {"decoding": 1}, math.inf, seed, jobs=usable_cores())
    stop, seconds = threading.Event(), 0.85 * budget  # The release searches for as long.
    threading.Timer(seconds, stop.set).start()
    done = review(request, lambda text: None, stop)
    if done.verdict != "clean":
        sys.exit(f"a server against itself is {done.verdict}: {done.problems}")
    runs = done.schedules + done.tallies["decoding"].on_base
    return 60 * done.schedules / seconds, 60 * runs / seconds


def limit(install: Install, seed: int) -> float:
    batch, before = hunter.draw(seed, 0, threading.Event()), os.times()
    with closing(ScheduleRunner(hunter, install, threading.Event())) as runner:
        for schedule in batch:
            runner.run(schedule)
    after = os.times()
    user = after.children_user - before.children_user
    return (
        60 * usable_cores() * len(batch) / (user + after.children_system - before.children_system)
    )


@click.command(help=__doc__)
@click.argument("pg", default="18.6")
@click.option("--budget", default=60, show_default=True, help="Of each review, in seconds.")
@click.option("--seed", default=0, show_default=True)
def main(pg: str, budget: int, seed: int) -> None:
    install = find_install(pg)
    print(f"Schedules a minute on PostgreSQL {install.version}, on {usable_cores()} cores")
    print(f"{(baseline := rate_of_release(pg, budget, seed)):7,.0f}  {RELEASE}", flush=True)
    schedules, runs = rates(install, budget, seed)
    most = limit(install, seed)
    for rate, name in [
        (schedules, "this tree, for which the goal is 10 times"),
        (runs, f"the same, with the runs on the base, which {RELEASE} does not make"),
        (most, "the limit"),
    ]:
        print(f"{rate:7,.0f}  {rate / baseline:.1f} times: {name}")
    ours, best = (f"{rate / baseline:.1f}" for rate in (schedules, most))
    what = f"review: schedules a minute, over {RELEASE}'s {baseline:,.0f}"
    report([Ratio(what, ours, "1", best, "10")])


if __name__ == "__main__":
    main()
