"""The CPU time that crash recovery spends on creating and dropping empty tables.

Each PG is a release or an install prefix.
"""

import re
import statistics
import sys

import click

from pgtla.postgres.clusters import sandbox
from pgtla.postgres.installs import Install, find_install

TRANSACTIONS = 2000
RUNS = 3
SETTINGS = {"shared_buffers": "1GB", "max_wal_size": "1TB", "checkpoint_timeout": "1d"}


def redo_seconds(install: Install, kind: str) -> float:
    with sandbox(install) as box:
        cluster = box.initdb("primary", SETTINGS)
        cluster.start()
        with cluster.connect() as connection:
            for _ in range(TRANSACTIONS):
                connection.execute(f"CREATE {kind} t (a int); DROP TABLE t".encode())
        cluster.stop("immediate")
        cluster.start()
        usage = re.search(r"redo done .* user: (\S+) s, system: (\S+) s", cluster.log.read_text())
    if not usage:
        sys.exit("the server's log has no line for the end of redo")
    return float(usage[1]) + float(usage[2])


@click.command(help=__doc__)
@click.argument("names", nargs=-1, metavar="[PG]...")
def main(names: tuple[str, ...]) -> None:
    print(f"Redo CPU seconds for {TRANSACTIONS:,} transactions, median of {RUNS}")
    for name in names or ("18.6",):
        for kind in ("TABLE", "UNLOGGED TABLE"):
            runs = [redo_seconds(find_install(name), kind) for _ in range(RUNS)]
            print(f"{statistics.median(runs):6.2f}  {kind:15} {name}", flush=True)


if __name__ == "__main__":
    main()
