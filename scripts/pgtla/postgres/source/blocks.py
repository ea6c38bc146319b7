"""The lines that each basic block of a watchlist holds, so that a footprint tells which ran."""

import bisect
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePath

from pgtla import processes
from pgtla.errors import NoVerdictError
from pgtla.postgres.installs import Install
from pgtla.postgres.source.footprints import BYTES_PER_MARK, Line, Watchlist
from pgtla.postgres.symbols import code_of_lines

Block = tuple[str, int]  # a module, and the number of the block's mark

_CALL = re.compile(r"^ *(\w+):.*<__sanitizer_cov_trace_pc>.*\n *(\w+):", re.MULTILINE)
_GAP = 1 << 16  # Code between functions that are further apart is not disassembled.


def lines_of_blocks(
    install: Install, watchlist: Watchlist, lines: Mapping[Line, float]
) -> dict[Block, set[Line]]:
    """A block reaches from its call of the hook to the next block's.

    Only where a line's code starts counts, as it can run on over the next block's call.
    """
    by_name = {(PurePath(path).name, number): (path, number) for path, number in lines}
    blocks: dict[Block, set[Line]] = defaultdict(set)
    for name, watched in watchlist.weights.items():
        module = install.program(name) if name == "postgres" else install.pkglibdir / name
        code = [(by_name[row[:2]], row[2]) for row in code_of_lines(module) if row[:2] in by_name]
        calls = [call for span in _stretches([s for _, s in code]) for call in _calls(module, span)]
        starts = [call.start for call in calls]
        for line, span in code:
            if span and (after := bisect.bisect(starts, span.start)):
                mark = (calls[after - 1].stop - 1) // BYTES_PER_MARK
                if mark in watched:
                    blocks[name, mark].add(line)
    return blocks


def _stretches(spans: list[range]) -> list[range]:
    joined: list[range] = []
    for span in sorted(spans, key=lambda each: each.start):
        if joined and span.start < joined[-1].stop + _GAP:
            span = range(joined.pop().start, span.stop)
        joined.append(span)
    return joined


def _calls(module: Path, span: range) -> list[range]:
    """The instructions that call the hook."""
    limits = (f"--start-address={span.start}", f"--stop-address={span.stop}")
    command: list[str | Path] = ["objdump", "-d", "--no-show-raw-insn", *limits, module]
    code = processes.run(command, env=processes.minimal_environment(module.parent))
    if code.returncode:
        raise NoVerdictError(f"objdump failed: {code.output.strip()[-200:]}")
    return [range(int(call, 16), int(after, 16)) for call, after in _CALL.findall(code.output)]
