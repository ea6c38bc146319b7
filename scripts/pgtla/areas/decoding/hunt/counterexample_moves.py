"""The steps of a behaviour of specs/decoding or specs/xip/XipLife.tla, as moves."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from pgtla.areas.decoding.hunt.schedules import CALLS, NO_TABLE, Move
from pgtla.areas.decoding.hunt.variations import (
    EVERY_SAVEPOINT,
    EVICTION,
    PHASE,
    SPARE_TABLE,
    with_timed_phases,
)
from pgtla.hunt.interface import CannotForceError
from pgtla.tla.counterexamples import Counterexample
from pgtla.tla.values import State, Value, as_mapping

# An unpatched server takes the steps before this one, and so writes the snapshot files.
_UPGRADE = Move("restart", form="upgrade")
_BEFORE_HORIZON = (
    "it comes between ReplicationSlotReserveWal and GetOldestSafeDecodingTransactionId, "
    "where a new slot waits for nothing"
)
_LISTED_AFTER_COMMIT = "a running-xacts record comes between its record and its leaving the array"
_FULL_TOGETHER = (
    "two transactions must fill logical_decoding_work_mem together and neither alone, "
    "and no statement of a scenario has such a size"
)


def moves_of(counterexample: Counterexample) -> list[Move]:
    if "db" in counterexample.states[0]:
        return list(_backend_moves(counterexample))
    if "builders" in counterexample.states[0]:
        return list(_xip_moves(counterexample))
    raise CannotForceError.at(
        0,
        "Init",
        f"{counterexample.module} starts one C function on an array that TLC chose, and has no "
        "transactions that would build it",
    )


def _pairs(counterexample: Counterexample) -> Iterator[tuple[int, State, State]]:
    for number, pair in enumerate(itertools.pairwise(counterexample.states), 1):
        yield number, *pair


def _backend_moves(counterexample: Counterexample) -> Iterator[Move]:
    """LockStep.tla, SlotCalls.tla and Replication.tla."""
    constants = counterexample.constants
    has_other_slot = constants.get("OtherSlot", "none") != "none"
    running_xacts = [Move("running_xacts"), *[Move("read_other_slot")] * has_other_slot]
    moves: list[Move] = []
    for number, before, after in _pairs(counterexample):
        step, txns = after["step"], as_mapping(before["db"]["txns"])
        action = step["action"]
        unfinished = [xid for xid, txn in txns.items() if txn["unwritten"]]
        if unfinished and step["records"] and action != "continue":
            raise CannotForceError.at(
                number,
                action,
                f"it comes between two WAL records of one statement of xid {unfinished[0]}",
            )
        if step.get("listed"):
            raise CannotForceError.at(number, action, _LISTED_AFTER_COMMIT)
        if _streams_prepared(before, after) or _discards_before_confirmation(after):
            raise CannotForceError.at(number, action, _FULL_TOGETHER)
        if (
            step["records"]
            and before.get("phase") == "reserved"
            and moves[-1].action == "create_slot"
        ):
            if not txns:
                raise CannotForceError.at(number, action, _BEFORE_HORIZON)
            # A real creator lags only while it waits, so the record that it reads late comes again.
            moves += running_xacts
        if action == "wait_ends":
            moves.append(PHASE)
        elif action == "running_xacts":
            moves += running_xacts
        elif step.get("call") == "enable" and not _slot(before)["twoPhaseAt"]:
            moves = [*_with_late_two_phase(moves, number), Move("get")]
        elif move := _backend_move(step, txns):
            moves.append(replace(move, replayed=step.get("filtered", False)))
        if step.get("statement") != "large" and action != "read":
            moves += [Move(EVICTION, xid) for xid in _streamed(after)]
    if has_other_slot and constants["OtherSlot"] != constants["Variant"]:
        moves.insert(len(moves) - (moves[-1].action in CALLS), _UPGRADE)
    yield from moves
    yield from _foreseen_aborts(counterexample.states[-1])


def _slot(state: State) -> Value:
    return state["slot"] if "slot" in state else state["decoder"]["subject"]["slot"]


def _streams_prepared(before: State, after: State) -> bool:
    """Whether a call of SlotCalls.tla streams what the subscriber has already prepared."""
    replays = after["result"]["replays"] if "result" in after else ()
    return any(r["streaming"] and r["xid"] in before["subscriber"]["prepared"] for r in replays)


def _discards_before_confirmation(state: State) -> bool:
    """Whether a subtransaction's ON CONFLICT has made the decoder discard its aborted parent."""
    txns = as_mapping(state["decoder"]["subject"]["txns"]) if "decoder" in state else {}
    discarded = (txn for txn in txns.values() if "is_aborted" in txn["flags"])
    queues = (txns[xid]["changes"] for txn in discarded for xid in txn["subtxns"])
    return any(queue and queue[0]["action"] == "spec_confirm" for queue in queues)


