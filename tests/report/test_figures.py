"""The figures on the page, against the same ones worked out through the package's public interface, or by hand."""

from collections import Counter

import pytest
from support import NOISY

PAIRS = """
    python {
        # A word, its gold tag, and its scores for A and B.
        HEADS = [
            [("one", "A", 3, 0), ("two", "B", 2, 1)],
            [("three", "B", 0, 1), ("four", "B", 0, 4)],
            [("five", "B", 5, 0), ("six", "A", 0, 2)],
        ]
        WORDS = [word for head in HEADS for word in head]
    }
    discrete Gold(tuple w) <- { return w[1] }
    discrete{"A", "B"} Tag(tuple w) labeledby Gold <- scores { return {"A": w[2], "B": w[3]} }
    constraint Alternate(list h) { Tag(h[0]) :: "A" => Tag(h[1]) :: "B"; }
    inference Both head list h {
        tuple w { return next(head for head in HEADS if w in head) }
        subjectto { @Alternate(h); }
        testFrom HEADS
    }
"""


def with_clauses(clauses):
    return NOISY + f"    discrete Mood(tuple x) <- learn Label using Words from DATA {clauses} testFrom DEV end\n"


def near(number):
    return pytest.approx(number, abs=5.1e-5)


def test_a_classifiers_metrics_matrix_and_mistakes(project, page_of):
    package = project.build(with_clauses(""))
    mood, answers = package.Mood, package.Mood.batch(package.DEV)
    pairs = Counter((str(item[1]), str(answer)) for item, answer in zip(package.DEV, answers, strict=True))
    wrong = [item for item in package.DEV if mood(item) != item[1]]
    leads = {item: mood.top(item, 2)[0][1] - mood.top(item, 2)[1][1] for item in wrong}
    page = page_of("--no-curves")
    section = page["Mood"]
    assert section.figures()["accuracy"] == [near(1 - len(wrong) / 150)]
    assert page["-summary"].rows()[0] == ["Mood", "accuracy", f"{1 - len(wrong) / 150:.4f}", "150"]
    assert section.matrix() == pairs
    predicted, support = answers.count(0), sum(item[1] == 0 for item in package.DEV)
    right = pairs["0", "0"]
    scores = right / predicted, right / support, 2 * right / (predicted + support)
    assert section.first(".metrics").rows()[0] == ["0", *(f"{each:.4f}" for each in scores), str(support)]
    assert f"12 of {len(wrong)}." in section.first(".mistakes").text
    assert section.first(".mistakes").rows() == [
        [repr(item), str(item[1]), str(mood(item)), f"{leads[item]:.4f}"]
        for item in sorted(wrong, key=lambda item: -leads[item])[:12]
    ]


@pytest.mark.parametrize("learner", ["MulticlassPerceptron()", "SparseNetworkLearner()", "NaiveBayes()"])
def test_top_features_are_the_weights_that_stand_out_most(project, page_of, learner):
    mood = project.build(with_clauses(f"with {learner}")).Mood
    shown = page_of("--no-curves")["Mood"].weights()
    for label in mood.labels:
        weights = {
            feature: mood.weights[label, feature] - sum(mood.weights[each, feature] for each in mood.labels) / 3
            for feature in mood.lexicon
        }
        largest = pytest.approx(sorted(weights.values(), reverse=True)[:8], rel=0.006)
        assert [weight for _, weight in shown[str(label)]] == largest
        assert [weights[feature] for feature, _ in shown[str(label)]] == largest


def test_an_inference_shows_its_rules_and_each_classifier_without_and_with_it(project, page_of):
    project.build(PAIRS)
    page = page_of()
    (rule,) = page["Both"].first(".rules").rows()
    assert rule == ['Tag(h[0]) :: "A" => Tag(h[1]) :: "B" Alternate, spec.lbj:12', "2", "1", "1", "50.00%"]
    tag = page["Both-Tag"]
    assert tag.figures()["accuracy"] == [near(4 / 6), 0.5]
    assert tag.matrix() == {("A", "A"): 1, ("A", "B"): 1, ("B", "A"): 1, ("B", "B"): 3}
    assert tag.matrix(1) == page["Tag"].matrix() == {("A", "A"): 1, ("A", "B"): 1, ("B", "A"): 2, ("B", "B"): 2}
    assert tag.first(".mistakes").rows() == [
        ["('five', 'B', 5, 0)", "B", "A", "A", "5.0000"],
        ["('six', 'A', 0, 2)", "A", "B", "B", "2.0000"],
    ]
    assert ["Both(Tag)", "accuracy", "0.5000", "0.6667", "+0.1667", "6"] in page["-summary"].rows()


