"""What stands between a model and its users: `expect`, the count of shared objects, and `lbjc compare`."""

import itertools
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_data import NAMES, TOPICS, joint, steps_run

from lbj._metrics.significance import sign_test


def topic(clauses, count=600):
    return f"{TOPICS}    discrete Topic(dict x) <- learn Gold using Words from DATA[:{count}] {clauses} end\n"


GATED = 'testFrom TEST expect (accuracy >= 0.95) expect (labels["a"].recall >= 0.5)'


@pytest.mark.parametrize("options", [[], ["-j2"]])
def test_a_failed_expectation_keeps_the_last_package(project, options):
    project.build(topic(GATED))
    before = project.models()
    for _ in range(2):
        message = project.fail(topic(GATED, 12), *options)
        assert "does not meet this expectation" in message and "accuracy is 0." in message
        assert message.count("error") == 1 and project.models() == before
    project.write("spec.lbj", topic(GATED.replace("0.95", "0.5"), 12))
    assert steps_run(project.report()) == ["test Topic"] and project.models() != before


def test_no_train_writes_no_model_that_has_not_passed(project):
    project.fail(topic(GATED, 12))
    project.fail(topic(GATED, 12), "--no-train")
    project.write("spec.lbj", topic(GATED.replace("0.95", "0.96"), 12))
    project.report("--no-train")
    assert not list(project.folder.glob("spec_lbj/models/*"))


def test_it_sees_the_specs_names(project):
    text = topic("testFrom TEST expect (all(labels[each].f1 > FLOOR for each in 'abc'))") + "    param FLOOR = 0.5\n"
    project.build(text)
    assert "does not meet" in project.fail(text, "-DFLOOR=1.0")


@pytest.mark.parametrize("subject", ['spans["place"].recall', 'constrained["Tag"].span_f1', "span_f1 - infeasible"])
def test_an_inference_has_the_figures_of_its_one_classifier(project, subject):
    text = NAMES + "    discrete Tag(Token t) <- learn Gold using Context end" + joint()
    project.build(text.replace("testFrom TEST", f"testFrom TEST expect ({subject} == 1)"))
    assert " is 1\n" in project.fail(text.replace("testFrom TEST", f"testFrom TEST expect ({subject} < 1)"))


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("testFrom TEST expect (acuracy > 0.5)", "did you mean `accuracy`?"),
        ("testFrom TEST testingMetric Accuracy() expect (f1 > 0.5)", "the test of Topic has no `f1`"),
        ("testFrom TEST expect (accuracy)", "`expect` takes a condition"),
        ('testFrom TEST expect (labels["d"].f1 > 0)', "`labels` has no 'd' in this test. It has ['a', 'b', 'c']"),
        ('testFrom TEST expect (spans["d"].f1 > 0)', "add `testingMetric SpanF1()`"),
        ("expect (accuracy > 0.5)", "`expect` does nothing without `testFrom`"),
    ],
)
def test_a_faulty_expectation_is_an_error_at_its_place(project, clauses, message):
    found = project.fail(topic(clauses))
    assert message in found and "spec.lbj:12:" in found


def test_the_build_counts_test_objects_that_training_has_seen(project):
    project.write("spec.lbj", topic("testFrom (TEST + [{**x, 'id': 1} for x in DATA[:7]])"))
    assert "Topic: 7 of the 307 test objects also stand in the training data" in project.lbjc("build", "spec.lbj").out
    assert project.report()["overlap"] == {"Topic": 7}
    project.write("spec.lbj", topic("testFrom TEST"))
    assert "training data" not in project.lbjc("build", "spec.lbj").out


def test_objects_that_keep_their_state_in_compiled_code_are_not_taken_for_equal(project):
    project.write(
        "spec.lbj",
        """
        python { class Amount(float): pass }
        discrete Big(tuple x) <- learn { return x[1] } using { return x[0] > 5 }
            from [(Amount(n), n > 5) for n in range(10)]
            testFrom [(Amount(n + 0.5), n > 5) for n in range(10)]
        end
        """,
    )
    assert "overlap" not in project.report()


