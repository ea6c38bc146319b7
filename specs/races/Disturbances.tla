---------------------------- MODULE Disturbances ----------------------------
(***************************************************************************)
(* What may come of a run in which a process was disturbed in the middle   *)
(* of a function.  A contract judges Seen(calls) in place of the calls, so *)
(* it needs no word about disturbances.  Here a call has three more fields:*)
(*                                                                         *)
(*   disturbance   what befell it: "hold", "crash", "power loss", "cancel",*)
(*                 "terminate", "failure" (of a system call), or ""        *)
(*   failure       the message of an error that its operation does not     *)
(*                 allow, or ""                                            *)
(*   class         the first two characters of that error's SQLSTATE       *)
(*                                                                         *)
(* After a signal or a failed system call, the session rolls back or       *)
(* connects anew.  A PANIC that names the failed call's error is a "crash".*)
(***************************************************************************)
EXTENDS Calls, Sequences

Never == 1000000

IsInterrupted(call) == call.disturbance \in {"cancel", "terminate", "failure"}

(* Insufficient resources, system errors and internal errors.  Any other   *)
(* error can follow from an operation that overlaps, or that did or did    *)
(* not take effect: an object is missing, in use or already there.         *)
Grave == {"53", "58", "XX"}

(* A call whose system call has failed may say anything.  But the server   *)
(* must then work again, and so must the same operation.                   *)
IsLasting(call) == call.class \in Grave /\ ~(call.disturbance = "failure" /\ call.ended)

Lasting(calls) ==
    {Fault("a statement fails", calls[i].op \o " succeeds", calls[i].failure) :
        i \in {j \in DOMAIN calls : IsLasting(calls[j])}}

(* Such a call promises nothing even if it has returned without an error,  *)
(* since a checkpoint, for one, only logs that it could not save a slot.   *)
IsInDoubt(call) == IsInterrupted(call) \/ call.failure # ""

(* A call in doubt may or may not have taken effect, like one that never   *)
(* returned.  It has ended its session's transaction.                      *)
Seen(calls) ==
    LET Unended(call)  == [call EXCEPT !.ended = FALSE, !.end = Never, !.error = "", !.rows = <<>>]
        Rollback(call) == [call EXCEPT !.op = "rollback", !.error = "", !.rows = <<>>]
        twice == [i \in 1..(2 * Len(calls)) |-> [call |-> calls[(i + 1) \div 2], isFirst |-> i % 2 = 1]]
        kept  == SelectSeq(twice, LAMBDA each : each.isFirst \/ IsInDoubt(each.call))
    IN  [i \in DOMAIN kept |-> CASE ~IsInDoubt(kept[i].call) -> kept[i].call
                                 [] kept[i].isFirst          -> Unended(kept[i].call)
                                 [] OTHER                    -> Rollback(kept[i].call)]
=============================================================================
