"""Snapshots of source trees, in a git repository of pgtla's own.

A snapshot is named by its contents, so equal sources share a build and no timestamp can mislead.
The user's folder is only read, and need not be a git checkout.
"""

import os
import re
import subprocess
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pgtla import files, processes, scratch, usage
from pgtla.errors import BadInputError, NoVerdictError
from pgtla.paths import cache_dir

# What a build leaves in the source folder, in case its .gitignore files are gone.
_PRODUCTS = ("*.o", "*.a", "*.so", "*.so.*", "*.dylib", ".deps/", "objfiles.txt", "/config.status")
_BUILD_FOLDER_SIGNS = ("config.status", "meson-private")
_AROUND_INCLUDED = (('"', '"'), ("/", '"'), ("<", ">"), ("/", ">"))
_VERSION = re.compile(rb"^PACKAGE_VERSION='(\d[\w.]*)'", re.MULTILINE)
_LINKED_CODE = re.compile(rb"^120000 .*\t(.*\.[ch])$", re.MULTILINE)
_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
# A build's files change owner and place between runs, which does not make them other files.
_SETTINGS = (
    *("-c", f"core.excludesFile={os.devnull}"),
    *("-c", "core.checkStat=minimal", "-c", "core.trustCtime=no"),
)


class GitError(NoVerdictError):
    """Its message is git's own."""


@dataclass(frozen=True)
class Tree:
    id: str

    def read(self, path: str) -> bytes:
        return git("cat-file", "blob", f"{self.id}:{path}")

    def is_stored(self) -> bool:
        return b"missing" not in git("cat-file", "--batch-check", stdin=self.id.encode())

    def has(self, path: str) -> bool:
        return bool(git("ls-tree", self.id, path))

    def release(self) -> str:
        """Such as 18.6 or 19devel."""
        version = _VERSION.search(self.read("configure") if self.has("configure") else b"")
        if version is None:
            raise BadInputError("the source has no configure that names a PostgreSQL version")
        return version[1].decode()

    def with_file(self, path: str, content: bytes) -> "Tree":
        blob = git("hash-object", "-w", "--stdin", stdin=content).decode().strip()
        with scratch_index() as index:
            git("read-tree", self.id, index=index)
            git("update-index", "--cacheinfo", "100644", blob, path, index=index)
            return written(index)

    def c_files_with(self, word: str) -> list[str]:
        """There must be one."""
        listed = git("grep", "-lzwF", word, self.id, "--", "*.[ch]")
        return [each.partition(":")[2] for each in os.fsdecode(listed).split("\0")[:-1]]

    def words_among(self, words: Collection[str]) -> set[str]:
        """Those that a C file has."""
        listed = os.fsencode("".join(f"{word}\n" for word in words))
        search = ("grep", "-howF", "-f", "-", self.id, "--", "*.[ch]")
        try:
            return set(os.fsdecode(git(*search, stdin=listed)).split()) if words else set()
        except GitError as error:
            if str(error):  # Finding nothing is a silent failure.
                raise
            return set()

    def includes_any(self, names: Iterable[str]) -> bool:
        """Whether an #include names a file that is called so."""
        patterns = (f"{start}{name}{end}\n" for name in names for start, end in _AROUND_INCLUDED)
        try:
            git("grep", "-qF", "-f", "-", self.id, stdin=os.fsencode("".join(patterns)))
        except GitError as error:
            return bool(str(error))  # Finding nothing is a silent failure.
        return True

    def changes_to(self, other: "Tree") -> dict[str, str]:
        """Git's letter for each path that differs: A added, D deleted, M modified, T retyped."""
        listed = git("diff-tree", "-r", "-z", "--name-status", self.id, other.id)
        fields = os.fsdecode(listed).split("\0")
        return dict(zip(fields[1::2], fields[::2], strict=False))


def builds_dir() -> Path:
    return cache_dir() / "builds"


