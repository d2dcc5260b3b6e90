"""A head of independent parts, mentioned in any order, against the enumeration of each part's assignments."""

import itertools
import math
import random
import time
from array import array

import numpy as np
import pytest

import lbj
from lbj._inference import grounding
from lbj._packages.declaration import core_of
from lbj._solving import exact, planning
from lbj._solving.elimination import truth_tables
from lbj._solving.ilp import branching
from lbj._solving.patience import OutOfTime
from lbj._solving.summing import distribution
from lbj._solving.summing.product import Product

SPEC = r"""
python { SCORES = {} }
discrete{"a", "b", "c"} V(tuple x) <- scores { return SCORES[x] }
factor Pair(tuple x, tuple y) <- V(x), V(y)
inference M head tuple h {
    subjectto {
        forall (x in h[0]) out V(x);
        for kind, (x, y, z), label, weight in h[1]:
            if kind == "clause":
                V(x) :: label \/ V(y) !: label \/ V(z) :: "a";
            if kind == "both":
                V(x) !: label /\ V(y) !: V(z);
            if kind == "pin":
                V(x) :: label;
            if kind == "soft":
                penalty weight : V(x) :: {label, "c"} <=> V(y) :: V(z);
            if kind == "count":
                penalty weight per unit : sum(V(v) :: label for v in (x, y, z)) >= 2;
            if kind == "never":
                penalty weight : false;
            if kind == "factor":
                @Pair(x, y);
    }
}
"""
KINDS = ["clause", "clause", "both", "pin", "soft", "count", "never"]
BUDGETS = r"""
discrete{false, true} Take(tuple x) <- scores { return {False: 0, True: x[2] / 20} }
inference M head list items {
    subjectto {
        forall (x in items) out Take(x);
        for group in sorted({x[0] for x in items}):
            sum(x[2] for x in items if x[0] == group if Take(x)) <= 60;
    }
}
"""


def outcome(statements, value):
    """How many hard statements these values break, and what the others add."""
    broken = gain = 0
    for kind, variables, label, weight in statements:
        x, y, z = map(value.get, variables)
        hard = {"clause": x == label or y != label or z == "a", "both": x != label and y != z, "pin": x == label}
        misses = {"soft": (x in (label, "c")) != (y == z), "count": max(2 - [x, y, z].count(label), 0), "never": 1}
        broken += not hard.get(kind, True)
        gain += (kind == "factor" and (x, y) == ("a", "b")) - weight * misses.get(kind, 0)
    return broken, gain


def random_head(spec, chance, kinds):
    """The head; and for each part, its variables and the outcome of each of their assignments."""
    parts, statements = [], []
    for part in range(chance.choice([3, 12])):
        variables = [(part, i) for i in range(chance.randint(1, 4))]
        spec.SCORES.update(
            {x: {v: chance.gauss(0, 1) for v in chance.sample("abc", chance.choice([2, 3, 3, 3]))} for x in variables}
        )
        own = [
            (chance.choice(kinds), chance.choices(variables, k=3), chance.choice("abc"), chance.uniform(-1, 2))
            for _ in range(chance.randrange(5))
        ]
        outcomes = {}
        for values in itertools.product(*map(spec.SCORES.get, variables)):
            broken, gain = outcome(own, value := dict(zip(variables, values, strict=True)))
            outcomes[values] = broken, gain + sum(spec.SCORES[x][v] for x, v in value.items())
        parts.append((variables, outcomes))
        statements += own
    mentioned = [x for variables, _ in parts for x in variables]
    return (chance.sample(mentioned, len(mentioned)), chance.sample(statements, len(statements))), parts


@pytest.fixture
def spec(project, monkeypatch):
    monkeypatch.setattr(planning, "FEW_CHOICES", 0)
    spec = project.build(SPEC)
    spec.M.weights["Pair", ("a", "b"), "(bias)"] = 1
    return spec


