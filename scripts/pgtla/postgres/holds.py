"""Holding a process of a server at a C function, while the others pass.

holds = Holds(box)                      # before a cluster starts
holds.run_to(pid, Point(after="XLogFlush", within="RecordTransactionCommit"))
...                                     # send the statement, and do not wait for its end
holds.wait_until_held(pid)
holds.release(pid)
"""

import ctypes
import errno
import functools
import itertools
import mmap
import os
import platform
import signal
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

import psutil
import pydantic

from pgtla import files, processes
from pgtla.errors import BadInputError, NoVerdictError
from pgtla.paths import cache_dir
from pgtla.postgres.clusters import Cluster, Sandbox
from pgtla.postgres.probes import c_compiler
from pgtla.postgres.symbols import Part, bodies, functions

SOURCE = Path(__file__).with_suffix(".c")
_SLOTS, _PARTS, _PROBES = 64, 128, 4096  # as in holds.c
_INJECTING = ("InjectionPointRun", "InjectionPointCached")
# What can fail on a full or a failing disk, and how.
FAILURES = {
    **dict.fromkeys(("write", "pwrite", "pwritev", "rename", "mkdir"), "ENOSPC"),
    **dict.fromkeys(("open", "read", "pread", "fsync", "fdatasync", "ftruncate", "unlink"), "EIO"),
}

_Name = Annotated[str, pydantic.Field(pattern=r"^[\w-]{1,100}$")]


class Point(pydantic.BaseModel, extra="forbid", frozen=True, strict=True):
    """The entry of a function, the return from one, an injection point, or a line."""

    before: _Name | None = None
    after: _Name | None = None
    injection: _Name | None = None
    line: int | None = None  # of the function `within`, which was compiled with -g
    within: _Name | None = None  # a function that is further up the stack
    nth: int = pydantic.Field(default=1, ge=1)
    fails: str | None = None  # The call is not made, and returns -1 with this errno.
    library: _Name | None = None  # that has the functions, and that the process has loaded

    @pydantic.model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if [self.before, self.after, self.injection, self.line].count(None) != 3:
            raise ValueError("a point has one of `before`, `after`, `injection` and `line`")
        if self.line is not None and not self.within:
            raise ValueError("`line` goes with `within`, its function")
        if self.fails and not (self.before and self.fails in errno.errorcode.values()):
            raise ValueError("`fails` goes with `before`, and names an errno such as EIO")
        return self

    @property
    def called(self) -> Sequence[str]:
        name = self.before or self.after
        return [name] if name else _INJECTING

    def __str__(self) -> str:
        if self.injection:
            return f"at the injection point {self.injection}"
        if self.line is not None:
            return f"at line {self.line} in {self.within}"
        place = f"before {self.before}" if self.before else f"after {self.after}"
        return place + f" in {self.within}" * bool(self.within)


class _Order(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_long) for name in ("pid", "given", "taken", "reached", "refusal")),
        *((name, ctypes.c_long) for name in ("after", "nth", "fails")),
        *((name, ctypes.c_long * 3 * _PARTS) for name in ("called", "within")),
        *((name, ctypes.c_char * 128) for name in ("library", "imported", "argument")),
    )


class _Probe(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_long) for name in ("start", "size", "line")),
        ("imported", ctypes.c_char * 16),
        *((name, ctypes.c_long) for name in ("passes", "rank")),
    )


class _Survey(ctypes.Structure):
    _fields_ = (("count", ctypes.c_long), ("probes", _Probe * _PROBES))


