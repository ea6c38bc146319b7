"""TLC's command line and working folder."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from pgtla import files, processes
from pgtla.engines.java import Java, compile_java
from pgtla.engines.tlc.jar import require_jar
from pgtla.paths import cache_dir


def fill(folder: Path, texts: Mapping[str, str]) -> None:
    """Make an empty folder a working folder with these files."""
    files.write_texts(folder, {".tlaplus/esc.txt": "NO_STATISTICS\n", **texts})
    (folder / "tmp").mkdir()


def compiled(source: Path, *others: Path) -> Path:
    """The folder with the classes of these folders' Java files, which are compiled once."""
    jar = require_jar()
    sources = [path for folder in (source, *others) for path in sorted(folder.glob("*.java"))]
    identity = "".join([jar.sha256, *map(files.sha256, sources)])
    classes = cache_dir() / "jvm" / hashlib.sha256(identity.encode()).hexdigest()[:16]
    with files.locked(classes):
        if not classes.is_dir():
            with files.replacing_folder(classes) as folder:
                compile_java(sources, [jar.path], folder, f"the Java files in {source}")
    return classes


def java_command(
    java: Java, classpath: Sequence[Path], folder: Path, options: Sequence[str]
) -> list[str]:
    """All that comes before the main class."""
    return [
        str(java.executable),
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:-UsePerfData",
        "-XX:+ExitOnOutOfMemoryError",
        "-Xss64m",
        "-Dfile.encoding=UTF-8",
        "-Duser.language=en",
        "-Duser.country=US",
        f"-Duser.home={folder}",  # Holds the file that turns TLC's usage statistics off.
        f"-Djava.io.tmpdir={folder / 'tmp'}",
        "-Dtlc2.TLC.progressInterval=2",
        # The set that is kept off the heap can take a state for another (tlaplus#1112).
        "-Dtlc2.tool.fp.FPSet.impl=tlc2.tool.fp.MSBDiskFPSet",
        *options,
        *("-cp", os.pathsep.join(str(path.absolute()) for path in classpath)),
    ]


TLC_OPTIONS = (
    *("-tool", "-metadir", "states", "-checkpoint", "0"),
    *("-fp", "0", "-seed", "0"),  # The same counterexample every time.
)

_WARM_UP_MODULE = """---- MODULE WarmUp ----
EXTENDS Integers, Sequences, FiniteSets, TLC
VARIABLE x
Init == x = [s |-> <<>>, f |-> [i \\in {"a"} |-> {}]]
Next == \\E i \\in 1..2 : x' = [x EXCEPT !.s = Append(@, i), !.f["a"] = @ \\cup {i}]
Short == Len(x.s) + Cardinality({i \\in x.f["a"] : i > 0}) < 4
====
"""


def class_archive_options(java: Java, jars: Sequence[Path]) -> list[str]:
    """Options that load TLC's classes from an archive, which a first small run writes."""
    if java.release < 13:
        return []
    identity = f"{java} {[(jar, jar.stat().st_mtime_ns) for jar in jars]}"
    archive = cache_dir() / "jvm" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.jsa"
    with files.locked(archive):
        if not archive.exists():
            with files.staging_folder(archive) as folder:
                config = "INIT Init NEXT Next INVARIANT Short"
                fill(folder, {"WarmUp.tla": _WARM_UP_MODULE, "WarmUp.cfg": config})
                options = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
                options.append("-XX:ArchiveClassesAtExit=new.jsa")
                command = java_command(java, jars, folder, options)
                command += ["tlc2.TLC", *TLC_OPTIONS, "WarmUp"]
                end = processes.run(command, cwd=folder, timeout=120)
                if end.returncode >= 0 and (folder / "new.jsa").exists():
                    (folder / "new.jsa").replace(archive)
                else:
                    archive.touch()  # This JVM cannot write one; do not try again.
    if archive.stat().st_size == 0:
        return []
    return [f"-XX:SharedArchiveFile={archive}", "-Xshare:auto", "-Xlog:cds*=off"]
