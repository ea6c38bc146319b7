--------------------------- MODULE TraceContract ---------------------------
(***************************************************************************)
(* Does what a server sent keep the contract?  No decoder takes part: the  *)
(* WAL goes through Contract's ledger, and the output through Subscriber.  *)
(* So a violation is something observed, whichever variant the server is.  *)
(*                                                                         *)
(* A commit record comes with its `deliveries`: for each pass that should  *)
(* have sent the transaction, where that pass's rows of it are, and        *)
(* whether it `isSkipped` there for the origin of its commit.              *)
(*                                                                         *)
(* Contract's clauses take quadratic time in a transaction's size, so the  *)
(* same demands are made here in one walk along both sequences.            *)
(*                                                                         *)
(* Where publications may filter, anything may be missing here (MayLack).  *)
(* TracePublications then says what is due, if the job has `published`.    *)
(***************************************************************************)
EXTENDS Contract, Subscriber, TraceInput, TracePlugin, TracePublications

(* An observation as the callback that Subscriber expects.  What was sent was published. *)
Event(seen, xid) == [xid |-> xid, seen |-> [publication |-> UnknownVersion]] @@ seen

(* What a subscriber applies of one transaction's output, and its `errors`. *)
(* Of a plain BEGIN and COMMIT, that is all that stands between them.       *)
Applied(plugin, sent, xid) ==
    IF IsEmptyPrepared(plugin, sent) THEN [events |-> <<>>, errors |-> <<>>]
    ELSE IF Len(sent) > 1 /\ sent[1].callback = "begin" /\ Last(sent).callback = "commit"
    THEN [events |-> SubSeq(sent, 2, Len(sent) - 1), errors |-> <<>>]
    ELSE Let(Receive(NewSubscriber, [k \in 1..Len(sent) |-> Event(sent[k], xid)]),
             LAMBDA subscriber : [events |-> ItemsOf(subscriber.applied, xid), errors |-> subscriber.errors])

HasAllowedShape(plugin, event, item) ==
    item.kind = "change" => \E version \in item.allowed.shape : MayShowShape(plugin, item.rel, version, event)

MayBePublished(item) ==
    item.kind = "change" => \E version \in item.allowed.publication : IsPublished(version)

(* The ledger knows neither a row's action nor the tables of a TRUNCATE. *)
MayLack(plugin, item) ==
    CASE item.kind = "change"   -> \/ MayBeUnpublished(item)
                                   \/ \E action \in {"insert", "update", "delete"} : MayFilterOut(plugin, action, item.rel)
      [] item.kind = "truncate" -> plugin.filters
      [] OTHER                  -> item.kind \in plugin.unsent

(* A fault has the `clause` that is broken, the due `item` if there is     *)
(* one, and the `index` of the row of output, or 0.  It stands in a        *)
(* sequence, which is empty where there is no fault.                       *)
Fault(clause, item, index) == <<[clause |-> clause, item |-> item, index |-> index]>>

(* Looks for one due item at the event `walk.next`. *)
WalkPast(plugin, events, walk, item) ==
    LET hasEvent == walk.next <= Len(events)
        event    == events[walk.next]
        Broken(clause, due) == [walk EXCEPT !.fault = Fault(clause, due, IF hasEvent THEN event.index ELSE 0)]
    IN  IF walk.fault # <<>> THEN walk
        ELSE IF hasEvent /\ Matches(event, item)
        THEN IF ~HasAllowedShape(plugin, event, item) THEN Broken("shape", <<item>>)
             ELSE IF ~MayBePublished(item) THEN Broken("unpublished", <<item>>)
             ELSE [walk EXCEPT !.next = @ + 1]
        ELSE IF hasEvent /\ event.lsn < item.lsn THEN Broken("surplus", <<>>)
        ELSE IF MayLack(plugin, item) THEN walk
        ELSE Broken("lost", <<item>>)

FirstFault(plugin, items, events) ==
    LET OrSurplus(walk) == IF walk.fault = <<>> /\ walk.next <= Len(events)
                           THEN Fault("surplus", <<>>, events[walk.next].index) ELSE walk.fault
    IN  Let(FoldSeq(LAMBDA walk, item : WalkPast(plugin, events, walk, item), [next |-> 1, fault |-> <<>>], items),
            OrSurplus)

(* The usual case, which needs no walk. *)
IsExactlyDue(plugin, items, events) ==
    /\ Len(events) = Len(items)
    /\ \A i \in 1..Len(items) : \E item \in {items[i]}, event \in {events[i]} :
           Matches(event, item) /\ HasAllowedShape(plugin, event, item) /\ MayBePublished(item)

(* A message may tie with the next row, so the two kinds are walked apart. *)
Faults(plugin, items, events) ==
    LET Owed(isMessage)  == SelectSeq(items, LAMBDA item : (item.kind = "message") = isMessage)
        Sent(isMessage)  == SelectSeq(events, LAMBDA event : (event.callback = "message") = isMessage)
        Among(isMessage) == Let(Sent(isMessage), LAMBDA sent : FirstFault(plugin, Owed(isMessage), sent))
    IN  IF IsExactlyDue(plugin, items, events) THEN <<>> ELSE Among(FALSE) \o Among(TRUE)

MostFaults == 10

Published(job, delivery, items, events) ==
    IF job.published = <<>> THEN [isOpen |-> FALSE, breach |-> <<>>]
    ELSE JudgeDelivery(job.published[1], delivery, items, events)

(* Of a skipped transaction nothing is due, but what has come must be taken back. *)
IsEnding(event, xid) ==
    \/ event.callback \in {"commit", "stream_commit", "commit_prepared", "rollback_prepared"}
    \/ event.callback = "stream_abort" /\ event.subxid = xid

(* `audit` is [ledger, sentAt, faults, isOpen].  sentAt[pass] is the place *)
(* in that pass's output of the latest commit, which must only grow.       *)
Deliver(job, audit, rec, due, delivery) ==
    LET items   == IF delivery.isSkipped THEN <<>> ELSE due
        last    == IF delivery.items = <<>> THEN 0 ELSE Last(delivery.items)
        applied == Applied(job.plugins[delivery.pass],
                           [k \in 1..Len(delivery.items) |-> Item(job.out, delivery.items[k])], rec.xid)
        faults  == IF applied.errors # <<>> THEN Fault("unprepared", <<>>, last)
                   ELSE IF last # 0 /\ last < audit.sentAt[delivery.pass] THEN Fault("order", <<>>, last)
                   ELSE IF delivery.isSkipped /\ last # 0 /\ ~IsEnding(Item(job.out, last), rec.xid) THEN Fault("unended", <<>>, last)
                   ELSE Faults(job.plugins[delivery.pass], items, applied.events)
        Noting(found) == [audit EXCEPT
            !.sentAt[delivery.pass] = Max(@, last),
            !.faults = IF found = <<>> \/ Len(@) = MostFaults THEN @
                       ELSE Append(@, found[1] @@ [pass |-> delivery.pass, commit |-> rec.lsn])]
    IN  IF faults # <<>> THEN Noting(faults)
        ELSE Let(Published(job, delivery, items, applied.events), LAMBDA verdict :
                 [Noting(verdict.breach) EXCEPT !.isOpen = @ \/ verdict.isOpen])

(* A commit's due items are judged at once, and then forgotten. *)
AuditRecord(job, audit, rec) ==
    IF rec.kind # "commit" THEN [audit EXCEPT !.ledger = Record(@, rec)]
    ELSE Let(Record(audit.ledger, rec), LAMBDA ledger :
             FoldSeq(LAMBDA soFar, delivery : Deliver(job, soFar, rec, ItemsOf(ledger.due, rec.xid), delivery),
                     [audit EXCEPT !.ledger = [ledger EXCEPT !.due = <<>>]], rec.deliveries))

WithOutcomes(job) ==
    IF job.published = <<>> THEN job ELSE [job EXCEPT !.published[1] = [outcomes |-> AllOutcomes(@)] @@ @]

(* A relation has no version until its first write.  A piece of a long     *)
(* pass may start with the ledger that the one before has `left`, in a     *)
(* sequence.  Its catalog lists only the relations that exist by then.     *)
FirstLedger(catalog, left) ==
    LET History(aspect, rel) == IF left # <<>> /\ rel \in DOMAIN left[1].history[aspect]
                                THEN left[1].history[aspect][rel] ELSE <<NoVersion>>
    IN  [history |-> [aspect \in Aspects |-> [rel \in DOMAIN catalog[aspect] |-> History(aspect, rel)]],
         open |-> IF left = <<>> THEN <<>> ELSE left[1].open, due |-> <<>>]

(* The first few `faults` of all the passes that read the job's WAL, and   *)
(* whether publications left something open.                               *)
Audit(given) ==
    Let(WithOutcomes(given), LAMBDA job :
        Let(FoldRange(LAMBDA audit, at : Let(Item(job.wal, at), LAMBDA rec : AuditRecord(job, audit, rec)),
                      [ledger |-> FirstLedger(Item(job.server, 1).catalog, IF job.left = 0 THEN <<>> ELSE <<Item(job.left, 1)>>),
                       sentAt |-> [pass \in DOMAIN job.plugins |-> 0], faults |-> <<>>, isOpen |-> FALSE],
                      job.from, Count(job.wal)),
            LAMBDA audit : [faults |-> audit.faults, isOpen |-> audit.isOpen,
                            left |-> IF job.goesOn THEN Keep(audit.ledger) ELSE 0]))
=============================================================================
