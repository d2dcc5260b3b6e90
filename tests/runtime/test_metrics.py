"""The metrics against scikit-learn and seqeval."""

import pytest
import seqeval.metrics
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics, preprocessing
from support import MOOD

import lbj
from lbj.data import Sentence

LABELS = st.sampled_from("abcd")
TAGS = st.sampled_from(["O", "O", "B-X", "I-X", "I-X", "B-Y-Z", "I-Y-Z", "E-X", "S-X"])


def pairs_of(values):
    return st.lists(st.tuples(values, values), min_size=2, max_size=30).map(
        lambda pairs: list(zip(*pairs, strict=True))
    )


@given(pairs_of(LABELS), st.sampled_from(["micro", "macro"]), st.sets(LABELS, max_size=2), st.sampled_from([0.5, 1, 2]))
def test_label_metrics(pairs, average, ignored, beta):
    gold, predicted = pairs
    kept = sorted({*gold, *predicted} - ignored)
    expected = kept and metrics.fbeta_score(gold, predicted, beta=beta, labels=kept, average=average, zero_division=0)
    assert lbj.F1(average, ignore=ignored, beta=beta)(gold, predicted) == pytest.approx(expected or 0)
    assert lbj.Accuracy()(gold, predicted) == pytest.approx(metrics.accuracy_score(gold, predicted))


@given(pairs_of(st.frozensets(LABELS)), st.sampled_from(["micro", "macro", "samples"]))
def test_metrics_of_sets(pairs, average):
    gold, predicted = ([*sets, frozenset("ab")] for sets in pairs)
    binarizer = preprocessing.MultiLabelBinarizer().fit(gold + predicted)
    matrices = binarizer.transform(gold), binarizer.transform(predicted)
    expected = metrics.f1_score(*matrices, average=average, zero_division=0)
    assert lbj.F1(average)(gold, predicted) == pytest.approx(expected)
    assert lbj.Accuracy()(gold, predicted) == pytest.approx(metrics.accuracy_score(*matrices))


@given(pairs_of(st.integers(-50, 50).map(lambda number: number / 4)))
def test_metrics_of_numbers(pairs):
    assert lbj.RMSE()(*pairs) == pytest.approx(metrics.root_mean_squared_error(*pairs))
    assert lbj.MAE()(*pairs) == pytest.approx(metrics.mean_absolute_error(*pairs))
    assert lbj.R2()(*pairs) == pytest.approx(metrics.r2_score(*pairs))


@given(st.lists(pairs_of(TAGS), min_size=1, max_size=4))
def test_span_f1_ends_spans_with_their_sentences(sentences):
    gold, predicted = ([list(each[side]) for each in sentences] for side in (0, 1))
    objects = [token for tags in gold for token in Sentence.of(tags)]
    found = lbj.SpanF1()([tag for tags in gold for tag in tags], [tag for tags in predicted for tag in tags], objects)
    assert found == pytest.approx(seqeval.metrics.f1_score(gold, predicted, zero_division=0))


def test_span_f1_reads_bilou_and_refuses_other_labels():
    assert lbj.SpanF1()(["B-X", "L-X", "U-X"], ["B-X", "I-X", "B-X"]) == 1
    with pytest.raises(lbj.LbjError, match="not 'ORG'"):
        lbj.SpanF1()(["ORG"], ["O"])


def test_one_ignored_label_may_stand_alone():
    assert lbj.F1(ignore="none")(["none", "n"], ["none", "e"]) == 0


def test_the_testing_metric_joins_the_report(project):
    function = "python { def goods(gold, predicted, objects): return sum('good' in x[0] for x in objects) }\n"
    spec = project.build(MOOD.replace("end", "testingMetric goods end") + function)
    assert project.metrics["Mood"]["goods"] == 2
    assert spec.Mood.test([("good", "down"), ("good", "up")], lbj.F1(ignore="down")).f1 == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("metric", "message"),
    [("RMSE()", "cannot score Mood"), ("3", "is not a metric"), ("(lambda *_: 'good')", "must return a finite number")],
)
def test_a_metric_that_does_not_fit_is_an_error(project, metric, message):
    assert message in project.fail(MOOD.replace("end", f"testingMetric {metric} end"))
