"""The CRF against the likelihood that the marginals give."""

import copy
import math
import random

import numpy as np
import pytest
from chains import BODIES, DECLARED, EDGES, model

import lbj
from lbj._joint import crf
from lbj._joint.ascent import Ascent
from lbj._solving.summing import distribution

FULLY, PARTLY = "b/B x/I i/I y/O b/B x/B o/O", "b/B x/? i/I y/? b/B x/B o/O"


def likelihood(spec, sentences):
    golds = [[(spec.Tag, t, t.tag) for t in s.tokens if t.tag != "?"] for s in sentences]
    return sum(math.log(spec.M.marginals(s).probability(own)) for s, own in zip(sentences, golds, strict=True))


def slope(spec, sentences, key, step=1 / 64):
    weights, ends = copy.copy(spec.M.weights), []
    for change in (step, -step, 0):
        spec.M.weights[key] = weights[key] + change
        ends.append(likelihood(spec, sentences))
    return (ends[0] - ends[1]) / (2 * step)


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
@pytest.mark.parametrize("head", [FULLY, PARTLY])
def test_a_step_follows_the_finite_differences_of_the_likelihood(project, monkeypatch, body, head):
    assert_step_follows_slopes(project, monkeypatch, body, head)


def test_so_does_a_step_on_independent_parts_that_share_their_weights(project, monkeypatch, calls):
    body = """
        forall (t in s.tokens) out Tag(t);
        forall (t in s.tokens[1:3]) @Edge(t);
        forall (t in s.tokens[3:5]) penalty learn : Tag(t) :: Tag(s[t.index - 3]) \\/ Tag(t) :: "O";
        for part in (s.tokens[5::2], s.tokens[6::2]):
            penalty learn : atmost 3 of (t in part) Tag(t) :: "B";
    """
    products = calls(distribution, "Product")
    assert_step_follows_slopes(project, monkeypatch, body, " ".join([FULLY, PARTLY, FULLY, FULLY]))
    assert max(len(parts) for _, parts in products) == 4


def test_so_does_a_step_on_penalties_that_have_features(project, monkeypatch):
    body = """
        forall (t in s.tokens[1:]) penalty learn using Word of t : Tag(t) !: Tag(t.previous);
        penalty learn : Tag(s[0]) :: "B";
        for t in s.tokens[:2]:
            penalty learn using Word of t per unit : atmost 1 of (u in s.tokens[t.index :]) Tag(u) :: "B";
    """
    assert_step_follows_slopes(project, monkeypatch, body, PARTLY)


def assert_step_follows_slopes(project, monkeypatch, body, head):
    monkeypatch.setattr(crf, "SMALLEST_GRADIENT", 0)
    monkeypatch.setattr(crf, "MOST_PASSES", 1)
    spec = project.build(model("DATA[:3] 1 rounds with CRF(l2=0, learning_rate=5e5)", body, tag=EDGES + DECLARED))
    chance, sentences = random.Random(0), [spec.sentence(head)]
    for key in list(spec.M.weights):
        spec.M.weights[key] = chance.randint(-8, 8) / 16
    before = dict(spec.M.weights.items())
    slopes = {key: slope(spec, sentences, key) for key in before}
    # In huge units, AdaGrad's sums stay at 1. A step is then the gradient times the rate, over the unit.
    monkeypatch.setattr(crf, "Ascent", lambda weights, _: Ascent(weights, np.full(99, 5e5, "f")))
    spec.M.train(sentences, rounds=1)
    assert {key: spec.M.weights[key] - before[key] for key in before} == pytest.approx(slopes, abs=2e-3)
    assert sum(abs(each) > 0.1 for each in slopes.values()) > 4


@pytest.mark.parametrize(("l1", "l2"), [(0, 0.5), (0.3, 0.2)])
def test_it_ends_where_the_regularisers_balance_the_likelihood(project, monkeypatch, l1, l2):
    monkeypatch.setattr(crf, "SMALLEST_GRADIENT", 0)
    spec = project.build(model(f"DATA[:12] 200 rounds with CRF({l1}, {l2})"))
    weights = dict(spec.M.weights.items())
    assert sum(abs(weight) > 0.1 for weight in weights.values()) > 4
    for key, weight in weights.items():
        pull = slope(spec, spec.DATA[:12], key) - 2 * l2 * weight
        assert abs(pull - math.copysign(l1, weight)) < 0.1 if abs(weight) > 0.02 else abs(pull) < l1 + 0.1, key


def test_l1_leaves_fewer_weights(project):
    counts = []
    for l1 in (0, 2):
        spec = project.build(model(f"DATA with CRF(l1={l1})"))
        counts.append(sum(weight != 0 for weight in spec.M.weights.values()))
    assert 0 < counts[1] < 0.7 * counts[0]


def test_it_beats_the_classifier_alone_and_gives_forbidden_answers_no_probability(project):
    spec = project.build(model("DATA with CRF()", "@Chain(s); @WellFormed(s);"))
    tokens = [t for s in spec.DEV for t in s.tokens]
    confidences = [spec.Chunk.probabilities(t)[spec.Chunk(t)] for t in tokens]
    accuracy = sum(spec.Chunk(t) == t.tag for t in tokens) / len(tokens)
    assert accuracy > sum(spec.Chunk.local(t) == t.tag for t in tokens) / len(tokens) + 0.03
    assert sum(confidences) / len(tokens) == pytest.approx(accuracy, abs=0.06)
    s = spec.sentence("o/O i/I")
    assert spec.M.marginals(s).probability([(spec.Tag, s[0], "O"), (spec.Tag, s[1], "I")]) == 0


def test_tuning_gives_the_same_model_on_any_number_of_cores_and_a_rebuild_runs_nothing(project):
    spec = model("DATA {{2, 4}} rounds with CRF(l2={{0.1, 1000}}) tuneOn DEV calibrateOn DEV")
    project.build(spec, "-j", "1")
    alone = project.models()
    assert not [step for step in project.report()["steps"] if step["ran"]]
    project.build(spec, "-j", "2", "--force")
    assert project.models() == alone


def test_it_learns_at_run_time(project):
    spec = project.build(model("DATA[:3] with CRF()"))
    before = likelihood(spec, spec.DEV)
    spec.M.train(spec.DATA)
    assert likelihood(spec, spec.DEV) > before + 5


def test_a_rule_that_cannot_be_summed_is_named(project, monkeypatch):
    monkeypatch.setenv("LBJ_MAX_COUNTING", "5")
    body = '@Chain(s); penalty 1 : atmost 3 of (t in s.tokens) Tag(t) :: "B";'
    message = project.fail(model('[sentence("b/B i/I o/O " * 9)] with CRF()', body))
    assert "CRF cannot sum" in message and "atmost 3" in message and "StructuredPerceptron" in message


@pytest.mark.parametrize("settings", [{"l1": -1}, {"l2": math.nan}, {"learning_rate": 0}, {"start": "warm"}])
def test_bad_settings_are_named(settings):
    with pytest.raises(lbj.LbjError, match=next(iter(settings))):
        lbj.CRF(**settings)
