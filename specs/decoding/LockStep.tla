------------------------------ MODULE LockStep ------------------------------
(***************************************************************************)
(* Two decoders read one WAL as the backends write it, from a slot that is *)
(* already consistent.  The reference is the stock Release, with no        *)
(* memory limit.  The subject is what SubjectOptions makes it.  Each feeds *)
(* its own subscriber, and both are held to the contract.                  *)
(*                                                                         *)
(* A real decoder lags behind the server.  That matters only for a         *)
(* transaction that has aborted before the decoder reads that record: the  *)
(* commit log says so, and its catalog tuples may be dead.  So the subject *)
(* may at any time find a running xid aborted; that xid is then `doomed`,  *)
(* and must not commit.  A crashed xid, which has no record, is doomed too.*)
(*                                                                         *)
(* Left out: creating the slot and restarting from it (see SlotCalls), and *)
(* catalog pages that have changed by the time of a replay.  Replication   *)
(* has all that.                                                           *)
(***************************************************************************)
EXTENDS Backends, SubjectOptions, Assertions, Contract, Subscriber

Lags == FALSE               \* @setting a decoder that learns of aborts early

(* A patch that fixes a fault of the reference is checked with this off. *)
JudgesReference == TRUE     \* @setting stock held to the contract too

ASSUME Lags \in BOOLEAN /\ JudgesReference \in BOOLEAN

(* pgoutput streams a message under its top-level xid, so a client cannot  *)
(* take it back with its subtransaction.  Subscriber would, wrongly.       *)
ASSUME ~(Streaming /\ "message" \in BlockStatements /\ MaxSubxacts > 0)

Sides == {"reference", "subject"}

VARIABLES
    decoder,            \* one for each side
    subscriber,         \* likewise
    ledger,             \* the contract's
    doomed              \* aborted xids whose end the subject has not read

vars == <<db, step, decoder, subscriber, ledger, doomed>>

TypeOK ==
    /\ BackendsTypeOK
    /\ DOMAIN decoder = Sides /\ \A side \in Sides : IsDecoder(decoder[side])
    /\ DOMAIN subscriber = Sides /\ \A side \in Sides : IsSubscriber(subscriber[side])
    /\ IsLedger(ledger)
    /\ doomed \subseteq XidType

(* The decoder of a slot that was created while nothing was running. *)
Consistent(options) ==
    Drained(DecodingContextFindStartpoint(
        CreateInitDecodingContext(options, NewSlot(FirstRecord.lsn, FirstXid), NoEntries, FALSE),
        Server(InitialCatalog, {}), <<FirstRecord>>))

Init ==
    /\ BackendsInit
    /\ decoder = [reference |-> Consistent([OnRelease("stock") EXCEPT !.readsCatalogIn = ReadsCatalogIn]),
                  subject   |-> Consistent(SubjectOptions)]
    /\ subscriber = [side \in Sides |-> NewSubscriber]
    /\ ledger = NewLedger(InitialCatalog)
    /\ doomed = {}

----------------------------------------------------------------------------
(***************************************************************************)
(* Early aborts.  An early abort is [xid, at]: the xid that the subject    *)
(* finds aborted, and the LSNs of the changes whose catalog scans notice.  *)
(* Most would change nothing.  So the subject first takes a step without   *)
(* one, and only those are tried that this step would have met.            *)
(***************************************************************************)
LsnsFrom(replay, first) == {lsn \in {replay.merged[i].lsn : i \in 1..Len(replay.merged)} : lsn >= first}

