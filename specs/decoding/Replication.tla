---------------------------- MODULE Replication ----------------------------
(***************************************************************************)
(* All of logical decoding at once.  A slot is created among running       *)
(* transactions.  A walsender reads it, lags behind the server, and finds  *)
(* the catalogs and the commit log as they are by then.  Its client        *)
(* confirms, reconnects, and turns two-phase decoding on.  VACUUM removes  *)
(* what it may, and a second slot shares the snapshot files.               *)
(*                                                                         *)
(* LockStep and SlotCalls each take a part of this, with reductions that   *)
(* let an exhaustive search go further.  This system has none, so it is    *)
(* simulated at large bounds, and searched at small ones.                  *)
(*                                                                         *)
(* The variables and the invariants are LockStep's.  The subject is the    *)
(* walsender's decoder.  The reference is a stock decoder with the same    *)
(* repairs, which has read the WAL from its start and is never restarted.  *)
(* It and the ledger take each record when the subject first does.         *)
(* `doomed` has the xids that have aborted, and that it may still meet.    *)
(*                                                                         *)
(* The calls are                                                           *)
(*                                                                         *)
(*   confirm       the client confirms all that it has been sent           *)
(*   reconnect     it asks a new walsender to start where the last ended   *)
(*   get           both, as pg_logical_slot_get_changes does               *)
(*   enable        a reconnection that turns two-phase decoding on         *)
(*   advance       pg_replication_slot_advance, to the end of the WAL      *)
(*   advance_peer  the same for the second slot                            *)
(*                                                                         *)
(* Left out: a client that asks again for what it has been sent (see       *)
(* SlotCalls), or confirms less than that (see SlotFeedback).  Nor can a   *)
(* record come between a new slot's restart_lsn and its running-xacts      *)
(* record.                                                                 *)
(***************************************************************************)
EXTENDS LockStep

SlotExists == TRUE      \* @setting a slot that exists from the start
Calls      == {}        \* @setting kinds of call
MaxCalls   == 0         \* @setting calls of the slot
Vacuums    == FALSE     \* @setting pruning of rolled-back catalog tuples
LagsFully  == FALSE     \* @setting a lagging decoder that reads only when no block is open

ASSUME {SlotExists, Vacuums, LagsFully} \subseteq BOOLEAN /\ MaxCalls \in Nat
ASSUME Calls \subseteq {"confirm", "reconnect", "get", "enable", "advance", "advance_peer"}

VARIABLES
    phase,      \* how far the slot's creation has got
    wal,        \* the records that have been read, from the older restart_lsn on
    unread,     \* the later ones, in a batch for each step that wrote some
    peer,       \* the second slot
    calls       \* how many there have been

replicationVars == <<phase, wal, unread, peer, calls>>

ReplicationTypeOK ==
    /\ TypeOK
    /\ phase \in {"absent", "reserved", "creating", "ready"}
    /\ \A records \in Members(unread) \cup {wal} : \A rec \in Members(records) : IsWalRecord(rec)
    /\ peer \in SlotType
    /\ calls \in 0..MaxCalls

HasPeer == "advance_peer" \in Calls

(* A slot whose client will turn two-phase decoding on starts without it. *)
CreationOptions == [SubjectOptions EXCEPT !.twoPhase = @ /\ "enable" \notin Calls]

ReferenceOptions ==
    [OnRelease("stock") EXCEPT !.repairs = Repaired, !.readsCatalogIn = ReadsCatalogIn, !.maxDistributed = MaxDistributed]

NoSlot == NewSlot(InvalidLsn, InvalidXid)

(* Until its creation has begun, the subject only holds the slot and the snapshot files. *)
ReplicationInit ==
    /\ BackendsInit
    /\ decoder = [reference |-> Consistent(ReferenceOptions),
                  subject   |-> IF SlotExists THEN Consistent(CreationOptions)
                                ELSE CreateDecodingContext(CreationOptions, NoSlot, NoEntries)]
    /\ subscriber = [side \in Sides |-> NewSubscriber]
    /\ ledger = NewLedger(InitialCatalog)
    /\ doomed = {}
    /\ phase = IF SlotExists THEN "ready" ELSE "absent"
    /\ wal = <<FirstRecord>> /\ unread = <<>>
    /\ peer = IF HasPeer THEN Consistent(ReferenceOptions).slot ELSE NoSlot
    /\ calls = 0

----------------------------------------------------------------------------
(* Starting a decoder. *)

Joined(batches) == FoldSeq(LAMBDA all, batch : all \o batch, <<>>, batches)

(* The end of the last record that the subject has read. *)
ReadTo == IF unread = <<>> THEN db.nextLsn ELSE unread[1][1].lsn

RecordsFrom(records, lsn) == SelectSeq(records, LAMBDA rec : rec.lsn >= lsn)

(* What the subject finds outside the WAL.  VACUUM has removed all that its slot allows. *)
ServerFor(server, slot, aborted) ==
    [Server(server.catalog, server.committed) EXCEPT
        !.vacuumHorizon = slot.catalogXmin, !.aborted = aborted, !.hinted = aborted]

(* A new walsender reads the `records` from restart_lsn on, and is to send none of them. *)
(* @pg src/backend/replication/walsender.c StartLogicalReplication *)
StartLogicalReplication(slot, files, server, records) ==
    LET options == [SubjectOptions EXCEPT !.twoPhase = slot.twoPhaseAt # InvalidLsn]
        started == [CreateDecodingContext(options, slot, files) EXCEPT !.builder.startDecodingAt = Last(records).end]
    IN  ProcessRecords(started, ServerFor(server, slot, doomed), RecordsFrom(records, slot.restartLsn))

(* @needs "advance" in Calls or "advance_peer" in Calls *)
(* @pg src/backend/replication/logical/logical.c LogicalSlotAdvanceAndCheckSnapState *)
LogicalSlotAdvanceAndCheckSnapState(slot, files) ==
    LET options == [SubjectOptions EXCEPT !.fastForward = TRUE, !.streaming = FALSE, !.twoPhase = FALSE]
        read    == ProcessRecords(CreateDecodingContext(options, slot, files), ServerFor(db, slot, doomed),
                                  RecordsFrom(wal \o Joined(unread), slot.restartLsn))
    IN  LogicalConfirmReceivedLocation(read, db.nextLsn)

----------------------------------------------------------------------------
(***************************************************************************)
(* Reading.  Each action is told the `server` as it is by then, the xids   *)
(* that have `aborted`, and the `records` to read.                         *)
(***************************************************************************)

(* The subject has become `subject`.  The reference and the ledger follow, *)
(* and their output counts if it `isDue` to the subject's client.          *)
OthersFollow(subject, worker, server, records, isDue) ==
    \E reference \in {PlainStep("reference", server, records)}, book \in {FoldSeq(Record, ledger, records)} :
        /\ decoder' = [reference |-> IF isDue THEN reference ELSE Drained(reference), subject |-> subject]
        /\ subscriber' = [reference |-> Receive(subscriber.reference, IF isDue THEN reference.out ELSE <<>>),
                          subject   |-> Receive(worker, subject.out)]
        /\ ledger' = IF isDue THEN book ELSE [book EXCEPT !.due = <<>>]
        /\ wal' = wal \o records

(* The changes whose catalog scans would have found an abort. *)
LsnsMeetingAborts(d, aborted) ==
    LET Meets(replay, change) == change.action \in ScanningActions /\ {replay.xid, change.xid} \cap aborted # {}
    IN  UNION {{change.lsn : change \in {change \in Members(replay.merged) : Meets(replay, change)}}
                : replay \in Members(d.replays)}

(* A change that cannot find its relation has scanned a catalog. *)
FailsInScanUpTo(d, lsn) ==
    /\ d.failed /\ d.out # <<>> /\ Last(d.out).lsn <= lsn
    /\ Last(d.out).message \in {"could not map filenumber", "could not open relation"}

(* Every change may scan a catalog, and so notice an abort.  Or the caches *)
(* spare the walsender all scans up to some change, and hide it so long.   *)
WalsenderReads(server, aborted, records) ==
    LET ScanningAfter(lsn) ==
            ProcessRecords(decoder.subject,
                           [ServerFor(server, decoder.subject.slot, aborted) EXCEPT !.abortSeenAt = (lsn + 1)..server.nextLsn],
                           records)
    IN  \E scanning \in {ScanningAfter(InvalidLsn)} :
        \E spared \in {InvalidLsn} \cup LsnsMeetingAborts(scanning, aborted) :
        \E subject \in {IF spared = InvalidLsn THEN scanning ELSE ScanningAfter(spared)} :
            /\ ~FailsInScanUpTo(subject, spared)
            /\ OthersFollow(subject, subscriber.subject, server, records, TRUE)
            /\ UNCHANGED phase

(* @pg src/backend/storage/ipc/procarray.c GetOldestSafeDecodingTransactionId *)
GetOldestSafeDecodingTransactionId(server) ==
    IF HasPeer /\ TransactionIdPrecedes(peer.catalogXmin, OldestRunningXid(server)) THEN peer.catalogXmin
    ELSE OldestRunningXid(server)

(* The creator's first record is the one that reserved its WAL.  It gets its catalog_xmin just before. *)
Creator(server, records) ==
    IF phase = "creating" THEN decoder.subject
    ELSE CreateInitDecodingContext(CreationOptions, NewSlot(records[1].lsn, GetOldestSafeDecodingTransactionId(server)),
                                   decoder.subject.files, FALSE)

(* The creator has nowhere to send output, and crashes if it has any.  Once *)
(* it is consistent, a walsender takes over.                                *)
CreatorReads(server, aborted, records) ==
    \E creator \in {Creator(server, records)} :
    \E read \in {DecodingContextFindStartpoint(creator, ServerFor(server, creator.slot, aborted), records)} :
        LET isReady == read.builder.state = CONSISTENT /\ read.out = <<>>
            started == StartLogicalReplication(read.slot, read.files, server, wal \o records)
        IN  /\ \E subject \in {IF isReady THEN [started EXCEPT !.traps = @ \cup read.traps]
                               ELSE IF read.out = <<>> \/ read.failed THEN read
                               ELSE Fail(Drained(read), read.out[1].xid, read.out[1].lsn,
                                         "the plugin is called while the slot is being created")} :
                   OthersFollow(subject, subscriber.subject, server, records, FALSE)
            /\ phase' = IF isReady THEN "ready" ELSE "creating"

(* No replay meets an xid after its abort record.  One that crashed has none, *)
(* and can outlast ReorderBufferAbortOld behind a prepared transaction.       *)
WithoutAbortRecord(records, xids) ==
    xids \ UNION {{rec.xid} \cup Members(rec.subxacts) : rec \in {rec \in Members(records) : rec.kind = "abort"}}

(* The `later` batches stay unread. *)
Reads(server, aborted, records, later) ==
    /\ IF phase = "ready" THEN WalsenderReads(server, aborted, records) ELSE CreatorReads(server, aborted, records)
    /\ unread' = later
    /\ doomed' = IF later = <<>> THEN WithoutAbortRecord(wal', aborted) ELSE aborted

(* A decoder that lags takes the next `count` batches.  A creator takes one at a time. *)
ReadBatches(count) ==
    /\ unread # <<>>
    /\ \E taken \in {IF phase = "ready" THEN count ELSE 1} : \E records \in {Joined(SubSeq(unread, 1, taken))} :
           /\ Reads(db, doomed, records, SubSeq(unread, taken + 1, Len(unread)))
           /\ step' = [action |-> "read", upTo |-> Last(records).lsn, records |-> <<>>]
    /\ UNCHANGED <<db, peer, calls>>

CatchUp == ReadBatches(Len(unread))

ReadLater == IF LagsFully THEN DOMAIN db.txns = {} /\ CatchUp ELSE ReadBatches(1)

----------------------------------------------------------------------------
(* The server's steps. *)

(* What the step has written waits for a decoder that lags, and is otherwise read at once. *)
PassedOn(phaseIfUnread) ==
    /\ \E server \in {db'}, records \in {step'.records} :
           IF phaseIfUnread = "absent"
           THEN /\ OthersFollow(decoder.subject, subscriber.subject, server, records, FALSE)
                /\ UNCHANGED <<phase, unread, doomed>>
           ELSE IF Lags \/ records = <<>>
           THEN /\ unread' = IF records = <<>> THEN unread ELSE Append(unread, records)
                /\ doomed' = IF Lags THEN doomed \cup AbortedByStep ELSE doomed
                /\ phase' = phaseIfUnread
                /\ UNCHANGED <<decoder, subscriber, ledger, wal>>
           ELSE \E aborted \in {doomed \cup CrashedByStep} : Reads(server, aborted, records, <<>>)
    /\ UNCHANGED <<peer, calls>>

BackendWrites == BackendStep /\ PassedOn(phase)

Vacuum ==
    /\ Vacuums
    /\ \E pruned \in {PruneCatalogs(Draft)} : pruned.pruned > db.pruned /\ Take(pruned, [action |-> "vacuum"])
    /\ PassedOn(phase)

(* @pg src/backend/replication/slot.c ReplicationSlotReserveWal *)
ReplicationSlotReserveWal ==
    phase = "absent" /\ Take(LogStandbySnapshot(Draft), [action |-> "create_slot"]) /\ PassedOn("reserved")

(* When those that it waited for have ended, the creator asks for a record. *)
(* @pg src/backend/replication/logical/snapbuild.c SnapBuildWaitSnapshot *)
SnapBuildWaitSnapshot ==
    /\ phase = "creating" /\ unread = <<>> /\ ~decoder.subject.failed
    /\ ~TransactionIdPrecedes(OldestRunningXid(db), decoder.subject.builder.nextPhaseAt)
    /\ Take(LogStandbySnapshot(Draft), [action |-> "wait_ends"])
    /\ PassedOn(phase)

----------------------------------------------------------------------------
(* The calls. *)

(* A checkpoint follows, and removes the WAL that neither slot needs. *)
ClientGoesOn(subject, worker) ==
    /\ decoder' = [decoder EXCEPT !.subject = subject]
    /\ subscriber' = [subscriber EXCEPT !.subject = Receive(worker, subject.out)]
    /\ wal' = RecordsFrom(wal, IF HasPeer THEN Min(peer.restartLsn, subject.slot.restartLsn) ELSE subject.slot.restartLsn)
    /\ UNCHANGED <<ledger, doomed, unread, peer>>

Confirmed == LogicalConfirmReceivedLocation(decoder.subject, ReadTo)

Reconnect(slot) ==
    \E subject \in {StartLogicalReplication(slot, decoder.subject.files, db, wal)} :
        ClientGoesOn(subject, Disconnect(subscriber.subject))

(* Two-phase decoding starts where the client has got to. *)
Enable == decoder.subject.slot.twoPhaseAt = InvalidLsn /\ Reconnect([decoder.subject.slot EXCEPT !.twoPhaseAt = ReadTo])

(* What is skipped is not due.  Whoever skips a PREPARE is promised nothing *)
(* about its COMMIT PREPARED, so the client does not.                       *)
Advance ==
    /\ decoder.subject.slot.twoPhaseAt # InvalidLsn => Unprepared(db) = DOMAIN db.txns
    /\ \E skipped \in {Joined(unread)},
          advanced \in {LogicalSlotAdvanceAndCheckSnapState(decoder.subject.slot, decoder.subject.files)} :
       \E started \in {StartLogicalReplication(advanced.slot, advanced.files, db, wal \o skipped)} :
           OthersFollow([started EXCEPT !.traps = @ \cup advanced.traps], NewSubscriber, db, skipped, FALSE)
    /\ unread' = <<>>
    /\ UNCHANGED <<doomed, peer>>

(* Whichever slot first reads a running-xacts record writes the snapshot file for it. *)
AdvancePeer ==
    /\ \E advanced \in {LogicalSlotAdvanceAndCheckSnapState(peer, decoder.subject.files)} :
           /\ peer' = advanced.slot
           /\ decoder' = [decoder EXCEPT !.subject.files = advanced.files, !.subject.traps = advanced.traps]
    /\ UNCHANGED <<subscriber, ledger, doomed, wal, unread>>

CallSlot(call) ==
    /\ calls < MaxCalls /\ ~decoder.subject.failed
    /\ call # "advance_peer" => phase = "ready"
    /\ CASE call = "confirm"      -> \E subject \in {Confirmed} : ClientGoesOn(subject, subscriber.subject)
         [] call = "reconnect"    -> Reconnect(decoder.subject.slot)
         [] call = "get"          -> Reconnect(Confirmed.slot)
         [] call = "enable"       -> Enable
         [] call = "advance"      -> Advance
         [] call = "advance_peer" -> AdvancePeer
    /\ calls' = calls + 1
    /\ step' = [action |-> "call", call |-> call, records |-> <<>>]
    /\ UNCHANGED <<db, phase>>

----------------------------------------------------------------------------
OutputIsDropped == DropOutput /\ UNCHANGED replicationVars

ReplicationNext ==
    IF HasOutput THEN OutputIsDropped
    ELSE \/ BackendWrites \/ ReadLater \/ Vacuum
         \/ ReplicationSlotReserveWal \/ SnapBuildWaitSnapshot
         \/ \E call \in Calls : CallSlot(call)

ReplicationSpec == ReplicationInit /\ [][ReplicationNext]_<<vars, replicationVars>>

(* As in SlotCalls.  A row whose publication is not found is dropped, which Whole notices. *)
NoneVacuumed ==
    /\ NoError /\ Judged(Whole)
    /\ \A txn \in Members(subscriber.subject.applied) : \A event \in Members(txn.items) :
           event.callback = "change" => \A aspect \in Aspects : event.seen[aspect] # NoVersion
=============================================================================
