----------------------------- MODULE Simulation -----------------------------
(***************************************************************************)
(* Replication's steps, for a random walk.  A walk draws evenly among the  *)
(* branches of each choice, apart from a bias of its own.  On Replication  *)
(* itself it would spend its steps on crashes, calls and transactions of   *)
(* one statement.  So here it first draws a turn, and each kind of step    *)
(* has as many turns as it should get.                                     *)
(*                                                                         *)
(* Every behaviour of this module is one of Replication.                   *)
(***************************************************************************)
EXTENDS MCReplication

MaxSessions      == 6   \* @setting blocks that are open at once
MaxNewSavepoints == 2   \* @setting savepoints before one statement

ASSUME {MaxSessions, MaxNewSavepoints} \subseteq Nat

Times(count, kind) == {<<kind, i>> : i \in 1..count}

(* A wrong catalog shows only in a row, so half of the statements write one. *)
Turns ==
    Times(3, "begin with a row") \cup Times(5, "row") \cup Times(3, "autocommit a row")
    \cup Times(2, "begin otherwise") \cup Times(4, "other statement") \cup Times(2, "autocommit otherwise")
    \cup Times(12, "continue") \cup Times(4, "commit") \cup Times(3, "rollback_to") \cup Times(2, "prepare")
    \cup Times(1, "rollback") \cup Times(1, "crash") \cup Times(4, "running_xacts") \cup Times(3, "vacuum")
    \cup Times(2, "read") \cup Times(2, "catch up") \cup Times(4, "call") \cup Times(20, "create")

(* For SavepointChoices, so that one statement does not use up the bound. *)
FewSavepoints == 0..Min(MaxNewSavepoints, MaxSubxacts - db.used.subxacts)

BlockTurn(kind, top) ==
    CASE kind = "row"             -> NextStatement(top, BlockStatements \cap RowStatements)
      [] kind = "other statement" -> NextStatement(top, BlockStatements \ RowStatements)
      [] kind = "continue"        -> ContinueStatement(top)
      [] kind = "commit"          -> CommitBlock(top)
      [] kind = "rollback_to"     -> RollbackTo(top)
      [] kind = "rollback"        -> Rollback(top)
      [] kind = "prepare"         -> PrepareBlock(top)

HasFreeSession == Cardinality(DOMAIN db.txns) < MaxSessions

(* Replication lets a slot's creator outlive a crash, which on a primary it does not. *)
BackendTurn(kind) ==
    CASE kind = "begin with a row"     -> HasFreeSession /\ BeginBlock(BlockStatements \cap RowStatements)
      [] kind = "begin otherwise"      -> HasFreeSession /\ BeginBlock(BlockStatements \ RowStatements)
      [] kind = "autocommit a row"     -> Autocommit(AutoStatements \cap RowStatements)
      [] kind = "autocommit otherwise" -> Autocommit(AutoStatements \ RowStatements)
      [] kind = "running_xacts"        -> LogRunningXacts
      [] kind = "crash"                -> phase \in {"absent", "ready"} /\ Crash
      [] OTHER                         -> \E top \in DOMAIN db.txns : BlockTurn(kind, top)

(* A creator reads one batch at a time, so it needs more turns to keep up. *)
CreatorGoesOn == phase # "ready" /\ (ReplicationSlotReserveWal \/ SnapBuildWaitSnapshot \/ ReadBatches(1))

Turn(kind) ==
    CASE kind = "read"     -> ReadBatches(1)
      [] kind = "catch up" -> CatchUp
      [] kind = "vacuum"   -> Vacuum
      [] kind = "create"   -> CreatorGoesOn
      [] kind = "call"     -> \E call \in Calls : CallSlot(call)
      [] OTHER             -> BackendTurn(kind) /\ PassedOn(phase)

SimulationNext == IF HasOutput THEN OutputIsDropped ELSE \E turn \in Turns : Turn(turn[1])

SimulationSpec == ReplicationInit /\ [][SimulationNext]_<<vars, replicationVars>>
=============================================================================
