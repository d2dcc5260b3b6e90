"""`unlabelled ... guidedby` with a classifier as the guide, with `above`, and with no `from`."""

import pytest
from label_data import NAMES, TOPICS, joint, steps_run

# The teacher reads the topic off a word's first letter, so it needs few examples.
TEACHER = """
    discrete Big(dict x) <- learn Gold using { senseall [w[0] for w in x["text"].split()] } from DATA[:30] end
    python { PLAIN = [{"text": x["text"]} for x in DATA[30:]] }
"""


def student(clauses, head="discrete"):
    return f"{TOPICS}{TEACHER}    {head} Small(dict x) <- learn Gold using Words {clauses} testFrom TEST end\n"


@pytest.mark.parametrize("labelled", ["", "from DATA[:30]", "with LogisticRegression()", 'prune "global" "count" 2'])
def test_a_classifier_teaches_another(project, labelled):
    project.build(student("from DATA[:30]"))
    alone = project.metrics["Small"]["accuracy"]
    spec = project.build(student(f"{labelled} unlabelled PLAIN guidedby Big"))
    assert project.metrics["Small"]["accuracy"] > 0.97 > alone + 0.05
    assert spec.Small.labels == ("a", "b", "c")


def test_only_a_change_to_the_teacher_teaches_again(project):
    project.build(text := student("unlabelled PLAIN guidedby Big"))
    project.write("spec.lbj", text + "    discrete Other(dict x) <- { return 1 }\n")
    assert steps_run(project.report()) == []
    project.write("spec.lbj", text.replace("from DATA[:30]", "from DATA[:20]"))
    assert steps_run(project.report())[:3] == ["extract Big", "train Big", "guide Small"]


SCORED = """
    python { PLAIN = ["sure", "unsure", "other"] }
    discrete{"a", "b"} Big(str x) <- scores { return {"a": {"sure": 5, "unsure": 0.5, "other": -5}[x], "b": 0} }
    discrete Small(str x) <- learn using { return x } unlabelled PLAIN guidedby Big CLAUSES end
"""


@pytest.mark.parametrize(("clause", "count"), [("", 3), ("above 0.9", 2)])
def test_above_leaves_out_unsure_answers(project, clause, count):
    spec = project.build(SCORED.replace("CLAUSES", clause))
    assert project.lbjc("build", "spec.lbj").out.split("revised")[1].split()[:4] == ["1", "3", "0", str(count)]
    assert spec.Small.batch(["sure", "other"]) == ["a", "b"]


def test_the_student_learns_the_teachers_probabilities(project):
    spec = project.build(SCORED.replace("CLAUSES", "with LogisticRegression(1e4)"))
    assert spec.Small.probabilities("unsure") == pytest.approx(spec.Big.probabilities("unsure"), abs=0.01)


def test_above_holds_for_an_inference_too(project):
    spec = project.build("""
        python { PLAIN = ["wolf barks", "van stops", "bus hums"] }
        discrete{"animal", "thing"} Kind(str text) <-
        learn using { senseall text.split() } unlabelled PLAIN guidedby Rules 1 cycles above 0.9 end
        inference Rules head str text {
            subjectto {
                out Kind(text);
                ("barks" in text) => Kind(text) :: "animal";
                ("stops" in text) => Kind(text) :: "thing";
            }
        }
    """)
    assert spec.Kind.batch(["wolf", "van"]) == ["animal", "thing"] and spec.Kind.explain("hums")["Kind#1:hums"] == 0


def test_a_written_classifier_teaches_where_it_answers(project):
    rule = '    discrete Rule(dict x) <- { return None if x["text"][0] == "x" else x["text"][0] }\n'
    project.build(student("unlabelled PLAIN guidedby Rule") + rule)
    assert project.metrics["Small"]["accuracy"] > 0.97


def test_sets_of_labels(project):
    spec = project.build("""
        python { PLAIN = ["a", "b", "a b", "c"] * 5 }
        discrete{"a", "b"}% Big(str x) <- scores { return {k: 4 if k in x else -4 for k in "ab"} }
        discrete% Small(str x) <- learn using { senseall x.split() } unlabelled PLAIN guidedby Big end
    """)
    assert spec.Small.batch(spec.PLAIN) == spec.Big.batch(spec.PLAIN)


