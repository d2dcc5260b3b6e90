"""Caches and `is_training`: gold values never reach a reported score."""

import weakref
from dataclasses import dataclass

import pytest
from support import MOOD

import lbj
from lbj._packages.memo import GENERATION

# The labels are noise, so only a leak can score much above a half.
NOISE = """
    import random
    python {
        class Item:
            def __init__(self, number, gold):
                self.number, self.gold, self.memo = number, gold, None

        ITEMS = [Item(number, random.Random(number).random() < .5) for number in range(400)]
    }
    discrete Gold(Item x) <- { return x.gold }
"""

CHAIN = """
    from lbj.data import Sentence, Token
    python {
        def sentence(length):
            return Sentence("form tag", [("w", "AB"[number % 2]) for number in range(length)]).tokens
    }
    discrete Gold(Token t) <- { return t.tag }
    discrete Before(Token t) <- {
        if t.previous is None:
            return "start"
        return t.previous.tag if Tag.is_training else Tag(t.previous)
    }
    discrete Tag(Token t) CACHE <- learn Gold using Before from sentence(20) testFrom sentence(30) end
"""


@pytest.mark.parametrize("cache", ["", "cached", "cachedin x.memo"])
@pytest.mark.parametrize("own_cache", ["", "cached", "cachedin x.gold"])
def test_no_reported_score_sees_a_gold_value(project, cache, own_cache):
    spec = project.build(
        NOISE
        + f"""
    discrete Peek(Item x) {cache} <- {{ return x.gold if is_training() else True }}
    discrete First(Item x) {own_cache} <- learn Gold using Peek from ITEMS testFrom ITEMS end
    discrete Second(Item x) <- learn Gold using First, Peek from ITEMS testFrom ITEMS end
    """
    )
    assert project.metrics["First"]["accuracy"] < 0.6 and project.metrics["Second"]["accuracy"] < 0.6
    spec.First.batch(spec.ITEMS), spec.Second.batch(spec.ITEMS)
    spec.Second.train(spec.ITEMS)
    assert spec.Second.test(spec.ITEMS).accuracy < 0.6 and spec.First.test(spec.ITEMS).accuracy < 0.6
    assert "First=false" not in spec.Second.lexicon


def test_the_flags_are_true_only_for_extraction_in_this_thread(project):
    spec = project.build(
        """
        from concurrent.futures import ThreadPoolExecutor
        discrete% Flags(int n) <- {
            sense "any" : is_training(); sense "a" : A.is_training; sense "b" : B.is_training
            with ThreadPoolExecutor() as pool:
                sense "thread" : pool.submit(is_training).result()
        }
        discrete A(int n) <- learn { return n } using Flags from range(2) end
        discrete B(int n) <- learn { return n } using Flags, { senseall A.features(n).keys() } from range(2) end
        """
    )
    assert set(spec.A.lexicon) == {"Flags:any=true", "Flags:a=true", "Flags:b=false", "Flags:thread=false"}
    assert {"Flags:b=true", "Flags:a=false"} < set(spec.B.lexicon)
    assert not [name for name in spec.B.lexicon if name.startswith("B#") and "true" in name]
    assert not lbj.is_training()


def test_learners_in_a_cycle_train_in_the_order_that_works(project):
    spec = project.build(
        """
        discrete A(int n) cached <- learn { return n } using { if n >= 0: sense B(n) } from range(3) end
        discrete B(int n) cached <- learn { return n } using { sense n; sense A(-1) if n > 5 else 0 } from range(3) end
        """
    )
    assert spec.A.batch(range(3)) == [0, 1, 2]


@pytest.mark.parametrize("cache", ["cached", "cachedin t.guess"])
def test_a_cached_tagger_answers_for_the_last_of_two_thousand_tokens(project, cache):
    spec = project.build(CHAIN.replace("CACHE", cache))
    assert project.metrics["Tag"]["accuracy"] == 1
    assert spec.Tag(spec.sentence(2000)[-1]) == "B"
    assert spec.Tag.batch(reversed(spec.sentence(2001))) == ["A", "B"] * 1000 + ["A"]


def test_a_classifier_that_needs_its_own_answer_is_an_error(project):
    spec = project.build("discrete Loop(int n) cached <- { return Loop(1 - n) }")
    with pytest.raises(lbj.LbjError, match="never finish"):
        spec.Loop(0)


COUNTED = """
    python { CALLS = [] }
    discrete One(object x) cached <- { CALLS.append(1); return len(CALLS) }
    discrete% Many(object x) cached <- { CALLS.append(1); sense len(CALLS) }
    discrete[] Array(object x) cached <- { sense 1 }
    discrete Field(object x) cachedin x.memo <- { CALLS.append(1); return len(CALLS) }
"""


@dataclass(frozen=True)
class Frozen:
    number: int


class Plain:
    memo = None


class Slotted:
    __slots__ = ("memo",)


def test_an_object_that_can_change_is_remembered_for_one_call(project):
    spec = project.build(COUNTED)
    row = {"a": 1}
    assert spec.One.batch([Frozen(1), Frozen(1), row, row, {"a": 1}, (row, 1), (row, 1)]) == [1, 1, 2, 2, 3, 4, 4]
    assert spec.Many.batch([row, row]) == [{"5": 1}] * 2 and spec.Many(row) == {"6": 1}
    spec.Array(1).append(2)
    assert spec.Array(1) == [1]
    assert spec.One(Frozen(1)) == 1
    lbj.clear_caches()
    assert spec.One(Frozen(1)) == 7


def test_caches_hold_on_to_their_keys_and_are_bounded(project):
    spec = project.build(COUNTED)
    assert len(set(spec.One.batch([] for _ in range(100)))) == 100  # A freed list's id would be reused.
    first = Frozen(1)
    watch = weakref.ref(first)
    spec.One(first)
    del first
    assert watch() is None and spec.One(Frozen(1)) == 101
    spec.One.batch(range(2 * GENERATION))
    assert spec.One(Frozen(1)) > 101


@pytest.mark.parametrize("kind", [Plain, Slotted])
def test_cachedin_uses_the_attribute_and_believes_only_the_applications_values(project, kind):
    spec = project.build(COUNTED)
    ours, theirs = kind(), kind()
    theirs.memo = "given"
    assert (spec.Field.batch([ours, ours]), ours.memo, spec.Field(theirs)) == ([1, 1], 1, "given")
    assert (spec.Field(ours), ours.memo, spec.Field(theirs)) == (2, 2, "given")


def test_cachedin_on_a_frozen_object_says_what_to_do(project):
    with pytest.raises(lbj.LbjError, match="Declare it `cached`"):
        project.build(COUNTED).Field(Frozen(1))


def test_caches_are_dropped_when_a_model_changes(project):
    spec = project.build(MOOD + "    discrete Kept(tuple x) cached <- { return Mood(x) }")
    assert spec.Kept(("good",)) == "up"
    spec.Mood.weights["down", "Words:good"] = 99
    assert spec.Kept(("good",)) == "down"


def test_a_bare_except_does_not_change_a_long_chains_answer(project):
    spec = project.build(
        """
        discrete Depth(int n) cached <- {
            try:
                return Depth(n - 1) + 1 if n else 0
            except:
                return -1
        }
        """
    )
    assert spec.Depth(500) == 500
