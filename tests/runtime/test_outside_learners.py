"""Learners from scikit-learn, and users' own."""

import importlib.util
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skops.io
from sklearn import (
    compose,
    ensemble,
    feature_extraction,
    linear_model,
    naive_bayes,
    neural_network,
    pipeline,
    preprocessing,
    svm,
    tree,
)
from support import TEXTS
from vectors import VECTORS, dataset, dense, trained

import lbj
from lbj._storage import file

OWN = """
    import lbj
    import numpy as np
    python {
        class Counting(lbj.Learner):
            def __init__(self, bonus=0):
                self.bonus, self.counts, self.seen = bonus, {}, []
            def learn(self, features, label):
                for feature in features:
                    self.counts[feature.id, label] = self.counts.get((feature.id, label), 0) + feature.strength
                    self.seen.append((feature.classifier, feature.name, feature.value))
            def scores(self, features):
                ids = features.ids.tolist()
                return {label: count + self.bonus for (id, label), count in self.counts.items() if id in ids}
            def state(self):
                return {"counts": self.counts, 1: [np.eye(2)[:, :1], {True}, None], "seen": self.seen}
            def restore(self, state):
                self.counts, self.extra, self.seen = state["counts"], state[1], state["seen"]
    }
"""


@pytest.fixture
def spec(project):
    return project.build(VECTORS)


def matrix_of(classifier, data):
    order = [int(name.partition(":")[2]) for name in classifier.lexicon]
    return np.array([dense(row)[order] for row, _ in data])


@pytest.mark.parametrize("labels", [2, 4])
@pytest.mark.parametrize(
    ("learner", "peer"),
    [
        (lbj.SupportVectorMachine(0.5), svm.LinearSVC(C=0.5)),
        (lbj.LogisticRegression(2, class_weight="balanced"), linear_model.LogisticRegression(C=2, tol=1e-8)),
    ],
)
def test_copied_weights_give_scikit_learns_scores(spec, learner, peer, labels):
    data = dataset(0, labels)
    classifier = trained(spec, learner, data)
    matrix = matrix_of(classifier, data)
    expected = peer.fit(matrix, [label for _, label in data]).decision_function(matrix)
    expected = np.column_stack([0 * expected, expected]) if labels == 2 else expected
    assert np.array([list(classifier.scores(each).values()) for each in data]) == pytest.approx(expected, abs=3e-3)


def test_prediction_from_copied_weights_needs_no_scikit_learn(project):
    project.build(TEXTS + "discrete M(tuple x) <- learn Label using Words with SupportVectorMachine() from DATA end")
    result = project.python(
        "-c", "import sys; sys.modules['sklearn'] = None; from spec_lbj import M; print(M(['bad']))"
    )
    assert result.out == "down\n"


def test_logistic_regression_trains_without_scikit_learn(project):
    project.write(
        "spec.lbj", TEXTS + "discrete M(tuple x) <- learn Label using Words with LogisticRegression() from DATA end"
    )
    code = "import sys; sys.modules['sklearn'] = None; from lbjc.cli.main import main; main(['build', 'spec.lbj'])"
    assert project.python("-c", code).status == 0 and project.load().M(("bad",)) == "down"


