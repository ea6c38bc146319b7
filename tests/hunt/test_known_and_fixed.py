"""What a review says of fixed and known faults, on an area whose schedules are sets of letters."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

from pgtla.claims.schema import Claim, Reproducing, Sign
from pgtla.errors import NoVerdictError
from pgtla.hunt import known_faults
from pgtla.hunt.interface import CannotForceError, Fault
from pgtla.hunt.reproduce import Compiled
from pgtla.hunt.review import review
from pgtla.hunt.review_result import Request
from pgtla.postgres.installs import Install


@dataclass(frozen=True)
class Word:
    letters: str

    @property
    def size(self):
        return len(self.letters)

    @property
    def features(self):
        return frozenset(self.letters)


def failing(*needs):
    """A server that is wrong on each word with all the letters of one of these."""
    return lambda word: any(set(letters) <= set(word) for letters in needs)


RIGHT = failing()


@pytest.fixture
def hunt(monkeypatch):
    def run(patched, base, drawn=("x",), known=None, how=Reproducing(), **options):  # noqa: B008
        """`known` has each claim's ways to force it, or the error that comes in their place."""

        def runner(box):
            is_wrong = {"patched": patched, "base": base}[box.install.version]
            return lambda word: [Fault("here", "it is wrong", "", "")] * is_wrong(word.letters)

        def compiled(claim, how):
            if isinstance(ways := known[claim.id], Exception):
                raise ways
            return Compiled("words", list(map(Word, ways)), None)

        hunter = SimpleNamespace(
            HANG_SECONDS=60,
            PREFERS_MEMORY=False,
            FORCES_EXACTLY=False,
            draw=lambda seed, batch, stop: list(map(Word, drawn)),
            runner=runner,
            simpler=lambda word, *_: [Word(word.letters.replace(c, "")) for c in word.letters],
            scenario=str,
        )
        area = SimpleNamespace(name="words", also_exercises=(), company=1, hunter=lambda: hunter)
        area.draw = lambda seed, batch, stop, aim: hunter.draw(seed, batch, stop)
        file = Path("words/claims.toml")
        claims = [
            Claim.model_construct(id=id, file=file, reproduce=how, upstream=id != "patch" or None)
            for id in known or ()
        ]
        monkeypatch.setattr("pgtla.areas.server_areas", lambda: {"words": area})
        monkeypatch.setattr(known_faults, "known_claims", lambda touched: claims)
        monkeypatch.setattr(known_faults, "refute", lambda some, jobs: {c.id: c for c in some})
        monkeypatch.setattr(known_faults, "counterexamples", lambda claim, result: claim)
        monkeypatch.setattr(known_faults, "compile_counterexamples", compiled)
        installs = [Install(name, *[Path("/")] * 4) for name in ("patched", "base")]
        options = {"budget": 60, "batches": 1, "known": claims, **options}
        return review(Request(*installs, {"words": 1}, **options), lambda text: None)

    return run


def found(done):
    return [(each.origin, each.schedule.letters, each.claim) for each in done.findings]


def states(done):
    return {each.claim.id: each.state for each in done.known}


def test_what_only_the_base_fails_is_fixed_and_shrunk(hunt):
    done = hunt(RIGHT, failing("ab"), drawn=["x", "abcd"])
    assert (done.verdict, found(done)) == ("clean", [("fixed", "ab", None)])


