---------------------------- MODULE Disturbances ----------------------------
(***************************************************************************)
(* What may come of a run in which a process was disturbed in the middle   *)
(* of a function.  A contract judges Seen(calls) in place of the calls, so *)
(* it needs no word about disturbances.  Here a call has four more fields: *)
(*                                                                         *)
(*   disturbance   what befell it: "hold", "crash", "power loss", "cancel",*)
(*                 "terminate", "failure" (of a system call), or ""        *)
(*   failure       the message of an error that its operation does not     *)
(*                 allow, or ""                                            *)
(*   sqlstate      that error's code                                       *)
(*   class         its first two characters                                *)
(*                                                                         *)
(* After a signal or a failed system call, the session rolls back or       *)
(* connects anew.  A PANIC that names the failed call's error is a "crash".*)
(***************************************************************************)
EXTENDS Calls, Sequences

Never == 9000000

IsInterrupted(call) == call.disturbance \in {"cancel", "terminate", "failure"}

(* Insufficient resources, system errors and internal errors.  Any other   *)
(* error can follow from an operation that overlaps, or that did or did    *)
(* not take effect: an object is missing, in use or already there.         *)
Grave == {"53", "58", "XX"}

(* A call whose system call has failed may say anything.  But the server   *)
(* must then work again.                                                   *)
IsGrave(call) == call.class \in Grave /\ ~(call.disturbance = "failure" /\ call.ended)

(* An object is in use, although no other call is running.                 *)
IsLeftInUse(calls, call) ==
    /\ call.sqlstate = "55006"
    /\ \A i \in DOMAIN calls : calls[i].start = call.start \/ Before(calls[i], call) \/ Before(call, calls[i])

Lasting(calls) ==
    {Fault("a statement fails", calls[i].op \o " succeeds", calls[i].failure) :
        i \in {j \in DOMAIN calls : IsGrave(calls[j]) \/ IsLeftInUse(calls, calls[j])}}

(* An interrupted call that returns without an error keeps its promise.    *)
(* But a checkpoint only logs that it could not save a slot.               *)
IsInDoubt(call) == call.failure # "" \/ (IsInterrupted(call) /\ (~Succeeded(call) \/ call.op = "checkpoint"))

(* A call in doubt may or may not have taken effect, like one that never   *)
(* returned.  A rollback follows it, and any other interrupted call.  The  *)
(* clock runs three times as fast, to make room for that.                  *)
Seen(calls) ==
    LET Told(call) ==
            IF IsInDoubt(call) \/ ~call.ended
            THEN [call EXCEPT !.start = 3 * @, !.end = Never, !.ended = FALSE, !.error = "", !.rows = <<>>]
            ELSE [call EXCEPT !.start = 3 * @, !.end = 3 * @]
        Rollback(call) ==
            [call EXCEPT !.op = "rollback", !.error = "", !.rows = <<>>, !.end = 3 * @ + 2,
                         !.start = IF IsInDoubt(call) THEN 3 * call.start ELSE 3 * call.end + 1]
        twice == [i \in 1..(2 * Len(calls)) |-> [call |-> calls[(i + 1) \div 2], isFirst |-> i % 2 = 1]]
        kept  == SelectSeq(twice, LAMBDA each : each.isFirst \/ IsInDoubt(each.call) \/ IsInterrupted(each.call))
    IN  [i \in DOMAIN kept |-> IF kept[i].isFirst THEN Told(kept[i].call) ELSE Rollback(kept[i].call)]
=============================================================================
