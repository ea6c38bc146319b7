----------------------------- MODULE TraceInput -----------------------------
(***************************************************************************)
(* How a trace gets into TLC, and a verdict out of it.  A trace is some    *)
(* numbered tables of values.  TraceInput.java reads them from files as    *)
(* they are needed, since TLC parses a large module far too slowly.        *)
(*                                                                         *)
(* The tables hold numbers and this project's own words, never a log's.    *)
(* LSNs, xids and relations are renumbered, keeping their order.           *)
(***************************************************************************)
EXTENDS Naturals, TLC

Count(table)   == CHOOSE n \in Nat : Assert(FALSE, "TraceInput.class is not on the class path")
Item(table, i) == Count(table)

(* The number of a new table, whose one item is the value.  It lasts for   *)
(* the next pieces of a long run, which only pgtla's evaluator judges.     *)
Keep(value) == CHOOSE n \in Nat : Assert(FALSE, "TLC keeps nothing")

(* Prints the value on one line, and is TRUE. *)
Report(value) == PrintT(ToString(value))
=============================================================================
