"""Learning curves, against builds of the same spec."""

import contextlib
from pathlib import Path

import pytest
from support import NOISY

from lbjc.cli.terminal import Terminal
from lbjc.inspection.built import opened
from lbjc.report.curves import rounds_scored
from lbjc.report.page import write_report

CHAIN = (
    NOISY
    + """
    param ROUNDS = 4
    python {
        def heads(data):
            return [data[start : start + 3] for start in range(0, len(data), 3)]
        HEADS = heads(DEV)
    }
    discrete Tag(tuple x) <- learn Label using Words end
    factor Pair(tuple a, tuple b) <- Tag(a), Tag(b)
    inference Chain head list h {
        tuple x { return next(head for head in HEADS if x in head) }
        subjectto { @Pair(h[0], h[1]); @Pair(h[1], h[2]); }
        learn from heads(DATA) ROUNDS rounds with StructuredPerceptron(margin=1) end
        testFrom HEADS
    }
"""
)


def mood(clauses, features="Words"):
    return NOISY + f"    discrete Mood(tuple x) <- learn Label using {features} from {clauses} end\n"


def near(number):
    return pytest.approx(number, abs=5.1e-5)


def test_each_point_by_rounds_is_what_a_build_with_those_rounds_scores(project, page_of):
    project.build("    param ROUNDS = 3" + mood("DATA ROUNDS rounds testFrom DEV"))
    section = page_of()["Mood"]
    by_rounds, by_size = (chart["Mood"] for chart in section.curves())
    built = {rounds: project.report("-D", f"ROUNDS={rounds}")["metrics"]["Mood"]["accuracy"] for rounds in (1, 2, 3)}
    assert len(set(built.values())) > 1
    assert by_rounds == near(built)
    assert by_size[150] == near(built[3])
    assert "scored on its testFrom data" in section.text


def test_a_share_is_a_sample_of_the_training_data_and_its_model_is_scored_on_all_the_test_data(project, page_of):
    # It knows just the numbers that it was trained on, so its accuracy is the share that it saw.
    project.build("""
        discrete Itself(int n) <- { return n }
        discrete Known(int n) <- learn Itself using Itself from range(40) with NaiveBayes() testFrom range(40) end
    """)
    section = page_of()["Known"]
    assert section.curves() == [{"Known": {size: size / 40 for size in (2, 4, 10, 20, 40)}}]
    assert "no curve by rounds, since NaiveBayes takes all the examples at once" in section.text


def test_the_tuned_settings_are_scored_on_the_development_set(project, page_of):
    clauses = """DATA {{1, 5}} rounds with {{ NaiveBayes(smoothing=500), MulticlassPerceptron(margin={{0, 3}}) }}
        prune "global" "count" {{30, 2}} normalizedby Shift([0, {{9, 0}}, 0])
        tuneOn DEV testFrom DATA testingMetric F1("macro")"""
    project.write("spec.lbj", mood(clauses))
    best = project.report()["tuning"]["Mood"]["ranking"][0]
    curves = page_of()["Mood"].first(".curves")
    assert '"count" 2' in best["recipe"]
    assert f"with {best['recipe']}, and scored on its tuneOn data" in curves.text
    assert curves.curves()[-1]["Mood"][150] == near(best["score"])
    assert "last point" not in curves.text


def test_features_that_read_the_classifier_itself_get_each_points_own_model(project, page_of):
    echo = """
    param ROUNDS = 3
    discrete Echo(tuple x) <- { return None if len(x) > 2 else x[1] if x in DATA else Mood((*x, "again")) }
    """
    project.build(mood("DATA ROUNDS rounds testFrom DEV", "Words, Echo") + echo)
    by_rounds = page_of()["Mood"].curves()[0]["Mood"]
    for rounds in (1, 3):
        assert by_rounds[rounds] == near(project.report("-D", f"ROUNDS={rounds}")["metrics"]["Mood"]["accuracy"])


def test_a_classifier_that_only_an_inference_tests_gets_everything(project, page_of):
    project.build(
        mood("DATA") + "    inference Rule head tuple x { subjectto { Mood(x) !: 0; } testFrom DEV }",
    )
    section, alone = page_of()["Mood"], project.metrics["Rule(Mood)"]["local_accuracy"]
    assert "scored on the testFrom data of Rule" in section.text
    assert section.curves()[0]["Mood"][10] == near(alone)
    assert sum(section.matrix().values()) == 150
    assert len(section.first(".mistakes").rows()) == 12
    assert list(section.weights()) == ["0", "1", "2"]


