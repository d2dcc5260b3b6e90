"""`unlabelled ... guidedby`."""

import pytest
from chains import model

SPEC = r"""
param ANIMAL = "barks"
python {
    # Only the rules can tell what the words of the last texts mean.
    DATA = [("dog barks", "animal"), ("cat purrs", "animal"), ("car honks", "thing"), ("bell rings", "thing")]
    PLAIN = [(f"{noun} {verb}", None) for noun, verb in [("wolf", "barks"), ("wolf", "purrs"), ("van", "rolls")] * 4]
    SENSED = []

    def gold(x):
        assert x[1] is not None, "an unlabelled object's gold value was read"
        return x[1]
}
discrete% Words(tuple x) <- {
    SENSED.append(x)
    assert x[1] or SENSED.count(x) == 1, "an unlabelled object was extracted twice"
    senseall x[0].split()
}
discrete Kind(tuple x) <- learn { return gold(x) } using Words from DATA unlabelled PLAIN guidedby Rules 2 cycles end
inference Rules head tuple x {
    subjectto {
        out Kind(x);
        (ANIMAL in x[0]) => Kind(x) :: "animal";
        ("rolls" in x[0]) => Kind(x) :: "thing";
    }
}
"""
# `Verb` needs Kind, and the guide needs Verb.
STACKED = (
    SPEC.replace("out Kind(x);", "out Kind(x); out Verb(x);")
    + """
    discrete Verb(tuple x) <- learn { return x[1] } using { return Kind((x[0], "seen")) }
        from (DATA + [("wolf", "animal"), ("van", "thing")]) end
"""
)


def ran(project, *options):
    return [f"{step['stage']} {step['name']}" for step in project.report(*options)["steps"] if step["ran"]]


def answers(spec):
    return [spec.Kind((word, "?")) for word in ("wolf", "van", "dog", "bell")]


@pytest.mark.parametrize(
    "learner",
    [
        "",
        "with NaiveBayes()",
        "with LogisticRegression()",
        'prune "global" "count" 1',
        'weightedby "balanced"',
        '{{5, 10}} rounds cval 2 "kth"',
    ],
)
def test_rules_teach_words_that_no_label_covers(project, learner):
    spec = project.build(SPEC.replace("from DATA", f"from DATA {learner}"))
    assert answers(spec) == ["animal", "thing", "animal", "thing"]
    assert len(set(answers(project.build(SPEC.replace("2 cycles", "0 cycles")))[:2])) == 1


def test_an_edit_to_the_rules_retrains_and_no_other_does(project):
    project.build(SPEC)
    assert ran(project, "-DANIMAL=dog") == ["guide Kind"]
    project.write("spec.lbj", "# A comment\n" + SPEC + "discrete Other(str s) <- { return s }")
    assert ran(project, "-DANIMAL=dog") == []
    project.write("spec.lbj", SPEC.replace('=> Kind(x) :: "thing"', '=> Kind(x) :: "animal"'))
    assert ran(project) == ["guide Kind"] and project.load().Kind(("van", "?")) == "animal"


def test_each_cycle_is_reported_with_its_infeasible_heads(project):
    project.write("spec.lbj", SPEC.replace("unlabelled PLAIN", 'unlabelled (PLAIN + [("barks rolls", None)])'))
    for _ in range(2):
        rows = [line.split() for line in project.lbjc("build", "spec.lbj").out.splitlines()]
        assert ["1", "12", "1", "3"] in rows and ["2", "12", "1", "3", "0"] in rows


def test_a_model_between_it_and_its_guide_ends_up_trained_on_the_final_one(project):
    project.write("spec.lbj", STACKED.replace("x[1] or SENSED", "True or SENSED"))
    steps = ran(project)
    assert steps.index("train Verb, to guide Kind") < steps.index("guide Kind") < steps.index("extract Verb")
    assert ran(project) == []
    first = project.models()
    assert project.load().Verb(("van", None)) == "thing"
    project.report("--force", "-j2")
    assert project.models() == first


def test_two_classifiers_may_share_a_guide(project):
    twin = (
        "discrete Twin(tuple x) <- learn { return x[1] } using { senseall x[0].split() }\n"
        "from DATA unlabelled PLAIN guidedby Rules end\n"
    )
    spec, built = SPEC.replace("out Kind(x);", "Kind(x) :: Twin(x);"), []
    spec = spec.replace(
        "    subjectto {", "    learn from DATA end\n    subjectto {\n        penalty auto : Twin(x) :: 'thing';"
    ).replace("x[1] or SENSED", "True or SENSED")
    for text, options in ((spec + twin, ()), (twin + spec, ("-j2", "--force"))):
        assert project.build(text, *options).Twin(("van rolls", None)) == "thing"
        built.append(project.models())
    assert built[0] == built[1]
    project.write("spec.lbj", spec.replace('"barks"\n', '"purrs"\n') + twin)
    stale = [
        f"{step['stage']} {step['name']}"
        for step in project.report("--dry-run")["steps"]
        if step["reason"] != "up to date"
    ]
    assert {"guide Kind", "guide Twin"} <= set(stale)


@pytest.mark.parametrize("learner", ["StructuredPerceptron()", "CRF()", "HiddenMarkov()"])
def test_a_joint_model_learns_from_the_inference_that_invokes_it(project, learner):
    # The rule knows that "z" comes only where a chunk begins, and "w" follows it.
    tag = """
        python { PLAIN = [Sentence.of(text.split()) for text in ["o z w", "z w o", "o o z w o"] * 5] }
        discrete Tag(Token t) <- learn Gold using Word, { return t.tag[:0] if Tag.is_training else '' } end
        inference Ruled head Sentence s { subjectto {
            @M(s);
            forall (t in s.tokens) (t.form == "z") => Tag(t) :: "B" /\\ Tag(t.next or t) :: "I";
        } }
    """
    spec = project.build(model(f"DATA with {learner} unlabelled PLAIN guidedby Ruled", tag=tag))
    assert spec.Chunk.batch(spec.Sentence.of(["o", "z", "w", "o"])) == list("OBIO")


def test_features_that_call_the_model_are_extracted_in_each_cycle(project):
    features = "Words, { return x[1] if Kind.is_training else Kind((x[0][1:], '?')) if len(x[0]) > 8 else None }"
    spec = SPEC.replace("using Words", f"using {features}").replace("x[1] or SENSED", "True or SENSED")
    assert project.build(spec).Kind(("van", "?")) == "thing"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 cycles", "1.5 cycles", "cycles must be a whole number"),
        ("2 cycles", "{{1, 2}} cycles", "{{"),
        ("guidedby Rules", "guidedby Words", "Words returns discrete%, so it cannot teach Kind"),
        ("guidedby Rules", "guidedby Rulez", "Rules"),
        ("from DATA ", "", "Kind, which has no labels until it has been taught"),
        ("unlabelled PLAIN", "unlabelled 3", "`unlabelled` clause gives 3"),
        ("out Kind(x);", "Kind(x) :: 'animal'; Kind(x) :: 'thing';", "Rules has no answer for any unlabelled head"),
        (
            "guidedby Rules 2 cycles end",
            "guidedby No end inference No head tuple x { subjectto { True; } }",
            "No gave no value",
        ),
    ],
)
def test_faults(project, old, new, message):
    assert message in project.fail(SPEC.replace(old, new))


def test_its_words_are_still_names(project):
    spec = """
        python { unlabelled, guidedby, cycles = ["a", "b"], 2, 3 }
        discrete C(str s) <- learn { return s } using { return s } from unlabelled cycles rounds tuneOn unlabelled end
    """
    assert project.build(spec).C("b") == "b"
