"""pgtla's evaluator gives the values that TLC gives, and fails where TLC does."""

import random
import re
import shutil
from contextlib import closing

import pytest

from pgtla.areas.decoding.validate.run import validate_all
from pgtla.engines.evaluator.judges import Evaluator, Tlc
from pgtla.engines.tlc.streams import Tables
from pgtla.errors import NoVerdictError
from pgtla.paths import project_root
from pgtla.tla.configs import Config
from pgtla.validate.interface import requests_for

# By type: I integer, B boolean, S set of integers, Q sequence, F function on integers, R record.
# `#X` is any expression of the type X, and `$` a fresh name.
FORMS = {
    "I": r"""(#I + #I) % 97; #I - #I; (#I * 3) % 41; #I \div 3; -#I; Len(#Q); Cardinality(#S);
        IF #B THEN #I ELSE #I; CASE #B -> #I [] #B -> #I [] OTHER -> #I; #R.a; #R["n"].c;
        Head(Append(#Q, #I)); (#F @@ (2 :> #I))[2]; CHOOSE $ \in #S \cup {50} : $ > #I % 9;
        LET $ == #I IN $ + #I * 0 + $; FoldSeq(LAMBDA $a, $ : ($a * 3 + $ + #I) % 89, #I, #Q);
        LET $(p$) == p$ - #I IN $($(#I)); Let(#I, LAMBDA $ : $ + #I); Twice(LAMBDA $ : $ + #I, #I);
        LET $ == <<>>[1] IN IF TRUE THEN #I ELSE $; Second(1 \div 0, #I); Sum(#I % 5); Setting""",
    "B": r"""#I < #I; #I <= #I; #I > #I; #I >= #I; #I = #I; #S = #S; #Q # #Q; #F = #F; #F = #Q;
        #R = #R; ~#B; #B /\ #B; #B \/ #B; #B => #B; #B <=> #B; #I \in #S; #I \notin #S;
        #S \subseteq #S; \E $ \in #S : $ = #I; \A $, $b \in #S : $ - $b < #I; #Q \in {#Q, #Q};
        Let(#Q, LAMBDA $ : $ \o Rising = #Q \o Rising);
        [Rising EXCEPT ![1 + (#I % 200)] = 7] = Rising;
        "a" \in DOMAIN #R; "z" \in DOMAIN #R; Cardinality({#F, #F, #Q}) = 3; #B \in BOOLEAN""",
    "S": r"""{#I, #I, #I}; (#I % 5)..(#I % 70); #S \cup #S; #S \cap #S; #S \ #S; #S \ {#I};
        DOMAIN #F; DOMAIN #Q; {$ \in #S : $ % 3 # #I % 3}; {($ * 7) % 64 : $ \in #S};
        UNION {#S, #S}; UNION {{$, #I} : $ \in #S}; {$ + $b : $ \in #S, $b \in {1, #I}}""",
    "Q": r"""<<#I, #I>>; Append(#Q, #I); #Q \o #Q; Tail(<<1>> \o #Q); [$ \in 1..(#I % 80) |-> $];
        Let(#Q, LAMBDA $ : SubSeq($, 1 + (#I % 40), Len($) - (#I % 3))); SortSeq(#Q, <);
        SelectSeq(#Q, LAMBDA $ : $ % 2 = #I % 2); [<<0>> \o #Q EXCEPT ![1] = @ + #I];
        LET $v == #I IN SelectSeq(Long \o #Q \o Rising, LAMBDA $ : $ /= $v);
        LET $v == #S IN SelectSeq(Rising \o #Q, LAMBDA $ : $ \in $v);
        LET $v == #S IN Keys(SelectSeq(Rows(#Q \o Rising), LAMBDA $ : $.k \notin $v));
        LET $v == #I IN Keys(SelectSeq(Rows(Rising \o #Q), LAMBDA $ : $.odd = 1 /\ $.k = $v));
        LET $v == #I IN Keys(SelectSeq(Rows(Rising), LAMBDA $ : $.odd = 1 /\ $.k /= $v));
        FoldSeq(LAMBDA $a, $v : Append(SelectSeq($a, LAMBDA $ : $ /= $v), 2 * $v), Rising, #Q);
        FoldRange(Append, #Q, 1, #I % 90); FoldSet(Append, <<>>, #S);
        While(LAMBDA $ : Len($) < 70, LAMBDA $ : <<Len($)>> \o $, #Q); #R.q""",
    "F": r"""[$ \in #S |-> $ + #I]; #I :> #I; #F @@ #F; #Q @@ #F; #F @@ #Q; Without(#F, #S);
        Without(Rising, #S); Without(#F @@ [$ \in 3..150 |-> -$], {#I, #I, 150});
        [#F @@ (3 :> 0) EXCEPT ![3] = @ + 1, ![3] = @ * 2];
        FoldSeq(LAMBDA $a, $ : (($ * 37) % 101 :> $) @@ $a, #F, #Q)""",
    "R": r"""[q |-> #Q, a |-> #I, n |-> [c |-> #I]]; [#R EXCEPT !.a = @ + #I, !.n.c = #I];
        [#R EXCEPT !.n = [@ EXCEPT !.c = @ + 1]]; [z |-> #B] @@ #R; #R @@ [a |-> #I];
        [#R EXCEPT !.q = SelectSeq(@, LAMBDA $ : $ < Len(@))]; Item(0, 1)""",
}
SIMPLEST = {
    "I": ["0", "1", "2", "7", "33", "68"],
    "B": ["TRUE", "FALSE", r'"\n\"" = "n\""'],
    "S": ["{}", "{1, 2}", "0..40", "{3, 64, 9}"],
    "Q": ["<<>>", "<<2, 1>>", "Long"],
    "F": ["<<>>", "2 :> 5", "1 :> 2", "Long"],
    "R": ["Item(0, 1)"],
}
DEFINITIONS = r"""
Setting == 0
Replaced(x) == 0
Replacement(x) == x + 1
Twice(Op(_), x) == Op(Op(Replaced(x)))
Second(a, b) == b
RECURSIVE Sum(_)
Sum(n) == IF n = 0 THEN 0 ELSE n + Sum(n - 1)
Long == [i \in 1..100 |-> (i * i) % 61]
Rising == [i \in 1..200 |-> i \div 3]
Rows(keys) == [i \in DOMAIN keys |-> [k |-> keys[i], odd |-> i % 2]]
Keys(rows) == [i \in DOMAIN rows |-> 2 * rows[i].k + rows[i].odd]
"""
CONFIG = Config({"Setting": 5}, {"Replaced": "Replacement"})
# Enough of each that the evaluator's sequences are trees.
PARTLY_ROLLED_BACK = """
CREATE TABLE t (n int, v int); CREATE TABLE u (n int PRIMARY KEY, v int);
SELECT FROM pg_create_logical_replication_slot('s', 'test_decoding');
DO $$ BEGIN FOR i IN 1..150 LOOP
    BEGIN INSERT INTO t VALUES (i); PERFORM 1 / (i % 2); EXCEPTION WHEN OTHERS THEN NULL; END;
    IF i % 3 = 0 THEN INSERT INTO u VALUES (1000 + i / 3) ON CONFLICT DO NOTHING; END IF;
END LOOP; END $$;
SELECT count(*) FROM pg_logical_slot_get_changes('s', NULL, NULL);
"""
FAULTY = {
    "<<1>>[2]": "not in the domain",
    "[a |-> 1].b": "not in the domain",
    '1 = "a"': "wrong kind",
    "IF 1 THEN 2 ELSE 3": "wrong kind",
    r"CHOOSE x \in {1} : x > 1": "CHOOSE",
    "CASE FALSE -> 1": "CASE",
    "Tail(<<>>)": "Tail",
    "SubSeq(<<1>>, 1, 2)": "SubSeq",
    'Assert(FALSE, "it broke")': "it broke",
    "SUBSET {1}": "only with --engine tlc",
}


