"""Answers while models change, and things fail."""

import inspect
import os
import pickle
import sys
import threading
import warnings

import numpy as np
import pytest

import lbj

PLAIN = """
    discrete Y(tuple x) <- learn { return x[1] } using { sense x[0] } from [("a", "old"), ("b", "new")] end
    inference I head tuple x { subjectto { out Y(x); } }
    discrete Final(tuple x) <- I(Y)
"""
SWAPPED = [("a", "new"), ("b", "old")] * 20


def test_a_classifier_has_a_signature(project):
    assert str(inspect.signature(project.build(PLAIN).Y)) == "(item, /)"


def test_the_build_warns_of_a_helper_that_calls_a_classifier_of_its_rule(project):
    project.write(
        "spec.lbj",
        """
        python { def spent(xs): return sum(Pick(x) for x in xs) }
        discrete{false, true} Pick(str x) <- scores { return {False: 0.0, True: 1.0} }
        constraint Budget(list xs) { Pick("a"); spent(xs) <= 8; }
        """,
    )
    assert "spec.lbj:3:41: warning: spent is written by hand" in project.lbjc("check", "spec.lbj").err


@pytest.mark.parametrize("values", ['{"A", "B"}', ""])
def test_a_classifier_that_only_an_inference_trained_names_the_constrained_form(project, values):
    spec = project.build(
        f"""
        discrete{values} Tag(str w) <- learn {{ return w.upper() }} using {{ return w }} end
        inference Tagging head str w {{
            subjectto {{ out Tag(w); }}
            learn from ["a", "b"] with StructuredPerceptron() end
        }}
        discrete Best(str w) <- Tagging(Tag)
        """
    )
    for call in (spec.Tag, spec.Tag.scores, spec.Tag.batch, spec.Tag.local):
        with pytest.raises(lbj.NotTrained, match=r"Tagging trained it.*<- Tagging\(Tag\)"):
            call("b")
    assert spec.Tag.labels == ("A", "B") and spec.Best("b") == spec.Best.local("b") == "B"
    spec.Tag.train("ab")
    assert spec.Tag("b") == "B"


def test_a_worker_gets_the_changed_model_of_an_imported_spec(project):
    project.write("base.lbj", PLAIN)
    spec = project.build("from base_lbj import Y\ndiscrete Again(tuple x) <- { return Y(x) }")
    spec.Y.train(SWAPPED)
    (project.folder / "sent").write_bytes(pickle.dumps(spec.Again))
    assert project.python("-c", "import pickle; print(pickle.load(open('sent', 'rb'))(('a',)))").out == "new\n"


def test_a_model_that_is_loaded_as_another_thread_prepares_to_solve(project):
    spec = project.build(PLAIN)
    spec.Y.save("old"), spec.Y.train(SWAPPED), spec.Y.save("new")
    for moment in range(10_000):
        spec.Y.load("old")
        left = [moment]

        def interrupt(frame, event, argument, left=left):
            left[0] -= 1
            if left[0] == -1:
                spec.Y.load("new")

        sys.setprofile(interrupt)
        try:
            spec.Final(("a",))
        finally:
            sys.setprofile(None)
        if left[0] >= 0:
            break
        assert spec.Final(("a",)) == "new", moment
    assert moment > 50


def test_the_old_model_serves_while_another_thread_trains_and_in_a_fork(project):
    spec, started, served = project.build(PLAIN), threading.Event(), threading.Event()

    def slowly():
        yield ("c", "new")
        started.set()
        served.wait(60)
        yield from SWAPPED

    trainer = threading.Thread(target=spec.Y.train, args=[slowly()])
    trainer.start()
    started.wait()
    assert spec.Y.batch([("a",)]) == [spec.Final(("a",))] == ["old"] and len(spec.Y.lexicon) == 2
    spec.Y.save("model"), pickle.dumps(spec.Y)
    if hasattr(os, "fork"):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if not child:
            threading.Timer(30, os._exit, [1]).start()
            spec.Y.train(SWAPPED)
            os._exit(spec.Final(("a",)) != "new")
        assert os.waitpid(child, 0)[1] == 0
    assert trainer.is_alive()
    served.set()
    trainer.join()
    assert spec.Final(("a",)) == "new"


