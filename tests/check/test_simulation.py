"""A simulation refutes with a short counterexample, or has no verdict."""

import threading
from contextlib import closing, suppress
from random import Random

import pytest

from pgtla.check.draws import subjects_of
from pgtla.claims.loading import load_claims
from pgtla.engines.tlc.stepping.walker import FalseAssumptionError, Walker
from pgtla.errors import BadInputError
from pgtla.paths import claims_folders


def draws(shop, claim_id, count=150, **settings):
    [claim] = [claim for claim in load_claims([shop.folder]) if claim.id == claim_id]
    [subject] = subjects_of(claim, settings)
    return [subject.draw(Random(seed)) for seed in range(count)]


def test_it_finds_and_shrinks_what_the_checks_leave_out(shop):
    ended = shop.check("--simulate", 60, "--seed", 3, "--jobs", 1, "--json")
    balanced, stays_paid = ended.json["claims"]
    assert (ended.code, balanced["verdict"], stays_paid["verdict"]) == (1, "refuted", "refuted")
    # Only the third order can be cancelled: three orders, a payment and the cancellation.
    [check], found = balanced["checks"], balanced["simulation"]
    assert check["reach"] == "counterexample at depth 5" and found["unshrunk_steps"] > 5
    assert (found["features"], found["repairs"]) == (["cancelling"], [])
    # An action property, whose own fault is not repaired.
    assert stays_paid["checks"][0]["reach"] == "counterexample at depth 3"
    assert stays_paid["simulation"]["features"] == ["refunds"]
    assert (found["is_known_fault"], stays_paid["simulation"]["is_known_fault"]) == (None, True)


def test_it_says_when_it_has_found_another_fault_than_the_known_one(shop):
    shop.edit("features.toml", '["shop.stays-paid"]', '["shop.balanced"]')
    shop.edit("claims.toml", 'expected = "holds"', 'expected = "holds"\nwithout = ["refunds"]')
    shop.edit("Shop.tla", "shop.till < 1000", "~ENABLED Order \\/ shop.till < 1000")  # for TLC
    ended = shop.check("shop.balanced", "--simulate", 60, "--jobs", 1)
    assert ended.code == 1 and "so this is another fault" in ended.out


def test_a_failure_that_tlc_does_not_confirm_is_none(shop):
    # TLC chooses the string that it has read first, and pgtla's evaluator goes by the alphabet.
    unsure = '(CHOOSE word \\in {"zebu", "ant"} : TRUE) = "zebu" \\/ shop.till < 2'
    shop.edit("Shop.tla", "shop.till = Cardinality(shop.paid)", unsure)
    ended = shop.check("shop.balanced", "--simulate", 0.1, "--jobs", 1)
    assert ended.code == 3 and "does not show that it holds" in ended.err


@pytest.fixture
def walker():
    with closing(Walker(0.5, threading.Event())) as one:
        yield one


def test_pgtlas_evaluator_takes_the_same_steps_as_tlc(walker):
    claims = {claim.id: claim for claim in load_claims(claims_folders())}
    for name in (
        "streaming.stock.equivalent",
        "pgoutput.stock.root-schema",
        "procarray.promotion.new-xids",
        "races.prepared.rollback-undone",
        "smgr.stock.unlogged-abort",
    ):
        subject, random, walks = subjects_of(claims[name], {})[0], Random(2), None
        while walks is None:
            with suppress(FalseAssumptionError):
                walks = walker.compare(subject.draw(random).question, 60, seed=1)
        assert all(map(str.isdigit, walks)) and sum(map(int, walks)) > 30, (name, walks)


def test_without_a_counterexample_there_is_no_verdict(shop):
    shop.edit("claims.toml", 'expected = "holds"', 'expected = "holds"\nwithout = ["cancelling"]')
    shop.edit("claims.toml", '["StaysPaid"]', '["Opens"]')
    ended = shop.check("--simulate", 0.1, "--jobs", 1)
    assert ended.code == 3 and "shop.balanced  inconclusive" in ended.out
    assert "does not show that it holds" in ended.err
    assert "shop.stays-paid: its properties are about liveness" in ended.err


