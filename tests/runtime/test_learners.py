"""Each kernel against a plain reference of its rule, and what users can expect of the learners."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TEXTS
from vectors import VECTORS, assert_scores, dataset, reference, trained

import lbj


@pytest.fixture
def spec(project):
    return project.build(VECTORS)


@settings(max_examples=25)
@given(st.integers(0, 99), st.sampled_from([2, 3, 9, 32, 33, 70]), st.sampled_from([0, 0.5, 2]), st.booleans())
def test_the_multiclass_perceptron_follows_its_rule(spec, seed, labels, margin, average):
    def step(weights, x, gold):
        scores = weights @ x
        rival = np.argmax(np.where(np.arange(labels) == gold, -np.inf, scores))
        if scores[gold] - scores[rival] <= margin * 0.5 * (x @ x):
            weights[gold] += 0.5 * x
            weights[rival] -= 0.5 * x

    data = dataset(seed, labels)
    learner = lbj.MulticlassPerceptron(0.5, margin, average=average, rescale=False, shuffle=False)
    assert_scores(trained(spec, learner, data), reference(data, labels, 3, step, average), data)


@settings(max_examples=25)
@given(st.integers(0, 99), st.sampled_from([2, 5, 40]), st.sampled_from([0, 1]), st.sampled_from([0, 2]), st.booleans())
def test_binary_perceptrons_and_their_networks_follow_their_rule(spec, seed, labels, threshold, thickness, averaged):
    def step(weights, x, gold):
        for label in range(labels == 2, labels):
            sign = 1 if label == gold else -1
            if sign * (weights[label] @ x) <= thickness:
                weights[label] += 0.25 * sign * x

    data = dataset(seed, labels)
    unit = (lbj.SparseAveragedPerceptron if averaged else lbj.SparsePerceptron)(
        0.25, threshold, thickness, shuffle=False
    )
    bias = [0, -threshold] if labels == 2 else -threshold
    classifier = trained(spec, unit if labels == 2 else lbj.SparseNetworkLearner(unit), data)
    assert_scores(classifier, reference(data, labels, 3, step, averaged, bias), data)


def test_online_steps_equal_one_unshuffled_round(spec, tmp_path):
    data = dataset(1, 2)
    learner = lbj.SparseAveragedPerceptron(0.5, shuffle=False)
    classifier = trained(spec, learner, data[:2], rounds=1)
    classifier.train(data, rounds=1)
    expected = [classifier.scores(example)[1] for example in data]
    trained(spec, learner, data[:2], rounds=1)
    for example in data:
        classifier.learn(example)
    assert [classifier.scores(example)[1] for example in data] == pytest.approx(expected, abs=1e-4)
    classifier.save(tmp_path / "online")
    classifier.load(tmp_path / "online")
    assert [classifier.scores(example)[1] for example in data] == pytest.approx(expected, abs=1e-4)


def test_ridge_matches_the_normal_equations_on_unscaled_features(spec):
    chance = np.random.RandomState(0)
    inputs = (chance.normal(size=(200, 3)) * [1e-3, 1, 1e3] + [1, -5, 4e3]).astype(np.float32).astype(float)
    targets = inputs @ [500, 2, 1e-3] + 7 + chance.normal(size=200) / 10
    data = [({**dict(enumerate(row)), "constant": 3}, target) for row, target in zip(inputs, targets, strict=True)]
    centred = inputs - inputs.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + 2 * np.diag(inputs.var(axis=0)), centred.T @ targets)

    amount = trained(spec, lbj.RidgeRegression(alpha=2), data, name="Amount")

    assert [amount.weights[f"Inputs:{j}"] for j in range(3)] == pytest.approx(weights, rel=1e-5)
    assert amount.batch(data) == pytest.approx(centred @ weights + targets.mean(), abs=1e-3)
    report = amount.test(data)
    assert report.rmse == pytest.approx(np.std(centred @ weights - targets), rel=1e-3) and report.r2 > 0.99


def test_regression_learns_online(spec):
    for number in range(400):
        spec.Amount.learn(({"x": 1000.0 * (number % 7)}, 2.0 * (number % 7) + 1))
    assert spec.Amount(({"x": 10_000.0},)) == pytest.approx(21, abs=0.01)


def test_features_whose_scales_differ_by_ten_thousand_give_a_sound_model(spec):
    chance = random.Random(0)
    points = [(chance.uniform(-1, 1), chance.uniform(-1, 1)) for _ in range(600)]
    data = [({"signal": signal, "noise": 1e4 * noise}, signal > 0) for signal, noise in points]
    assert trained(spec, None, data[:400], rounds=10).test(data[400:]).accuracy > 0.95


def test_divergence_is_an_error_and_leaves_the_model_as_it_was(spec):
    classifier = trained(spec, lbj.SparsePerceptron(), [({"a": 1}, 0), ({"b": 1}, 1)])
    before = classifier.scores(({"a": 1},))
    with pytest.raises(lbj.TrainingError, match="diverged"):
        classifier.train([({"a": 3e38}, 0), ({"a": 3e38}, 1)])
    assert classifier.scores(({"a": 1},)) == before


def test_data_sorted_by_label_is_as_good_as_shuffled(spec):
    chance = random.Random(0)

    def example(label):
        words = [f"{label if chance.random() < 0.5 else chance.randrange(20)}-{chance.randrange(5)}" for _ in range(6)]
        return dict.fromkeys([*words, "the", "a"], 1), label

    ordered = [example(label) for label in range(20) for _ in range(40)]
    held_out = [example(number % 20) for number in range(1000)]
    shuffled = trained(spec, None, chance.sample(ordered, len(ordered)), rounds=2).test(held_out).accuracy
    assert trained(spec, None, ordered, rounds=2).test(held_out).accuracy > shuffled - 0.02
    assert trained(spec, lbj.MulticlassPerceptron(shuffle=False), ordered, 2).test(held_out).accuracy < shuffled - 0.05


def test_the_seed_decides_the_order(spec):
    data = dataset(0, 3)
    scores = [trained(spec, lbj.MulticlassPerceptron(seed=seed), data).scores(data[0]) for seed in (1, 1, 2)]
    assert scores[0] == scores[1] != scores[2]


@pytest.mark.parametrize(
    "clause",
    [
        "SparsePerceptron(.5, 0, 4)",
        "new SparsePerceptron(learning_rate=.5, thickness=4)",
        "SparsePerceptron { learning_rate = .5; thickness = 2 + 2; }",
        "SparsePerceptron(.5) {\n thickness = 4\n }",
    ],
)
def test_every_spelling_of_with(project, clause):
    spec = project.build(TEXTS + f"discrete M(tuple x) <- learn Label using Words with {clause} from DATA 1 round end")
    assert spec.M.learner == lbj.SparsePerceptron(0.5, 0, 4)
    assert spec.M.scores(("good",))["down"] == 0


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("SparsePerceptron(-1)", "learning_rate must be more than 0"),
        ("MulticlassPerceptron(margin='wide')", "margin must be a finite number"),
        ("SparseNetworkLearner(new MulticlassPerceptron())", "must be a binary learner"),
        ("RidgeRegression()", "cannot learn M"),
        ("len", "not a learner"),
    ],
)
def test_a_learner_that_does_not_fit_is_an_error_at_its_line(project, clause, message):
    shown = project.fail(TEXTS + f"discrete M(tuple x) <- learn Label using Words\nwith {clause} from DATA end")
    assert shown.startswith("spec.lbj:7:") and message in shown


def test_a_binary_learner_with_three_labels_names_the_example(project):
    message = project.fail(
        TEXTS + 'discrete M(tuple x) <- learn Label using Words with SparsePerceptron() from [*DATA, ("so", "meh")] end'
    )
    assert message.startswith("spec.lbj:6:") and "M has 'down', 'meh', 'up'" in message
    assert "example 5, ('so', 'meh')" in message and "SparseNetworkLearner" in message


def test_a_multi_label_classifier_predicts_a_set(project):
    spec = project.build(
        """
        discrete% Factors(int n) <- { senseall [d for d in (2, 3, 5) if n % d == 0] }
        discrete% Remainders(int n) <- { senseall {d: n % d for d in (2, 3, 5)} }
        discrete% Guess(int n) <- learn Factors using Remainders
            with MultiLabelLearner(SparsePerceptron()) from range(300) testFrom range(300, 360) end
        """
    )
    assert (spec.Guess(1000), spec.Guess(7), spec.Guess.labels) == (frozenset({2, 5}), frozenset(), (2, 3, 5))
    assert project.metrics["Guess"] == {"accuracy": 1, "micro_f1": 1, "macro_f1": 1}


def test_a_feature_far_from_zero_gives_a_sound_model(spec):
    data = [({"year": year}, year > 2005) for year in range(1990, 2021)] * 20
    assert trained(spec, None, data, rounds=10).test(data).accuracy > 0.95


def test_a_labeler_of_sets_tells_none_from_no_labels(project):
    spec = project.build(
        """
        param DATA = [("a", ["x"]), ("b", []), ("a", None), ("a", 0)]
        discrete% Gold(tuple x) <- {
            if x[1] == 0:
                return None
            senseall x[1]
        }
        discrete% Guess(tuple x) <- learn Gold using { return x[0] } from DATA (2 * 5) rounds end
        """
    )
    report = spec.Guess.test(spec.DATA)
    assert (report.count, report.unlabelled, report.accuracy) == (2, 2, 1)
