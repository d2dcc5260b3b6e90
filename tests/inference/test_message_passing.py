"""Loopy problems over pairs of variables. They are too large to enumerate, so elimination is the oracle."""

import itertools
import math
import random

import numpy as np
import pytest

import lbj
from lbj._solving import exact, patience
from lbj._solving.elimination import ordering, relaxing
from lbj._solving.pairwise import solving as pairwise

SPEC = """
discrete Pick(tuple x) <- scores { return x[0].scores[x[1]] }
inference Net head object p {
    subjectto {
        forall (i in range(len(p.scores))) out Pick((p, i));
        for i, j, kind, weight in p.edges:
            a, b = (p, i), (p, j)
            if kind == "differ":
                Pick(a) !: Pick(b);
            elif kind == "agree":
                penalty weight : Pick(a) :: Pick(b);
            else:
                penalty weight : Pick(a) <= Pick(b);
        atmost (p.most) of (i in range(len(p.scores))) Pick((p, i)) :: 0;
    }
}
"""


class Network:
    def __init__(self, seed, size=14, kinds=("differ", "agree", "order"), draw=None, most=1000, degree=2.2):
        chance = random.Random(seed)
        draw = draw or (lambda chance: chance.gauss(0, 1))
        self.scores = [{label: draw(chance) for label in range(chance.randint(2, 4))} for _ in range(size)]
        pairs = [pair for pair in itertools.permutations(range(size), 2) if chance.random() < degree / size]
        self.edges, self.most = [(*pair, chance.choice(kinds), draw(chance)) for pair in pairs], most


def outcome(spec, head):
    try:
        return spec.Net.solve(head)
    except lbj.Infeasible:
        return None


def solved(spec, heads, monkeypatch, *, by_messages):
    with monkeypatch.context() as patch:
        patch.setattr(exact, "SEARCH_BUDGET", -(10**12))
        patch.setattr(ordering, "BUDGET", 1e9)
        if by_messages:
            patch.setattr(relaxing, "of_narrow_rules", lambda problem, deadline: None)
        return [outcome(spec, head) for head in heads]


DRAWS = {
    "gaussian": lambda chance: chance.gauss(0, 1),
    "many ties": lambda chance: chance.randint(-1, 1),
    "tiny": lambda chance: chance.gauss(0, 1e-30),
}


@pytest.mark.parametrize("kinds", [("differ",), ("agree",), ("differ", "agree", "order")], ids=" ".join)
@pytest.mark.parametrize("draw", DRAWS)
def test_it_finds_the_optimum_or_that_there_is_none(built, monkeypatch, kinds, draw):
    spec, heads = built(SPEC), [Network(seed, 10 + seed % 15, kinds, DRAWS[draw]) for seed in range(40)]
    found, expected = (solved(spec, heads, monkeypatch, by_messages=each) for each in (True, False))
    assert [each and each.objective for each in found] == [
        each and pytest.approx(each.objective, rel=1e-9, abs=0) for each in expected
    ]
    assert [each.method for each in found if each].count("message passing") >= 10
    assert "message passing" not in {each.method for each in expected if each}
    assert (None in found) == (kinds == ("differ",)) or len(kinds) > 1


def test_huge_penalties_that_need_not_be_paid_hide_no_small_ones(built, monkeypatch):
    spec, heads = built(SPEC), [Network(seed, 20, ("agree", "order")) for seed in range(30)]
    for head in heads:
        head.edges[::3] = [(i, j, kind, 1e15) for i, j, kind, _ in head.edges[::3]]
    found, expected = (solved(spec, heads, monkeypatch, by_messages=each) for each in (True, False))
    assert [each.objective for each in found] == pytest.approx([each.objective for each in expected], abs=1e-9)
    assert {each.method for each in found} == {"message passing"}


def test_a_wider_rule_is_left_out_until_the_answer_breaks_it(built, monkeypatch):
    spec, heads = built(SPEC), [Network(seed, kinds=("agree",), most=seed % 8) for seed in range(24)]
    found, expected = (solved(spec, heads, monkeypatch, by_messages=each) for each in (True, False))
    assert [each.objective for each in found] == pytest.approx([each.objective for each in expected])
    assert {each.method for each in found} == {"message passing", "HiGHS"}


def test_past_its_budget_highs_finishes_the_proof(built, monkeypatch):
    spec, heads = built(SPEC), [Network(seed, 20, ("agree", "order")) for seed in range(12)]
    expected = solved(spec, heads, monkeypatch, by_messages=False)
    for name in ("BUDGET", "BUDGET_PER_COST", "MORE_BUDGET"):
        monkeypatch.setattr(pairwise, name, 1)
    found = solved(spec, heads, monkeypatch, by_messages=True)
    assert [each.objective for each in found] == pytest.approx([each.objective for each in expected])
    assert "HiGHS" in {each.method for each in found} and all(each.optimal for each in found)


