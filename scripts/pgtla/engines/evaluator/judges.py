"""Two ways to check that a module's operator is TRUE of some tables, and to hear what it reports.

The module reads and reports through traces/decoding/TraceInput.tla. Its operator takes the number
of the first table, which is 0.
"""

import contextlib
import json
import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pgtla import files, processes, scratch
from pgtla.engines.java import require_java
from pgtla.engines.tlc import jvm
from pgtla.engines.tlc.evaluate import evaluate, module_text
from pgtla.engines.tlc.jar import require_jar
from pgtla.engines.tlc.streams import Tables, encode
from pgtla.errors import NoVerdictError
from pgtla.paths import cache_dir, library_folders
from pgtla.tla.configs import Config
from pgtla.tla.values import Value, from_json

_REPORT, _PROMPT = "@pgtla report ", "@pgtla waiting after "
_PURPOSE = "check the trace"
_MEMORY = ("-Xmx4g", "-Xms64m", "-Xmn32m")
_LONGEST_CAUSE = 3000

IsEnough = Callable[[list[Value]], bool]


@dataclass
class Judge:
    home: Path  # has the module, and TLC's overrides
    module: str
    operator: str
    config: Config
    is_short: bool  # A JVM that starts faster and runs slower suits the work.
    _resources: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)

    def reports(self, tables: Tables, timeout: float, is_enough: IsEnough = bool) -> list[Value]:
        """Raises unless they are enough, which they may also be at the time-out."""
        raise NotImplementedError

    def begin(self, tables: Tables) -> None:
        """It may go to work on them. Its next reports must then be asked for these."""

    def close(self) -> None:
        self._resources.close()


class Tlc(Judge):
    def reports(self, tables: Tables, timeout: float, is_enough: IsEnough = bool) -> list[Value]:
        classes = jvm.compiled(self.home)
        return evaluate(
            "Judged",
            self.config.text,
            purpose=_PURPOSE,
            is_enough=is_enough,
            generated=module_text("Judged", self.module, f"ASSUME {self.operator}(0)"),
            library=[classes, self.home],
            classpath=[classes],
            short=self.is_short,
            jvm_options=[f"-Dpgtla.tables={tables.folder}", *_MEMORY],
            timeout=timeout,
        )


class Evaluator(Judge):
    """The Java files of this folder. One JVM serves all the calls."""

    _process: subprocess.Popen[bytes] | None = None
    _has_begun = False

    def begin(self, tables: Tables) -> None:
        process = self._process = self._process or self._start()
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):  # Its output says why it has ended.
            process.stdin.write(os.fsencode(tables.folder) + b"\n")
        self._has_begun = True

    def reports(self, tables: Tables, timeout: float, is_enough: IsEnough = bool) -> list[Value]:
        if not self._has_begun:
            self.begin(tables)
        process, self._has_begun = self._process, False
        assert process
        end = processes.follow(process, timeout=timeout, prompt=_PROMPT)
        lines = end.output.splitlines()
        if end.timed_out or end.returncode:  # The next call would read this one's output.
            self.close()
            self._process = None
        if end.timed_out or not end.returncode:
            own = (line.removeprefix(_REPORT) for line in lines if line.startswith(_REPORT))
            if is_enough(told := [from_json(json.loads(line)) for line in own]):
                return told
        cause = "\n".join(line for line in lines if not line.startswith(_REPORT))
        cause = "it ran out of time; raise --timeout" if end.timed_out else cause
        raise NoVerdictError(f"could not {_PURPOSE}: {cause[:_LONGEST_CAUSE]}")

    def _start(self) -> subprocess.Popen[bytes]:
        classes = jvm.compiled(Path(__file__).parent)
        program = _exported(self.module, [self.home, *library_folders()], classes)
        folder = self._resources.enter_context(scratch.folder("pgtla-evaluator-"))
        options = ["-XX:+UseSerialGC", *_MEMORY, *["-XX:TieredStopAtLevel=1"] * self.is_short]
        command = jvm.java_command(require_java(), [classes], folder, options)
        command += ["Main", str(program), self.operator]
        command += [f"{name}={encode(value)}" for name, value in self.config.constants.items()]
        command += [f"{name}<-{other}" for name, other in self.config.overrides.items()]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return self._resources.enter_context(
            processes.started(command, cwd=folder, bufsize=0, **pipes)
        )


JUDGES: dict[str, type[Judge]] = {"pgtla": Evaluator, "tlc": Tlc}


def _exported(module: str, folders: Sequence[Path], classes: Path) -> Path:
    """What Export.java makes of the module. SANY runs again only when some module has changed."""
    texts = [(p.name, files.sha256(p)) for folder in folders for p in sorted(folder.glob("*.tla"))]
    key = files.json_sha256([module, classes.name, texts])
    program = (cache_dir() / "jvm").absolute() / f"{key[:16]}.jsonl"
    if program.exists():
        return program
    with files.staging_folder(program) as folder:
        jvm.fill(folder, {})
        options = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        command = jvm.java_command(require_java(), [classes, require_jar().path], folder, options)
        command += ["Export", module, "new", *(str(each.absolute()) for each in folders)]
        end = processes.run(command, cwd=folder, timeout=300)
        if end.returncode:
            raise NoVerdictError(f"SANY could not parse {module}:\n{end.output[-_LONGEST_CAUSE:]}")
        (folder / "new").replace(program)
    return program
