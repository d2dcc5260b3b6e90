"""Spellings and promises of the language that users write against."""

import math

import pytest
from support import MOOD, TEXTS

import lbj

# An object is its own table of scores.
SCORED = """
    discrete{"a", "b", "c"} Tag(dict x) <- scores { return x }
    discrete{false, true} On(float gain) <- scores { return {False: 0.0, True: gain} }
    factor Pair(dict x, dict y) <- Tag(x), Tag(y)
"""

CHUNKS = """
    from lbj.data import Sentence, Token, read_columns, tokens
    python { read_sentences = lambda path: read_columns(path, "form chunk") }
    param TRAIN = Path("chunks.txt")
    param TEST = TRAIN
    discrete Tag(Token t) <- learn { return t.chunk } using { return t.form } end
    factor Transition(Token t) <- Tag(t.previous), Tag(t)
    constraint WellFormed(Sentence s) {
        for t in s.tokens:
            t.previous is not None /\\ Tag(t) :: "I" => Tag(t.previous) !: "O";
    }
    inference Chunking head Sentence s {
        Token t { return t.sentence }
        subjectto {
            @WellFormed(s);
            forall (t in s.tokens) out Tag(t);
            forall (t in s.tokens[1:]) @Transition(t);
        }
        learn from read_sentences(TRAIN) 10 rounds with StructuredPerceptron() end
        testFrom read_sentences(TEST)
    }

    discrete Chunk(Token t) <- Chunking(Tag)
"""


def inference(body, clauses=""):
    return SCORED + f"    inference M head list s {{ {clauses} subjectto {{ {body} }} }}\n"


def messages(project, command, spec):
    project.write("spec.lbj", spec)
    result = project.lbjc(command, "spec.lbj")
    return result.status, result.err


def test_a_classifier_trained_on_a_table_takes_a_plain_dict(project):
    for part in ("train", "test"):
        project.write(f"data/{part}.csv", "text,category\nI lost my card,lost\nSend some money,transfer\n")
    project.write(
        "intents.lbj",
        """
        from lbj.data import Row, read_csv

        param TRAIN = Path("data/train.csv")
        param TEST = Path("data/test.csv")

        discrete% Words(Row r) <- {
            for word in r["text"].lower().split():
                sense word
        }
        discrete Label(Row r) <- { return r["category"] }

        /** What the customer wants. */
        discrete Intent(Row r) <-
        learn Label
            using Words
            from read_csv(TRAIN) 10 rounds
            testFrom read_csv(TEST)
        end
        """,
    )
    assert project.report(name="intents.lbj")["metrics"]["Intent"]["accuracy"] == 1
    intent = project.load("intents_lbj").Intent
    assert (intent({"text": "my card is lost"}), intent.__doc__) == ("lost", "What the customer wants.")


def test_a_chain_model_is_trained_and_tested_by_its_inference_alone(project):
    project.write("chunks.txt", "the B\ndog I\nran O\n\ncats B\nran O\n\n" * 5)
    spec = project.build(CHUNKS)
    assert project.metrics["Chunking(Tag)"]["accuracy"] == 1
    assert spec.Chunk.batch(spec.Sentence.of(["the", "dog"])) == ["B", "I"]


def test_every_learner_normalizer_solver_and_metric_is_in_scope(project):
    def is_error(value):
        return isinstance(value, type) and issubclass(value, Exception)

    others = {"FOLD", "Feature", "Features", "LabelScore", "Learner", "Report", "Solution", "Vector"}
    others |= {"JointLearner", "clear_caches", "data", "load", "text"}
    names = [name for name in lbj.__all__ if name not in others and not is_error(getattr(lbj, name))]
    spec = project.build(f"python {{ FOUND = [true, false, {', '.join(names)}] }}")
    assert [True, False, *(getattr(lbj, name) for name in names)] == spec.FOUND


def test_an_arguments_type_is_not_checked_at_run_time(project):
    assert project.build("discrete Size(dict[str, int] x) <- { return len(x) }").Size("abc") == 3


def test_a_clause_takes_calls_attributes_subscripts_literals_and_brackets(project):
    spec = project.build(
        TEXTS
        + """
    python {
        class Corpus:
            parts = {"train": DATA}
        ROUNDS = [3]
    }
    discrete A(tuple x) <- learn Label using Words from DATA 3 rounds end
    discrete B(tuple x) <- learn Label using Words from new Corpus().parts["train"] ROUNDS[0] rounds depends -1.5 end
    discrete C(tuple x) <- learn Label using Words depends "v2" from (DATA[:2] + DATA[2:]) (1 + 2) rounds end
    """
    )
    assert spec.A.scores(("good",)) == spec.B.scores(("good",)) == spec.C.scores(("good",))


