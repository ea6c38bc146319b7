"""What "clean" demands of each kind of change."""

import pytest

from pgtla.patches.changed_code import ChangedCode
from pgtla.patches.evidence import Evidence, Observed, gaps
from pgtla.patches.patch import Patch

MAIN = "src/backend/main.c"
CODE = """\
#define LIMIT 5
static void
unused(void)
{
\tidle();
}
static void
helper(Slot *slot)
{
\tif (slot->is_odd)
\t\tmend(slot);
}
void
save(Slot *slot, int size)
{
\tint count = 0;

\tAssert(size > 0);
\telog(DEBUG1, "saving");
\tif (!slot->name)
\t\telog(ERROR, "no name");
\tif (slot->is_busy && size > LIMIT)
\t\tereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE), errmsg("it is busy"));
\thelper(slot);
\tHOLD_INTERRUPTS();
\tLWLockAcquire(SlotLock, LW_EXCLUSIVE);
\tif (slot->is_gone)
\t{
\t\tLWLockRelease(SlotLock);
\t\treturn;
\t}
\tslot->size = size;
\tLWLockRelease(SlotLock);
\tRESUME_INTERRUPTS();
\twrite_out(slot, count);
\tpg_fsync(slot->file);
\tpublish(slot);
}
"""
BUSY = "`if (slot->is_busy && size > LIMIT)`"
HELPER = CODE[CODE.index("static void\nhelper") : CODE.index("void\nsave")]
GUARD = "\tif (slot->is_odd)\n\t\tmend(slot);\n"
LOCKED = "\tslot->size = size;\n\tLWLockRelease(SlotLock);\n"


def demanded(source, *edits, code=CODE):
    source.write(MAIN, code)
    changed = code
    for old, new in edits:
        assert old in changed
        changed = changed.replace(old, new)
    return ChangedCode.of(Patch.applied(source.root, [source.patch(MAIN, code, changed)])).demands


@pytest.mark.parametrize(
    "edits",
    [
        [("it is busy", "it is in use"), ('"saving"', '"saving %d", size'), ("no name", "unnamed")],
        [("\tAssert(size > 0);\n", ""), ("(slot->is_gone)", "((slot->is_gone))")],
        [("count", "total"), ("helper", "assistant"), ("LIMIT", "MOST")],
        [(HELPER, ""), ("\tpublish(slot);\n}\n", f"\tpublish(slot);\n}}\n{HELPER}")],
        [("static void\nunused(void)\n{\n\tidle();\n}\n", "")],
    ],
)
def test_what_has_no_effect_demands_nothing(source, edits):
    assert demanded(source, *edits) == []


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (
            [(GUARD, "")],
            [("base", "`if (slot->is_odd)`", "taken"), ("base", "`mend(slot)`", "judged")],
        ),
        (
            [(" && size > LIMIT", "")],
            [
                ("patched", "`if (slot->is_busy)`", "taken"),
                ("base", f"`size > LIMIT` in {BUSY}", "other way"),
            ],
        ),
        (
            [("LIMIT 5", "LIMIT 6")],
            [("patched", "LIMIT", "judged"), ("patched", "a condition on LIMIT", "other way")],
        ),
        ([("helper(slot);", "count += 2;")], [("patched", "`count += 2`", "judged")]),
        ([("count = 0", "count = 1")], [("patched", "`int count = 1`", "judged")]),
        ([("\tslot->size = size;\n", "")], [("base", "`slot->size = size`", "stored")]),
        (
            [(HELPER, ""), ("\thelper(slot);\n", GUARD)],
            [
                ("patched", "`if (slot->is_odd)`", "judged"),
                ("base", "`static void helper(Slot * slot)`", "judged"),
                ("base", "`helper(slot)`", "judged"),
            ],
        ),
        (
            [("\tpublish(slot);\n", '\tif (size)\n\t\telog(ERROR, "no");\n\tpublish(slot);\n')],
            [("patched", "the check `if (size)`", "taken")],
        ),
        (
            [("\tpublish(slot);\n", "\tAssert(count);\n\tpublish(slot);\n")],
            [("patched", "the check `Assert(count)`", "taken")],
        ),
        (
            [("write_out(slot, count)", "write_out(slot, size)")],
            [
                ("patched", "`write_out(slot, size)`", "judged"),
                ("base", "`count` and `size`", "differed"),
            ],
        ),
        (
            [("write_out(slot, count)", "write_out(slot, slot->count)")],
            [
                ("patched", "`write_out(slot, slot->count)`", "judged"),
                ("patched", "`slot->count` and `count`", "differed"),
            ],
        ),
        (
            [("write_out(slot, count)", "write_out(slot, NewGlobal)")],
            [("patched", "`write_out(slot, NewGlobal)`", "judged")],
        ),
        (
            [("\tpublish(slot);\n", '\tif (size)\n\t\telog(ERROR, "no");\n\tpublish(NULL);\n')],
            [
                ("patched", "the check `if (size)`", "judged"),
                ("patched", "`publish(NULL)`", "judged"),
                ("base", "`slot` and `NULL`", "differed"),
            ],
        ),
    ],
)
def test_demands_are_on_the_server_that_has_the_code(source, edits, expected):
    found = demanded(source, *edits)
    told = [
        ("base" if each.is_on_base else "patched", each.subject, each.needs[-1]) for each in found
    ]
    assert told == expected


