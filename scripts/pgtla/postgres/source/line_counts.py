"""How often the lines of a server ran, from GCC's gcov. `Builder` makes a server that counts."""

import json
import os
import shutil
import subprocess
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pgtla import processes, scratch
from pgtla.errors import NoVerdictError
from pgtla.postgres.clusters import Sandbox
from pgtla.postgres.source.builds import NOTES
from pgtla.postgres.source.staleness import TREE

Way = tuple[int, int]  # a line, and the number of a branch out of it
_Files = Mapping[str, Counter[int]]
_Branches = Mapping[str, Counter[Way]]


class LineCounts:
    """The sum over some sandboxes. Threads may share it."""

    def __init__(self) -> None:
        # By path in the source. A line for which the compiler made no code is absent.
        self.files: dict[str, Counter[int]] = defaultdict(Counter)
        self.branches: dict[str, Counter[Way]] = defaultdict(Counter)
        self.failure = ""  # Why counts are missing, if some are.
        self._lock = threading.Lock()

    @contextmanager
    def counting(self, box: Sandbox) -> Iterator[None]:
        """Adds what the servers run in the block, and stops them. What initdb runs is left out."""
        folder = box.folder / "counts"
        box.server_variables["GCOV_PREFIX"] = str(folder)
        try:
            yield
        finally:
            for cluster in box.clusters:  # A process writes its counts as it ends.
                cluster.stop("immediate")
            try:
                self._add(box.original.bindir.parent / NOTES, folder)
            except NoVerdictError as error:
                self.failure = f"{error} (this needs GCC 9 or later; GCOV can name its gcov)"

    @property
    def contents(self) -> tuple[_Files, _Branches, str]:
        return self.files, self.branches, self.failure

    def include(self, files: _Files, branches: _Branches, failure: str) -> None:
        """Adds the `contents` of another."""
        with self._lock:
            for path, lines in files.items():
                self.files[path].update(lines)
            for path, ways in branches.items():
                self.branches[path].update(ways)
            self.failure = self.failure or failure

    def _add(self, notes: Path, counts: Path) -> None:
        for report in _gcov_reports(notes, counts):
            with self._lock:
                for file in report["files"]:
                    path = os.path.join(report["current_working_directory"], file["file"])
                    path = os.path.normpath(path).rpartition(f"/{TREE}/")[2]
                    for line in file["lines"]:  # Each function that inlines it has an entry.
                        number = line["line_number"]
                        self.files[path][number] += max(line["count"], 0)
                        for way, branch in enumerate(line["branches"]):
                            self.branches[path][number, way] += max(branch["count"], 0)


def _gcov_reports(notes: Path, counts: Path) -> list[dict[str, Any]]:
    """One for each object file. gcov wants its notes and its counts side by side."""
    with scratch.folder("pgtla-") as folder:
        for each in filter(Path.is_dir, (counts, notes)):
            shutil.copytree(each, folder, dirs_exist_ok=True)
        if not (objects := list(folder.rglob("*.gcno"))):
            return []
        options = ("--json-format", "--stdout", "--branch-probabilities")
        command = [os.environ.get("GCOV", "gcov"), *options, *map(str, objects)]
        with processes.started(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as gcov:
            output, errors = gcov.communicate()
    if gcov.returncode:
        raise NoVerdictError(f"gcov failed: {errors.decode(errors='replace').strip()[-200:]}")
    return [json.loads(line) for line in output.splitlines()]
