"""`probabilities`, `calibrateOn` and `abstain`, from the spec to the commands."""

import json
import math

import pytest
from chains import model
from support import NOISY

import lbj

# The gold label is drawn from the softmax of the scores over 4, so the right temperature is 4.
LOUD = """
    import math, random
    python {
        def sample(seed):
            chance = random.Random(seed)
            rows = [tuple(chance.gauss(0, 8) for _ in "abc") for _ in range(1500)]
            return [(row, chance.choices("abc", [math.exp(each / 4) for each in row])[0]) for row in rows]
        DEV, TEST = sample(0), sample(1)
    }
    discrete Gold(tuple x) <- { return x[1] }
    discrete Loud(tuple x) labeledby Gold <- scores { return dict(zip("abc", x[0])) } CLAUSES
    inference Any head tuple x { subjectto { out Loud(x); } LEARN }
    discrete Final(tuple x) <- Any(Loud)
"""
UNSURE = NOISY + "    discrete M(tuple x) <- learn Label using Words from DATA testFrom DEV CLAUSES end\n"
ABSTAINS = 'calibrateOn DEV abstain "unsure" for precision 0.9'


def loud(project, name, clauses):
    own, learn = (clauses, "") if name == "Loud" else ("", clauses)
    spec = project.build(LOUD.replace("CLAUSES", own).replace("LEARN", learn))
    return spec, getattr(spec, name)


def ran(project, spec):
    project.write("spec.lbj", spec)
    return [step["stage"] for step in project.report()["steps"] if step["ran"] and step["stage"] != "generate"]


def test_with_too_few_examples_to_calibrate_on_they_are_the_softmax_of_the_scores(project):
    spec = project.build(UNSURE.replace("CLAUSES", ""))
    spec.M.forget(), spec.M.train(spec.DATA[:19])
    weights = {label: math.exp(score) for label, score in spec.M.scores(spec.DEV[0]).items()}
    assert spec.M.probabilities(spec.DEV[0]) == pytest.approx(
        {k: v / sum(weights.values()) for k, v in weights.items()}
    )
    assert not hasattr(spec.M, "threshold")


@pytest.mark.parametrize("name", ["Loud", "Final"])
def test_calibration_finds_the_true_temperature_and_changes_no_answer(project, name):
    spec, classifier = loud(project, name, "calibrateOn DEV")
    found = classifier.probabilities(((4, 0, 0), None))
    assert math.log(found["a"] / found["b"]) == pytest.approx(1, abs=0.1)
    assert classifier.batch(spec.TEST) == ["abc"[row.index(max(row))] for row, _ in spec.TEST]


@pytest.mark.parametrize("name", ["Loud", "Final"])
def test_the_threshold_is_the_lowest_that_has_the_precision(project, name):
    spec, classifier = loud(project, name, ABSTAINS)
    judged = [(max(classifier.probabilities(x).values()), "abc"[x[0].index(max(x[0]))] == x[1]) for x in spec.DEV]
    rights = [is_right for _, is_right in sorted(judged, reverse=True)]
    most = max(count for count in range(1, len(rights) + 1) if sum(rights[:count]) >= 0.9 * count)
    answers = classifier.batch(spec.DEV)
    assert answers == [classifier(x) for x in spec.DEV] and 0 < most == len(answers) - answers.count("unsure")
    assert [each == "unsure" for each in answers] == [confidence < classifier.threshold for confidence, _ in judged]


def test_scores_that_are_wider_and_no_surer_get_a_higher_temperature(project):
    wider = "[(tuple(each * (1 + n % 9) for each in row), gold) for n, (row, gold) in enumerate(DEV)]"
    _, classifier = loud(project, "Loud", f"calibrateOn {wider}")
    narrow, wide, flat = (classifier.probabilities(((2 * size, size, 0), None)) for size in (10, 40, 0.001))
    # One temperature would make that a factor of 4.
    assert math.log(wide["a"] / wide["b"]) < 2.1 * math.log(narrow["a"] / narrow["b"])
    assert flat["a"] == pytest.approx(1 / 3, abs=0.01)


def test_a_precision_out_of_reach_always_abstains_with_a_warning(project):
    wrong = "calibrateOn [(row, 'z') for row, _ in DEV] abstain None for precision 0.5"
    project.write("spec.lbj", LOUD.replace("CLAUSES", wrong).replace("LEARN", ""))
    assert "always abstains" in project.lbjc("build", "spec.lbj").err
    assert project.load().Loud(((99, 0, 0), None)) is None


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("calibrateOn []", "no gold values"),
        ("calibrateOn DEV abstain 'x' for precision 95", "such as 0.95"),
        ("abstain 'x' for precision 0.9", "without `calibrateOn`"),
    ],
)
def test_bad_clauses_are_refused(project, clauses, message):
    assert message in project.fail(UNSURE.replace("CLAUSES", clauses))