def expression(draw, kind, depth, names):
    if depth == 0:
        return f"({draw.choice(SIMPLEST[kind])})"
    form = " ".join(draw.choice(FORMS[kind].split(";")).split()).replace("$", f"v{next(names)}")

    def part(match):
        return expression(draw, match[1], draw.randrange(depth), names)

    return f"({re.sub(r'#([A-Z])', part, form)})"


def judge_of(engine, folder, cases):
    """It reports the case that table 0's second item names, or all of them if that is 0."""
    home = shutil.copytree(project_root() / "traces" / "decoding", folder / engine.__name__)
    reports = "".join(
        f"  /\\ Item(t, 2) \\in {{0, {n}}} => Report(<<{n}, {case}>>)\n"
        for n, case in enumerate(cases, 1)
    )
    text = f"EXTENDS TraceInput, Basics, Folds\n{DEFINITIONS}\nAll(t) ==\n{reports}"
    (home / "Cases.tla").write_text(f"---- MODULE Cases ----\n{text}====\n")
    return closing(engine(home, "Cases", "All", CONFIG, is_short=True))


def reports(judge, folder, case=0):
    tables = Tables(folder)
    tables.add([{"n": {"c": -4}, "a": 3, "q": [5, 1]}, case], 0)
    return judge.reports(tables, 120, lambda told: True)


