---------------------------- MODULE PreparedCargo ---------------------------
(***************************************************************************)
(* What a prepared transaction carries through checkpoints, restartpoints, *)
(* crashes, base backups and promotions: rows, subtransactions, row locks  *)
(* and multixacts, table and advisory locks, created and dropped files,    *)
(* invalidations, its owner and a replication origin's progress. Ordinary  *)
(* transactions carry the same until they commit or are lost.              *)
(*                                                                         *)
(* There are three lanes. Each runs one transaction at a time, and has a   *)
(* table, a function and an origin of its own, so no statement ever waits. *)
(* Each transaction has a number, which is its gid and marks what it       *)
(* writes.                                                                 *)
(***************************************************************************)
EXTENDS ServerPair

Lanes      == 1 .. 3
SharedRows == 1 .. 2
Numbers    == 1 .. 60

Writer(lane) == "writer" \o ToString(lane)
OnStandby    == {"standby_looker", "standby_reader"}

(* A lane's table holds one number.  A look may give one of these instead. *)
Absent == 0
Locked == -1

(* The rows that a statement adds all have the tag 10 * number + digit. *)
Writes == "insert" :> [digit |-> 1, count |-> 1] @@ "use savepoints" :> [digit |-> 2, count |-> 3]
          @@ "overflow" :> [digit |-> 3, count |-> 70]

NoTransaction ==
    [state |-> "none", number |-> 0, did |-> {}, owner |-> "",
     table |-> Absent,      \* as the transaction sees it
     locksTable |-> FALSE, files |-> 0, lockedRows |-> {}, updatedRows |-> {}]

Start ==
    NewPair @@
    [lanes     |-> [lane \in Lanes |-> NoTransaction],
     used      |-> {},
     \* What is committed.
     tags      |-> {},
     count     |-> 0,
     dated     |-> 0,       \* how many of those rows have their origin's time
     tables    |-> [lane \in Lanes |-> 99],
     functions |-> [lane \in Lanes |-> 0],
     shared    |-> [row \in SharedRows |-> 0],
     progress  |-> [lane \in Lanes |-> 0],
     \* The tags that each open snapshot shows, by its reader.
     snapshots |-> <<>>,
     \* How many files may have been left behind.
     leaked    |-> 0,
     \* The lanes that lost a transaction in a crash.  No record ends its xid or its locks.
     haunted   |-> {},
     \* The lanes whose locks the last checkpoint did not log, and those whose locks the standby may
     \* therefore lack: see docs/bug-reports/standby-prepared-locks.txt.
     unlogged  |-> {},
     lacking   |-> {},
     \* The transactions at the last checkpoint, if it found a subxid cache overflowed, and those
     \* whose end a standby that has started there may be waiting for.
     unlisted  |-> {},
     awaited   |-> {},
     \* The move that waits for a synchronous standby, if one does.
     stalled   |-> <<>>,
     last      |-> ""]      \* operation

In(s, state) == {lane \in Lanes : s.lanes[lane].state = state}
Busy(s)      == Lanes \ In(s, "none")

-----------------------------------------------------------------------------
Cargo ==
    DOMAIN Writes \cup {"lock row", "update row", "lock table", "create table", "drop table",
                        "rewrite table", "replace function", "advisory lock"}

InLane(s, lane, who, op) == Move(who, op) @@ [lane |-> lane, n |-> s.lanes[lane].number]

CargoMoves(s, op, lane) ==
    LET mine    == s.lanes[lane]
        move    == InLane(s, lane, Writer(lane), op)
        updated == UNION {s.lanes[each].updatedRows : each \in Lanes}
    IN  CASE op = "lock row"     -> {move @@ [row |-> row] : row \in SharedRows \ mine.lockedRows}
          [] op = "update row"   -> {move @@ [row |-> row] : row \in SharedRows \ updated}
          [] op = "create table" -> Only(mine.table = Absent, {move})
          [] op \in {"lock table", "drop table", "rewrite table"} -> Only(mine.table # Absent, {move})
          [] OTHER               -> Only(op \notin mine.did, {move})

Preparations == {"prepare", "prepare with origin", "prepare with bare origin", "prepare and stall"}
Finishes     == {"finish", "finish with origin", "finish and stall"}
Refusals     == "finish as stranger" :> "denied" @@ "finish elsewhere" :> "other database"
                @@ "finish unknown" :> "unknown" @@ "prepare twice" :> "in use"
                @@ "prepare unfit" :> "unfit" @@ "prepare long name" :> "too long" @@ "finish too early" :> "busy"

(* GIDSIZE counts the final zero. *)
TooLong == FoldRange(LAMBDA name, i : name \o "x", "", 1, 200)

(* One serializable transaction at a time can have no conflict. *)
Levels(lane) == IF lane = 1 THEN {"READ COMMITTED", "SERIALIZABLE"} ELSE {"READ COMMITTED"}

(* While a statement waits for a synchronous standby, its transaction is  *)
(* busy.  If the wait is canceled, the statement has still taken effect.   *)
WhileStalled(s, op) ==
    LET stalled == s.stalled[1]
    IN  IF s.last = "interrupt" THEN Only(op = "go on", {Move(stalled.who, op)})
        ELSE Only(op = "finish too early", {Move("admin", op) @@ [n |-> stalled.n]})
             \cup Only(op \in {"checkpoint", "interrupt"}, {Move("admin", op)})

Unstalled(s, op) ==
    LET open     == In(s, "open")
        prepared == In(s, "prepared")
        Own(lane) == InLane(s, lane, Writer(lane), op)
    IN  CASE op = "begin" ->
                UNION {{Move(Writer(lane), op) @@ [lane |-> lane, n |-> n, level |-> level] :
                           n \in Numbers \ s.used, level \in Levels(lane)} : lane \in In(s, "none")}
          [] op \in Cargo -> UNION {CargoMoves(s, op, lane) : lane \in open}
          [] op \in {"commit", "rollback", "prepare unfit"} -> {Own(lane) : lane \in open}
          [] op = "prepare long name" -> {Own(lane) @@ [name |-> TooLong] : lane \in open}
          [] op \in Preparations ->
                {Own(lane) @@ [owner |-> owner] : lane \in open, owner \in {"postgres", "clerk"}}
          [] op = "prepare twice" ->
                {Own(lane) @@ [gid |-> s.lanes[other].number] : lane \in open, other \in prepared}
          [] op \in Finishes ->
                {InLane(s, lane, "finisher", op) @@ [how |-> how, owner |-> s.lanes[lane].owner] :
                    lane \in prepared, how \in {"COMMIT", "ROLLBACK"}}
          [] op = "finish as stranger" -> {InLane(s, lane, "finisher", op) : lane \in prepared}
          [] op = "finish elsewhere"   -> {InLane(s, lane, "outsider", op) : lane \in prepared}
          [] op = "finish unknown"     -> {Move("finisher", op)}
          [] op \in {"vacuum", "burn xids"} -> {Move("admin", op)}
          [] op = "wrap xids"          -> Only(s.last = "", {Move("admin", op)})
          [] op = "look"               -> {Move("looker", op)}
          [] op = "look at standby"    -> Only(CanRead(s), {Move("standby_looker", op)})
          [] op = "knock at standby"   -> Only(s.isCaughtUp /\ s.mayBeShut, {Move("standby_looker", op)})
          [] op = "take snapshot" ->
                {Move(who, op) : who \in ({"reader"} \cup Only(CanRead(s), {"standby_reader"}))
                                         \ DOMAIN s.snapshots}
          [] op = "read snapshot"      -> {Move(who, op) : who \in DOMAIN s.snapshots}
          [] OTHER                     -> PairMoves(s, op)

Moves(s, op) ==
    IF s.last = "wrap xids" THEN Only(op = "freeze", {Move("admin", op)})
    ELSE IF s.stalled = <<>> THEN Unstalled(s, op) ELSE WhileStalled(s, op)

-----------------------------------------------------------------------------
Carrying(s, move) ==
    LET op == move.op
        wasThere == s.tables[move.lane] # Absent
        changesTable == op \in {"create table", "drop table", "rewrite table"}
    IN  [s EXCEPT !.lanes[move.lane] =
            [@ EXCEPT !.did = @ \cup {op},
                      !.table = IF op = "drop table" THEN Absent ELSE IF changesTable THEN move.n ELSE @,
                      !.locksTable = @ \/ (wasThere /\ (changesTable \/ op = "lock table")),
                      !.files = IF op \in {"create table", "rewrite table"} THEN @ + 1 ELSE @,
                      !.lockedRows = IF op = "lock row" THEN @ \cup {move.row} ELSE @,
                      !.updatedRows = IF op = "update row" THEN @ \cup {move.row} ELSE @]]

Ended(s, lane) == [s EXCEPT !.lanes[lane] = NoTransaction, !.unlogged = @ \ {lane}, !.lacking = @ \ {lane}]

Committed(s, lane) ==
    LET mine   == s.lanes[lane]
        writes == mine.did \cap DOMAIN Writes
    IN  [Ended(s, lane) EXCEPT
            !.tags = @ \cup {10 * mine.number + Writes[op].digit : op \in writes},
            !.count = FoldSet(LAMBDA sum, op : sum + Writes[op].count, @, writes),
            !.tables[lane] = mine.table,
            !.functions[lane] = IF "replace function" \in mine.did THEN mine.number ELSE @,
            !.shared = [row \in SharedRows |-> IF row \in mine.updatedRows THEN mine.number ELSE @[row]]]

(* PREPARE moves the origin to 2 * number, and what finishes it one further. *)
(* A bare origin has been given no position, and stays where it is.          *)
Advanced(s, move) ==
    CASE move.op = "prepare with origin" -> [s EXCEPT !.progress[move.lane] = Greater(@, 2 * move.n)]
      [] move.op = "finish with origin"  -> [s EXCEPT !.progress[move.lane] = Greater(@, 2 * move.n + 1)]
      [] OTHER                           -> s

Files(s, lanes) == FoldSet(LAMBDA sum, lane : sum + s.lanes[lane].files, 0, lanes)

WithoutReaders(s, readers) ==
    [s EXCEPT !.snapshots = [who \in DOMAIN @ \ readers |-> @[who]]]

WithoutSessions(s, op) ==
    LET open == In(s, "open")
        lost == Only(op \in Recoveries, open)
    IN  [FoldSet(Ended, WithoutReaders(s, {"reader"}), open) EXCEPT
            !.leaked = @ + Files(s, lost),
            !.haunted = IF op = "promote" THEN {} ELSE @ \cup lost]

(* A standby forgets a lost transaction once no older one is running.  It  *)
(* opens at a checkpoint that lists all xids, that ends all sessions, or   *)
(* that comes after all the transactions which it could not list.          *)
Checkpointed(s, op) ==
    LET overflows == op \notin Stops /\ \E lane \in Lanes : "overflow" \in s.lanes[lane].did
        unlisted  == Only(overflows, {s.lanes[lane].number : lane \in Busy(s)})
    IN  [s EXCEPT !.haunted = Only(Busy(s) # {}, @),
                  !.unlisted = unlisted,
                  !.mayBeShut = @ /\ s.awaited \cap unlisted # {},
                  !.lacking = Only(op \in Stops, @),
                  !.unlogged = Only(op \in Stops, Busy(s))]

StandbyStarted(s) ==
    [WithoutReaders(s, {"standby_reader"}) EXCEPT
        !.mayBeShut = s.unlisted # {}, !.awaited = s.unlisted, !.lacking = s.unlogged]

(* Neither the emptying nor the removal of a dropped file is synced. *)
Unsynced(s, op) ==
    IF op \in PowerLosses \cup {"power loss of standby"} THEN [s EXCEPT !.leaked = 1000] ELSE s

Changed(s, move) ==
    LET op == move.op
    IN  CASE op = "begin" ->
                [s EXCEPT !.used = @ \cup {move.n},
                          !.lanes[move.lane] = [@ EXCEPT !.state = "open", !.number = move.n,
                                                         !.table = s.tables[move.lane]]]
          [] op \in Cargo -> Carrying(s, move)
          [] op = "commit" -> Committed(s, move.lane)
          [] op = "rollback" -> Ended(s, move.lane)
          \* A crash may lose the abort's record.
          [] op \in {"prepare twice", "prepare long name", "prepare unfit"} ->
                [Ended(s, move.lane) EXCEPT !.leaked = @ + Files(s, {move.lane}), !.haunted = @ \cup {move.lane}]
          [] op \in Preparations ->
                [Advanced(s, move) EXCEPT !.lanes[move.lane].state = "prepared",
                                          !.lanes[move.lane].owner = move.owner]
          [] op \in Finishes ->
                LET done == Committed(Advanced(s, move), move.lane)
                IN  IF move.how = "ROLLBACK" THEN Ended(Advanced(s, move), move.lane)
                    ELSE [done EXCEPT !.dated = IF op = "finish with origin" THEN @ + done.count - s.count ELSE @]
          [] op = "take snapshot" -> [s EXCEPT !.snapshots = move.who :> s.tags @@ @]
          [] op = "read snapshot" -> WithoutReaders(s, {move.who})
          [] op = "promote"       -> WithoutSessions(s, op)
          [] op \in Stops         -> Checkpointed(Unsynced(WithoutSessions(s, op), op), op)
          [] op \in Checkpoints \ Stops -> Checkpointed(s, op)
          [] op \in StandbyStops \cup {"end backup"} -> StandbyStarted(Unsynced(s, op))
          [] OTHER -> s

After(s, move) ==
    [PairAfter(Changed(s, move), move, OnStandby) EXCEPT
        !.stalled = IF move.op \in {"prepare and stall", "finish and stall"} THEN <<move>>
                    ELSE IF move.op = "go on" THEN <<>> ELSE @,
        !.last = move.op]

-----------------------------------------------------------------------------
Tables(s) == [lane \in Lanes |-> IF s.lanes[lane].locksTable THEN Locked ELSE s.tables[lane]]

OnEither(s, seen) ==
    Differs("the wrong transactions' rows are visible", s.tags, Members(seen.tags))
    \cup Differs("a transaction's rows are visible in part", s.count, seen.count)
    \cup Differs("an update is lost or comes too early", s.shared, seen.shared)
    \cup Differs("a session uses an outdated function", s.functions, seen.functions)
    \cup Differs("an origin has the wrong progress", s.progress, seen.progress)
    \cup Only(seen.times # <<>>, Differs("a commit has the wrong time", <<s.dated, s.count - s.dated>>, seen.times))
    \cup Exceeds("a two-phase file outlasts its transaction", Cardinality(In(s, "prepared")), seen.state_files)
    \cup Exceeds("a dropped or rolled-back table keeps its file", s.leaked + Files(s, Lanes), seen.strays)
    \cup Warnings(seen)

OnPrimary(s, seen) ==
    LET OwnedBy(owner) == {s.lanes[lane].number : lane \in {each \in Lanes : s.lanes[each].owner = owner}}
    IN  Differs("the wrong transactions are prepared", <<OwnedBy("postgres"), OwnedBy("clerk")>>,
                <<Members(seen.of_postgres), Members(seen.of_clerk)>>)
        \cup Differs("a table has the wrong lock or contents", Tables(s), seen.tables)
        \cup Differs("the wrong rows are locked",
                     UNION {s.lanes[lane].lockedRows \cup s.lanes[lane].updatedRows : lane \in Lanes},
                     Members(seen.locked_rows))
        \cup Differs("the wrong advisory locks are held",
                     {lane \in Lanes : "advisory lock" \in s.lanes[lane].did}, Members(seen.advisory))

OnTheStandby(s, seen) ==
    LET MayShow(lane) == {Tables(s)[lane]} \cup Only(lane \in s.haunted, {Locked})
                         \cup Only(lane \in s.lacking, {s.tables[lane]})
    IN  Unless(\A lane \in Lanes : seen.tables[lane] \in MayShow(lane),
               "a table has the wrong lock or contents on the standby", Tables(s), seen.tables)
        \cup Only(Busy(s) \cup s.haunted = {},
                  Differs("the standby takes an ended transaction for running", 0, seen.xmin_lag))

Wrong(s, call, calls) ==
    LET seen == call.rows[1]
    IN  CASE call.op \in DOMAIN Refusals -> EndsWith(Refusals[call.op], call)
          [] call.op = "interrupt" -> Differs("a statement does not wait for a synchronous standby", 1, seen.count)
          [] call.op = "look" -> OnEither(s, seen) \cup OnPrimary(s, seen)
          [] call.op \in {"look at standby", "knock at standby"} /\ Succeeded(call) ->
                OnEither(s, seen) \cup OnTheStandby(s, seen)
          [] call.op = "read snapshot" /\ (Succeeded(call) \/ call.who = "reader") ->
                IF ~Succeeded(call) THEN EndsWith("", call)
                ELSE Differs("a snapshot's rows change", s.snapshots[call.who], Members(seen.tags))
          [] OTHER -> {}

Faults(calls) == Judged(Start, After, Wrong, calls)
=============================================================================
