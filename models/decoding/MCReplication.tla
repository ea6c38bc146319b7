--------------------------- MODULE MCReplication ---------------------------
(* All of decoding at once, with its witnesses.  MCLockStep has more of them. *)
EXTENDS Replication, MCLockStep

(* Everything but `step`. *)
ReplicationView == <<FullView, replicationVars>>

TurnedOnAfterPrepare == \E rec \in Members(wal) : rec.kind = "prepare" /\ rec.lsn < decoder.subject.slot.twoPhaseAt

----------------------------------------------------------------------------
(* Tuplecids. *)

KeepsDdl == FALSE       \* @setting rollbacks that take back only rows

ASSUME KeepsDdl \in BOOLEAN

DdlWasRolledBack ==
    \/ db.pruned > 0
    \/ \E aspect \in Aspects, table \in Tables : \E tuple \in Members(db.catalog[aspect][table]) :
           tuple.xmin \notin db.committed \cup RunningXids(db) \cup {InvalidXid}

TupleCidsNext == ReplicationNext /\ (KeepsDdl => ~DdlWasRolledBack')

TupleCidsSpec == ReplicationInit /\ [][TupleCidsNext]_<<vars, replicationVars>>

(* Correct, asked only about what is published, which any client can see. *)
CorrectPublications ==
    EachItem(ledger.due, subscriber.subject.applied,
             LAMBDA seen, item : \E version \in item.allowed.publication : IsPublished(version), MayBeUnpublished)

(* Witnesses. *)
RowsAloneRolledBack == step.action = "rollback_to" /\ db.txns[step.xid].cid > 0

TidReused == db.pruned > 0 /\ \E rec \in Members(step.records) : rec.kind = "new_cid"

StreamedAheadOfDdl ==
    \E replay \in Replays, rec \in Members(wal \o Joined(unread)) :
        /\ replay.streaming /\ Count(replay.merged, "insert") > 0 /\ Count(replay.merged, "command_id") > 0
        /\ rec.kind = "new_cid" /\ rec.lsn > Last(replay.merged).lsn
=============================================================================