@pytest.mark.parametrize(
    ("old", "new", "lost", "lines", "cleared_by"),
    [
        ("\tHOLD_INTERRUPTS();\n", "", "HOLD_INTERRUPTS", [26, 31], "cancel"),
        ("\tpg_fsync(slot->file);\n", "", "pg_fsync(slot->file)", [36], "power loss"),
        ("\tpublish(slot);\n", "\tpg_write_barrier();\n\tpublish(slot);\n", None, [], ""),
    ],
)
def test_code_that_loses_a_protection_must_be_disturbed(source, old, new, lost, lines, cleared_by):
    windows = [each for each in demanded(source, (old, new)) if each.is_window]
    assert [(w.subject.split()[-1], w.sites[0].lines) for w in windows] == [(lost, lines)] * bool(
        lost
    )
    nothing = Evidence(Observed(), Observed())
    for line in lines:
        assert gaps(windows, nothing, [("crash", "save", line), (cleared_by, "save", 16)])
        assert not gaps(windows, nothing, [(cleared_by, "save", line)])


COPYING = CODE.replace("slot->size = size", "count = slot->count")


@pytest.mark.parametrize(
    ("code", "edits", "lost", "lines"),
    [
        (CODE, [("LW_EXCLUSIVE", "LW_SHARED")], "SlotLock in LW_EXCLUSIVE", [27, 32]),
        (CODE, [(LOCKED, "".join(reversed(LOCKED.splitlines(True))))], "SlotLock", [33]),
        (CODE, [("\tLWLockAcquire", "\tif (size) LWLockAcquire")], "SlotLock", [27, 32]),
        (
            COPYING,
            [("\tcount = slot->count;\n", ""), ("(slot, count)", "(slot, slot->count)")],
            "SlotLock",
            [34],
        ),
        (
            CODE,
            [
                (
                    "void\nsave",
                    "void\nset_size(Slot *slot, int size)\n{\n\tslot->size = size;\n}\nvoid\nsave",
                ),
                (LOCKED, "\tLWLockRelease(SlotLock);\n\tset_size(slot, size);\n"),
            ],
            "SlotLock",
            [38],
        ),
        (
            CODE.replace("\tLWLockAcquire", "\tif (size) LWLockAcquire"),
            [("if (size) LWLockAcquire", "LWLockAcquire")],
            "the if of the base's line 26",
            [26],
        ),
    ],
    ids=[
        "a store under a shared lock",
        "a store moved",
        "a lock at times",
        "a read moved",
        "a helper",
        "a lock in new cases",
    ],
)
def test_no_run_shows_that_a_lock_is_needless(source, code, edits, lost, lines):
    races = [each for each in demanded(source, *edits, code=code) if "modelled" in each.needs]
    assert [each.sites[0].lines for each in races] == [lines]
    held = [("hold", "save", line) for line in lines]
    [gap] = gaps(races, Evidence(Observed(), Observed()), held)
    assert gap.sentence.endswith(f"under {lost}, and no run can show that this is safe")


def test_a_read_that_stays_under_its_lock_opens_no_window(source):
    edit = "count = slot->count", "note(slot->count)"
    assert not [each for each in demanded(source, edit, code=COPYING) if each.is_window]


@pytest.mark.parametrize(
    ("inner", "edits", "probed"),
    [
        (
            "\t{\n\t\tint spare = 1;\n\t}\n",
            [("\tint count = 0;\n", "\tint count = 0;\n\tint spare;\n")],
            "patched",
        ),
        ("\tint spare;\n", [("\tpublish(slot);", "\tspare = 1;")], "patched"),
        ("\tint spare = 1;\n", [], "base"),
    ],
    ids=["out of scope on the base", "not set on the base", "in scope and set"],
)
def test_a_value_is_compared_only_on_a_server_that_has_it(source, inner, edits, probed):
    code = CODE.replace("\tAssert(size > 0);\n", inner)
    found = demanded(source, ("(slot, count)", "(slot, spare)"), *edits, code=code)
    sides = ["base" if each.is_on_base else "patched" for each in found if each.rewrite]
    assert sides == [probed]


@pytest.mark.parametrize(
    ("head", "added", "is_open"),
    [
        ("on_signal(SIGNAL_ARGS)", "cancel_others();", True),
        ("AlarmHandler(void)", "cancel_others();", True),
        ("AlarmHandler(void)", "SetLatch(MyLatch);", False),
        ("HandleStop(void)", "cancel_others();", True),
        ("PlainHandler(void)", "cancel_others();", False),
    ],
)
def test_no_run_shows_that_a_call_in_a_signal_handler_is_safe(source, head, added, is_open):
    code = f"void\n{head}\n{{\n\tis_due = true;\n}}\n"
    code += CODE.replace(
        "idle()", "RegisterTimeout(ALARM, AlarmHandler); if (CheckProcSignal(STOP)) HandleStop()"
    )
    found = demanded(source, ("is_due = true;", f"is_due = true;\n\t{added}"), code=code)
    told = [each.subject for each in found if "modelled" in each.needs]
    assert told == ["`cancel_others()` runs in a signal handler"] * is_open


@pytest.mark.parametrize(
    ("mode", "is_open"),
    [("AccessExclusiveLock", False), ("ShareLock", True), ("AccessShareLock", True)],
)
def test_a_stronger_lock_is_no_lost_one(source, mode, is_open):
    code = CODE.replace("helper(slot);", "LockRelationOid(table, RowExclusiveLock);")
    found = demanded(source, ("RowExclusiveLock", mode), code=code)
    assert any(each.is_window for each in found) == is_open
