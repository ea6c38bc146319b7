"""What validation puts in the place of the specs' definitions gives what those give."""

from pgtla.engines.tlc.jvm import compiled
from pgtla.engines.tlc.runner import run_tlc
from pgtla.paths import library_folders, project_root

SAME = r"""---- MODULE Same ----
EXTENDS TraceContract
Defined == INSTANCE DefinedFolds
Seqs == UNION {[1..n -> 1..3] : n \in 0..3}
Below5(s) == Len(s) < 5
Grow(s) == Append(s, Len(s))
ASSUME \A i, j \in -1..6 : FoldRange(Append, <<0>>, i, j) = Defined!FoldRange(Append, <<0>>, i, j)
ASSUME \A s \in Seqs : /\ FoldSeq(Append, <<0>>, s) = Defined!FoldSeq(Append, <<0>>, s)
                       /\ While(Below5, Grow, s \o s) = Defined!While(Below5, Grow, s \o s)
                       /\ Let(s, Grow) = Defined!Let(s, Grow)
\* As defined, this would overflow the stack: so the overrides are in force.
ASSUME While(LAMBDA n : n < 1000000, LAMBDA n : n + 1, 0) = 1000000
====
"""


def test_overrides_agree_with_their_definitions():
    classes = compiled(home := project_root() / "traces" / "decoding")
    defined = (project_root() / "specs" / "common" / "Folds.tla").read_text()
    modules = {
        "Same.tla": SAME,
        "DefinedFolds.tla": defined.replace("MODULE Folds", "MODULE DefinedFolds"),
    }
    library = [classes, home, *library_folders()]
    run = run_tlc("Same", "", generated=modules, library=library, classpath=[classes], short=True)
    assert run.completed, run.output
