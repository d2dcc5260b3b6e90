"""The joint learners against plain loops and counts worked by hand, and jointly trained models in a build."""

import copy
import math
import pickle

import pytest
from chains import BODIES, DECLARED, EDGES, SOFT, model
from support import MOOD

import lbj


def assert_same(weights, expected):
    assert max(map(abs, (weights - expected).values()), default=0) < 1e-4 and len(expected) > 5


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("body", BODIES)
def test_the_structured_perceptron_is_collins(project, body, average):
    learn = f"DATA[:25] 2 rounds with StructuredPerceptron(0.25, average={average}, shuffle=False)"
    trained = project.build(model(learn, BODIES[body]) + EDGES).M.weights.copy()
    spec, history = project.build(model("", BODIES[body], tag=DECLARED) + EDGES), []
    for p in [spec.M.problem(head) for head in spec.DATA[:25]] * 2:
        spec.M.weights += 0.25 * (p.features(p.gold) - p.features(p.solve()))
        history.append(spec.M.weights.copy())
    assert_same(trained, sum(history) / len(history) if average else history[-1])


def test_the_margin_asks_gold_to_win_by_more(project):
    def smallest_lead(margin):
        spec = project.build(model(f"[sentence('a/B b/I c/O')] 99 rounds with StructuredPerceptron(.1, {margin})"))
        best, second = spec.M.best(spec.sentence("a/B b/I c/O"), 2)
        return best.objective - second.objective

    assert 0 < smallest_lead(0) < 1 < smallest_lead(8)


def test_the_local_perceptron_takes_earlier_variables_as_gold(project):
    trained = project.build(
        model("DATA 2 rounds with LocalPerceptron(0.5, average=False, shuffle=False)")
    ).M.weights.copy()
    spec = project.build(model("", tag=DECLARED))
    for p in [spec.M.problem(head) for head in spec.DATA] * 2:
        change, golds = lbj.Vector(), list(p.gold.items())
        for place, (variable, gold) in enumerate(golds):
            options = {label: {**dict(golds[:place]), variable: label} for label in variable.labels}
            best = max(options.values(), key=p.score)
            change += p.features(options[gold]) - p.features(best)
        spec.M.weights += 0.5 * change
    assert_same(trained, spec.M.weights)


def test_hidden_markov_matches_counts_worked_by_hand(project):
    spec = project.build(
        model("[sentence('a/B b/I a/O'), sentence('a/B a/O c/?'), sentence('b/O')] with HiddenMarkov(1)")
    )
    expected = {
        ("Start", "B"): 3 / 6,
        ("Start", "I"): 1 / 6,
        ("Transition", ("B", "I")): 2 / 5,
        ("Transition", ("I", "B")): 1 / 4,
        ("Transition", ("O", "O")): 1 / 3,
        (spec.Tag, "B", "Word=a"): 3 / 4,
        (spec.Tag, "B", "Word=b"): 1 / 4,
        (spec.Tag, "O", "Word=a"): 3 / 5,
        (spec.Tag, "O", "Word=c"): 1,
        (spec.Tag, "O"): 1,
    }
    assert {key: math.exp(spec.M.weights[key]) for key in expected} == pytest.approx(expected)
    p = spec.M.problem(spec.sentence("b/B b/I"))
    assert math.exp(p.score(p.gold)) == pytest.approx(3 / 6 * 1 / 4 * 2 / 5 * 2 / 3)


@pytest.mark.parametrize(
    ("learner", "solver"),
    [
        ("HiddenMarkov", "Viterbi"),
        ("StructuredPerceptron", "Viterbi"),
        ("LocalPerceptron", "Greedy"),
        ("StructuredPerceptron", "BeamSearch"),
    ],
)
def test_one_model_runs_under_each_learner(project, learner, solver):
    spec = project.build(model(f"DATA with {learner}()", more=f"with {solver}() testFrom DEV"))
    metrics = project.metrics["M(Tag)"]
    assert metrics["accuracy"] > 0.6 and metrics["accuracy"] > metrics["local_accuracy"]
    tokens = [token for each in spec.DEV for token in each]
    assert spec.Chunk.test(tokens).accuracy == metrics["accuracy"] and spec.Chunk.labels == ("B", "I", "O")
    with pytest.raises(lbj.NotTrained, match="M trained it, and keeps the weights"):
        spec.Tag(tokens[0])


def test_the_build_says_which_method_it_picked(project):
    project.write("spec.lbj", model("DATA with StructuredPerceptron()", more="testFrom DEV"))
    assert project.lbjc("build", "spec.lbj").out.count("solved by Viterbi") == 3


