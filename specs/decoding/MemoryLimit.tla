---------------------------- MODULE MemoryLimit ----------------------------
(***************************************************************************)
(* reorderbuffer.c: keeping the buffer under logical_decoding_work_mem, by *)
(* streaming or spilling the largest transaction.                          *)
(*                                                                         *)
(* Left out: the pairing heap.  Of equally large transactions, the lowest  *)
(* xid is spilled.  debug_logical_replication_streaming = immediate is     *)
(* like a limit of 1, except that it never asks the commit log.            *)
(***************************************************************************)
EXTENDS Replay

(* @pg src/backend/replication/logical/reorderbuffer.c ReorderBufferCanStartStreaming *)
ReorderBufferCanStartStreaming(d) ==
    d.opt.streaming /\ d.builder.state = CONSISTENT /\ ~SnapBuildXactNeedsSkip(d, d.reading.lsn)

(* @pg src/backend/replication/logical/reorderbuffer.c ReorderBufferLargestTXN *)
ReorderBufferLargestTXN(d) ==
    CHOOSE xid \in DOMAIN d.txns : \A other \in DOMAIN d.txns :
        \/ d.txns[other].size < d.txns[xid].size
        \/ d.txns[other].size = d.txns[xid].size /\ xid <= other

(* It has something to send, and does not end in the middle of a change.   *)
(* After a restart, a transaction whose PREPARE has been sent holds its    *)
(* changes again.  Stock may stream them, and the repair does not.         *)
IsStreamable(d, top) ==
    /\ Is(d, top, "has_streamable_change")
    /\ ~Is(d, top, "has_partial_change")
    /\ Has(d, "discard-aborted") => ~Is(d, top, "is_aborted")
    /\ IsRepaired(d, "no-streaming-after-prepare") => ~Is(d, top, "is_prepared")

(* InvalidXid if there is none. *)
(* @needs Streaming *)
(* @pg src/backend/replication/logical/reorderbuffer.c ReorderBufferLargestStreamableTopTXN *)
ReorderBufferLargestStreamableTopTXN(d) ==
    LET Larger(largest, top) ==
            IF IsStreamable(d, top) /\ TotalSize(d, top) > largest.size
            THEN [xid |-> top, size |-> TotalSize(d, top)] ELSE largest
    IN  FoldSeq(Larger, [xid |-> InvalidXid, size |-> 0], d.based).xid

(* Stock drops the changes of the subtransactions too, but goes on queueing *)
(* theirs.  So a confirmation can be replayed without its insertion.        *)
MarkedAborted(d, xid) == IF IsRepaired(d, "mark-aborted-subxacts") THEN Family(d, xid) ELSE <<xid>>

(* The commit log may know of an abort whose record is still unread.  Then *)
(* the transaction's changes are dropped.  Otherwise C returns false, and  *)
(* `Evict` is what its caller does next.                                   *)
(* @pg src/backend/replication/logical/reorderbuffer.c ReorderBufferCheckAndTruncateAbortedTXN *)
ReorderBufferCheckAndTruncateAbortedTXN(d, xid, Evict(_, _)) ==
    IF xid \in d.reading.server.aborted /\ Has(d, "discard-aborted")
    THEN FoldSeq(LAMBDA e, each : SetFlag(e, each, "is_aborted"), ReorderBufferTruncateTXN(d, xid), MarkedAborted(d, xid))
    ELSE Evict(d, xid)

IsOverLimit(d) == d.opt.workMem # NoLimit /\ d.size >= d.opt.workMem

(* One round of the loop: stream if that is possible, and spill if not. *)
(* @needs WorkMem *)
EvictLargest(d) ==
    LET top == IF ReorderBufferCanStartStreaming(d) THEN ReorderBufferLargestStreamableTopTXN(d)
               ELSE InvalidXid
    IN  IF top # InvalidXid THEN ReorderBufferCheckAndTruncateAbortedTXN(d, top, ReorderBufferStreamTXN)
        ELSE ReorderBufferCheckAndTruncateAbortedTXN(d, ReorderBufferLargestTXN(d), ReorderBufferSerializeTXN)

(* @pg src/backend/replication/logical/reorderbuffer.c ReorderBufferCheckMemoryLimit *)
ReorderBufferCheckMemoryLimit(d) == IF IsOverLimit(d) THEN While(IsOverLimit, EvictLargest, d) ELSE d

----------------------------------------------------------------------------
(* A block must not end between a TOAST chunk and its row, or between a *)
(* speculative insertion and its verdict.                               *)

BeginsPartialChange(change) ==
    \/ change.action = "spec_insert"
    \/ change.action = "insert" /\ change.class = "toast"

EndsPartialChange(change) ==
    \/ change.action \in {"insert", "update"} /\ change.clearToast
    \/ change.action \in {"spec_confirm", "spec_abort"}

NotePartialChange(d, top, change) ==
    IF BeginsPartialChange(change) THEN SetFlag(d, top, "has_partial_change")
    ELSE IF EndsPartialChange(change) THEN [d EXCEPT !.txns[top].flags = @ \ {"has_partial_change"}]
    ELSE d

(* A transaction that had to be spilled is streamed as soon as its change is complete. *)
(* @pg src/backend/replication/logical/reorderbuffer.c ReorderBufferProcessPartialChange *)
ReorderBufferProcessPartialChange(d, change) ==
    LET top   == TopLevel(d, change.xid)
        noted == NotePartialChange(d, top, change)
    IN  IF ~d.opt.streaming THEN d
        ELSE IF /\ ReorderBufferCanStartStreaming(d)
                /\ ~Is(noted, top, "has_partial_change")
                /\ Is(d, change.xid, "is_serialized")
                /\ Is(d, top, "has_streamable_change")
        THEN ReorderBufferStreamTXN(noted, top)
        ELSE noted
=============================================================================
