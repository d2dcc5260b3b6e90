"""Probabilities, promised precisions and reported figures mean what they say."""

import json

import numpy as np
import pytest

import lbj

READINGS = """
    import random
    python {
        def readings(seed, count=1500):
            chance = random.Random(seed)
            words = lambda label: [f"w{int(chance.gauss(4 * label, 12))}" for _ in range(6)]
            return [(tuple(words(label)), label) for label in chance.choices(range(3), k=count)]
    }
    discrete% Words(tuple x) <- { senseall x[0] }
"""
SIZE = READINGS + "    discrete Size(tuple x) <- learn { return x[1] } using Words from readings(0) CLAUSES end\n"
TAGS = """
    import random
    from lbj.data import Sentence, Token
    from lbj.text import BIO, Chain, Word
    python {
        def sentences(seed, count=300):
            chance = random.Random(seed)
            def pair():
                odds = chance.choice([0] * 12 + [55, 60, 65, 70, 99])
                return f"w{odds}", "B-name" if 100 * chance.random() < odds else "O"
            return [Sentence("form tag", [pair() for _ in range(10)]) for _ in range(count)]
    }
"""


def error_of(answers, chances, golds):
    confidence = np.array([each[answer] for answer, each in zip(answers, chances, strict=True)])
    gaps = confidence - np.equal(answers, golds)
    return np.abs(np.bincount((10 * confidence).astype(int), gaps)).sum() / len(gaps)


def calibration_error(classifier, objects):
    return error_of(classifier.batch(objects), map(classifier.probabilities, objects), [x[1] for x in objects])


@pytest.mark.parametrize(
    "clauses",
    [
        "",
        "with MulticlassPerceptron(learning_rate=100)",
        "with SparseNetworkLearner(SparseAveragedPerceptron(1e-3))",
        "with LogisticRegression(C=0.001)",
        "with NaiveBayes(smoothing=1e-6)",
        "with SupportVectorMachine()",
        "normalizedby Scale(50)",
        "normalizedby Softmax(Scale(50))",
    ],
)
def test_probabilities_are_calibrated_with_no_clause(project, clauses):
    spec = project.build(SIZE.replace("CLAUSES", clauses))
    assert calibration_error(spec.Size, spec.readings(1)) < 0.06


def test_they_stay_so_in_an_inference_and_after_further_training(project):
    spec = project.build(
        SIZE.replace("CLAUSES", "with MulticlassPerceptron(learning_rate=100)")
        + "    inference Plain head tuple x { subjectto { out Size(x); } normalizedby Log(Softmax(Scale(0.01))) }\n"
        + "    discrete Final(tuple x) <- Plain(Size)"
    )
    new = spec.readings(1)
    assert calibration_error(spec.Final, new) < 0.06
    spec.Size.train(spec.readings(2))
    assert calibration_error(spec.Size, new) < 0.06
    spec.Size.forget()
    spec.Size.train(spec.readings(2))
    assert calibration_error(spec.Size, new) < 0.06


def test_each_label_of_a_set_is_calibrated(project):
    spec = project.build(
        READINGS + "    discrete% Sizes(tuple x) <- learn { sense x[1] } using Words from readings(0)"
        " with MultiLabelLearner(SparseAveragedPerceptron(50)) end"
    )
    rows = [
        (chances, {label: label == x[1] for label in chances})
        for x in spec.readings(1)
        for chances in [spec.Sizes.probabilities(x)]
    ]
    chances = [{True: own[label], False: 1 - own[label]} for own, _ in rows for label in own]
    golds = [gold for _, own in rows for gold in own.values()]
    assert error_of([each[True] > 0.5 for each in chances], chances, golds) < 0.05


@pytest.mark.parametrize("learner", ["StructuredPerceptron(30)", "LocalPerceptron(1e-3)", "HiddenMarkov()", "CRF()"])
def test_joint_models_are_calibrated_and_so_are_those_that_invoke_them(project, learner):
    spec = project.build(f"""{TAGS}
    discrete Tag(Token t) <- learn {{ return t.tag }} using Word(t.form) end
    inference Tagging head Sentence s {{ subjectto {{ @Chain(Tag, s); }} learn from sentences(0) with {learner} end }}
    inference Strict head Sentence s {{ subjectto {{ @Tagging(s); @BIO(Tag, s); }} }}
    discrete Best(Token t) <- Tagging(Tag)
    discrete Final(Token t) <- Strict(Tag)""")
    words = [t for s in spec.sentences(1) for t in s]
    for each in (spec.Best, spec.Final):
        assert error_of(each.batch(words), map(each.probabilities, words), [t.tag for t in words]) < 0.04


