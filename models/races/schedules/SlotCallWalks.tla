--------------------------- MODULE SlotCallWalks ----------------------------
(***************************************************************************)
(* Short schedules of whole calls on slots, which a review can disturb     *)
(* many times over.  They model nothing: a call may be refused.            *)
(***************************************************************************)
VARIABLES step,
          phase     \* of each writer's transaction

Clients == {"c1", "c2", "c3"}
Writers == {"w1", "w2"}
Works   == {"insert", "insert or skip", "toast", "spill", "savepoints", "ddl", "truncate", "message"}

TypeOK == phase \in [Writers -> {"idle", "open", "prepared"}]

Init == step = [who |-> "", op |-> "", to |-> "end"] /\ phase = [w \in Writers |-> "idle"]

Call(ops, slots) ==
    /\ \E who \in Clients, op \in ops, slot \in slots : step' = [who |-> who, op |-> op, to |-> "end", slot |-> slot]
    /\ UNCHANGED phase

Write(from, ops, to) ==
    \E who \in Writers, op \in ops :
        /\ phase[who] \in from /\ phase' = [phase EXCEPT ![who] = to]
        /\ step' = [who |-> who, op |-> op, to |-> "end"]

(* Slots come and go, and a checkpoint invalidates those that a switch has left behind. *)
Managing ==
    \/ Call({"create logical", "create physical", "create and fail", "create for a moment", "copy"}, {"a", "c"})
    \/ Call({"peek", "get", "advance"}, {"a", "c"})
    \/ Call({"peek", "get", "advance", "drop"}, {"a"})
    \/ Call({"switch", "log running xacts"}, {"a"})
    \/ Call({"switch", "checkpoint", "drop"}, {"c"})

(* No slot is made, since that would wait for the writers. *)
Decoding ==
    \/ Write({"idle", "open"}, Works, "open")
    \/ Write({"open"}, {"commit", "rollback"}, "idle")
    \/ Write({"open"}, {"prepare"}, "prepared")
    \/ Write({"prepared"}, {"commit prepared", "rollback prepared"}, "idle")
    \/ Call({"peek", "get", "stream", "publish", "advance", "log running xacts"}, {"a"})
=============================================================================
