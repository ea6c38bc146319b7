--------------------------- MODULE RandomSlotLives ---------------------------
(***************************************************************************)
(* Random lives of slots, for traces/races/slot-life.toml.  A move is some *)
(* steps, with a look after each command.  The game follows SlotLife just  *)
(* to pick commands that mostly make sense: the contract judges any.       *)
(***************************************************************************)
EXTENDS Chance, SlotLife

(* The game has the `major` release, the two `servers`, their connected `users`, the sessions *)
(* that are `streaming`, the `deck` of moves to come, and the `steps` so far.                 *)
NewServer(major, isStandby) ==
    [major |-> major, isStandby |-> isStandby, level |-> "logical", capacity |-> 3, flushed |-> 1, redo |-> AtLeast(1), slots |-> <<>>]

Admin(on)  == IF on = "primary" THEN "admin" ELSE "standby_admin"
Client(on, die) == IF on = "primary" THEN Pick(<<"client1", "client2">>, die) ELSE "standby_client"
Sender(on, die) == IF on = "primary" THEN Pick(<<"sender1", "sender1", "sender2">>, die) ELSE "standby_sender"

Step(on, who, op) == [on |-> on, who |-> who, op |-> op]
Chore(on, op)     == Step(on, Admin(on), op)
Look(on)          == Chore(on, "look")
Mark(name)        == Step("primary", name, "mark")
CatchUp           == Chore("standby", "catch-up")
Add(game, steps)  == [game EXCEPT !.steps = @ \o steps]
Replayed(game)    == IF game.hasStandby THEN <<CatchUp>> ELSE <<>>
Marked(game, name) == Add(game, <<Mark(name)>> \o Replayed(game))

(* A new session has the new settings, and by then so has every other process. *)
Reloaded(on, step) == <<step, Chore(on, "disconnect"), Look(on)>>
Set(on, name, value) == Reloaded(on, [name |-> name, setting |-> value] @@ Chore(on, "set"))

(* `slot` is only for the game where the step is in a stream. *)
Send(game, step) ==
    LET call    == step @@ [position |-> Far, xid |-> 0, slot |-> ""]
        server  == game.servers[step.on]
    IN  [Add(game, <<step>>) EXCEPT !.servers[step.on].slots = TLCEval(SlotsAfter(server, call, OutcomeOf(server, call))),
                                    !.users[step.on] = IF step.op = "disconnect" THEN @ \ {step.who} ELSE @ \cup {step.who}]

Unfollowed(game, on, who) ==
    IF who \notin DOMAIN game.streaming THEN game
    ELSE Let(Send(game, [slot |-> game.streaming[who].slot] @@ Step(on, who, "unfollow")), LAMBDA sent :
            [Add(sent, <<Look(on)>>) EXCEPT !.streaming = Without(@, {who})])

