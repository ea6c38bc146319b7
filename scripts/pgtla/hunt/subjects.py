"""What a report says was reviewed: enough to name it in a mail, and to tell shards apart."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from pgtla import files, revision
from pgtla.hunt.report import Server, Subject
from pgtla.patches.patch import Patch
from pgtla.patches.touched import Touched
from pgtla.paths import project_root
from pgtla.postgres.installs import Install
from pgtla.postgres.source.ranges import commit_of

_MODIFIED = " with changes"


def patch_subject(
    patch: Patch,
    touched: Touched,
    source: Path,
    patch_files: Sequence[Path],
    base: Install,
    patched: Install,
) -> Subject:
    base_commit, head = patch.commits or (commit_of(source, patch.before), None)
    name = ", ".join(file.name for file in patch_files)
    if patch.commits:
        name = "..".join(commit[:10] for commit in patch.commits)
    return Subject(
        patch=name,
        base=_server(base, patch.before.id, base_commit),
        patched=_server(patched, patch.after.id, head),
        pgtla=_pgtla(),
        touched=touched.to_json(),
        remarks=" ".join(filter(None, patch.remark_lines())),
        notes=[*touched.lines(), *patch.correction_lines()],
    )


def installs_subject(base: Install, patched: Install) -> Subject:
    return Subject(
        patch=None,
        base=_server(base, _identity(base)),
        patched=_server(patched, _identity(patched)),
        pgtla=_pgtla(),
        touched=None,
        remarks="",
        notes=[],
    )


def base_key(subject: Subject) -> str:
    """What a known fault's result on the base depends on, or nothing if that has no name."""
    return "" if subject.pgtla.endswith(_MODIFIED) else f"{subject.base.identity} {subject.pgtla}"


def _server(install: Install, identity: str, commit: str | None = None) -> Server:
    prefix = str(install.bindir.parent)
    return Server(version=install.version, commit=commit, identity=identity, prefix=prefix)


def _identity(install: Install) -> str:
    """conda writes the prefix into the programs, so those go by their version."""
    if (install.bindir.parent / "conda-meta").is_dir():
        return install.version
    code = [install.program("postgres"), *sorted(install.pkglibdir.glob("*.so"))]
    return files.json_sha256([files.sha256(file) for file in code])


def _pgtla() -> str:
    commit, is_modified = revision.current(project_root())
    return (commit[:10] if commit else version("pgtla")) + _MODIFIED * is_modified
