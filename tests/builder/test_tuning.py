"""Pruning, cross-validation and tuning. The oracle for a fold is a plain build on that fold's examples."""

import statistics

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from support import NOISY

import lbj
from lbj import _grids as recipes
from lbj._training.folds import Validation


def spec_with(clauses, source="DATA"):
    return NOISY + f"discrete M(tuple x) <- learn Label using Words from {source} {clauses} end\n"


def tuned(project, clauses, *options, source="DATA"):
    project.write("spec.lbj", spec_with(clauses, source))
    return project.report(*options)


def ranking(report):
    return {entry["recipe"]: entry for entry in report["tuning"]["M"]["ranking"]}


def ran(report):
    return [step["stage"] for step in report["steps"] if step["ran"]]


@pytest.mark.parametrize(
    ("clause", "kept"),
    [
        ('"global" "count" 2', "abc"),
        ('"global" "count" (1 + 2)', "a"),
        ('"global" "percent" .5', "abc"),
        ('"global" "percent" 0.6', "a"),
        ('"perClass" "count" 2', "ac"),
        ('"perClass" "percent" 1', "abe"),
    ],
)
def test_pruning_keeps_the_frequent_features(project, clause, kept):
    source = '[("a b", 0), ("a c d d d", 0), ("a c", 0), ("a b e", 1)]'
    spec = project.build(spec_with(f"prune {clause}", source))
    assert sorted(spec.M.lexicon) == [f"Words:{word}" for word in kept]


def test_per_class_pruning_drops_a_feature_only_where_it_is_rare(project):
    source = '[("a b", 0), ("a b", 0), ("b c", 1), ("c", 1)]'
    spec = project.build(spec_with('prune "perClass" "count" 2 with NaiveBayes()', source))
    assert spec.M.weights[1, "Words:b"] == spec.M.weights[1, "Words:a"] < spec.M.weights[1, "Words:c"]


def test_changing_the_pruning_extracts_nothing_and_equals_a_clean_build(project):
    tuned(project, 'prune "global" "count" 2')
    assert ran(tuned(project, 'prune "global" "count" 4')) == ["prune", "train"]
    models = project.models()
    project.report("--force")
    assert project.models() == models


@pytest.mark.parametrize(
    "learner", ["MulticlassPerceptron()", "NaiveBayes()", "MuxLearner()", "SupportVectorMachine()"]
)
@pytest.mark.parametrize("allowed", ["", "allowed None"], ids=["from rows", "by calls"])
def test_each_fold_scores_as_a_build_on_its_examples_alone(project, learner, allowed):
    clauses = f'3 rounds prune "global" "count" 4 with {learner} {allowed}'
    (entry,) = ranking(tuned(project, f'{clauses} cval 3 "kth"')).values()
    for fold, score in enumerate(entry["folds"]):
        source = f"[x for n, x in enumerate(DATA) if n % 3 != {fold}]"
        alone = tuned(project, f"{clauses} testFrom DATA[{fold}::3]", source=source)
        assert score == alone["metrics"]["M"]["accuracy"]


@pytest.mark.parametrize("allowed", ["", "allowed None"], ids=["from rows", "by calls"])
def test_round_counts_that_share_a_run_score_as_they_would_alone(project, allowed):
    metric = f'testingMetric F1("macro") {allowed}'
    report = tuned(project, f"{{{{1, 2, 7}}}} rounds tuneOn DEV {metric}")
    for rounds in (1, 2, 7):
        alone = tuned(project, f"{rounds} rounds testFrom DEV {metric}")["metrics"]["M"]["macro_f1"]
        assert ranking(report)[f"MulticlassPerceptron(), {rounds} round{'s' * (rounds > 1)}"]["score"] == pytest.approx(
            alone
        )


def test_the_best_point_is_retrained_on_all_the_examples(project):
    grid = "with {{ NaiveBayes({{.1, 900}}), MulticlassPerceptron(margin={{0 -> 4 : 2}}), AdaGrad() }}"
    report = tuned(project, f'{{{{1, 3}}}} rounds {grid} prune "global" "count" {{{{1, 30}}}} cval 4')
    entries, models = report["tuning"]["M"]["ranking"], project.models()
    assert len(entries) == 2 * (2 + 2 * 4)
    assert [each["score"] for each in entries] == sorted((each["score"] for each in entries), reverse=True)
    assert report["metrics"]["M"]["cval_accuracy"] == entries[0]["score"]
    learner, _, rest = entries[0]["recipe"].partition("), ")
    assert ran(tuned(project, f"{rest.replace(',', '')} with {learner})")) == []
    assert project.models() == models


