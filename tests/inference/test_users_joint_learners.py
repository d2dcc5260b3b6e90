"""Users' own joint learners, in the `with` clause of an inference's `learn`."""

import pytest
from chains import SOFT, model

LEARNERS = """
    import lbj
    python {
        class Averaged(lbj.JointLearner):
            shuffle = False

            def __init__(self, rate=0.25):
                self.rate, self.steps, self.lag = rate, 0, lbj.Vector()

            def learn(self, p, weights):
                step = self.rate * (p.features(p.gold) - p.features(p.solve()))
                weights += step
                self.lag, self.steps = self.lag + self.steps * step, self.steps + 1

            def finish(self, weights):
                weights -= self.lag / self.steps

        def collins(p, weights):
            return weights + p.features(p.gold) - p.features(p.solve())

        class Unrelated:
            def learn(self, p, weights): ...
    }
"""
BODY = "@Chain(s); " + SOFT


def steps_run(project):
    return [each["stage"] for each in project.report()["steps"] if each["ran"]]


def test_it_trains_as_the_built_in_one_does_and_goes_on_in_an_application(project):
    built_in = project.build(model("DATA[:15] 2 rounds with StructuredPerceptron(0.25, shuffle=False)", BODY))
    expected = built_in.M.weights.copy()
    spec = project.build(model("DATA[:15] 2 rounds with Averaged", BODY) + LEARNERS)
    assert max(map(abs, (spec.M.weights - expected).values()), default=0) < 1e-4 and len(expected) > 5
    spec.M.train(iter(spec.DEV[:10]), rounds=1)
    after = spec.M.weights.copy()
    assert max(map(abs, (after - expected).values())) > 0.01

    spec.Averaged.finish = lambda self, weights: 1 / 0
    with pytest.raises(ZeroDivisionError):
        spec.M.train(spec.DEV[10:20], rounds=1)
    assert spec.M.weights.copy() == after


def test_it_is_tuned_and_then_rebuilt_when_its_code_changes(project):
    text = model("DATA[:12] {{1, 2}} rounds with Averaged { rate = {{0, 0.5}} } cval 2", BODY) + LEARNERS
    project.write("spec.lbj", text)
    report = project.report()
    assert "Averaged(rate=0.5)" in str(report["tuning"]["M"]) and len(project.load().M.weights) > 5
    assert steps_run(project) == []
    project.write("spec.lbj", text.replace("self.rate * (", "2 * self.rate * ("))
    assert steps_run(project) == ["tune", "train"]


def test_a_function_is_a_learner_too(project):
    spec = project.build(model("DATA[:3] with collins", BODY) + LEARNERS)
    assert spec.M.weights[spec.Tag, "O", "Word=o"] > spec.M.weights[spec.Tag, "B", "Word=o"]
    project.write("spec.lbj", model("DATA[:3] 1 round with (lambda p, weights: None)"))
    assert "<lambda> never changed the weights" in project.lbjc("build", "spec.lbj").err


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("DATA with Unrelated()", "Subclass lbj.JointLearner and write `learn(self, problem, weights)`"),
        ("DATA with (lambda p, weights: 1)", "must return None or the new weights, not 1"),
        ("DATA with collins unlabelled DEV guidedby M", "cannot give `unlabelled` heads"),
    ],
)
def test_what_it_cannot_be_is_said(project, clause, message):
    assert message in project.fail(model(clause) + LEARNERS)
