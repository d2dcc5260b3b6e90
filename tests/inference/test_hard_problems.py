"""What makes hard problems fast, and what keeps a long solve polite. Work is counted here, and timed in benchmarks/."""

import itertools
import math
import random
import signal
import subprocess
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj._solving import exact, patience
from lbj._solving.elimination import heuristic, relaxing
from lbj._solving.elimination.graph import Graph
from lbj._solving.ilp import branching, cliques
from lbj._solving.ilp.highs import HighsModel
from lbj._solving.pairwise import solving as pairwise
from lbjc.cli import terminal

PICK = """
import random
discrete Pick(tuple x) <- scores {
    chance = random.Random(x[1])
    return {label: chance.gauss(0, 1) for label in range(x[0])}
}
"""
CHAIN = """
discrete{"B", "I", "O"} T(int i) <- scores {
    return {"B": i * 7919 % 101 / 101, "I": i * 104729 % 103 / 90, "O": i * 1299709 % 107 / 107}
}
factor TT(int i) <- T(i - 1), T(i)
constraint Bio(int n) { forall (i in range(1, n)) T(i) :: "I" => T(i - 1) !: "O"; }
constraint Links(int n) { forall (i in range(1, n)) @TT(i); }
constraint Few(int n) { atmost (n // 10) of (i in range(n)) T(i) :: "B"; }
"""
PAINT = PICK + "inference M head list edges { subjectto { forall ((a, b) in edges) Pick((8, a)) !: Pick((8, b)); } %s }"


def graph(size, share):
    chance = random.Random(0)
    return [pair for pair in itertools.combinations(range(size), 2) if chance.random() < share]


@pytest.fixture
def by_highs(monkeypatch, calls):
    monkeypatch.setattr(exact, "SEARCH_BUDGET", -(10**12))
    monkeypatch.setattr(relaxing, "of_narrow_rules", lambda problem, deadline: None)
    monkeypatch.setattr(pairwise, "solve", lambda problem, deadline: None)
    return calls(HighsModel, "run")


def spelled(project, spellings):
    texts = (
        f"inference M{n} head tuple h {{ subjectto {{\n    k, pairs = h\n"
        f"    for i, j in pairs:\n        a, b = (k, i), (k, j)\n        {each};\n}} }}\n"
        for n, each in enumerate(spellings)
    )
    spec = project.build(PICK + "".join(texts))
    return [getattr(spec, f"M{n}") for n in range(len(spellings))]


def test_all_different_needs_no_branching_however_it_is_spelled(project, by_highs, monkeypatch):
    monkeypatch.setattr(branching, "LAZY_ROWS_PER_COLUMN", math.inf)
    spellings = [
        "Pick(a) !: Pick(b)",
        "forall (c in range(k)) Pick(a) :: c => Pick(b) !: c",
        "!(exists (c in range(k)) Pick(a) :: c /\\ Pick(b) :: c)",
        "Pick(a) != Pick(b)",
        "Pick(a) < Pick(b) \\/ Pick(b) < Pick(a)",
        "distinct (x in (a, b)) Pick(x)",
    ]
    objectives = [each.solve((9, graph(9, 1))).objective for each in spelled(project, spellings)]
    assert objectives == pytest.approx(objectives[:1] * len(spellings)) and len(by_highs) == len(spellings)


def test_nor_does_agreement_on_a_grid(project, by_highs):
    spellings = [
        "penalty 0.6 : Pick(a) :: Pick(b)",
        "penalty 0.6 : forall (c in range(k)) Pick(a) :: c => Pick(b) :: c",
        "penalty 0.6 : Pick(a) == Pick(b)",
    ]
    grid = [(i, j) for i in range(64) for j in (i + 1, i + 8) if j < 64 and (j > i + 1 or j % 8)]
    objectives = [each.solve((5, grid)).objective for each in spelled(project, spellings)]
    assert objectives == pytest.approx(objectives[:1] * len(spellings)) and len(by_highs) == len(spellings)


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7)).filter(lambda pair: pair[0] < pair[1])))
def test_the_cliques_have_just_the_edges(edges):
    assert {pair for each in cliques.cover(edges) for pair in itertools.combinations(sorted(each), 2)} == edges


def test_one_stretch_for_each_label_is_solved_without_highs_and_to_its_optimum(project, monkeypatch):
    spec = project.build(
        PICK
        + r"""inference M head range h { subjectto {
            forall (i in h[1:]) penalty 0.5 : Pick((8, i)) :: Pick((8, i - 1));
            forall (c in range(8)) atmost 1 of (i in h) Pick((8, i)) :: c /\ (i == h[0] \/ Pick((8, i - 1)) !: c);
        } }"""
    )
    heads = [range(start, start + 25) for start in range(0, 100, 25)]
    found = [spec.M.best(head, 3) for head in heads]
    assert {each.method for own in found for each in own} == {"best-first search"}
    monkeypatch.setattr(relaxing, "of_narrow_rules", lambda problem, deadline: None)
    monkeypatch.setattr(relaxing, "of_factors", lambda problem, deadline: None)
    for head, own in zip(heads, found, strict=True):
        assert [each.objective for each in own] == pytest.approx([each.objective for each in spec.M.best(head, 3)])


@pytest.mark.parametrize("rules", ["@Bio(n);", "@Bio(n); @Links(n);", "@Bio(n); @Links(n); @Few(n);"])
def test_many_best_answers_of_a_chain_take_one_solve(project, calls, rules):
    spec = project.build(CHAIN + f"inference M head int n {{ subjectto {{ {rules} }} }}")
    solves, found = calls(exact, "solve"), spec.M.best(200, 300)
    objectives = [each.objective for each in found]
    assert len({tuple(each.items()) for each in found}) == 300 and len(solves) == 1
    assert objectives == pytest.approx(sorted(objectives, reverse=True))


