"""The metrics of chosen pairs."""

import itertools
import json
import random
from statistics import fmean, harmonic_mean

import pytest

from lbj import F1, BCubed, LbjError
from lbj.data import Pair


@pytest.mark.parametrize("seed", range(10))
def test_b_cubed_is_the_mean_over_the_ends_of_their_clusters_overlap(seed):
    rng, records = random.Random(seed), [{} for _ in range(8)]
    edges = list(itertools.combinations(range(8), 2))
    labels = [rng.choices(["same", "none", "O"], [1, 3, 2], k=len(edges)) for _ in range(2)]

    def clusters(own):
        found = [{each} for each in range(8)]
        for (a, b), label in zip(edges, own, strict=True):
            joined = found[a] | found[b]
            found = [joined if label == "same" and n in joined else each for n, each in enumerate(found)]
        return found

    both = list(zip(*map(clusters, labels), strict=True))
    shares = [fmean(len(each[0] & each[1]) / len(each[side]) for each in both) for side in (0, 1)]
    assert BCubed()(*labels, [Pair(records[a], records[b]) for a, b in edges]) == pytest.approx(harmonic_mean(shares))


def test_b_cubed_takes_tuples_and_no_answer_chooses_nothing():
    edges = [("a", "b"), ("b", "c"), ("a", "c")]
    assert BCubed()([True, True, True], [True, True, False], edges) == 1
    assert BCubed()([True, True, True], [None, False, False], edges) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([], []), "at least one"), (([True], [True]), "third argument"), (([True], [True], ["ab"]), "not 'ab'")],
)
def test_b_cubed_needs_pairs(arguments, message):
    with pytest.raises(LbjError, match=message):
        BCubed()(*arguments)


def test_they_tune_and_test_a_classifier_and_an_inference(project):
    project.build("""
        from lbj.data import Pair, pairs
        python {
            def sample(names): return pairs({"name": name, "kind": name[0].lower()} for name in names.split())
        }
        discrete Initial(Pair p) <- { return p.first["name"][0] == p.second["name"][0] }
        discrete{false, true} Same(Pair p) <- learn { return p.first["kind"] == p.second["kind"] } using Initial
            from sample("a a a b b c c") with MulticlassPerceptron(margin={{1, 2}}) cval 2
            testFrom sample("a a A b") testingMetric BCubed()
        end
        inference All head list given {
            subjectto { atmost 9 of (p in given) Same(p); }
            testFrom [sample("a a A b")] testingMetric BCubed()
        }
    """)
    tested = json.loads(project.lbjc("test", "spec.lbj", "--json").out)
    for name in "Same", "All(Same)":
        assert tested[name]["metrics"]["b_cubed"] == project.metrics[name]["b_cubed"] == pytest.approx(0.8)
    assert "b_cubed 0.8000" in project.lbjc("test", "spec.lbj").out


@pytest.mark.parametrize(
    ("yes", "no", "options"),
    [(True, False, {}), (True, False, {"ignore": False}), ("same", "none", {}), ("same", "other", {"ignore": "other"})],
)
def test_positives_that_never_became_candidates_are_misses(yes, no, options):
    gold, predicted = [yes, yes, yes, no, no], [yes, yes, no, yes, no]
    assert F1(positives=3, **options)(gold, predicted) == F1(ignore=no)(gold, predicted) == pytest.approx(4 / 6)
    assert F1(positives=5, **options)(gold, predicted) == pytest.approx(4 / 8)
    assert F1(positives=5, beta=2, **options)(gold, predicted) == pytest.approx(10 / 23)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positives": 1}, "the examples have 2"),
        ({"positives": 2.5}, "a whole number"),
        ({"positives": 2, "average": "macro"}, "'micro' when positives"),
    ],
)
def test_positives_must_fit(options, message):
    with pytest.raises(LbjError, match=message):
        F1(**options)([True, True], [True, False])


def test_a_build_counts_the_missing_positives(project):
    project.build("""
        discrete{false, true} Big(int x) <- learn { return x > 1 } using { sense x }
            from range(4) testFrom range(4) testingMetric F1(positives=6)
        end
    """)
    tested = json.loads(project.lbjc("test", "spec.lbj", "--json").out)
    assert tested["Big"]["metrics"]["f1"] == project.metrics["Big"]["f1"] == 0.5
