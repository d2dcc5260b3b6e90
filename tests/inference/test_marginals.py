"""Marginals, partition functions and samples, against the enumeration of all assignments."""

import itertools
import math
import pickle
import random
from collections import Counter

import numpy as np
import pytest
import random_arithmetic
from random_graphs import graph_spec, random_head, randomised, values_of

import lbj
from lbj._solving import planning
from lbj._solving.elimination import ordering

CHAIN = r"""
python { SCORES = {} }
discrete{"a", "b", "c"} Tag(int i) <- scores { return SCORES[i % len(SCORES)] }
inference Line head int n {
    int i { return 3 if i < 3 else None }
    subjectto { forall (i in range(1, n)) Tag(i) :: "b" => Tag(i - 1) !: "c"; }
}
inference Rare head int n {
    subjectto { @Line(n); atmost 2 of (i in range(n)) Tag(i) :: "a"; }
}
inference Knapsack head int n {
    subjectto {
        forall (i in range(n)) out Tag(i);
        sum(math.sqrt(i + 2) * (Tag(i) :: "a") for i in range(n)) <= 0.8 * n;
    }
}
inference Never head int n { subjectto { Tag(0) :: "a"; Tag(0) :: Tag(1); Tag(1) !: "a"; } }
discrete Final(int i) <- Line(Tag)
"""


@pytest.fixture
def chain(project):
    spec, chance = project.build("import math\n" + CHAIN), random.Random(0)
    spec.SCORES.update({i: {label: chance.gauss(0, 1) for label in "abc"} for i in range(10)})
    return spec


def normalised(scores):
    """The logarithm of the partition function, and the probability of each key."""
    total = np.logaddexp.reduce([*scores.values()])
    return total, {key: math.exp(score - total) for key, score in scores.items()}


def assert_marginals(marginals, variables, scores, tolerance=1e-6):
    """`scores` is by the tuple of the variables' values."""
    total, chances = normalised(scores)
    assert marginals.log_partition == pytest.approx(total, abs=tolerance)
    for place, variable in enumerate(variables):
        found = marginals[variable]
        expected = {label: sum(p for values, p in chances.items() if values[place] == label) for label in found}
        assert found == pytest.approx(expected, abs=tolerance) and sum(found.values()) == pytest.approx(1)
    return chances


def graph_of(spec, seed):
    head = random_head(chance := random.Random(seed))
    score = randomised(spec, chance, head)
    values = itertools.product(*["abc"] * 4, *[(False, True)] * 2)
    variables = [(spec.Tag, i) for i in range(4)] + [(spec.Flag, i) for i in range(2)]
    return head, variables, {each: total for each in values if (total := score(each[:4], each[4:])) > -math.inf}


@pytest.fixture(params=["as chosen", "by trellis"])
def summing(request, monkeypatch):
    if request.param == "by trellis":
        monkeypatch.setattr(planning, "in_one_pass", lambda graph: None)
        monkeypatch.setattr(ordering, "plan_for", lambda graph, more=0: None)


def test_factor_graphs_with_rules_equal_enumeration(built, summing, times):
    spec, infeasible = graph_spec(built), 0
    for seed in range(150 * times):
        head, variables, scores = graph_of(spec, seed)
        if not scores:
            infeasible += 1
            with pytest.raises(lbj.Infeasible):
                spec.Any.marginals(head)
            continue
        marginals = spec.Any.marginals(head)
        chances = assert_marginals(marginals, variables, scores, 1e-5)
        tags, flags = values_of(spec, solution := spec.Any.solve(head))
        assert marginals.solution.objective == pytest.approx(solution.objective)
        assert all(marginals[each] == marginals[each.classifier, each.item] for each in marginals.solution)
        assert marginals.exact and solution.probability == pytest.approx(chances[*tags, *flags], abs=1e-5)
        both = [(spec.Tag, 1, tags[1]), (spec.Flag, 0, flags[0])]
        kept = {each: score for each, score in scores.items() if (each[1], each[4]) == (tags[1], flags[0])}
        assert marginals.probability(both) == pytest.approx(sum(map(chances.get, kept)), abs=1e-5)
        assert_marginals(spec.Any.marginals(head, fix=both), variables, kept, 1e-5)
    assert infeasible


def test_arithmetic_equals_enumeration(built, summing, times):
    for spec, inference, _ in random_arithmetic.random_specs(built, 15 * times):
        pairs = random_arithmetic.scored(spec, inference.problem(0))
        if scores := {tuple(a.values()): score for a, score in pairs if score > -math.inf}:
            variables = [(getattr(spec, name), item) for name, item in random_arithmetic.VARIABLES]
            # Doubles are that far apart, beside a reward of 1e9.
            assert_marginals(inference.marginals(0), variables, scores, 1e-4 if inference.name == "M5" else 1e-6)
        else:
            with pytest.raises(lbj.Infeasible):
                inference.marginals(0)


def test_samples_come_as_often_as_their_probabilities_say(built, summing):
    spec, count = graph_spec(built), 1500
    for seed in range(8):
        head, _, scores = graph_of(spec, seed)
        if scores:
            drawn = [(*tags, *flags) for tags, flags in (values_of(spec, x) for x in spec.Any.sample(head, count))]
            counts, chances = Counter(drawn), normalised(scores)[1]
            assert counts.keys() <= chances.keys()
            for values, chance in chances.items():
                assert abs(counts[values] - count * chance) < 5 * math.sqrt(count * chance) + 2


