"""What an inference's solver settles: its time limit, the bound of an unproved answer, and what a clash does."""

import itertools
import random
import time

import pytest
from support import ROOT

import lbj
from lbj._solving import exact
from lbj._solving.ilp import branching
from lbj._solving.patience import OutOfTime

SLOW = """
    python { CLOCK = [0] }
    python {
        def late(value):
            CLOCK[0] += 1
            return value
    }
    discrete{false, true} On(int n) <- scores { return {False: 0, True: 1} }
    discrete{false, true} Slow(int n) <- scores { return late({False: 0, True: 1}) }
    discrete{false, true} Batched(int ns) <- scores batch 2 { return late([{False: 0, True: 1} for n in ns]) }
    inference M head int n { subjectto { %s } with ILPInference(time_limit=1000) }
"""
CLASH = """
    discrete{false, true} On(int n) <- scores { return {False: 0, True: 1} }
    inference M head int n { subjectto { On(n); !On(n); !On(n) /\\ !On(n + 1); } with ILPInference(%s) }
    discrete Final(int n) <- M(On)
"""
CLUSTERS = (ROOT / "benchmarks" / "specs" / "clusters.lbj").read_text()


def with_own_clock(project, monkeypatch, rules):
    """Each call of `late` takes a second."""
    spec = project.build(SLOW % rules)
    monkeypatch.setattr(time, "monotonic", lambda: spec.CLOCK[0])
    return spec


@pytest.mark.parametrize(
    "rules",
    [
        "forall (i in range(n)) On(late(0)) \\/ On(1);",
        "atmost 3 of (i in range(n)) On(late(0));",
        "forall (i in range(n)) out Slow(i);",
        "forall (i in range(n)) out Batched(i);",
    ],
)
def test_the_time_limit_stops_scoring_and_grounding(project, monkeypatch, rules):
    spec = with_own_clock(project, monkeypatch, rules)
    assert spec.M.solve(500).optimal
    calls = [spec.M.solve, lambda n: spec.M.best(n, 2), lambda n: spec.M.solve(n, fix=[(spec.On, 0, True)])]
    for call in calls if "Batched" in rules else [*calls, lambda n: spec.M.solve_all([n])]:
        start = spec.CLOCK[0]
        with pytest.raises(lbj.SolverError, match=r"still scoring and grounding 20000 when its time limit of 1000 s"):
            call(20_000)
        assert spec.CLOCK[0] - start < 1300


def test_solving_gets_the_time_that_grounding_left_and_each_head_has_its_own(project, monkeypatch):
    spec = with_own_clock(project, monkeypatch, "forall (i in range(n)) out Slow(i); out Batched(n);")
    left, solve = [], exact.solve
    monkeypatch.setattr(
        exact, "solve", lambda problem, deadline: left.append(deadline - spec.CLOCK[0]) or solve(problem)
    )
    spec.M.solve(600)
    spec.M.solve_all([700, 800, 900])
    assert left == [399, 300, 200, 100]


@pytest.mark.parametrize("relaxations", [0, 1])
def test_no_answer_beats_the_bound_and_the_relaxation_tightens_it(project, monkeypatch, relaxations):
    spec, chance = project.build(CLUSTERS), random.Random(0)
    spec.GAINS.update({pair: chance.uniform(-1, 1) for pair in itertools.combinations(range(16), 2)})
    # Half of each of these links beats any whole answer, so the relaxation leaves a branch to take.
    spec.GAINS.update({pair: -9 if pair[0] else 5 for pair in itertools.combinations(range(4), 2)})
    best, loosest = spec.Clustering.solve(range(16)), sum(max(gain, 0) for gain in spec.GAINS.values())
    assert best.bound == best.objective
    branch = branching._Solver._branch

    def branch_until_out_of_time(self, depth):
        if depth == relaxations:
            raise OutOfTime
        return branch(self, depth)

    monkeypatch.setattr(branching._Solver, "_branch", branch_until_out_of_time)
    found = spec.Clustering.solve(range(16))
    assert not found.optimal and found.objective <= best.objective <= found.bound
    assert found.bound < loosest - 1 if relaxations else found.bound == pytest.approx(loosest)


def test_the_bound_of_a_beam_is_the_best_of_each_term(project):
    spec = project.build(
        """
        discrete{false, true} On(int n) <- scores { return {False: 0, True: n} }
        inference M head int n { subjectto { On(1) => !On(5); penalty -2 : On(1); penalty 1 : On(5); } with Greedy() }
        """
    )
    assert spec.M.solve(0).objective <= spec.M.solve(0).bound == 1 + 5 + 2


def test_an_inference_can_relax_by_default_and_a_call_overrides_it(project):
    spec = project.build(CLASH % 'on_infeasible="relax"')
    assert len(spec.M.solve(0).violated) == len(spec.M.solve_all([0])[0].violated) == 1
    assert spec.Final(0) is False and spec.Final.batch([0]) == [False]
    for call in (lambda: spec.M.solve(0, on_infeasible="raise"), lambda: spec.M.solve_all([0], "raise")):
        with pytest.raises(lbj.Infeasible):
            call()
    with pytest.raises(lbj.LbjError, match='on_infeasible is "raise" or "relax", not \'ignore\''):
        lbj.ILPInference(on_infeasible="ignore")