OWN = "discrete Tag(Token t) <- learn Gold using Word from [t for s in DATA for t in s] end"


def test_an_inference_uses_its_classifiers_weights_until_it_is_written_to(project):
    spec = project.build(model("", tag=OWN))
    own, token = spec.Tag.weights["B", "Word=b"], spec.sentence("b/?")[0]
    assert spec.M.weights[spec.Tag, "B", "Word=b"] == own > 0
    spec.Tag.weights["B", "Word=b"] = 7
    spec.M.weights[spec.Start, "O"] = 9
    spec.Tag.weights["B", "Word=b"] = 100
    assert (spec.M.weights[spec.Chunk, "B", "Word=b"], spec.Chunk(token), spec.Tag(token)) == (7, "O", "B")
    assert spec.M.solve(spec.DATA[0])[spec.Tag, token] == "B"
    spec.M.save("model")
    assert pickle.loads(pickle.dumps(spec.Chunk))(token) == "O"
    spec = project.load()
    spec.M.load("model")
    assert spec.Chunk(token) == "O"
    for key, message in ((("Tagg", "B"), "Did you mean 'Tag'"), ((spec.Transition, "B"), "takes 2 labels")):
        with pytest.raises(lbj.LbjError, match=message):
            spec.M.weights[key] = 1


def test_training_starts_from_zero_or_from_the_classifiers_weights(project):
    for start, share in (("zero", 0), ("trained", 1)):
        spec = project.build(model(f"DATA[:3] with StructuredPerceptron(1e-9, start={start!r})", tag=OWN))
        own = spec.Tag.weights["B", "Word=b"]
        assert spec.M.weights[spec.Tag, "B", "Word=b"] == pytest.approx(share * own, abs=1e-6)


def test_an_application_goes_on_training_and_may_bring_new_labels(project):
    spec = project.build(model("DATA with StructuredPerceptron()"))
    before, new = spec.M.weights[spec.Transition, ("O", "I")], spec.sentence("q/Q q/Q")
    spec.M.train([new], rounds=20)
    assert spec.Chunk.batch(new) == ["Q", "Q"] and spec.M.weights[spec.Transition, ("O", "I")] == before < 0


def test_variables_without_gold_values_are_inferred_and_not_trained(project):
    spec = project.build(model("[sentence('a/B z/? c/O'), sentence('c/O a/B')] with StructuredPerceptron()"))
    assert spec.Chunk.batch(spec.sentence("a/? z/? c/?"))[::2] == ["B", "O"]
    assert not [key for key in spec.M.weights if key[2] == "Word=z"]


def test_a_body_sees_the_labels_that_training_found(project):
    rule = "forall (label in Tag.labels) penalty 99 : Tag(s[0]) !: label \\/ label == 'I';"
    spec = project.build(model("DATA with StructuredPerceptron()", "@Chain(s); " + rule))
    assert spec.Chunk(spec.sentence("b/? i/?")[0]) == "I"


def test_sets_of_labels_scored_classifiers_and_allowed_train_together(project):
    spec = project.build(
        """
        discrete% Divisors(int n) <- { senseall [d for d in (2, 3) if n % d == 0] }
        discrete% Guess(int n) <- learn Divisors using { senseall {d: n % d for d in (2, 3)} } end
        discrete Small(int n) <- { return n < 12 }
        discrete Hint(int n) labeledby Small <- scores { return {n < 12: 0.1, n >= 12: 0} if n % 5 else {n < 12: 0} }
        discrete Size(int n) <- learn { return "small" if n < 12 else "large" } using {}
            allowed (["small"] if n < 2 else None) end
        factor Agree(int n) <- Hint(n), Size(n)
        inference M head int n {
            subjectto { @Agree(n); Guess(n) has 2 /\\ Guess(n) has 3 <=> n % 6 == 0; }
            learn from range(24) 30 rounds with StructuredPerceptron(.01, 1) end
            testFrom range(30)
        }
        """
    )
    assert [project.metrics[f"M({name})"]["accuracy"] for name in ("Guess", "Hint", "Size")] == [1, 1, 1]
    p = spec.M.problem(6)
    assert spec.M.weights @ p.features(p.gold) == pytest.approx(p.score(p.gold))