def test_a_classifier_that_only_an_inference_trains_gets_everything(project, page_of):
    package = project.build(CHAIN)
    weights, pairs = (
        package.Chain.weights,
        [(item[1], package.Chain.solve(head)[package.Tag, item]) for head in package.HEADS for item in head],
    )
    section = page_of()["Chain"]
    by_rounds, by_size = (chart["Tag"] for chart in section.curves())
    assert by_rounds[4] == by_size[50] == near(project.metrics["Chain(Tag)"]["accuracy"])
    assert section.matrix()["0", "1"] == pairs.count((0, 1))
    assert f"12 of {sum(gold != guess for gold, guess in pairs)}." in section.first(".mistakes").text
    feature, weight = section.weights()["2"][0]
    mean = sum(weights["Tag", label, feature] for label in range(3)) / 3
    assert weight == pytest.approx(weights["Tag", 2, feature] - mean, rel=0.006)
    assert by_rounds[1] == near(project.report("-D", "ROUNDS=1")["metrics"]["Chain(Tag)"]["accuracy"])


def test_an_inference_with_no_test_of_its_own_is_scored_through_its_constrained_classifier(project, page_of):
    best = "    discrete Best(tuple x) labeledby Label <- Chain(Tag) testFrom DEV"
    project.build(CHAIN.replace("testFrom HEADS", "") + best)
    section = page_of()["Chain"]
    assert section.curves()[0]["Best"][4] == near(project.metrics["Best"]["accuracy"])
    assert list(section.weights()) == ["0", "1", "2"]


def test_a_last_point_that_differs_from_the_built_model_is_pointed_out(project, page_of):
    project.write("size.txt", "150")
    project.build(mood('DATA[: int(Path("size.txt").read_text())] testFrom DEV'))
    project.write("size.txt", "9")
    assert "The last point is not the built model's score" in page_of(warning="size.txt")["Mood"].text


def test_a_share_that_is_too_small_for_the_learner_is_left_out(project, page_of):
    picky = """
    from lbj import Learner
    python {
        class Picky(Learner):
            seen = 0
            def learn(self, features, label): self.seen += 1
            def scores(self, features): return {0: 1.0}
            def state(self):
                if self.seen < 10: raise ValueError("too few")
                return {"seen": self.seen}
            def restore(self, state): self.seen = state["seen"]
    }
    """
    project.build(mood("DATA 1 rounds with Picky() normalizedby Scale(1) testFrom DEV") + picky)
    section = page_of()["Mood"]
    assert "Training on 8 of the examples failed" in section.text
    assert list(section.curves()[0]["Mood"]) == [15, 38, 75, 150]
    assert "Picky does not keep a vector of weights" in section.first(".features").text


class Watcher(Terminal):
    def __init__(self):
        super().__init__(show_steps=False)
        self.shares = {}

    def working(self, title):
        shares = self.shares.setdefault(title, [])
        return contextlib.nullcontext(lambda share, remark="": shares.append(share))


def test_progress_is_told_and_the_built_models_are_back_afterwards(project):
    project.build(
        CHAIN
        + "    discrete Mood(tuple x) <- learn Label using Words from DATA normalizedby Softmax() testFrom DEV end"
    )
    project.forget_modules()
    watcher = Watcher()
    with opened(Path("spec.lbj"), None, watcher.warn) as built:
        owners = built.module.Chain, built.module.Mood
        models = [each._core.store.load() for each in owners]
        write_report(built, Path("spec.html"), watcher, with_curves=True)
        assert all(
            each._core.store.state is model and each._core.store.revision is None
            for each, model in zip(owners, models, strict=True)
        )
    assert sorted(watcher.shares) == ["Chain: curves", "Chain: folds", "Mood: curves", "Mood: folds"]
    assert all(shares == sorted(shares) and shares[-1] == 1 for shares in watcher.shares.values())


def test_the_rounds_that_are_scored_rise_from_the_first_to_the_last():
    for rounds in range(1, 500):
        scored = rounds_scored(rounds)
        assert (scored[0], scored[-1], len(scored)) == (1, rounds, min(rounds, 6))
        assert scored == sorted(set(scored))
