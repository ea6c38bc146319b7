----------------------------- MODULE ServerPair -----------------------------
(***************************************************************************)
(* What can be done to a primary and its standby as a whole. Each model's  *)
(* state has the fields of NewPair beside its own.                         *)
(*                                                                         *)
(* A standby comes from a base backup, whose files are copied at its end,  *)
(* so that they are newer than the WAL which is replayed over them. A      *)
(* promotion crashes the primary. The standby is then the primary, and may *)
(* get a standby of its own.                                               *)
(***************************************************************************)
EXTENDS Turns

NewPair ==
    [hasStandby  |-> FALSE,
     isBackingUp |-> FALSE,
     isCaughtUp  |-> FALSE,     \* The primary has done nothing since the standby caught up.
     mayBeShut   |-> FALSE]     \* The standby may lack the snapshot that it needs to open.

(* To power off is to lose what a clean shutdown has not synced. *)
PowerLosses  == {"power loss", "power off"}
Crashes      == {"crash", "crash and recover alone", "power loss"}
Stops        == Crashes \cup {"restart", "power off"}
StandbyStops == {"crash standby", "power loss of standby", "restart standby"}

(* These end every session of the primary.  A recovery also empties unlogged tables. *)
Endings    == Stops \cup {"promote"}
Recoveries == Crashes \cup {"promote"}

Checkpoints == Stops \cup {"checkpoint", "begin backup"}

CanRead(s) == s.hasStandby /\ s.isCaughtUp /\ ~s.mayBeShut

PairMoves(s, op) ==
    CASE op \in {"checkpoint", "switch WAL"} -> {Move("admin", op)}
      [] op \in Stops \cup {"begin backup"}  -> Only(~s.isBackingUp, {Move("admin", op)})
      [] op = "end backup"                   -> Only(s.isBackingUp, {Move("admin", op)})
      [] op = "catch up"                     -> Only(s.hasStandby, {Move("admin", op)})
      [] op \in StandbyStops                 -> Only(s.hasStandby, {Move("keeper", op)})
      [] op = "restartpoint"                 -> Only(CanRead(s), {Move("keeper", op)})
      [] op = "promote"                      -> Only(CanRead(s) /\ ~s.isBackingUp, {Move("keeper", op)})
      [] OTHER                               -> {}

(* `onStandby` holds the model's own processes there. *)
PairAfter(s, move, onStandby) ==
    LET op == move.op
        isRead == move.who \in onStandby \cup {"keeper"} /\ op \notin StandbyStops \cup {"promote"}
    IN  [s EXCEPT !.hasStandby  = op = "end backup" \/ (@ /\ op # "promote"),
                  !.isBackingUp = op = "begin backup" \/ (@ /\ op # "end backup"),
                  !.isCaughtUp  = op = "catch up" \/ (@ /\ isRead)]

(* Every look returns the first warning in its server's log that has no good reason. *)
Warnings(seen) == Differs("the server logs a warning", "", seen.warning)

(* Whether a process has a relation file open that was removed with its contents. *)
UnfreedSpace(seen) == Differs("a removed file still takes up space", FALSE, seen.unfreed)
=============================================================================