def test_a_search_that_is_cut_short_bounds_the_optimum(built, monkeypatch, calls):
    spec, solves = built(SPEC), calls(pairwise, "solve")
    found = solved(spec, [Network(seed, 24, ("agree", "order")) for seed in range(12)], monkeypatch, by_messages=True)
    problems = [problem for problem, _ in solves]
    optima = [problem.cost(pairwise.solve(problem, math.inf).assignment) for problem in problems]
    monkeypatch.setattr(pairwise, "BUDGET_PER_COST", 0)
    monkeypatch.setattr(pairwise, "MORE_BUDGET", 1)
    unproved = 0
    for budget, (problem, optimum) in itertools.product((1, 5000, 30_000), zip(problems, optima, strict=True)):
        monkeypatch.setattr(pairwise, "BUDGET", budget)
        answer = pairwise.solve(problem, math.inf)
        assert problem.cost(answer.assignment) - answer.gap <= optimum + 1e-9
        unproved += not answer.is_proved
    assert all(each.optimal for each in found) and unproved > 10


def test_a_long_search_looks_at_the_clock(built, monkeypatch):
    head = Network(0, 100, ("agree",), lambda chance: chance.choice([-1, 1]), degree=10)
    monkeypatch.setattr(pairwise, "BUDGET", 10**15)
    solve = pairwise.solve

    def interrupted(problem, deadline):
        looks = itertools.count()
        monkeypatch.setattr(patience, "is_past", lambda deadline: next(looks) > 5)
        assert not solve(problem, deadline).is_proved
        raise KeyboardInterrupt

    monkeypatch.setattr(pairwise, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        built(SPEC).Net.solve(head)


def test_a_grid_of_learned_factors_needs_no_linear_program(built):
    spec = built(
        """
        import random
        discrete{0, 1, 2, 3} Cell(int i) <- scores {
            return {k: random.Random(4 * i + k).gauss(0, 1) for k in range(4)}
        }
        factor Near(tuple pair) <- Cell(pair[0]), Cell(pair[1])
        inference Factored head list pairs { subjectto { forall (pair in pairs) @Near(pair); } }
        inference Ruled head list pairs { subjectto { forall ((i, j) in pairs) penalty 0.7 : Cell(i) <= Cell(j); } }
        """
    )
    # Some pairs name their later cell first, and one names a cell twice.
    grid = [(i, j)[:: 1 - 2 * (i % 2)] for i in range(225) for j in (i + 1, i + 15) if j < 225] + [(7, 7)]
    table = [[-0.7 * (first > second) for second in range(4)] for first in range(4)]
    factored, ruled = spec.Factored.solve(grid, scores={spec.Near: table}), spec.Ruled.solve(grid)
    assert factored.objective == pytest.approx(ruled.objective) and dict(factored.items()) == dict(ruled.items())
    assert factored.method == ruled.method == "message passing"


def test_penalties_whose_sums_could_overflow_are_left_to_highs(built, calls):
    head = Network(0, 40, ("agree",), degree=5)
    head.edges = [(i, j, kind, -1e307 / len(head.edges)) for i, j, kind, _ in head.edges]
    solves = calls(pairwise, "solve")
    assert built(SPEC).Net.solve(head).method == "HiGHS" and pairwise.solve(*solves[0]) is None


@pytest.mark.parametrize("side", [4, 15])
def test_a_huge_score_of_a_factor_that_must_be_paid_hides_no_small_ones(built, side):
    spec = built(
        """
        import random
        discrete{0, 1, 2} Cell(int i) <- scores { return {k: random.Random(3 * i + k).gauss(0, 1) for k in range(3)} }
        factor Smooth(tuple pair) <- Cell(pair[0]), Cell(pair[1])
        factor Apart(tuple pair) <- Cell(pair[0]), Cell(pair[1])
        inference Grid head tuple h { subjectto { forall (p in h[0]) @Smooth(p); forall (p in h[1]) @Apart(p); } }
        """
    )
    grid = [(i, j) for i in range(side**2) for j in (i + 1, i + side) if j < side**2]
    # Three labels cannot keep four cells apart.
    head, same = (grid, list(itertools.combinations([0, 1, side, side + 1], 2))), np.eye(3)
    large, huge = (spec.Grid.solve(head, scores={spec.Smooth: 0.7 * same, spec.Apart: -w * same}) for w in (100, 1e17))
    assert huge.optimal and dict(huge.items()) == dict(large.items())


@pytest.mark.parametrize("scale", [0, 1])
def test_a_near_tie_in_a_factor_does_not_make_its_other_scores_huge(built, calls, scale):
    spec = built(
        """
        discrete{*range(30)} Cell(int i) <- scores { return {} }
        factor Step(int i) <- Cell(i - 1), Cell(i)
        inference Line head int n { subjectto { forall (i in range(1, n)) @Step(i); Cell(0) !: Cell(n - 1); } }
        """
    )
    table = np.random.default_rng(0).integers(0, 9, (30, 30)) / 10
    table[0, 1], table[2, 3], again = 1, 1 - 1e-14, calls(exact, "_within_tolerance")
    own = list(range(8)), scale * np.random.default_rng(1).random((8, 30))
    assert spec.Line.solve(8, scores={spec.Step: table, spec.Cell: own}).optimal and not again
