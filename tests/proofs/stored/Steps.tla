Text before a module is no part of it.
---- MODULE Steps ----
(* A user's own model.  (* Its record was written by pgtla at d9a1a65, *) so do not change it. *)
EXTENDS Naturals
CONSTANTS Limit, Stride
VARIABLE count  \* how far it has come

Init == count = 0
Next == count < Limit /\ count' = count + Stride

InRange == (* never beyond *) count <= Limit
Natural == count \in Nat
Halfway == count = 2
====
