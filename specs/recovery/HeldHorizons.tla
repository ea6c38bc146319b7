---------------------------- MODULE HeldHorizons ----------------------------
(***************************************************************************)
(* What running transactions hold back. VACUUM must freeze each kind of    *)
(* table exactly as far as its horizon, and a concurrent index command     *)
(* must wait for just those who are in its way, also once they are         *)
(* prepared.                                                               *)
(*                                                                         *)
(* Time goes in ticks, each of which commits one xid. An xid or a horizon  *)
(* is given as the number of ticks before it.                              *)
(***************************************************************************)
EXTENDS ServerPair

Near    == {"holder1", "holder2", "holder3"}
Holders == Near \cup {"outsider"}   \* in another database
Never   == 1000

Idle == [role |-> "", xid |-> Never, xmin |-> Never, rows |-> 0, ticks |-> 0, isPrepared |-> FALSE]

Start ==
    NewPair @@
    [clock    |-> 0,
     holders  |-> [who \in Holders |-> Idle],
     slot     |-> Never,    \* a logical slot's catalog_xmin
     frozen   |-> [plain |-> 0, catalog |-> 0, user_catalog |-> 0, shared |-> 0],
     rows     |-> 0,
     gate     |-> "open",   \* A lock that stops a VACUUM, which must hold nothing back.
     isSweeping |-> FALSE,
     hasIndex |-> FALSE,
     isBuilding |-> FALSE,
     awaited  |-> {}]

Playing(s, roles) == {who \in Holders : s.holders[who].role \in roles}
Active(s)         == Holders \ Playing(s, {""})
Prepared(s)       == {who \in Holders : s.holders[who].isPrepared}
OldestXid(s)      == Least({s.clock} \cup {s.holders[who].xid : who \in Holders})

