-------------------------- MODULE SurvivalContract --------------------------
(***************************************************************************)
(* For schedules that are there only to be disturbed.  Nothing is asked of *)
(* their answers.  What remains is asked of every disturbed run: no crash, *)
(* failed assertion or hang, and no error that Disturbances forbids.       *)
(***************************************************************************)
Faults(calls) == {}
=============================================================================
