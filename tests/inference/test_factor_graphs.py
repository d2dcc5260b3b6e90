"""Random factor graphs with rules, solved on each path, against the enumeration of all assignments."""

import itertools
import math
import random

import highspy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_graphs import graph_spec, random_head, randomised, values_of

import lbj
from lbj._solving.elimination import ordering
from lbj._solving.ilp import branching as ilp
from lbj._solving.ilp import lowering
from lbj._solving.pairwise import solving as pairwise


def no_plan(graph):
    return None


BY_HIGHS = {(ordering, "plan_for"): no_plan, (pairwise, "solve"): lambda problem, deadline: None}
PATHS = {
    "elimination": {},
    "messages": {(ordering, "plan_for"): no_plan},
    "linear program": BY_HIGHS,
    "integer program": BY_HIGHS | {(ilp, "RELAXATIONS"): 0},
    "sparse tables": BY_HIGHS | {(lowering, "LARGEST_DENSE"): 0},
    "some rules left out": {(ordering, "BUDGET"): 20, (ordering, "BUDGET_PER_CELL"): 0},
}


def enumerated(score):
    values = itertools.product(itertools.product("abc", repeat=4), itertools.product((False, True), repeat=2))
    return sorted((total for tags, flags in values if (total := score(tags, flags)) > -math.inf), reverse=True)


def check(spec, head, score):
    totals, problem = enumerated(score), spec.Any.problem(head)
    if not totals:
        with pytest.raises(lbj.Infeasible):
            problem.solve()
        assert any(each.weight == math.inf for each in problem.solve("relax").violated)
        return
    solutions = problem.best(4)
    assert [each.objective for each in solutions] == pytest.approx(totals[:4], abs=1e-5)
    assert len({repr(values_of(spec, each)) for each in solutions}) == len(solutions)
    for each in solutions:
        assert each.optimal and score(*values_of(spec, each)) == pytest.approx(each.objective, abs=1e-5)
        assert spec.Any.weights @ problem.features(each) == pytest.approx(problem.score(each), abs=1e-5)
    partial = dict(solutions[0].items()[::2])
    assert spec.Any.weights @ problem.features(partial) == pytest.approx(problem.score(partial), abs=1e-5)


@pytest.mark.parametrize("path", PATHS)
def test_every_exact_path_equals_enumeration(built, monkeypatch, path):
    spec, methods = graph_spec(built), set()
    for (module, name), value in PATHS[path].items():
        monkeypatch.setattr(module, name, value)
    for chance in map(random.Random, range(40)):
        head = random_head(chance)
        check(spec, head, randomised(spec, chance, head, 0.25 if path == "sparse tables" else 0.7))
        methods.add(spec.Any.solve(head, on_infeasible="relax").method)
    expected = {"elimination": {"Viterbi", "variable elimination"}, "messages": {"message passing"}}
    assert expected.get(path, {"HiGHS"}) <= methods


def test_viterbi_equals_enumeration_on_chains_in_any_order(built):
    spec = graph_spec(built, "Viterbi")

    @settings(max_examples=40)
    @given(st.permutations(range(4)), st.randoms(use_true_random=True))
    def on_a_chain(order, chance):
        links = [chance.sample(order[at : at + 2], 2) for at in chance.choices(range(3), k=8)]
        kinds = ["one", "two", "two", "pair", "learned"]
        head = tuple((chance.choice(kinds), i, j, 0, chance.choice([math.inf, 1.5, -1])) for i, j in links)
        check(spec, head, randomised(spec, chance, head))

    on_a_chain()


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (
            [("two", 0, 1), ("two", 1, 2), ("two", 2, 0)],
            r"closes a loop:\n.*factor Two <- A\(i\), B\(j\).*i = 2.*j = 0",
        ),
        ([("two", 0, 1), ("two", 1, 2), ("pair", 3, 1)], r"third neighbour:\n.*spec.lbj:22, in Any: penalty weight"),
        ([("three", 0, 1)], r"more than two variables:\n.*spec.lbj:6, in Three"),
        ([("wide", 0, 0)], r"more than two variables:\n.*atmost 1"),
    ],
)
def test_viterbi_names_the_statement_that_breaks_the_chain(built, links, message):
    spec = graph_spec(built, "Viterbi")
    spec.SCORES.update({i: {False: 0, True: 1} for i in range(2)})
    with pytest.raises(lbj.ConstraintError, match=message):
        spec.Any.solve(tuple((*link, 2, 1.0) for link in links))


@pytest.mark.parametrize("solver", ["Greedy", "BeamSearch", "(lambda: BeamSearch(400))"])
def test_searches_obey_the_rules_and_a_wide_beam_is_exact(built, solver):
    spec, misses = graph_spec(built, solver), 0
    for chance in map(random.Random, range(60)):
        head = random_head(chance)
        score = randomised(spec, chance, head)
        if totals := enumerated(score):
            solution = spec.Any.solve(head)
            assert solution.objective == pytest.approx(score(*values_of(spec, solution)), abs=1e-5)
            misses += solution.objective < totals[0] - 1e-5
    assert {"Greedy": misses > 5, "BeamSearch": misses < 5}.get(solver, misses == 0)


def test_the_written_program_has_the_same_optimum_and_a_chains_relaxation_is_integral(built, project):
    spec = graph_spec(built)
    for chance in map(random.Random, range(15)):
        head = tuple(
            (kind, i, i + 1, 0, chance.choice([math.inf, 2, -1])) for kind in ("two", "pair") for i in range(3)
        )
        totals = enumerated(randomised(spec, chance, head))
        spec.Any.problem(head).write_lp("chain.lp")
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("solve_relaxation", True)
        solver.readModel("chain.lp")
        solver.run()
        assert solver.getObjectiveValue() == pytest.approx(totals[0], abs=1e-5)
