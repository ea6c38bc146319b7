"""How a review shares out its time, on a clock that the test turns."""

from collections import Counter

from pgtla.hunt.attention import LEAST_SCHEDULES, Attention, is_tested

CHANGED, NEAR = ("a.c", 1), ("a.c", 2)
SHARES = {"touched": 8, "near": 1, "other": 1}


def seconds_spent(seconds, reaches, changed=(CHANGED,)):
    attention, spent = Attention(SHARES, {"touched"}, changed), Counter()
    for _ in range(seconds):
        area = attention.order()[0]
        attention.saw(area, reaches.get(area, ()))
        attention.charge(area, 1, 1)
        spent[area] += 1
    return spent


def test_without_changed_lines_the_shares_hold():
    assert seconds_spent(100, {}, changed=()) == {"touched": 80, "near": 10, "other": 10}


def test_short_review_stays_where_the_patch_is():
    assert seconds_spent(30, {"touched": [CHANGED]}) == {"touched": 30}


def test_other_areas_wait_until_the_touched_one_is_tested():
    attention = Attention(SHARES, {"touched"}, [CHANGED])
    attention.saw("touched", [CHANGED])
    attention.charge("touched", 100, 2)
    assert attention.order()[0] == "touched"
    attention.charge("touched", 1, 1)
    assert attention.order()[0] == "near"


def test_longer_review_looks_at_every_area():
    spent = seconds_spent(200, {"touched": [CHANGED]})
    assert spent == {"touched": 180, "near": LEAST_SCHEDULES, "other": LEAST_SCHEDULES}


def test_time_moves_to_the_area_that_reaches_the_change():
    spent = seconds_spent(200, {"near": [NEAR], "other": [NEAR, CHANGED]})
    assert spent["other"] > 140 and spent["touched"] >= LEAST_SCHEDULES


def test_a_few_schedules_test_an_area_only_if_they_are_long():
    runs = [(10, 1), (9, 1), (3, 60), (2, 600)]
    assert [is_tested(*each) for each in runs] == [True, False, True, False]
