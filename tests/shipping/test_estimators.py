"""`lbj.sklearn.estimator`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator
from support import MOOD, NOISY

import lbj
from lbj.sklearn import estimator

LEARN = "    discrete Mood(tuple x) <- learn Label using Words from DATA {} end"
DO_NOT_APPLY = {
    # These call the class, or read its signature, but the parameters come from the spec's learner.
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    # These take a parameter's name to promise what scikit-learn's learners do: a dict of weights, and `n_iter_`.
    "check_class_weight_classifiers",
    "check_non_transformer_estimators_n_iter",
}


@pytest.mark.parametrize(
    "clauses",
    [
        "",
        '3 rounds prune "global" "count" 2 with AdaGrad(learning_rate=0.3)',
        '{{1, 4}} rounds prune "global" "count" {{50, 2}} with AdaGrad(learning_rate={{0.001, 0.5}}) tuneOn DEV',
        "with Sklearn(MultinomialNB(alpha=3))",
    ],
)
def test_a_fit_is_what_a_build_of_the_same_data_gives(project, clauses):
    spec = project.build("    from sklearn.naive_bayes import MultinomialNB" + NOISY + LEARN.format(clauses))
    texts, labels = [(text,) for text, _ in spec.DATA], np.array([label for _, label in spec.DATA])
    expected = [list(spec.Mood.probabilities(each).values()) for each in spec.DEV]
    for fitted in (estimator(spec.Mood).fit(texts, labels), clone(estimator(spec.Mood)).fit(spec.DATA)):
        assert np.allclose(pickle.loads(pickle.dumps(fitted)).predict_proba(spec.DEV), expected)
        assert fitted.predict(spec.DEV).tolist() == spec.Mood.batch(spec.DEV)


def test_each_fit_starts_from_nothing_and_leaves_the_package_alone(project):
    spec = project.build(MOOD)
    one = estimator(spec.Mood).fit([("a",), ("b",)], ["x", "y"]).fit([("c",), ("d",)], ["z", "w"])
    assert one.classes_.tolist() == ["w", "z"] and "Words:a" not in one.classifier_.lexicon
    assert one.predict_proba([("c",)]).argmax() == 1
    assert one.fit([("a",), ("b",), ("c",)], pd.Series([1, None, 2])).classes_.tolist() == [1, 2]
    assert spec.Mood.labels == ("down", "up") and spec.Mood(("good",)) == "up"


@pytest.mark.parametrize("is_loaded", [False, True])
def test_features_read_the_fits_own_answers_and_only_the_other_models_that_are_frozen(project, is_loaded):
    spec = project.build(
        MOOD
        + """
    discrete Before(tuple x) <- { return Echo(x[2]) if len(x) > 2 else None }
    discrete Echo(tuple x) <- learn Label using Mood, Before from DATA end
    """
    )
    spec = lbj.load("spec_lbj") if is_loaded else spec
    spec.Mood.train([("new", "odd")], 30)
    with pytest.raises(lbj.LbjError, match=r"Echo uses the model of Mood.*frozen=\[Mood\]"):
        estimator(spec.Echo).fit(spec.DATA)
    fitted = clone(estimator(spec.Echo, frozen=[spec.Mood])).fit([("new",), ("bad",)], ["p", "q"])
    assert fitted.classifier_.features(("new", None, ("bad",))).keys() in [
        {"Mood=odd", f"Before={each}"} for each in "pq"
    ]


def test_it_works_in_searches_and_pipelines_over_frames(project):
    spec = project.build(NOISY.replace("x[0]", "x['t']").replace("x[1]", "x['y']") + LEARN.replace("from DATA {}", ""))
    frame = pd.DataFrame(spec.DATA, columns=["raw", "y"])
    pipeline = make_pipeline(FunctionTransformer(lambda x: x.rename(columns={"raw": "t"})), estimator(spec.Mood))
    assert cross_val_score(pipeline, frame[["raw"]], frame.y, cv=3, error_score="raise").mean() > 0.5
    search = GridSearchCV(
        estimator(spec.Mood), {"rounds": [1, 5], "seed": [0, 1]}, scoring="neg_log_loss", cv=2, n_jobs=2
    )
    search.fit(frame.rename(columns={"raw": "t"}), frame.y)
    assert len({*search.cv_results_["mean_test_score"]}) == 4 and search.best_score_ > -np.log(3)


def test_the_parameters_are_the_learners(project):
    spec = project.build("    from sklearn.svm import LinearSVC" + NOISY + LEARN.format("with Sklearn(LinearSVC())"))
    weak, strong = (estimator(spec.Mood, estimator__C=each).fit(spec.DATA) for each in (1e-4, 10))
    assert (
        max(weak.classifier_.scores(spec.DATA[0]).values())
        < 0.1
        < max(strong.classifier_.scores(spec.DATA[0]).values())
    )
    assert estimator(spec.Mood).get_params()["estimator__C"] == 1
    with pytest.raises(ValueError, match="Invalid parameter 'rounds'"):
        estimator(spec.Mood, rounds=3)


def test_the_classes_are_the_labels_that_it_was_fitted_on(project):
    spec = project.build(
        MOOD
        + """
    discrete{"flat", "up", "down"} Trend(tuple x) <- learn Label using Words normalizedby Shift([1000, 0, 0]) end
    discrete{"flat", "up", "down"} Plain(tuple x) <- learn Label using Words end
    discrete{"1", "2", "3"} Digit(tuple x) <- learn Label using Words end
    """
    )
    objects, labels = [("good day", "up"), ("bad day", "down")] * 4, ["up", "down"] * 4
    for each in (spec.Trend, spec.Plain):
        for fitted in (estimator(each).fit(objects, labels), estimator(each).fit(objects)):
            assert fitted.classes_.tolist() == ["down", "up"] and {*fitted.predict(objects)} <= {"down", "up"}
            assert np.allclose(fitted.predict_proba(objects).sum(1), 1)
    assert estimator(spec.Digit).fit(objects, [2, 1] * 4).predict(objects).tolist() == [2, 1] * 4
    assert cross_val_score(estimator(spec.Plain), objects, labels, cv=2, scoring="neg_log_loss").min() > -np.log(2)
    assert CalibratedClassifierCV(estimator(spec.Plain), cv=2).fit(objects, labels).predict(objects).tolist() == labels


def test_sets_of_labels_are_columns(project):
    spec = project.build(MOOD + "    discrete% Tags(tuple x) <- learn Words using Words end")
    marks, objects = [[1, 0, 0], [0, 1, 0], [1, 1, 0]], [("a",), ("b",), ("a b",)]
    fitted = estimator(spec.Tags).fit(objects, marks)
    assert fitted.predict(objects).tolist() == (fitted.predict_proba(objects) > 0.5).tolist() == marks
    assert estimator(spec.Tags).fit(objects).classes_.tolist() == ["a", "b"]
    named = estimator(spec.Tags).fit(objects, pd.DataFrame(marks, columns=["z", "y", "x"]))
    assert named.classifier_(("a",)) == {"z"} and named.predict(objects).tolist() == marks
    with pytest.raises(ValueError, match="a column of 0 and 1"):
        fitted.fit(objects, ["a", "b", "a"])


def test_what_it_cannot_train_is_refused(project):
    spec = project.build(MOOD)
    with pytest.raises(lbj.LbjError, match="declared with `learn`"):
        estimator(spec.Words)
    with pytest.raises(lbj.LbjError, match="frozen= takes a list"):
        estimator(spec.Mood, frozen="Words")
    with pytest.raises(lbj.TrainingError, match="seed must be"):
        estimator(spec.Mood, seed=-1).fit(spec.DATA)
    project.write("spec.lbj", MOOD.replace("good fine", "other"))
    project.report()
    with pytest.raises(lbj.ModelError, match="was rebuilt"):
        estimator(spec.Mood).fit(spec.DATA)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["Kind", "Amount"])
def test_scikit_learns_own_checks(project, name):
    spec = project.build(
        """
        real[] Cells(object x) <- { senseall map(float, x.values() if isinstance(x, dict) else x) }
        discrete Kind(object x) <- learn { return 0 } using Cells with LogisticRegression() end
        real Amount(object x) <- learn { return 0 } using Cells end
        """
    )
    results = check_estimator(estimator(getattr(spec, name)), on_fail=None)
    assert {each["check_name"] for each in results if each["status"] == "failed"} <= DO_NOT_APPLY
    assert sum(each["status"] == "passed" for each in results) >= 30