@pytest.mark.parametrize("is_joint", [False, True])
def test_the_precision_of_a_tagger_is_that_of_its_spans(project, is_joint):
    promise = 'calibrateOn DATA abstain "unsure" for precision 0.9'
    own = "from [t for s in sentences(0) for t in s] with LogisticRegression() " + promise.replace("DATA", "WORDS")
    spec = project.build(f"""{TAGS}
    python {{ WORDS = [t for s in sentences(1) for t in s] }}
    discrete Tag(Token t) <- learn {{ return t.tag }} using Word(t.form) {"" if is_joint else own} end
    inference Tagging head Sentence s {{
        subjectto {{ @Chain(Tag, s); }} learn from sentences(0) with CRF() end {promise.replace("DATA", "sentences(1)")}
    }}
    discrete Entity(Token t) <- Tagging(Tag)""")
    tagger = spec.Entity if is_joint else spec.Tag
    right = [span.tokens[0].tag == "B-name" for s in spec.sentences(1) for span in tagger.spans(s)]
    assert len(right) > 100 and np.mean(right) >= 0.9


def test_a_model_that_a_precision_was_promised_on_cannot_be_changed(project):
    spec = project.build(f"""{READINGS}
    discrete Base(tuple x) <- learn {{ return x[1] }} using Words from readings(0, 100) end
    discrete Apart(tuple x) <- learn {{ return x[1] }} using Words from readings(0, 100) end
    discrete Size(tuple x) <- learn {{ return x[1] }} using Words, Base from readings(1, 100)
        calibrateOn readings(2, 300) abstain "unsure" for precision 0.6 end""")
    new = spec.readings(3, 5)
    spec.Apart.train(new), spec.Base.save("base"), spec.Size.save("size"), spec.Size.load("size")
    for each in (spec.Size, spec.Base):
        changes = [
            (each.train, new),
            (each.learn, new[0]),
            (each.forget,),
            (each.weights.__setitem__, (0, "(bias)"), 9),
        ]
        for change, *arguments in [*changes, (spec.Base.load, "base")]:
            with pytest.raises(lbj.TrainingError, match="Size would lose the precision"):
                change(*arguments)


@pytest.mark.parametrize(
    "learner", ["LogisticRegression()", "SupportVectorMachine()", "MuxLearner(LogisticRegression())"]
)
def test_a_learner_that_would_start_afresh_waits_for_forget(project, learner):
    spec = project.build(SIZE.replace("CLAUSES", f"with {learner}").replace("readings(0)", "readings(0, 19)"))
    new = [(("new",), 0), (("other",), 1)]
    with pytest.raises(lbj.TrainingError, match=r"Size\.forget\(\)"):
        spec.Size.train(new)
    spec.Size.forget()
    spec.Size.train(new)
    assert spec.Size.batch(new) == [0, 1]


NOISE = """
    import random
    from lbj.data import Sentence, Token, tokens
    from lbj.text import Chain
    python {
        class Thing:
            def __init__(self, form, tag): self.form, self.tag = form, tag
        def pairs(start=0): return [(f"id{n}", random.Random(n).choice("ab")) for n in range(start, start + 240)]
        def things(): return [Thing(*pair) for pair in pairs()]
        def sentences(): return [Sentence("form tag", pairs()[at : at + 4]) for at in range(0, 240, 4)]
    }
"""
FIRST = "discrete First(object t) <- learn { return t.tag } using { sense t.form } FROM end\n"
LEAKS = {
    "objects of a class": FIRST.replace("FROM", "from things()")
    + "discrete Last(object t) <- learn { return t.tag } using First from things() cval 3 end",
    "through two models": FIRST.replace("FROM", "from tokens(sentences())")
    + "discrete Next(object t) <- learn { return t.tag } using First from tokens(sentences())"
    + " {{1, 2}} rounds cval 2 end\n"
    + "discrete Last(object t) <- learn { return t.tag } using Next from tokens(sentences()) cval 3 end",
    "in prediction alone": FIRST.replace("FROM", "from things()")
    + "discrete Last(object t) <- learn { return t.tag } using { return t.tag if is_training() else First(t) }"
    + " from things() cval 3 end",
    "from a joint model": FIRST.replace("FROM", "")
    + "inference Joint head Sentence s { subjectto { @Chain(First, s); } learn from sentences() with CRF() end }\n"
    + "discrete Best(Token t) <- Joint(First)\n"
    + "discrete Last(object t) <- learn { return t.tag } using Best from tokens(sentences()) cval 3 end",
    "into an inference": FIRST.replace("FROM", "from tokens(sentences())")
    + "inference Last head Sentence s { subjectto { forall (t in s) out First(t); } First normalizedby Scale({{1, 2}})"
    + " learn from sentences() cval 3 end }",
    "into a joint start": FIRST.replace("FROM", "from tokens(sentences())")
    + "inference Last head Sentence s { subjectto { @Chain(First, s); }"
    + ' learn from sentences() with StructuredPerceptron(start="trained") cval 3 end }',
}


