------------------------------ MODULE MCExpiry ------------------------------
(***************************************************************************)
(* What a standby must learn and forget.  An aborted xid that it keeps     *)
(* changes no snapshot's rows, but holds back its xmin and fills the array.*)
(***************************************************************************)
EXTENDS MCStandby

(* As View, whose argument holds here too, but these invariants read `step`. *)
\* @abstraction
StepView == <<View, step>>

KeepsNoXidBefore(oldest) == \A xid \in shared.known \cup {shared.lastOverflowedXid} : xid = InvalidXid \/ xid >= oldest

ForgetsEndedXids ==
    /\ step.did = "running xacts" => KeepsNoXidBefore(Oldest(Tops \cup {NextXid}))
    /\ step.did = "expire all" => KeepsNoXidBefore(NextXid)

(* A transaction's record tells of each running xid up to those that it names. *)
LearnsOlderXids ==
    step.did \in {"write", "assignment", "committed", "aborted"} =>
        {xid \in Running : xid <= Newest(step.xids)} \subseteq shared.known \cup shared.subtrans

(* A seeded fault, for ExpireOldKnownAssignedTransactionIds. *)
ExpiresNothing(shmem, oldest) == shmem
=============================================================================
