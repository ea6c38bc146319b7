--------------------------- MODULE RandomBacklogs ---------------------------
(***************************************************************************)
(* Random schedules for traces/races/backlog.toml: three writers, and up   *)
(* to three slots that are made, read and dropped among them.              *)
(*                                                                         *)
(* They keep clear of the faults in docs/stock-faults.md.  No DDL runs     *)
(* while a slot is being created, nor after DDL of the same transaction was*)
(* rolled back.  No prepared transaction is rolled back while a slot is    *)
(* being created, nor if it had DDL in a subtransaction.  On 18, whose     *)
(* decoder may send a stray stream abort, a transaction that has had a     *)
(* subtransaction always commits.                                          *)
(***************************************************************************)
EXTENDS Chance

Writers == <<"writer1", "writer2", "writer3">>
Names   == <<"a", "b", "c">>

RowForms   == <<"insert", "insert", "share", "share", "toast", "update", "upsert", "upsert over", "lost upsert", "failed upsert",
                "copy rows", "route", "message">>
NoiseForms == <<"many rows", "many rows", "many subtransactions", "old values", "failed toast">>
EmptyForms == <<"xid", "xid", "lock a row", "lock a table", "unlogged", "sequence">>
DdlForms   == <<"add a column", "add a column", "rewrite", "cluster", "truncate", "passing table", "new type">>
QuietDdl   == <<"set an option", "long catalog row", "large object">>
LoneDdl    == <<"temporary table", "materialized view", "shared catalog", "vacuum", "vacuum", "rewrite a catalog", "rewrite a catalog">>
Catalogs   == <<"pg_class", "pg_class", "pg_rewrite", "pg_authid", "pg_type", "pg_attribute">>

(* A writer is "idle", "open" or "prepared".  An open one has `depth` savepoints. *)
Idle == [is |-> "idle", depth |-> 0, hasDdl |-> FALSE, hasSubDdl |-> FALSE, mayAlter |-> TRUE]

Step(who, op)    == [who |-> who, op |-> op]
Add(game, steps) == [game EXCEPT !.steps = @ \o steps]
Mark             == Step("late", "mark")
Snapshot(game)   == Step("admin", IF game.major >= 16 THEN "snapshot" ELSE "checkpoint")
DiceOf(die)      == Dice(die, <<"move", "who", "slot", "kind", "form", "flag", "memory", "streams">>)

Rolled(game, Then(_, _)) == Let(DiceOf(game.die), LAMBDA d : Let([game EXCEPT !.die = d.next], LAMBDA next : Then(next, d)))

(* Each step has its own id, of four digits. *)
Tagged(game, who, op) == Add(game, <<[id |-> 1000 + Len(game.steps)] @@ Step(who, op)>>)

----------------------------------------------------------------------------
OneStatement(game, who, d) ==
    LET writer  == game.writers[who]
        kind    == Pick(game.kinds, d.kind)
        altered == [game EXCEPT !.writers[who].hasDdl = writer.is = "open", !.writers[who].hasSubDdl = @ \/ writer.depth > 0]
    IN  CASE kind = "ddl" /\ writer.mayAlter /\ ~game.isCreating ->
                IF OneIn(4, d.flag) THEN Add(altered, <<Step(who, Pick(QuietDdl, d.form))>>) ELSE Tagged(altered, who, Pick(DdlForms, d.form))
          [] kind = "noise" -> Add(game, <<[period |-> Pick(<<1, 9>>, d.flag)] @@ Step(who, Pick(NoiseForms, d.form))>>)
          [] kind = "empty" -> Add(game, <<Step(who, IF writer.is = "open" THEN Pick(EmptyForms, d.form) ELSE "xid")>>)
          [] OTHER          -> Tagged(game, who, Pick(RowForms, d.form))

Statement(game, who, d) ==
    Let(OneStatement(game, who, d), LAMBDA next : IF OneIn(2, d.streams) THEN next ELSE Rolled(next, LAMBDA now, e : OneStatement(now, who, e)))

