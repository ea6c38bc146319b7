-------------------------------- MODULE Turns -------------------------------
(***************************************************************************)
(* The frame of this area's models. Their steps are whole statements, and  *)
(* each ends before the next begins, unless the model says that it waits.  *)
(* A model defines:                                                        *)
(*                                                                         *)
(* Start, its first state; Moves(s, op), the steps of one operation that   *)
(* the state s allows; After(s, move), the next state; and Wrong(s, call,  *)
(* calls), the faults in what a step returned.                             *)
(*                                                                         *)
(* A move is a record of `who`, `op` and the parameters of its SQL. A call *)
(* is a move with its outcome, as in Calls. An error that the operation's  *)
(* data file does not name is a fault in every model.                      *)
(***************************************************************************)
EXTENDS Calls, Folds, TLC

Move(who, op)          == [who |-> who, op |-> op]
Only(condition, moves) == IF condition THEN moves ELSE {}

Members(sequence) == {sequence[i] : i \in DOMAIN sequence}
Least(numbers)    == CHOOSE least \in numbers : \A number \in numbers : least <= number
Greater(a, b)     == IF a > b THEN a ELSE b

-----------------------------------------------------------------------------
Unless(isRight, kind, expected, actual) == Only(~isRight, {Fault(kind, expected, actual)})

Differs(kind, expected, actual) == Unless(expected = actual, kind, expected, actual)
Exceeds(kind, most, actual)     == Unless(actual <= most, kind, [atMost |-> most], actual)

(* The name of the error that the call must end with, or "" for none. *)
EndsWith(error, call) ==
    LET Told(name) == call.op \o ": " \o (IF name = "" THEN "no error" ELSE name)
    IN  Differs(IF error = "" THEN "a statement is refused" ELSE "a statement is not refused as it must be",
                Told(error), Told(call.error))

(* The last call of one of these processes that began before this one. *)
Previous(calls, call, processes) ==
    LET earlier == {i \in DOMAIN calls : calls[i].start < call.start /\ calls[i].who \in processes}
    IN  calls[CHOOSE i \in earlier : \A j \in earlier : j <= i]

-----------------------------------------------------------------------------
(* The faults of the first call that has any.  Later ones may only follow. *)
Judged(start, After(_, _), Wrong(_, _, _), calls) ==
    LET Judge(soFar, call) ==
            IF soFar.faults # {} THEN soFar
            ELSE [faults |-> Wrong(soFar.state, call, calls), state |-> After(soFar.state, call)]
    IN  FoldSeq(Judge, [faults |-> {}, state |-> start], calls).faults

(* The places of the moves that remain if each that is not allowed is left out. *)
Allowed(start, Moves(_, _), After(_, _), moves) ==
    LET Try(soFar, i) ==
            IF moves[i] \in Moves(soFar.state, moves[i].op)
            THEN [places |-> Append(soFar.places, i), state |-> After(soFar.state, moves[i])]
            ELSE soFar
    IN  FoldRange(Try, [places |-> <<>>, state |-> start], 1, Len(moves)).places
=============================================================================
