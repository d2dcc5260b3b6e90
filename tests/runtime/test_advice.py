"""Slips that people make when they come from other libraries, and what they are told."""

import math

import pytest
from support import MOOD, TEXTS

RULED = (
    MOOD
    + """
    inference Rule head tuple x { subjectto { "not" in x[0] => Mood(x) :: "down"; } }
    discrete Final(tuple x) <- Rule(Mood)
"""
)


def test_a_missing_member_says_what_to_call(project):
    spec = project.build(RULED)
    for owner, member, advice in [
        (spec.Mood, "predict", r"Call Mood\(x\), or Mood.batch"),
        (spec.Mood, "fit", "Call Mood.train"),
        (spec.Mood, "scors", "scores"),
        (spec.Rule, "predict", "Call Rule.solve"),
        *((spec.Final, member, "call Final.probabilities") for member in ("scores", "top", "explain")),
    ]:
        assert not hasattr(owner, member)
        with pytest.raises(AttributeError, match=advice):
            getattr(owner, member)
    with pytest.raises(TypeError, match=r"Rule is an inference. Call its `solve\(head\)`"):
        spec.Rule(("good",))


@pytest.mark.parametrize(
    ("normalizer", "expected"),
    [("Softmax", math.exp(2) / (1 + math.exp(2))), ("Sigmoid", 1 / (1 + math.exp(-2)))],
)
def test_any_normalizer_takes_an_inner_one(project, normalizer, expected):
    spec = project.build(
        f"""
        discrete{{"a", "b"}} A(int x) <- scores {{ return {{"a": x, "b": 0}} }}
        inference Rule head int x {{ subjectto {{ out A(x); }} normalizedby {normalizer}(Scale(2)) }}
        """
    )
    assert spec.Rule.solve(1).objective == pytest.approx(expected)


@pytest.mark.parametrize(
    "feature",
    [
        "real F(tuple x) <- { return numpy.ones(3) }",
        "discrete F(tuple x) <- { return numpy.ones(3) }",
        'real% F(tuple x) <- { sense "all" : numpy.ones(3) }',
        'mixed% F(tuple x) <- { sense "all" : [0.5, 1.5] }',
    ],
)
def test_an_array_as_one_value_asks_for_a_vector(project, feature):
    learner = "discrete Mood(tuple x) <- learn Label using F from DATA end"
    assert "declare a vector" in project.fail(f"    import numpy{TEXTS}    {feature}\n    {learner}")


def test_a_label_that_is_nan_asks_for_none(project):
    assert "None, which means unlabelled" in project.fail(MOOD.replace('"down")]', 'float("nan"))]'))


def test_a_library_of_rules_draws_no_warning(project):
    project.write("spec.lbj", MOOD + '    constraint Gloomy(tuple x) { Mood(x) :: "down"; }')
    assert project.lbjc("check", "spec.lbj").err == ""