def release_of(source: Path) -> str:
    """Such as 18.6 or 19devel. It fails unless `source` is the top of a PostgreSQL tree."""
    configure = source / "configure"
    text = configure.read_bytes() if configure.is_file() else b""
    version = _VERSION.search(text)
    if version is None or not (source / "src/backend").is_dir():
        raise BadInputError(
            f"{source} is not PostgreSQL's source; --source takes the folder that holds "
            "configure and src/backend"
        )
    return version[1].decode()


def snapshot(source: Path) -> Tree:
    """The folder as it is now, uncommitted changes included and build products left out."""
    release_of(source)
    if builds_dir().resolve().is_relative_to(source.resolve()):
        raise BadInputError(f"the cache {cache_dir()} is inside {source}; set PGTLA_CACHE")
    with scratch_index() as index:
        left_out = (f":(exclude,literal){folder}" for folder in _other_folders(source))
        git("add", "--all", "--", ".", *left_out, index=index, folder=source)
        if tracked := _tracked_although_ignored(source):
            adding = ("update-index", "--add", "--remove", "-z", "--stdin")
            git(*adding, index=index, folder=source, stdin=tracked)
        # A link's target can change unseen. A build's own links are in .gitignore.
        if link := _LINKED_CODE.search(git("ls-files", "--stage", index=index)):
            raise BadInputError(
                f"{source / os.fsdecode(link[1])} is a symbolic link; --source needs the files "
                "themselves, and `make distclean` if the tree was built without its .gitignore"
            )
        return written(index)


def _tracked_although_ignored(source: Path) -> bytes:
    """PostgreSQL has such a file. With it, a clean checkout shares the builds of its commit."""
    try:
        return users_git(source, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    except GitError:  # It is no checkout.
        return b""


def _other_folders(source: Path) -> Iterator[Path]:
    """The builds, installs and other checkouts that the user keeps inside the source."""
    for path, folders, names in os.walk(source):
        folder, entries = Path(path), {*folders, *names}
        is_other = entries & {".git", *_BUILD_FOLDER_SIGNS} or (folder / "bin/pg_config").is_file()
        if folder != source and is_other:
            folders.clear()
            yield folder.relative_to(source)
        elif ".git" in folders:
            folders.remove(".git")


@contextmanager
def scratch_index() -> Iterator[Path]:
    with scratch.folder("pgtla-") as folder:
        yield folder / "index"


def written(index: Path) -> Tree:
    return Tree(git("write-tree", index=index).decode().strip())


def git(
    *arguments: str, index: Path | None = None, folder: Path | None = None, stdin: bytes = b""
) -> bytes:
    """Runs git on pgtla's repository, whatever the user's settings. `folder` is the work tree."""
    repository = _repository()
    variables = {"GIT_DIR": repository, "GIT_INDEX_FILE": index, "GIT_WORK_TREE": folder}
    chosen = {name: str(path.absolute()) for name, path in variables.items() if path}
    return _run_git((*_SETTINGS, *arguments), folder or repository, chosen | _NO_CONFIG, stdin)


def users_git(repository: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Only reads. The user's settings count, since they say whose repositories are safe to read."""
    above = str(repository.resolve().parent)
    variables = {"GIT_OPTIONAL_LOCKS": "0", "GIT_CEILING_DIRECTORIES": above}
    return _run_git(("-c", "core.fsmonitor=false", *arguments), repository, variables, stdin)


def _repository() -> Path:
    repository = builds_dir() / "sources.git"
    usage.hold(repository)
    with files.locked(repository):
        if not repository.is_dir():
            with files.replacing_folder(repository) as new:
                _run_git(("init", "--quiet", "--bare", "--template="), new, _NO_CONFIG)
                (new / "info").mkdir()
                (new / "info/exclude").write_text("\n".join(_PRODUCTS) + "\n")
                (new / "info/attributes").write_text("* -text -ident -filter -whitespace diff\n")
    return repository


def _run_git(
    arguments: tuple[str, ...], cwd: Path, variables: dict[str, str], stdin: bytes = b""
) -> bytes:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"LC_ALL": "C", **variables}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with processes.started(["git", *arguments], cwd=cwd, env=environment, **pipes) as run:
        output, errors = run.communicate(stdin)
    if run.returncode:
        raise GitError(errors.decode(errors="replace").strip())
    return output
