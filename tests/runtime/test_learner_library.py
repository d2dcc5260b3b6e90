"""The online learners against plain references of their published rules, and what every learner must do."""

import math
import random

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.naive_bayes import MultinomialNB
from vectors import VECTORS, WIDTH, assert_scores, dataset, dense, reference, trained

import lbj
from lbj._learners.library import named

LEARNERS = {name: kind for name in lbj.__all__ if (kind := named(name)) and kind.is_plain}

CLASSIFYING = [name for name in LEARNERS if name not in ("RidgeRegression", "MultiLabelLearner")]


@pytest.fixture
def spec(project):
    return project.build(VECTORS)


def check_units(spec, unit, labels, update, *, averaged=False, first=None, rounds=2):
    """`update(w, memory, x, y)` changes one unit in place."""
    memories = np.zeros((labels, WIDTH + 1))

    def step(weights, x, gold):
        for label in range(labels == 2 if first is None else first, labels):
            update(weights[label], memories[label], x, 1 if label == gold else -1)

    data = dataset(3, labels, 80)
    learner = unit if labels == 2 or first == 0 else lbj.SparseNetworkLearner(unit)
    assert_scores(trained(spec, learner, data, rounds), reference(data, labels, rounds, step, averaged), data)


@pytest.mark.parametrize("labels", [2, 4, 40])
@pytest.mark.parametrize(("cap", "average"), [(None, False), (0.05, False), (None, True)])
def test_passive_aggressive_follows_its_rule(spec, labels, cap, average):
    def update(w, _, x, y):
        w += min(cap or math.inf, max(0, 1 - y * (w @ x)) / (x @ x)) * y * x

    check_units(spec, lbj.PassiveAggressive(cap, average=average, shuffle=False), labels, update, averaged=average)


@pytest.mark.parametrize("margin", [1, 6])
def test_binary_mira_follows_its_rule(spec, margin):
    def update(w, _, x, y):
        w += np.clip((margin - y * (w @ x)) / (x @ x), 0, 1) * y * x

    check_units(spec, lbj.BinaryMIRA(margin, shuffle=False), 2, update)


@pytest.mark.parametrize(("labels", "margin"), [(2, 1), (3, 1), (5, 9)])
def test_mira_solves_its_quadratic_program(spec, labels, margin):
    def step(weights, x, gold):
        is_gold = np.eye(labels)[gold]
        linear = weights @ x - margin * is_gold
        found = minimize(
            lambda taus: (x @ x) / 2 * (taus @ taus) + linear @ taus,
            np.zeros(labels),
            jac=lambda taus: (x @ x) * taus + linear,
            bounds=[(None, most) for most in is_gold],
            constraints={"type": "eq", "fun": np.sum},
            tol=1e-13,
        )
        weights += np.outer(found.x, x)

    data = dataset(1, labels, 40)
    classifier = trained(spec, lbj.SparseMIRA(margin, shuffle=False), data, 2)
    assert_scores(classifier, reference(data, labels, 2, step, False), data)


@pytest.mark.parametrize(("labels", "phi", "start"), [(2, 2, 1), (2, 0.5, 3), (40, 1, 1)])
def test_confidence_weighted_learning_follows_its_rule(spec, labels, phi, start):
    def update(w, added, x, y):
        variances = 1 / (1 / start + added)
        margin, variance = y * (w @ x), variances @ x**2
        linear = 1 + 2 * phi * margin
        size = max(0, (math.sqrt(linear**2 - 8 * phi * (margin - phi * variance)) - linear) / (4 * phi * variance))
        w += size * y * variances * x
        added += 2 * size * phi * x**2

    check_units(spec, lbj.SparseConfidenceWeighted(phi, start, shuffle=False), labels, update, rounds=1)


DESCENTS = {
    "hinge": lambda score, y: y * (y * score < 1),
    "log": lambda score, y: y / (1 + math.exp(y * score)),
    "squared": lambda score, y: y - score,
}


@pytest.mark.parametrize("labels", [2, 5])
@pytest.mark.parametrize("loss", DESCENTS)
def test_gradient_descent_and_adagrad_follow_their_rules(spec, loss, labels):
    def plain(w, _, x, y):
        w += 0.0625 * DESCENTS[loss](w @ x, y) * x

    def adaptive(w, squares, x, y):
        descent = DESCENTS[loss](w @ x, y) * x
        squares += descent**2
        w += np.divide(0.13 * descent, np.sqrt(squares), out=np.zeros_like(w), where=squares > 0)

    check_units(spec, lbj.StochasticGradientDescent(0.0625, loss, shuffle=False), labels, plain, first=0)
    check_units(spec, lbj.AdaGrad(0.13, loss, shuffle=False), labels, adaptive, first=0)


@pytest.mark.parametrize("learner", [lbj.StochasticGradientDescent(0.02), lbj.AdaGrad(1), lbj.SupportVectorMachine(9)])
def test_regression_by_other_learners(spec, learner):
    data = [(row, 3 * row.get(0, 0) - row.get(1, 0) + 2.0) for row, _ in dataset(0, 2)]
    assert trained(spec, learner, data, 30, "Amount").test(data).rmse < 0.05


@pytest.mark.parametrize("labels", [2, 3])
def test_winnow_follows_its_rule(spec, labels):
    data, weights = dataset(2, labels, 60), np.full((labels, WIDTH), 2.0)
    for row, gold in data:
        for label in range(labels):
            x, y = dense(row)[:-1], 1 if label == gold else -1
            if y * (weights[label] @ x - 3) <= 0:
                weights[label] *= (2 if y > 0 else 0.25) ** x
    unit = lbj.SparseWinnow(2, 0.25, 3, initial_weight=2, shuffle=False)
    classifier = trained(spec, unit if labels == 2 else lbj.SparseNetworkLearner(unit), data, 1)
    for label in range(labels == 2, labels):
        assert [classifier.weights[label, f"Inputs:{j}"] for j in range(WIDTH)] == pytest.approx(weights[label], 1e-4)
        assert classifier.weights[label, "(bias)"] == -3