def test_constrained_and_hand_written_classifiers_are_tested_on_their_own_data(project, page_of):
    project.build(
        PAIRS
        + """
    discrete Final(tuple w) labeledby Gold <- Both(Tag) testFrom WORDS[:4]
    discrete Guess(tuple w) labeledby Gold <- { return "A" if len(w[0]) == 3 else None } testFrom WORDS
    """
    )
    page = page_of()
    assert page["Final"].figures()["accuracy"] == [1, 0.75]
    assert page["Guess"].matrix() == {("A", "A"): 2, ("B", "A"): 1, ("B", "(none)"): 3}
    assert [row[1:] for row in page["Guess"].first(".mistakes").rows()] == [["B", "A"], *[["B", "(none)"]] * 3]
    assert "no scores to rank them by" in page["Guess"].text


def test_label_sets_pair_what_was_missed_with_what_was_wrongly_given(project, page_of):
    project.build("""
        python { DATA = [("ab", (1, 2, -1)), ("ab", (1, -3, 2)), ("a", (4, 5, -1)), ("c", (-1, -1, -0.5))] }
        discrete% Gold(tuple x) <- { senseall list(x[0]) }
        discrete% Topics(tuple x) labeledby Gold <- scores { return dict(zip("abc", x[1])) } testFrom DATA
    """)
    topics = page_of()["Topics"]
    assert topics.matrix() == {("a", "a"): 3, ("b", "b"): 1, ("b", "c"): 1, ("(none)", "b"): 1, ("c", "(none)"): 1}
    assert [row[1:] for row in topics.first(".mistakes").rows()] == [
        ["a", "a, b", "5.0000"],
        ["a, b", "a, c", "3.0000"],
        ["c", "(none)", "0.5000"],
    ]


def test_a_regression_shows_its_largest_errors_and_weights_of_both_signs(project, page_of):
    package = project.build("""
        python { DATA = [(a, b, 3.0 * a - 2 * b + 9 * (a == b == 2)) for a in range(5) for b in range(5)] }
        real% Inputs(tuple x) <- { senseall {"a": x[0], "b": x[1]} }
        real Sum(tuple x) <- learn { return x[2] } using Inputs from DATA testFrom DATA end
    """)
    section, guess = page_of()["Sum"], package.Sum((2, 2, 0))
    assert section.first(".mistakes").rows()[0] == ["(2, 2, 11.0)", "11", f"{guess:.6g}", f"{11 - guess:.4f}"]
    assert len(section.first("g.cloud").all("circle")) == 25
    assert section.weights() == {
        "raises it": [("Inputs:a", pytest.approx(package.Sum.weights["Inputs:a"], rel=0.006))],
        "lowers it": [("Inputs:b", pytest.approx(package.Sum.weights["Inputs:b"], rel=0.006))],
    }
    assert section.curves()[-1]["Sum"][25] == near(project.metrics["Sum"]["rmse"])


def test_aspects_have_top_features_for_each_value(project, page_of):
    project.build("""
        python { DATA = [f"{device} {action}" for device in ("fan", "lamp") for action in ("on", "off")] * 5 }
        discrete% Words(str x) <- { senseall x.split() }
        discrete Command(str x) <- learn { return x } using Words from DATA
            with MultiAspect(aspects=lambda label: dict(zip(("device", "action"), label.split()))) testFrom DATA end
    """)
    section = page_of()["Command"]
    assert {label: weights[0][0] for label, weights in section.weights().items()} == {
        "device = fan": "Words:fan",
        "device = lamp": "Words:lamp",
        "action = off": "Words:off",
        "action = on": "Words:on",
    }
    assert section.curves()[0]["Command"][10] == 1