def test_an_edit_to_the_clauses_does_not_train_again_and_a_new_model_is_calibrated_again(project):
    spec = UNSURE.replace("CLAUSES", ABSTAINS)
    assert ran(project, spec) == ["extract", "train", "calibrate", "test"] and ran(project, spec) == []
    threshold = project.load().M.threshold
    assert ran(project, spec := spec.replace("0.9", "0.95")) == ["calibrate", "test"]
    assert project.load().M.threshold > threshold
    assert ran(project, UNSURE.replace("CLAUSES", "")) == ["test"] and not hasattr(project.load().M, "threshold")
    assert ran(project, spec.replace("from DATA", "from DATA 2 rounds")) == ["train", "calibrate", "test"]


def test_the_threshold_is_saved_with_the_model(project):
    spec = project.build(UNSURE.replace("CLAUSES", ABSTAINS))
    expected = spec.M.threshold, spec.M.probabilities(spec.DEV[0])
    spec.M.save(project.folder / "kept.model")
    spec = project.build(UNSURE.replace("CLAUSES", ABSTAINS.replace("DEV", "DEV[:40]")))
    assert spec.M.threshold != expected[0]
    spec.M.load(project.folder / "kept.model")
    assert (spec.M.threshold, spec.M.probabilities(spec.DEV[0])) == expected


def test_a_jointly_trained_inference_is_calibrated_token_by_token(project):
    spec = project.build(model("DATA with StructuredPerceptron() calibrateOn DEV"))
    tokens = [t for s in spec.DEV for t in s.tokens]
    confidence = sum(spec.Chunk.probabilities(t)[spec.Chunk(t)] for t in tokens)
    assert confidence == pytest.approx(sum(spec.Chunk(t) == t.tag for t in tokens), rel=0.06)


def test_normalizers_are_tuned(project):
    spec = project.build("""
        python { DEV = [("a", "b"), ("b", "a")] }
        discrete Gold(tuple x) <- { return x[0] }
        discrete Right(tuple x) labeledby Gold <- scores { return {x[0]: 1, x[1]: 0} }
        discrete Wrong(tuple x) labeledby Gold <- scores { return {x[0]: 0, x[1]: 3} }
        inference Agree head tuple x {
            Right normalizedby Scale({{1, 2, 4}})
            subjectto { Right(x) :: Wrong(x); }
            learn from DEV tuneOn DEV end
        }
        discrete Final(tuple x) <- Agree(Wrong)
    """)
    assert spec.Final.batch(spec.DEV) == ["a", "b"]
    assert spec.Final.probabilities(spec.DEV[0])["a"] == pytest.approx(1 / (1 + math.exp(3 - 4)))


def test_a_number_has_no_probabilities(project):
    spec = project.build(NOISY + "    real N(tuple x) <- learn { return x[1] } using Words from DATA end")
    with pytest.raises(lbj.LbjError, match="predicts a number"):
        spec.N.probabilities(spec.DEV[0])


@pytest.mark.parametrize("name", ["Loud", "Final"])
def test_predict_and_explain_show_them(project, name):
    _, classifier = loud(project, name, ABSTAINS)
    item, given = ((0, 1, -9), "a"), "[((0, 1, -9), 'a')]"
    chances, threshold = classifier.probabilities(item), classifier.threshold
    ranked = [[label, chances[label]] for label in "bac"]
    line = json.loads(project.lbjc("predict", "spec.lbj", name, "--from", given, "--probabilities", "--top", 2).out)
    assert (line["prediction"], line["probabilities"]) == ("unsure", ranked[:2])
    explained = json.loads(project.lbjc("explain", "spec.lbj", name, "--from", given, "--json").out)
    assert (explained["answer"], explained["probabilities"]) == ("unsure", ranked)
    text = project.lbjc("explain", "spec.lbj", name, "--from", given).out
    assert f"It abstains: 'b' has a probability of {chances['b']:.4f}, and the threshold is {threshold:.4f}." in text
    assert f"+1.0000  {chances['b']:.4f}  b" in text
    whole = json.loads(project.lbjc("predict", "spec.lbj", "Any", "--from", given, "--probabilities").out)
    assert whole["prediction"][0]["probabilities"][0] == ["b", pytest.approx(whole["probability"])]
    assert "no scores" in project.lbjc("predict", "spec.lbj", "Gold", "--from", given, "--probabilities").err


def test_calibrating_on_objects_that_it_always_gets_right_draws_a_warning(project):
    project.write(
        "spec.lbj",
        "discrete A(int x) <- learn { return x % 2 } using { return x } from range(100) calibrateOn range(100) end",
    )
    assert "Check that training has not seen them" in project.lbjc("build", "spec.lbj").err
