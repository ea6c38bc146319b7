---------------------------- MODULE LongRelations ---------------------------
(***************************************************************************)
(* A table of several segments, at wal_level = minimal. It is created with *)
(* sparse files that end just before a segment does, so its first rows     *)
(* cross into the next. It is then truncated, vacuumed or dropped.         *)
(*                                                                         *)
(* Redo would write those gigabytes if the files had gone, so no crash     *)
(* comes between their removal and the next checkpoint.                    *)
(***************************************************************************)
EXTENDS ServerPair

Start ==
    NewPair @@
    [segments |-> 0,    \* how many full ones it starts with; 0 if there is no table
     kind |-> "", rows |-> 0,
     phase |-> "none",  \* "new" in its first transaction, and then "committed"
     isCut |-> FALSE,
     isRedoCheap |-> TRUE]

Batch == 1200   \* rows, which take 40 pages

Moves(s, op) ==
    LET move == Move("writer", op)
    IN  CASE op = "create" ->
                Only(s.phase = "none",
                     {move @@ [segments |-> count, persistence |-> kind] :
                         count \in {1, 2, 4}, kind \in {"", "TEMP"}})
          [] op \in {"insert", "copy"} -> Only(s.phase # "none" /\ ~s.isCut, {move})
          [] op \in {"commit", "rollback", "truncate"} -> Only(s.phase = "new", {move})
          [] op = "vacuum" ->
                Only(s.phase = "committed" /\ s.segments = 1 /\ s.rows > 0 /\ ~s.isCut, {move})
          [] op = "drop" -> Only(s.phase = "committed", {move})
          [] op = "look" ->
                Only(s.phase # "new", {Move(IF s.kind = "TEMP" THEN "writer" ELSE "looker", op)})
          [] op = "checkpoint" -> PairMoves(s, op)
          [] op \in Stops ->
                Only(s.phase # "new" /\ s.kind # "TEMP" /\ s.isRedoCheap, PairMoves(s, op))
          [] OTHER -> {}

After(s, move) ==
    LET op == move.op
    IN  CASE op = "create" ->
                [s EXCEPT !.phase = "new", !.segments = move.segments, !.kind = move.persistence]
          [] op \in {"insert", "copy"}   -> [s EXCEPT !.rows = @ + Batch]
          [] op = "commit"               -> [s EXCEPT !.phase = "committed"]
          [] op = "truncate"             -> [s EXCEPT !.rows = 0, !.segments = 0]
          [] op = "vacuum"               -> [s EXCEPT !.rows = 1, !.isCut = TRUE, !.isRedoCheap = FALSE]
          [] op \in {"rollback", "drop"} -> [Start EXCEPT !.isRedoCheap = FALSE]
          [] op = "checkpoint"           -> [s EXCEPT !.isRedoCheap = TRUE]
          [] OTHER                       -> s

(* The number of its files that are not empty. *)
Filled(s) == IF s.rows > 0 /\ ~s.isCut THEN s.segments + 1 ELSE s.segments

Wrong(s, call, calls) ==
    LET seen == call.rows[1]
    IN  CASE call.op = "look" ->
                Differs("a table has the wrong rows", s.rows, seen.count)
                \cup Differs("a table has the wrong number of segments", Filled(s), seen.segments)
                \cup Differs("a dropped or rolled-back relation keeps its file", 0, seen.strays)
                \cup UnfreedSpace(seen) \cup Warnings(seen)
          [] call.op = "commit" /\ s.segments > 0 ->
                Exceeds("a commit logs a relation that is over wal_skip_threshold", 32768, seen.logged)
          [] OTHER -> {}

Faults(calls) == Judged(Start, After, Wrong, calls)
=============================================================================
