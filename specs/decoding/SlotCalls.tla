----------------------------- MODULE SlotCalls -----------------------------
(***************************************************************************)
(* The life of one slot: it is created among running transactions, and     *)
(* then read by one call after another.  Every call is a restart: a new    *)
(* decoder reads from restart_lsn to the end of the WAL.  The calls are    *)
(*                                                                         *)
(*   get      pg_logical_slot_get_changes, which confirms at the end       *)
(*   peek     the same without confirming, or a client that dies first     *)
(*   follow   a walsender whose client confirms every record at once       *)
(*   advance  pg_replication_slot_advance, which decodes in fast-forward   *)
(*   enable   a get that turns two-phase decoding on, from here onwards    *)
(*                                                                         *)
(* VACUUM removes every catalog tuple that the slot's catalog_xmin lets it.*)
(*                                                                         *)
(* Left out: confirming part of a call.  Only a call that streams learns   *)
(* of an abort early, and no cache hides it.  Replication has all that.    *)
(***************************************************************************)
EXTENDS Backends, SubjectOptions, Assertions, Contract, Subscriber

(* OtherSlot is "none", or the variant of an older slot that keeps up and  *)
(* writes snapshot files.  With MaxCalls = 0 the calls never end.          *)
SlotExists == TRUE      \* @setting a slot that exists from the start
OtherSlot  == "none"    \* @setting variant of an older slot
Calls      == {"get"}   \* @setting kinds of call
MaxCalls   == 0         \* @setting calls of the slot

ASSUME SlotExists \in BOOLEAN
ASSUME OtherSlot \in Variants \cup {"none"}
ASSUME Calls \subseteq {"get", "peek", "follow", "advance", "enable"}
ASSUME MaxCalls \in Nat

VARIABLES
    phase,          \* how far the slot's creation has got
    slot,
    files,          \* pg_logical/snapshots
    wal,            \* from restart_lsn on
    creator,        \* the decoder that is creating the slot
    other,          \* the other slot's decoder
    calls,          \* how many there have been
    result,         \* what the last call gave, until it has been judged
    subscriber,
    ledger

slotVars == <<phase, slot, files, wal, creator, other, calls, result, subscriber, ledger>>
vars == <<db, step, slotVars>>

HasOtherSlot == OtherSlot # "none"

Nothing == NoEntries

TypeOK ==
    /\ BackendsTypeOK
    /\ phase \in {"absent", "reserved", "creating", "ready"}
    /\ slot \in SlotType
    /\ IsMap(files, LsnType, FileType)
    /\ \A i \in 1..Len(wal) : IsWalRecord(wal[i])
    /\ IF phase = "creating" THEN IsDecoder(creator) ELSE creator = Nothing
    /\ IF HasOtherSlot THEN IsDecoder(other) ELSE other = Nothing
    /\ calls \in 0..MaxCalls
    /\ Without(result, {"subscriber"}) \in
           [call : Calls \cup {"none"}, out : Seq(CallbackType), replays : Seq(ReplayType), traps : SUBSET STRING]
    /\ IsSubscriber(result.subscriber)
    /\ IsSubscriber(subscriber)
    /\ IsLedger(ledger)

NoResult == [call |-> "none", out |-> <<>>, replays |-> <<>>, traps |-> {}, subscriber |-> NewSubscriber]

(* What a decoder finds outside the WAL. *)
(* @without Lags *)
ServerNow(server) == Server(server.catalog, server.committed)

CreatedAtStart(options) ==
    DecodingContextFindStartpoint(
        CreateInitDecodingContext(options, NewSlot(FirstRecord.lsn, FirstXid), NoEntries, FALSE),
        Server(InitialCatalog, {}), <<FirstRecord>>)

Init ==
    /\ BackendsInit
    /\ phase = IF SlotExists THEN "ready" ELSE "absent"
    /\ slot = IF SlotExists THEN CreatedAtStart(SubjectOptions).slot ELSE NewSlot(InvalidLsn, InvalidXid)
    /\ wal = IF SlotExists THEN <<FirstRecord>> ELSE <<>>
    /\ other = IF HasOtherSlot THEN CreatedAtStart([OnRelease(OtherSlot) EXCEPT !.lacks = @ \cup Lacks]) ELSE Nothing
    /\ files = NoEntries /\ creator = Nothing /\ calls = 0 /\ result = NoResult
    /\ subscriber = NewSubscriber /\ ledger = NewLedger(InitialCatalog)

----------------------------------------------------------------------------
(* Backends write, and the slot is created. *)

(* The creator, `d`, reads on towards a consistent point.  Of what is due  *)
(* in the ledger `book`, nothing that committed before that point stays.   *)
CreatorReads(d, server, records, book) ==
    \E read \in {DecodingContextFindStartpoint(d, ServerNow(server), records)} :
        LET isReady == read.builder.state = CONSISTENT
            IsStillDue(txn) == isReady /\ txn.lsn >= read.slot.confirmedFlush
        IN  /\ slot' = read.slot
            /\ phase' = IF isReady THEN "ready" ELSE "creating"
            /\ creator' = IF isReady THEN Nothing ELSE Drained(read)
            /\ ledger' = [book EXCEPT !.due = SelectSeq(@, IsStillDue)]

(* The other slot reads each record at once.  Gives its decoder and the files afterwards. *)
OtherSlotAfter(server, records) ==
    LET read == Drained(ProcessRecords([other EXCEPT !.files = files], ServerNow(server), records))
    IN  IF HasOtherSlot THEN [other |-> [read EXCEPT !.files = NoEntries], files |-> read.files]
        ELSE [other |-> Nothing, files |-> files]

(* A step's records go to the other slot and to the ledger.  SlotsPart is  *)
(* told the server, the records, the files and the ledger that result.     *)
Appended(SlotsPart(_, _, _, _)) ==
    \E server \in {db'}, records \in {step'.records} : \E after \in {OtherSlotAfter(server, records)} :
        /\ other' = after.other
        /\ SlotsPart(server, records, after.files, FoldSeq(Record, ledger, records))
        /\ UNCHANGED <<calls, result, subscriber>>

(* A slot that exists keeps the WAL and the files, and one that is being created reads on. *)
SlotKeeps(server, records, newFiles, book) ==
    /\ wal' = IF phase = "absent" THEN <<>> ELSE wal \o records
    /\ files' = IF phase = "absent" THEN NoEntries ELSE newFiles
    /\ IF phase = "creating" THEN CreatorReads([creator EXCEPT !.files = newFiles], server, records, book)
       ELSE /\ ledger' = IF phase = "absent" THEN [book EXCEPT !.due = <<>>] ELSE book
            /\ UNCHANGED <<phase, slot, creator>>

(* Only with Interleaved does a backend write between the first two steps of the creation. *)
Write == (phase = "reserved" => Interleaved) /\ BackendStep /\ Appended(SlotKeeps)

(* The slot keeps the WAL from this step's record on. *)
SlotIsReserved(server, records, newFiles, book) ==
    /\ phase' = "reserved" /\ slot' = NewSlot(db.nextLsn, InvalidXid)
    /\ wal' = records /\ files' = newFiles /\ ledger' = book
    /\ UNCHANGED creator

(* @pg src/backend/replication/slot.c ReplicationSlotReserveWal *)
ReplicationSlotReserveWal ==
    /\ phase = "absent"
    /\ Take(LogStandbySnapshot(Draft), [action |-> "create_slot"])
    /\ Appended(SlotIsReserved)

(* Another slot's catalog_xmin, which never advances here, holds it back. *)
(* @pg src/backend/storage/ipc/procarray.c GetOldestSafeDecodingTransactionId *)
GetOldestSafeDecodingTransactionId == IF HasOtherSlot THEN FirstXid ELSE OldestRunningXid(db)

(* The slot gets its catalog_xmin, and its creator reads what WAL there is. *)
BeginCreation ==
    /\ phase = "reserved"
    /\ LET held == [slot EXCEPT !.catalogXmin = GetOldestSafeDecodingTransactionId]
       IN  CreatorReads(CreateInitDecodingContext(SubjectOptions, held, files, FALSE), db, wal, ledger)
    /\ step' = [action |-> "begin_creation", records |-> <<>>]
    /\ UNCHANGED <<db, files, wal, other, calls, result, subscriber>>

HasWaited ==
    phase = "creating" /\ ~TransactionIdPrecedes(OldestRunningXid(db), creator.builder.nextPhaseAt)

(* When those that it waited for have ended, the creator asks for a record. *)
(* @pg src/backend/replication/logical/snapbuild.c SnapBuildWaitSnapshot *)
SnapBuildWaitSnapshot ==
    /\ HasWaited /\ ~creator.failed
    /\ Take(LogStandbySnapshot(Draft), [action |-> "wait_ends"])
    /\ Appended(SlotKeeps)

----------------------------------------------------------------------------
(***************************************************************************)
(* The slot is called.                                                     *)
(*                                                                         *)
(* Without streaming, only these records send anything or move the slot.   *)
(* A call after any other is the same as a call after the last of these,   *)
(* so it is left out.                                                      *)
(***************************************************************************)
CanCall ==
    /\ phase = "ready"
    /\ MaxCalls = NoLimit \/ calls < MaxCalls
    /\ Streaming \/ Last(wal).kind \in {"commit", "abort", "prepare", "running_xacts", "serialization_point"}

(* A call's decoder.  The slot, `acquired`, says whether it is two-phase. *)
NewSession(acquired, fastForward) ==
    LET options == [SubjectOptions EXCEPT !.fastForward = fastForward,
                                          !.streaming = @ /\ ~fastForward,
                                          !.twoPhase = acquired.twoPhaseAt # InvalidLsn /\ ~fastForward]
    IN  CreateDecodingContext(options, acquired, files)

(* The xids in the WAL that have been rolled back or have crashed. *)
AbortedInWal ==
    LET commits   == {rec \in Members(wal) : rec.kind = "commit"}
        committed == UNION {{rec.xid} \cup Members(rec.subxacts) : rec \in commits}
    IN  UNION {{rec.xid, rec.top} : rec \in Members(wal)} \ (committed \cup RunningXids(db) \cup {InvalidXid})

(* A call may stream a transaction that has aborted since.  Its first catalog scan notices that. *)
ServerAtCall ==
    IF Streaming
    THEN [ServerNow(db) EXCEPT !.aborted = AbortedInWal, !.hinted = AbortedInWal, !.abortSeenAt = 1..db.nextLsn]
    ELSE ServerNow(db)

(* VACUUM has removed all that the slot's catalog_xmin lets it by now. *)
ReadAfterVacuum(d, rec) ==
    LogicalDecodingProcessRecord(d, [ServerAtCall EXCEPT !.vacuumHorizon = d.slot.catalogXmin], rec)

(* After an error, nothing is confirmed. *)
Confirm(d, lsn) == IF d.failed THEN d ELSE LogicalConfirmReceivedLocation(d, lsn)

(* @pg src/backend/replication/logical/logicalfuncs.c pg_logical_slot_get_changes_guts *)
pg_logical_slot_get_changes_guts(acquired, confirm) ==
    LET read == FoldSeq(ReadAfterVacuum, NewSession(acquired, FALSE), wal)
    IN  IF confirm THEN Confirm(read, db.nextLsn) ELSE read

(* @needs "advance" in Calls *)
(* @pg src/backend/replication/logical/logical.c LogicalSlotAdvanceAndCheckSnapState *)
LogicalSlotAdvanceAndCheckSnapState == Confirm(FoldSeq(ReadAfterVacuum, NewSession(slot, TRUE), wal), db.nextLsn)

(* One record, and the client's reply to it. *)
(* @needs "follow" in Calls *)
(* @pg src/backend/replication/walsender.c XLogSendLogical *)
XLogSendLogical(d, rec) == Confirm(ReadAfterVacuum(d, rec), rec.end)

(* Two-phase decoding starts where the client has got to. *)
WithTwoPhase == IF slot.twoPhaseAt = InvalidLsn THEN [slot EXCEPT !.twoPhaseAt = slot.confirmedFlush] ELSE slot

(* The decoder at the end of a call. *)
Decoded(call) ==
    CASE call = "get"     -> pg_logical_slot_get_changes_guts(slot, TRUE)
      [] call = "peek"    -> pg_logical_slot_get_changes_guts(slot, FALSE)
      [] call = "enable"  -> pg_logical_slot_get_changes_guts(WithTwoPhase, TRUE)
      [] call = "advance" -> LogicalSlotAdvanceAndCheckSnapState
      [] call = "follow"  -> Confirm(FoldSeq(XLogSendLogical, NewSession(slot, FALSE), wal), db.nextLsn)

(* The snapshot files that a checkpoint leaves. *)
(* @pg src/backend/replication/logical/snapbuild.c CheckPointSnapBuild *)
CheckPointSnapBuild(d) == Without(d.files, {lsn \in DOMAIN d.files : lsn < d.slot.restartLsn})

(* A checkpoint follows each call.  "= TRUE" keeps TLC from taking the step *)
(* once for each way in which CanCall holds.                                *)
CallSlot(call) ==
    /\ CanCall = TRUE
    /\ \E d \in {Decoded(call)} :
           /\ slot' = d.slot
           /\ wal' = SelectSeq(wal, LAMBDA rec : rec.lsn >= d.slot.restartLsn)
           /\ files' = CheckPointSnapBuild(d)
           /\ result' = [call |-> call, out |-> d.out, replays |-> d.replays, traps |-> d.traps,
                         subscriber |-> Receive(subscriber, d.out)]
    /\ calls' = IF MaxCalls = NoLimit THEN calls ELSE calls + 1
    /\ step' = [action |-> "call", call |-> call, records |-> <<>>]
    /\ UNCHANGED <<db, phase, creator, other, subscriber, ledger>>

(* A result is judged in the state that holds it.  Unless the call was a  *)
(* peek, what was due has then been confirmed, and must never come again. *)
DropOutput ==
    /\ IF result.call = "peek" THEN UNCHANGED <<subscriber, ledger>>
       ELSE /\ subscriber' = [Disconnect(result.subscriber) EXCEPT !.applied = <<>>]
            /\ ledger' = [ledger EXCEPT !.due = <<>>]
    /\ result' = NoResult
    /\ step' = [action |-> "drop_output", records |-> <<>>]
    /\ UNCHANGED <<db, phase, slot, files, wal, creator, other, calls>>

HasOutput == result.call # "none"

Next ==
    IF HasOutput THEN DropOutput
    ELSE \/ Write \/ ReplicationSlotReserveWal \/ BeginCreation \/ SnapBuildWaitSnapshot
         \/ \E call \in Calls : CallSlot(call)

Spec == Init /\ [][Next]_vars

(***************************************************************************)
(* Transactions end, slot creation takes the steps that it can, and the    *)
(* client keeps calling.  This is weak fairness, written without ENABLED,  *)
(* under which TLC would evaluate each LET of the decoder at every use.    *)
(***************************************************************************)
FairSpec ==
    /\ Spec
    /\ []<>(DOMAIN db.txns = {})
    /\ []<>(phase # "reserved" /\ ~HasWaited)
    /\ []<>(~HasOutput) /\ []<>(~CanCall \/ HasOutput)

----------------------------------------------------------------------------
(* The properties that claims ask about.  An advance sends nothing, by design. *)

Judged(Clause(_, _)) ==
    result.call \notin {"none", "advance"} => Clause(ledger.due, result.subscriber.applied)

NoError == result.subscriber.errors = <<>> /\ (phase = "creating" => ~creator.failed)

(* Each call gives all that is unconfirmed, whole, and nothing that is confirmed. *)
Ordered == Judged(InCommitOrder) /\ Judged(InLsnOrder) /\ Judged(Whole)

(* Replication goes on, and each row is decoded with a catalog that the contract allows. *)
Correct == NoError /\ Judged(WithAllowedCatalog)

(* No call fails an Assert that stands in a function.  Replication asks about the others too. *)
AssertsHold == result.traps = {}

(* Every catalog scan finds the tuple that its snapshot needs. *)
NoneVacuumed ==
    \A event \in Members(result.out) :
        /\ event.callback # "error"
        /\ event.callback = "change" => \A aspect \in Aspects : event.seen[aspect] # NoVersion

XidsOf(txns) == {txn.xid : txn \in Members(txns)}

(* "A ~> B" says that whenever A is true, B is true then or later. *)
EventuallyDelivered ==
    \A xid \in IF XidModulus = 0 THEN 1..(MaxBlocks + MaxSubxacts + MaxAuto) ELSE 1..(XidModulus - 1) :
        xid \in XidsOf(ledger.due) ~> xid \in XidsOf(result.subscriber.applied)

EventuallyReady == phase = "reserved" ~> phase = "ready"
=============================================================================