def test_the_clauses_of_learn_come_in_any_order(project):
    clauses = ["from DATA 2 rounds", "with NaiveBayes()", "testFrom DATA", 'prune "global" "count" 2', "cval 2"]
    clauses += ["alpha .1", "testingMetric Accuracy()", "normalizedby Softmax()", "allowed None", "depends 1"]
    spec = project.build(
        TEXTS
        + f"    discrete A(tuple x) <- learn Label using Words {' '.join(clauses)} end\n"
        + f"    discrete B(tuple x) <- learn Label using Words {' '.join(reversed(clauses))} end\n"
    )
    assert spec.A.scores(("good",)) == spec.B.scores(("good",)) and project.metrics["A"] == project.metrics["B"]


def test_the_default_learners_are_an_averaged_perceptron_and_ridge(project):
    spec = project.build(MOOD + "    real Twice(int n) <- learn { return 2 * n } using { return n } from range(9) end")
    assert spec.Mood.learner == lbj.MulticlassPerceptron(average=True)
    assert spec.Twice.learner == lbj.RidgeRegression() and type(spec.Twice(4)) is float


def test_a_learner_without_data_is_trained_by_the_application(project):
    spec = project.build(TEXTS + "    discrete Mood(tuple x) <- learn Label using Words end")
    with pytest.raises(lbj.NotTrained):
        spec.Mood(("good",))
    spec.Mood.train(spec.DATA)
    assert spec.Mood.test(spec.DATA).accuracy == 1


def test_test_data_never_decides_the_tuning(project):
    def tuned(test):
        clauses = f"from DATA {{{{1, 5}}}} rounds tuneOn DATA testFrom {test}"
        project.write("spec.lbj", TEXTS + f"    discrete M(tuple x) <- learn Label using Words {clauses} end")
        report = project.report("--force")
        return report["metrics"]["M"]["accuracy"], report["tuning"], project.models()

    right, wrong = tuned("DATA"), tuned('[("good", "down")]')
    assert (right[0], wrong[0]) == (1, 0) and right[1:] == wrong[1:]


def test_the_default_split_is_the_seeded_random_one(project):
    def folds(split):
        metric = "testingMetric (lambda gold, predicted, objects: sum(objects))"
        learn = f"learn {{ return n % 2 }} using {{ sense n }} from range(30) cval 3 {split} {metric} end"
        project.write("spec.lbj", f"discrete M(int n) <- {learn}")
        return project.report("--force")["tuning"]["M"]["ranking"][0]["folds"]

    assert folds("") == folds('"random"') != folds('"sequential"') == [45, 145, 245]


@pytest.mark.parametrize(
    ("clause", "advice"),
    [("evaluate x", "allowed"), ("progressOutput 100", "remove it"), ('encoding "UTF-8"', "`encoding=`")],
)
def test_a_clause_of_lbjava_gets_advice(project, clause, advice):
    status, shown = messages(project, "check", TEXTS + f"discrete M(tuple x) <- learn Label using Words {clause} end")
    assert status == 1 and shown.count("error:") == 1 and advice in shown.partition("hint:")[2].lower()


def test_a_label_that_scores_leave_out_is_impossible(project):
    spec = project.build(inference('Tag(s[0]) !: "a";'))
    assert spec.M.solve([{"a": 9, "c": -9}]).objective == -9
    with pytest.raises(lbj.Infeasible):
        spec.M.solve([{"a": 9}])


def test_a_multi_label_prediction_is_a_frozenset_of_scores_above_zero(project):
    topics = project.build("discrete% Topics(dict x) <- scores { return x }").Topics
    found = topics({"a": 0.1, "b": 0.0, "c": -1.0})
    assert (found, type(found)) == ({"a"}, frozenset)


def test_a_frozen_dataclass_built_on_the_fly_is_one_variable(project):
    project.write(
        "spec.lbj",
        """
        from dataclasses import dataclass
        python {
            @dataclass(frozen=True)
            class Box:
                number: int
        }
        discrete{false, true} Big(Box b) <- scores { return {False: 0.0, True: 1.0} }
        inference M head int n { subjectto { out Big(Box(n)); !Big(Box(n)); } }
        """,
    )
    assert project.lbjc("build", "spec.lbj").err == ""
    assert [value for _, value in project.load().M.solve(1).items()] == [False]


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("!false /\\ false", False),
        ("!1 :: 2", True),
        ("true \\/ true /\\ false", True),
        ("true \\/ true => false", False),
        ("false => true <=> false", False),
        ("false <=> false => true", False),
        ("forall (x in []) true /\\ false", True),
        ("forall (x in []) true <=> false", True),
        ("(forall (x in []) true) /\\ false", False),
        ("false /\\ exists (x in [1]) false \\/ true", False),
        ('"b" :: ("a", "b") /\\ "c" !: ("a", "b")', True),
        ('"=> \\\\/ ;" !: "::" /\\ max(s[::2]) :: {1: 2}[1]', True),
    ],
)
def test_operators_bind_in_their_order(project, formula, holds):
    assert project.build(f"constraint C(list s) {{ {formula}; }}").C([1, 9, 2]) is holds


def test_a_variable_stays_though_its_formula_folds_away(project):
    spec = project.build(inference("On(s[0]) \\/ true;"))
    solution = spec.M.solve([2.0])
    assert (list(solution.items()), solution.objective) == ([((spec.On, 2.0), True)], 2)


