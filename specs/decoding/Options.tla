------------------------------ MODULE Options ------------------------------
(***************************************************************************)
(* Which decoder is meant.  A patch, a past fix or a proposed repair is a  *)
(* switch at the lines that it changes, and this module names them all.    *)
(* A decoder `d` carries its switches in d.opt.  The defaults are          *)
(* PostgreSQL 18.6.  specs/releases.toml says which release has which fix. *)
(***************************************************************************)
EXTENDS TLC

(***************************************************************************)
(* Stock PostgreSQL and the patches to it.  To model another patch, add    *)
(* its name here.  It behaves as stock until an operator asks IsVariant    *)
(* about it.  pgtla reads this set, so it must stay a list of strings.     *)
(***************************************************************************)
Variants == {
    "stock",
    "eager",                        \* stock, as the lazy patch's thread calls it
    "lazy-v1",                      \* lazy snapshot distribution, as it was posted
    "lazy-repaired",                \* its snapshot is queued just before the change
    "lazy-in-subxact",              \* its snapshot is queued in the subtransaction
    "xip-v1", "xip-v2", "xip-v3",   \* committed.xip is kept sorted
    "streaming-repaired"}           \* stock with the StreamingRepairs and LaterFixes

LazyVariants == {"lazy-v1", "lazy-repaired", "lazy-in-subxact"}

(* The versions of the sorted committed.xip patch. *)
XipVariants == {"stock", "v1", "v2", "v3"}

(* Changes that 18.6 has and some earlier releases lack. *)
Fixes == {
    "base-snapshot-on-top",         \* a known subtransaction's base snapshot is its parent's
    "xmin-of-base-snapshots",       \* the slot's xmin waits for pending base snapshots
    "catchange",                    \* snapshot files list running catalog changers
    "no-restore-at-creation",       \* a new slot ignores snapshot files
    "fast-forward-base-snapshot",   \* fast-forward keeps base snapshots
    "stream-abort-after-crash",     \* the plugin hears of a crashed streamed transaction
    "distribute-invalidations",     \* running transactions get a commit's invalidations
    "distribute-own-only",          \* and do not pass them on
    "timetravel-for-subxact",       \* xmax passes a commit whose subtransaction alone ran DDL
    "restart-lsn-forward",          \* restart_lsn never goes back
    "confirmed-flush-forward",      \* nor does confirmed_flush
    "skip-empty-prepared",          \* nothing is sent of a prepared transaction without changes
    "stream-needs-output",          \* a transaction with only internal changes is not streamed
    "discard-aborted",              \* what is known to have aborted is dropped, not evicted
    "inplace-ignored"}              \* an in-place update is no catalog change

(* Changes that 18.6 lacks, and that 19 and master have. *)
LaterFixes == {
    "mark-only-if-streamed"}        \* see ReorderBufferMaybeMarkTXNStreamed

(* Repairs of faults that 18.6 and master have.  docs/stock-faults.md has the faults. *)
StreamingRepairs == {
    "resume-from-builder",          \* see ReorderBufferResetTXN
    "mark-spilled-streamed",        \* see ReorderBufferMaybeMarkTXNStreamed
    "invalidate-at-block-start",    \* see InvalidateBeforeBlock
    "watch-prepared-subxacts"}      \* see IsWatchedForAbort

Repairs == StreamingRepairs \cup {
    "drop-aborted-tuplecids",       \* commitfest 7137; see DropAbortedTupleCids
    "track-while-building",         \* commitfest 5029; see TracksCommits
    "track-young-subxacts",         \* on top of that; see IsOlderThanSlot
    "skip-until-consistent",        \* commitfest 5029; see DecodeTXNNeedSkip
    "new-cid-in-fast-forward",      \* commitfest 6304; see heap2_decode
    "invalidations-from-commit",    \* see WithInvalidationsOfCommit
    "snapshot-for-invalidations",   \* see DecodeInvalidations
    "no-streaming-after-prepare",   \* see IsStreamable
    "mark-aborted-subxacts",        \* see MarkedAborted
    "always-search-catchange",      \* see SnapBuildXidHasCatalogChanges
    "invalidate-after-late-prepare"}    \* see ReplayLatePrepare

NoLimit == 0

DefaultOptions == [
    variant        |-> "stock",
    xip            |-> "stock",     \* one of XipVariants
    lacks          |-> LaterFixes,  \* of those and Fixes, what the release lacks
    repairs        |-> {},          \* of Repairs and LaterFixes, what a patch adds to it
    streaming      |-> FALSE,
    twoPhase       |-> FALSE,
    fastForward    |-> FALSE,
    workMem        |-> NoLimit,     \* logical_decoding_work_mem, counted in small changes
    maxDistributed |-> 524288,      \* MAX_DISTR_INVAL_MSG_PER_TXN
    restoreBatch   |-> 4096,        \* max_changes_in_memory
    readsCatalogIn |-> {},          \* of "commit", "prepare" and "stream_start"
    logging        |-> FALSE]       \* whether to fill d.log

(* A misspelt name would pass for stock, so it stops the checker instead. *)
KnownVariant(name) ==
    IF name \in Variants THEN name ELSE Assert(FALSE, <<"Variants in Options.tla does not list", name>>)

OptionsOf(variant) ==
    [DefaultOptions EXCEPT
        !.variant = KnownVariant(variant),
        !.xip     = CASE variant = "xip-v1" -> "v1"
                      [] variant = "xip-v2" -> "v2"
                      [] variant = "xip-v3" -> "v3"
                      [] OTHER              -> @,
        !.repairs = IF variant = "streaming-repaired" THEN StreamingRepairs \cup LaterFixes ELSE @]

IsVariant(d, name)    == d.opt.variant = KnownVariant(name)
IsLazy(d)             == d.opt.variant \in LazyVariants
Has(d, fix)           == fix \notin d.opt.lacks \/ fix \in d.opt.repairs
IsRepaired(d, repair) == repair \in d.opt.repairs
=============================================================================
