"""The interface of a learned classifier."""

import pickle
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import MOOD, TEXTS

import lbj
from lbj._features.names import key_of, name_of
from lbj._features.sink import Sink


@pytest.fixture
def mood(project):
    return project.build(MOOD).Mood


def test_predictions_scores_and_rankings_agree(mood):
    item = ("good and unknown",)
    scores = mood.scores(item)
    assert mood.labels == tuple(scores) == ("down", "up")
    assert mood(item) == mood.local(item) == mood.batch([item])[0] == "up"
    assert mood.top(item, 5) == [("up", scores["up"]), ("down", scores["down"])]
    assert mood.value_of(item, {"down", "sideways"}) == "down"
    assert mood.features(item) == {"Words:good": 1, "Words:and": 1, "Words:unknown": 1}


def test_an_explanation_adds_up_to_the_score(mood):
    item = ("good good poor new",)
    for label in mood.labels:
        assert sum(mood.explain(item, label).values()) == pytest.approx(mood.scores(item)[label], abs=1e-6)
    assert next(iter(mood.explain(item))) == "Words:good" and mood.explain(item)["Words:new"] == 0


def test_weights_can_be_read_and_written(mood):
    assert mood.weights["up", "Words:good"] > 0 == mood.weights["up", "Words:unseen"]
    mood.weights["down", "Words:unseen"] += 9
    assert mood(("good unseen",)) == "down" and "Words:unseen" in mood.lexicon
    with pytest.raises(lbj.LbjError, match="Did you mean 'down'"):
        mood.weights["dwon", "Words:good"]


def test_prediction_never_grows_the_lexicon(mood):
    before = dict(mood.lexicon)
    item = ("all new words", "up")
    mood(item), mood.batch([item]), mood.scores(item), mood.explain(item), mood.test([item])
    assert dict(mood.lexicon) == before and sorted(before.values()) == list(range(6))


def test_training_goes_on_in_the_application_with_new_labels(mood):
    mood.train([("so so", "flat"), ("good", "up"), ("unlabelled", None)])
    assert mood.labels == ("down", "up", "flat")
    assert mood.batch([("so",), ("good",), ("bad",)]) == ["flat", "up", "down"]
    for _ in range(20):
        mood.learn(("poor", "up"))
    assert mood(("poor",)) == "up"


def test_forget_drops_the_model_in_this_process_only(project, mood):
    mood.forget()
    with pytest.raises(lbj.NotTrained):
        mood(("good",))
    mood.train([("x", 1), ("y", 2)])
    assert (mood.labels, len(mood.lexicon)) == ((1, 2), 2)
    assert project.load().Mood(("good",)) == "up"


def test_a_failed_training_call_changes_nothing(mood):
    before = mood.scores(("good",))
    with pytest.raises(lbj.FeatureError):
        mood.train([("good", "new"), ("bad", 0.5)])
    assert mood.scores(("good",)) == before


def test_allowed_takes_an_expression_a_function_or_a_classifier(project):
    spec = project.build(
        TEXTS
        + """
    python {
        def options(x):
            return x[1]
    }
    discrete% Listed(tuple x) <- { senseall x[1] }
    discrete A(tuple x) <- learn Label using Words from DATA allowed options(x) end
    discrete B(tuple x) <- learn Label using Words allowed options from DATA end
    discrete C(tuple x) <- learn Label using Words from DATA allowed Listed end
    """
    )
    for classifier in (spec.A, spec.B, spec.C):
        assert classifier(("good", ["down", "unknown"])) == "down"
        assert list(classifier.scores(("good", ["down"]))) == ["down"]
        with pytest.raises(lbj.LbjError, match="no label to give"):
            classifier(("good", ["unknown"]))
    assert spec.A(("good", None)) == "up"


def test_a_free_variable_scores_every_value_zero(project):
    free = project.build('discrete{"b", "a"} Free(object x) <- learn using {} end').Free
    assert (free.scores(1), free(1)) == ({"b": 0, "a": 0}, "b")


def test_labels_keep_their_types_and_their_declared_order(project):
    spec = project.build(
        """
        discrete% Size(int n) <- { sense n }
        discrete Big(int n) <- learn { return n > 1 } using Size from range(4) end
        discrete{9, 3} Declared(int n) <- learn { return "3" if n else "9" } using Size from range(4) end
        """
    )
    assert spec.Big(3) is True and spec.Big.labels == (False, True)
    assert spec.Declared(0) == 9 and spec.Declared.labels == (9, 3)