@pytest.mark.parametrize("learner", ["SparseWinnow()", "MuxLearner(SparseWinnow())"])
def test_a_step_that_diverges_leaves_the_model_as_it_was(project, learner):
    long = project.build(
        f"""discrete Long(tuple x) <- learn {{ return x[1] }}
        using (real%) {{ sense "size" : x[0]; sense x[0] > 99 : 1 }}
        with {learner} from [(1.0, False), (5.0, True)] end"""
    ).Long
    failures = 0
    for example in [(300.0, False), (900.0, True), (900.0, False), (2000.0, True), (3e38, True), (3e38, False)]:
        long.save("before")
        try:
            long.learn(example)
        except lbj.TrainingError:
            failures += 1
            long.save("after")
            assert (project.folder / "before").read_bytes() == (project.folder / "after").read_bytes()
    assert failures


def test_features_that_change_their_own_model(project):
    spec = project.build(
        """
        python { TODO = [] }
        discrete% F(tuple x) <- {
            if TODO: Y.learn(TODO.pop())
            sense x[0]
        }
        discrete Y(tuple x) <- learn { return x[1] } using F from [("a", "x"), ("b", "y")] end
        """
    )
    spec.TODO.append(("c", "z"))
    spec.Y.learn(("a", "x"))
    spec.Y.save("model"), spec.Y.load("model")
    assert spec.Y.labels == ("x", "y", "z")
    spec.TODO.append(("d", "w"))
    with pytest.raises(lbj.TrainingError, match="changed by its own data or features"):
        spec.Y.train([("a", "x")])


def test_what_could_not_be_loaded_is_not_saved(project):
    spec = project.build(
        """
        import lbj
        python {
            class Own(lbj.Learner):
                seen = 0
                def learn(self, features, label): self.seen += 1
                def scores(self, features): return {}
                def state(self): return self.seen
                def restore(self, state): self.seen = [0, 1, 2][state]
        }
        discrete Y(str x) <- learn { return x } using { sense x } with Own() from ["a", "b"] 1 rounds end
        """
    )
    spec.Y.save("model")
    spec.Y.learn("a")
    with pytest.raises(lbj.ModelError, match="not saved, since it could not be loaded again"):
        spec.Y.save("model")
    spec.Y.load("model")
    assert spec.Y.learner.seen == 2


@pytest.mark.parametrize("call", ["Sensing(0)", "Calling(0)", "Scoring(0)", "Invoking(0)", "Solving.solve(0)"])
@pytest.mark.parametrize("on_thread", [False, True])
def test_runaway_recursion_is_an_error_at_any_recursion_limit(project, call, on_thread):
    project.write(
        "spec.lbj",
        """
        mixed% Sensing(int n) <- { sense Sensing(n + 1) }
        discrete Calling(int n) <- { return Calling(n + 1) }
        discrete Scoring(int n) <- scores { return {Scoring(n + 1): 1} }
        constraint Invoking(int n) { @Invoking(n + 1); }
        discrete Inner(int n) <- scores { return {"a": len(Solving.solve(n + 1))} }
        inference Solving head int n { subjectto { out Inner(n); } }
        """,
    )
    project.report()
    script = f"""
        import sys, threading
        from spec_lbj import *
        sys.setrecursionlimit(1_000_000)
        threading.stack_size(2**19)
        def run():
            try: {call}
            except RecursionError: print("refused")
        threading.Thread(target=run).start() if {on_thread} else run()
    """
    result = project.python("-c", script)
    assert (result.status, result.out) == (0, "refused\n")


def test_a_table_of_many_arrays_has_a_short_header(project):
    table = project.build(
        "import numpy as np\ntable T = {n: np.full((n % 3, 2), n, ['f4', 'i8', '?'][n % 3]) for n in range(3000)}"
    ).T
    (model,) = project.models().values()
    assert int.from_bytes(model[44:52], "little") < 1000
    for n in (0, 1, 2, 2999):
        expected = np.full((n % 3, 2), n, ["f4", "i8", "?"][n % 3])
        assert table[n].dtype == expected.dtype and np.array_equal(table[n], expected)
