------------------------------ MODULE TraceCall ------------------------------
(***************************************************************************)
(* What a client makes of the output of one call in a review: which        *)
(* changes each ending delivers, and whether the stream is as Deliveries   *)
(* asks.  Subscriber spools the changes and applies the aborts.  The table *)
(* is the output, and each of its events has                               *)
(*                                                                         *)
(*   callback  "subxact_abort" if it is a subtransaction's stream abort    *)
(*   xid       the top level's, or none in test_decoding's subxact_abort   *)
(*   subxids   who wrote a change, or whom a subxact_abort names           *)
(*   step      a number that rises with the step that wrote its record     *)
(*                                                                         *)
(* One event may stand for a run of changes that agree in all of these.    *)
(***************************************************************************)
EXTENDS TraceInput, Subscriber

NewClient == [worker |-> NewSubscriber, ended |-> <<>>, flaws |-> {}]

Noting(client, flaw, isThere) == IF isThere THEN [client EXCEPT !.flaws = @ \cup {flaw}] ELSE client

IsNamed(item, abort) == item.subxid \in abort.subxids

(* The abort comes behind a change that was written after it. *)
IsLate(abort, items) == \E i \in 1..Len(items) : items[i].step > abort.step

(* A change that it names has overtaken a row that it does not.  Only rows *)
(* count, since a message ties with the change after it.                   *)
NamesEarlyChange(abort, items) ==
    \E i \in 1..Len(items) :
        /\ IsNamed(items[i], abort)
        /\ \E j \in (i + 1)..Len(items) :
               items[j].step < items[i].step /\ items[j].callback # "message" /\ ~IsNamed(items[j], abort)

(* The subscriber cuts its spool.  It ignores messages, but another client *)
(* keeps those that the abort does not name.                               *)
TakeBack(client, top, abort) ==
    LET items == Spooled(client.worker, top)
        named == SelectSeq(items, LAMBDA item : IsNamed(item, abort))
        cut   == stream_abort_internal(client.worker, top, IF named = <<>> THEN InvalidXid ELSE named[1].subxid)
        lost  == SubSeq(items, Len(Spooled(cut, top)) + 1, Len(items))
        kept  == SelectSeq(lost, LAMBDA item : item.callback = "message" /\ ~IsNamed(item, abort))
        after == [client EXCEPT !.worker = Receive(cut, kept)]
    IN  Noting(Noting(after, "has_late_abort", IsLate(abort, items)), "has_early_change", NamesEarlyChange(abort, items))

(* An ending is noted as the places of its changes, and then its own.  A   *)
(* PREPARE delivers too, since its COMMIT may come with another call.      *)
End(client, ending, xids) ==
    LET items == IF xids = {} THEN <<>> ELSE Spooled(client.worker, ending.xid)
    IN  [client EXCEPT !.worker = Discard(@, xids),
                       !.ended = Append(@, Append([i \in 1..Len(items) |-> items[i].place], ending.place))]

Hear(client, event) ==
    LET tops == IF event.xid = InvalidXid THEN DOMAIN client.worker.spool ELSE {event.xid}
    IN  CASE event.callback \in {"change", "truncate", "message", "stream_start", "stream_abort"} ->
                 [client EXCEPT !.worker = apply_dispatch(@, event)]
          [] event.callback = "subxact_abort" -> FoldSet(LAMBDA next, top : TakeBack(next, top, event), client, tops)
          [] event.callback = "nontransactional_message" -> End(client, event, {})
          [] OTHER -> End(client, event, {event.xid})

(* As Subscriber takes it.  What has been sent is published. *)
EventAt(table, place) ==
    Let(Item(table, place), LAMBDA sent :
        sent @@ [place |-> place, seen |-> [publication |-> Version(0, 1)],
                 subxid |-> IF sent.subxids = {} THEN sent.xid ELSE CHOOSE subxid \in sent.subxids : TRUE])

Outcome(client) ==
    LET stray == Noting(client, "has_stray_abort", client.worker.errors # <<>>)
    IN  Without(Noting(stray, "has_unended", DOMAIN client.worker.spool # {}), {"worker"})

ReadCall(table) ==
    Report(Outcome(FoldRange(LAMBDA client, place : Hear(client, EventAt(table, place)), NewClient, 1, Count(table))))
=============================================================================
