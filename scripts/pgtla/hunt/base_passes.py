"""The scenarios of known faults that a base has passed in earlier reviews.

They only spare the base a run. A scenario that the patched server fails is always run on both.
"""

from contextlib import suppress

from pgtla import files
from pgtla.paths import cache_dir


class BasePasses:
    """`identity` names the base and the version of pgtla. Without one, nothing is kept."""

    def __init__(self, identity: str) -> None:
        name = files.json_sha256(identity)[:32]
        self._file = cache_dir() / "evaluations" / f"{name}.passes" if identity else None
        is_kept = self._file and self._file.is_file()
        self._digests = set(self._file.read_text().split() if self._file and is_kept else ())

    def __contains__(self, scenario: str) -> bool:
        return files.json_sha256(scenario) in self._digests

    def add(self, scenario: str) -> None:
        if self._file and scenario not in self:
            with suppress(OSError):  # The cache may be read-only.
                self._file.parent.mkdir(parents=True, exist_ok=True)
                with self._file.open("a") as file:
                    file.write(f"{files.json_sha256(scenario)}\n")
