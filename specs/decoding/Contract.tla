------------------------------ MODULE Contract ------------------------------
(***************************************************************************)
(* What must come out of logical decoding, as a function of the WAL alone. *)
(* It knows nothing of snapshots, queues or caches.                        *)
(*                                                                         *)
(* A committed transaction is due, with the rows and messages that were    *)
(* not rolled back.  Each row is to be decoded with the catalog as of its  *)
(* LSN: what had committed by then, and its own transaction's earlier DDL. *)
(*                                                                         *)
(* There is one freedom.  DDL that does not exclude writers can commit     *)
(* between a row and that row's commit.  If the plugin caches what it has  *)
(* changed, then either version will do.  An older version never will.     *)
(*                                                                         *)
(* Deliveries says in which messages all this reaches a client.            *)
(*                                                                         *)
(* Left out: the values in a row, and messages that are not transactional. *)
(***************************************************************************)
EXTENDS Wal, Catalog

(* A shape is not changed beside writers, and a setting is not cached. *)
MayBeNewer(aspect) == aspect = "publication"

(***************************************************************************)
(* The ledger is all that the contract remembers of the WAL.               *)
(*   history  [aspect][rel]: the committed versions, oldest first          *)
(*   open     by top-level xid: what the transaction has written           *)
(*   due      the transactions that have committed, in that order          *)
(***************************************************************************)
NewLedger(catalog) ==
    [history |-> [aspect \in Aspects |-> [rel \in DOMAIN catalog[aspect] |->
                     <<catalog[aspect][rel][1].version>>]],
     open |-> <<>>, due |-> <<>>]

(* An open transaction: its xids, its rows and messages, and its DDL. *)
Blank == [xids |-> {}, items |-> <<>>, writes |-> <<>>]

(* A transaction sees its own last version, or else the last committed one. *)
CatalogAsOfNow(ledger, txn, rel) ==
    [aspect \in Aspects |->
        LET own == SelectSeq(txn.writes, LAMBDA write : write.aspect = aspect /\ write.rel = rel)
        IN  IF own # <<>> THEN Last(own).version
            ELSE IF rel \in DOMAIN ledger.history[aspect] THEN Last(ledger.history[aspect][rel])
            ELSE UnknownVersion]

(* A speculative insertion becomes a row at its confirmation, with the *)
(* `exact` catalog as of that record.                                  *)
WithLastConfirmed(items, exact) ==
    IF items # <<>> /\ Last(items).kind = "speculative"
    THEN [items EXCEPT ![Len(items)].kind = "change", ![Len(items)].exact = exact]
    ELSE items

(* A transaction's items after a heap record of an ordinary table. *)
WithRowsOf(ledger, txn, rec) ==
    LET Row(kind) == [kind |-> kind, lsn |-> rec.lsn, xid |-> rec.xid,
                      rel |-> rec.rel, exact |-> CatalogAsOfNow(ledger, txn, rec.rel)]
    IN  CASE rec.op = "spec_insert"       -> Append(txn.items, Row("speculative"))
          [] rec.op = "spec_confirm"      -> WithLastConfirmed(txn.items, CatalogAsOfNow(ledger, txn, rec.rel))
          [] rec.op = "spec_abort"        -> txn.items
          [] rec.op = "no_logical_delete" -> txn.items
          [] OTHER                        -> txn.items \o [i \in 1..rec.count |-> Row("change")]

(* What a record adds to its transaction.  A message is known by its record's end. *)
Written(ledger, txn, rec) ==
    LET WithItem(kind, lsn) == [txn EXCEPT !.items = Append(@, [kind |-> kind, lsn |-> lsn, xid |-> rec.xid])]
        AddWrite(writes, write) == Append(writes, write @@ [xid |-> rec.xid])
    IN  CASE rec.kind = "new_cid" -> [txn EXCEPT !.writes = FoldSet(AddWrite, @, rec.writes)]
          [] rec.kind = "heap" /\ rec.local /\ rec.class = "table" ->
                [txn EXCEPT !.items = WithRowsOf(ledger, txn, rec)]
          [] rec.kind = "truncate" /\ rec.local -> WithItem("truncate", rec.lsn)
          [] rec.kind = "message" /\ rec.local /\ rec.transactional -> WithItem("message", rec.end)
          [] OTHER -> txn

(* The freedom: versions that have committed since the row was written. *)
CommittedSince(ledger, row, aspect) ==
    IF ~MayBeNewer(aspect) \/ row.rel \notin DOMAIN ledger.history[aspect] THEN {}
    ELSE {version \in Members(ledger.history[aspect][row.rel]) : version.n > row.exact[aspect].n}

(* A due row also says which versions of each aspect are `allowed`. *)
Due(ledger, item) ==
    IF item.kind # "change" THEN item
    ELSE item @@ [allowed |-> [aspect \in Aspects |-> {item.exact[aspect]} \cup CommittedSince(ledger, item, aspect)]]

Closed(ledger, tops) == [ledger EXCEPT !.open = Without(@, tops)]

(* At a commit, the transaction's DDL joins the history and its items come due. *)
Committed(ledger, top, lsn) ==
    LET txn   == ledger.open[top]
        items == SelectSeq(txn.items, LAMBDA item : item.kind # "speculative")
        owed  == [xid |-> top, lsn |-> lsn, items |-> [i \in 1..Len(items) |-> Due(ledger, items[i])]]
        AddVersion(history, write) == [history EXCEPT ![write.aspect][write.rel] = Append(@, write.version)]
    IN  [Closed(ledger, {top}) EXCEPT !.history = FoldSeq(AddVersion, @, txn.writes),
                                      !.due = IF items = <<>> THEN @ ELSE Append(@, owed)]

(* An abort record names subtransactions of any open transaction, or one whole. *)
Aborted(ledger, xids) ==
    LET Survivors(list) == SelectSeq(list, LAMBDA entry : entry.xid \notin xids)
        Remainder(txn)  == [xids |-> txn.xids \ xids, items |-> Survivors(txn.items), writes |-> Survivors(txn.writes)]
    IN  [ledger EXCEPT !.open = [top \in DOMAIN @ \ xids |-> Remainder(@[top])]]

(* Only a subtransaction's first record names its top level. *)
TopOf(ledger, rec) ==
    IF rec.top # InvalidXid THEN rec.top
    ELSE IF \E top \in DOMAIN ledger.open : rec.xid \in ledger.open[top].xids
    THEN CHOOSE top \in DOMAIN ledger.open : rec.xid \in ledger.open[top].xids
    ELSE rec.xid

Noted(ledger, rec) ==
    LET top == TopOf(ledger, rec)
        txn == IF top \in DOMAIN ledger.open THEN ledger.open[top] ELSE Blank
    IN  [ledger EXCEPT !.open = (top :> Written(ledger, [txn EXCEPT !.xids = @ \cup {rec.xid}], rec)) @@ @]

(* The ledger after one more record.  A transaction that is older than     *)
(* every running one, and has not ended, has crashed.                      *)
Record(ledger, rec) ==
    CASE rec.kind = "running_xacts" ->
            Closed(ledger, {top \in DOMAIN ledger.open : TransactionIdPrecedes(top, rec.oldestRunningXid)})
      [] rec.kind = "commit" -> IF rec.xid \in DOMAIN ledger.open THEN Committed(ledger, rec.xid, rec.lsn) ELSE ledger
      [] rec.kind = "abort"  -> Aborted(ledger, {rec.xid} \cup Members(rec.subxacts))
      [] OTHER               -> IF rec.xid = InvalidXid THEN ledger ELSE Noted(ledger, rec)

----------------------------------------------------------------------------
(***************************************************************************)
(* The clauses.  Each compares the due transactions with those `applied`   *)
(* by a subscriber, whose items are the plugin's callbacks.  A subscriber  *)
(* never sees an unpublished row, nor a transaction with nothing in it.    *)
(***************************************************************************)
Matches(event, item) == event.callback = item.kind /\ event.lsn = item.lsn

ItemsOf(txns, xid) ==
    LET found == SelectSeq(txns, LAMBDA txn : txn.xid = xid)
    IN  IF found = <<>> THEN <<>> ELSE found[1].items

(* Only due transactions are applied, once each, in commit order. *)
InCommitOrder(due, applied) ==
    LET xids == {txn.xid : txn \in Members(applied)}
        sent == SelectSeq(due, LAMBDA txn : txn.xid \in xids)
    IN  [i \in 1..Len(applied) |-> applied[i].xid] = [i \in 1..Len(sent) |-> sent[i].xid]

(* The tuples of a multi-insert share an LSN, so an item can be due several times. *)
IsAsOftenAsDue(event, events, items) ==
    Len(SelectSeq(events, LAMBDA other : other.callback = event.callback /\ other.lsn = event.lsn))
        = Len(SelectSeq(items, LAMBDA item : Matches(event, item)))

(* Each holds only its own surviving items, none too often, in LSN order. *)
InLsnOrder(due, applied) ==
    \A txn \in Members(applied) : \A i \in 1..Len(txn.items) :
        /\ i > 1 => txn.items[i - 1].lsn <= txn.items[i].lsn
        /\ IsAsOftenAsDue(txn.items[i], txn.items, ItemsOf(due, txn.xid))

(* Each due item is applied as `Fits` asks, or else `MayLack` it. *)
EachItem(due, applied, Fits(_, _), MayLack(_)) ==
    \A txn \in Members(due) : \A item \in Members(txn.items) :
        LET events == {event \in Members(ItemsOf(applied, txn.xid)) : Matches(event, item)}
        IN  IF item.kind # "change" THEN events # {}
            ELSE IF events = {} THEN MayLack(item)
            ELSE \A event \in events : Fits(event.seen, item)

MayBeUnpublished(item) == \E version \in item.allowed.publication : ~IsPublished(version)

(* Nothing is missing but rows that may be unpublished. *)
Whole(due, applied) == EachItem(due, applied, LAMBDA seen, item : TRUE, MayBeUnpublished)

(* And each row is decoded with a catalog that the contract allows. *)
WithAllowedCatalog(due, applied) ==
    EachItem(due, applied, LAMBDA seen, item : \A aspect \in Aspects : seen[aspect] \in item.allowed[aspect],
             MayBeUnpublished)

(* The contract without its freedom. *)
WithExactCatalog(due, applied) ==
    EachItem(due, applied, LAMBDA seen, item : seen = item.exact,
             LAMBDA item : ~IsPublished(item.exact.publication))

(* Not part of the contract, which lets a message tie with the next row. *)
InWrittenOrder(due, applied) ==
    \A txn \in Members(applied) :
        LET WasApplied(item) == \E event \in Members(txn.items) : Matches(event, item)
            written == SelectSeq(ItemsOf(due, txn.xid), WasApplied)
        IN  Len(written) = Len(txn.items) /\ \A i \in 1..Len(written) : Matches(txn.items[i], written[i])

(* What a subscriber made of an item, as far as the contract leaves no choice. *)
FixedPart(applied, xid, item) ==
    LET events == SelectSeq(ItemsOf(applied, xid), LAMBDA event : Matches(event, item))
        fixed  == {aspect \in Aspects : Cardinality(item.allowed[aspect]) = 1}
    IN  IF item.kind # "change" THEN events
        ELSE IF "publication" \notin fixed THEN <<>>
        ELSE [i \in 1..Len(events) |-> [aspect \in fixed |-> events[i].seen[aspect]]]

AgreeWhereFixed(due, applied, otherApplied) ==
    \A txn \in Members(due) : \A item \in Members(txn.items) :
        FixedPart(applied, txn.xid, item) = FixedPart(otherApplied, txn.xid, item)
=============================================================================