(* ComputeXidHorizons.  A session's temporary tables heed nobody else. *)
Horizons(s) ==
    LET Heeding(whos) == Least({s.clock} \cup UNION {{s.holders[who].xid, s.holders[who].xmin} : who \in whos})
        catalog == Least({Heeding(Near), s.slot})
    IN  [plain |-> Heeding(Near), catalog |-> catalog, user_catalog |-> catalog,
         shared |-> Least({Heeding(Holders), s.slot})]

Frozen(s) == [kind \in DOMAIN s.frozen |-> Greater(s.frozen[kind], Horizons(s)[kind])]

(* By the command: the roles in its database that it waits for. *)
WaitsFor == "create index" :> {"write", "take snapshot"} @@ "drop index" :> {"write", "read"}
            @@ "reindex" :> {"write", "take snapshot", "read"}

Awaited(s, op) == Playing(s, WaitsFor[op]) \cap Near

-----------------------------------------------------------------------------
WhileBuilding(s, op) ==
    LET live == Active(s) \ Prepared(s)
        \* Those for whom a command need not wait must outlast it.
        mayEnd == IF s.isBuilding THEN s.awaited ELSE Holders
    IN  CASE op = "write again" -> {Move(who, op) : who \in Playing(s, {"write"}) \cap live}
          [] op = "prepare"     -> {Move(who, op) : who \in Playing(s, {"write", "take xid"}) \cap live \cap Near}
          [] op = "commit"      -> {Move(who, op) : who \in live \cap mayEnd}
          [] op = "finish"      -> {Move("admin", op) @@ [gid |-> who] : who \in Prepared(s) \cap mayEnd}
          [] op = "tick"        -> {Move("admin", op)}
          [] op = "await index" -> Only(s.isBuilding /\ s.awaited = {}, {Move("builder", op)})
          [] OTHER              -> {}

Otherwise(s, op) ==
    CASE op \in {"take xid", "take snapshot"} -> {Move(who, op) : who \in Holders \ Active(s)}
      [] op \in {"write", "read"} -> {Move(who, op) : who \in Near \ Active(s)}
      [] op = "count in parallel" -> {Move(who, op) : who \in Playing(s, {"take snapshot"}) \cap Near}
      \* A new slot waits for every xid.
      [] op = "create slot" ->
            Only(s.slot = Never /\ Playing(s, {"write", "take xid"}) = {}, {Move("admin", op)})
      [] op = "drop slot" -> Only(s.slot # Never, {Move("admin", op)})
      [] op = "shut gate"    -> Only(s.gate = "open", {Move("gatekeeper", op)})
      [] op = "vacuum gated" -> Only(s.gate = "shut" /\ ~s.isSweeping, {Move("sweeper", op)})
      [] op = "open gate"    -> Only(s.gate # "open", {Move("gatekeeper", op)})
      [] op = "await vacuum" -> Only(s.gate = "open", {Move("sweeper", op)})
      [] op \in {"vacuum", "prune"} -> {Move("admin", op)}
      [] op = "look" -> Only(s.gate = "open" /\ ~s.isSweeping, {Move("admin", op)})
      [] op \in DOMAIN WaitsFor ->
            Only(s.hasIndex = (op # "create index"),
                 {Move("builder", op) @@ [patience |-> IF Awaited(s, op) = {} THEN "10s" ELSE "0"]})
      [] op \in Stops \cup {"checkpoint"} -> Only(s.gate = "open" /\ ~s.isSweeping, PairMoves(s, op))
      [] OTHER -> {}

Moves(s, op) == WhileBuilding(s, op) \cup Only(~s.isBuilding, Otherwise(s, op))

Ended(s, who) ==
    [s EXCEPT !.holders[who] = Idle, !.rows = @ + s.holders[who].rows, !.awaited = @ \ {who}]

After(s, move) ==
    LET op == move.op
        Holding(fields) == [s EXCEPT !.holders[move.who] = [role |-> op] @@ fields @@ Idle]
    IN  CASE op = "tick"          -> [s EXCEPT !.clock = @ + 1]
          [] op = "take xid"      -> Holding([xid |-> s.clock])
          [] op = "write"         -> Holding([xid |-> s.clock, rows |-> 1])
          [] op = "take snapshot" -> Holding([xmin |-> OldestXid(s), ticks |-> s.clock])
          [] op = "read"          -> Holding([rows |-> 0])
          [] op = "write again"   -> [s EXCEPT !.holders[move.who].rows = @ + 1]
          [] op = "prepare"       -> [s EXCEPT !.holders[move.who].isPrepared = TRUE]
          [] op = "commit"        -> Ended(s, move.who)
          [] op = "finish"        -> Ended(s, move.gid)
          [] op = "create slot"   -> [s EXCEPT !.slot = s.clock]
          [] op = "drop slot"     -> [s EXCEPT !.slot = Never]
          [] op = "vacuum"        -> [s EXCEPT !.frozen = Frozen(s)]
          [] op \in DOMAIN WaitsFor ->
                [s EXCEPT !.isBuilding = TRUE, !.awaited = Awaited(s, op), !.hasIndex = op # "drop index"]
          [] op = "shut gate"     -> [s EXCEPT !.gate = "shut"]
          [] op = "open gate"     -> [s EXCEPT !.gate = "open"]
          [] op \in {"vacuum gated", "await vacuum"} -> [s EXCEPT !.isSweeping = op = "vacuum gated"]
          [] op = "await index"   -> [s EXCEPT !.isBuilding = FALSE]
          [] op \in Stops ->
                [s EXCEPT !.holders = [who \in Holders |-> IF who \in Prepared(s) THEN @[who] ELSE Idle]]
          [] OTHER -> s

-----------------------------------------------------------------------------
HorizonFaults(s, seen) ==
    LET due == Frozen(s) @@ [temporary |-> s.clock]
        got == [kind \in DOMAIN due |-> seen[kind]]
    IN  Unless(\A kind \in DOMAIN due : got[kind] <= due[kind], "VACUUM passes a horizon", due, got)
        \cup Unless(\A kind \in DOMAIN due : got[kind] >= due[kind], "VACUUM is held back for nothing", due, got)

LookFaults(s, seen) ==
    Differs("a table has the wrong rows", s.rows, seen.in_table)
    \cup Differs("a concurrent index command leaves the wrong indexes", IF s.hasIndex THEN <<1>> ELSE <<>>, seen.valid)
    \cup Differs("an index lacks rows", s.rows, seen.in_index)
    \cup Differs("the wrong sessions show an xid",
                 Cardinality(Playing(s, {"write", "take xid"}) \ Prepared(s)), seen.with_xid)
    \cup Differs("the wrong sessions show an xmin", Cardinality(Playing(s, {"take snapshot"})), seen.with_xmin)
    \cup Warnings(seen)

Wrong(s, call, calls) ==
    CASE call.op = "vacuum" -> HorizonFaults(s, call.rows[1])
      [] call.op = "look"   -> LookFaults(s, call.rows[1])
      [] call.op = "prune"  -> Differs("pruning removes rows that its own transaction needs", 0, call.rows[1].lost)
      [] call.op = "count in parallel" ->
            Differs("a parallel worker has another snapshot", s.holders[call.who].ticks, call.rows[1].count)
      [] call.op \in {"commit", "finish"} /\ s.awaited # {} ->
            LET command == Previous(calls, call, {"builder"})
            IN  Unless(~Before(command, call), "a concurrent index command does not wait",
                       s.awaited, command.op \o " has ended")
      [] OTHER -> {}

Faults(calls) == Judged(Start, After, Wrong, calls)
=============================================================================
