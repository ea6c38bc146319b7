-------------------------- MODULE SurvivalContract --------------------------
(***************************************************************************)
(* It stands in for a contract that follows a server's state step by step, *)
(* and so cannot judge a run in which a process was disturbed.  Nothing is *)
(* asked of the answers.  What remains is asked of every disturbed run: no *)
(* crash, failed assertion or hang, and no error that Disturbances forbids.*)
(***************************************************************************)
Faults(calls) == {}
=============================================================================
