"""`Pair` and `pairs`."""

import copy
import itertools
import pickle
import random
from types import SimpleNamespace

import pytest

from lbj import DataError
from lbj._identity import key_for
from lbj.data import Pair, Row, Sentence, pairs


def test_pairs_are_one_object_just_if_their_ends_are():
    row, listed = Row(name="a"), [1]
    ends = [1, 1.0, "a", None, row, Row(row), listed, [1], (row, 1), (row, 1.0), (Row(row), 1), (1, 2), Pair(row, 1)]
    made = [Pair(first, second) for first in ends for second in ends]
    for one, other in itertools.product(made, made):
        is_one = key_for((one.first, one.second)) == key_for((other.first, other.second))
        assert (one == other, one != other, hash(one) == hash(other)) == (is_one, not is_one, is_one)
    assert Pair(1, 2) != (1, 2)


def test_attributes_can_change_but_the_ends_cannot():
    pair = Pair("a", "b", label=True)
    pair.label = False
    assert (repr(pair), {Pair("a", "b"): 1}[pair]) == ("Pair('a', 'b', label=False)", 1)
    with pytest.raises(AttributeError):
        pair.first = "c"


class Link(Pair):
    def __init__(self, both):
        super().__init__(*both, kind="link")


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_copied_pairs_still_share_their_ends(copied):
    row, sentence = Row(name="a"), Sentence.of(["a", "b"])
    sentence.links = {Link(sentence)}
    table, again, sentence = copied([{Pair(row, 1, label="x"): "found"}, Pair(row, 1), sentence])
    assert (table[again], next(iter(table)).label, again.first is row) == ("found", "x", False)
    assert sentence.links == {Pair(*sentence)}
    assert [(type(each), each.kind) for each in sentence.links] == [(Link, "link")]


def test_pairs_lists_each_ordered_pair():
    assert pairs(iter("abc")) == [Pair(*each) for each in ("ab", "ac", "ba", "bc", "ca", "cb")]
    assert pairs([]) == pairs([], within=1) == pairs(["a"]) == []
    assert len(pairs([{}, {}])) == 2


@pytest.mark.parametrize("within", [0, 1, 3, 100])
def test_within_keeps_the_pairs_with_few_tokens_between_them(within):
    rng, sentences = random.Random(within), [Sentence.of(["a"] * 12) for _ in range(2)]
    covered = {token: [token] for each in sentences for token in each}
    for sentence, start in itertools.product(sentences, rng.choices(range(12), k=8)):
        span = type("Span", (), {"tokens": sentence.tokens[start : start + rng.randint(1, 6)]})()
        covered[span] = span.tokens
    items = rng.sample(list(covered), len(covered))

    def is_near(pair):
        both = itertools.product(covered[pair.first], covered[pair.second])
        return any(a.sentence is b.sentence and abs(a.index - b.index) - 1 <= within for a, b in both)

    assert pairs(items, within=within) == [*filter(is_near, pairs(items))]


def test_within_never_makes_all_the_pairs():
    assert len(pairs(Sentence.of(["a"] * 30_000), within=0)) == 2 * 29_999


@pytest.mark.parametrize(
    ("items", "within", "message"),
    [
        (["the", "cat", "the"], None, "given 'the' 2 times"),
        (["a", "b"], 1, "'a' is neither a token"),
        ([SimpleNamespace(tokens=("a",))], 1, "nor a span"),
        ([], -1, "not -1"),
        ([], 1.5, "not 1.5"),
        ([], True, "not True"),
    ],
)
def test_bad_items_are_refused(items, within, message):
    with pytest.raises(DataError, match=message):
        pairs(items, within)


def test_equal_pairs_are_one_variable_but_never_share_a_kept_result(project):
    spec = project.build("""
        from lbj.data import Pair
        discrete Kind(Pair p) cached <- { return p.kind }
        discrete Both(list two) <- { return Kind(two[0]) + Kind(two[1]) }
        discrete{false, true} Picked(Pair p) <- scores { return {False: 0.0, True: p.worth} }
        inference One head tuple given {
            subjectto { atmost 1 of (p in given) Picked(p); }
        }
    """)
    one, other = Pair("a", "b", kind="x", worth=1.0), Pair("a", "b", kind="y", worth=3.0)
    assert spec.Both([one, other]) == "xy"
    one.kind = "z"
    assert (spec.Kind(one), spec.Both([one, other])) == ("z", "zy")
    rival, same = Pair("a", "c", worth=2.0), Pair("a", "b")
    assert [spec.One.solve((each, rival))[spec.Picked, same] for each in (one, other)] == [False, True]
    one.worth = 5.0
    assert spec.One.solve((one, rival))[spec.Picked, same]
