"""A spec over plain vectors, whose learner a test can swap, and plain training loops to compare it with."""

import random

import numpy as np
import pytest

VECTORS = """
    real% Inputs(tuple x) <- { senseall x[0] }
    discrete Label(tuple x) <- { return x[1] }
    real Number(tuple x) <- { return x[1] }
    python { LEARNER = None }
    discrete Class(tuple x) <- learn Label using Inputs with (LEARNER or MulticlassPerceptron()) end
    real Amount(tuple x) <- learn Number using Inputs with (LEARNER or RidgeRegression()) end
    discrete% Labels(tuple x) <- { senseall x[1] }
    discrete% Classes(tuple x) <- learn Labels using Inputs with (LEARNER or MultiLabelLearner()) end
"""
WIDTH = 6


def trained(spec, learner, data, rounds=3, name="Class"):
    classifier = getattr(spec, name)
    spec.LEARNER = learner
    classifier.forget()
    classifier.train(data, rounds=rounds)
    return classifier


def dataset(seed, labels, count=120):
    """Small whole strengths, so that float32 and the reference take the same decisions."""
    chance = random.Random(seed)
    rows = [{j: chance.choice([1, 1, 2, -1]) for j in range(WIDTH) if chance.random() < 0.5} for _ in range(count)]
    return [(row, number % labels) for number, row in enumerate(rows)]


def dense(row):
    return np.array([row.get(j, 0) for j in range(WIDTH)] + [1.0])


def reference(data, labels, rounds, step, averaged, bias=0):
    weights = np.zeros((labels, WIDTH + 1))
    weights[:, -1] = bias
    history = []
    for row, label in data * rounds:
        step(weights, dense(row), label)
        history.append(weights.copy())
    return np.mean(history, axis=0) if averaged else weights


def assert_scores(classifier, weights, data):
    for example in data[:10]:
        assert list(classifier.scores(example).values()) == pytest.approx(weights @ dense(example[0]), abs=2e-3)
