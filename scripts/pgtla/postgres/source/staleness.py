"""Taking a build folder from one source to the next, and removing all that may be stale.

Timestamps are trusted only to tell which objects a C file or header goes into. Removing too much
costs little, since `cc.sh` hands back the objects whose input is the same.
"""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path, PurePath

from pgtla import files
from pgtla.postgres.source.build_systems import BuildSystem
from pgtla.postgres.source.trees import Tree, git

TREE = "build/tree"  # The end of the path at which every source is compiled.

_SERVER = "src/backend/postgres"
# Nothing else is built from these, so a change in them needs only them built afresh.
_LEAVES = ("contrib/", "doc/", "src/test/", "src/tools/pgindent/")
_NEVER_READ = re.compile(r"(^|/)(README[^/]*|\.git[^/]*|t/[^/]+|po/[^/]+|[^/]+\.rc)$")
# These reach the compiler through files, and never through its options.
_SOURCE = re.compile(r"\.([chyld]|dat|txt|p[lmy]|sh|sql|sample|md)$|(^|/)meson\.build$")
_TOP_MAKEFILES = ("Makefile", "src/Makefile", "src/backend/Makefile")
_PROGRAMS = ("src/bin", "src/interfaces", "src/pl", "src/test", "contrib")
_COLLECTIONS = ("objfiles.txt", "*.a", "*.so", "*.dylib")
_CLEAN = ("clean", "-qfdx")
_SPARING_OBJECTS = ("-e", "*.o", "-e", "*.Po")


def prepare(
    work: Path, system: type[BuildSystem], last: Tree | None, tree: Tree, counted: Collection[str]
) -> Callable[[BuildSystem], None] | None:
    """Checks out `tree` in place of `last`. Gives the step with which the build must start."""

    def in_tree(*arguments: str) -> bytes:
        return git(*arguments, index=work / "index", folder=work / TREE)

    source, objects = work / TREE, work / "build" / system.OBJECTS
    shutil.rmtree(work / "build/home", ignore_errors=True)
    changes = last.changes_to(tree) if last and last.is_stored() else None
    if not last or changes is None or any(path.startswith(system.SETTINGS) for path in changes):
        (work / "index").unlink(missing_ok=True)
        for folder in (source, objects):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        in_tree("read-tree", "--reset", "-u", tree.id)
        return system.configure

    # This writes only the files that differ, which so become newer than all that was built.
    in_tree("read-tree", "--reset", "-u", tree.id)
    for name in counted:
        os.utime(source / name, follow_symlinks=False)
    stale = [objects / _SERVER]
    for notes in objects.rglob("*.gcno"):
        stale += [notes, notes.with_suffix(".o")]
    core = {
        path: kind
        for path, kind in changes.items()
        if not (path.startswith(_LEAVES) or _NEVER_READ.search(path))
    }
    if any(not path.endswith(".c") for path in (*core, *counted)):
        # Make has no list of the headers in these, such as the server's variants of shared files.
        stale += (path for path in source.rglob("*.o") if not _has_list_of_headers(path))
    for part in _folders_compiled_otherwise(core, last):
        stale += (source / part).rglob("*.o")
    # To make, objects are intermediate files: it misses one only if what collects them is gone.
    for folder in {path.parent for path in stale if path.suffix == ".o"}:
        stale += (path for pattern in _COLLECTIONS for path in folder.glob(pattern))
    for path in stale:
        path.unlink(missing_ok=True)
    if any(path.startswith(_LEAVES) for path in changes):
        in_tree(*_CLEAN, "--", *_LEAVES)

    if all(kind == "M" and path.endswith((".c", ".h")) for path, kind in core.items()):
        # Make does not link client programs again when a static library changes.
        if any(not path.startswith("src/backend/") for path in core):
            in_tree(*_CLEAN, *_SPARING_OBJECTS, "-e", "*.[ch]", "--", *_PROGRAMS)
        return None
    generated = os.fsdecode(in_tree("ls-files", "-z", "--others", "*.h")).split("\0")[:-1]
    before = {name: state for name in generated if (state := _state(source / name))}
    in_tree(*_CLEAN, *_SPARING_OBJECTS, "-e", "/config.status")

    def regenerate(build: BuildSystem) -> None:
        """A header that comes out the same keeps its time, and so its users keep their objects."""
        build.regenerate()
        for name, (digest, time) in before.items():
            path = build.folder / "tree" / name
            if (state := _state(path)) and state[0] == digest:
                os.utime(path, ns=(time, time), follow_symlinks=False)

    return regenerate


def _folders_compiled_otherwise(changes: Mapping[str, str], last: Tree) -> Iterator[PurePath]:
    """Where the compiler may get other options, or find another file under an included name."""
    added = [PurePath(path).name for path, kind in changes.items() if kind == "A"]
    included = [name for name in added if name.endswith((".c", ".h"))]
    if included and last.includes_any(included):
        yield PurePath()
    for path in changes:
        if path.endswith("/Makefile") and path not in _TOP_MAKEFILES:
            yield PurePath(path).parent
        elif not _SOURCE.search(path):
            yield PurePath()
            return


def _has_list_of_headers(compiled: Path) -> bool:
    return (compiled.parent / ".deps" / f"{compiled.stem}.Po").is_file()


def _state(path: Path) -> tuple[str, int] | None:
    is_plain = path.is_file() and not path.is_symlink()
    return (files.sha256(path), path.stat().st_mtime_ns) if is_plain else None
