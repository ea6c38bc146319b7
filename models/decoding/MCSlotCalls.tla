---------------------------- MODULE MCSlotCalls ----------------------------
(* The slot's life, with witnesses and the seeded faults. *)
EXTENDS SlotCalls, SeededFaults

(* Everything but `step`. *)
View == <<db, slotVars>>

(* Fewer behaviours: one block at a time, of which the first begins with a *)
(* savepoint, and no call before the last statement.                       *)
SerialNext ==
    /\ Next
    /\ Cardinality(DOMAIN db'.txns) <= 1
    /\ db'.used.statements > 0 => db'.used.subxacts > 0
    /\ calls' > 0 => db.used.statements = MaxStatements

SerialSpec == Init /\ [][SerialNext]_vars

(* Fewer behaviours: the first block runs one DDL statement, before anything *)
(* else happens.  The second runs none, and the calls come after the last    *)
(* running-xacts record.                                                     *)
DdlFirstNext ==
    /\ IF db.used.runningXacts < MaxRunningXacts THEN Write ELSE Next
    /\ (db'.catalog # db.catalog) = (db.used.statements = 0)
    /\ step'.action = "statement" => step'.begins \/ step'.xid # FirstXid

DdlFirstSpec == Init /\ [][DdlFirstNext]_vars

(* A fault for HasWaited: the creator never asks for a running-xacts record. *)
NeverAsks == FALSE

----------------------------------------------------------------------------
(* Witnesses. *)
Delivered == result.subscriber.applied # <<>>

RestartedMidTransaction ==
    /\ Delivered /\ wal[1].lsn \in DOMAIN files
    /\ wal[1].kind = "running_xacts" /\ wal[1].oldestRunningXid # wal[1].nextXid

CatchangeSerialized == \E lsn \in DOMAIN files : files[lsn].catchange # <<>>

(* The slot has restarted from a file that lists a catalog changer, which a later record has as its oldest xid. *)
CatchangeWasOldest ==
    /\ Delivered /\ calls > 1 /\ wal[1].lsn \in DOMAIN files
    /\ \E rec \in Members(Tail(wal)) :
           rec.kind = "running_xacts" /\ rec.oldestRunningXid \in Members(files[wal[1].lsn].catchange)

TupleVacuumed ==
    Delivered /\ \E aspect \in Aspects, table \in Tables : \E tuple \in Members(db.catalog[aspect][table]) :
        IsVacuumed(tuple, [ServerNow(db) EXCEPT !.vacuumHorizon = slot.catalogXmin])

FastForwardedPastWriter == result.call = "advance" /\ \E top \in DOMAIN ledger.open : ledger.open[top].items # <<>>

DeliveredAfterRestart == Delivered /\ calls > 1

(* Asked only of a later call, so that a counterexample has a restart in it. *)
CorrectAfterRestart == calls > 1 => Correct

FileIgnoredAtCreation == phase = "creating" /\ DOMAIN files # {}

PreparedInEarlierCall == subscriber.prepared # {} /\ Delivered

StreamedAgain == calls > 1 /\ \E event \in Members(result.out) : event.callback = "stream_commit"
=============================================================================
