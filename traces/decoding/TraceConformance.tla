-------------------------- MODULE TraceConformance --------------------------
(***************************************************************************)
(* Does the decoder of specs/decoding, given a server's WAL, do what that  *)
(* server did?  Each decoding pass of the log is run from its restart_lsn. *)
(*                                                                         *)
(* Where the files leave something open, such as whose subtransaction an   *)
(* aborted xid was, every possibility is followed.  So the state has a set *)
(* of decoders, and the trace fits as long as one of them does.            *)
(***************************************************************************)
EXTENDS TraceEvictions

BatchSize == 200
MostPossibilities == 500

AnyOne(decoders) == CHOOSE d \in decoders : TRUE

(* The variant's and the release's switches, and what validation keeps beside them. *)
OptionsFor(job, pass, twoPhase) ==
    [lacks |-> job.lacks, logging |-> TRUE,
     streaming |-> pass.streaming, twoPhase |-> twoPhase, fastForward |-> pass.fastForward,
     pass |-> pass, seen |-> NothingSeen,
     answers |-> NoEntries,         \* see Readings
     initiallyRunning |-> {}]       \* see ReadOnAnyBranch
    @@ OptionsOf(job.variant)

(* One for each setting of two-phase decoding that the files allow. *)
NewDecoders(job, pass, files) ==
    LET slot  == [NewSlot(InvalidLsn, pass.horizon) EXCEPT !.confirmedFlush = pass.startAt,
                                                           !.twoPhaseAt = pass.twoPhaseAt]
        found == Without(files, DOMAIN files \ pass.files)
        NewDecoder(options) == IF pass.creates THEN CreateInitDecodingContext(options, slot, found, pass.fullSnapshot)
                               ELSE CreateDecodingContext(options, slot, found)
    IN  {NewDecoder(OptionsFor(job, pass, twoPhase)) : twoPhase \in pass.twoPhase}

(***************************************************************************)
(* A long pass is read in pieces.  Each goes on with the decoders that the *)
(* one before has `left`, on its own stretch of each stream.  They forget  *)
(* their answers, since a piece asks its own questions, and the snapshot   *)
(* files, which lie behind them.                                           *)
(***************************************************************************)
Resumed(job, pass, left) ==
    LET counts  == {d.opt.seen.log : d \in left}
        dropped == CHOOSE least \in counts : \A count \in counts : least <= count
        Anew(seen) == [seen EXCEPT !.log = @ - dropped, !.out = 0, !.filtered = <<>>, !.places = <<>>]
    IN  {[d EXCEPT !.files = NoEntries,
                   !.opt = [OptionsFor(job, pass, twoPhase) EXCEPT !.seen = Anew(d.opt.seen),
                                                                   !.initiallyRunning = d.opt.initiallyRunning]] :
         d \in left, twoPhase \in pass.twoPhase}

Read(d, server, rec) ==
    Let(Let(LogicalDecodingProcessRecord(d, server, rec), LAMBDA e : Settled(e, server)),
        LAMBDA e : AfterMultiInsert(e, server, rec))

(***************************************************************************)
(* Releases 14 and 15 keep the format of snapshot files, so they have no   *)
(* catchange array.  A builder that restores a file remembers who was      *)
(* running, and DecodeCommit calls SnapBuildXidSetCatalogChanges: a commit *)
(* of theirs with invalidations counts as a catalog change.                *)
(***************************************************************************)
AsCatalogChanger(d, commit) ==
    LET Assigned(e, sub)  == IF Has(d, "initial-running-unassigned") THEN e
                             ELSE ReorderBufferAssignChild(e, commit.xid, sub)
        MarkChild(e, sub) == ReorderBufferXidSetCatalogChanges(Assigned(e, sub), sub)
    IN  IF ~Has(d, "initial-running-subxacts") /\ ReorderBufferXidHasCatalogChanges(d, commit.xid) THEN d
        ELSE FoldSeq(MarkChild, ReorderBufferXidSetCatalogChanges(d, commit.xid), commit.subxacts)

ReadOnAnyBranch(d, server, rec) ==
    LET wasRunning == rec.kind = "commit" /\ rec.hasInvals /\ rec.xid \in d.opt.initiallyRunning
        read       == IF wasRunning THEN Read(AsCatalogChanger(d, rec), server, rec) ELSE Read(d, server, rec)
        remembers  == Has(d, "initial-running-xacts") /\ ~Has(d, "catchange")
        restores   == rec.kind = "running_xacts" /\ d.builder.state < CONSISTENT /\ read.restartPoint = rec.lsn
    IN  IF remembers /\ restores THEN [read EXCEPT !.opt.initiallyRunning = Members(rec.xids)] ELSE read

(* test_decoding's filter_prepare callback turns two-phase decoding off for one transaction. *)
ReadUnlessFiltered(d, server, rec) ==
    IF "filtered" \in DOMAIN rec /\ ~d.opt.pass.plugin.filters
    THEN [ReadOnAnyBranch([d EXCEPT !.opt.twoPhase = FALSE], server, rec) EXCEPT !.opt.twoPhase = d.opt.twoPhase]
    ELSE ReadOnAnyBranch(d, server, rec)

(* A record is `open` if it needs more than Read.  It may have a question: *)
(* the `answers` that its unknown fields can take.  Records with one `id`  *)
(* agree, until the `last` of them.                                        *)
Readings(d, rec) ==
    LET id       == rec.question.id
        possible == IF id \in DOMAIN d.opt.answers THEN {d.opt.answers[id]} ELSE DOMAIN rec.question.answers
        Noting(answer) == [d EXCEPT !.opt.answers = IF rec.question.last THEN Without(@, {id}) ELSE (id :> answer) @@ @]
    IN  IF "question" \notin DOMAIN rec THEN {[d |-> d, rec |-> rec]}
        ELSE {[d |-> Noting(answer), rec |-> rec.question.answers[answer] @@ rec] : answer \in possible}

OutcomesWithoutDiscards(d, server, rec) ==
    LET servers == {server} \cup AbortSightings(d, server, rec) \cup CutSightings(d, server, rec)
        read    == IF ~rec.open THEN {Read(d, each, rec) : each \in servers}
                   ELSE {ReadUnlessFiltered(reading.d, each, reading.rec) : reading \in Readings(d, rec), each \in servers}
    IN  IF ~d.opt.pass.cutsBlocks THEN read
        ELSE UNION {IF Fitted(e) THEN WithCutBlocks(e, server, rec) ELSE {e} : e \in read}

(* Every decoder that one record can lead to. *)
Outcomes(d, server, rec) ==
    Let(OutcomesWithoutDiscards(d, server, rec), LAMBDA read :
        IF \E e \in read : Fitted(e) THEN read
        ELSE read \cup UNION {OutcomesWithoutDiscards(e, server, rec) : e \in Discards(d, server, rec)})

----------------------------------------------------------------------------
(* A pass is known to have read up to the record `mustReach`, as far as    *)
(* its observations go, and until it had made the `replays` that its       *)
(* statistics lines count.                                                 *)
HasReadEnough(d, at) ==
    /\ at > d.opt.pass.mustReach
    /\ \A stream \in Streams : IsExhausted(d, stream)
    /\ d.opt.seen.replays >= d.opt.pass.replays

(* REPACK's worker reads on with the decoder that created its slot, and only its log shows that. *)
HasCreatedSlot(d) ==
    /\ d.opt.pass.creates
    /\ d.builder.state = CONSISTENT
    /\ d.opt.pass.mayReadOn => IsExhausted(d, "log")

StopsBefore(d, at) ==
    \/ at > d.opt.pass.to
    \/ d.failed
    \/ HasCreatedSlot(d)
    \/ HasReadEnough(d, at)

(* Beyond the `required` items, a stream may be about WAL that is not at hand. *)
Stopped(d) ==
    LET unexplained == {stream \in Streams : d.opt.seen[stream] < d.opt.pass[stream].required}
    IN  IF unexplained = {} THEN d
        ELSE [d EXCEPT !.opt.seen = WithMisfit(@, CHOOSE stream \in unexplained : TRUE, <<>>)]

(***************************************************************************)
(* A `run` is a pass in progress:                                          *)
(*   status    "reading", and in the end "fits", "misfit" or "undecided"   *)
(*   at        the record to read next                                     *)
(*   decoders  those that have fitted so far; in the end, only one         *)
(*   among     in the end, all that came so far                            *)
(*   before    in the end, a decoder from before the last record           *)
(***************************************************************************)
Ended(run, status, among) ==
    LET furthest == CHOOSE d \in among : \A other \in among : Progress(other) <= Progress(d)
    IN  [status |-> status, at |-> run.at, decoders |-> {furthest}, among |-> among, before |-> AnyOne(run.decoders)]

ReadNext(run, server, wal) ==
    LET stopping == {d \in run.decoders : StopsBefore(d, run.at)}
        reading  == {d \in run.decoders : ~StopsBefore(d, run.at)}
        stopped  == {Stopped(d) : d \in stopping}
        read     == UNION {Outcomes(d, server, Item(wal, run.at)) : d \in reading}
        fitted   == {d \in read : Fitted(d)}
    IN  IF \E d \in stopped : Fitted(d) THEN Ended(run, "fits", {d \in stopped : Fitted(d)})
        ELSE IF fitted = {} THEN Ended(run, "misfit", stopped \cup read)
        ELSE IF Cardinality(fitted) > MostPossibilities THEN Ended(run, "undecided", fitted)
        ELSE [run EXCEPT !.at = @ + 1, !.decoders = fitted]

(* One decoder going through records that are not open is a `stretch`. *)
Past(stretch, d) == [at |-> stretch.at + 1, d |-> d, goesOn |-> TRUE]
Halted(stretch)  == [stretch EXCEPT !.goesOn = FALSE]

(* Takes a Step for each record up to `last`, and halts at one that is open. *)
Stretch(run, wal, last, Step(_, _)) ==
    LET Advance(stretch) ==
            IF stretch.at > last THEN Halted(stretch)
            ELSE Let(Item(wal, stretch.at), LAMBDA rec : IF rec.open THEN Halted(stretch) ELSE Step(stretch, rec))
    IN  While(LAMBDA stretch : stretch.goesOn, Advance, [at |-> run.at, d |-> AnyOne(run.decoders), goesOn |-> TRUE])

(* Compares once, after the last record. *)
ReadAtOnce(run, server, wal, last) ==
    LET Step(stretch, rec) == Past(stretch, LogicalDecodingProcessRecord(stretch.d, server, rec))
    IN  Let(Stretch(run, wal, last, Step), LAMBDA stretch : [stretch EXCEPT !.d = Settled(@, server)])

(* Compares after each record, and halts before one that does not fit. *)
ReadOneByOne(run, server, wal, last) ==
    LET Step(stretch, rec) ==
            Let(Read(stretch.d, server, rec), LAMBDA d :
                IF Fitted(d) /\ ~StopsBefore(stretch.d, stretch.at) THEN Past(stretch, d) ELSE Halted(stretch))
    IN  Stretch(run, wal, last, Step)

(* What ReadNext does, but much faster, while there is one decoder.  Where *)
(* the pass is known to go on and nothing is evicted, a batch is compared  *)
(* at once, and read again one by one only if it does not fit.             *)
ReadBatch(run, server, pass) ==
    LET last   == Min(run.at + BatchSize, pass.to)
        atOnce == ReadAtOnce(run, server, pass.wal, last)
        done   == IF ~pass.evicts /\ ~pass.creates /\ last <= pass.mustReach /\ Fitted(atOnce.d)
                  THEN atOnce ELSE ReadOneByOne(run, server, pass.wal, last)
    IN  IF pass.cutsBlocks \/ Cardinality(run.decoders) > 1 THEN run
        ELSE [run EXCEPT !.at = done.at, !.decoders = {done.d}]

ServerOf(facts) == [Server(facts.catalog, facts.committed) EXCEPT !.aborted = facts.aborted]

ReadPass(job, number, files) ==
    Let(Item(job.passes, number), LAMBDA pass :
        Let(ServerOf(Item(pass.server, 1)), LAMBDA server :
            While(LAMBDA run : run.status = "reading",
                  LAMBDA run : Let(ReadBatch(run, server, pass), LAMBDA later : ReadNext(later, server, pass.wal)),
                  [status |-> "reading", at |-> pass.from,
                   decoders |-> IF pass.left = 0 THEN NewDecoders(job, pass, files) ELSE Resumed(job, pass, Item(pass.left, 1))])))

----------------------------------------------------------------------------
(* For the reader of a rejection: the end of each queue of a transaction. *)
MostChangesShown == 8

QueueShown(d, xid) ==
    LET queue   == d.txns[xid].spilled \o d.txns[xid].changes
        earlier == Max(Len(queue) - MostChangesShown, 0)
    IN  [xid |-> xid, earlier |-> earlier, based |-> IsSnapshot(d.txns[xid].baseSnapshot),
         changes |-> [i \in 1..Len(queue) - earlier |-> <<queue[earlier + i].lsn, queue[earlier + i].action>>]]

QueuesShown(d, xid) ==
    LET family == Family(d, TopLevel(d, xid))
    IN  IF IsKnown(d, xid) THEN [i \in 1..Len(family) |-> QueueShown(d, family[i])] ELSE <<>>

(* The misfit, with the queues of the transaction that its prediction is about. *)
Misfit(pass, run) ==
    LET misfit == AnyOne(run.decoders).opt.seen.misfit[1]
        xid    == IF misfit.expected = <<>> THEN InvalidXid
                  ELSE IF "xid" \in DOMAIN misfit.expected[1] THEN misfit.expected[1].xid
                  ELSE Item(pass.wal, run.at).xid
    IN  misfit @@ [queues |-> QueuesShown(run.before, xid)]
=============================================================================
