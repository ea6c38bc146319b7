"""Has TLC judge what the clients saw, by a contract of the specs."""

from collections.abc import Sequence

from pgtla.areas.races.formats import Call
from pgtla.engines.tlc.evaluate import module_text
from pgtla.engines.tlc.recall import recall
from pgtla.hunt.interface import Fault
from pgtla.tla.values import Value, format_value, in_order

_NEVER = 1_000_000
_IF_DISTURBED = r"Disturbed!Lasting(JudgedCalls) \cup Faults(Disturbed!Seen(JudgedCalls))"


def judge(contract: str, calls: Sequence[Call]) -> list[Fault]:
    place = f"a run that {contract} judges"
    is_disturbed = any(call.disturbance for call in calls)
    if not is_disturbed and (failed := next((call for call in calls if call.failure), None)):
        return [Fault(place, "a statement fails", f"{failed.op} succeeds", failed.failure)]
    records = format_value([_as_record(call) for call in calls])
    seen = records.encode("ascii", "xmlcharrefreplace").decode()  # TLA+ has no other characters.
    verdict = _IF_DISTURBED if is_disturbed else "Faults(JudgedCalls)"
    definitions = (
        "Disturbed == INSTANCE Disturbances\n" * is_disturbed + f"JudgedCalls == {seen}\n"
        f"VARIABLE isJudged\nJudgedInit == isJudged = PrintT(ToString(<<{verdict}>>))\n"
        "JudgedNext == UNCHANGED isJudged"
    )
    [(faults,)] = recall(
        "Judged",
        "INIT JudgedInit NEXT JudgedNext",
        purpose=f"judge a schedule by {contract}",
        generated=module_text("Judged", f"{contract}, Integers, TLC", definitions),
        stop=None,
    )
    return [
        Fault(place, fault["kind"], _text(fault["expected"]), _text(fault["actual"]))
        for fault in in_order(faults)
    ]


def _as_record(call: Call) -> dict[str, Value]:
    fields = call.model_dump(exclude={"parameters"})
    fields |= {"class": call.sqlstate[:2], "disturbance": call.disturbance or ""}
    return call.parameters | fields | {"ended": call.end is not None, "end": call.end or _NEVER}


def _text(value: Value) -> str:
    return value if isinstance(value, str) else format_value(value)