def test_a_missing_extra_gives_the_install_command(project, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "sklearn" else find(name))
    shown = project.fail(
        TEXTS + "discrete M(tuple x) <- learn Label using Words\nwith SupportVectorMachine() from DATA end"
    )
    assert shown.startswith("spec.lbj:7:") and "pip install scikit-learn" in shown


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.AdaBoostClassifier(n_estimators=5, random_state=0),
        ensemble.HistGradientBoostingClassifier(max_iter=5, random_state=0),
        neural_network.MLPClassifier((4,), max_iter=20, random_state=0),
        pipeline.make_pipeline(preprocessing.MaxAbsScaler(), svm.SVC(random_state=0)),
        tree.DecisionTreeClassifier(random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_wrapped_estimator_predicts_as_it_would_alone_after_saving(spec, tmp_path, estimator):
    data = dataset(0, 3)
    classifier = trained(spec, lbj.Sklearn(estimator), data)
    classifier.save(tmp_path / "model")
    classifier.load(tmp_path / "model")
    own, matrix = classifier.learner.estimator, matrix_of(classifier, data)
    expected = (
        own.decision_function(matrix).argmax(axis=1) if hasattr(own, "decision_function") else own.predict(matrix)
    )
    assert classifier.batch(data) == expected.tolist() and len(set(expected)) > 1
    assert [classifier(each) for each in data[:5]] == expected[:5].tolist()


def test_a_wrapped_estimator_learns_numbers_and_sets(spec):
    numbers = [({"x": n}, float(n % 3)) for n in range(9)]
    assert trained(spec, lbj.Sklearn(tree.DecisionTreeRegressor()), numbers, name="Amount").test(numbers).rmse == 0
    sets = [({"x": n}, ["all", *["odd"][: n % 2]]) for n in range(9)]
    assert trained(spec, lbj.Sklearn(tree.DecisionTreeClassifier()), sets, name="Classes").test(sets).accuracy == 1


def test_a_wrapped_estimator_is_seeded_and_serves_an_inference(project):
    text = (
        TEXTS
        + """
        from sklearn.ensemble import RandomForestClassifier
        discrete M(tuple x) <- learn Label using Words with Sklearn(RandomForestClassifier(9)) from DATA end
        inference One head list xs { subjectto { exactly 1 (x in xs) M(x) :: "up"; } }
    """
    )
    scores = [project.build(text, "--force").M.scores(("good bad",)) for _ in range(2)]
    spec = project.load()
    assert scores[0] == scores[1]
    assert [value for _, value in spec.One.solve(spec.DATA).items()].count("up") == 1


def test_a_stored_estimator_cannot_bring_functions_of_its_own(spec, tmp_path):
    classifier = trained(spec, lbj.Sklearn(tree.DecisionTreeClassifier()), dataset(0, 2))
    classifier.save(tmp_path / "model")
    header, arrays = file.unpack((tmp_path / "model").read_bytes(), "")
    arrays["estimators"] = np.frombuffer(skops.io.dumps([preprocessing.FunctionTransformer(np.load)]), np.uint8)
    (tmp_path / "model").write_bytes(file.pack(header, arrays))
    with pytest.raises(lbj.ModelError, match=r"numpy\.load"):
        classifier.load(tmp_path / "model")


def test_a_pipeline_that_feeds_sparse_output_to_a_dense_step_is_told_what_to_do(spec, tmp_path):
    data, step = [({"x": 1.0}, "a"), ({"y": 1.0}, "b")] * 3, feature_extraction.text.TfidfTransformer()
    with pytest.raises(lbj.TrainingError, match=r"dense data is required.* make_column_transformer"):
        trained(spec, lbj.Sklearn(pipeline.make_pipeline(step, naive_bayes.GaussianNB())), data)
    step = compose.make_column_transformer((step, slice(0, None)), sparse_threshold=0)
    classifier = trained(spec, lbj.Sklearn(pipeline.make_pipeline(step, naive_bayes.GaussianNB())), data)
    classifier.save(tmp_path / "model")
    classifier.load(tmp_path / "model")
    assert classifier.batch(data[:2]) == ["a", "b"]


def test_batch_learners_refuse_an_online_step(spec):
    with pytest.raises(lbj.TrainingError, match="Call train"):
        trained(spec, lbj.SupportVectorMachine(), dataset(0, 2)).learn(({0: 1}, 0))


def test_a_users_learner_is_trained_stored_and_restored(project):
    spec = project.build(
        TEXTS + OWN + "discrete M(tuple x) <- learn Label using Words, { return len(x[0]) } "
        "with Counting { bonus = 10 } from DATA 2 rounds end"
    )
    assert spec.M.scores(("good",)) == {"up": 14} and spec.M(("never met before at all",)) == "down"
    assert {("Words", "good", None), ("M#1", None, "9")} < set(spec.M.learner.seen)
    column, flags, nothing = spec.M.learner.extra
    assert (column.tolist(), flags, nothing) == ([[1], [0]], {True}, None)
    spec.M.learn(("good good", "up"))
    assert spec.M.scores(("good",)) == {"up": 16}


def test_editing_a_users_learner_retrains_without_extracting(project):
    text = TEXTS + OWN + "discrete M(tuple x) <- learn Label using Words with Counting() from DATA end"
    project.build(text)
    project.write("spec.lbj", text.replace("+ feature.strength", "+ 2"))
    assert [step["stage"] for step in project.report()["steps"] if step["ran"]] == ["train"]
    assert project.load().M.scores(("good",)) == {"up": 40}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("+ feature.strength", "+ 1 / 0", "spec.lbj:15:"),
        ('"seen": self.seen', '"seen": object()', "The state of Counting holds the object"),
        ("+ feature.strength", "+ np.nan", "Counting.scores produced nan"),
        ("None],", "np.nan],", "The state of Counting holds NaN"),
        ("{label: count", "{label * 2: count", "gave a score to 'upup'"),
        ("def restore", "def restored", "restore"),
        ("Counting()", "Counting(bonnus=1)", "Did you mean `bonus`?"),
    ],
)
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_faults_in_a_users_learner_are_named(project, old, new, message, jobs):
    text = TEXTS + OWN + "discrete M(tuple x) <- learn Label using Words with Counting() from DATA cval 2 end"
    assert message in project.fail(text.replace(old, new), "-j", jobs)


GUESSING = """
    import dataclasses, lbj
    python {
        @dataclasses.dataclass(slots=True)
        class Always(lbj.Learner):
            label: str = "down"
            def learn(self, features, label): pass
            def scores(self, features): return {self.label: 1}
            def state(self): return None
            def restore(self, state): pass
    }
    discrete M(tuple x) <- learn Label using Words from DATA
"""