(* A replay can meet one at any change that may scan a catalog.  A block  *)
(* watches that change's writer, and a prepared transaction its top level. *)
AbortsMetIn(replay) ==
    LET scanning == {change \in Members(replay.merged) : change.action \in ScanningActions}
    IN  {[xid |-> IF replay.streaming THEN change.xid ELSE replay.xid, at |-> LsnsFrom(replay, change.lsn)]
            : change \in scanning}

(* Whether the step from `before` to `after` streamed or spilled the transaction. *)
WasEvicted(before, after, xid) ==
    \/ \E replay \in Members(after.replays) : replay.streaming /\ replay.xid = xid
    \/ after.txns[xid].spilled # (IF IsKnown(before, xid) THEN before.txns[xid].spilled ELSE <<>>)

(* An eviction meets one too, because it asks the commit log first. *)
EarlyAborts(server, before, after) ==
    LET inReplays   == UNION {AbortsMetIn(replay) : replay \in Members(after.replays)}
        evicted     == {xid \in DOMAIN after.txns : WasEvicted(before, after, xid)}
        atEvictions == {[xid |-> xid, at |-> {}] : xid \in evicted}
    IN  {early \in inReplays \cup atEvictions : early.xid \in RunningXids(server)}

(* An xid aborts with the level that it was released into, and those inside that. *)
AbortedIn(txn, xids) ==
    LET IsAborted(depth) == \E outer \in 1..depth : XidsOfLevel(txn.levels[outer]) \cap xids # {}
    IN  UNION {XidsOfLevel(txn.levels[depth]) : depth \in {depth \in 1..Len(txn.levels) : IsAborted(depth)}}

AbortedWith(server, xids) == xids \cup UNION {AbortedIn(server.txns[top], xids) : top \in DOMAIN server.txns}

(* The subject's step if `xids` have aborted too, and the scans `at` some LSNs notice. *)
SubjectKnowing(server, records, xids, at) ==
    LET ahead == [Server(server.catalog, server.committed) EXCEPT
                     !.aborted = AbortedWith(server, doomed \cup xids),
                     !.hinted = AbortedWith(server, xids), !.abortSeenAt = at]
    IN  ProcessRecords(decoder.subject, ahead, records)

(* A change may find all that it needs in the caches, and so miss the abort *)
(* of a doomed xid.  But one that fails has scanned a catalog, and so has   *)
(* seen that abort first.  Such a step, `tried`, is taken again.            *)
SeeingAbortsBeforeFailure(server, records, tried, xids, at) ==
    IF tried.failed /\ tried.out # <<>> /\ doomed # {}
    THEN SubjectKnowing(server, records, xids, at \cup {Last(tried.out).lsn})
    ELSE tried

----------------------------------------------------------------------------
(* A side's step if it meets no early abort. *)
PlainStep(side, server, records) == ProcessRecords(decoder[side], Server(server.catalog, server.committed), records)

AbortedByStep == IF step'.action = "commit" THEN {} ELSE RunningXids(db) \ RunningXids(db')

(* No record tells of these, so even a decoder that does not lag goes on with them. *)
CrashedByStep == IF step'.action = "crash" THEN AbortedByStep ELSE {}

(* Both decoders read the records that have left the server as `server`. *)
BothDecode(server, records) ==
    \E reference \in {PlainStep("reference", server, records)}, plain \in {PlainStep("subject", server, records)} :
        LET SubjectGoesOn(tried, xids, at) ==
                /\ decoder' = [reference |-> reference,
                               subject   |-> SeeingAbortsBeforeFailure(server, records, tried, xids, at)]
                /\ doomed' = xids \cup {xid \in doomed \cup CrashedByStep : xid \in RunningXids(server) \/ IsKnown(tried, xid)}
        IN  \/ SubjectGoesOn(plain, {}, {})
            \/ /\ Lags
               /\ \E early \in EarlyAborts(server, decoder.subject, plain) :
                  \E tried \in {SubjectKnowing(server, records, {early.xid}, early.at)} :
                      SubjectGoesOn(tried, {early.xid}, early.at)

HasOutput ==
    \/ ledger.due # <<>>
    \/ \E side \in Sides : decoder[side].out # <<>> \/ decoder[side].replays # <<>> \/ decoder[side].traps # {}

(* A backend writes, and everything downstream follows at once. *)
Write ==
    /\ BackendStep
    /\ step'.action = "commit" => LiveXids(db.txns[step'.xid]) \cap doomed = {}
    /\ \E server \in {db'}, records \in {step'.records} :
           /\ BothDecode(server, records)
           /\ ledger' = FoldSeq(Record, ledger, records)
    /\ \E decoded \in {decoder'} : subscriber' = [side \in Sides |-> Receive(subscriber[side], decoded[side].out)]

(* Output is judged in the state that holds it, and then dropped. *)
DropOutput ==
    /\ decoder' = [side \in Sides |-> Drained(decoder[side])]
    /\ subscriber' = [side \in Sides |-> [subscriber[side] EXCEPT !.applied = <<>>]]
    /\ ledger' = [ledger EXCEPT !.due = <<>>]
    /\ step' = [action |-> "drop_output", records |-> <<>>]
    /\ UNCHANGED <<db, doomed>>

Next == IF HasOutput THEN DropOutput ELSE Write

Spec == Init /\ [][Next]_vars

----------------------------------------------------------------------------
(* The invariants that claims ask about. *)

JudgedSides == IF JudgesReference THEN Sides ELSE {"subject"}

Judged(Clause(_, _)) == \A side \in JudgedSides : Clause(ledger.due, subscriber[side].applied)

NoError == \A side \in JudgedSides : subscriber[side].errors = <<>>

(* Transactions come out whole, once and in commit order, with their rows  *)
(* in LSN order and nothing that was rolled back.                          *)
Ordered == Judged(InCommitOrder) /\ Judged(InLsnOrder) /\ Judged(Whole)

(* Replication goes on, and each row is decoded with a catalog that the contract allows. *)
Correct == NoError /\ Judged(WithAllowedCatalog)

(* These two ask for more than the contract does, and stock keeps neither. *)
Exact        == Judged(WithExactCatalog)
WrittenOrder == Judged(InWrittenOrder)

(* The plugins get the same callbacks with the same catalogs.  Messages are *)
(* compared apart, because stock lets one tie with the row that follows it. *)
Equivalent ==
    LET Messages(side) == SelectSeq(decoder[side].out, LAMBDA event : event.callback = "message")
        Others(side)   == SelectSeq(decoder[side].out, LAMBDA event : event.callback # "message")
    IN  Others("reference") = Others("subject") /\ Messages("reference") = Messages("subject")

(* For decoders whose callbacks differ by design: the subscribers' rows. *)
SameRows == AgreeWhereFixed(ledger.due, subscriber.reference.applied, subscriber.subject.applied)

(* ReorderBufferAbortOld stops at a prepared transaction, so a crashed one *)
(* behind that stays in the buffer until a later running-xacts record.     *)
MayEndLate == IF {"prepare", "crash"} \subseteq Endings THEN doomed \cap DOMAIN decoder.subject.txns ELSE {}

(* The subscriber holds nothing of a transaction that is known to be over. *)
NothingLeftSpooled == DOMAIN subscriber.subject.spool \subseteq DOMAIN ledger.open \cup MayEndLate

(* A build with assertions does not crash. *)
AssertsHold == \A side \in JudgedSides : FailedAsserts(decoder[side]) = {}

UnderMemoryLimit == WorkMem # NoLimit => MemoryInUse(decoder.subject) < WorkMem

(* No block ends between a TOAST chunk or a speculative insertion and its row. *)
BlocksAreComplete ==
    \A replay \in Members(decoder.subject.replays) :
        LET rows == SelectSeq(replay.merged, LAMBDA change : "class" \in DOMAIN change)
        IN  rows # <<>> => Last(rows).action # "spec_insert" /\ Last(rows).class # "toast"

QueuesInLsnOrder ==
    \A replay \in Members(decoder.subject.replays) : \A queue \in Members(replay.queues) : AssertChangeLsnOrder(queue)
=============================================================================
