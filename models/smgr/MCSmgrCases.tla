---------------------------- MODULE MCSmgrCases -----------------------------
(* Witnesses of the cases that cannot break the contract by going missing. *)
EXTENDS MCSmgr

SizePrefetched == LastRecord.type = "create" /\ LastRecord.fork = "main" /\ rel.main.cached # InvalidBlockNumber

ChangedWithoutImage ==
    /\ LastRecord.type = "blocks"
    /\ \E access \in Members(LastRecord.accesses) : access.fork = "main" /\ access.mode = "normal"

(* Redo has changed a page that the prefetcher found, and has not looked at that fork's size. *)
RecentBufferUsed == ChangedWithoutImage /\ rel.main.cached = InvalidBlockNumber /\ rel.vm.cached # InvalidBlockNumber

ThresholdForcesScan ==
    /\ NextRecord.type = "drop" /\ ~DropRelationsAllBuffers_IsFast(<<rel>>)
    /\ \A fork \in Forks : rel[fork].exists => rel[fork].cached # InvalidBlockNumber
=============================================================================
