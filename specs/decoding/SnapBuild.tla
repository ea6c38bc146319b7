----------------------------- MODULE SnapBuild -----------------------------
(***************************************************************************)
(* snapbuild.c at work: which transactions changed the catalogs, and how a *)
(* running transaction learns of that.  Stock, or "eager", distribution    *)
(* queues a snapshot for every running transaction at each catalog commit. *)
(* The lazy patch queues one just before a transaction's next change.      *)
(* The rest of that file is in SnapBuildStartup.                           *)
(*                                                                         *)
(* Left out: the growth of committed.xip (see XipMerge), and exporting a   *)
(* snapshot.                                                               *)
(***************************************************************************)
EXTENDS ReorderBuffer

(* @pg src/backend/replication/logical/snapbuild.c SnapBuildBuildSnapshot *)
SnapBuildBuildSnapshot(d) ==
    LET builder == d.builder
        sorts   == \/ d.opt.xip = "stock"
                   \/ d.opt.xip = "v3" /\ builder.state < CONSISTENT        \* patch: sorted xip
    IN  Snapshot(builder.xmin, builder.xmax, IF sorts THEN SortXids(builder.committed) ELSE builder.committed)

(* builder->snapshot = SnapBuildBuildSnapshot(builder) *)
RebuildSnapshot(d) ==
    Asserting([d EXCEPT !.builder.snapshot = SnapBuildBuildSnapshot(d)],
              d.builder.state >= FULL_SNAPSHOT /\ InvalidXid \notin {d.builder.xmin, d.builder.xmax},
              "SnapBuildBuildSnapshot: state >= SNAPBUILD_FULL_SNAPSHOT, with xmin and xmax")

(* @pg src/backend/replication/logical/snapbuild.c SnapBuildGetOrBuildSnapshot *)
SnapBuildGetOrBuildSnapshot(d) == IF IsSnapshot(d.builder.snapshot) THEN d ELSE RebuildSnapshot(d)

----------------------------------------------------------------------------
(* Patch: lazy distribution.  The builder counts catalog commits in its    *)
(* `generation`, and a transaction notes the last one that it has been     *)
(* given the snapshot of.                                                  *)

NextGeneration(d) == IF IsLazy(d) THEN [d EXCEPT !.builder.generation = @ + 1] ELSE d

NoteGeneration(d, top) == [d EXCEPT !.txns[top].generation = d.builder.generation]

(* v1 queues the snapshot in the top level, at the LSN of the change, with *)
(* which it ties if that change goes to a subtransaction's queue.          *)
CatchUpLazily(d, xid, lsn) ==
    LET top   == TopLevel(d, xid)
        queue == IF IsVariant(d, "lazy-in-subxact") THEN xid ELSE top
        at    == IF IsVariant(d, "lazy-repaired") THEN lsn - 1 ELSE lsn
    IN  IF d.txns[top].generation < d.builder.generation
        THEN NoteGeneration(ReorderBufferAddSnapshot(d, queue, at, d.builder.snapshot), top)
        ELSE d

----------------------------------------------------------------------------
(* What SnapBuildProcessChange returns: whether the change can be decoded. *)
IsDecodable(d, xid) ==
    \/ d.builder.state = CONSISTENT
    \/ d.builder.state = FULL_SNAPSHOT /\ ~TransactionIdPrecedes(xid, d.builder.nextPhaseAt)

GiveBaseSnapshot(d, xid) ==
    LET built == SnapBuildGetOrBuildSnapshot(d)
        given == ReorderBufferSetBaseSnapshot(built, xid, built.builder.snapshot)
    IN  IF IsVariant(d, "lazy-repaired") THEN NoteGeneration(given, TopLevel(d, xid)) ELSE given

(* Before its first change, a transaction is given the current snapshot.   *)
(* C returns early unless IsDecodable; here the callers test that.         *)
(* @pg src/backend/replication/logical/snapbuild.c SnapBuildProcessChange *)
SnapBuildProcessChange(d, xid, lsn) ==
    LET based == IF ReorderBufferXidHasBaseSnapshot(d, xid) THEN d ELSE GiveBaseSnapshot(d, xid)
    IN  IF IsLazy(d) THEN CatchUpLazily(based, xid, lsn) ELSE based         \* patch: lazy distribution

(* What the transaction writes from here on sees the command that changed a catalog. *)
(* @pg src/backend/replication/logical/snapbuild.c SnapBuildProcessNewCid *)
SnapBuildProcessNewCid(d, xid, lsn, rec) ==
    LET noted == ReorderBufferAddNewTupleCids(ReorderBufferXidSetCatalogChanges(d, xid), xid, rec)
    IN  ReorderBufferAddNewCommandId(noted, xid, lsn, rec.cid + 1)

----------------------------------------------------------------------------
(* Distribution: what running transactions are told of a catalog commit. *)

(* One without a base snapshot will get the new one as that.  One that is *)
(* prepared makes no more changes.                                        *)
NeedsDistribution(d, top) == ReorderBufferXidHasBaseSnapshot(d, top) /\ ~Is(d, top, "is_prepared")

DistributeSnapshot(d, top, lsn) ==
    IF IsLazy(d) THEN d                                                     \* patch: lazy distribution
    ELSE ReorderBufferAddSnapshot(Log(d, [line |-> "distribute", xid |-> top, lsn |-> lsn]),
                                  top, lsn, d.builder.snapshot)

DistributeInvalidations(d, top, lsn, invals) ==
    LET logged == IF IsLazy(d)                                              \* patch: lazy distribution
                  THEN Log(d, [line |-> "distribute_invals", xid |-> top, lsn |-> lsn]) ELSE d
    IN  IF invals.count > 0 /\ Has(d, "distribute-invalidations")
        THEN ReorderBufferAddDistributedInvalidations(logged, top, lsn, invals)
        ELSE d

(* The committing transaction, `xid`, gets the snapshot too, but not its own messages. *)
(* @pg src/backend/replication/logical/snapbuild.c SnapBuildDistributeSnapshotAndInval *)
SnapBuildDistributeSnapshotAndInval(d, lsn, xid) ==
    LET invals == ReorderBufferGetInvalidations(d, xid)
        DistributeTo(e, top) ==
            IF ~NeedsDistribution(e, top) THEN e
            ELSE IF top = xid THEN DistributeSnapshot(e, top, lsn)
            ELSE DistributeInvalidations(DistributeSnapshot(e, top, lsn), top, lsn, invals)
    IN  FoldSeq(DistributeTo, d, d.toplevel)

----------------------------------------------------------------------------
(* Commits. *)

(* @pg src/backend/replication/logical/snapbuild.c SnapBuildAddCommittedTxn *)
SnapBuildAddCommittedTxn(committed, xid) == Append(committed, xid)

(* committed.xip with one commit's xids.  Stock appends them one by one.   *)
(* The sorted xip patches, whose function this is, merge them in.          *)
SnapBuildAddCommittedTxns(d, batch) ==
    IF d.opt.xip = "stock" THEN FoldSeq(SnapBuildAddCommittedTxn, d.builder.committed, batch)
    ELSE IF d.opt.xip = "v1" \/ d.builder.state = CONSISTENT                \* patch: sorted xip
    THEN ReverseMerge(d.builder.committed, SortXids(batch))
    ELSE d.builder.committed \o SortXids(batch)

(* After a restart, only the snapshot file may know that the xid changed a *)
(* catalog.  A write to a user catalog table has no invalidations, so      *)
(* stock does not look there.  The repair always does.                     *)
(* @pg src/backend/replication/logical/snapbuild.c SnapBuildXidHasCatalogChanges *)
SnapBuildXidHasCatalogChanges(d, xid, hasInvals) ==
    \/ ReorderBufferXidHasCatalogChanges(d, xid)
    \/ /\ hasInvals \/ IsRepaired(d, "always-search-catchange")
       /\ d.builder.catchange # <<>> /\ TransactionIdInArray(xid, d.builder.catchange)

(* Nothing that commits up to `lsn` will be sent. *)
StartDecodingAfter(d, lsn) == [d EXCEPT !.builder.startDecodingAt = Max(@, lsn + 1)]

(* The DEBUG lines that say why a commit is tracked. *)
LogTracking(d, xid, changedItself, changedSubxacts) ==
    LET LogSubxact(e, sub) == Log(e, [line |-> "catalog_subxact", xid |-> xid, subxid |-> sub])
        reason == IF changedItself THEN "catalog_commit"
                  ELSE IF changedSubxacts # <<>> THEN "forced_by_subxact" ELSE "forced"
    IN  Log(FoldSeq(LogSubxact, d, changedSubxacts), [line |-> reason, xid |-> xid])

(* needs_timetravel: the xids join committed.xip, and xmax moves past them. *)
TrackCommitted(d, batch) ==
    LET Newer(a, b) == IF TransactionIdFollows(b, a) THEN b ELSE a
        newest == FoldSeq(Newer, Last(batch), batch)
    IN  [d EXCEPT !.builder.committed = SnapBuildAddCommittedTxns(d, batch),
                  !.builder.xmax = IF TransactionIdFollowsOrEquals(newest, @)
                                   THEN TransactionIdAdvance(newest) ELSE @]

(* needs_snapshot: a new snapshot is built, and running transactions hear of it. *)
RenewSnapshot(d, lsn, xid) ==
    LET rebuilt == NextGeneration(RebuildSnapshot(d))                       \* patch: lazy distribution
        based   == IF ReorderBufferXidHasBaseSnapshot(d, xid) THEN rebuilt
                   ELSE ReorderBufferSetBaseSnapshot(rebuilt, xid, rebuilt.builder.snapshot)
    IN  SnapBuildDistributeSnapshotAndInval(based, lsn, xid)

(* Such a commit needs no tracking, since xmin will pass it.  Stock asks only *)
(* of the top level, whose subtransactions may be younger than the slot.      *)
IsOlderThanSlot(d, xid, subxacts) ==
    \A each \in {xid} \cup IF IsRepaired(d, "track-young-subxacts") THEN Members(subxacts) ELSE {} :
        TransactionIdPrecedes(each, d.builder.nextPhaseAt)

(***************************************************************************)
(* Only commits that changed a catalog are tracked, except while a         *)
(* snapshot is being built for export, which must know of all.             *)
(*                                                                         *)
(* The function provides for states before FULL_SNAPSHOT, although only a  *)
(* repaired xact_decode calls it so soon.                                  *)
(*                                                                         *)
(* After a restart, a subtransaction may have changed a catalog while its  *)
(* parent is unknown.  Before the fix, xmax then stayed where it was.      *)
(***************************************************************************)
(* @pg src/backend/replication/logical/snapbuild.c SnapBuildCommitTxn *)
SnapBuildCommitTxn(d, lsn, xid, subxacts, hasInvals) ==
    LET ChangedCatalog(member) == SnapBuildXidHasCatalogChanges(d, member, hasInvals)
        changedSubxacts == SelectSeq(subxacts, ChangedCatalog)
        needsSnapshot   == changedSubxacts # <<>> \/ ChangedCatalog(xid)
        tracksAll       == d.builder.state < CONSISTENT /\ d.builder.buildingFullSnapshot
        started == IF d.builder.state < CONSISTENT THEN StartDecodingAfter(d, lsn) ELSE d
        logged  == LogTracking(started, xid, ChangedCatalog(xid), changedSubxacts)
        tracked == TrackCommitted(logged, Append(IF tracksAll THEN subxacts ELSE changedSubxacts, xid))
        movesXmax == Has(d, "timetravel-for-subxact") \/ ChangedCatalog(xid) \/ tracksAll
    IN  IF d.builder.state < FULL_SNAPSHOT /\ IsOlderThanSlot(d, xid, subxacts) THEN started
        ELSE IF needsSnapshot /\ d.builder.state < FULL_SNAPSHOT THEN tracked
        ELSE IF needsSnapshot
        THEN RenewSnapshot(IF movesXmax THEN tracked ELSE [tracked EXCEPT !.builder.xmax = d.builder.xmax], lsn, xid)
        ELSE IF tracksAll THEN tracked
        ELSE started

----------------------------------------------------------------------------
(* Purging: xids older than the builder's xmin need not be listed. *)

LogPurge(d, line, before, after) ==
    Log(d, [line |-> line, from |-> Len(before), to |-> Len(after), xmin |-> d.builder.xmin, xmax |-> d.builder.xmax])

PurgeCommitted(d) ==
    LET kept == SnapBuildPurgeOlderTxn_Scan(d.builder.committed, d.builder.xmin, TransactionIdPrecedes)
    IN  LogPurge([d EXCEPT !.builder.committed = kept], "purge", d.builder.committed, kept)

(* This array is sorted, so it is cut at its first xid that is still needed. *)
FromFirstNeeded(xip, xmin) ==
    While(LAMBDA rest : rest # <<>> /\ TransactionIdPrecedes(Head(rest), xmin), LAMBDA rest : Tail(rest), xip)

PurgeCatchange(d) ==
    LET kept == FromFirstNeeded(d.builder.catchange, d.builder.xmin)
    IN  IF d.builder.catchange = <<>> THEN d
        ELSE LogPurge([d EXCEPT !.builder.catchange = kept], "purge_catchange", d.builder.catchange, kept)

(* @pg src/backend/replication/logical/snapbuild.c SnapBuildPurgeOlderTxn *)
SnapBuildPurgeOlderTxn(d) == PurgeCatchange(PurgeCommitted(d))
=============================================================================