def test_a_trained_model_is_taken_in_whole_and_counts_once_across_specs(project):
    project.write(
        "base.lbj", model("DATA with StructuredPerceptron()", "@Chain(s); " + SOFT, "Tag normalizedby Scale(3)")
    )
    spec = project.build(
        """
        from base_lbj import DATA, M, Sentence, Tag, Transition
        inference Same head Sentence s { subjectto { out Tag(s[-1]); @M(s); @M(s); } }
        inference More head Sentence s {
            subjectto { @M(s); forall (t in s.tokens[1:]) @Transition(t); }
            learn from DATA with StructuredPerceptron(5) end
        }
        """
    )
    for head in spec.DATA[:10]:
        inner, p = spec.M.solve(head), spec.More.problem(head)
        assert spec.Same.solve(head).objective == pytest.approx(inner.objective)
        assert p.features(inner)["(fixed)"] == pytest.approx(inner.objective)
        assert spec.More.weights @ p.features(inner) == pytest.approx(p.score(inner))
    assert {key[0] for key in spec.More.weights} == {"Transition"}


def test_tuning_covers_the_learner_the_rounds_and_a_penalty(project):
    grid = "{{1, 3}} rounds with {{HiddenMarkov(), StructuredPerceptron()}} testingMetric SpanF1()"
    body = '@Chain(s); penalty {{-50, 0}} : forall (t in s.tokens) Tag(t) !: "I";'
    project.write("spec.lbj", model(f'DATA {grid} cval 2 "sequential"', body))
    report, models = project.report(), project.models()
    ranking = {each["recipe"]: each["folds"] for each in report["tuning"]["M"]["ranking"]}
    assert len(ranking) == 6 and next(iter(ranking)).endswith("M#1 = 0")
    assert project.report("--force", "-j2")["tuning"] == report["tuning"] and project.models() == models
    project.build(
        model("DATA[30:] 3 rounds with StructuredPerceptron() testingMetric SpanF1()", more="testFrom DATA[:30]")
    )
    assert ranking["StructuredPerceptron(), 3 rounds, M#1 = 0"][0] == project.metrics["M(Tag)"]["span_f1"]


def test_a_penalty_is_tuned_without_joint_training(project):
    spec = project.build(model("DATA tuneOn DEV", 'penalty {{9, 0}} : forall (t in s.tokens) Tag(t) :: "I";', tag=OWN))
    assert [each.weight for each in spec.M.problem(spec.DEV[0]).constraints][:1] == [0]


def test_only_what_an_edit_reaches_is_trained_again(project):
    text = model("DATA with StructuredPerceptron()", more="testFrom DEV", tag=OWN) + EDGES
    project.build(text)

    def ran_after(old, new):
        nonlocal text
        project.write("spec.lbj", text := text.replace(old, new))
        ran, models = (
            [f"{each['name']} {each['stage']}" for each in project.report()["steps"] if each["ran"]],
            project.models(),
        )
        project.report("--force")
        assert project.models() == models
        return [each for each in ran if not each.endswith("test")]

    assert ran_after("Perceptron()", "Perceptron(margin=1)") == ["M train"]
    assert ran_after("for t in s]", "for t in s] 3 rounds") == ["Tag train"]
    assert ran_after("t.index / 2", "t.index / 3") == []
    assert ran_after("@Transition(t)", "@Edge(t)") == ["M extract", "M train"]
    assert ran_after("t.index / 3", "t.index / 4") == ["M extract", "M train"]
    assert ran_after("margin=1", "start='trained'") == ["M extract", "M train"]
    assert ran_after("3 rounds", "4 rounds") == ["Tag train", "M extract", "M train"]


def test_a_users_solver_is_checked(project):
    solver = "python { def lowest(p): return {v: LABEL[0] for v in p.variables[LABEL[1]:]} }\nparam LABEL = ['B', 0]\n"
    spec = project.build(
        model("DATA with StructuredPerceptron()", "@Chain(s); Tag(s[0]) !: 'I';", "with lowest") + solver
    )
    solution = spec.M.solve(spec.DATA[1])
    assert {label for _, label in solution.items()} == {"B"} and not solution.optimal
    for spec.LABEL, message in ((["I", 0], "breaks spec.lbj"), (["B", 1], "no value"), (["Z", 0], "cannot be 'Z'")):
        with pytest.raises(lbj.LbjError, match=message):
            spec.M.solve(spec.DATA[1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (model("DATA with StructuredPerceptron()", more="normalizedby Softmax()"), "only normalizer can be Scale"),
        (model("DATA with MulticlassPerceptron()"), "takes CRF(), StructuredPerceptron()"),
        (model("", more="with HiddenMarkov()"), "goes inside `learn"),
        (model("[] with HiddenMarkov()"), "no heads"),
        (model("[sentence('a/?')] with HiddenMarkov()"), "None for every object"),
        (model("[sentence('a/Z')] with HiddenMarkov()", tag=DECLARED), "'Z' is not among the declared values"),
        (model("DATA with StructuredPerceptron(3e37)"), "diverged"),
        (model("DATA with HiddenMarkov()", "@Chain(s); Tag(s[0]) :: Tag(s[-1]);", "with Viterbi()"), "closes a loop"),
        (model("", "Tag(s[0]) :: 'B' => @Chain(s);"), "which invokes a factor"),
        (model("", "forall (t in s.tokens) penalty {{t.index, 2}} : Tag(t) :: 'B';"), "cannot use `t`"),
        (MOOD + "factor F(tuple x) <- Mood(x), Label(x)", "Label has no scores for labels"),
    ],
    ids=lambda value: value[-30:],
)
def test_mistakes_are_named(project, text, message):
    assert message in project.fail(text)