Begun(game, who, d) ==
    LET depth == Pick(<<0, 0, 1, 2>>, d.memory)
    IN  Statement([Add(game, <<Step(who, "begin")>> \o [i \in 1..depth |-> Step(who, "savepoint")])
                      EXCEPT !.writers[who] = [Idle EXCEPT !.is = "open", !.depth = depth]], who, d)

MustCommit(game, who) ==
    LET own == SelectSeq(game.steps, LAMBDA step : step.who = who)
    IN  /\ game.major = 18
        /\ \E i \in DOMAIN own : /\ own[i].op \in {"savepoint", "failed upsert", "failed toast", "many subtransactions"}
                                 /\ \A later \in (i + 1)..Len(own) : own[later].op # "begin"

(* The next stage of a transaction's end.  A mark flushes the record that a waiting creation then writes. *)
Ending(game, who, d) ==
    LET writer == game.writers[who]
        worst  == IF MustCommit(game, who) THEN "commit" ELSE "rollback"
        op == IF writer.is = "open" THEN Pick(<<"commit", "commit", "commit", "prepare", "prepare", worst>>, d.flag)
              ELSE IF OneIn(3, d.flag) /\ worst = "rollback" /\ ~writer.hasSubDdl /\ ~game.isCreating THEN "rollback prepared" ELSE "commit prepared"
    IN  IF writer.is = "idle" THEN game
        ELSE [Add(game, <<Step(who, op)>> \o IF game.isCreating THEN <<Mark>> ELSE <<>>)
                  EXCEPT !.writers[who] = IF op = "prepare" THEN [@ EXCEPT !.is = "prepared"] ELSE Idle]

Savepoint(game, who, d) ==
    LET writer == game.writers[who]
        op == IF writer.depth = 0 THEN "savepoint" ELSE Pick(<<"savepoint", "release", "rollback to", "rollback to">>, d.form)
    IN  [Add(game, <<Step(who, op)>>) EXCEPT !.writers[who].depth = IF op = "savepoint" THEN @ + 1 ELSE @ - 1,
                                             !.writers[who].mayAlter = @ /\ ~(op = "rollback to" /\ writer.hasSubDdl)]

Write(game, d) ==
    LET who == Pick(Writers, d.who)
        is  == game.writers[who].is
    IN  CASE is = "idle"     -> IF OneIn(4, d.slot) THEN Statement(game, who, d) ELSE Begun(game, who, d)
          [] is = "prepared" -> IF OneIn(2, d.slot) THEN Ending(game, who, d) ELSE Add(game, <<Snapshot(game)>>)
          [] OTHER           -> CASE d.slot % 7 < 2 -> Ending(game, who, d)
                                  [] d.slot % 7 = 2 -> Savepoint(game, who, d)
                                  [] OTHER          -> Statement(game, who, d)

AllEnded(game, d) == FoldSeq(LAMBDA next, who : Let(Ending(next, who, d), LAMBDA half : Ending(half, who, d)), game, Writers)

(* Each writer's DDL commits while the others have some open. *)
Relay(game, d) ==
    LET Leg(next, i) == LET who == Pick(Writers, i)
                        IN  Add(next, (IF i > 3 THEN <<Step(who, "commit")>> ELSE <<>>) \o
                                      IF i > 27 THEN <<>> ELSE <<Step(who, "begin"), Step(who, "set an option")>>)
    IN  Add(FoldRange(Leg, AllEnded(game, d), 1, 30), <<Mark, [slot |-> Pick(Listed(game.slots), d.slot)] @@ Step("reader", "weigh")>>)

----------------------------------------------------------------------------
Free(game)       == game.slots \ {game.followed}
Options(slot, d) == [slot |-> slot, memory |-> Pick(<<"64kB", "64kB", "64MB">>, d.memory), streams |-> OneIn(3, d.streams),
                     atOnce |-> OneIn(5, d.memory)]

Reading(slot, d) ==
    LET isShort == OneIn(4, d.kind)
    IN  [verb |-> Pick(<<"get", "get", "peek">>, d.form), lines |-> IF isShort THEN 3 ELSE 0, skips |-> OneIn(2, d.flag),
         mark |-> IF OneIn(7, d.move) THEN "early" ELSE "late", streams |-> ~isShort /\ OneIn(3, d.streams)] @@ Options(slot, d) @@ Step("reader", "read")

Read(game, d) ==
    LET slot == Pick(Listed(Free(game)), d.slot)
        step == CASE d.who % 10 < 6 -> Reading(slot, d)
                  [] d.who % 10 < 8 -> [twoPhase |-> game.major >= 15 /\ OneIn(2, d.flag)] @@ Options(slot, d) @@ Step("reader", "read a copy")
                  [] d.who % 10 = 8 /\ (OneIn(3, d.kind) \/ game.major < 15) -> [slot |-> slot] @@ Step("reader", "read rewrites")
                  [] d.who % 10 = 8 /\ ~OneIn(3, d.kind) /\ game.major >= 15 ->
                        [twoPhase |-> OneIn(2, d.flag)] @@ Options(slot, d) @@ Step("reader", "fail to read")
                  [] OTHER          -> [slot |-> slot, mark |-> Pick(<<"early", "late", "late">>, d.form)] @@ Step("reader", "advance")
    IN  IF Free(game) = {} THEN game ELSE Add(game, <<Mark, step>>)

(* The slot's restart point moves into whatever is running, and a new decoder starts there. *)
Chase(game, d) ==
    LET get == [verb |-> "get", lines |-> 0, mark |-> "late"] @@ Reading(Pick(Listed(Free(game)), d.slot), d)
    IN  IF Free(game) = {} THEN game ELSE Add(game, <<Snapshot(game), Mark, get, get>>)

Unfollowed(game) == IF game.followed = "" THEN game ELSE [Add(game, <<Step("sender", "disconnect")>>) EXCEPT !.followed = ""]

(* The client starts from a mark, which may be before or after the slot's position. *)
Stream(game, d) ==
    LET slot    == Pick(Listed(game.slots), d.slot)
        receive == <<Mark, [mark |-> Pick(<<"early", "late", "late">>, d.form)] @@ Step("sender", "receive")>>
    IN  CASE game.followed = "" ->
                [Add(game, <<[mark |-> Pick(<<"first", "first", "early">>, d.kind)] @@ Options(slot, d) @@ Step("sender", "follow")>>)
                    EXCEPT !.followed = slot]
          [] game.followed # "" /\ OneIn(3, d.kind) -> Unfollowed(Add(game, receive))
          [] OTHER -> Add(game, receive)

Chore(game, d) ==
    CASE d.kind % 8 < 3 /\ ~game.isCreating -> Add(game, <<[catalog |-> Pick(Catalogs, d.flag)] @@ Step("admin", Pick(LoneDdl, d.form))>>)
      [] d.kind % 8 = 3 -> Tagged(game, "admin", "replay")
      [] d.kind % 8 = 4 -> Add(game, <<[setting |-> OneIn(2, d.flag)] @@ Step("admin", Pick(<<"other records", "switch">>, d.form))>>)
      [] d.kind % 8 = 5 -> Add(game, <<Step("admin", "checkpoint")>>)
      [] OTHER          -> Add(game, <<Step("early", "mark")>>)

Stop(game, d) ==
    LET Saved(next, who) == IF next.writers[who].is = "open" /\ MustCommit(next, who) THEN Ending(next, who, d) ELSE next
    IN  [Add(FoldSeq(Saved, game, Writers), <<Mark, Step("admin", Pick(<<"crash", "crash", "restart">>, d.kind))>>)
            EXCEPT !.followed = "", !.writers = [who \in DOMAIN @ |-> IF @[who].is = "prepared" THEN @[who] ELSE Idle]]

Usual(game, d) ==
    CASE d.move % 20 < 12 \/ game.slots = {} -> Write(game, d)
      [] d.move % 20 < 14 -> Read(game, d)
      [] d.move % 20 < 16 -> Chase(game, d)
      [] d.move % 20 = 16 -> Add(game, <<Snapshot(game)>>)
      [] d.move % 20 = 17 -> Stream(game, d)
      [] OTHER            -> Chore(game, d)

----------------------------------------------------------------------------
Unused(game) == SelectSeq(Names, LAMBDA name : name \notin game.slots \cup game.coming)

WithRoom(game, d) ==
    LET slot == Pick(Listed(Free(game)), d.slot)
    IN  IF Unused(game) # <<>> \/ Free(game) = {} THEN game
        ELSE [Add(game, <<[slot |-> slot] @@ Step("reader", "drop")>>) EXCEPT !.slots = @ \ {slot}]

Creation(game, who, d) ==
    Let(WithRoom(game, d), LAMBDA roomy :
        LET op   == Pick(<<"create", "create", "create", "create and export", "create and copy">>, d.form)
            slot == Unused(roomy)[1]
        IN  [Add(roomy, <<[slot |-> slot, twoPhase |-> op = "create" /\ OneIn(2, d.flag)] @@ Step(who, op)>>)
                EXCEPT !.coming = @ \cup {slot}, !.isCreating = TRUE])

(* One or two slots are created while the others go on.  In the end nothing runs, so they are ready. *)
Creations(game, d) ==
    LET Some(next, turns) == FoldRange(LAMBDA now, i : Rolled(now, Usual), next, 1, turns)
        Second(next, e)   == IF OneIn(2, e.move) THEN Creation(next, "maker2", e) ELSE next
        Overlap(next, who) == Rolled(next, LAMBDA now, e :
                                  IF now.writers[who].is = "idle" THEN Begun(now, who, e)
                                  ELSE Let(Ending(now, who, e), LAMBDA ended : IF ended.writers[who].is = "idle" THEN Begun(ended, who, e) ELSE ended))
        Round(next) == FoldSeq(Overlap, Some(next, 2), Writers)
    IN  Let(Round(Rolled(Round(Creation(game, "maker1", d)), Second)), LAMBDA busy :
            [Add(Rolled(Some(busy, 3), AllEnded),
                 <<Mark, Step("reader", "await creations"), Step("maker1", "export again"), Step("maker1", "disconnect"),
                   Step("maker2", "disconnect"), Mark>>)
                EXCEPT !.slots = @ \cup busy.coming, !.coming = {}, !.isCreating = FALSE])

Copied(game, d) ==
    Let(WithRoom(game, d), LAMBDA roomy :
        [Add(roomy, <<[source |-> Pick(Listed(roomy.slots), d.who), slot |-> Unused(roomy)[1]] @@ Step("reader", "copy")>>)
            EXCEPT !.slots = @ \cup {Unused(roomy)[1]}])

Turn(game, d) ==
    CASE d.move % 97 < 3  -> Creations(game, d)
      [] d.move % 97 < 6  -> Copied(game, d)
      [] d.move % 97 < 8  -> Stop(game, d)
      [] OTHER            -> Usual(game, d)

(* Some schedules are mostly about one kind of statement. *)
Mixes == << <<"row", "row", "ddl", "noise", "empty">>, <<"row", "ddl", "ddl", "noise">>,
            <<"row", "empty", "empty", "ddl">>, <<"row", "noise", "noise", "ddl">> >>

Opening(major, d) ==
    [major |-> major, die |-> d.next, kinds |-> Pick(Mixes, d.kind), writers |-> [who \in {"writer1", "writer2", "writer3"} |-> Idle],
     slots |-> {"a"}, coming |-> {}, isCreating |-> FALSE, followed |-> "",
     steps |-> <<Step("first", "mark"), [slot |-> "a", twoPhase |-> OneIn(2, d.flag)] @@ Step("reader", "create"), Step("early", "mark"), Mark>>]

Closing(game, d) ==
    LET LastRead(next, slot) == Add(next, <<[verb |-> "peek", mark |-> "late", lines |-> 0, streams |-> FALSE] @@ Reading(slot, d)>>)
    IN  Let(Add(Unfollowed(AllEnded(game, d)), <<Mark>>), LAMBDA ended : Add(FoldSet(LastRead, ended, ended.slots), <<Step("reader", "sweep")>>))

Schedule(major, seed) ==
    Let(DiceOf(seed), LAMBDA d :
        LET opening == IF OneIn(4, d.move) THEN Relay(Opening(major, d), d) ELSE Opening(major, d)
        IN  Rolled(FoldRange(LAMBDA game, i : Rolled(game, Turn), opening, 1, 80), Closing).steps)
=============================================================================
