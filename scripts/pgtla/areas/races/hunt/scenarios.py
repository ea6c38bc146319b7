"""A schedule as the text of a scenario, with only the operations and points that it uses."""

import json
import re
from typing import Any

from pgtla.areas.races.formats import Scenario, plain
from pgtla.areas.races.recovery import formats as recovery

_HEAD = """\
# Run it with: pgtla capture THIS_FILE --pg RELEASE_OR_PREFIX -o FOLDER && pgtla validate FOLDER
"""


def scenario(schedule: Scenario | recovery.Scenario) -> str:
    fields = plain(schedule)
    fields = {"area": fields.pop("area"), **fields}
    steps = "".join(f"    {_inline(step)},\n" for step in fields.pop("steps"))
    tables = ""
    for table, field in (("processes", None), ("operations", "op"), ("points", "to")):
        used = {getattr(step, field) for step in schedule.steps if field}
        rows = {k: v for k, v in fields.pop(table, {}).items() if k in used or not field}
        tables += f"\n[{table}]\n{_lines(rows)}" * bool(rows)
    return f"{_HEAD}{_lines(fields)}steps = [\n{steps}]\n{tables}"


def suffix(schedule: Scenario | recovery.Scenario) -> str:
    return ".toml"


def expected_output(schedule: Scenario | recovery.Scenario) -> None:
    """Only the contract knows what may come out."""


def _lines(table: dict[str, Any]) -> str:
    return "".join(f"{_pair(key, value)}\n" for key, value in table.items())


def _pair(key: str, value: Any) -> str:
    is_bare = re.fullmatch(r"[A-Za-z0-9_-]+", key)
    return f"{key if is_bare else _inline(key)} = {_inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_pair(*pair) for pair in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