@pytest.mark.parametrize("labels", ['1, "1"', "1, True", '"true", True', "False, 0"])
def test_labels_of_mixed_types_are_an_error(project, labels):
    message = project.fail(f"discrete A(object x) <- learn {{ return x }} using {{}} from [{labels}] end")
    assert "The labels of A mix" in message and "example 2" in message


@pytest.mark.parametrize("value", ['float("nan")', "[1]"])
def test_a_bad_feature_names_the_classifier_the_line_and_the_example(project, value):
    message = project.fail(
        f"""
        mixed% Odd(str x) <- {{
            sense "fine" : 1.0
            sense "odd" : {value} if x == "second" else 0.0
        }}
        discrete A(str x) <- learn {{ return x }} using Odd from ["first", "second"] end
        """
    )
    assert message.startswith("spec.lbj:3:") and "Odd produced" in message and "example 2, 'second'" in message


def test_odd_features_survive_saving_and_stay_distinct(project):
    spec = project.build(
        r"""
        param ODD = "a\nb", "", "🙂", 1, True, "\ud800", "a=b"
        param ITEMS = [(value, "") for value in ODD] + [("a&b", "c"), ("a", "b&c")]
        discrete% Left(tuple x) <- { sense x[0] }
        discrete Right(tuple x) <- { return x[1] }
        discrete Which(tuple x) <- learn { return repr(x) } using Left && Right from ITEMS end
        """
    )
    assert len(set(spec.Which.lexicon)) == len(spec.ITEMS)
    assert spec.Which.batch(spec.ITEMS) == [repr(item) for item in spec.ITEMS]
    assert spec.Which(("1", "")) == "(1, '')"


@given(st.lists(st.text(' &:=()"\\aé\n', max_size=4), min_size=3, max_size=3))
def test_a_readable_name_leads_back_to_its_key(texts):
    sink = Sink()
    sink.flag("A", texts[0])
    sink.refer("B", texts[1], lambda item, out: out.named_discrete("C", item, item), texts[2])
    sink.discrete("D", texts[2])
    sink.conjoin(0, 1)
    for key, _ in sink.items():
        assert key_of(name_of(key)) == key


def test_eight_threads_share_one_load(project, monkeypatch):
    mood = project.build(MOOD).Mood
    read, loads, answers = mood._core.package.read_model, [], []
    gate, slow = threading.Barrier(8), threading.Event()

    def counted(name):
        loads.append(name)
        slow.wait(0.05)
        return read(name)

    def predict():
        gate.wait()
        answers.append(mood.batch([("good new",), ("bad",)] * 500))

    monkeypatch.setattr(mood._core.package, "read_model", counted)
    threads = [threading.Thread(target=predict) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert loads == ["Mood"] and answers == [["up", "down"] * 500] * 8 and len(mood.lexicon) == 6


def test_classifiers_reach_workers_with_what_they_learned_since(project, mood):
    assert pickle.loads(pickle.dumps(mood)) is mood
    project.write(
        "app.py",
        """
        import multiprocessing
        import lbj
        from spec_lbj import DATA, Mood

        if __name__ == "__main__":
            Mood.train([*DATA, ("meh", "flat")])
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(Mood, [("meh",), ("bad poor",)]))
                Mood.forget()
                try:
                    pool.map(Mood, [("meh",)])
                except lbj.NotTrained:
                    print("forgotten")
        """,
    )
    assert project.python("app.py").out == "['flat', 'down']\nforgotten\n"


def test_test_labels_of_another_type_are_an_error(project):
    spec = project.build("discrete A(int n) <- learn { return n } using { sense int(n) } from [0, 1] end")
    with pytest.raises(lbj.FeatureError, match="mix"):
        spec.A.test([False, True])


def test_a_prediction_under_way_never_sees_a_label_that_is_being_added(project):
    spec = project.build(
        """
        python { MEANWHILE = [] }
        discrete% Slow(str x) <- {
            if MEANWHILE:
                A.learn(MEANWHILE.pop())
            sense x
        }
        discrete A(str x) cached <- learn { return x } using Slow from ["a", "b"] end
        """
    )
    spec.MEANWHILE.append("c")
    assert spec.A("c") in ("a", "b") and spec.A.labels == ("a", "b", "c")