@pytest.mark.parametrize("labels", [2, 40])
def test_naive_bayes_matches_scikit_learn_in_one_go_and_online(spec, labels):
    data = [({j: abs(count) for j, count in row.items()}, label) for row, label in dataset(0, labels)]
    matrix = np.array([dense(row)[:-1] for row, _ in data])
    expected = MultinomialNB(alpha=0.5).fit(matrix, [label for _, label in data]).predict_joint_log_proba(matrix)
    classifier = trained(spec, lbj.NaiveBayes(0.5), data[:60])
    for example in data[60:90]:
        classifier.learn(example)
    classifier.train(data[90:])
    assert np.array([list(classifier.scores(each).values()) for each in data]) == pytest.approx(expected, abs=1e-4)
    assert sum(classifier.explain(data[0], 1).values()) == pytest.approx(expected[0, 1], abs=1e-4)


def test_naive_bayes_refuses_a_negative_count(spec):
    with pytest.raises(lbj.TrainingError, match="Inputs:b has -2"):
        trained(spec, lbj.NaiveBayes(), [({"a": 1, "b": -2}, 0)])


def test_mux_gives_each_first_feature_a_learner_of_its_own(spec):
    chance = random.Random(0)
    data = [({"abc"[n % 3]: 1, **row}, chance.randrange(3)) for n, (row, _) in enumerate(dataset(0, 3))]
    base, strange = lbj.MulticlassPerceptron(0.5, rescale=False), ({"z": 1, 0: 2},)
    expected = [trained(spec, base, data[n::3]).scores(data[n]) for n in range(3)]
    expected.append(trained(spec, base, data).scores(strange))
    mux = trained(spec, lbj.MuxLearner(base), data)
    for example, scores in zip([*data[:3], strange], expected, strict=True):
        assert mux.scores(example) == pytest.approx(scores, abs=1e-5)
    for _ in range(5):
        mux.learn(({"d": 1, "new": 1}, 7))
    assert mux(({"d": 1},)) == 7 != mux(data[0])


def separable(count):
    chance = random.Random(count)
    words = ([f"{n % 2}-{chance.randrange(8)}" for _ in range(4)] + ["the"] for n in range(count))
    return [(dict.fromkeys(each, 1), "ab"[n % 2]) for n, each in enumerate(words)]


@pytest.mark.parametrize("name", CLASSIFYING)
def test_every_learner_learns_and_survives_saving(spec, tmp_path, name):
    classifier, held_out = trained(spec, getattr(lbj, name)(), separable(200), 10), separable(50)
    scores = [classifier.scores(each) for each in held_out]
    assert classifier.test(held_out).accuracy > 0.9
    classifier.save(tmp_path / "model")
    spec.LEARNER = None
    classifier.load(tmp_path / "model")
    assert [classifier.scores(each) for each in held_out] == scores
    assert classifier.learner == getattr(lbj, name)()


@pytest.mark.parametrize("name", CLASSIFYING)
def test_every_learner_copes_with_no_features_and_with_one_label(spec, name):
    assert trained(spec, getattr(lbj, name)(), [({}, "a"), ({}, "b"), ({}, "b")])(({"x": 1},)) in ("a", "b")
    assert trained(spec, getattr(lbj, name)(), [({"x": 1}, "a")])(({"x": 1},)) == "a"


@pytest.mark.parametrize("name", ["AdaGrad", "SparseConfidenceWeighted"])
def test_a_saved_model_goes_on_training_as_the_original_would(spec, tmp_path, name):
    classifier, more = trained(spec, getattr(lbj, name)(), dataset(0, 2)), dataset(1, 2)
    classifier.save(tmp_path / "model")
    classifier.train(more)
    expected = classifier.scores(more[0])
    classifier.load(tmp_path / "model")
    classifier.train(more)
    assert classifier.scores(more[0]) == expected


@pytest.mark.parametrize(
    "learner",
    [
        lbj.MultiLabelLearner(lbj.PassiveAggressive()),
        lbj.MultiLabelLearner(lbj.SparseConfidenceWeighted()),
        lbj.AdaGrad(1),
        lbj.LogisticRegression(10),
        lbj.SupportVectorMachine(),
        lbj.MuxLearner(lbj.MultiLabelLearner()),
    ],
    ids=repr,
)
def test_sets_of_labels_by_other_learners(spec, learner):
    data = [({d: 1 for d in (2, 3, 5) if n % d == 0}, [0, *(d for d in (2, 3) if n % d == 0)]) for n in range(90)]
    assert trained(spec, learner, data, 10, "Classes").test(data).accuracy == 1


def test_gradient_descent_on_unscaled_features_says_that_it_diverged(spec):
    with pytest.raises(lbj.TrainingError, match=r"diverged.*lower learning_rate"):
        trained(spec, lbj.StochasticGradientDescent(), [({"x": 300.0 + n}, 1.0) for n in range(50)], name="Amount")


def test_an_unknown_parameter_gets_a_suggestion_at_run_time_too():
    with pytest.raises(lbj.TrainingError, match=r"no parameter `learningRate`\. Did you mean `learning_rate`"):
        lbj.AdaGrad(learningRate=1)
    with pytest.raises(lbj.TrainingError, match="It takes smoothing"):
        lbj.NaiveBayes(rounds=1)