def test_a_seed_decides_the_samples(chain):
    def drawn(seed):
        return [[value for _, value in each.items()] for each in chain.Rare.sample(8, 5, seed=seed)]

    assert drawn(1) == drawn(1) != drawn(2) and chain.Rare.sample(8, 0) == []
    with pytest.raises(lbj.LbjError, match="whole numbers"):
        chain.Rare.sample(8, -1)


@pytest.mark.parametrize("name", ["Line", "Rare"])
def test_huge_scores_do_not_overflow_even_where_the_rules_overrule_them(chain, name):
    chain.SCORES.update({i: {"a": 1e4, "b": 2e4 * (i % 2), "c": 2e4 * (1 - i % 2) + i} for i in range(6)})
    problem, variables = getattr(chain, name).problem(6), [(chain.Tag, i) for i in range(6)]
    scores = {v: problem.score(dict(zip(variables, v, strict=True))) for v in itertools.product("abc", repeat=6)}
    assert_marginals(getattr(chain, name).marginals(6), variables, scores)


def test_fifty_thousand_tokens_equal_the_forward_algorithm(chain):
    rows = np.array([[*chain.SCORES[i % 10].values()] for i in range(50_000)])
    forward = rows[0]
    for row in rows[1:]:
        total = np.logaddexp.reduce(forward)
        forward = row + np.array([total, np.logaddexp(*forward[:2]), total])
    marginals = chain.Line.marginals(50_000)
    assert marginals.log_partition == pytest.approx(np.logaddexp.reduce(forward), rel=1e-9)
    assert [*marginals[chain.Tag, 49_999].values()] == pytest.approx(np.exp(forward - np.logaddexp.reduce(forward)))
    assert math.isfinite(chain.Rare.marginals(50_000).log_partition)


def test_past_the_limit_it_names_the_statement_or_estimates(chain, monkeypatch):
    exact = chain.Knapsack.marginals(16)
    monkeypatch.setenv("LBJ_MAX_COUNTING", "2000")
    with pytest.raises(lbj.SolverError, match=r"(?s)spec.lbj:\d+.*math.sqrt.*approximate=True.*LBJ_MAX_COUNTING"):
        chain.Knapsack.marginals(16)
    estimate = chain.Knapsack.marginals(16, approximate=True)
    assert exact.exact and not estimate.exact and chain.Line.marginals(16, approximate=True).exact
    assert estimate.log_partition == pytest.approx(exact.log_partition, abs=0.1)
    for i in range(16):
        assert estimate[chain.Tag, i] == pytest.approx(exact[chain.Tag, i], abs=0.1)


def test_an_infeasible_head_has_no_distribution(chain):
    for call in (lambda: chain.Never.marginals(0), lambda: chain.Never.sample(0, 1)):
        with pytest.raises(lbj.Infeasible) as caught:
            call()
        assert len(caught.value.conflict) == 3


def test_a_constrained_classifier_gives_its_heads_marginals_or_else_its_own(chain):
    assert chain.Final.probabilities(1) == chain.Line.marginals(3)[chain.Tag, 1] != chain.Tag.probabilities(1)
    assert chain.Final.probabilities(5) == chain.Line.marginals(3)[chain.Tag, 5] == chain.Tag.probabilities(5)


def test_what_marginals_refuse(chain):
    marginals = chain.Line.marginals(3)
    assert marginals.probability([]) == 1 and marginals.probability([(chain.Tag, 0, "a"), (chain.Tag, 0, "b")]) == 0
    with pytest.raises(lbj.ConstraintError, match="no variable of this problem"):
        marginals.probability([(chain.Tag, 7, "a")])
    with pytest.raises(lbj.LbjError, match="'z'"):
        marginals.probability([(chain.Tag, 0, "z")])
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(marginals)
    solution = chain.Line.solve(3)
    chain.SCORES[0] = {"a": 9, "b": 0, "c": 0}
    with pytest.raises(lbj.ConstraintError, match="Solve it again"):
        _ = solution.probability


def test_each_label_of_a_set_has_its_own_probability(project):
    spec = project.build(r"""
        discrete% Topics(int i) <- scores { return {"x": 1.0, "y": 0.5, "z": -1.0} }
        inference Apart head int i { subjectto { !(Topics(i) has "x" /\ Topics(i) has "y"); } }
    """)
    sigmoid, total = lambda score: 1 / (1 + math.exp(-score)), 1 + math.exp(1) + math.exp(0.5)
    assert spec.Topics.probabilities(0) == pytest.approx({"x": sigmoid(1), "y": sigmoid(0.5), "z": sigmoid(-1)})
    marginals = spec.Apart.marginals(0)
    expected = {"x": math.exp(1) / total, "y": math.exp(0.5) / total, "z": sigmoid(-1)}
    assert marginals[spec.Topics, 0] == pytest.approx(expected)
    assert marginals.probability([(spec.Topics, 0, {"x"})]) == pytest.approx(expected["x"] * sigmoid(1))
