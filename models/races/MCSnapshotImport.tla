-------------------------- MODULE MCSnapshotImport --------------------------
(* A view, witnesses and seeded faults for importing a snapshot on a primary. *)
EXTENDS SnapshotImport

View == <<shmem, xacts, at, export, vacuum, removed>>

Importers == {b \in Backends : at[b] = "importing"}

(* Witnesses *)
ImportsOverflow   == Importers # {} /\ export.snapshot.suboverflowed
ImportsSubxid     == Importers # {} /\ export.snapshot.subxip # {}
OutlivesExporter  == Importers # {} /\ at[export.source] = "idle" /\ Committed(xacts) # export.shows

(* Else an exporter that has ended could still be what holds the horizon back. *)
IdleHoldsNothing == \A b \in Backends : at[b] = "idle" => shmem.procs[b].xmin = InvalidXid

(* Seeded faults, for SourceIsRunning, WithOwnXids and ExportSnapshot *)
Always == TRUE
WithoutOwnXids(snapshot, own) == snapshot
ForgetsOverflow(snapshot, own) == [WithOwnXids(snapshot, own) EXCEPT !.suboverflowed = FALSE]
=============================================================================
