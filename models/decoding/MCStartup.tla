----------------------------- MODULE MCStartup -----------------------------
(***************************************************************************)
(* Slot creation, with or without the schedule that stock gets wrong: a    *)
(* transaction or subtransaction that both begins and changes a catalog    *)
(* while the new slot is in BUILDING_SNAPSHOT.                             *)
(***************************************************************************)
EXTENDS MCSlotCalls

EarlyDdl == FALSE       \* @setting DDL that begins in BUILDING_SNAPSHOT
InTurns  == FALSE       \* @setting blocks only before the slot is ready, and other statements only after

ASSUME {EarlyDdl, InTurns} \subseteq BOOLEAN

IsEarly(xid) ==
    /\ phase = "creating" /\ creator.builder.state = BUILDING_SNAPSHOT
    /\ ~TransactionIdPrecedes(xid, creator.builder.nextPhaseAt)

CatalogWriters == {step.xid} \cup {rec.xid : rec \in {rec \in Members(step.records) : rec.kind = "new_cid"}}

StartupNext ==
    /\ Next
    /\ (db'.catalog # db.catalog /\ ~EarlyDdl) => \A xid \in CatalogWriters' : ~IsEarly(xid)
    /\ InTurns => /\ db'.used.auto > db.used.auto => phase = "ready"
                  /\ db'.used.statements > db.used.statements => phase # "ready"

StartupSpec == Init /\ [][StartupNext]_vars

----------------------------------------------------------------------------
(* Witnesses. *)
JustCreated == phase = "ready" /\ step.action \in {"wait_ends", "running_xacts", "begin_creation"} /\ calls = 0

ConsistentWithNoneRunning == JustCreated /\ DOMAIN db.txns = {}
ConsistentWithSomeRunning == JustCreated /\ DOMAIN db.txns # {} /\ slot.confirmedFlush = db.nextLsn

HorizonTooLow == phase = "creating" /\ creator.builder.state = START

(* A row from before the consistent point comes with the first call. *)
RowFromFullSnapshot ==
    /\ calls = 1 /\ MaxRunningXacts = 0
    /\ \E txn \in Members(result.subscriber.applied), rec \in Members(wal) :
           rec.kind = "running_xacts" /\ rec.lsn > txn.items[1].lsn
=============================================================================