@pytest.mark.parametrize("leak", LEAKS)
def test_folds_retrain_the_models_that_have_seen_them(project, leak):
    project.build(NOISE + "".join(f"    {line}\n" for line in LEAKS[leak].splitlines()))
    assert 0.3 < project.metrics["Last"]["cval_accuracy"] < 0.65


def test_a_stored_vector_that_calls_a_model_follows_each_fold_and_keeps_nothing_of_it(project):
    spec = f"""{NOISE}
    python {{
        TAGS = dict(pairs())
        def logged(word):
            with open("computed.log", "a") as log: log.write(word + " ")
            return [1, 2]
    }}
    discrete First(str w) <- learn {{ return TAGS[w] }} using {{ sense w }} from [*TAGS] end
    vector Guess(str w) stored <- {{ return [1, 0] if First(w) == "a" else [0, 1] }}
    vector Plain(str w) stored <- {{ return logged(w) }}
    discrete Last(str w) <- learn {{ return TAGS[w] }} using Guess, Plain from [*TAGS] cval 3 testFrom [*TAGS] end"""
    project.build(spec)
    assert 0.3 < project.metrics["Last"]["cval_accuracy"] < 0.65
    assert project.metrics["Last"]["accuracy"] == 1
    # A vector that calls no model is still computed only once.
    assert len((project.folder / "computed.log").read_text().split()) == 240


def test_a_model_that_learned_from_other_objects_keeps_what_it_knows(project):
    project.build(f"""{NOISE}
    discrete First(tuple x) <- learn {{ return x[1] }} using {{ sense x[0] }} from [(*x, "copy") for x in pairs()] end
    discrete Last(tuple x) <- learn {{ return x[1] }} using First from pairs() cval 3 end""")
    assert project.metrics["Last"]["cval_accuracy"] == 1


def test_a_rule_is_credited_only_with_what_it_changes_and_json_says_all(project):
    project.build("""
        from lbj.data import Sentence, Token
        from lbj.text import BIO, Chain, Word
        param DATA = [Sentence("form tag", [X, *[("a", "B-n"), ("a", "I-n")] * n, X]) for n in (1, 2, 3)]
        param X = ("x", "O")
        discrete Tag(Token t) <- learn { return t.tag } using Word(t.form) end
        inference Tagging head Sentence s { subjectto { @Chain(Tag, s); @BIO(Tag, s); } learn from DATA with CRF() end }
        inference Idle head Sentence s { subjectto { @Tagging(s); Tag(s[-1]) :: "O"; } testFrom DATA }
        inference Harmful head Sentence s { subjectto { @Tagging(s); Tag(s[1]) :: "O"; } testFrom DATA }
    """)
    idle, harmful = project.metrics["Idle(Tag)"], project.metrics["Harmful(Tag)"]
    assert idle["without_span_f1"] == idle["span_f1"] == harmful["without_span_f1"] == 1 > harmful["span_f1"]
    assert idle["local_span_f1"] < 1 and "1.0000 without, 1.0000 with" in project.lbjc("test", "spec.lbj", "Idle").out
    built = project.report()["tests"]["Idle(Tag)"]
    tested = json.loads(project.lbjc("test", "spec.lbj", "Idle", "--json").out)["Idle(Tag)"]
    assert built["spans"] == [{"label": "n", "precision": 1, "recall": 1, "f1": 1, "support": 6}]
    assert (built["heads"]["count"], sum(each["violated"] for each in tested.pop("statements"))) == (3, 0)
    assert tested == built


def test_the_labels_that_a_metric_ignores_by_default_draw_no_warning(project):
    text = (
        "discrete Odd(int n) <- learn { return n % 2 == 1 } using { return n % 2 } from range(6) testFrom range(8, 12)"
    )
    project.write("spec.lbj", text + " testingMetric F1(positives=2) end")
    assert project.lbjc("build", "spec.lbj").err == ""
