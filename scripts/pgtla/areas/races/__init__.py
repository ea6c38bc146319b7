"""Races inside a statement, forced by holding a server's processes at C functions."""

from typing import TYPE_CHECKING, Any

from pgtla.areas.interface import ServerArea, deferred

if TYPE_CHECKING:
    from pgtla.hunt.interface import Disturber, Hunter


class Races(ServerArea):
    name = "races"
    review_share = 0.2
    selected_by = ("procarray", "standby", "twophase", "slot", "storage", "smgr", "md")

    tell = deferred("timeline:tell")
    check_scenario = deferred("captures:read_scenario")
    capture = deferred("captures:capture")
    validate = deferred("captures:validate")
    draw = deferred("hunt.schedules:draw_for")

    def disturber(self) -> "Disturber[Any]":
        from pgtla.areas.races.hunt import disturber

        return disturber

    def hunter(self) -> "Hunter[Any]":
        from pgtla.areas.races.hunt import hunter

        return hunter


class Slots(ServerArea):
    """Long lives of slots, and all kinds of WAL for them. Its scenarios are those of the races."""

    name = "slots"
    review_share = 0.5
    selected_by = (
        *("slot", "slotfuncs", "slotsync", "logical", "logicalfuncs", "logicalctl", "walsender"),
        *("snapbuild", "reorderbuffer", "decode"),
    )

    check_scenario = deferred("captures:read_scenario")
    capture = deferred("captures:capture")
    validate = deferred("captures:validate")
    draw = deferred("slots.schedules:draw_for")

    def hunter(self) -> "Hunter[Any]":
        from pgtla.areas.races.slots import hunter

        return hunter


class Recovery(ServerArea):
    """What prepared transactions, standbys and files go through, one statement at a time."""

    name = "recovery"
    review_share = 0.5
    selected_by = (
        *("twophase", "twophase_rmgr", "standby", "procarray", "storage", "smgr", "md", "sync"),
        *("multixact", "subtrans", "xlogrecovery", "xlogutils", "dbcommands", "tablespace"),
        *("relcache", "inval"),
    )

    check_scenario = deferred("recovery.captures:read_scenario")
    capture = deferred("recovery.captures:capture")
    validate = deferred("captures:validate")
    draw = deferred("recovery.schedules:draw_for")

    def hunter(self) -> "Hunter[Any]":
        from pgtla.areas.races.recovery import hunter

        return hunter
