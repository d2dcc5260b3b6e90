"""A labeler that gives each label's probability."""

import pytest
from label_data import NAMES, joint

SOFT = """
    python { DATA = [("x", {"a": 0.7, "b": 0.3}), ("y", {"a": 0.1, "b": 0.6, "c": 0.3}), ("z", "c")] * 20 }
    discrete Soft(tuple x) <- { return x[1] }
    discrete Kind(tuple x) <- learn Soft using { return x[0] } from DATA testFrom DATA with LEARNER end
"""


@pytest.mark.parametrize("values", ["", '{"c", "b", "a"}'])
def test_logistic_regression_learns_the_probabilities(project, values):
    spec = project.build(SOFT.replace("LEARNER", "LogisticRegression(1000)").replace("discrete", f"discrete{values}"))
    for x in spec.DATA[:2]:
        assert spec.Kind.probabilities(x) == pytest.approx({"c": 0} | x[1], abs=0.01)


def test_other_learners_tests_and_callers_get_the_likeliest_label(project):
    spec = project.build(SOFT.replace("LEARNER", "MulticlassPerceptron()"))
    assert spec.Kind.batch(spec.DATA[:3]) == spec.Soft.batch(spec.DATA[:3]) == ["a", "b", "c"]
    assert project.metrics["Kind"]["accuracy"] == 1
    spec.Kind.train([("w", {"b": 0.9, "a": 0.1})] * 5)
    assert spec.Kind(("w", None)) == "b"


def test_a_sure_label_outweighs_several_unsure_ones(project):
    data = 'DATA = [("x", {"a": 0.55, "b": 0.45})] * 30 + [("x", {"b": 1})] * 10 + [("y", "a")] * 10 }'
    lines = SOFT.replace("LEARNER", "MulticlassPerceptron()").split("\n")
    assert project.build("\n".join([f"    python {{ {data}", *lines[2:]])).Kind(("x", None)) == "b"


@pytest.mark.parametrize("values", ["", '{"a", "b"}'])
def test_sets_of_labels(project, values):
    spec = project.build(
        f"""
        python {{ DATA = [("x", {{"a": 0.9, "b": 0.6}}), ("y", {{"a": 0.2}}), ("z", ["b"])] * 20 }}
        discrete%{values} Tags(tuple x) <-
        learn {{ senseall x[1] }} using {{ return x[0] }} from DATA testFrom DATA with LogisticRegression(1000) end
    """.replace(f"discrete%{values}", f"discrete{values}%")
    )
    assert spec.Tags.probabilities(spec.DATA[0]) == pytest.approx({"a": 0.9, "b": 0.6}, abs=0.01)
    assert spec.Tags.probabilities(spec.DATA[1]) == pytest.approx({"a": 0.2, "b": 0}, abs=0.01)
    assert project.metrics["Tags"]["accuracy"] == 1


def test_joint_training_takes_the_likeliest_labels_that_obey_the_rules(project):
    learner = """
    discrete Tag(Token t) <- learn {
        if t.tag == "B-place" and t.sentence in DATA: return {"I-place": 0.6, "B-place": 0.4}
        return t.tag
    } using Context end
    """
    project.build(NAMES + learner + joint())
    assert project.metrics["Tagging(Tag)"]["span_f1"] == 1 and not project.lbjc("build", "spec.lbj").err


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ('{"a": 0.7, "b": 0.7}', "add up to 1.4, and not to 1"),
        ("{}", "add up to 0, and not to 1"),
        ('{"a": 1.5, "b": -0.5}', "that of 'a' is 1.5. It must be a number from 0 to 1"),
        ('{"a": float("nan")}', "that of 'a' is nan"),
        ('{"a": "1"}', "that of 'a' is '1'"),
        ("{None: 1}", "gave a probability to None"),
    ],
)
def test_what_is_no_distribution_is_an_error_at_the_labeler(project, given, message):
    found = project.fail(SOFT.replace("LEARNER", "NaiveBayes()").replace('{"a": 0.7, "b": 0.3}', given))
    assert message in found and "spec.lbj:2:" in found and "example 1," in found


def test_a_feature_may_not_be_a_mapping(project):
    message = project.fail(
        SOFT.replace("LEARNER", "NaiveBayes()").replace("{ return x[0] }", "(discrete) { return x[1] }")
    )
    assert "Only a classifier that its own spec names as a labeler may return probabilities" in message