def test_a_snapshot_of_smoothed_weights_is_whole(project):
    spec = project.build(model("DATA with HiddenMarkov()"))
    problem, snapshot = spec.M.problem(spec.DEV[0]), copy.deepcopy(spec.M.weights)
    score = problem.score(problem.gold)
    assert snapshot @ problem.features(problem.gold) == pytest.approx(score, abs=1e-4)
    spec.M.weights = snapshot * 0
    assert problem.score(problem.gold) == pytest.approx(0, abs=1e-4)
    spec.M.weights = snapshot
    assert problem.score(problem.gold) == pytest.approx(score, abs=1e-4)


def test_training_again_keeps_tuned_penalties(project):
    spec = project.build(model("DATA with LocalPerceptron() cval 2", "@Chain(s); penalty {{5, 7}} : Tag(s[0]) :: 'I';"))
    before = [each.weight for each in spec.M.problem(spec.DEV[0]).constraints]
    spec.M.train(spec.DEV)
    assert [each.weight for each in spec.M.problem(spec.DEV[0]).constraints] == before != [0]


def test_counts_that_would_replace_a_model_are_refused(project):
    spec = project.build(model("DATA with HiddenMarkov()"))
    with pytest.raises(lbj.TrainingError, match="would drop what M has learned"):
        spec.M.train(spec.DEV)


def test_a_loaded_penalty_follows_its_statement(project):
    first, second = "penalty learn : Tag(s[0]) :: 'B'; ", "penalty learn : Tag(s[0]) :: 'O'; "
    spec = project.build(model("", "@Chain(s); " + first + second, tag=DECLARED))
    spec.M.weights["M#1"], spec.M.weights[spec.Start, "B"] = 9, 1
    spec.M.save("m.lbm")
    project.write("other.lbj", model("", "@Chain(s); " + second + first, tag=DECLARED))
    project.report(name="other.lbj")
    other = project.load("other_lbj").M
    other.load("m.lbm")
    assert (other.weights["M#1"], other.weights["M#2"]) == (0, 9)
    for changed, message in [("@Chain(s); " + second, "a weight for `M: penalty learn"), (first + second, "for Start")]:
        with pytest.raises(lbj.ModelError, match=message):
            project.build(model("", changed, tag=DECLARED)).M.load("m.lbm")


def test_gold_that_is_not_allowed_does_not_push_the_weights_up(project):
    tag = DECLARED.replace("end", "allowed (['O'] if t.form == 'b' else None) end")
    spec = project.build(model("DATA 30 rounds with StructuredPerceptron()", tag=tag))
    assert spec.M.weights[spec.Tag, "B", "Word=b"] == 0 < spec.M.weights[spec.Tag, "I", "Word=i"]


def test_misuse_of_weights_and_assignments_is_refused(project):
    generic = DECLARED + "\n    factor Same(Classifier C, Token t) <- C(t), C(t.sentence[0])"
    spec = project.build(model("", "forall (t in s.tokens[1:]) @Same(Tag, t);", tag=generic))
    problem, other = (spec.M.problem(spec.sentence("b/B i/I")) for _ in range(2))
    for misuse, message in [
        (lambda: spec.M.weights[spec.Same, ("B", "I")], r'as in "Same\(Tag, Tag\)"'),
        (lambda: setattr(spec.M.weights, "default", -1e9), "precision"),
        (lambda: problem.score(["B"]), "An assignment is"),
        (lambda: problem.score(other.gold), "none of the variables"),
        (lambda: spec.M.train(spec.DATA), "nothing to train"),
    ]:
        with pytest.raises(lbj.LbjError, match=message):
            misuse()