def test_the_ranking_is_the_builds(project, page_of):
    project.write("spec.lbj", with_clauses("{{1, 3}} rounds with MulticlassPerceptron(margin={{0, 4}}) cval 3"))
    ranking = project.report()["tuning"]["Mood"]["ranking"]
    tuning = page_of("--no-curves")["Mood"].first(".tuning")
    assert "over 3 folds" in tuning.text
    assert [row[:2] for row in tuning.rows()] == [
        [f"{rank} {each['recipe']}", f"{each['score']:.4f} ± {each['score'] - each['interval'][0]:.4f}"]
        for rank, each in enumerate(ranking, 1)
    ]


@pytest.mark.parametrize(("count", "size"), [(77, 77), (2000, 100)])
def test_a_large_matrix_keeps_the_labels_that_are_confused(project, page_of, count, size):
    project.build(f"""
        discrete Gold(int n) <- {{ return n }}
        discrete Guess(int n) labeledby Gold <- {{ return 3 if n == {count - 1} else n }} testFrom range({count})
    """)
    section = page_of()["Guess"]
    tooltips = [each.text for each in section.first("svg.matrix").all("title")]
    assert len(section.all("text.end")) == size
    assert f"{count - 1} → 3: 1" in tooltips
    assert sum(int(each.split()[-1].replace(",", "")) for each in tooltips) == count
    assert section.first("table.commonest").rows() == [[str(count - 1), "3", "1"]]
    # The table has a row for each label, but the matrix does not grow with their square.
    assert (project.folder / "spec.html").stat().st_size < 150_000 + 100 * count


def test_a_token_is_shown_in_its_sentence_and_a_record_by_its_fields(project, page_of):
    project.build("""
        from lbj.data import Sentence
        discrete Gold(object x) <- { return getattr(x, "form", "") == "dog" or isinstance(x, dict) }
        discrete Guess(object x) labeledby Gold <- { return False }
            testFrom [*Sentence.of(["the", "dog", "ran"]), {"id": 7, "text": "it ran"}]
    """)
    mistakes = page_of()["Guess"].first(".mistakes")
    assert mistakes.rows() == [["the dog ran", "true", "false"], ["id: 7 · text: it ran", "true", "false"]]
    assert mistakes.first("mark").text == "dog"


@pytest.mark.parametrize("name", ["Guess", "Final", "Any-Guess"])
def test_confidence_is_set_against_accuracy_and_precision_against_the_share_answered(project, page_of, name):
    project.build("""
        import math
        python { DATA = [(0.95, "a")] * 9 + [(0.95, "b")] + [(0.65, "a"), (0.65, "b")] * 5 }
        discrete Gold(tuple x) <- { return x[1] }
        discrete Guess(tuple x) labeledby Gold <- scores { return {"a": math.log(x[0]), "b": math.log(1 - x[0])} }
            testFrom DATA
        inference Any head tuple x { subjectto { out Guess(x); } testFrom DATA }
        discrete Final(tuple x) <- Any(Guess) testFrom DATA
    """)
    topic = page_of()[name].first(".confidence")
    diagram, curve = ([each.text for each in plot.all("title")] for plot in topic.all("svg"))
    assert diagram == [
        "10 answers: confidence 0.6500, accuracy 0.5000",
        "10 answers: confidence 0.9500, accuracy 0.9000",
    ]
    assert curve == ["From a confidence of 0.9500: precision 0.9000", "From a confidence of 0.6500: precision 0.7000"]
    assert "calibration error is 0.1000" in topic.text and "no calibrateOn" in topic.text


def test_the_threshold_is_marked(project, page_of):
    project.build("""
        python { DATA = [(3, "a")] * 9 + [(3, "b")] + [(1, "a"), (1, "b")] * 15 }
        discrete Gold(tuple x) <- { return x[1] }
        discrete Guess(tuple x) labeledby Gold <- scores { return {"a": x[0], "b": 0} }
            calibrateOn DATA abstain None for precision 0.8 testFrom DATA
    """)
    assert "it answers 25.0% with a precision of 0.9000" in page_of()["Guess"].first(".confidence").text