def _streamed(state: State) -> list[int]:
    """The open transactions of which the step has streamed a block."""
    replays = state["decoder"]["subject"]["replays"] if "decoder" in state else ()
    streamed = {replay["xid"] for replay in replays if replay["streaming"]}
    return sorted(streamed & as_mapping(state["db"]["txns"]).keys())


def _with_late_two_phase(moves: list[Move], number: int) -> Iterator[Move]:
    """two_phase_at is the last confirmed LSN. A slot that becomes consistent there has it too."""
    calls = [index for index, move in enumerate(moves) if move.action in ("get", "advance")]
    if not calls:
        return iter(moves)
    if any(move.action == "create_slot" for move in moves):
        raise CannotForceError.at(
            number, "enable", "a scenario's slot has two_phase from its creation, or never"
        )
    start = [Move("create_slot"), PHASE]
    return with_timed_phases([*start, *moves[: calls[-1]], PHASE, *moves[calls[-1] + 1 :]])


def _foreseen_aborts(last: State) -> Iterator[Move]:
    """Those that a lagging decoder has found in the commit log, ahead of their records."""
    for top, txn in as_mapping(last["db"]["txns"]).items():
        for depth, level in enumerate(txn["levels"]):
            if {level["xid"], *level["released"]} & last.get("doomed", set()):
                yield Move("rollback_to", top, depth=depth - 1) if depth else Move("rollback", top)
                break


def _backend_move(step: Value, txns: dict[Value, Value]) -> Move | None:
    match step["action"]:
        case "statement":
            depth = 0 if step["begins"] else len(txns[step["xid"]]["levels"]) - 1 - step["releases"]
            return Move(
                "statement",
                step["xid"],
                step["statement"],
                step["table"],
                depth,
                step["savepoints"],
            )
        case "autocommit":
            return Move("autocommit", form=step["statement"], table=step["table"])
        case "rollback_to":
            return Move("rollback_to", step["xid"], depth=step["savepoint"] - 1)
        case "commit" | "rollback" | "prepare":
            return Move(step["action"], step["xid"])
        case "create_slot" | "crash":
            return Move(step["action"])
        case "vacuum":
            return Move("vacuum_catalogs")
        case "call" if step["call"] not in ("reconnect", "advance_peer"):
            return Move(step["call"] if step["call"] in ("peek", "advance") else "get")
    return None


def _xip_moves(counterexample: Counterexample) -> Iterator[Move]:
    """Each catalog change alters a table of its own, so that a row shows whether it is seen."""
    tables: list[str] = []
    # A new slot restores no file, so the builders are those of one that restarts at that record.
    writers = {
        before["builders"]["writer"]["opt"]["xip"]
        for _, before, after in _pairs(counterexample)
        if after["step"].get("files")
    }
    for _, before, after in _pairs(counterexample):
        step = after["step"]
        match step["did"]:
            case "begin":
                yield Move("statement", step["xid"], "xid", NO_TABLE)
            case "savepoint" | "write":
                opens = int(step["did"] == "savepoint")
                yield Move("statement", step["xid"], "insert", SPARE_TABLE, EVERY_SAVEPOINT, opens)
            case "commit":
                if step["changers"]:
                    tables.append(f"t{len(tables) + 1}")
                    depth = 0 if step["changers"] == {step["xid"]} else EVERY_SAVEPOINT
                    yield Move("statement", step["xid"], "alter", tables[-1], depth)
                yield Move("commit", step["xid"])
            case "abort":
                yield Move("rollback", step["xid"])
            case "running xacts":
                if writers:
                    yield from [Move("running_xacts"), *[Move("get")] * bool(step["files"])]
                elif after["reading"] and not before["reading"]:
                    yield Move("create_slot")
                elif step["from"] != after["builders"]["subject"]["builder"]["state"]:
                    yield PHASE
                else:
                    yield Move("running_xacts")
    yield from (Move("autocommit", form="insert", table=table) for table in tables)
    if writers - {counterexample.constants["Variant"]}:
        yield _UPGRADE