def test_within_a_budget_the_base_runs_a_part_of_the_schedules(hunt):
    done = hunt(RIGHT, RIGHT, drawn=["x"] * 9, batches=None, budget=0.5)
    tally = done.tallies["words"]
    assert tally.on_base == -(-tally.schedules // 3) > 0


def test_base_that_fails_once_is_not_fixed(hunt):
    runs = itertools.count()
    assert found(hunt(RIGHT, lambda word: next(runs) == 0)) == []


@pytest.mark.parametrize("failing_run", range(1, 7))
def test_patched_server_that_fails_now_and_then_has_not_fixed_it(hunt, failing_run):
    runs = itertools.count()
    done = hunt(lambda word: next(runs) == failing_run, failing("x"))
    assert [each.origin for each in done.findings] == ["already-there"]


@pytest.mark.parametrize(
    ("patched", "base", "state", "verdict", "findings"),
    [
        (RIGHT, RIGHT, "absent", "clean", []),
        (RIGHT, failing("ab"), "fixed", "clean", [("fixed", "ab", "k")]),
        (failing("ab"), RIGHT, "brought-back", "faulty", [("introduced", "ab", "k")]),
        (failing("abc"), RIGHT, "brought-back", "faulty", [("introduced", "abc", "k")]),
        (failing("ab"), failing("ab"), "still-there", "clean", []),
        (failing("abc"), failing("ab"), "still-there", "clean", []),
    ],
)
def test_known_fault_counts_though_no_drawn_schedule_shows_it(
    hunt, patched, base, state, verdict, findings
):
    done = hunt(patched, base, known={"k": ["ab", "abc"]})
    assert (states(done), done.verdict, found(done)) == ({"k": state}, verdict, findings)


def test_half_a_fix_shows_what_is_still_wrong(hunt):
    [known] = hunt(failing("abc"), failing("ab"), known={"k": ["ab", "abc"]}).known
    assert known.finding.schedule == Word("abc")
    assert "mends 1 of the ways" in known.reason


@pytest.mark.parametrize(("strict", "verdict"), [(True, "clean"), (False, "faulty")])
def test_only_a_freedom_of_the_contract_may_move(hunt, strict, verdict):
    known, how = {"k": ["ab", "ac"]}, Reproducing(strict=strict)
    assert hunt(failing("ac"), failing("ab"), known=known, how=how).verdict == verdict


def test_server_that_fails_everything_brings_back_no_known_fault(hunt):
    done = hunt(failing("a"), RIGHT, known={"k": ["ab"], "l": ["acd"]})
    assert states(done) == {"k": "unsettled", "l": "unsettled"}
    assert (done.verdict, found(done)) == ("faulty", [("introduced", "a", None)])


@pytest.mark.parametrize(
    ("error", "state", "verdict"),
    [
        (CannotForceError("no SQL does that"), "not-run", "clean"),
        (NoVerdictError("TLC died"), "unsettled", "inconclusive"),
    ],
)
def test_known_fault_that_is_not_run_says_why(hunt, error, state, verdict):
    done = hunt(RIGHT, RIGHT, known={"k": error})
    assert (states(done), done.known[0].reason, done.verdict) == ({"k": state}, str(error), verdict)


def test_shards_share_out_the_known_faults(hunt):
    known = {"k": ["a"], "l": ["b"], "m": ["c"]}
    parts = [list(states(hunt(RIGHT, RIGHT, known=known, shard=(i, 2)))) for i in (1, 2)]
    assert parts == [["k", "m"], ["l"]]


SIGNED = Reproducing(signs=[Sign(symptoms=["wrong"], features=["a"], may_have=["e"])])


@pytest.mark.parametrize(
    ("needs", "known", "options", "name"),
    [
        (["ab"], {"k": ["ab"]}, {}, "k"),
        (["ab", "ae"], {"k": ["af"]}, {}, None),  # Neither server has that one.
        (["ae", "af"], {"k": ["af"]}, {}, None),  # Only the symptom is the same.
        (["ab"], {"k": ["ab"], "l": ["ab"]}, {}, None),
        (["ae", "af"], {"k": ["af"]}, {"how": SIGNED}, "k"),
        (["ae", "af"], {"k": ["af"]}, {"how": SIGNED, "shard": (2, 2)}, "k"),
        (["ae"], {"k": ["af"]}, {"how": SIGNED, "shard": (2, 2)}, None),
    ],
)
def test_fault_of_the_base_is_named_only_if_one_known_fault_fits(hunt, needs, known, options, name):
    done = hunt(failing(*needs), failing(*needs), ["x", "abcde"], known, **options)
    [finding] = done.findings
    assert (finding.origin, finding.schedule.size, finding.claim) == ("already-there", 2, name)


def test_fault_is_not_fixed_while_a_drawn_schedule_like_it_fails(hunt):
    done = hunt(failing("ae"), failing("ae", "af"), ["x", "abcde"], {"k": ["af"]}, SIGNED)
    assert (states(done), done.known[0].finding.schedule) == ({"k": "unsettled"}, Word("ae"))


def test_a_fault_that_is_brought_back_ends_the_search(hunt, monkeypatch):
    monkeypatch.setattr("pgtla.hunt.known_run._IF_FAULTY_SECONDS", 0)
    done = hunt(failing("ab"), RIGHT, ["abc"], {"k": ["ab"], "l": ["c"]})
    assert (done.schedules, found(done)) == (0, [("introduced", "ab", "k")])
    assert states(done) == {"k": "brought-back", "l": "not-run"}


def test_base_is_spared_only_what_it_has_passed_before(hunt, monkeypatch, tmp_path):
    monkeypatch.setenv("PGTLA_CACHE", str(tmp_path))
    known = {"k": ["a"], "l": ["b"]}

    def run(patched, key):
        ran = set()
        done = hunt(patched, lambda w: ran.add(w) or w == "b", known=known, base_key=key)
        return ran & {"a", "b"}, list(states(done).values())

    assert run(RIGHT, "one") == ({"a", "b"}, ["absent", "fixed"])
    assert run(RIGHT, "one") == ({"b"}, ["absent", "fixed"])
    assert run(RIGHT, "another")[0] == {"a", "b"}
    assert run(failing("a"), "one") == ({"a", "b"}, ["brought-back", "fixed"])


def test_fault_of_stock_is_not_taken_for_a_modelled_patchs(hunt):
    done = hunt(failing("ab"), failing("ab"), known={"k": ["ab"], "patch": ["abc"]})
    assert states(done) == {"k": "still-there", "patch": "unsettled"}