class Holds:
    """For the processes of all the sandbox's clusters that start from now on."""

    def __init__(self, box: Sandbox) -> None:
        self._box = box
        library = box.bring(_library())
        self._slots = (_Order * _SLOTS).from_buffer(_shared(box, "PGTLA_HOLDS", _Order))
        self._surveys = (_Survey * _SLOTS).from_buffer(_shared(box, "PGTLA_SURVEYS", _Survey))
        self._surveyed: dict[int, list[Point]] = {}  # by pid
        self._numbers = itertools.count(1)
        preloaded = f"{library} {box.server_variables.get('LD_PRELOAD', '')}"
        box.server_variables["LD_PRELOAD"] = preloaded.strip()

    def has(self, point: Point) -> bool:
        """Whether the server has its functions. It may still have inlined a call."""
        file = self._file(point)
        if not file.is_file() or (point.injection and not _has_text(file, point.injection)):
            return False
        if point.line is not None:
            body = bodies(file).get(str(point.within))
            return body is not None and point.line in body.starts
        known = functions(file)
        is_called = any(name in known and _can_be_entered(known[name]) for name in point.called)
        return is_called and (not point.within or bool(known.get(point.within)))

    def run_to(self, pid: int, point: Point) -> None:
        """The process goes on, if it is held, and will be held when it comes to the point."""
        if not self.has(point):
            raise NoVerdictError(f"{self._file(point)} has no symbols to hold a process {point}")
        known, name = functions(self._file(point)), point.called[0]
        order = _Order(after=bool(point.after), nth=point.nth)
        order.fails = getattr(errno, point.fails) if point.fails else 0
        if point.line is not None:
            body = bodies(self._file(point))[str(point.within)]
            _fill(order.called, [(body.starts[point.line], 1, True)])
        else:
            _fill(order.called, (part for name in point.called for part in known.get(name, ())))
            _fill(order.within, known.get(point.within or "", ()))
            order.imported = name.encode() * (not known[name])
        order.library = self._file(point).name.encode() * bool(point.library)
        order.argument = (point.injection or "").encode()
        if refusal := self._give(pid, order).refusal:
            raise NoVerdictError(f"cannot hold a process {point}: {os.strerror(refusal)}")

    def survey(self, pid: int, names: Iterable[str]) -> None:
        """The process notes which lines of these functions it passes, and what they ask of libc."""
        points, probes = _probes(self._box.original.program("postgres"), tuple(names))
        self._surveyed[pid] = points
        if refusal := self._give(pid, _Order(), probes).refusal:
            raise NoVerdictError(f"cannot plant a breakpoint: {os.strerror(refusal)}")

    def passed(self, pid: int) -> list[Point]:
        """Ends the survey. They come in the order of their first passes, and `nth` is the last."""
        if not (points := self._surveyed.pop(pid, [])):
            return []
        probes = self._surveys[self._slot_number(pid)].probes
        self.release(pid)
        ranks = {probes[i].rank: i for i in range(len(points)) if probes[i].rank}
        numbers = (ranks[rank] for rank in sorted(ranks))
        return [points[i].model_copy(update={"nth": probes[i].passes}) for i in numbers]

    def is_held(self, pid: int) -> bool:
        return any(slot.pid == pid and slot.reached == slot.given for slot in self._slots)

    def wait_until_held(self, pid: int) -> None:
        while not self.is_held(pid):
            if not psutil.pid_exists(pid):
                raise NoVerdictError("a process ended before it came to its hold point")
            self._doze()

    def release(self, pid: int) -> None:
        """It goes on, and is held no more. It may have ended."""
        if any(slot.pid == pid for slot in self._slots):
            self._give(pid, _Order()).pid = 0

    def _slot_number(self, pid: int) -> int:
        return next(n for wanted in (pid, 0) for n in range(_SLOTS) if self._slots[n].pid == wanted)

    def _give(self, pid: int, order: _Order, probes: bytes = b"") -> _Order:
        """Returns once the process has taken the order, or has ended."""
        number = self._slot_number(pid)
        slot, survey = self._slots[number], self._surveys[number]
        ctypes.memmove(survey.probes, probes, len(probes))
        survey.count = len(probes) // ctypes.sizeof(_Probe)
        for name, *_ in _Order._fields_[2:]:
            setattr(slot, name, getattr(order, name))
        slot.given = next(self._numbers)
        slot.pid = pid
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            process.send_signal(signal.SIGCONT)
            while slot.taken != slot.given and process.status() != psutil.STATUS_ZOMBIE:
                self._doze()
        return slot

    def _doze(self) -> None:
        time.sleep(min(0.0002, self._box.time_left()))

    def _file(self, point: Point) -> Path:
        install = self._box.original
        library = install.pkglibdir / f"{point.library}.so"
        return library if point.library else install.program("postgres")


def family(cluster: Cluster) -> list[psutil.Process]:
    """The postmaster and its children."""
    try:
        postmaster = psutil.Process(int((cluster.data / "postmaster.pid").read_text().split()[0]))
        return [postmaster, *postmaster.children()]
    except (psutil.NoSuchProcess, FileNotFoundError):
        return []


def is_asleep(cluster: Cluster) -> bool:
    """Whether every process waits for something. One that waits for a core or the disk does not."""
    try:
        return all(each.status() == psutil.STATUS_SLEEPING for each in family(cluster))
    except psutil.NoSuchProcess:
        return False


def _shared(box: Sandbox, variable: str, slot: type[ctypes.Structure]) -> mmap.mmap:
    path = box.folder / variable.lower()
    path.touch()
    os.truncate(path, ctypes.sizeof(slot) * _SLOTS)
    box.server_variables[variable] = str(box.hand_over(path))
    with path.open("r+b") as file:
        return mmap.mmap(file.fileno(), 0)


@functools.cache
def _probes(server: Path, names: Sequence[str]) -> tuple[list[Point], bytes]:
    """For as many of the functions as there is room for."""
    points, probes = [], []
    known = functions(server)
    for name in (name for name in names if name in bodies(server)):
        starts = bodies(server)[name].starts
        first = min(starts.values())
        span = next(part[:2] for part in known[name] if part[0] <= first < part[0] + part[1])
        for line, offset in starts.items():
            points.append(Point(line=line, within=name))
            probes.append(bytes(_Probe(*span, offset)))
        for call in filter(known.__contains__, FAILURES):
            points.append(Point(before=call, within=name, fails=FAILURES[call]))
            probes.append(bytes(_Probe(*span, 0, call.encode())))
    return points[:_PROBES], b"".join(probes[:_PROBES])


def _fill(target: "ctypes.Array[ctypes.Array[ctypes.c_long]]", parts: Iterable[Part]) -> None:
    for number, part in enumerate(parts):
        if number == _PARTS - 1:
            raise NoVerdictError("too many functions have the name of a hold point's")
        target[number][:] = list(part)


def _can_be_entered(parts: Sequence[Part]) -> bool:
    """Not if every caller has inlined the function's beginning."""
    return not parts or any(is_entry for _, _, is_entry in parts)


@functools.cache
def _has_text(file: Path, text: str) -> bool:
    return f"{text}\0".encode() in file.read_bytes()


def _library() -> Path:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise BadInputError("holding a process needs Linux on x86-64")
    built = cache_dir() / "probes" / f"holds-{files.sha256(SOURCE)[:16]}" / "pgtla_holds.so"
    if not built.exists():
        compiler = c_compiler("the library that holds a process").split()
        with files.staging_folder(built) as folder:
            options = ["-O2", "-Wall", "-shared", "-fPIC", "-Wl,-z,now", "-o", str(folder / "new")]
            made = processes.run([*compiler, *options, SOURCE, "-ldl"], timeout=300)
            if made.returncode:
                raise NoVerdictError(f"cannot build {SOURCE.name}:\n{made.output.strip()[-2000:]}")
            (folder / "new").replace(built)
    return built
