---------------------------- MODULE DatabaseFiles ---------------------------
(***************************************************************************)
(* Databases and a tablespace are created, moved and dropped, while other  *)
(* processes have their files open. Each database gets the same OID        *)
(* whenever it is created, so a file that stayed open would take the new   *)
(* one's writes. Redo may find that the directories have gone.             *)
(*                                                                         *)
(* The model also says who may drop a database that is in use, and who may *)
(* connect.                                                                *)
(***************************************************************************)
EXTENDS ServerPair

Databases == 1 .. 2
Guest(d)  == "guest" \o ToString(d)     \* In database 1 a superuser, and in 2 the clerk.
Visitors  == {"visitor1", "visitor2"}   \* Of one role, which may have one connection.
OnStandby == {"standby_looker", "standby_guest1", "standby_guest2"}

(* By the role that drops a database: those whose guests it may terminate. *)
MayEnd == [postgres |-> {1, 2}, clerk |-> {2}, signaller |-> {2}, landlord |-> {}]

NoDatabase == [place |-> "", rows |-> 0, guest |-> "away", isPrepared |-> FALSE]

Start ==
    NewPair @@
    [databases |-> [d \in Databases |-> NoDatabase],
     hasTablespace |-> FALSE, hasTable |-> FALSE,
     dropping |-> {},   \* A DROP DATABASE is waiting for the guest to leave.
     visitors |-> {},
     \* The standby may have to replay a move again: see docs/bug-reports/standby-database-move.txt.
     mayRedoMove |-> FALSE]

Existing(s) == {d \in Databases : s.databases[d].place # ""}
Unused(s)   == {d \in Existing(s) : s.databases[d].guest = "away" /\ ~s.databases[d].isPrepared}
With(s, guest) == {d \in Existing(s) : s.databases[d].guest = guest}
Places(s)   == {"pg_default"} \cup Only(s.hasTablespace, {"elsewhere"})

(* Redo of FILE_COPY copies the template as it is then, so only template0 is copied that way. *)
Sources(s) ==
    {[strategy |-> "FILE_COPY", template |-> "template0", source |-> 0],
     [strategy |-> "WAL_LOG", template |-> "template0", source |-> 0]}
    \cup {[strategy |-> "WAL_LOG", template |-> "d" \o ToString(d), source |-> d] : d \in Unused(s)}

Ordinary(s, op) ==
    LET By(who, these) == {Move(who, op) @@ [d |-> d] : d \in these}
        ByGuest(these) == {Move(Guest(d), op) @@ [d |-> d] : d \in these}
        reachable == With(s, "away") \cup With(s, "in")
        prepared  == {d \in Databases : s.databases[d].isPrepared}
    IN  CASE op = "create database" ->
                {move @@ source @@ [place |-> place] :
                    move \in By("admin", {d \in Databases \ Existing(s) : s.databases[d].guest = "away"}),
                    source \in Sources(s), place \in Places(s)}
          [] op \in {"write", "read"} -> ByGuest(reachable)
          [] op = "prepare" -> ByGuest(reachable \ prepared)
          [] op = "finish"  -> ByGuest(prepared)
          [] op = "leave"   -> ByGuest(With(s, "in"))
          [] op = "notice"  -> ByGuest({d \in Databases : s.databases[d].guest = "ended"})
          [] op = "drop database" -> By("admin", Unused(s))
          [] op = "drop and wait" -> By("dropper", With(s, "in") \ prepared)
          [] op = "drop by force" ->
                {move @@ [role |-> role] : move \in By("dropper", Existing(s)), role \in DOMAIN MayEnd}
          [] op = "move database" ->
                UNION {{move @@ [place |-> place] : place \in Places(s) \ {s.databases[move.d].place}} :
                          move \in Only(~s.isBackingUp, By("admin", Unused(s)))}
          [] op = "create tablespace" -> Only(~s.hasTablespace, {Move("admin", op)})
          [] op = "create table"      -> Only(s.hasTablespace /\ ~s.hasTable, {Move("admin", op)})
          [] op = "drop table"        -> Only(s.hasTable, {Move("admin", op)})
          [] op = "drop tablespace"   -> Only(s.hasTablespace, {Move("admin", op)})
          [] op = "visit"  -> {Move(who, op) : who \in Visitors \ s.visitors}
          [] op = "crowd"  -> Only(2 \in With(s, "in"), {Move("latecomer", op)})
          [] op = "depart" -> {Move(who, op) : who \in s.visitors}
          [] op \in {"evict", "look"} -> {Move("looker", op)}
          [] op = "look at standby"   -> Only(CanRead(s), {Move("standby_looker", op)})
          [] op = "read on standby"   ->
                Only(CanRead(s), {Move("standby_" \o Guest(d), op) @@ [d |-> d] : d \in Existing(s)})
          [] op \in StandbyStops \ {"restart standby"} -> Only(~s.mayRedoMove, PairMoves(s, op))
          [] OTHER -> PairMoves(s, op)

Moves(s, op) ==
    IF s.dropping = {} THEN Ordinary(s, op)
    ELSE LET d == CHOOSE each \in s.dropping : TRUE
         IN  IF s.databases[d].guest = "in" THEN Only(op = "leave", {Move(Guest(d), op) @@ [d |-> d]})
             ELSE Only(op = "await drop", {Move("dropper", op) @@ [d |-> d]})

-----------------------------------------------------------------------------
Refusal(s, move) ==
    CASE move.op = "drop by force" ->
            IF s.databases[move.d].isPrepared THEN "prepared"
            ELSE IF move.d \in With(s, "in") \ MayEnd[move.role] THEN "denied"
            ELSE ""
      [] move.op = "drop tablespace" ->
            IF s.hasTable \/ \E d \in Databases : s.databases[d].place = "elsewhere" THEN "not empty" ELSE ""
      [] move.op = "visit"  -> IF s.visitors = {} THEN "" ELSE "too many"
      [] move.op = "crowd"  -> "too many"
      [] move.op = "notice" -> "terminated"
      [] OTHER -> ""

Changed(s, move) ==
    LET op == move.op
        Entered == [s EXCEPT !.databases[move.d].guest = "in"]
    IN  CASE op = "create database" ->
                [s EXCEPT !.databases[move.d].place = move.place,
                          !.databases[move.d].rows = IF move.source = 0 THEN 0 ELSE s.databases[move.source].rows]
          [] op = "write"   -> [Entered EXCEPT !.databases[move.d].rows = @ + 30]
          [] op = "read"    -> Entered
          [] op \in {"prepare", "finish"} -> [Entered EXCEPT !.databases[move.d].isPrepared = op = "prepare"]
          [] op \in {"leave", "notice"}   -> [s EXCEPT !.databases[move.d].guest = "away"]
          [] op = "drop and wait" -> [s EXCEPT !.dropping = {move.d}]
          [] op \in {"drop database", "await drop", "drop by force"} ->
                [s EXCEPT !.dropping = {},
                          !.databases[move.d] = [NoDatabase EXCEPT !.guest = IF move.d \in With(s, "in") THEN "ended" ELSE @]]
          [] op = "move database" -> [s EXCEPT !.databases[move.d].place = move.place, !.mayRedoMove = TRUE]
          [] op = "restartpoint"  -> [s EXCEPT !.mayRedoMove = FALSE]
          [] op \in {"create tablespace", "drop tablespace"} -> [s EXCEPT !.hasTablespace = op = "create tablespace"]
          [] op \in {"create table", "drop table"} -> [s EXCEPT !.hasTable = op = "create table"]
          [] op = "visit"  -> [s EXCEPT !.visitors = {move.who}]
          [] op = "depart" -> [s EXCEPT !.visitors = {}]
          [] op \in Endings ->
                [s EXCEPT !.visitors = {},
                          !.databases = [d \in Databases |-> [@[d] EXCEPT !.guest = "away"]]]
          [] OTHER -> s

After(s, move) ==
    PairAfter(IF Refusal(s, move) \in {"", "terminated"} THEN Changed(s, move) ELSE s, move, OnStandby)

-----------------------------------------------------------------------------
Directories(s, seen) ==
    LET In(place) == {d \in Databases : s.databases[d].place = place}
    IN  Differs("the wrong databases have directories", <<In("pg_default"), In("elsewhere")>>,
                <<Members(seen.in_default), Members(seen.elsewhere)>>)
        \cup UnfreedSpace(seen) \cup Warnings(seen)

Wrong(s, call, calls) ==
    LET seen == call.rows[1]
    IN  CASE call.op \in {"read", "read on standby"} ->
                Differs("a database has the wrong rows", s.databases[call.d].rows, seen.count)
          [] call.op \in {"look", "look at standby"} -> Directories(s, seen)
          [] call.op = "leave" /\ s.dropping # {} ->
                Unless(~Before(Previous(calls, call, {"dropper"}), call), "a database is dropped under a session",
                       "a wait", "no wait")
          [] OTHER -> EndsWith(Refusal(s, call), call)

Faults(calls) == Judged(Start, After, Wrong, calls)
=============================================================================