@pytest.mark.parametrize("labelled", ["", "from DATA[:2]"])
def test_a_classifier_teaches_a_jointly_trained_tagger_under_its_rules(project, labelled):
    models = """
    discrete{"O", "B-person", "I-person", "B-place", "I-place"} Big(Token t) <- scores {
        best = {"P": "B-person", "N": "I-place", "T": "I-place"}.get(t.form[0], "O")
        return {label: 6 * (label == best) + 3 * (label[2:] == best[2:]) for label in Big.labels}
    }
    discrete Tag(Token t) <- learn Gold using Context end
    """
    project.build(NAMES + models + joint(f"{labelled} unlabelled DATA guidedby Big"))
    assert project.metrics["Tagging(Tag)"]["span_f1"] == 1


def test_a_constrained_tagger_teaches_a_plain_one(project):
    models = """
    discrete Tag(Token t) <- learn Gold using Context end
    discrete Small(Token t) <- learn using Context unlabelled tokens(DATA) guidedby Best end
    """
    spec = project.build(NAMES + models + joint("from DATA[:10]"))
    assert all(spec.Small(t) == t.tag for s in spec.TEST for t in s)


@pytest.mark.parametrize("guide", ["Small", "Alone"])
def test_self_training_loses_nothing_to_objects_out_of_scope(project, guide):
    more = """
    inference Alone head dict x { subjectto { out Small(x); } }
    python {
        chance = random.Random(2)
        word = lambda: f"{chance.choice('xxxabc')}{chance.randrange(25)}"
        PILE = PLAIN + [{"text": " ".join(word() for _ in range(6))} for _ in range(400)]
    }
    """
    project.build(student("from DATA[:30]"))
    alone = project.metrics["Small"]["accuracy"]
    project.build(student(f"from DATA[:30] unlabelled PILE guidedby {guide}") + more)
    assert project.metrics["Small"]["accuracy"] >= alone


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("unlabelled PLAIN guidedby Big above 90", "`above` is a probability from 0 to 1"),
        ("unlabelled [] guidedby Big", "its `unlabelled` clause gives no objects"),
        ("unlabelled PLAIN guidedby Big 0 cycles", "a whole number, 1 or more"),
        ("unlabelled PLAIN guidedby Small", "Give Small a `from` clause, or declare its values"),
        ("unlabelled PLAIN guidedby Words", "Words returns discrete%, so it cannot teach Small"),
    ],
)
def test_faults_are_named(project, clauses, message):
    assert message in project.fail(student(clauses))


def test_a_label_that_the_student_does_not_declare_is_refused(project):
    text = student("unlabelled PLAIN guidedby Big", 'discrete{"a", "b"}')
    assert "'c' is not among the declared values of Small" in project.fail(text)


def test_no_answer_above_the_bound_is_an_error_without_labelled_data(project):
    assert "No answer of Big is as likely as 0.999" in project.fail(SCORED.replace("CLAUSES", "above 0.999"))


def test_a_crf_on_chains_learns_from_its_own_answers(project):
    project.build(
        NAMES
        + "    discrete Tag(Token t) <- learn Gold using Context end"
        + joint("from DATA[:9] unlabelled DATA guidedby Tagging")
    )
    assert project.metrics["Tagging(Tag)"]["span_f1"] == 1


def test_repeating_the_labelled_examples_does_not_make_a_student_sure_of_noise(project):
    spec = project.build("""
        import random
        python {
            chance = random.Random(0)
            DATA = [(tuple(chance.sample(range(3000), 8)), chance.choice("ab")) for _ in range(3040)]
        }
        discrete Coin(tuple x) <- { return x[1] }
        discrete Small(tuple x) <- learn Coin using { senseall x[0] }
            from DATA[:40] unlabelled DATA[40:2040] guidedby Coin end
    """)
    assert spec.Small.probabilities_all(spec.DATA[2040:]).max(axis=1).mean() < 0.55


def test_a_guide_that_gives_only_empty_sets_is_refused(project):
    assert "Nothing gave no label to any" in project.fail("""
        discrete% Nothing(str s) <- { senseall [] }
        discrete% Small(str s) <- learn using { return s } unlabelled ["a", "b"] guidedby Nothing end
    """)