def test_an_error_in_the_spec_is_no_counterexample(shop):
    shop.edit("Shop.tla", "order > 4", "order > <<4>>[order]")
    ended = shop.check("shop.balanced", "--simulate", 60, "--jobs", 1)
    assert ended.code == 2 and "Shop.tla:36" in ended.err


def test_every_allowed_combination_of_features_is_drawn(shop):
    assert len({tuple(draw.features) for draw in draws(shop, "shop.balanced", 1000)}) == 8
    drawn = {name for draw in draws(shop, "shop.stays-paid") for name in draw.features}
    assert drawn == {"refunds", "express orders"}


def test_a_feature_with_a_low_chance_is_drawn_seldom(shop):
    shop.edit("features.toml", 'name = "cancelling"', 'name = "cancelling"\nchance = 0.1')
    assert 0 < sum("cancelling" in draw.features for draw in draws(shop, "shop.balanced")) < 30


def test_no_word_is_drawn_that_an_assumption_rules_out(shop):
    shop.edit("features.toml", """['"cancel" in""", """['"steal" in Actions', '"cancel" in""")
    drawn = [draw.question.config.constants["Actions"] for draw in draws(shop, "shop.balanced")]
    assert frozenset().union(*drawn) == {"cancel", "refund"}


def test_a_repair_may_be_to_go_without_an_action(shop):
    shop.edit("features.toml", '"refund" in Repaired', '"gift" not in Actions')
    for claim, has_gifts in (("shop.stays-paid", True), ("shop.balanced", False)):
        constants = [draw.question.config.constants for draw in draws(shop, claim)]
        assert {"gift" in each["Actions"] for each in constants} == {has_gifts}


def test_no_draw_changes_a_setting_that_the_claim_keeps(shop):
    shop.edit("claims.toml", '"holds"', '"holds"\nkeeps = ["Express", "MaxOrders"]')
    constants = [draw.question.config.constants for draw in draws(shop, "shop.balanced")]
    assert {(each["Express"], each["MaxOrders"]) for each in constants} == {(True, 2)}


def test_only_the_faults_of_other_claims_are_repaired(shop):
    assert draws(shop, "shop.balanced")[0].repairs == ['"refund" in Repaired']
    assert draws(shop, "shop.stays-paid")[0].repairs == []
    assert draws(shop, "shop.balanced", Repaired="{}")[0].repairs == []


def test_a_simulation_may_have_a_config_of_its_own(shop):
    config = "\\* module: Shop\nSPECIFICATION Spec CONSTANT Price = 7 INVARIANT Balanced"
    (shop.folder / "Large.cfg").write_text(config)
    shop.edit("features.toml", "steps = 40", 'config = "Large.cfg"')
    assert draws(shop, "shop.balanced")[0].question.config.constants["Price"] == 7
    assert draws(shop, "shop.stays-paid")[0].subject.has_own_bounds


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("features.toml", '["Express"]', '["Express > 1"]', "`Express > 1` is none of"),
        ("features.toml", "steps =", "step =", "Did you mean steps?"),
        ("features.toml", "MaxOrders", "MaxOrder", "Did you mean MaxOrders?"),
        ("features.toml", '"refunds"', '"cancelling"', "two features are named"),
        ("claims.toml", '"holds"', '"holds"\nwithout = ["refund"]', "Did you mean refunds?"),
    ],
)
def test_mistakes_in_the_data_are_named(shop, file, old, new, message):
    shop.edit(file, old, new)
    with pytest.raises(BadInputError, match=message):
        draws(shop, "shop.balanced")


def test_each_claim_of_pgtla_can_be_drawn():
    for claim in load_claims(claims_folders()):
        for subject in subjects_of(claim, {}):
            assert subject.draw(Random(0)).is_allowed, claim.id
            if claim.upstream and claim.id.startswith("restart.stock."):
                assert subject.question.root == "Simulation", claim.id
