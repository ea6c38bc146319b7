---------------------------- MODULE RelationFiles ---------------------------
(***************************************************************************)
(* Tables and their indexes get new files and lose old ones, in            *)
(* transactions with savepoints that commit, roll back, are prepared or    *)
(* are lost. Whatever the wal_level, the committed rows must be there      *)
(* after any recovery, by either kind of scan, and no other file may stay. *)
(*                                                                         *)
(* A table's rows are numbered from 1, so their count says what it holds.  *)
(***************************************************************************)
EXTENDS ServerPair

Tables == 1 .. 3

(* While one looks, the other may still have a dropped file open. *)
Lookers   == {"looker", "onlooker"}
OnStandby == {"standby_looker", "standby_onlooker"}

NoTable == [kind |-> "none", rows |-> 0, place |-> "pg_default", hasIndex |-> FALSE]

Start ==
    NewPair @@
    [tables |-> [t \in Tables |-> NoTable],
     \* The tables as the open transaction sees them, and before that at each of its savepoints.
     stack |-> <<>>,
     isPrepared |-> FALSE,
     usedTemporary |-> FALSE,
     \* A crash may have left files that nothing will remove, and a power loss may bring dropped ones back.
     mayLeak |-> FALSE, standbyMayLeak |-> FALSE,
     \* Nothing has been dropped since the last checkpoint.
     isSwept |-> TRUE]

IsIdle(s)  == s.stack = <<>>
Current(s) == IF IsIdle(s) THEN s.tables ELSE s.stack[1]

Other(value, pair) == CHOOSE other \in pair : other # value

-----------------------------------------------------------------------------
Statements ==
    {"create", "create as", "insert", "copy", "trim", "truncate", "drop", "cluster", "move", "move index",
     "set persistence", "add index", "reindex", "retype", "count in parallel", "vacuum", "vacuum full"}

(* The parameters with which a statement can run on the table. *)
Parameters(s, op, table) ==
    LET kinds == {"LOGGED", "UNLOGGED"}
        places == {"pg_default", "elsewhere"}
    IN  CASE op \in {"create", "create as"} ->
                Only(table.kind = "none",
                     {[persistence |-> each, place |-> place] : each \in {"", "UNLOGGED"}, place \in places})
          [] op \notin {"create", "create as"} /\ table.kind = "none" -> {}
          [] OTHER ->
                CASE op \in {"insert", "copy"} ->
                        {[first |-> table.rows + 1, last |-> table.rows + more] : more \in {3, 300, 1200}}
                  [] op = "trim" -> {[kept |-> kept] : kept \in {each \in {0, 2, 100} : each < table.rows}}
                  [] op = "move" -> {[place |-> Other(table.place, places)]}
                  \* Nothing else may sync its init fork: see docs/bug-reports/moved-init-fork.txt.
                  [] op = "move index" ->
                        {[place |-> place, then |-> IF table.kind = "UNLOGGED" THEN "CHECKPOINT" ELSE ""] :
                            place \in places}
                  [] op = "set persistence" -> {[persistence |-> Other(table.kind, kinds)]}
                  [] op = "add index" ->
                        Only(~table.hasIndex, {[method |-> method] : method \in {"btree", "hash", "brin"}})
                  [] op \in {"vacuum", "vacuum full"} -> Only(IsIdle(s), {<<>>})
                  [] OTHER -> {<<>>}

Moves(s, op) ==
    LET move   == Move("writer", op)
        isOpen == ~IsIdle(s) /\ ~s.isPrepared
    IN  CASE op \in Statements ->
                Only(~s.isPrepared,
                     UNION {{move @@ [t |-> t] @@ each : each \in Parameters(s, op, Current(s)[t])} : t \in Tables})
          [] op = "begin" ->
                Only(IsIdle(s), {move @@ [threshold |-> each] : each \in {"0", "64kB", "1GB"}})
          [] op \in {"commit", "rollback", "savepoint", "use temporary"} -> Only(isOpen, {move})
          [] op \in {"release", "rollback to"} -> Only(isOpen /\ Len(s.stack) > 1, {move})
          [] op = "prepare" -> Only(isOpen /\ ~s.usedTemporary, {move})
          [] op \in {"commit prepared", "rollback prepared"} -> Only(s.isPrepared, {move})
          [] op = "discard caches" -> Only(IsIdle(s), {move})
          [] op = "forgive" -> Only(IsIdle(s) /\ s.mayLeak, {Move("admin", op)})
          [] op = "look"    -> Only(IsIdle(s), {Move(who, op) : who \in Lookers})
          [] op = "look at standby" -> Only(IsIdle(s) /\ CanRead(s), {Move(who, op) : who \in OnStandby})
          [] OTHER -> PairMoves(s, op)

-----------------------------------------------------------------------------
Altered(table, move) ==
    LET op == move.op
    IN  CASE op \in {"create", "create as"} ->
                [NoTable EXCEPT !.kind = IF move.persistence = "" THEN "LOGGED" ELSE "UNLOGGED",
                                !.place = move.place, !.rows = IF op = "create" THEN 0 ELSE 200]
          [] op \in {"insert", "copy"} -> [table EXCEPT !.rows = move.last]
          [] op = "trim"            -> [table EXCEPT !.rows = move.kept]
          [] op = "truncate"        -> [table EXCEPT !.rows = 0]
          [] op = "drop"            -> NoTable
          [] op = "move"            -> [table EXCEPT !.place = move.place]
          [] op = "set persistence" -> [table EXCEPT !.kind = move.persistence]
          [] op = "add index"       -> [table EXCEPT !.hasIndex = TRUE]
          [] OTHER                  -> table

Ended(s) == [s EXCEPT !.stack = <<>>, !.isPrepared = FALSE, !.usedTemporary = FALSE]

Reset(tables) ==
    [t \in Tables |-> IF tables[t].kind = "UNLOGGED" THEN [tables[t] EXCEPT !.rows = 0] ELSE tables[t]]

(* A lost transaction's files stay. *)
Recovered(s, op) ==
    [s EXCEPT !.tables = Reset(@),
              !.stack = [i \in DOMAIN @ |-> Reset(@[i])],
              !.mayLeak = @ \/ op = "promote" \/ (~IsIdle(s) /\ ~s.isPrepared),
              !.standbyMayLeak = @ /\ op # "promote"]

Changed(s, move) ==
    LET op == move.op
    IN  CASE op \in Statements ->
                IF IsIdle(s) THEN [s EXCEPT !.tables[move.t] = Altered(@, move)]
                ELSE [s EXCEPT !.stack[1][move.t] = Altered(@, move)]
          [] op \in {"begin", "savepoint"} -> [s EXCEPT !.stack = <<Current(s)>> \o @]
          [] op = "release"       -> [s EXCEPT !.stack = <<@[1]>> \o Tail(Tail(@))]
          [] op = "rollback to"   -> [s EXCEPT !.stack = Tail(@)]
          [] op = "use temporary" -> [s EXCEPT !.usedTemporary = TRUE]
          [] op = "prepare"       -> [s EXCEPT !.isPrepared = TRUE]
          [] op \in {"commit", "commit prepared"}     -> [Ended(s) EXCEPT !.tables = Current(s)]
          [] op \in {"rollback", "rollback prepared"} -> Ended(s)
          [] op = "forgive"       -> [s EXCEPT !.mayLeak = FALSE]
          [] op \in Endings ->
                LET unsynced  == [s EXCEPT !.mayLeak = @ \/ op \in PowerLosses]
                    recovered == IF op \in Recoveries THEN Recovered(unsynced, op) ELSE unsynced
                IN  IF s.isPrepared THEN recovered ELSE Ended(recovered)
          [] op = "power loss of standby" -> [s EXCEPT !.standbyMayLeak = TRUE]
          [] OTHER -> s

After(s, move) ==
    [PairAfter(Changed(s, move), move, OnStandby) EXCEPT
        !.isSwept = move.op = "checkpoint" \/ (@ /\ move.who # "writer" /\ move.op \notin Endings)]

-----------------------------------------------------------------------------
(* A look gives -1 for a table that is not there, or is unlogged on a standby. *)
RowFaults(s, seen, readable) ==
    LET due == [t \in Tables |-> IF s.tables[t].kind \in readable THEN s.tables[t].rows ELSE -1]
    IN  Differs("a table has the wrong rows", due, seen.in_tables)
        \cup Differs("an index has the wrong rows", due, seen.in_indexes)
        \cup UnfreedSpace(seen) \cup Warnings(seen)

Strays(seen) == Differs("a dropped or rolled-back relation keeps its file", 0, seen.strays)

Wrong(s, call, calls) ==
    LET seen == call.rows[1]
    IN  CASE call.op = "look" ->
                RowFaults(s, seen, {"LOGGED", "UNLOGGED"})
                \cup Only(~s.mayLeak, Strays(seen))
                \cup Only(~s.mayLeak /\ s.isSwept, Differs("an emptied file outlasts a checkpoint", 0, seen.stubs))
          [] call.op = "look at standby" ->
                RowFaults(s, seen, {"LOGGED"}) \cup Only(~s.mayLeak /\ ~s.standbyMayLeak, Strays(seen))
          [] call.op = "count in parallel" ->
                Differs("a parallel worker sees the wrong rows", Current(s)[call.t].rows, seen.count)
          [] OTHER -> {}

Faults(calls) == Judged(Start, After, Wrong, calls)
=============================================================================