(* Before 19, a slot's statistics outlive it if a session still holds those of an earlier one: see docs/stock-faults.md. *)
Forgetting(game, step) ==
    LET holders == game.users[step.on] \ (DOMAIN game.streaming \cup {step.who})
    IN  IF game.major \notin 15..18 \/ {"plugin", "source"} \cap DOMAIN step = {} THEN game
        ELSE Add(game, [i \in 1..Cardinality(holders) |-> Step(step.on, Listed(holders)[i], "forget statistics")])

(* A walsender that has ended a stream cannot decode: see docs/bug-reports/second-stream.txt. *)
ReadyFor(game, step) ==
    Let(Let(Unfollowed(game, step.on, step.who), LAMBDA idle : Forgetting(idle, step)), LAMBDA free :
        IF step.op \notin {"follow changes", "CREATE LOGICAL", "CREATE WITH OPTIONS"} \/ step.who \notin game.hasStreamed THEN free
        ELSE [Add(Send(free, Step(step.on, step.who, "disconnect")), <<Look(step.on)>>) EXCEPT !.hasStreamed = @ \ {step.who}])

(* A standby's new logical slot waits for a running-xacts record of the primary. *)
Command(game, step) ==
    LET awaited == IF step.on = "standby" /\ "plugin" \in DOMAIN step THEN <<Chore("primary", "log a snapshot"), CatchUp>> ELSE <<>>
    IN  Let(ReadyFor(game, step), LAMBDA free : Add(Send(free, step), awaited \o <<Look(step.on)>>))

Ended(game, on, who, how) ==
    IF how = "fail" THEN Command(game, Step(on, who, "fail"))
    ELSE LET signal == IF how = "terminate" THEN <<[target |-> who] @@ Chore(on, "terminate")>> ELSE <<>>
         IN  [Add(Send(Add(game, signal), Step(on, who, "disconnect")), <<Look(on)>>)
                 EXCEPT !.streaming = Without(@, {who})]

----------------------------------------------------------------------------
(* Mostly a slot that suits the command. *)
AllNames(on) == IF on = "primary" THEN <<"a", "b", "c", "d">> ELSE <<"x", "y">>

Existing(game, on, Suits(_), d) ==
    LET slots  == game.servers[on].slots
        all    == DOMAIN slots \ {"standby"}
        suited == {name \in all : Suits(slots[name]) /\ slots[name].owner = "" /\ slots[name].invalid = ""}
    IN  IF suited # {} /\ ~OneIn(4, d.odd) THEN Pick(Listed(suited), d.slot)
        ELSE IF all # {} /\ ~OneIn(5, d.odder) THEN Pick(Listed(all), d.slot) ELSE Pick(AllNames(on), d.slot)

Unused(game, on, d) ==
    LET free == SelectSeq(AllNames(on), LAMBDA name : name \notin DOMAIN game.servers[on].slots)
    IN  Pick(IF free = <<>> \/ OneIn(12, d.odd) THEN AllNames(on) ELSE free, d.name)

IsAny(slot)      == TRUE
IsLogical(slot)  == slot.logical
IsPhysical(slot) == ~slot.logical

New(game, on, d) == [slot |-> Unused(game, on, d), lifetime |-> Pick(<<"", "", "TEMPORARY">>, d.lifetime), database |-> "postgres"]

NewLogical(game, on, d) ==
    LET common == New(game, on, d) @@ [plugin |-> "test_decoding", twoPhase |-> FALSE, failover |-> FALSE]
    IN  CASE OneIn(9, d.form) /\ game.major >= 17 ->
                [failover |-> OneIn(2, d.kind), twoPhase |-> OneIn(2, d.flag)] @@ common @@ Step(on, Sender(on, d.who), "CREATE WITH OPTIONS")
          [] OneIn(3, d.form) -> [snapshot |-> Pick(<<"EXPORT_SNAPSHOT", "NOEXPORT_SNAPSHOT">>, d.flag)]
                                     @@ common @@ Step(on, Sender(on, d.who), "CREATE LOGICAL")
          [] ~OneIn(3, d.form) /\ OneIn(2, d.form) /\ game.major >= 17 ->
                [failover |-> TRUE, twoPhase |-> OneIn(2, d.flag)] @@ common @@ Step(on, Client(on, d.who), "create for failover")
          [] OTHER -> [twoPhase |-> OneIn(2, d.flag)] @@ common @@ Step(on, Client(on, d.who), "create logical")

NewPhysical(game, on, d) ==
    New(game, on, d) @@ [reservation |-> Pick(<<"RESERVE_WAL", "RESERVE_WAL", "">>, d.flag)] @@
    IF OneIn(2, d.form) THEN Step(on, Sender(on, d.who), "CREATE PHYSICAL") ELSE Step(on, Client(on, d.who), "create physical")

Botched(game, on, d) ==
    LET plain == [plugin |-> "test_decoding", twoPhase |-> FALSE, failover |-> FALSE] @@ New(game, on, d)
                     @@ Step(on, Client(on, d.who), "create logical")
    IN  Pick(<<[plugin |-> "no_plugin"] @@ NewLogical(game, on, d), [slot |-> Pick(<<"", "no-name">>, d.flag)] @@ plain,
               [op |-> IF on = "primary" THEN "create after a write" ELSE "create logical"] @@ plain>>, d.kind)

Copy(game, on, d) ==
    LET source == Existing(game, on, Reserves, d)
        slots  == game.servers[on].slots
        isLogical == (source \in DOMAIN slots /\ slots[source].logical) # OneIn(8, d.kind)
    IN  [source |-> source, kind |-> IF isLogical THEN "logical" ELSE "physical"] @@ New(game, on, d) @@ Step(on, Client(on, d.who), "copy")

Drop(game, on, d) ==
    [slot |-> Existing(game, on, IsAny, d)] @@
    IF OneIn(3, d.form) THEN Step(on, Sender(on, d.who), "DROP") ELSE Step(on, Client(on, d.who), "drop")

Alter(game, on, d) ==
    [slot |-> Existing(game, on, IsLogical, d), value |-> OneIn(2, d.flag),
     flag |-> IF game.major >= 18 /\ OneIn(2, d.form) THEN "two_phase" ELSE "failover"] @@ Step(on, Sender(on, d.who), "ALTER")

Cancel(on, who) == [target |-> who] @@ Chore(on, "cancel")

(* Another session may have the slot, and then the command waits. *)
Altered(game, step) ==
    Let(ReadyFor(game, step), LAMBDA free : Add(Send(free, step), <<Cancel(step.on, step.who), Look(step.on)>>))

Decode(on, slot, d) ==
    [slot |-> slot, verb |-> Pick(<<"get", "get", "peek">>, d.form), database |-> "postgres", mark |-> Pick(<<"late", "late", "early">>, d.kind),
     option |-> IF OneIn(8, d.flag) THEN "no-option" ELSE "include-xids"] @@ Step(on, Client(on, d.who), "decode")

(* A primary's flushed WAL may end in half a record, for the rest of which a decoder would wait. *)
Advance(game, on, d) ==
    LET slot == Existing(game, on, Reserves, d)
        mayEnd == on = "standby" \/ slot \in DOMAIN Only(game.servers[on].slots, IsPhysical)
    IN  IF mayEnd /\ OneIn(2, d.form) THEN [slot |-> slot] @@ Step(on, Client(on, d.who), "advance to the end")
        ELSE [slot |-> slot, mark |-> Pick(<<"early", "late", "late">>, d.flag)] @@ Step(on, Client(on, d.who), "advance")

----------------------------------------------------------------------------
(* Streams.  A physical client keeps to WAL that the server is sure to have. *)

Follow(game, on, who, slot, op, mark) ==
    Let(Command(game, [slot |-> slot, mark |-> mark, database |-> "postgres"] @@ Step(on, who, op)), LAMBDA begun :
        [begun EXCEPT !.streaming = (who :> [slot |-> slot, op |-> op]) @@ @, !.hasStreamed = @ \cup {who}])

Reply(on, who, op, mark) == <<[mark |-> mark] @@ Step(on, who, op), Look(on)>>
Perhaps(die, steps) == IF OneIn(2, die) THEN steps ELSE <<>>
Mostly(die, steps)  == IF OneIn(4, die) THEN <<>> ELSE steps

(* The client confirms a position, and then mostly an earlier one. *)
Streamed(game, on, d, isLogical) ==
    LET who   == Sender(on, d.who)
        slot  == IF isLogical THEN Existing(game, on, IsLogical, d) ELSE Existing(game, on, IsPhysical, d)
        saved == <<Chore(on, "checkpoint"), Look(on)>>
        start == Follow(Marked(game, "early"), on, who, slot, IF isLogical THEN "follow changes" ELSE "follow WAL",
                        IF isLogical /\ OneIn(2, d.flag) THEN "late" ELSE "early")
        feedback == IF isLogical THEN <<>>
                    ELSE Perhaps(d.flag, Reply(on, who, "feedback", "late")) \o Perhaps(d.name, Reply(on, who, "feedback", "early"))
                         \o IF OneIn(4, d.lifetime) THEN <<Step(on, who, "end feedback"), Look(on)>> ELSE <<>>
    IN  Let(start, LAMBDA begun :
            Add(Marked(Add(begun, <<Chore("primary", "write")>>), "late"),
                Reply(on, who, "confirm", "late") \o feedback \o
                Mostly(d.form, Mostly(d.kind, saved) \o Reply(on, who, "confirm", "early") \o Mostly(d.kind, saved))))

(* One session waits to drop the slot that another streams. *)
AwaitedDrop(game, d) ==
    LET slot == Existing(game, "primary", IsLogical, d)
        free == Unfollowed(game, "primary", "sender2")
    IN  Let(Follow(free, "primary", "sender1", slot, "follow changes", "late"), LAMBDA begun :
        Let(Unfollowed(Add(begun, <<[slot |-> slot] @@ Step("primary", "sender2", "DROP WAIT")>>), "primary", "sender1"), LAMBDA ended :
            [Add(ended, <<Cancel("primary", "sender2"), Look("primary")>>)
                EXCEPT !.servers.primary.slots = Without(@, {slot})]))

----------------------------------------------------------------------------
(* A creation waits for a transaction, while another session has a go at it or at a slot of its own. *)
Overlapped(game, d, e) ==
    LET creation == [who |-> IF OneIn(3, d.form) THEN "sender2" ELSE "client2"] @@ NewLogical(game, "primary", d)
        slot     == [slot |-> creation.slot]
        other    == [who |-> "client1"] @@
                    Pick(<<[op |-> "create physical"] @@ NewPhysical(game, "primary", [e EXCEPT !.odd = 0]),
                           [source |-> creation.slot, kind |-> "logical"] @@ Copy(game, "primary", e),
                           slot @@ Step("primary", "client1", "drop"), slot @@ Advance(game, "primary", e),
                           Decode("primary", Existing(game, "primary", IsLogical, e), e)>>, d.kind)
        ending   == Pick(<<"rollback", "rollback", "cancel", "terminate">>, e.kind)
        signal   == IF ending = "rollback" THEN <<>> ELSE <<[target |-> creation.who] @@ Chore("primary", ending)>>
        ready    == Add(ReadyFor(game, creation), <<Step("primary", "holder", "hold")>>)
    IN  Let(IF ending = "rollback" THEN Send(ready, creation) ELSE Add(ready, <<creation>>), LAMBDA begun :
            Add(Command(Add(begun, <<Mark("late"), Look("primary")>>), other),
                Perhaps(e.lifetime, <<Chore("primary", "checkpoint")>>) \o signal \o <<Step("primary", "holder", "rollback"), Mark("late")>>
                \o (IF ending = "terminate" THEN <<Step("primary", creation.who, "disconnect")>> ELSE <<>>) \o <<Look("primary")>>))

Stop(on, op) ==
    [level    |-> CASE op = "restart as replica" -> "replica" [] op = "restart as minimal" -> "minimal" [] OTHER -> "logical",
     capacity |-> CASE op = "restart with one slot" -> 1 [] op = "restart without slots" -> 0 [] OTHER -> 3,
     isHot    |-> op # "restart without hot standby"] @@ Chore(on, op)

Stopped(game, on, op) ==
    [Add(game, <<Stop(on, op), Look(on)>>)
        EXCEPT !.servers[on].slots = TLCEval(Lasting(game.servers[on])), !.users[on] = {},
               !.streaming = [who \in {who \in DOMAIN @ : (who = "standby_sender") # (on = "standby")} |-> @[who]]]

(* A failover slot waits for a slot that may be behind, missing or of the wrong kind, until the setting is cleared. *)
HeldBack(game, d, e) ==
    LET slot    == Existing(game, "primary", IsLogical, d)
        awaited == Existing(game, "primary", IsPhysical, e)
        altered == Altered(game, [slot |-> slot, flag |-> "failover", value |-> TRUE] @@ Step("primary", "sender1", "ALTER"))
        set     == Add(altered, <<Mark("late")>> \o Set("primary", "synchronized_standby_slots", awaited))
    IN  Add(IF OneIn(3, e.kind) THEN Stopped(set, "primary", "restart") ELSE set,
            <<[slot |-> slot, mark |-> "late"] @@ Step("primary", "client2", "decode after the standbys"), Look("primary")>> \o
            Perhaps(e.form, <<[slot |-> awaited, mark |-> "late"] @@ Step("primary", "client1", "advance"), Look("primary")>>) \o
            Set("primary", "synchronized_standby_slots", ""))

(* A server that refuses to start takes no steps until the next restart. *)
Reconfigured(game, on, d) ==
    LET op == IF on = "standby" THEN "restart without hot standby"
              ELSE Pick(<<"restart as replica", "restart as replica", "restart as minimal", "restart with one slot", "restart without slots">>, d.kind)
        tries == <<[who |-> "client1", op |-> "create logical", failover |-> FALSE] @@ NewLogical(game, on, d), Look(on),
                   [who |-> "client2", op |-> "create physical", lifetime |-> "TEMPORARY"] @@ NewPhysical(game, on, d), Look(on)>>
    IN  Stopped(Add(Stopped(game, on, op), IF on = "primary" THEN tries ELSE <<>>), on, "restart")

(* The primary can lower its wal_level only without logical slots. *)
Lowered(game) ==
    LET slots   == game.servers.primary.slots
        Dropped(next, name) == Command(next, [slot |-> name] @@ Step("primary", "client1", "drop"))
    IN  Let(FoldSet(Dropped, Stopped(game, "primary", "restart"), {name \in DOMAIN slots : slots[name].logical}), LAMBDA bare :
            Add(Stopped(Stopped(Add(bare, <<CatchUp, Look("standby")>>), "primary", "restart as replica"), "primary", "restart"),
                <<CatchUp, Look("standby")>>))

----------------------------------------------------------------------------
(* Invalidation. *)

Invalid(game, on, Is(_)) ==
    [game EXCEPT !.servers[on].slots = TLCEval(Each(@, LAMBDA slot : IF Is(slot) THEN [slot EXCEPT !.invalid = "perhaps"] ELSE slot))]

(* The standby's own slot keeps up. *)
Switched(game) ==
    Add(Marked(Add(game, <<Chore("primary", "switch")>>), "late"),
        IF game.hasStandby THEN <<[mark |-> "late"] @@ Chore("primary", "await the standby's slot")>> ELSE <<>>)

Checkpointed(game, on) ==
    Add(game, <<Look("primary"), Chore("primary", "checkpoint"), Look("primary")>> \o
              IF on = "standby" THEN <<CatchUp, Look(on), Chore(on, "checkpoint"), Look(on)>> ELSE <<>>)

(* One slot may be moved on in time.  The limit then stays, or is lifted. *)
Limited(game, on, d) ==
    LET limited == Switched(Add(game, Reloaded(on, Chore(on, "limit"))))
        spared  == IF OneIn(2, d.kind) THEN Command(limited, Advance(limited, on, [d EXCEPT !.flag = 1])) ELSE limited
    IN  Add(Invalid(Checkpointed(spared, on), on, Reserves), Perhaps(d.lifetime, Set(on, "max_slot_wal_keep_size", "-1")))

TimedOut(game, on) ==
    Add(Invalid(Checkpointed(Add(game, Reloaded(on, Chore(on, "time out"))), on), on, Reserves), Set(on, "idle_replication_slot_timeout", "0"))

Vacuumed(game) ==
    Add(game, <<Chore("primary", "change a catalog"), Look("primary"), Chore("primary", "vacuum"), Look("primary")>> \o
              IF game.hasStandby THEN <<CatchUp, Look("standby")>> ELSE <<>>)

(* A slot in a second database, which is then dropped. *)
Visited(game, on, d) ==
    LET who      == IF on = "primary" THEN "visitor" ELSE "standby_visitor"
        creation == [who |-> who, op |-> "create logical", database |-> "other", failover |-> FALSE] @@ NewLogical(game, on, d)
        dropping == Chore("primary", "drop the database")
        visited  == Command(Add(game, <<Chore("primary", "create the database")>> \o Replayed(game) \o <<Look(on)>>), creation)
        foreign  == Command(Command(visited, Decode(on, creation.slot, d)), [slot |-> creation.slot] @@ Advance(game, on, d))
        left     == Ended(foreign, on, who, "disconnect")
    IN  CASE on = "standby" -> [Add(left, <<dropping, CatchUp, Look(on)>>)
                                   EXCEPT !.servers[on].slots = TLCEval(Only(@, LAMBDA slot : slot.database # "other"))]
          [] on = "primary" /\ creation.lifetime = "" -> Command(left, dropping)
          [] OTHER -> Command(Ended(Command(visited, dropping), on, who, "disconnect"), dropping)

(* `new` is a slot that must get a copy, or "". *)
Synced(game, new) ==
    LET copies == Each(Only(game.servers.primary.slots, LAMBDA slot : slot.failover), LAMBDA slot : [slot EXCEPT !.synced = TRUE, !.owner = ""])
        sync   == [slot |-> new, milliseconds |-> IF new = "" THEN 150 ELSE 20000] @@ Step("standby", "standby_client", "sync")
    IN  [Add(game, <<Look("primary"), CatchUp, Look("standby"), sync, Look("standby")>>)
            EXCEPT !.servers.standby.slots = TLCEval(copies @@ Only(@, LAMBDA slot : ~slot.synced))]

----------------------------------------------------------------------------
Weighted(weights) == FoldSet(LAMBDA all, choice : all \o [i \in 1..weights[choice] |-> choice], <<>>, DOMAIN weights)

(* A schedule plays one of these decks, shuffled, so it has every kind of move. *)
Common == [logical |-> 2, physical |-> 1, botch |-> 1, copy |-> 1, drop |-> 1, alter |-> 1, decode |-> 1, advance |-> 1, changes |-> 1,
           wal |-> 1, end |-> 1, switch |-> 1, vacuum |-> 2, limit |-> 1, restart |-> 1, crash |-> 1, reconfigure |-> 1, visit |-> 1]
Alone  == Weighted([overlap |-> 2, await |-> 1, holdBack |-> 1, debris |-> 1, copy |-> 2, end |-> 2, advance |-> 2, wal |-> 2] @@ Common)
Paired == Weighted([sync |-> 4, lower |-> 1, feedback |-> 1] @@ Common)

DiceOf(die) == Dice(die, <<"move", "on", "who", "slot", "name", "odd", "odder", "form", "flag", "kind", "lifetime">>)

WithRoom(game, on, d) ==
    LET slots == game.servers[on].slots
        free  == DOMAIN Only(slots, LAMBDA slot : slot.owner = "" /\ ~slot.synced) \ {"standby"}
        spent == {name \in free : slots[name].invalid # ""}
        isFull == Cardinality(DOMAIN slots) >= 3 \/ Members(AllNames(on)) \subseteq DOMAIN slots
    IN  IF ~isFull \/ free = {} \/ OneIn(8, d.odder) THEN game
        ELSE Command(game, [slot |-> Pick(Listed(IF spent = {} THEN free ELSE spent), d.slot)] @@ Step(on, Client(on, d.who), "drop"))

WithSlot(game, on, isLogical, d) ==
    IF DOMAIN Only(game.servers[on].slots, LAMBDA slot : slot.logical = isLogical /\ slot.owner = "" /\ slot.invalid = "" /\ ~slot.synced)
           \subseteq {"standby"}
    THEN Let(WithRoom(game, on, d), LAMBDA roomy :
             Command(roomy, [lifetime |-> ""] @@ IF isLogical THEN NewLogical(roomy, on, [d EXCEPT !.form = 1]) ELSE NewPhysical(roomy, on, d)))
    ELSE game

(* What a move needs, so that it is mostly not refused. *)
Prepared(game, move, on, d) ==
    CASE move \in {"logical", "physical", "copy", "overlap", "visit"} -> WithRoom(game, on, d)
      [] move = "wal" -> WithSlot(game, on, FALSE, d)
      [] move \in {"decode", "changes", "alter", "await", "holdBack", "lower"} -> WithSlot(game, on, TRUE, d)
      [] move \in {"limit", "vacuum", "reconfigure"} /\ ~OneIn(4, d.move) -> WithSlot(game, on, TRUE, d)
      [] OTHER -> game

Moved(game, move, on, d, e) ==
    CASE move = "logical"  -> Command(game, NewLogical(game, on, d))
      [] move = "physical" -> Command(game, NewPhysical(game, on, d))
      [] move = "botch"    -> Command(game, Botched(game, on, d))
      [] move = "copy"     -> Command(game, Copy(game, on, d))
      [] move = "drop"     -> Command(game, Drop(game, on, d))
      [] move = "alter" /\ game.major >= 17 -> Altered(game, Alter(game, on, d))
      [] move = "decode"   -> Command(Marked(game, "late"), Decode(on, Existing(game, on, IsLogical, d), d))
      [] move = "advance"  -> Command(Marked(game, "late"), Advance(game, on, d))
      [] move = "changes"  -> Streamed(game, on, d, TRUE)
      [] move = "wal"      -> Streamed(game, on, d, FALSE)
      [] move = "end"      -> Ended(game, on, IF OneIn(2, d.form) THEN Client(on, d.who) ELSE Sender(on, d.who),
                                    Pick(<<"fail", "disconnect", "terminate">>, d.kind))
      [] move = "switch"   -> Checkpointed(Switched(game), on)
      [] move = "vacuum"   -> Vacuumed(game)
      [] move = "limit"    -> IF game.major >= 18 /\ OneIn(6, e.kind) THEN TimedOut(game, on) ELSE Limited(game, on, d)
      [] move = "restart"  -> Stopped(game, on, "restart")
      [] move = "crash"    -> Stopped(IF OneIn(2, d.kind) THEN Checkpointed(game, on) ELSE game, on, "crash")
      [] move = "overlap"  -> Overlapped(game, d, e)
      [] move = "await"    -> AwaitedDrop(game, d)
      [] move = "holdBack" /\ game.major >= 17 -> HeldBack(game, d, e)
      [] move = "debris"   -> Add(game, <<[slot |-> Pick(AllNames(on), d.slot)] @@ Chore(on, "leave debris"), Look(on)>>)
      [] move = "reconfigure" -> Reconfigured(game, on, d)
      [] move = "visit"    -> Visited(game, on, d)
      [] move = "lower"    -> Lowered(game)
      [] move = "feedback" -> Add(game, Set("standby", "hot_standby_feedback", Pick(<<"on", "off">>, d.flag)))
      [] move = "sync" /\ game.major >= 17 -> Synced(game, "")
      [] OTHER             -> game

Turn(game, number) ==
    Let(DiceOf(game.die), LAMBDA d : Let(DiceOf(d.next), LAMBDA e : Let(DiceOf(e.next), LAMBDA f :
        LET place == (d.move % Len(game.deck)) + 1
            move  == game.deck[place]
            on    == IF game.hasStandby /\ (move \in {"reconfigure", "lower"} \/ ~OneIn(3, d.on)) THEN "standby" ELSE "primary"
            dealt == Add([game EXCEPT !.die = f.next, !.deck = SubSeq(@, 1, place - 1) \o SubSeq(@, place + 1, Len(@))],
                         IF on = "standby" THEN <<CatchUp, Look(on)>> ELSE <<>>)
        IN  Let(dealt, LAMBDA now : Let(Prepared(now, move, on, f), LAMBDA ready : Moved(ready, move, on, d, e))))))

Opening(major, seed, hasStandby) ==
    [major |-> major, die |-> seed, hasStandby |-> hasStandby, deck |-> IF hasStandby THEN Paired ELSE Alone,
     streaming |-> <<>>, hasStreamed |-> {}, users |-> [primary |-> {}, standby |-> {}],
     servers |-> [primary |-> NewServer(major, FALSE), standby |-> NewServer(major, TRUE)],
     steps |-> <<Mark("early"), Mark("late"), Look("primary")>>]

(* A copy is usable only if it is made before the standby has let go of what the slot needs. *)
Attached(game, d) ==
    LET own      == [slot |-> "standby", lifetime |-> "", reservation |-> "RESERVE_WAL"] @@ Chore("primary", "create physical")
        syncs    == game.major >= 17 /\ ~OneIn(3, d.kind)
        failover == [slot |-> "a", lifetime |-> "", database |-> "postgres", plugin |-> "test_decoding", twoPhase |-> OneIn(2, d.flag),
                     failover |-> TRUE] @@ Step("primary", "client1", "create for failover")
        attached == Add(Command(game, own),
                        <<CatchUp>> \o Set("standby", "primary_slot_name", "standby")
                        \o <<Mark("late"), [mark |-> "late"] @@ Chore("primary", "await the standby's slot")>>)
    IN  IF ~syncs THEN attached
        ELSE Add(Synced(Command(Add(attached, Set("standby", "hot_standby_feedback", "on")), failover), "a"),
                 Perhaps(d.form, Set("primary", "synchronized_standby_slots", "standby")) \o
                 IF OneIn(4, d.name) THEN Reloaded("standby", Chore("standby", "start the worker")) ELSE <<>>)

(* Each slot that is left gets used once more. *)
Used(game, on) ==
    FoldSet(LAMBDA next, name : Command(next, [verb |-> "get", option |-> "include-xids"] @@ Decode(on, name, DiceOf(1))),
            game, {name \in DOMAIN game.servers[on].slots : game.servers[on].slots[name].logical})

(* A logical stream goes on into the new timeline. *)
Promoted(game) ==
    Let(IF "standby_sender" \in DOMAIN game.streaming /\ game.streaming["standby_sender"].op = "follow WAL"
        THEN Unfollowed(game, "standby", "standby_sender") ELSE game, LAMBDA free :
        Used([Add(free, <<CatchUp, Look("standby"), Chore("standby", "promote"), Look("standby")>>)
                 EXCEPT !.servers.standby.isStandby = FALSE], "standby"))

Played(start) == Let(start, LAMBDA game : FoldRange(Turn, game, 1, Len(game.deck)))

(* A standby has logical slots from 16 on. *)
Schedule(major, seed) ==
    IF major >= 16 /\ OneIn(2, seed)
    THEN Let(Played(Attached(Opening(major, Roll(seed), TRUE), DiceOf(seed))), Promoted).steps
    ELSE Let(Played(Opening(major, seed, FALSE)), LAMBDA game : Used(Marked(game, "late"), "primary")).steps
=============================================================================
