-------------------------- MODULE SlotLifeContract --------------------------
(***************************************************************************)
(* Judges what a server's slots go through.  A "look" gives a row for each *)
(* slot, each with the server's own columns too.  What lies between two    *)
(* looks at one server is a span.  If just one command lies in it, SlotLife*)
(* says what the second look must show.  A slot that overlapping calls may *)
(* have changed is left out of that span, so any order of calls will do.   *)
(*                                                                         *)
(* Every call says `on` which server it is.  "mark" gives a position `at`  *)
(* and an `xid`, which later calls name by the process that got them.      *)
(***************************************************************************)
EXTENDS Calls, Folds, SlotLife

Stops       == {"crash", "power loss", "restart", "restart as replica", "restart as minimal",
                "restart with one slot", "restart without slots", "restart without hot standby"}
Creations   == {"create physical", "CREATE PHYSICAL", "create logical", "create for failover", "CREATE LOGICAL",
                "CREATE WITH OPTIONS", "copy"}
InStreams   == {"confirm", "feedback", "end feedback", "unfollow"}
Unhurried   == {"terminate", "DROP WAIT", "decode after the standbys"}     \* Their effect may come at any time.
Changes     == Commands \cup Stops \cup Unhurried \cup {"sync"}
StandbySlot == "standby"      \* The real standby moves it at any time.

(* As texts, since TLC cannot compare values of different kinds. *)
Flaw(kind, expected, actual) == Fault(kind, ToString(expected), ToString(actual))

Segment(position) == position \div 16777216
Latest(calls)     == CHOOSE call \in calls : \A other \in calls : other.start <= call.start
Least(numbers)    == CHOOSE n \in numbers : \A m \in numbers : n <= m
Earlier(calls, call, ops) == {each \in calls : each.op \in ops /\ each.start < call.start}
Done(calls)       == {call \in calls : Succeeded(call)}

(* The server that a look shows.  `seen` has its slots with plain numbers. *)
Shown(look) ==
    LET rows == {row \in Members(look.rows) : row.slot # ""}
        seen == TLCEval([name \in {row.slot : row \in rows} |-> CHOOSE row \in rows : row.slot = name])
        Slot(row) == [field \in Flags \cup Positions |-> IF field \in Flags THEN row[field] ELSE Exactly(row[field])]
    IN  [seen |-> seen, slots |-> TLCEval(Each(seen, Slot))] @@ look.rows[1]

(* A call that never returned is over by its session's next one, or by a stop.  A call in *)
(* a stream is about the slot that it follows, and a mark stands for its numbers.        *)
Completed(calls, call) ==
    LET later   == {each.start : each \in {each \in calls : each.start > call.start /\
                                              (each.who = call.who \/ (each.op \in Stops /\ each.on = call.on))}}
        follows == {each \in Done(Earlier(calls, call, {"follow changes", "follow WAL"})) : each.who = call.who}
        marks   == {each \in Done(Earlier(calls, call, {"mark"})) : each.who = call.mark}
        mark    == IF "mark" \in DOMAIN call /\ marks # {} THEN Latest(marks).rows[1] ELSE [at |-> Far, xid |-> 0]
    IN  [end |-> IF call.ended THEN call.end ELSE Least(later \cup {call.end}), position |-> mark.at, xid |-> mark.xid]
        @@ (IF call.op \in InStreams /\ follows # {} THEN [slot |-> Latest(follows).slot] ELSE <<>>)
        @@ call @@ [slot |-> "", target |-> call.who]

(* `calls` has no looks.  `looks` has the last one at each server. *)
Span(calls, looks, second) ==
    LET first   == looks[second.on]
        during  == {call \in calls : call.start < second.end /\ call.end > first.start}
        own     == {call \in during : call.on = first.on /\ call.op \in Changes /\ call.error # "no stream"}
        inside  == {call \in own : call.ended /\ Before(first, call) /\ Before(call, second)}
        judged  == {call \in inside : call.op \notin Unhurried}
        isPlain == Cardinality(judged) = 1 \/ \A call \in judged : call.op \in Stops
    IN  [before |-> Shown(first), after |-> Shown(second), first |-> first, second |-> second, looks |-> looks,
         during |-> during, past |-> {call \in calls : call.start < second.end},
         judged |-> IF isPlain THEN judged ELSE {}, others |-> IF isPlain THEN own \ judged ELSE own]

Has(span, ops)    == \E call \in span.during : call.op \in ops
HasHad(span, ops) == \E call \in span.past : call.op \in ops
Names(span)       == DOMAIN span.before.seen \cup DOMAIN span.after.seen
Where(server, Is(_)) == {name \in DOMAIN server.seen : Is(server.seen[name])}
IsQuiet(span)     == \A call \in span.during : call.ended /\ Before(call, span.second)
IsAlone(span, op) == /\ span.judged \cup span.others = {} /\ IsQuiet(span)
                     /\ \E call \in Done(span.during) : call.op = op /\ call.on = span.first.on /\ Before(span.first, call)

(* The slots that are in both looks, and have not been made anew in between. *)
Kept(span) ==
    {name \in DOMAIN span.before.seen \cap DOMAIN span.after.seen :
        /\ \A call \in span.during : call.op \in Creations /\ call.error = "" => call.slot # name
        /\ span.before.seen[name].synced => ~Has(span, {"sync"}) /\ ~HasHad(span, {"start the worker"})}

----------------------------------------------------------------------------
(* What a span says nothing about. *)

Touched(span, call) ==
    LET Concerns(slot) == \/ slot.owner \in {call.who, call.target}
                          \/ call.op = "drop the database" /\ slot.database = "other"
    IN  IF call.op \in Stops \cup {"sync"} THEN Names(span)
        ELSE {call.slot} \cup Where(span.before, Concerns) \cup Where(span.after, Concerns)

(* The server ends a session whose slot it wants to invalidate, and does not wait for all of its end. *)
MayEndSessions(span) == span.first.on = "standby" \/ HasHad(span, {"limit", "time out"})

Invalidated(span) ==
    {name \in Where(span.after, LAMBDA slot : slot.invalid # "") : name \in Where(span.before, LAMBDA slot : slot.invalid = "")}

Unsettled(span) ==
    LET owned == Where(span.before, LAMBDA slot : slot.owner # "")
        freed == owned \ Where(span.after, LAMBDA slot : slot.owner # "")
        cutShort == {call \in span.past : ~call.ended}
    IN  UNION {{StandbySlot}, Invalidated(span), UNION {Touched(span, call) : call \in span.others},
               IF MayEndSessions(span) THEN freed ELSE {},
               IF span.first.on = "standby" /\ HasHad(span, {"start the worker"}) THEN Names(span) \ {"x", "y"} ELSE {},
               IF span.first.on = "standby" /\ HasHad(span, {"drop the database"})
                   THEN Where(span.before, LAMBDA slot : slot.database = "other") ELSE {},
               IF Has(span, Stops) /\ cutShort # {}     \* It may have failed to save what it had changed.
                   THEN {call.slot : call \in cutShort} \cup Where(span.before, LAMBDA slot : slot.invalid # "") ELSE {}}

----------------------------------------------------------------------------
(* Commands and stops. *)

Differences(span, slots, unsettled, after) ==
    LET seen == span.after.seen
        Wrong(name) == {field \in Flags : seen[name][field] # slots[name][field]} \cup
                       {field \in Positions : seen[name][field] < slots[name][field].from \/ seen[name][field] > slots[name][field].to}
    IN  {Flaw("a slot is gone", [slot |-> name, after |-> after], DOMAIN seen) : name \in (DOMAIN slots \ DOMAIN seen) \ unsettled}
        \cup {Flaw("a slot should not exist", [after |-> after], name) : name \in (DOMAIN seen \ DOMAIN slots) \ unsettled}
        \cup UNION {{Flaw("a slot has a wrong " \o field, [slot |-> name, after |-> after, value |-> slots[name][field]], seen[name][field])
                     : field \in Wrong(name)} : name \in (DOMAIN slots \cap DOMAIN seen) \ unsettled}

(* The server as a command finds it.  A walsender goes on decoding between the calls, and a checkpoint may have begun. *)
Drifted(span) ==
    LET isSure == span.first.on = "primary" /\ \A call \in span.past : call.op = "checkpoint" => call.ended /\ Before(call, span.second)
    IN  [span.before EXCEPT !.slots = Each(@, LAMBDA slot : IF slot.logical /\ slot.owner # "" THEN Decoded(slot) ELSE slot),
                            !.redo = [from |-> @, to |-> IF isSure THEN span.after.redo ELSE Far]]

(* Refusals whose cause a look does not show. *)
IsExcused(span, call) ==
    \/ call.error = "terminated" /\ (MayEndSessions(span) \/ HasHad(span, {"terminate"}))
    \/ call.error = "conflict" /\ call.on = "standby"
    \/ call.error = "canceled" /\ HasHad(span, {"cancel"}) /\ call.op # "ALTER"     \* That is canceled only if it waits.
    \/ call.error = "level" /\ call.on = "standby" /\ HasHad(span, {"restart as replica"})
    \/ call.error = "no database"

WrongEnd(call, refusals) ==
    IF call.error \in refusals \/ (refusals = {} /\ call.error = "") THEN {}
    ELSE IF call.error = "" THEN {Flaw("a command that must be refused succeeds", [op |-> call.op, refusals |-> refusals], "no error")}
    ELSE {Flaw("a command is refused without cause", [op |-> call.op, refusals |-> refusals], call.error)}

FaultsOfCommand(span, server, unsettled, call) ==
    LET outcome   == OutcomeOf(server, call)
        needs     == {call.slot} \cup IF call.op = "copy" THEN {call.source}
                                      ELSE IF call.op = "drop the database" THEN Touched(span, call) ELSE {}
        isCrowded == call.op \in Creations \cup {"create after a write"} /\ unsettled # {StandbySlot}
    IN  IF needs \cap unsettled # {} \/ IsExcused(span, call) \/ (isCrowded /\ "full" \in outcome.refusals \cup {call.error})
        THEN Differences(span, server.slots, unsettled \cup Touched(span, call), call.op)
        ELSE LET wrong == WrongEnd(call, outcome.refusals)
             IN  IF wrong # {} THEN wrong ELSE Differences(span, SlotsAfter(server, call, outcome), unsettled, call.op)

(* A checkpoint saves what is dirty, which a client's confirmation alone is not.  From 17 on a *)
(* shutdown saves that too.  A standby may have no restartpoint to make.                       *)
FaultsOfStops(span, server, unsettled) ==
    LET stop     == CHOOSE call \in span.judged : \A other \in span.judged : call.start <= other.start
        earlier  == {call \in Earlier(span.past, stop, Changes \cup {"checkpoint"}) : call.on = stop.on}
        isClean  == stop.op \notin {"crash", "power loss"}
        isSaved  == /\ stop.on = "primary"
                    /\ \/ isClean
                       \/ /\ earlier # {} /\ Latest(earlier).op = "checkpoint" /\ Succeeded(Latest(earlier))
                          /\ \A call \in earlier \ {Latest(earlier)} : Before(call, Latest(earlier))
        Left(slot) == IF ~isSaved THEN Unsaved(slot)
                      ELSE IF HasHad(span, {"confirm"}) /\ ~(isClean /\ server.major >= 17) THEN Unconfirmed(slot) ELSE slot
        Made(name) == {call \in Done(Earlier(span.past, stop, Creations)) : call.on = stop.on /\ call.slot = name}
        HasSavedWal(name) == /\ Reserves(server.slots[name]) /\ Made(name) # {}     \* A creation saves what it has reserved.
                             /\ (Latest(Made(name)) @@ [reservation |-> "always"]).reservation # ""
        left     == [name \in DOMAIN Lasting(server) |->
                        [Left(Lasting(server)[name]) EXCEPT !.restart.from = IF HasSavedWal(name) THEN Max(@, 1) ELSE @]]
        refusals == RestoreSlotFromDisk(server, stop)
    IN  Differences(span, left, unsettled, stop.op) \cup
        IF span.others # {} \/ HasHad(span, {"start the worker"}) THEN {}
        ELSE WrongEnd(stop, IF refusals = {} /\ ~stop.isHot THEN {"closed"} ELSE refusals)

(* A copy follows the primary's slot, unless it has let go of what that still needs.  The call's *)
(* `slot`, if it has one, is so new that the standby cannot have.                                *)
FaultsOfSync(span, server, unsettled, call) ==
    LET isKnown == /\ Succeeded(call) /\ "primary" \in DOMAIN span.looks
                   /\ \A each \in span.past : each.on = "primary" /\ each.op \in Changes => Before(each, span.looks.primary)
        remote  == Only(Shown(span.looks.primary).seen, LAMBDA slot : slot.failover /\ ~slot.temporary)
        copies  == Where(span.after, LAMBDA slot : slot.synced) \ (unsettled \ Invalidated(span))
        Wrong(name, copy, slot) ==
            LET old     == span.before.seen[name]
                follows == /\ slot.invalid = "" /\ copy.invalid = "" /\ slot.owner = ""
                           /\ name \in DOMAIN span.before.seen => old.restart <= slot.restart /\ old.catalogXmin <= slot.catalogXmin
            IN  {field \in {"database", "twoPhase", "failover", "confirmed"} : follows /\ copy[field] # slot[field]}
                \cup If(slot.invalid # "" /\ copy.invalid = "", "invalid") \cup If(copy.temporary, "temporary")
                \cup {field \in {"restart", "catalogXmin"} : follows /\ copy[field] < 1}
    IN  Differences(span, IF call.error = "" THEN server.slots ELSE ReplicationSlotCleanup(server.slots, call.who),
                    unsettled \cup Where(span.before, LAMBDA slot : slot.synced) \cup Where(span.after, LAMBDA slot : slot.synced), "sync")
        \cup {Flaw("a new failover slot is not synchronized", name, call.error) : name \in {call.slot} \ ({""} \cup copies)}
        \cup IF ~isKnown THEN {}
             ELSE {Flaw("a synchronized slot outlives the primary's", DOMAIN remote, name) : name \in copies \ DOMAIN remote} \cup
                  UNION {{Flaw("a synchronized slot has a wrong " \o field, remote[name][field], span.after.seen[name][field])
                          : field \in Wrong(name, span.after.seen[name], remote[name])} : name \in copies \cap DOMAIN remote}

FaultsOfCalls(span, server, unsettled) ==
    IF span.judged = {} THEN Differences(span, server.slots, unsettled, "a call that is not about it")
    ELSE LET call == CHOOSE call \in span.judged : TRUE
         IN  CASE call.op \in Stops -> FaultsOfStops(span, server, unsettled)
               [] call.op = "sync"  -> FaultsOfSync(span, server, unsettled, call)
               [] OTHER             -> FaultsOfCommand(span, server, unsettled, call)

(* A creation that had to wait leaves a slot just if it succeeds, and a drop that waits leaves none. *)
FaultsOfLongCalls(span) ==
    LET IsLast(call) == \A other \in span.past \ {call} : other.on = call.on /\ other.op \in Changes /\ other.end > call.start =>
                            other.op \in InStreams \/ (other.slot # call.slot /\ other.op \notin Stops \cup {"sync"})
        WaitedInVain(call) == call.error = "canceled" /\ call.slot \in Where(span.before, LAMBDA slot : slot.owner = "")
        drops == {call \in span.others : call.op = "DROP WAIT" /\ call.ended /\ Before(call, span.second) /\ IsLast(call)}
        ended == {call \in span.others : call.op \in Creations /\ call.lifetime = "" /\ call.ended /\ Before(call, span.second) /\ IsLast(call)}
    IN  {Flaw("a slot is gone", [slot |-> call.slot, after |-> call.op], DOMAIN span.after.seen)
            : call \in {call \in Done(ended) : call.slot \notin DOMAIN span.after.seen}} \cup
        {Flaw("a creation that failed leaves its slot", "no slot", call.slot)
            : call \in {call \in ended : call.error = "canceled" /\ call.slot \in DOMAIN span.after.seen}} \cup
        {Flaw("a drop does not wait for its slot and then drop it", "no slot", [slot |-> call.slot, error |-> call.error])
            : call \in {call \in drops : (call.error \in {"", "active"} \/ WaitedInVain(call)) /\ call.slot \in DOMAIN span.after.seen}}

(* `awaited` is the setting of synchronized_standby_slots. *)
FaultsOfHaste(span) ==
    LET IsHasty(call) ==
            /\ call.op = "decode after the standbys" /\ Succeeded(call) /\ Before(span.first, call) /\ Before(call, span.second)
            /\ span.others = {call} /\ span.judged = {} /\ ~Has(span, {"set"})
            /\ call.slot \in Where(span.before, LAMBDA slot : slot.failover)
            /\ ~StandbySlotsHaveCaughtup(span.after, span.after.awaited, call.position)
    IN  {Flaw("a failover slot is read before the standby's slot has caught up", [waitsFor |-> span.after.awaited], call.slot)
            : call \in {call \in span.others : IsHasty(call)}}

----------------------------------------------------------------------------
(* Invalidation.  With a limit, max_slot_wal_keep_size is 0; a time-out is one second. *)

IsBehind(slot, server) == slot.restart > 0 /\ Segment(slot.restart) < Segment(server.redo)
MayTimeOut(slot, server) == slot.restart > 0 /\ ~IsBeingSynced(server, slot)

Removers(span) == {call.rows[1].xid : call \in {call \in Done(span.past) : call.op = "change a catalog"}}

HasCause(span, slot, cause) ==
    CASE cause = "wal_removed"  -> (span.before.isLimited \/ Has(span, {"limit"})) /\ (IsBehind(slot, span.after) \/ Has(span, Changes))
      [] cause = "idle_timeout" -> /\ span.before.timesOut \/ Has(span, {"time out"})
                                   /\ ((MayTimeOut(slot, span.after) /\ slot.owner = "") \/ Has(span, Changes))
      [] cause = "wal_level_insufficient" -> span.first.on = "standby" /\ slot.logical /\ HasHad(span, {"restart as replica"})
      [] OTHER                  -> /\ span.first.on = "standby" /\ slot.logical
                                   /\ \/ IF Has(span, {"vacuum"}) THEN slot.catalogXmin < span.after.frozen
                                         ELSE \E xid \in Removers(span) : xid >= slot.catalogXmin
                                      \/ HasHad(span, {"create the database"})
                                      \/ cause = "conflict" /\ HasHad(span, {"restart as replica"})    \* 16 names no cause.

MustBeInvalid(span, name) ==
    LET before == span.before   after == span.after   slot == after.seen[name]
        Replayed(op) == {call \in Done(span.during) : call.op = op /\ Before(span.first, call) /\
                            \E wait \in Done(span.during) : wait.op = "catch-up" /\ Before(call, wait) /\ Before(wait, span.second)}
    IN  \/ /\ IsAlone(span, "checkpoint") /\ after.redo > before.redo
           /\ \/ before.isLimited /\ after.isLimited /\ IsBehind(slot, after)
              \/ before.timesOut /\ after.timesOut /\ MayTimeOut(slot, after) /\ before.seen[name].idle > 0
        \/ /\ after.isStandby /\ slot.logical /\ IsQuiet(span)
           /\ \/ slot.database = "postgres" /\ \E xid \in Removers(span) : Max(slot.catalogXmin, before.frozen) <= xid /\ xid < after.frozen
              \/ after.major < 19 /\ Replayed("restart as replica") # {}

FaultsOfInvalidation(span) ==
    {Flaw("a slot is invalidated without cause", span.before.seen[name], span.after.seen[name].invalid)
        : name \in {name \in Invalidated(span) \cap Kept(span) : ~HasCause(span, span.before.seen[name], span.after.seen[name].invalid)}} \cup
    {Flaw("a slot stays valid although it should be invalidated", "an invalid slot", span.after.seen[name])
        : name \in {name \in Kept(span) \ {StandbySlot} : span.after.seen[name].invalid = "" /\ MustBeInvalid(span, name)}}

----------------------------------------------------------------------------
(* What slots hold back.  `frozen` and `frozenRows` are the relfrozenxid of a catalog and of a  *)
(* table, which "vacuum" moves to its horizon.  `running` is the horizon if there were no slots.*)

Valid(server) == Where(server, LAMBDA slot : slot.invalid = "")
Held(server, names, fields) == {server.seen[name][field] : name \in names, field \in fields} \ {0}

FaultsOfHorizons(span) ==
    LET before == span.before   after == span.after
        steady == {name \in (Valid(after) \cap Kept(span)) \ {StandbySlot} :
                      \A field \in {"xmin", "catalogXmin"} : before.seen[name][field] = after.seen[name][field]}
        Check(column, fields) ==
            LET least == Least(Held(before, Valid(before), fields) \cup {before.running})
            IN  {Flaw("VACUUM has passed a slot's horizon", xid, after[column])
                    : xid \in {xid \in Held(after, steady, fields) : after[column] > Max(xid, before[column])}} \cup
                IF IsAlone(span, "vacuum") /\ ~before.hasStandby /\ ~Has(span, {"hold"}) /\ after[column] < least
                THEN {Flaw("VACUUM is held back by no slot or session", least, after[column])} ELSE {}
    IN  IF span.first.on = "standby" THEN {} ELSE Check("frozen", {"xmin", "catalogXmin"}) \cup Check("frozenRows", {"xmin"})

(* Before 19 a logical slot can move without the slots' minimum being computed again. *)
FaultsOfWal(span) ==
    LET after  == span.after
        needed == Least({Segment(at) : at \in Held(after, Valid(after), {"restart"}) \cup {after.redo}})
        isTidy == /\ IsAlone(span, "checkpoint") /\ span.first.on = "primary" /\ ~after.hasStandby
                  /\ \A call \in span.past : call.ended
                  /\ \A name \in Valid(after) : ~after.seen[name].logical
    IN  (IF IsQuiet(span) /\ after.oldest > needed
         THEN {Flaw("a valid slot's WAL has been removed", [segment |-> needed], [oldest |-> after.oldest])} ELSE {}) \cup
        {Flaw("a slot would restart after what is confirmed", after.seen[name].confirmed, after.seen[name].restart)
            : name \in Valid(after) \cap Where(after, LAMBDA slot : slot.confirmed \in 1..(slot.restart - 1))} \cup
        (IF isTidy /\ after.oldest < needed
         THEN {Flaw("a checkpoint keeps WAL that no slot needs", [oldest |-> needed], [oldest |-> after.oldest])} ELSE {})

(* `strays` counts what pg_replslot has besides each slot's folder and its state file. *)
FaultsOfLeftovers(span) ==
    LET after == span.after
        hasRestarted == \E call \in Done(span.judged) : call.op \in Stops
        mayStay == IF hasRestarted THEN 0 ELSE span.before.strays
        isCalm == /\ IsQuiet(span) /\ ~after.hasStandby /\ ~Has(span, {"leave debris", "terminate"})
                  /\ span.first.on = "primary" /\ (hasRestarted \/ ~MayEndSessions(span))
                  /\ \A call \in span.past : call.ended
        IsIdle(slot) == slot.owner = "" \/ ~slot.logical
    IN  (IF isCalm /\ after.strays > mayStay /\ \A name \in DOMAIN after.seen : IsIdle(after.seen[name])
         THEN {Flaw("files are left in pg_replslot", mayStay, after.strays)} ELSE {}) \cup
        {Flaw("a slot outlives its session or its database", "no such slot", after.seen[name])
            : name \in Where(after, LAMBDA slot : (isCalm /\ slot.owner = "?") \/ (IsQuiet(span) /\ slot.database = "?"))}

----------------------------------------------------------------------------
FaultsOfSpan(span) ==
    Let(Drifted(span), LAMBDA server : Let(Unsettled(span), LAMBDA unsettled : FaultsOfCalls(span, server, unsettled)))
    \cup FaultsOfLongCalls(span) \cup FaultsOfHaste(span) \cup FaultsOfInvalidation(span)
    \cup FaultsOfHorizons(span) \cup FaultsOfWal(span) \cup FaultsOfLeftovers(span)

(* Only the first wrong span counts, since the later ones may follow from it. *)
Faults(history) ==
    Let(Members(SelectSeq(history, LAMBDA call : call.op # "look")), LAMBDA given :
    Let({Completed(given, call) : call \in given}, LAMBDA calls :
        LET Visit(state, look) ==
                IF state.faults # {} \/ look.op # "look" \/ ~Succeeded(look) THEN state
                ELSE [faults |-> IF look.on \in DOMAIN state.looks THEN Let(Span(calls, state.looks, look), FaultsOfSpan) ELSE {},
                      looks  |-> (look.on :> look) @@ state.looks]
        IN  FoldSeq(Visit, [faults |-> {}, looks |-> <<>>], history).faults))
=============================================================================
