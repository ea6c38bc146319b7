------------------------------ MODULE SlotLife ------------------------------
(***************************************************************************)
(* What each command does to a server's slots, as pg_replication_slots     *)
(* shows them, and when it must be refused.                                *)
(*                                                                         *)
(* A server has a `major` release, a wal_`level`, a `capacity` for slots,  *)
(* its `flushed` position, the range of its `redo` pointer, and its `slots`*)
(* by name.  It may be a standby.  A slot has the Flags and the Positions  *)
(* below.  Its `owner` is the session that has it, and `invalid` is the    *)
(* cause, or "".                                                           *)
(*                                                                         *)
(* Left out: the inside of a command, which specs/races has, and just how  *)
(* far decoding moves a slot.  So a position is a range of right values.   *)
(***************************************************************************)
EXTENDS Basics, FiniteSets, TLC

Flags     == {"logical", "database", "temporary", "owner", "twoPhase", "failover", "synced", "invalid"}
Positions == {"restart", "confirmed", "xmin", "catalogXmin"}     \* 0 stands for none

Far         == 2000000000
Exactly(n)  == [from |-> n, to |-> n]
AtLeast(n)  == [from |-> n, to |-> Far]
Anywhere    == AtLeast(0)
LaterOf(a, b) == [from |-> Max(a.from, b.from), to |-> Max(a.to, b.to)]

(* A command must fail for one of the `refusals`, if there are any, and otherwise leave these `slots`. *)
Outcome(refusals, slots) == [refusals |-> refusals, slots |-> slots]
If(condition, refusal)   == IF condition THEN {refusal} ELSE {}

Only(slots, Keeps(_))     == [name \in {name \in DOMAIN slots : Keeps(slots[name])} |-> slots[name]]
Each(slots, Changed(_))   == [name \in DOMAIN slots |-> Changed(slots[name])]
With(server, name, slot)  == (name :> slot) @@ server.slots
Reserves(slot)            == slot.restart.to > 0

(* Decoding may find that the slot needs less than it holds, even if nothing new is confirmed. *)
Decoded(slot) == [slot EXCEPT !.restart = AtLeast(@.from), !.catalogXmin = AtLeast(@.from)]

----------------------------------------------------------------------------
CheckSlotRequirements(server) == If(server.capacity = 0 \/ server.level = "minimal", "no slots")

(* From 19 on, the first logical slot turns logical decoding on. *)
CheckLogicalDecodingRequirements(server) ==
    CheckSlotRequirements(server) \cup If(server.level # "logical" /\ server.major < 19, "level")

Requirements(server, isLogical) ==
    IF isLogical THEN CheckLogicalDecodingRequirements(server) ELSE CheckSlotRequirements(server)

(* A command on the slot `name`, which goes on as Then says if there is one. *)
Finding(server, name, refusals, Then(_)) ==
    IF name \in DOMAIN server.slots
    THEN LET then == Then(server.slots[name]) IN Outcome(refusals \cup then.refusals, then.slots)
    ELSE Outcome(refusals \cup {"missing"}, server.slots)

ReplicationSlotAcquire(slot, who, mustBeValid) ==
    If(slot.owner \notin {"", who}, "active") \cup If(mustBeValid /\ slot.invalid # "", "invalid")

(* After an error, and at the session's end.  It also lets go of a slot that it was streaming. *)
ReplicationSlotCleanup(slots, who) ==
    Each(Only(slots, LAMBDA slot : ~(slot.temporary /\ slot.owner = who)),
         LAMBDA slot : IF slot.owner = who THEN [slot EXCEPT !.owner = ""] ELSE slot)

ReplicationSlotCreate(server, call, isLogical) ==
    LET isTemporary == call.lifetime = "TEMPORARY"
    IN  [refusals |-> Requirements(server, isLogical)
                      \cup If(call.slot \in {"", "no-name"}, "name")
                      \cup If(call.slot \in DOMAIN server.slots, "exists")
                      \cup If(Cardinality(DOMAIN server.slots) >= server.capacity, "full"),
         slot |-> [logical |-> isLogical, database |-> IF isLogical THEN call.database ELSE "",
                   temporary |-> isTemporary, owner |-> IF isTemporary THEN call.who ELSE "",
                   twoPhase |-> FALSE, failover |-> FALSE, synced |-> FALSE, invalid |-> "",
                   restart |-> Exactly(0), confirmed |-> Exactly(0), xmin |-> Exactly(0), catalogXmin |-> Exactly(0)]]

create_physical_replication_slot(server, call) ==
    LET new == ReplicationSlotCreate(server, call, FALSE)
    IN  Outcome(new.refusals,
                With(server, call.slot, [new.slot EXCEPT !.restart = IF call.reservation = "" THEN @ ELSE server.redo]))

create_logical_replication_slot(server, call) ==
    LET new == ReplicationSlotCreate(server, call, TRUE)
    IN  Outcome(new.refusals \cup If(call.plugin = "no_plugin", "plugin")
                             \cup If(call.op = "create after a write", "has written")
                             \cup If(call.failover /\ (server.isStandby \/ new.slot.temporary), "failover"),
                With(server, call.slot,
                     [new.slot EXCEPT !.twoPhase = call.twoPhase, !.failover = call.failover, !.catalogXmin = AtLeast(1),
                                      !.restart = AtLeast(server.flushed), !.confirmed = AtLeast(server.flushed + 1)]))

(* The source need not be free.  The copy has its positions, and none of its flags. *)
copy_replication_slot(server, call) ==
    LET new == ReplicationSlotCreate(server, call, call.kind = "logical")
    IN  Finding(server, call.source, new.refusals, LAMBDA source :
            Outcome(If(source.logical # new.slot.logical, "kind") \cup If(~Reserves(source), "unreserved")
                        \cup If(source.invalid # "", "invalid"),
                    With(server, call.slot, [field \in Positions |-> source[field]] @@ new.slot)))

IsBeingSynced(server, slot) == server.isStandby /\ slot.synced

ReplicationSlotDrop(server, call) ==
    Finding(server, call.slot, CheckSlotRequirements(server), LAMBDA slot :
        Outcome(ReplicationSlotAcquire(slot, call.who, FALSE) \cup If(IsBeingSynced(server, slot), "synced"),
                Without(server.slots, {call.slot})))

(* It waits for a slot that another session has, until it is canceled. *)
ReplicationSlotAlter(server, call) ==
    Finding(server, call.slot, {}, LAMBDA slot :
        Outcome(If(slot.owner \notin {"", call.who}, "canceled") \cup If(server.major >= 18 /\ slot.invalid # "", "invalid")
                    \cup If(~slot.logical, "kind") \cup If(IsBeingSynced(server, slot), "synced")
                    \cup If(call.flag = "failover" /\ call.value /\ (server.isStandby \/ slot.temporary), "failover"),
                With(server, call.slot,
                     IF call.flag = "failover" THEN [slot EXCEPT !.failover = call.value] ELSE [slot EXCEPT !.twoPhase = call.value])))

ReplicationSlotsDropDBSlots(server, database) ==
    Outcome(If(\E name \in DOMAIN server.slots : server.slots[name].database = database /\ server.slots[name].owner # "", "active"),
            Only(server.slots, LAMBDA slot : slot.database # database))

----------------------------------------------------------------------------
(* Moving a slot.  `call.position` is where the client wants it. *)

CreateDecodingContext(server, slot, call) ==
    CheckLogicalDecodingRequirements(server) \cup ReplicationSlotAcquire(slot, call.who, TRUE)
        \cup If(~slot.logical, "kind") \cup If(~Reserves(slot), "invalid")
        \cup If(slot.logical /\ slot.database # call.database, "database") \cup If(IsBeingSynced(server, slot), "synced")

pg_logical_slot_get_changes_guts(server, call) ==
    Finding(server, call.slot, CheckLogicalDecodingRequirements(server), LAMBDA slot :
        Outcome(CreateDecodingContext(server, slot, call) \cup If(call.option = "no-option", "option"),
                With(server, call.slot,
                     [Decoded(slot) EXCEPT !.confirmed = IF call.verb = "get" THEN LaterOf(@, AtLeast(call.position)) ELSE @])))

(* Whether a failover slot may be read up to `position`, if synchronized_standby_slots has just this name. *)
StandbySlotsHaveCaughtup(server, name, position) ==
    \/ name = "" \/ server.isStandby
    \/ /\ name \in DOMAIN server.slots
       /\ ~server.slots[name].logical /\ server.slots[name].invalid = "" /\ server.slots[name].restart.to >= position

(* It goes no further than the WAL does, and never back.  Any database will do. *)
pg_replication_slot_advance(server, call) ==
    Finding(server, call.slot, {}, LAMBDA slot :
        LET target == [from |-> Min(call.position, server.flushed), to |-> call.position]
            now    == IF slot.logical THEN slot.confirmed ELSE slot.restart
        IN  Outcome(ReplicationSlotAcquire(slot, call.who, TRUE) \cup If(~Reserves(slot), "unreserved")
                        \cup If(target.to < now.from, "backwards") \cup If(IsBeingSynced(server, slot), "synced"),
                    With(server, call.slot,
                         IF slot.logical THEN [Decoded(slot) EXCEPT !.confirmed = target] ELSE [slot EXCEPT !.restart = target])))

StartLogicalReplication(server, call) ==
    Finding(server, call.slot, CheckLogicalDecodingRequirements(server), LAMBDA slot :
        Outcome(CreateDecodingContext(server, slot, call), With(server, call.slot, [Decoded(slot) EXCEPT !.owner = call.who])))

StartReplication(server, call) ==
    Finding(server, call.slot, {}, LAMBDA slot :
        Outcome(ReplicationSlotAcquire(slot, call.who, server.major >= 18) \cup If(slot.logical, "kind"),
                With(server, call.slot, [slot EXCEPT !.owner = call.who])))

(* A physical slot goes wherever its client says.  A logical one never goes back. *)
ProcessStandbyReplyMessage(slot, position) ==
    IF slot.logical THEN [slot EXCEPT !.confirmed = LaterOf(@, Exactly(position))] ELSE [slot EXCEPT !.restart = Exactly(position)]

PhysicalReplicationSlotNewXmin(slot, xid) ==
    LET Moved(old) == IF xid = 0 THEN Exactly(0) ELSE LaterOf(old, Exactly(xid))
    IN  [slot EXCEPT !.xmin = Moved(@), !.catalogXmin = Moved(@)]

ReplicationSlotRelease(slot) == IF slot.temporary THEN slot ELSE [slot EXCEPT !.owner = ""]

InStream(server, call, Changed(_)) ==
    Finding(server, call.slot, {}, LAMBDA slot : Outcome({}, With(server, call.slot, Changed(slot))))

----------------------------------------------------------------------------
(* Stops.  `call` has the settings with which the server is to start. *)

Lasting(server) == Each(Only(server.slots, LAMBDA slot : ~slot.temporary), ReplicationSlotRelease)

RestoreSlotFromDisk(server, call) ==
    LET slots      == Lasting(server)
        hasLogical == \E name \in DOMAIN slots : slots[name].logical
    IN  If(Cardinality(DOMAIN slots) > call.capacity, "too many")
        \cup If(DOMAIN slots # {} /\ call.level = "minimal", "level")
        \cup If(hasLogical /\ call.level = "replica" /\ server.major < 19, "level")
        \cup If(hasLogical /\ ~call.isHot, "not hot")

(* What is left of a slot that may not have been saved.  A logical slot is saved whenever it lets go of anything. *)
Unconfirmed(slot) == IF slot.logical THEN [slot EXCEPT !.confirmed = [from |-> Min(1, @.from), to |-> @.to]] ELSE slot
Unsaved(slot)     == IF slot.logical THEN Unconfirmed(slot) ELSE [field \in Positions \ {"confirmed"} |-> Anywhere] @@ slot

----------------------------------------------------------------------------
Commands == {"create physical", "CREATE PHYSICAL", "create logical", "create for failover", "create after a write",
             "CREATE LOGICAL", "CREATE WITH OPTIONS", "copy", "drop", "DROP", "ALTER", "drop the database", "decode", "advance", "advance to the end",
             "follow changes", "follow WAL", "confirm", "feedback", "end feedback", "unfollow", "fail", "disconnect"}

OutcomeOf(server, call) ==
    CASE call.op \in {"create physical", "CREATE PHYSICAL"} -> create_physical_replication_slot(server, call)
      [] call.op \in {"create logical", "create for failover", "create after a write", "CREATE LOGICAL", "CREATE WITH OPTIONS"} ->
            create_logical_replication_slot(server, call)
      [] call.op = "copy"              -> copy_replication_slot(server, call)
      [] call.op \in {"drop", "DROP"}  -> ReplicationSlotDrop(server, call)
      [] call.op = "ALTER"             -> ReplicationSlotAlter(server, call)
      [] call.op = "drop the database" -> ReplicationSlotsDropDBSlots(server, "other")
      [] call.op = "decode"            -> pg_logical_slot_get_changes_guts(server, call)
      [] call.op \in {"advance", "advance to the end"} -> pg_replication_slot_advance(server, call)
      [] call.op = "follow changes"    -> StartLogicalReplication(server, call)
      [] call.op = "follow WAL"        -> StartReplication(server, call)
      [] call.op = "confirm"           -> InStream(server, call, LAMBDA slot : ProcessStandbyReplyMessage(slot, call.position))
      [] call.op \in {"feedback", "end feedback"} -> InStream(server, call, LAMBDA slot : PhysicalReplicationSlotNewXmin(slot, call.xid))
      [] call.op = "unfollow"          -> InStream(server, call, ReplicationSlotRelease)
      [] call.op = "fail"              -> Outcome({"failed"}, server.slots)
      [] call.op = "disconnect"        -> Outcome({}, ReplicationSlotCleanup(server.slots, call.who))

SlotsAfter(server, call, outcome) ==
    IF outcome.refusals = {} THEN outcome.slots ELSE ReplicationSlotCleanup(server.slots, call.who)
=============================================================================
