-------------------------- MODULE RecoveryConflicts -------------------------
(***************************************************************************)
(* Replay against the sessions of a standby. An episode has a plan, which  *)
(* names a kind of conflict and the standby's time limits. Readers take    *)
(* hold of things, and the primary then logs a record of that kind. Replay *)
(* must end just the readers that are in its way, for the right reason,    *)
(* and go on. Without a limit it must wait for them and say so in the log, *)
(* unless one of them waits for replay in turn.                            *)
(*                                                                         *)
(* An episode has one cause, so nothing else that the primary does can be  *)
(* in a reader's way.                                                      *)
(***************************************************************************)
EXTENDS ServerPair

Readers   == {"reader1", "reader2", "guest"}    \* The guest is in another database.
Deadlocks == {"pin deadlock", "lock deadlock"}

(* By the kind of conflict: the operation that causes it, what a reader holds *)
(* to be in its way, and the conflict's name in the log.                      *)
Kinds ==
    LET Kind(cause, holding, name) == [cause |-> cause, holding |-> holding, name |-> name]
    IN  "lock"          :> Kind("take lock", "hold lock", "lock")
     @@ "snapshot"      :> Kind("remove rows", "hold snapshot", "snapshot")
     @@ "pin"           :> Kind("prune page", "hold pin", "buffer pin")
     @@ "tablespace"    :> Kind("drop tablespace", "hold file", "tablespace")
     @@ "database"      :> Kind("drop database", "hold snapshot", "database")
     @@ "pin deadlock"  :> Kind("prune page", "hold pin", "buffer pin")
     @@ "lock deadlock" :> Kind("take lock", "hold lock", "lock")

Causes   == {Kinds[kind].cause : kind \in DOMAIN Kinds}
Holdings == {"hold nothing", "hold lock", "hold snapshot", "hold pin", "hold file"}

Forever == -1
AnHour  == 3600000

NoEpisode ==
    [kind |-> "", delay |-> 0,
     holds    |-> [who \in Readers |-> ""],
     waiting  |-> {},       \* the readers in a statement that cannot end by itself
     isDeleted |-> FALSE,   \* The rows that will be removed are dead.
     late     |-> {},       \* the readers that came after that
     isCaused |-> FALSE,
     isLogged |-> FALSE,    \* The log has said that replay waits.
     victims  |-> {},
     isOver   |-> FALSE]    \* Replay has passed the cause.

Start ==
    NewPair @@ [episode |-> NoEpisode,
                has |-> {}]     \* of "garbage", "rows", "tablespace", "database" and "barrier"

Needs(kind) ==
    CASE kind = "pin" -> {"garbage"}
      [] kind = "snapshot" -> {"rows"}
      [] kind = "pin deadlock" -> {"garbage", "barrier"}
      [] kind = "lock deadlock" -> {"barrier"}
      [] kind \in {"tablespace", "database"} -> {kind}
      [] OTHER -> {}

Supplies == "litter" :> "garbage" @@ "add rows" :> "rows" @@ "create tablespace" :> "tablespace"
            @@ "create database" :> "database" @@ "raise barrier" :> "barrier"
UsedUp   == "prune page" :> "garbage" @@ "remove rows" :> "rows" @@ "drop tablespace" :> "tablespace"
            @@ "drop database" :> "database" @@ "lower barrier" :> "barrier"

Present(e) == {who \in Readers : e.holds[who] # ""}

(* A cursor and a running statement have snapshots.  Files that stay in a  *)
(* tablespace cost every transaction of the standby its life.              *)
InTheWay(e) ==
    LET Holding(these) == {who \in Readers : e.holds[who] \in these}
    IN  CASE e.kind = "snapshot" ->
                (Holding({"hold snapshot", "hold pin", "hold file"}) \cup e.waiting) \ ({"guest"} \cup e.late)
          [] e.kind = "tablespace" -> Only(Holding({"hold file"}) # {}, Present(e))
          [] e.kind = "database"   -> Present(e) \cap {"guest"}
          [] OTHER                 -> Holding({Kinds[e.kind].holding})

IsPatient(e) == e.delay \in {Forever, AnHour} /\ e.kind # "database"
IsBlocked(e) == e.isCaused /\ ~e.isOver /\ IsPatient(e) /\ InTheWay(e) \ e.waiting # {}

-----------------------------------------------------------------------------
Holds(s, op) ==
    LET e == s.episode
        free == Readers \ Present(e)
        whos == (free \ {"guest"})
                \cup Only(op = "hold snapshot" /\ "database" \in s.has, free \cap {"guest"})
        \* The end of a subtransaction would not let go of what its parent holds.
        nestings == IF e.kind \in Deadlocks THEN {""} ELSE {"", "SAVEPOINT inner_part"}
    IN  Only(/\ CanRead(s) /\ ~e.isCaused /\ Needs(e.kind) \subseteq s.has
             /\ op = "hold file" => "tablespace" \in s.has
             /\ (e.kind \in Deadlocks /\ op = Kinds[e.kind].holding) => InTheWay(e) = {},
             {Move(who, op) @@ [nesting |-> nesting] : who \in whos, nesting \in nestings})

InEpisode(s, op) ==
    LET e == s.episode
        idle == Present(e) \ e.waiting
    IN  CASE op \in Holdings -> Holds(s, op)
          [] op = "sleep" ->
                Only(~e.isCaused /\ ~IsPatient(e), {Move(who, op) : who \in InTheWay(e) \cap idle})
          [] op = "wait at barrier" ->
                Only(e.kind \in Deadlocks /\ ~e.isOver, {Move(who, op) : who \in InTheWay(e) \cap idle})
          [] op \in Causes ->
                Only(op = Kinds[e.kind].cause /\ ~e.isCaused /\ Needs(e.kind) \subseteq s.has,
                     {Move("admin", op)})
          [] op = "delete rows" ->
                Only(e.kind = "snapshot" /\ "rows" \in s.has /\ ~e.isDeleted, {Move("admin", op)})
          [] op = "await log" ->
                Only(IsBlocked(e), {Move("keeper", op) @@ [name |-> Kinds[e.kind].name]})
          [] op = "await title" -> Only(IsBlocked(e), {Move("keeper", op)})
          \* Before replay has passed, only one that is known to be waited for is sure to live.
          [] op = "let go" ->
                {Move(who, op) : who \in Only(e.isOver \/ (e.isLogged /\ e.kind \notin Deadlocks), idle)}
          [] op = "rouse"    -> Only(e.isOver /\ e.waiting # {}, {Move("keeper", op)})
          [] op = "wake"     -> Only(e.isOver, {Move(who, op) : who \in e.waiting})
          [] op = "read log" -> Only(e.isOver /\ Present(e) = {}, {Move("keeper", op)})
          [] op = "catch up" -> Only(~IsBlocked(e), PairMoves(s, op))
          [] op \in StandbyStops -> PairMoves(s, op)
          [] op \in DOMAIN Supplies ->
                Only(Supplies[op] \in Needs(e.kind) \ s.has /\ Present(e) = {} /\ ~e.isCaused,
                     {Move(IF op = "raise barrier" THEN "blocker" ELSE "admin", op)})
          [] OTHER -> {}

(* The limit on replay's delay falls before, at or after the check for a deadlock. *)
Plans(kind) ==
    {[kind |-> kind, delay |-> delay, deadlock |-> deadlock] :
        delay \in IF kind \in Deadlocks THEN {Forever, AnHour} ELSE {0, 10, 20, 60, Forever, AnHour},
        deadlock \in {1, 20}}

Moves(s, op) ==
    CASE s.episode.kind # "" -> InEpisode(s, op)
      [] s.episode.kind = "" /\ op = "plan" ->
            Only(CanRead(s), {Move("keeper", op) @@ plan : plan \in UNION {Plans(kind) : kind \in DOMAIN Kinds}})
      [] s.episode.kind = "" /\ op = "lower barrier" -> Only("barrier" \in s.has, {Move("blocker", op)})
      [] s.episode.kind = "" /\ op = "create database" -> Only("database" \notin s.has, {Move("admin", op)})
      [] OTHER -> Only(op \notin Endings, PairMoves(s, op))

-----------------------------------------------------------------------------
Next(e, move) ==
    LET op == move.op
    IN  CASE op = "plan"      -> [NoEpisode EXCEPT !.kind = move.kind, !.delay = move.delay]
          [] op \in Holdings  -> [e EXCEPT !.holds[move.who] = op, !.late = @ \cup Only(e.isDeleted, {move.who})]
          [] op = "delete rows" -> [e EXCEPT !.isDeleted = TRUE]
          [] op \in {"sleep", "wait at barrier"} -> [e EXCEPT !.waiting = @ \cup {move.who}]
          [] op \in Causes    -> [e EXCEPT !.isCaused = TRUE]
          [] op = "await log" -> [e EXCEPT !.isLogged = TRUE]
          [] op \in {"let go", "wake"} -> [e EXCEPT !.holds[move.who] = "", !.waiting = @ \ {move.who}]
          [] op = "catch up" /\ e.isCaused /\ ~e.isOver ->
                [e EXCEPT !.isOver = TRUE, !.victims = InTheWay(e)]
          [] op \in StandbyStops \cup {"read log"} -> NoEpisode
          [] OTHER -> e

After(s, move) ==
    [PairAfter(s, move, Readers) EXCEPT
        !.episode = Next(@, move),
        !.has = CASE move.op \in DOMAIN Supplies -> @ \cup {Supplies[move.op]}
                  [] move.op \in DOMAIN UsedUp   -> @ \ {UsedUp[move.op]}
                  [] OTHER                       -> @]

-----------------------------------------------------------------------------
Fate(e, call) ==
    IF call.who \in e.victims
    THEN Differs("a session in replay's way goes on", "conflict", call.error)
    ELSE Differs("replay ends a session that it should spare", "", call.error)

LogFaults(e, seen) ==
    Only(e.kind \notin Deadlocks,
         Differs("a conflict has the wrong reason", IF e.victims = {} THEN "" ELSE e.kind, seen.reason))
    \cup Differs("the log does not close each of replay's waits", seen.begun, seen.finished)
    \cup Only(e.isLogged, Unless(seen.begun > 0, "replay does not wait for a session", "a wait in the log", "none"))
    \cup Only(e.kind # "snapshot", Exceeds("the log tells of one wait twice", 1, seen.begun))
    \cup Differs("the startup process's title says that it still waits", FALSE, seen.is_waiting)
    \cup Warnings(seen)

Wrong(s, call, calls) ==
    CASE call.op = "let go"   -> Fate(s.episode, call)
      [] call.op = "wake"     -> Fate(s.episode, Previous(calls, call, {call.who}))
      [] call.op = "read log" -> LogFaults(s.episode, call.rows[1])
      [] OTHER                -> {}

Faults(calls) == Judged(Start, After, Wrong, calls)
=============================================================================
