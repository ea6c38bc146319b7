--------------------------- MODULE TraceDecoding ---------------------------
(***************************************************************************)
(* What `pgtla validate` evaluates: JudgeAll.  A table lists jobs, and     *)
(* each job ends by reporting its verdict.  A job that does not report has *)
(* none.  There are no variables, because a trace leaves nothing to search.*)
(*                                                                         *)
(* A "conformance" job runs one variant of the decoder through the passes  *)
(* of one trace.  If that does not fit, its `fallbacks` try other variants.*)
(* A "contract" job judges the output alone, a "contents" job what its     *)
(* changes carry, and a "protocol" job the rest of pgoutput's messages.    *)
(***************************************************************************)
EXTENDS TraceConformance, TraceCatalog, TraceContract, TraceContents, TraceProtocol

Tell(number, pass, what, facts) == Report([job |-> number, pass |-> pass, what |-> what, facts |-> facts])

(* How far the run came, in the WAL and in each stream, and what it leaves to a next piece. *)
Reach(run) ==
    LET left == [decoders |-> Keep(run.among),
                 seen |-> {[log |-> d.opt.seen.log, outran |-> d.opt.seen.outran, twoPhase |-> d.opt.twoPhase] : d \in run.among}]
    IN  [at   |-> run.at, seen |-> AnyOne(run.decoders).opt.seen,
         left |-> IF AnyOne(run.decoders).opt.pass.goesOn THEN left ELSE <<>>]

TellRun(job, number, pass, run) ==
    Tell(number, pass, run.status,
         IF run.status = "misfit" THEN Misfit(Item(job.passes, pass), run) @@ Reach(run) ELSE Reach(run))

(* Reads passes while they fit, and gives the last one's status.  Each     *)
(* finds the snapshot `files` that the earlier ones wrote.                 *)
Conform(job, number) ==
    LET ReadNextPass(soFar) ==
            Let(ReadPass(job, soFar.pass, soFar.files), LAMBDA run :
                [pass   |-> soFar.pass + 1,
                 files  |-> AnyOne(run.decoders).files @@ soFar.files,
                 status |-> IF TellRun(job, number, soFar.pass, run) THEN run.status ELSE "untold"])
    IN  While(LAMBDA soFar : soFar.status = "fits" /\ soFar.pass <= Count(job.passes), ReadNextPass,
              [pass |-> 1, files |-> NoEntries, status |-> "fits"]).status

Audited(job) ==
    CASE job.check = "contract" -> Audit(job)
      [] job.check = "contents" -> ContentFlaws(job)
      [] job.check = "protocol" -> JudgeSessions(job)

(* Runs a job, and says whether its fallbacks are called for. *)
Misfits(jobs, number) ==
    Let(Item(jobs, number), LAMBDA job :
        IF job.check = "conformance" THEN Conform(job, number) = "misfit"
        ELSE ~Tell(number, 0, "audited", Audited(job)))

(* The fallbacks come last, so that a time-out among them leaves the verdicts. *)
JudgeAll(jobs) ==
    Let({n \in 1..Count(jobs) : Item(jobs, n).first /\ Misfits(jobs, n)}, LAMBDA rejected :
        \A n \in UNION {Item(jobs, each).fallbacks : each \in rejected} : Misfits(jobs, n) \in BOOLEAN)
=============================================================================
