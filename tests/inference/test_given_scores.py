"""`scores=`, in place of classifiers and factors."""

import itertools
import math

import numpy as np
import pytest
from chains import model
from given import SPEC, objectives

import lbj

RANDOM = np.random.RandomState(0)


@pytest.fixture
def spec(project):
    return project.build(SPEC)


@pytest.mark.parametrize("is_shared", [True, False])
def test_every_call_scores_by_the_arrays(spec, is_shared):
    s = spec.sentence("a/B b/I x/O c/O")
    rows, tables = RANDOM.randn(4, 3), RANDOM.randn(1, 3, 3).repeat(3, 0) if is_shared else RANDOM.randn(3, 3, 3)
    # The objects need not be in the head's order.
    scores = {
        spec.Tag: (s.tokens[::-1], rows[::-1]),
        spec.Transition: tables[0] if is_shared else (s.tokens[1:], tables),
    }
    expected = {
        tuple("OBI"[each] for each in tags): 1.5 * rows[range(4), tags].sum()
        + tables[range(3), tags[:-1], tags[1:]].sum()
        for tags in itertools.product(range(3), repeat=4)
        if tags[0] != 2 and tags[2] != 2 and (0, 2) not in itertools.pairwise(tags)
    }
    assert objectives(spec.Line, s, scores)[1] == pytest.approx(expected)
    ranked, total = sorted(expected.values(), reverse=True), np.logaddexp.reduce([*expected.values()])
    (solution,) = spec.Line.solve_all([s], scores=scores)
    assert (solution.objective, solution.probability) == pytest.approx((ranked[0], math.exp(ranked[0] - total)))
    assert [each.objective for each in spec.Line.best(s, 5, scores=scores)] == pytest.approx(ranked[:5])
    assert spec.Line.marginals(s, scores=scores).log_partition == pytest.approx(total)
    for drawn in spec.Line.sample(s, 5, scores=scores):
        assert drawn.objective == pytest.approx(expected[tuple(drawn[spec.Tag, t] for t in s)])
    assert spec.Line.solve(s).objective == 0


def test_they_replace_the_weights_that_an_invoked_inference_owns(project):
    outer = "inference Outer head Sentence s { subjectto { @M(s); } }"
    spec = project.build(model("DATA with StructuredPerceptron()") + outer)
    s = spec.sentence("o/O o/O")
    assert [tag for _, tag in spec.Outer.solve(s).items()] == ["O", "O"]
    rows = [[99 * (label == tag) for label in spec.Tag.labels] for tag in "BI"]
    assert [tag for _, tag in spec.Outer.solve(s, scores={spec.Chunk: (s, rows)}).items()] == ["B", "I"]


def test_a_set_of_labels_has_one_score_for_each(spec):
    s = spec.sentence("a/O")
    assert spec.Whole.solve(s, scores={spec.Topics: ([s], [[-1, 5]])})[spec.Topics, s] == {
        "named",
    }
    assert spec.Whole.solve(s, scores={spec.Topics: ([s], [[1, -5]])})[spec.Topics, s] == {"long"}


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ("{Tag: (s, np.zeros((2, 4)))}", r"Tag need the shape \(2, 3\).* not \(2, 4\)"),
        ("{Tag: (s, np.zeros(6))}", r"Tag need the shape \(2, 3\)"),
        ("{Tag: ([s[0]], np.zeros((1, 3)))}", "Tag have no row for .*'b'"),
        ("{Tag: np.zeros((2, 3))}", "Tag are its objects and an array"),
        ("{Tag: (s, [[0, 0, 0], [0, np.nan, 0]])}", "Tag have nan for .*'b'"),
        ("{Tag: (s, [[0, 0, 0], [-np.inf] * 3])}", "Tag leave no label possible"),
        ("{Tag: ([*s, s[0]], np.eye(3))}", "Rows 0 and 2 of the scores of Tag differ"),
        ("{Transition: np.zeros((3, 2))}", r"Transition need the shape \(3, 3\)"),
        ("{Transition: (s, np.zeros((1, 3, 3)))}", "Transition has 2 objects"),
        ("{Mood: ([s], [[0, 0]])}", "Mood.* is no classifier or factor that Line names"),
        ("[Tag]", "scores is a dict"),
    ],
)
def test_bad_scores_name_their_classifier(spec, scores, message):
    s = spec.sentence("a/O b/O")
    with pytest.raises(lbj.ConstraintError, match=message):
        spec.Line.solve(s, scores=eval(scores, {**vars(spec), "np": np, "s": s}))


def test_only_lbj_torch_imports_pytorch(project, spec):
    code = "import sys, spec_lbj; from lbj import *; spec_lbj.Line.solve(spec_lbj.sentence('a/O'))"
    code += "; print('torch' in sys.modules)"
    assert project.python("-c", code).out == "False\n"
    missing = project.python("-c", "import sys, lbj; sys.modules['torch'] = None; lbj.torch")
    assert "needs the `torch` extra" in missing.err


def test_a_frame_or_a_series_that_names_the_labels_is_read_by_name(project):
    spec = project.build(
        """
        import pandas as pd
        discrete{"b", "a"} One(int x) <- scores { return pd.Series({"a": 5, "b": 0}) }
        discrete{"b", "a"} Many(int xs) <- scores batch 2 { return pd.DataFrame({"a": xs, "b": 0}) }
        inference Any head int x { subjectto { out One(x); } }
        """
    )
    assert spec.One.scores(1) == spec.Many.scores(5) == {"a": 5, "b": 0}
    assert spec.Any.solve(1, scores={spec.One: ([1], spec.pd.DataFrame({"a": [0], "b": [1]}))})[spec.One, 1] == "b"


def test_another_instances_classifier_is_refused(spec):
    other, s = lbj.load("spec_lbj"), spec.sentence("a/B")
    for ask in (
        lambda: spec.Line.solve(s)[other.Tag, s[0]],
        lambda: spec.Line.marginals(s)[other.Tag, s[0]],
        lambda: spec.Line.solve(s, fix=[(other.Tag, s[0], "O")]),
    ):
        with pytest.raises(lbj.ConstraintError, match="two instances"):
            ask()
