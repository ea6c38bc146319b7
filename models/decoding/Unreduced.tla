----------------------------- MODULE Unreduced -----------------------------
(***************************************************************************)
(* The lock-step model with reductions taken out, to check that they       *)
(* change no verdict and to measure their gain.  Judged output is still    *)
(* dropped, and savepoints are still part of statements.                   *)
(*                                                                         *)
(*   FollowingSpec  is LockStep's, but keeps the WAL that has been read.   *)
(*   LaggingSpec    also lets the decoders read at their own pace, one     *)
(*                  record at a time, against the catalogs as they are by  *)
(*                  then.  Nothing is foretold: `doomed` holds the xids    *)
(*                  that have crashed, and with Lags all that have aborted.*)
(***************************************************************************)
EXTENDS MCLockStep

VARIABLES
    wal,        \* every record that was written
    consumed    \* how many of them the decoders have read

allVars == <<vars, wal, consumed>>

UnreducedTypeOK == TypeOK /\ consumed \in 0..Len(wal) /\ \A i \in 1..Len(wal) : IsWalRecord(wal[i])

UnreducedView == <<FullView, wal, consumed>>

UnreducedInit == Init /\ wal = <<>> /\ consumed = 0

FollowingNext == Next /\ wal' = wal \o step'.records /\ consumed' = Len(wal')

FollowingSpec == UnreducedInit /\ [][FollowingNext]_allVars

----------------------------------------------------------------------------
WriteAhead ==
    /\ BackendStep
    /\ wal' = wal \o step'.records
    /\ doomed' = doomed \cup IF Lags THEN AbortedByStep ELSE CrashedByStep
    /\ UNCHANGED <<decoder, subscriber, ledger, consumed>>

(* The subject after a record, if its changes scan a catalog from the LSN `first` on. *)
ScanningFrom(first, server, rec) ==
    LogicalDecodingProcessRecord(
        decoder.subject, [server EXCEPT !.aborted = doomed, !.hinted = doomed, !.abortSeenAt = first..rec.end], rec)

(* A change that cannot find its relation has scanned a catalog. *)
ScannedBefore(first, d) ==
    /\ d.failed /\ d.out # <<>>
    /\ Last(d.out).message \in {"could not map filenumber", "could not open relation"}
    /\ Last(d.out).lsn < first

(* What the subject can make of a record.  Its caches may spare it every   *)
(* catalog scan up to some change, and so hide an abort until then.        *)
SubjectAfter(server, rec) ==
    LET always   == ScanningFrom(InvalidLsn, server, rec)
        replayed == UNION {LsnsIn(replay.merged) : replay \in Members(always.replays)}
        SparedUpTo(lsn) == {d \in {ScanningFrom(lsn + 1, server, rec)} : ~ScannedBefore(lsn + 1, d)}
    IN  IF doomed = {} THEN {always} ELSE {always} \cup UNION {SparedUpTo(lsn) : lsn \in replayed}

ReadRecord ==
    /\ consumed < Len(wal)
    /\ consumed' = consumed + 1
    /\ \E rec \in {wal[consumed + 1]}, server \in {Server(db.catalog, db.committed)} :
       \E reference \in {LogicalDecodingProcessRecord(decoder.reference, server, rec)},
          subject \in SubjectAfter(server, rec) :
           /\ decoder' = [reference |-> reference, subject |-> subject]
           /\ ledger' = Record(ledger, rec)
    /\ \E decoded \in {decoder'} : subscriber' = [side \in Sides |-> Receive(subscriber[side], decoded[side].out)]
    /\ step' = [action |-> "read", records |-> <<>>]
    /\ UNCHANGED <<db, wal, doomed>>

LaggingNext == IF HasOutput THEN DropOutput /\ UNCHANGED <<wal, consumed>> ELSE WriteAhead \/ ReadRecord

LaggingSpec == UnreducedInit /\ [][LaggingNext]_allVars
=============================================================================
