"""Structures as users meet them: bad pairs, reading answers, and training."""

import math
import re

import pytest

import lbj
from lbj.data import Pair, Sentence, Span

SPEC = """
from lbj.rules import *

discrete{false, true} On(object p) <- scores { return {False: 0, True: getattr(p, "gain", 1)} }
discrete{"a", "b"} Kind(tuple p) <- scores { return {"a": 0, "b": 1} }

inference Matched head object pairs { subjectto { @Matching(On, pairs); } }
inference Clustered head object pairs { subjectto { @Clusters(On, pairs); } }
inference Rooted head object pairs { subjectto { @Tree(On, pairs); } }
inference Unlabelled head object pairs { subjectto { @Matching(Kind, pairs); } }
inference Apart head object spans { subjectto { @Disjoint(On, spans); } }
inference Soft head object pairs { subjectto { penalty 1 : @Tree(On, pairs); } }
"""


@pytest.fixture(scope="module")
def spec(built):
    return built(SPEC)


@pytest.mark.parametrize(
    ("inference", "pairs", "message"),
    [
        ("Matched", [(1, 2), (1, 3), Pair(1, 2)], "Matching was given the pair Pair(1, 2) twice"),
        ("Clustered", [(1, 2), (3, 3)], "(3, 3) pairs an end with itself"),
        ("Rooted", [(0, 1), (1, 1)], "(1, 1) pairs an end with itself"),
        ("Rooted", [("root", "a"), ("b", "c"), ("c", "b")], "no root can reach 'b'"),
        ("Matched", [(1, 2, 3)], "(1, 2, 3) is not a pair"),
        ("Clustered", "ab", "Clusters takes a list of pairs after On, not 'ab'"),
        ("Unlabelled", [(1, 2)], "but Kind has only ['a', 'b']"),
        ("Apart", [(0, 2), (1, 3), (0, 2)], "Disjoint was given the span (0, 2) twice"),
        ("Apart", [(0, 2), (3, 3)], "The span (3, 3) has no token"),
        ("Apart", ["New York"], "'New York' is not a span"),
        ("Apart", [(0, 2.5)], "(0, 2.5) is not a span"),
        ("Soft", [(a, b) for a in range(25) for b in range(1, 25) if a != b], "Make it a hard statement of its own"),
    ],
)
def test_bad_pairs_are_named(spec, inference, pairs, message):
    with pytest.raises(lbj.ConstraintError, match=re.escape(message)):
        getattr(spec, inference).solve(pairs)


@pytest.mark.parametrize("inference", ["Matched", "Clustered", "Rooted", "Apart"])
def test_no_pairs_have_one_empty_answer(spec, inference):
    marginals = getattr(spec, inference).marginals([])
    assert marginals.log_partition == 0
    assert marginals.solution.chosen(spec.On) == marginals.solution.clusters(spec.On) == []


def test_equal_records_are_different_ends(spec):
    a, b, c, d, e = ({"name": "same"} for _ in range(5))
    pairs = [Pair(a, b, gain=2), Pair(c, b, gain=2), Pair(a, c, gain=-1), Pair(d, c, gain=-1), Pair(d, e, gain=1)]
    solution = spec.Clustered.solve(pairs)
    assert solution.chosen(spec.On) == [*pairs[:3], pairs[4]]
    assert [[*map(id, each)] for each in solution.clusters(spec.On)] == [[*map(id, (a, b, c))], [id(d), id(e)]]


def test_spans_of_different_sentences_do_not_overlap(spec):
    one, other = Sentence.of(["a", "b", "c"]), Sentence.of(["a", "b", "c"])
    spans = [tuple(one.tokens[:2]), Span("X", "b c", one.tokens[1:], 2, 5, None), tuple(other.tokens[:2])]
    marginals = spec.Apart.marginals(spans)
    chances = [marginals[spec.On, each][True] for each in spans]
    assert chances == pytest.approx([math.e / (1 + 2 * math.e)] * 2 + [math.e / (1 + math.e)])


TRAINED = """
import itertools
import random
from lbj.data import Pair
from lbj.rules import *

python {{
    def head(seed, size):
        chance = random.Random(seed)
        order = chance.sample(range(size), size)
        pairs = [Pair(a, b, gold={gold}) for a, b in {pairs}]
        for pair in pairs:
            pair.hint, pair.head = chance.gauss(pair.gold, 0.4), pairs
        return pairs
}}

discrete{{false, true}} On(Pair p) <- learn {{ return p.gold }} using {{ return p.hint }} end

inference Whole head list pairs {{
    subjectto {{ @{name}(On, pairs); }}
    learn from [head(seed, {size}) for seed in range({heads})] 4 rounds with {learner} end
    testFrom [head(seed, 6) for seed in range(100, 110)]
    Pair p {{ return p.head }}
}}

discrete Best(Pair p) <- Whole(On)
"""
GOLD = {
    "Matching": ("itertools.product(range(size), repeat=2)", "order[a] == b"),
    "Clusters": ("itertools.combinations(range(size), 2)", "order[a] % 3 == order[b] % 3"),
    "Tree": ("itertools.permutations(range(size), 2) if order[b]", "order[a] == order[b] // 2"),
}


def trained(project, name, learner, size, heads):
    pairs, gold = GOLD[name]
    project.write(
        "spec.lbj", TRAINED.format(name=name, pairs=pairs, gold=gold, learner=learner, size=size, heads=heads)
    )
    result = project.lbjc("build", "spec.lbj")
    assert result.status == 0, result.err
    spec = project.load()
    report = spec.Whole.test([spec.head(seed, 8) for seed in range(200, 220)])
    assert report.constrained["On"].accuracy > max(report.without["On"].accuracy, 0.85)
    return result.out + result.err


@pytest.mark.parametrize("learner", ["CRF()", "StructuredPerceptron(margin=1)"])
@pytest.mark.parametrize("name", GOLD)
def test_training_under_a_structure(project, name, learner):
    assert "estimated" not in trained(project, name, learner, 5, 20)


@pytest.mark.parametrize("name", ["Matching", "Clusters"])
def test_a_crf_says_when_it_trains_on_estimates(project, name):
    assert "on estimated marginals" in trained(project, name, "CRF()", 24, 2)


def test_explanations_and_the_report_show_a_structure(project):
    trained(project, "Tree", "CRF()", 5, 20)
    spec = project.load()
    pairs = spec.head(7, 8)
    overruled = pairs.index(spec.Whole.solve(pairs).changed[0][0][1])
    explained = project.lbjc("explain", "spec.lbj", "Best", "--from", "head(7, 8)", "--index", overruled)
    assert "each second has one chosen pair" in explained.out, explained.err
    assert project.lbjc("report", "spec.lbj").status == 0
    assert "each second has one chosen pair" in (project.folder / "spec.html").read_text()