def test_a_larger_grid_runs_only_its_new_points(project):
    def build(margins, more=""):
        project.write(
            "spec.lbj", spec_with(f"{{{{2, 4}}}} rounds with MulticlassPerceptron(.1, {margins}) cval 3 {more}")
        )
        return project.lbjc("build", "spec.lbj").out

    assert "4 points, 6 runs" in build("{{0, 1}}")
    larger = build("{{0, 5, 1}}")
    assert "6 points, 3 runs, 4 known from before" in larger and "extract M: up to date" in larger
    assert "tune    M: up to date" in build("{{0, 5, 1}}", "alpha 0.2")
    reused = project.report()["tuning"]
    assert project.report("--force")["tuning"] == reused
    assert "6 points, 9 runs (" in build("{{0, 5, 1}}", 'testingMetric F1("macro")')


def test_finished_points_are_dropped_when_a_file_that_they_read_changes(project):
    def build(rounds):
        return ranking(tuned(project, f"{rounds} rounds tuneOn [('0-0 0-1', int(open('dev').read()))]"))

    project.write("dev", "0")
    build("{{2, 3}}")
    assert [entry["score"] for entry in build("{{2}}").values()] == [1]
    project.write("dev", "1")
    assert [entry["score"] for entry in build("{{2}}").values()] == [0]


def test_an_error_is_minimised_and_a_tuned_parameter_outlives_forget(project):
    spec = project.build(
        """
        real Twice(int n) <- learn { return 2 * n } using { return n }
            from range(30) with RidgeRegression { alpha = {{500, 0, 9}}} cval 3 end
        """
    )
    spec.Twice.forget()
    spec.Twice.train(range(5))
    assert spec.Twice.learner.alpha == 0 and project.metrics["Twice"]["cval_rmse"] < 1e-4


def test_a_tuned_learner_of_the_users_is_made_again_from_its_point(project):
    spec = project.build(
        """
        import lbj
        param GUESSES = ["a", "b", "c"]
        python {
            class Always(lbj.Learner):
                def __init__(self, label): self.label = label
                def learn(self, features, label): pass
                def scores(self, features): return {self.label: 1}
                def state(self): return None
                def restore(self, state): pass
        }
        discrete M(str x) <- learn { return x } using { sense x } from list("abbbc")
            with Always({{*GUESSES}}) cval 5 end
        """
    )
    assert spec.M("a") == "b"


@pytest.mark.parametrize("caching", ["cached", "cachedin t.guess"])
@pytest.mark.parametrize("scoring", ["cval 4", "tuneOn DATA"])
def test_held_out_examples_never_see_gold_values(project, caching, scoring):
    """Each sentence repeats one random tag. Only the gold tag before a token could tell which."""
    project.build(
        f"""
        import random
        from lbj.data import Sentence, Token, tokens
        python {{
            chance = random.Random(0)
            DATA = list(tokens(Sentence("form tag", [("w", chance.choice("AB"))] * 10) for _ in range(60)))
        }}
        discrete Before(Token t) cached <- {{
            return t.previous and (t.previous.tag if is_training() else M(t.previous))
        }}
        discrete M(Token t) {caching} <- learn {{ return t.tag }} using Before from DATA {scoring} end
        """
    )
    assert max(project.metrics["M"].values()) < 0.7


def test_a_sentence_stays_in_one_fold(project):
    project.build(
        """
        from lbj.data import Sentence, Token, tokens
        python {
            DATA = list(tokens(Sentence("form tag", [(n, "B-X"), (n, "I-X"), (n, "O")]) for n in range(11)))
            def whole(gold, predicted, objects): return all(set(t.sentence) <= set(objects) for t in objects)
        }
        discrete M(Token t) <- learn { return t.tag } using { return t.index } from DATA cval 4 testingMetric whole end
        discrete N(Token t) <- learn { return t.tag } using { return t.index } from DATA cval 4 testingMetric SpanF1 end
        """
    )
    assert project.metrics == {"M": {"cval_whole": 1}, "N": {"cval_span_f1": 1}}