@pytest.mark.parametrize("form", ["rules", "factors", "bare clauses"])
def test_answers_relaxed_answers_and_conflicts_equal_enumeration(spec, calls, monkeypatch, form, times):
    if form == "bare clauses":
        monkeypatch.setattr(grounding, "RULES_IN_FULL", 0)
    monkeypatch.setattr("lbj._solving.conflicts._FEW", 1)
    split, clashes = calls(exact, "_each_answer"), []
    for seed in range(60 * times):
        head, parts = random_head(spec, random.Random(seed), KINDS + ["factor"] * 3 * (form == "factors"))
        best = [min((broken, -gain) for broken, gain in outcomes.values()) for _, outcomes in parts]
        fewest, solution = sum(broken for broken, _ in best), spec.M.solve(head, on_infeasible="relax")
        assert solution.optimal and solution.objective == pytest.approx(-sum(loss for _, loss in best))
        assert sum(each.weight == math.inf for each in solution.violated) == fewest
        if fewest:
            with pytest.raises(lbj.Infeasible) as caught:
                spec.M.solve(head)
            named = [each.objects for each in caught.value.conflict]
            clashes.append(conflict := [(o["kind"], (o["x"], o["y"], o["z"]), o["label"], 0) for o in named])
            ((variables, outcomes),) = [parts[part] for part in {each["x"][0] for each in named}]
            values = [dict(zip(variables, each, strict=True)) for each in outcomes]
            assert all(outcome(conflict, each)[0] for each in values)
            for others in itertools.combinations(conflict, len(conflict) - 1):
                assert not all(outcome(others, each)[0] for each in values)
    assert len(split) > 60 and 10 < len(clashes) < 55 * times


def test_marginals_probabilities_and_gradients_equal_enumeration(spec, times):
    split = 0
    for seed in range(40 * times):
        head, parts = random_head(spec, random.Random(seed), ["clause", "soft", "count", "never", "factor"] * 4 + KINDS)
        weights = [{v: math.exp(gain) for v, (broken, gain) in own.items() if not broken} for _, own in parts]
        if not all(weights):
            with pytest.raises(lbj.Infeasible):
                spec.M.marginals(head)
            continue
        marginals, totals, expected = spec.M.marginals(head), [sum(own.values()) for own in weights], {}
        assert marginals.log_partition == pytest.approx(sum(map(math.log, totals)))
        for (variables, _), own, total in zip(parts, weights, totals, strict=True):
            for place, x in enumerate(variables):
                expected[x] = {label: sum(w for v, w in own.items() if v[place] == label) / total for label in "abc"}
                assert marginals[spec.V, x] == pytest.approx(expected[x])
        for drawn in spec.M.sample(head, 3):
            assert all(
                tuple(drawn[spec.V, x] for x in part[0]) in own for part, own in zip(parts, weights, strict=True)
            )
        together = sum(w for v, w in weights[0].items() if v[0] == v[-1] == "a") / totals[0] * expected[1, 0]["b"]
        asked = {parts[0][0][0]: "a", parts[0][0][-1]: "a", (1, 0): "b"}
        assert marginals.probability([(spec.V, *each) for each in asked.items()]) == pytest.approx(together)
        problem = core_of(spec.M.problem(head)).problem
        allowed = {head[0].index(x): [each == label for each in "abc"] for x, label in asked.items()}
        assert distribution.Distribution(problem).probability_within(allowed) == pytest.approx(together)
        summing, scores = distribution.exactly(problem), np.frombuffer(problem.formulas.pieces()[3]).copy()
        gradient, places = np.zeros(len(scores) + 9), np.full(len(problem.factors), len(scores))
        summing.differentiate(scores, None, gradient, places)
        assert gradient[:-9] == pytest.approx([expected[x][label] for x in head[0] for label in "abc"])
        firsts = [expected[variables[0]] for kind, variables, *_ in head[1] if kind == "factor"]
        assert gradient[-9:].reshape(3, 3).sum(1) == pytest.approx([sum(each[v] for each in firsts) for v in "abc"])
        assert problem.cost(summing.sample(np.random.RandomState(0))) < math.inf
        split += isinstance(summing, Product)
    assert split > 10


def budgets(sizes):
    chance = random.Random(0)
    items = [(group, i, chance.randint(10, 30)) for group, size in enumerate(sizes) for i in range(size)]
    return chance.sample(items, len(items))