def test_a_call_of_a_hand_written_classifier_is_a_constant(project):
    spec = project.build(inference("On(s[0]) :: Even(s);") + "    discrete Even(list s) <- { return len(s) % 2 == 0 }")
    assert list(spec.M.solve([2.0]).items()) == [((spec.On, 2.0), False)]


def test_a_penalty_splits_at_its_first_top_level_colon(project):
    spec = project.build(inference("penalty {0: sum(s[1:])}[0] : On(s[0]) :: false;"))
    assert spec.M.solve([2.0, 0.25, 0.5]).objective == 1.25


@pytest.mark.parametrize("quantifier", ["exists", "atleast 1 of", "atmost 1 of", "exactly 1 of"])
@pytest.mark.parametrize("arrow", ["=>", "<=>"])
def test_an_arrow_under_a_count_draws_a_warning_until_it_is_bracketed(project, quantifier, arrow):
    body = f"On(x) {arrow} On(s[0])"
    status, shown = messages(project, "check", inference(f"{quantifier} (x in s) {body};"))
    assert status == 0 and "runs on past" in shown
    assert messages(project, "check", inference(f"{quantifier} (x in s) ({body});")) == (0, "")


@pytest.mark.parametrize("statement", ["penalty 1 : On(s[0]);", "out On(s[0]);", "@Pair(s[0], s[1]);", "@Other(s);"])
@pytest.mark.parametrize("place", ["!@Part(s);", "On(1.0) \\/ @Part(s);", "exists (x in s) @Part(s);"])
def test_only_hard_statements_stand_inside_a_connective(project, statement, place):
    parts = f"    constraint Part(list s) {{ {statement} }}\n"
    parts += "    inference Other head list s { subjectto { On(s[0]); } }"
    assert messages(project, "check", inference("On(1.0) /\\ @Part(s);") + parts) == (0, "")
    status, shown = messages(project, "check", inference(place) + parts)
    assert status == 1 and "cannot stand inside this connective" in shown


def test_a_factor_of_several_parameters_takes_its_features_from_the_last(project):
    spec = project.build(
        inference("@Agree(On, s[0], s[1]);")
        + """
    discrete Sign(float gain) <- { return "minus" if gain < 0 else "plus" }
    factor Agree(Classifier C, float first, float last) <- C(first), C(last) using Sign
    """
    )
    p = spec.M.problem([1.0, -1.0])
    features = {key[2] for key in p.features(p.solve()) if key[0] == "Agree(On, On)"}
    assert features == {"(bias)", "Sign=minus"}


def test_a_normalizer_of_an_inference_wraps_another_and_overrides_a_classifiers_own(project):
    spec = project.build(
        TEXTS
        + """
    discrete Raw(tuple x) <- learn Label using Words from DATA end
    discrete Own(tuple x) <- learn Label using Words from DATA normalizedby Sigmoid() end
    inference M head tuple x { subjectto { Own(x) :: "up"; } Own normalizedby Scale(10, Softmax()) }
    """
    )
    odds = {label: math.exp(score) for label, score in spec.Raw.scores(("good",)).items()}
    assert spec.M.solve(("good",)).objective == pytest.approx(10 * odds["up"] / sum(odds.values()))


def test_the_clauses_of_an_inference_come_in_any_order_and_the_type_picks_the_finder(project):
    spec = project.build(
        """
        discrete{false, true} Number(int n) <- scores { return {False: 0.0, True: n} }
        discrete{false, true} Text(str text) <- scores { return {False: 0.0, True: 1.5} }
        inference M head tuple pair {
            with ILPInference(time_limit=60)
            str text { return int(text), text }
            subjectto { Number(pair[0]) !: Text(pair[1]); }
            normalizedby Scale(2)
            int n { return n, str(n) }
        }
        discrete A(int n) <- M(Number)
        discrete B(str text) <- M(Text)
        """
    )
    assert (spec.A.batch([1, 2]), spec.B.batch("12")) == ([False, True], [True, False])


@pytest.mark.parametrize(("solver", "objective"), [("Greedy()", 1), ("BeamSearch(1)", 1), ("BeamSearch(2)", 5)])
def test_a_search_takes_variables_in_order_of_first_mention(project, solver, objective):
    spec = project.build(inference("!(On(s[0]) /\\ On(s[1]));", f"with {solver}"))
    assert (spec.M.solve([1.0, 5.0]).objective, spec.M.solve([5.0, 1.0]).objective) == (objective, 5)


def test_the_left_operand_is_mentioned_first(project):
    spec = project.build(
        """
        discrete{false, true} On(float gain) <- scores { return {False: 0.0, True: gain} }
        inference Either head list gains { with Greedy() subjectto { On(gains[0]) !: On(gains[1]); } }
        """
    )
    assert [(item, value) for (_, item), value in spec.Either.solve([1.0, 5.0]).items()] == [(1, True), (5, False)]
