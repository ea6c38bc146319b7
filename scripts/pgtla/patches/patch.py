"""A source tree before and after a patch, and the two servers that a review compares."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pgtla.mail import wrapped
from pgtla.postgres.installs import Install
from pgtla.postgres.source.builds import Builder
from pgtla.postgres.source.differences import Rewrite, rewritten
from pgtla.postgres.source.patch_files import patched, read_series
from pgtla.postgres.source.ranges import read_range
from pgtla.postgres.source.trees import Tree, snapshot
from pgtla.postgres.source.wrong_assertions import corrected


@dataclass(frozen=True)
class Patch:
    before: Tree
    after: Tree
    commits: tuple[str, str] | None = None  # Base and head, if it is a range.
    remarks: Sequence[str] = ()  # Sentences on how the user's input was understood.

    @classmethod
    def applied(cls, source: Path, patch_files: Sequence[Path]) -> "Patch":
        series, before = read_series(patch_files), snapshot(source)
        empty = [file.name for file in series if not (file.diffs or file.is_cover_letter)]
        return cls(before, patched(before, series), None, [f"{name} is empty." for name in empty])

    @classmethod
    def of_range(cls, checkout: Path, text: str) -> "Patch":
        found = read_range(checkout, text)
        return cls(found.before, found.after, (found.base, found.head), found.remarks)

    @cached_property
    def release(self) -> str:
        return self.before.release()

    @cached_property
    def files(self) -> dict[str, str]:
        """Those that it changes, each with git's letter for how."""
        return self.before.changes_to(self.after)

    @cached_property
    def reverse(self) -> "Patch":
        return Patch(self.after, self.before)

    def sides(self, path: str) -> tuple[bytes, bytes]:
        """A changed file before and after. One that is absent is empty."""
        return (
            b"" if self.files[path] == "A" else self.before.read(path),
            b"" if self.files[path] == "D" else self.after.read(path),
        )

    def build(
        self,
        jobs: int,
        say: Callable[[str], None],
        counted: Collection[str] = (),
        system: str | None = None,
        rewrites: Callable[[bool], Iterable[tuple[str, Rewrite]]] = lambda is_on_base: (),
    ) -> tuple[Install, Install]:
        """The base and the patched server, each with its `rewrites`. Both count those files."""
        trees = {
            "the base": rewritten(self.before, rewrites(True)),
            "the patched source": rewritten(self.after, rewrites(False)),
        }
        builder = Builder(jobs, say, system)
        base, patched = (
            builder.install(corrected(tree)[0], name, list(filter(tree.has, counted)))
            for name, tree in trees.items()
        )
        return base, patched

    def remark_lines(self) -> list[str]:
        """What a reader must know of the input, such as that it changes nothing."""
        nothing = [] if self.files else ["Nothing changed: the patched source is the base."]
        return [line for each in (*nothing, *self.remarks) for line in ("", *wrapped(each))]

    def correction_lines(self) -> list[str]:
        """How what is built differs from the source."""
        sentences = (each.explanation for each in corrected(self.after)[1])
        return [line for sentence in sentences for line in ("", *wrapped(sentence))]