def test_random_expressions_have_the_values_that_tlc_gives_them(tmp_path):
    draw, names = random.Random(1), iter(range(10**6))
    cases = [expression(draw, kind, 4, names) for kind in FORMS for _ in range(70)]
    with judge_of(Evaluator, tmp_path, cases) as ours, judge_of(Tlc, tmp_path, cases) as tlc:
        pairs = zip(cases, reports(ours, tmp_path), reports(tlc, tmp_path), strict=True)
        assert [(case, own, due) for case, own, due in pairs if own != due] == []


def test_an_expression_without_a_value_gives_no_verdict(tmp_path):
    with judge_of(Evaluator, tmp_path, FAULTY) as judge:
        for number, cause in enumerate(FAULTY.values(), 1):
            with pytest.raises(NoVerdictError, match=rf"(?s){cause}.*in Cases!All"):
                reports(judge, tmp_path, number)


def test_a_selection_tests_only_the_items_near_what_it_looks_for(tmp_path):
    case = r"LET k == 700 IN SelectSeq([i \in 1..9999 |-> i], LAMBDA i : Report(i) /\ i = k)"
    with judge_of(Evaluator, tmp_path, [case]) as judge:
        *tested, result = reports(judge, tmp_path)
    assert result == (1, (700,))
    assert 700 in tested and len(tested) <= 32


def test_both_engines_say_the_same_of_rollbacks_and_upserts(captured, scenario, edited, judge):
    def changed(word, change):
        def edit(lines):
            at = next(n for n, line in enumerate(lines) if word in line)
            return [*lines[:at], *change(lines[at]), *lines[at + 1 :]]

        return edited(run, "decoded.csv", edit)

    def not_rolled_back(line):
        undone = re.findall(r"lsn: 0/0*(\w+),.*desc: INSERT.*\n(?=.*desc: ABORT)", wal)[40]
        return [line, f"0/{undone},{line.partition(',')[2]}"]

    run = captured(scenario(PARTLY_ROLLED_BACK))
    wal = (run / "wal.txt").read_text()
    runs = {
        "as it is": run,
        "a kept row is lost": changed("n[integer]:79 ", lambda line: []),
        "an upsert is lost": changed("n[integer]:1050 ", lambda line: []),
        "an undone row is sent": changed("n[integer]:81 ", not_rolled_back),
    }
    ours = judge(runs)
    assert [each.verdict for each in ours.values()] == ["valid", *["invalid"] * 3]
    assert all(len({p.kind for p in each.problems}) == 2 for each in list(ours.values())[1:])
    assert ours == judge(runs, engine="tlc")


def test_both_engines_say_the_same_of_the_stored_captures():
    def validations(engine):
        requests = requests_for([project_root() / "traces" / "captures"], engine=engine)
        return validate_all(requests, try_others=False)

    ours = validations("pgtla")
    assert {each.verdict for each in ours} == {"valid", "invalid"}
    assert ours == validations("tlc")
