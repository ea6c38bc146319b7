"""Running TLC many times in one JVM, through WarmTlc.java."""

import contextlib
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pgtla import processes, scratch
from pgtla.engines.interface import Allowance
from pgtla.engines.java import require_java
from pgtla.engines.tlc import jvm
from pgtla.engines.tlc.corrections.build import corrected_classpath
from pgtla.engines.tlc.jar import SHA256, require_jar
from pgtla.engines.tlc.messages import Message
from pgtla.engines.tlc.runner import Listener, TlcRun

_PROMPT = "@pgtla waiting after "
_OPENED = ("java.util", "java.util.concurrent.atomic")
_MEMORY = ("-XX:+UseSerialGC", "-XX:+UseTransparentHugePages", "-XX:InitialRAMPercentage=5")
_START_SECONDS = 120


class WarmTlc:
    """One thread's JVM. It starts on demand, and again after a run that ended it."""

    def __init__(self, jvm_options: Sequence[str], sources: Sequence[Path] = ()) -> None:
        """`sources` are folders with more Java files, for `call`."""
        self._jvm_options = jvm_options
        self._sources = sources
        self._resources = contextlib.ExitStack()
        self._process: subprocess.Popen[bytes] | None = None
        # Another jar may keep state where WarmTlc.java does not look.
        self._works = require_jar().sha256 == SHA256

    def close(self) -> None:
        self._process = None
        self._resources.close()

    def run(
        self,
        module: str,
        texts: Mapping[str, str],
        allowance: Allowance,
        on_message: Callable[[Message], None],
    ) -> TlcRun | None:
        """Check a module with one worker. None if this jar or Java cannot stay warm."""
        return self.call([*jvm.TLC_OPTIONS, module], texts, allowance, on_message)

    def call(
        self,
        arguments: Sequence[str],
        texts: Mapping[str, str],
        allowance: Allowance,
        on_message: Callable[[Message], None] | None = None,
    ) -> TlcRun | None:
        """Give WarmTlc.java these arguments, in a folder with these files."""
        if self._works and (self._process is None or self._process.poll() is not None):
            self._start(allowance)
        if self._process is None:
            return None
        for path in self._folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        jvm.fill(self._folder, texts)
        assert self._process.stdin is not None
        self._process.stdin.write(("\t".join(arguments) + "\n").encode())
        listener = Listener(on_message)
        with contextlib.ExitStack() as if_unfinished:  # The next run would read this one's output.
            if_unfinished.callback(self.close)
            end = processes.follow(
                self._process,
                timeout=allowance.timeout,
                on_line=listener.hear,
                stop=allowance.stop,
                prompt=_PROMPT,
            )
            if not end.timed_out:
                if_unfinished.pop_all()
        return listener.run(end)

    def _start(self, allowance: Allowance) -> None:
        self.close()
        java, jar = require_java(), require_jar()
        keep = self._resources.enter_context
        self._folder = keep(scratch.folder("pgtla-tlc-"))
        jvm.fill(self._folder, {})
        options = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED]
        options += [*_MEMORY, *self._jvm_options]
        classpath = [*corrected_classpath(jar), jvm.compiled(Path(__file__).parent, *self._sources)]
        command = jvm.java_command(java, classpath, self._folder, options)
        command += ["WarmTlc", str(jar.path)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = keep(processes.started(command, cwd=self._folder, bufsize=0, **pipes))
        end = processes.follow(process, timeout=_START_SECONDS, stop=allowance.stop, prompt=_PROMPT)
        self._works = end.returncode == 0 and process.poll() is None
        if self._works:
            self._process = process
        else:
            self.close()