def test_each_part_has_its_own_limit_on_counting_and_only_those_past_it_are_estimated(project, monkeypatch):
    spec, items = project.build(BUDGETS), budgets([14] * 20 + [60])
    small = [x for x in items if x[0] < 20]
    exact_marginals = spec.M.marginals(items)
    monkeypatch.setenv("LBJ_MAX_COUNTING", "1500")
    apart = sum(spec.M.marginals([x for x in small if x[0] == group]).log_partition for group in range(20))
    assert spec.M.marginals(small).log_partition == pytest.approx(apart)
    with pytest.raises(lbj.SolverError, match=r"sum\(x\[2\] for x in items"):
        spec.M.marginals(items)
    with pytest.raises(lbj.SolverError, match="cannot be trusted"):
        spec.M.marginals(items, approximate=True)
    monkeypatch.setattr(distribution, "_FEWEST_STATES", 200)
    alone = spec.M.marginals([x for x in items if x[0] == 20], approximate=True)
    estimate = spec.M.marginals(items, approximate=True)
    assert not estimate.exact and estimate.log_partition == pytest.approx(apart + alone.log_partition)
    assert all(estimate[spec.Take, x] == pytest.approx(exact_marginals[spec.Take, x]) for x in small)


def test_a_probability_sums_over_only_the_parts_that_it_asks_about(spec, calls):
    variables = [(part, i) for i in range(2) for part in range(500)]
    spec.SCORES.update({x: dict.fromkeys("abc", 0) for x in variables})
    head = variables, [("both", ((part, 0), (part, 0), (part, 1)), "a", 0) for part in range(500)]
    found = distribution.Distribution(core_of(spec.M.problem(head)).problem)
    planned = calls(planning, "for_sums")
    for _ in range(2):
        assert found.probability_within({7: [False, True, False], 507: [True, True, False]}) == pytest.approx(1 / 4)
    assert [graph.formulas.choice_count for _, graph, _ in planned] == [2]
    assert found.probability(array("i", [1] + [-1] * 999)) == pytest.approx(1 / 2)


def test_parts_share_a_time_limit_and_what_some_leave_goes_to_the_others(project, monkeypatch):
    spec = project.build(BUDGETS.replace("    subjectto", "    with ILPInference(time_limit=100)\n    subjectto"))
    clock, given, solve = [0], [], branching.solve

    def slowly(problem, scored, known, deadline, *more):
        """A part takes as many seconds as it has choices, unless it has more than 20: then it takes 5."""
        needed = problem.formulas.choice_count if problem.formulas.choice_count <= 20 else 5
        given.append(round(deadline - clock[0]))
        is_enough = clock[0] + needed <= deadline
        clock[0] = min(clock[0] + needed, deadline)
        answer = solve(problem, scored, known, math.inf)
        return answer if is_enough else answer._replace(is_proved=False, gap=0.25)

    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(branching, "solve", slowly)
    monkeypatch.setattr(planning, "for_best", lambda problem, scored: ())
    assert spec.M.solve(budgets([20] + [21] * 9)).optimal
    assert given[0] == 10 and min(given) == 10 and given[-1] == 45 and len(given) == 11
    clock[0] = 0
    cut = spec.M.solve(budgets([20] * 10))
    assert not cut.optimal and clock[0] == 100 and cut.bound == pytest.approx(cut.objective + 2.5)


TAXONOMY = """
    import numpy as np
    discrete Group(int x) <- scores { return dict(enumerate(np.random.default_rng([x, 0]).normal(size=100))) }
    discrete Leaf(int x) <- scores { return dict(enumerate(np.random.default_rng([x, 1]).normal(size=1000))) }
    inference M head int x { subjectto { forall (leaf in range(1000)) %s; } with ILPInference(time_limit=1000) }
"""


def test_a_rule_between_two_labels_is_evaluated_for_only_those_and_one_other_each(project, calls, monkeypatch):
    spec = project.build(TAXONOMY % "Leaf(x) :: leaf => Group(x) :: leaf // 10")
    monkeypatch.setattr(exact, "SEARCH_BUDGET", -(10**12))
    evaluated, groups, leaves = calls(truth_tables, "_evaluated"), spec.Group.scores(0), spec.Leaf.scores(0)
    assert spec.M.solve(0).objective == pytest.approx(max(leaves[leaf] + groups[leaf // 10] for leaf in leaves))
    assert {math.prod(map(len, values)) for _, values in evaluated} == {4}


def test_large_tables_are_given_up_at_the_time_limit(project, calls, monkeypatch):
    spec = project.build(TAXONOMY % r"penalty 1 : Leaf(x) :: leaf /\ Group(x) :: leaf // 10")
    problem, evaluated = spec.M.problem(0), calls(truth_tables, "_evaluated")

    def run_out(deadline):
        raise OutOfTime

    monkeypatch.setattr("lbj._solving.patience.check", run_out)
    monkeypatch.setattr("lbj._solving.patience.is_past", lambda deadline: True)
    assert not problem.solve().optimal and len(evaluated) == 1