def test_best_stops_at_the_time_limit_and_says_so(project):
    spec = project.build(PAINT % "with ILPInference(time_limit=1e-9)")
    with pytest.warns(UserWarning, match="found only 1 of 5 answers in its time limit"):
        assert len(spec.M.problem(graph(40, 0.3)).best(5)) == 1


def test_a_time_limit_adds_no_search_to_an_easy_problem(project, calls):
    spec = project.build(PAINT % "with ILPInference(time_limit=1000)")
    searches = calls(exact, "search")
    with pytest.raises(lbj.Infeasible):
        spec.M.solve(graph(9, 1))
    assert {given[-1] for given in searches} == {-math.inf}


def test_a_long_chain_with_a_count_has_an_answer_when_time_runs_out(project, monkeypatch):
    spec = project.build(
        CHAIN
        + "inference M head int n { subjectto { @Bio(n); @Links(n); @Few(n); } with ILPInference(time_limit=1000) }"
    )
    # The limit falls after so many looks at the clock, whatever the machine.
    looks, problem = itertools.count(), spec.M.problem(20_000)
    monkeypatch.setattr(patience, "is_past", lambda deadline: next(looks) > 40)
    solution = problem.solve()
    assert not solution.optimal and [value for _, value in solution.items()].count("B") <= 2000


def test_a_local_conflict_in_a_long_chain_is_found_among_few_rules(project, calls):
    spec = project.build(CHAIN + "inference M head int n { subjectto { @Bio(n); } }")
    solves = calls(exact, "solve")
    with pytest.raises(lbj.Infeasible) as caught:
        spec.M.solve(5000, fix=[(spec.T, 2500, "O"), (spec.T, 2501, "I")])
    assert len(caught.value.conflict) == 3 and sum(len(problem.rules) for (problem,) in solves[1:]) < 2000
    with pytest.raises(lbj.Infeasible) as caught:
        spec.M.solve(5000, fix=[(spec.T, 2500, "O"), (spec.T, 2501, "I"), (spec.T, 0, "B")])
    assert len(caught.value.conflict) == 3


def test_a_beam_on_a_very_long_chain_obeys_a_count(project):
    spec = project.build(
        CHAIN + "inference M head int n { subjectto { @Bio(n); @Links(n); @Few(n); } with BeamSearch() }"
    )
    solution = spec.M.solve(50_000)
    assert solution.method == "beam search" and [value for _, value in solution.items()].count("B") == 5000


def test_other_threads_run_during_a_long_search(project, monkeypatch):
    spec = project.build(PAINT % "")
    monkeypatch.setattr(exact, "SEARCH_BUDGET", 10**15)
    looks, seen = threading.Semaphore(0), threading.Event()

    def look(deadline):
        looks.release()
        if seen.is_set():
            raise KeyboardInterrupt

    monkeypatch.setattr(patience, "is_past", look)
    threading.Thread(target=lambda: (looks.acquire(), seen.set())).start()
    with pytest.raises(KeyboardInterrupt):
        spec.M.solve(graph(60, 0.5))


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_ctrl_c_stops_the_integer_solver(project):
    project.build(PAINT % "")
    script = f"""
import signal, spec_lbj
from lbj._solving.ilp import branching, highs
signal.signal(signal.SIGINT, signal.default_int_handler)
branching.RELAXATIONS, run = 0, highs.HighsModel._run
highs.HighsModel._run = lambda self: (print(flush=True), run(self))[1]
spec_lbj.M.solve({graph(70, 0.3)})
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.folder, text=True, **pipes) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_a_long_training_step_logs_its_progress_and_names_the_slow_statement(project, monkeypatch):
    monkeypatch.setattr(terminal, "FIRST_WAIT", 0.01)
    project.write(
        "spec.lbj",
        """
        import time
        python {
            class Slow(ILPInference):
                def solve_again(self, *given):
                    time.sleep(0.05)
                    return super().solve_again(*given)
        }
        discrete Tag(int i) <- learn { return "abc"[i] } using { return i } end
        inference M head range xs {
            subjectto {
                Tag(0) !: "b" \\/ Tag(2) !: "a";
                distinct (i in xs) Tag(i);
            }
            with Slow()
            learn from [range(3)] 5 rounds with StructuredPerceptron() end
        }
        """,
    )
    result = project.lbjc("build", "spec.lbj")
    assert "% done after" in result.err and "slowed most by spec.lbj:12, in M: distinct (i in xs) Tag(i)" in result.err


def test_a_large_star_is_eliminated_from_its_leaves(project):
    spec = project.build(
        """
        discrete{0, 1, 2} Pick(int node) <- scores { return {node % 3: 1.0, (node + 1) % 3: 0.25, (node + 2) % 3: 0.0} }
        inference Star head int size { subjectto { forall (leaf in range(1, size)) Pick(0) !: Pick(leaf); } }
        """
    )
    problem = spec.Star.problem(3001)._ground.problem
    order = heuristic.smallest_first(Graph(*problem[:3]), 1e6)
    assert sorted(order) == [*range(3001)] and order.index(0) >= 2999


def test_two_scores_that_differ_only_by_rounding_do_not_make_the_others_count_as_huge(project):
    spec = project.build(
        """
        discrete{"a", "b", "c"} Tag(int i) <- scores { return {"a": 1, "b": 1 - 1e-7, "c": -2} }
        factor Link(int i) <- Tag(i - 1), Tag(i)
        inference M head int n { subjectto { @Link(1); Tag(0) :: "c"; } }
        """
    )
    spec.M.weights["Link", ("c", "b"), "(bias)"] = 1
    solution = spec.M.solve(0)
    assert solution.optimal and solution[spec.Tag, 1] == "b"