def test_a_users_learner_follows_its_arguments_however_it_keeps_them(project):
    for clause, label in (("Always('up')", "up"), ("Always('down')", "down"), ("Always() { label = 'up' }", "up")):
        assert project.build(f"{TEXTS}{GUESSING} with {clause} end").M(("x",)) == label


def test_a_saved_model_keeps_its_tuned_value_when_the_set_is_edited(project):
    def built(values):
        return project.build(f"{TEXTS}{GUESSING} with Always({{{{{values}}}}}) tuneOn DATA[:1] end").M

    built("'up', 'down'").save("old")
    (reordered := built("'down', 'up'")).load("old")
    assert reordered(("x",)) == "up"
    with pytest.raises(lbj.ModelError, match="tuned to 'up', which is no longer in the set"):
        built("'down'").load("old")


def test_a_table_on_the_class_is_not_shared_between_folds(project):
    text = OWN.replace(
        "self.bonus, self.counts, self.seen = bonus, {}, []", "self.bonus = 0\n            counts, seen = {}, []"
    )
    spec = project.build(
        TEXTS + text + "discrete M(tuple x) <- learn Label using Words with Counting() from DATA 1 round cval 2 end"
    )
    assert spec.M.scores(("good",)) == {"up": 2} and spec.Counting.counts == {}


def test_the_build_checks_that_a_users_learner_restores(project):
    text = TEXTS + OWN + "discrete M(tuple x) <- learn Label using Words with Counting() from DATA end"
    assert "other scores once it is stored" in project.fail(text.replace('{"counts": self.counts', '{"counts": {}'))
    assert 'state["count"]' in project.fail(text.replace('state["counts"]', 'state["count"]'))


@pytest.mark.parametrize("labels", [(1, 2), ("a", "b"), (False, True)])
def test_an_estimators_parameters_name_the_users_labels(spec, labels):
    data = [({"x": n}, labels[n % 2]) for n in range(20)]
    for label in labels:
        estimator = svm.SVC(C=0.01, class_weight={label: 1000})
        assert set(trained(spec, lbj.Sklearn(estimator), data).batch(data)) == {label}


@pytest.mark.parametrize("threshold", [0.1, 0.9])
def test_an_estimator_with_a_threshold_of_its_own_gives_its_own_answers(project, threshold):
    spec = project.build(
        f"""
        from sklearn import linear_model, model_selection
        python {{
            DATA = [(n / 50, (n * 7 % 10) < n / 10) for n in range(100)]
            BASE = linear_model.LogisticRegression()
            ESTIMATOR = model_selection.FixedThresholdClassifier(BASE, threshold={threshold})
        }}
        discrete Y(tuple x) <- learn {{ return x[1] }} using (real) {{ return x[0] }}
            with Sklearn(ESTIMATOR) from DATA end
        """
    )
    estimator, matrix = spec.Y.learner.estimator, [[x] for x, _ in spec.DATA]
    expected = estimator.predict(matrix).tolist()
    assert expected != (estimator.decision_function(matrix) > 0).tolist()
    assert spec.Y.batch(spec.DATA) == [spec.Y.top(x, 1)[0][0] for x in spec.DATA] == expected


def test_liblinear_trains_the_same_model_on_several_threads_at_once(project):
    learners = "".join(
        f"discrete Y{n}(int x) <- learn {{ return x * x % 7 }} using F with SupportVectorMachine() end\n"
        for n in range(4)
    )
    spec = project.build("discrete% F(int x) <- { senseall [x * n % 9973 for n in range(1, 30)] }\n" + learners)
    classifiers = [getattr(spec, f"Y{n}") for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: each.train(range(2000)), classifiers))
    assert all(each.scores(5) == spec.Y0.scores(5) for each in classifiers)


def test_an_applied_classifier_has_a_name_and_a_value_like_any_other(project):
    spec = project.build(
        OWN
        + """
    from lbj.data import Sentence, Token
    from lbj.text import Lower, Suffixes
    discrete% Size(str w) <- { sense "n" : len(w) }
    discrete% Both(str w) <- Lower, Size
    discrete Tag(Token t) <- learn { return "A" }
        using Lower(t.form), Lower(t.form[:1]), Suffixes(t.form, 1, 1), Size(t.form), Both(t.form),
            Lower(t.form) at (-1, 1), Lower(t.form) && Size(t.form)
        with Counting() from Sentence.of(["Ox", "Go"]).tokens[:1] 1 round
    end
    """
    )
    assert set(spec.Tag.learner.seen) == {
        ("Lower(t.form)", None, "ox"),
        ("Lower(t.form[:1])", None, "o"),
        ("Suffixes(t.form)", "x", None),
        ("Size(t.form)", "n", "2"),
        ("Both(t.form)", "Both(t.form)(Lower=ox)", "ox"),
        ("Both(t.form)", "Both(t.form)(Size:n=2)", "2"),
        ("at", "at:-1(Lower(t.form))=edge", "edge"),
        ("at", "at:1(Lower(t.form)=go)", "go"),
        ("Lower(t.form)", "Lower(t.form)=ox & Size(t.form):n=2", None),
    }
