--------------------------- MODULE BacklogContract ---------------------------
(***************************************************************************)
(* What several slots owe their readers, whatever else is in the WAL.  A   *)
(* call with an `id` makes one change with that tag, and a read gives the  *)
(* id of each change that it gets.  Times are readings of the calls' clock.*)
(*                                                                         *)
(* Only a slot's creation may overlap other calls.  Left out: the columns  *)
(* and the messages around the changes, which Deliveries has, and what     *)
(* test_decoding streams, since it does not print that.                    *)
(***************************************************************************)
EXTENDS Basics, Calls, Folds, TLC

Never == 1000000
Flaw(kind, expected, actual) == Fault(kind, ToString(expected), ToString(actual))
Ids(call) == {call.rows[i].id : i \in DOMAIN call.rows}

(***************************************************************************)
(* The state after some calls:                                             *)
(*   blocks   for each writer in a block, the ids of each savepoint level  *)
(*   ended    the transactions that are prepared or committed, each with   *)
(*            its `ids`, and when it was prepared, committed, rolled back  *)
(*   slots    for each slot, a Cursor and what was `created` with it       *)
(*   streams  for each walsender, its `slot` and a Cursor of its own       *)
(*   marks    when each process last took a position                       *)
(* A reader must get what ends after `due`, and nothing before `floor`.    *)
(***************************************************************************)
Start == [blocks |-> <<>>, ended |-> {}, slots |-> <<>>, streams |-> <<>>, marks |-> <<>>, calls |-> {}, faults |-> {}]

Transaction(who, ids) == [who |-> who, ids |-> ids, prepared |-> Never, committed |-> Never, rolledBack |-> Never]
IsPrepared(xact)      == xact.committed = Never /\ xact.rolledBack = Never

(* A time during the slot's creation may be after it was ready. *)
MovedTo(cursor, time) ==
    [cursor EXCEPT !.due = IF time > cursor.created THEN Max(Max(@, time), cursor.ready + 1) ELSE @, !.floor = Max(@, time)]

Written(state, call) ==
    IF call.who \in DOMAIN state.blocks THEN [state EXCEPT !.blocks[call.who][1] = @ \cup {call.id}]
    ELSE [state EXCEPT !.ended = @ \cup {[Transaction(call.who, {call.id}) EXCEPT !.committed = call.start]}]

(* The innermost level comes first. *)
InBlock(state, call, levels) ==
    LET whole  == Transaction(call.who, UNION {levels[i] : i \in DOMAIN levels})
        closed == [state EXCEPT !.blocks = Without(@, {call.who})]
    IN  CASE call.op = "savepoint"   -> [state EXCEPT !.blocks[call.who] = <<{}>> \o levels]
          [] call.op = "release"     -> [state EXCEPT !.blocks[call.who] = <<levels[1] \cup levels[2]>> \o Tail(Tail(levels))]
          [] call.op = "rollback to" -> [state EXCEPT !.blocks[call.who] = Tail(levels)]
          [] call.op = "commit"      -> [closed EXCEPT !.ended = @ \cup {[whole EXCEPT !.committed = call.start]}]
          [] call.op = "prepare"     -> [closed EXCEPT !.ended = @ \cup {[whole EXCEPT !.prepared = call.start]}]
          [] call.op = "rollback"    -> closed

Finished(state, call, field) ==
    [state EXCEPT !.ended = {IF xact.who = call.who /\ IsPrepared(xact) THEN [xact EXCEPT ![field] = call.start] ELSE xact : xact \in @}]

----------------------------------------------------------------------------
(* With two-phase decoding a transaction comes at its PREPARE, unless that was before the slot was ready. *)
FirstChance(cursor, xact) == IF cursor.twoPhase /\ xact.prepared < Never THEN xact.prepared ELSE xact.committed
LastChance(cursor, xact)  == IF FirstChance(cursor, xact) > cursor.ready THEN FirstChance(cursor, xact) ELSE xact.committed

IsDue(cursor, xact) ==
    /\ xact.rolledBack = Never /\ LastChance(cursor, xact) < Never
    /\ FirstChance(cursor, xact) > cursor.due \/ (cursor.due = cursor.ready /\ xact.committed > cursor.due)

MayCome(cursor, xact) == FirstChance(cursor, xact) < Never /\ LastChance(cursor, xact) > cursor.floor

IdsOf(state, Is(_)) == UNION {xact.ids : xact \in {xact \in state.ended : Is(xact)}}
IdsBy(state, ops)   == {call.id : call \in {call \in state.calls : call.op \in ops}}

(* A slot that came with a copy of the shared table gives just those of its rows that the copy lacks. *)
Uncopied(state, cursor, reach) ==
    IF cursor.hasCopy /\ cursor.due = cursor.ready /\ reach > cursor.ready
    THEN (IdsOf(state, LAMBDA xact : xact.committed <= reach) \cap IdsBy(state, {"share", "replay"})) \ cursor.copied ELSE {}

Missing(due, call) ==
    IF due \subseteq Ids(call) THEN {} ELSE {Flaw("a slot skips a committed change", due \ Ids(call), Ids(call))}

Surplus(state, cursor, call) ==
    LET allowed == IdsOf(state, LAMBDA xact : MayCome(cursor, xact)) \ cursor.copied
        Time(i) == FirstChance(cursor, CHOOSE xact \in state.ended : call.rows[i].id \in xact.ids)
        IsSwapped(first, second) ==     \* Ids rise with time.  A subtransaction's message is known to come late.
            /\ first > second /\ second \notin IdsBy(state, {"message"})
            /\ \E xact \in state.ended : {first, second} \subseteq xact.ids
        IsSure(i) == \E xact \in state.ended : call.rows[i].id \in xact.ids /\ FirstChance(cursor, xact) = LastChance(cursor, xact)
    IN  IF \E id \in Ids(call) : id < 0 THEN {Flaw("a change has a wrong TOAST value", "whole values", {-id : id \in {id \in Ids(call) : id < 0}})}
        ELSE IF ~(Ids(call) \subseteq allowed) THEN {Flaw("a slot gives a change that is not due", allowed, Ids(call) \ allowed)}
        ELSE IF Cardinality(Ids(call)) < Len(call.rows) THEN {Flaw("a slot gives a change twice", Ids(call), call.rows)}
        ELSE IF \E i \in 2..Len(call.rows) : IsSure(i - 1) /\ IsSure(i) /\ Time(i - 1) > Time(i)
        THEN {Flaw("a slot gives transactions out of order", "the order of their ends", call.rows)}
        ELSE IF \E i \in 2..Len(call.rows) : IsSwapped(call.rows[i - 1].id, call.rows[i].id)
        THEN {Flaw("a slot gives a transaction's changes out of order", "rising ids", call.rows)} ELSE {}

(* A read goes up to its mark.  One that stops after some lines has come at least to the last transaction that it gave. *)
Reach(state, cursor, call) ==
    LET times == {FirstChance(cursor, xact) : xact \in {xact \in state.ended : xact.ids \cap Ids(call) # {}}} \cup {0}
    IN  IF call.lines = 0 THEN state.marks[call.mark] ELSE CHOOSE time \in times : \A other \in times : other <= time

FaultsOfRead(state, cursor, call, reach) ==
    Surplus(state, cursor, call) \cup
    IF call.streams THEN {}
    ELSE Missing(IdsOf(state, LAMBDA xact : IsDue(cursor, xact) /\ LastChance(cursor, xact) <= reach)
                     \cup Uncopied(state, cursor, reach), call)

Read(state, call) ==
    LET cursor == state.slots[call.slot]
        reach  == Reach(state, cursor, call)
        moved  == MovedTo(cursor, Max(reach, cursor.created + 1))
        beyond == Ids(call) \cap IdsOf(state, LAMBDA xact : FirstChance(cursor, xact) > state.marks[call.mark])
        faults == FaultsOfRead(state, cursor, call, reach)
    IN  [state EXCEPT !.faults = IF faults = {} /\ beyond # {} THEN {Flaw("a read goes beyond its LSN", {}, beyond)} ELSE faults,
                      !.slots[call.slot] = IF call.verb = "get" THEN moved ELSE @]

(* pgoutput reads a copy of the slot, for which two-phase decoding may start only now.  It shows what it streams. *)
FaultsOfCopy(state, call) ==
    LET cursor == [state.slots[call.slot] EXCEPT !.twoPhase = FALSE]
    IN  Missing(IdsOf(state, LAMBDA xact : IsDue(cursor, xact) /\ xact.committed <= state.marks.late) \ IdsBy(state, {"message"}), call) \cup
        IF call.streams THEN {} ELSE Surplus(state, [cursor EXCEPT !.twoPhase = call.twoPhase, !.ready = Never], call)

(* A client may start after the slot's position, but not before. *)
Following(state, call) == [slot |-> call.slot, streams |-> call.streams] @@ MovedTo(state.slots[call.slot], state.marks[call.mark])

(* A walsender gives all up to the last mark.  The client may confirm an earlier one. *)
Received(state, call) ==
    LET stream == state.streams[call.who]
    IN  [state EXCEPT !.faults = FaultsOfRead(state, stream, [streams |-> stream.streams] @@ call, state.marks.late),
                      !.streams[call.who] = [MovedTo(stream, state.marks.late) EXCEPT !.due = call.start],
                      !.slots[stream.slot] = [MovedTo(@, state.marks[call.mark]) EXCEPT !.isSaved = FALSE]]

Created(state, call) ==
    LET hasCopy == call.op = "create and copy"
    IN  [state EXCEPT !.slots = (call.slot :> [due |-> call.end, floor |-> call.start, ready |-> call.end, created |-> call.start,
                                               twoPhase |-> call.twoPhase, isSaved |-> TRUE,
                                               hasCopy |-> hasCopy, copied |-> IF hasCopy THEN Ids(call) ELSE {}]) @@ @]

(* A slot that was not saved may give again what it has given. *)
Stopped(state, call) ==
    [state EXCEPT !.blocks = <<>>, !.streams = <<>>,
                  !.slots = [name \in DOMAIN @ |-> IF call.op = "restart" /\ @[name].isSaved THEN @[name] ELSE [@[name] EXCEPT !.floor = state.slots[name].created]]]

(* Once nothing runs, a slot that is read on lets go of all that came before. *)
Swept(state, call) ==
    LET rows   == {call.rows[i] : i \in DOMAIN call.rows}
        isCalm == state.blocks = <<>> /\ (\A xact \in state.ended : ~IsPrepared(xact)) /\ \A row \in rows : ~row.active
        free   == {row.slot : row \in {row \in rows : ~row.active}}
        kept   == {what \in {"catalog rows", "WAL", "spill files", "snapshot files", "mapping files"} : isCalm /\ \E row \in rows : row[what]}
    IN  [state EXCEPT !.faults = {Flaw("a slot that has caught up still keeps old " \o what, FALSE, rows) : what \in kept},
                      !.slots = [name \in DOMAIN @ |-> IF name \in free THEN MovedTo(@[name], call.start) ELSE @[name]]]

(* A change takes a few times the room of its record, and each running transaction gets another's invalidations once. *)
FaultsOfWeight(call) ==
    {Flaw("the reorder buffer grows out of proportion to the WAL", [kB |-> 20 * call.rows[i].wal + 64], [kB |-> call.rows[i].held])
        : i \in {i \in DOMAIN call.rows : call.rows[i].held > 20 * call.rows[i].wal + 64}}

----------------------------------------------------------------------------
Taken(state, call) ==
    LET knows == "slot" \in DOMAIN call /\ call.slot \in DOMAIN state.slots
    IN  CASE "id" \in DOMAIN call -> [Written(state, call) EXCEPT !.calls = @ \cup {[op |-> call.op, id |-> call.id]}]
          [] call.op = "begin"    -> [state EXCEPT !.blocks = @ @@ (call.who :> <<{}>>)]
          [] call.op \in {"savepoint", "release", "rollback to", "commit", "prepare", "rollback"} /\ call.who \in DOMAIN state.blocks ->
                InBlock(state, call, state.blocks[call.who])
          [] call.op = "commit prepared"   -> Finished(state, call, "committed")
          [] call.op = "rollback prepared" -> Finished(state, call, "rolledBack")
          [] call.op = "mark"              -> [state EXCEPT !.marks = (call.who :> call.start) @@ @]
          [] call.op \in {"crash", "restart"} -> Stopped(state, call)
          [] call.op \in {"create", "create and export", "create and copy"} -> Created(state, call)
          [] call.op = "copy" /\ call.source \in DOMAIN state.slots ->
                [state EXCEPT !.slots = (call.slot :> [state.slots[call.source] EXCEPT !.twoPhase = FALSE]) @@ @]
          [] call.op = "drop"                 -> [state EXCEPT !.slots = Without(@, {call.slot})]
          [] call.op = "read" /\ knows        -> Read(state, call)
          [] call.op = "read a copy" /\ knows -> [state EXCEPT !.faults = FaultsOfCopy(state, call)]
          [] call.op = "advance" /\ knows     -> [state EXCEPT !.slots[call.slot] = MovedTo(@, state.marks[call.mark])]
          [] call.op = "follow" /\ knows ->
                [state EXCEPT !.streams = (call.who :> Following(state, call)) @@ @]
          [] call.op = "receive" /\ call.who \in DOMAIN state.streams -> Received(state, call)
          [] call.op = "disconnect" -> [state EXCEPT !.streams = Without(@, {call.who})]
          [] call.op = "sweep"      -> Swept(state, call)
          [] call.op = "weigh"      -> [state EXCEPT !.faults = FaultsOfWeight(call)]
          [] OTHER -> state

Refused(state, call) ==
    IF /\ call.op \in {"read", "advance"} /\ call.error = "no slot" /\ call.slot \in DOMAIN state.slots
       /\ call.start > state.slots[call.slot].ready /\ \A who \in DOMAIN state.streams : state.streams[who].slot # call.slot
    THEN [state EXCEPT !.faults = {Flaw("a free slot is missing or in use", call.slot, call.error)}] ELSE state

(* Only the first wrong call counts. *)
Faults(calls) ==
    FoldSeq(LAMBDA state, call : IF state.faults # {} THEN state ELSE IF Succeeded(call) THEN Taken(state, call) ELSE Refused(state, call),
            Start, calls).faults
=============================================================================