def test_tokens_count_as_their_sentences(project):
    tested = "    discrete Tag(Token t) <- learn Gold using Context end" + joint()
    tested += "    discrete Again(Token t) <- Tagging(Tag) testFrom tokens(TEST + DATA[:2])"
    project.write("spec.lbj", NAMES + tested.replace("testFrom TEST", "testFrom (TEST + sample(0, 3, range(30)))"))
    out = project.lbjc("build", "spec.lbj").out
    assert "Tagging: 3 of the 43 test sentences" in out and "Again: 2 of the 42 test sentences" in out


def test_objects_that_hold_their_whole_corpus_are_not_compared(project):
    project.write(
        "spec.lbj",
        """
        python {
            class Item:
                def __init__(self, number): self.number, self.corpus = number, DATA
            DATA = []
            DATA += map(Item, range(3000))
        }
        discrete Odd(Item x) <- learn { return x.number % 2 } using { return x.number % 2 }
            from DATA[5:] testFrom DATA[:5] end
        """,
    )
    assert "Odd" not in project.report().get("overlap", {})


def test_long_tables_are_summarised_only_in_the_terminal(project):
    project.write(
        "spec.lbj",
        """
        discrete Same(int x) <-
        learn { return f"n{x}" } using { return min(x, 38) } from range(40) testFrom range(40) end
        """,
    )
    lines = project.lbjc("build", "spec.lbj").out.split("support\n")[1].split("\n")
    assert {each.split()[0] for each in lines[:2]} == {"n38", "n39"} and "10 worst of 40 labels" in lines[10]
    assert len(project.report()["tests"]["Same"]["labels"]) == 40


@given(st.lists(st.integers(-4, 4), max_size=10))
def test_the_paired_test_agrees_with_enumeration(differences):
    signs = list(itertools.product([-1, 1], repeat=len(differences)))
    sums = (abs(sum(map(int.__mul__, each, differences))) for each in signs)
    assert sign_test(differences) == pytest.approx(sum(each >= abs(sum(differences)) for each in sums) / len(signs))


def test_the_paired_test_takes_large_counts():
    assert sign_test([1] * 100_438 + [-1] * 99_562) == pytest.approx(0.0504, abs=1e-3)
    assert sign_test([1] * 5000) < 1e-30


def compared(project, *arguments):
    result = project.lbjc("compare", "spec.lbj", *arguments, "--json")
    assert result.status == 0, result.err
    return json.loads(result.out)


@pytest.mark.parametrize("old", ["old", "old/spec_lbj"])
def test_compare_counts_what_is_fixed_and_broken(project, old):
    spec = project.build(topic("testFrom TEST", 12))
    before = [spec.Topic(x) == x["label"] for x in spec.TEST]
    shutil.copytree("spec_lbj", "old/spec_lbj")
    spec = project.build(topic("testFrom TEST", 20))
    changes = [(spec.Topic(x) == x["label"]) - was for x, was in zip(spec.TEST, before, strict=True)]
    counts = {"answers": 300, "fixed": changes.count(1), "broken": changes.count(-1), "p": sign_test(changes)}
    assert compared(project, old) == compared(project, old, "Topic") == {"Topic": counts} and counts["broken"] > 0
    assert (
        f"Topic: {counts['fixed']} fixed and {counts['broken']} broken" in project.lbjc("compare", "spec.lbj", old).out
    )
    assert compared(project, "spec_lbj")["Topic"] == {"answers": 300, "fixed": 0, "broken": 0, "p": 1}


def test_compare_takes_a_sentence_as_one_trial(project):
    text = NAMES + "    discrete Tag(Token t) <- learn Gold using Context end" + joint()
    project.build(text.replace("return t.tag", 'return t.tag.replace("place", "town")').replace("testFrom TEST", ""))
    shutil.copytree("spec_lbj", "old")
    project.build(text)
    wanted = {"answers": 280, "fixed": 80, "broken": 0, "p": pytest.approx(2**-39)}
    assert compared(project, "old") == {"Tagging": wanted} and compared(project, "old", "Best") == {"Best": wanted}


def test_compare_names_what_is_missing(project):
    project.build(topic("testFrom TEST").replace("Topic", "Other"))
    shutil.copytree("spec_lbj", "old")
    project.build(topic("testFrom TEST"))
    assert "has no like declaration called `Topic`" in project.lbjc("compare", "spec.lbj", "old").err
    assert "is not a package that lbjc built" in project.lbjc("compare", "spec.lbj", "nowhere").err
