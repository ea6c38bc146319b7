"""A JVM that has TLC, pgtla's evaluator and the Java files of this folder."""

import threading
from collections.abc import Sequence
from pathlib import Path

from pgtla.engines.tlc.warm import WarmTlc

_HERE = Path(__file__).parent


class ThreadJvm:
    """One thread's JVM."""

    def __init__(
        self, memory_share: float, stop: threading.Event, options: Sequence[str] = ()
    ) -> None:
        memory = f"-XX:MaxRAMPercentage={50 * memory_share:.1f}"
        self._jvm = WarmTlc([memory, *options], [_HERE, _HERE.parents[1] / "evaluator"])
        self._stop = stop

    def close(self) -> None:
        self._jvm.close()
