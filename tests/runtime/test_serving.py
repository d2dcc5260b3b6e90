"""Answers while objects are reused, models change, and things fail."""

import inspect
import os
import pickle
import sys
import threading
import tracemalloc
import warnings
from collections import UserDict

import numpy as np
import pytest

import lbj

HEADS = """
    python { SOLVED = [] }
    discrete{"B", "I"} Tag(object w) <- scores { return {"B": 0, "I": 1} }
    discrete{"spam", "ham"} Kind(object m) cached <- scores { return {"spam": READ[0](m), "ham": 0.5} }
    python { READ = [None] }
    inference Sorting head object m {
        subjectto {
            SOLVED.append(1)
            out Kind(m);
        }
    }
    discrete Final(object m) <- Sorting(Kind)
    inference Chunking head tuple words {
        Word w { return tuple(w.words) }
        subjectto {
            SOLVED.append(1)
            Tag(words[0]) !: "I";
            forall (w in words) out Tag(w);
        }
    }
    python { class Word: pass }
    discrete Best(Word w) <- Chunking(Tag)
"""
PLAIN = """
    discrete Y(tuple x) <- learn { return x[1] } using { sense x[0] } from [("a", "old"), ("b", "new")] end
    inference I head tuple x { subjectto { out Y(x); } }
    discrete Final(tuple x) <- I(Y)
"""
SWAPPED = [("a", "new"), ("b", "old")] * 20


class Slotted:
    __slots__ = ("spam",)


class Frame:
    """Like a row of pandas, it keeps its cells inside another object."""

    def __init__(self):
        self.inner = Plain()

    def __array__(self):
        return np.array([self.inner.spam, "text"], object)


class Plain:
    pass


@pytest.mark.parametrize(
    ("head", "fill", "read"),
    [
        ({}, lambda m, spam: m.clear() or m.update({("lunch", "cash")[spam]: 1}), lambda m: "cash" in m),
        ({"a": [{}]}, lambda m, spam: m["a"][0].update(spam=spam), lambda m: m["a"][0]["spam"]),
        ([0], lambda m, spam: m.__setitem__(0, spam), lambda m: m[0]),
        ((set(),), lambda m, spam: m[0].add(1) if spam else m[0].clear(), lambda m: len(m[0])),
        (np.zeros(1), lambda m, spam: m.fill(spam), lambda m: m[0]),
        (Plain(), lambda m, spam: setattr(m, "spam", spam), lambda m: m.spam),
        (Slotted(), lambda m, spam: setattr(m, "spam", spam), lambda m: m.spam),
        (Frame(), lambda m, spam: setattr(m.inner, "spam", spam), lambda m: m.inner.spam),
        ([UserDict()], lambda m, spam: m[0].update(spam=spam), lambda m: m[0]["spam"]),
        ([np.zeros(5000)], lambda m, spam: m[0].fill(spam), lambda m: m[0][-1]),
    ],
)
def test_a_head_that_is_refilled_is_solved_again_and_no_other_is(project, head, fill, read):
    spec = project.build(HEADS)
    spec.READ[0] = read
    for spam in (1, 0, 1):
        fill(head, spam)
        assert [spec.Final(head), *spec.Final.batch([head])] == [("ham", "spam")[spam]] * 2
    assert len(spec.SOLVED) == 3


@pytest.mark.parametrize("modifier", ["", "cached"])
def test_equal_heads_of_other_types_are_other_heads(project, modifier):
    spec = project.build(HEADS.replace(" cached", "").replace("Final(object m)", f"Final(object m) {modifier}"))
    spec.READ[0] = lambda m: m is True
    heads = [1, True, True, 1]
    assert [*map(spec.Final, heads)] == spec.Final.batch(heads) == ["ham", "spam", "spam", "ham"]


def test_an_array_that_heads_share_is_not_copied_for_each(project):
    spec, shared = project.build(HEADS), np.zeros(100_000)
    spec.READ[0] = lambda m: 1
    spec.Final([])
    tracemalloc.start()
    answers = [spec.Final([number, shared]) for number in range(50)]
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert answers == ["spam"] * 50 and size < 3 * shared.nbytes


def test_a_classifier_has_a_signature(project):
    assert str(inspect.signature(project.build(PLAIN).Y)) == "(item, /)"


def test_a_finder_that_makes_its_head_afresh_still_shares_one_solution(project):
    spec = project.build(HEADS)
    words = [spec.Word(), spec.Word()]
    for word in words:
        word.words = words
    assert [*map(spec.Best, words)] == spec.Best.batch(words) == ["B", "I"] and len(spec.SOLVED) == 1


def test_a_batch_refuses_one_object_that_is_refilled_as_it_reads(project):
    spec, bag = project.build(HEADS), {}
    with pytest.raises(lbj.LbjError, match="one dict that is refilled"):
        spec.Final.batch(bag.update(spam=spam) or bag for spam in (0, 1))


def test_a_helper_in_a_module_that_calls_the_problems_classifier_draws_one_warning(project):
    project.write("costs.py", "def spent(pick, xs): return sum(pick(x) for x in xs)")
    spec = project.build(
        """
        from costs import spent
        discrete{false, true} Pick(str x) <- scores { return {False: 0.0, True: 1.0} }
        discrete{false, true} Follow(str x) <- scores { return {False: 0.5, True: Pick(x)} }
        inference Hidden head list xs { subjectto {
            forall (x in xs) out Pick(x);
            spent(Pick, xs) <= 8;
        } }
        inference Meant head list xs { subjectto {
            forall (x in xs) Follow(x) => Pick(x);
            spent(Pick.local, xs) <= 8;
        } }
        """
    )
    with warnings.catch_warnings(record=True, action="always") as told:
        for inference in (spec.Meant, spec.Hidden, spec.Hidden):
            assert all(value for _, value in inference.solve(["a", "b"]).items())
    assert [(each.filename, each.lineno) for each in told] == [("spec.lbj", 6)]
    assert "Write Pick(x) in the rule itself, or Pick.local(x)" in str(told[0].message)


def test_the_build_warns_of_such_a_helper_inside_a_larger_expression(project):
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