def test_manual_folds_are_marked_by_the_reader(project):
    project.write(
        "spec.lbj",
        NOISY + "import lbj\npython { MARKED = [lbj.FOLD, *DATA[:10], lbj.FOLD, ('x', None), *DATA[10:], lbj.FOLD] }\n"
        'discrete M(tuple x) <- learn Label using Words from MARKED cval 2 "manual" testFrom MARKED\n'
        "testingMetric (lambda gold, predicted, objects: len(objects)) end",
    )
    report = project.report()
    assert report["tuning"]["M"]["ranking"][0]["folds"] == [10, 140] and report["metrics"]["M"]["score"] == 150


@given(st.integers(2, 9), st.integers(9, 60))
def test_the_splits(folds, count):
    sequential, kth, shuffled = (Validation(folds, each).assign(count, []) for each in ("sequential", "kth", "random"))
    assert kth.tolist() == [n % folds for n in range(count)]
    assert sequential.tolist() == sorted(sequential) == sorted(shuffled) != shuffled.tolist()
    assert np.ptp(np.bincount(sequential, minlength=folds)) <= 1


@given(st.lists(st.floats(0, 1), min_size=2, max_size=40), st.sampled_from([0.001, 0.05, 0.5]))
def test_the_interval_is_students(scores, alpha):
    expected = scipy.stats.t.ppf(1 - alpha / 2, len(scores) - 1) * statistics.stdev(scores) / len(scores) ** 0.5
    assert Validation(2, alpha=alpha).half_width(scores) == pytest.approx(expected)


def test_a_range_includes_its_end():
    def steps(*ends):
        return [value for _, value in recipes.grid(lambda: recipes.one_in("set", *ends))]

    assert steps(0.1, 0.5, 0.1) == [0.1, 0.2, 0.3, 0.4, 0.5]
    assert repr([steps(5, 0, -2), steps(1, 2), steps(1, 2, 0.75)]) == "[[5, 3, 1], [1, 2], [1.0, 1.75]]"


def test_a_dry_run_names_every_stale_step(project):
    report = tuned(project, '{{1, 2}} rounds cval 2 prune "global" "count" 2 testFrom DEV', "--dry-run")
    assert [step["stage"] for step in report["steps"] if step["stale"]] == ["extract", "tune", "prune", "train", "test"]


def test_a_reader_that_shuffles_cannot_leak_training_examples_into_a_fold(project):
    assert "seed any shuffling" in project.fail(spec_with("cval 3 allowed None", "random.sample(DATA, 150)"))


def test_an_ignored_label_that_does_not_exist_draws_a_warning(project):
    project.write("spec.lbj", spec_with('cval 2 testingMetric F1(ignore={0, "None"})'))
    assert "M never produces 'None'" in project.lbjc("build", "spec.lbj").err


def test_a_tuned_normalizer_shares_its_run_and_is_kept_for_predictions_and_inference(project):
    spec = project.build(
        NOISY
        + """
    discrete Zero(tuple x) <- learn { return x[1] == 0 } using Words from DATA
        normalizedby Shift([0, {{-100, 0, 100}}]) tuneOn DEV testingMetric F1(ignore=False, beta=100)
    end
    inference Free head tuple x { subjectto { out Zero(x); } }
    """,
        "--force",
    )
    assert "3 points, 1 run " in project.lbjc("build", "spec.lbj", "--force").out
    assert set(spec.Zero.batch(spec.DEV)) == {True}
    assert {spec.Free.solve(x)[spec.Zero, x] for x in spec.DEV} == {True}
    assert all(90 < spec.Zero.scores(x)[True] < 110 for x in spec.DEV)


def test_shift_needs_an_amount_for_each_label():
    assert lbj.Shift([1, 2], lbj.Scale(10))([1, 1]).tolist() == [11, 12]
    with pytest.raises(lbj.LbjError, match="2 amounts, for 3 labels"):
        lbj.Shift([1, 2])([0, 0, 0])
