"""Structures that are too large to enumerate, against other algorithms."""

import itertools
import math
import random

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from structures import is_tree

import lbj
from lbj._solving import exact, planning

SPEC = """
from itertools import combinations
from lbj.rules import *

python { GAINS = {} }

discrete{false, true} On(tuple p) <- scores { return {False: 0, True: GAINS[p]} }
discrete Job(int worker) <- scores { return {job: gain for (own, job), gain in GAINS.items() if own == worker} }

inference Matched head list pairs { subjectto { @Matching(On, pairs); } }
inference Distinct head list workers { subjectto { distinct (w in workers) Job(w); } }
inference Counted head list pairs {
    subjectto {
        forall (end in {p[0] for p in pairs}) exactly 1 of (p in [p for p in pairs if p[0] == end]) On(p);
        forall (end in {p[1] for p in pairs}) atmost 1 of (p in [p for p in pairs if p[1] == end]) On(p);
    }
}

inference Clustered head list pairs { subjectto { @Clusters(On, pairs); } }
inference Triangles head list pairs {
    subjectto {
        for a, b, c in combinations(sorted({*sum(pairs, ())}), 3):
            !(exactly 2 of (p in [(a, b), (a, c), (b, c)]) On(p));
    }
}
inference Hurried head list pairs {
    subjectto { @Clusters(On, pairs); atmost 40 of (p in pairs) On(p); }
    with ILPInference(time_limit=0.01)
}
inference HurriedBetween head list pairs {
    subjectto { @Clusters(On, pairs); exactly 7 of (p in pairs) On(p); }
    with ILPInference(time_limit=0.0001)
}

inference Flat head list spans { subjectto { @Disjoint(On, spans); } }
inference Brackets head list spans { subjectto { @Nested(On, spans); } }
inference Uncrossed head list spans {
    subjectto {
        forall (x in spans) out On(x);
        forall (x in spans) forall (y in spans) x[0] < y[0] < x[1] < y[1] => !(On(x) /\\ On(y));
    }
}
inference Pruned head list spans {
    subjectto {
        @Disjoint(On, spans);
        forall (x in spans) GAINS[x] == 0 => !On(x);
        atmost 2 of (x in [x for x in spans if GAINS[x]]) On(x);
    }
}
inference FewBrackets head list spans { subjectto { @Nested(On, spans); atmost 9 of (x in spans) On(x); } }
inference FewUncrossed head list spans { subjectto { @Uncrossed(spans); atmost 9 of (x in spans) On(x); } }

inference AnyRoots head list pairs { subjectto { @Tree(On, pairs); } }
inference OneRoot head list pairs {
    subjectto { @Tree(On, pairs); exactly 1 of (p in [p for p in pairs if p[0] == 0]) On(p); }
}
"""


@pytest.fixture(scope="module")
def spec(built):
    return built(SPEC)


def given(spec, gains):
    spec.GAINS.clear()
    spec.GAINS.update(gains)
    return list(gains)


def arcs(spec, size, seed):
    chance = random.Random(seed)
    pairs = (each for each in itertools.permutations(range(size), 2) if each[1])
    return given(spec, {pair: chance.gauss(2 * (pair[0] == 0), 1) for pair in pairs})


def noisy_groups(spec, size, seed, noise):
    chance = random.Random(seed)
    groups = [chance.randrange(4) for _ in range(size)]
    pairs = itertools.combinations(range(size), 2)
    return given(spec, {(a, b): chance.gauss(1 if groups[a] == groups[b] else -1, noise) for a, b in pairs})


@pytest.mark.parametrize("seed", range(3))
def test_each_spelling_of_an_assignment_has_scipys_optimum(spec, seed, monkeypatch):
    monkeypatch.setattr(exact, "SEARCH_BUDGET", -(10**12))
    gains = np.random.RandomState(seed).normal(size=(25, 25 + 3 * seed)) + np.arange(25 + 3 * seed) / 5 - 3
    pairs = given(spec, dict(np.ndenumerate(gains)))
    whole, partial = (each[linear_sum_assignment(each, maximize=True)].sum() for each in (gains, gains.clip(0)))
    for solution, best in (
        (spec.Distinct.solve(list(range(25))), whole),
        (spec.Counted.solve(pairs), whole),
        (spec.Matched.solve(pairs), partial),
    ):
        assert (solution.method, solution.objective) == ("assignment", pytest.approx(best))


def test_equal_gains_count_the_matchings(spec):
    pairs = given(spec, dict.fromkeys(itertools.product(range(12), range(14)), 0))
    partial = sum(math.comb(12, size) * math.perm(14, size) for size in range(13))
    assert spec.Matched.marginals(pairs).log_partition == pytest.approx(math.log(partial))
    assert spec.Counted.marginals(pairs).log_partition == pytest.approx(math.log(math.perm(14, 12)))
    marginals = spec.Distinct.marginals(list(range(12)), fix=[(spec.Job, 0, 0)])
    assert marginals.exact
    assert marginals[spec.Job, 5] == pytest.approx({0: 0, **dict.fromkeys(range(1, 14), 1 / 13)})


@pytest.mark.parametrize("name", ["Matched", "Counted"])
def test_sums_over_subsets_are_those_of_tables(spec, name, monkeypatch, times):
    monkeypatch.setattr(planning, "_BRIEF_TRY", 10**9)
    inference, legal = getattr(spec, name), 0
    for seed in range(12 * times):
        chance = random.Random(seed)
        pairs = chance.sample([*itertools.product(range(chance.randint(4, 5)), range(chance.randint(4, 6)))], 15)
        given(spec, {pair: chance.gauss(0, [1, 300][seed % 2]) for pair in pairs})
        fix = [(spec.On, pair, chance.random() < 0.5) for pair in pairs[: seed % 4]]
        found = []
        for few in (0, 1000):
            monkeypatch.setattr(planning, "FEW_SCORES_TO_SUM", few)
            try:
                marginals = inference.marginals(pairs, fix=fix)
                found.append([marginals.log_partition, *(marginals[spec.On, each][True] for each in pairs)])
            except lbj.Infeasible:
                found.append([])
        assert found[0] == pytest.approx(found[1], abs=1e-9), seed
        legal += bool(found[0])
    assert legal > 5


def test_samples_of_an_assignment_follow_its_marginals(spec):
    given(spec, dict(np.ndenumerate(np.random.RandomState(0).normal(size=(8, 9)))))
    marginals, samples = spec.Distinct.marginals([*range(8)]), spec.Distinct.sample([*range(8)], 600)
    for worker, job in spec.GAINS:
        share = sum(each[spec.Job, worker] == job for each in samples) / len(samples)
        assert share == pytest.approx(marginals[spec.Job, worker][job], abs=0.07)


def test_an_assignment_with_too_few_jobs_has_no_answer(spec):
    given(spec, dict.fromkeys(itertools.product(range(13), range(12)), 1.0))
    with pytest.raises(lbj.Infeasible, match="distinct"):
        spec.Distinct.solve(list(range(13)))


def test_estimates_cross_between_matchings_that_differ_in_a_whole_cycle(spec, monkeypatch):
    """Any answer between the two is e**-12 times as likely, so moves of one pair would never get there."""
    ring = {(at, (at + step) % 6): 12 + 0.1 * step for at in range(6) for step in (0, 1)}
    pairs = given(spec, dict.fromkeys(itertools.product(range(6), repeat=2), -9) | ring)
    wanted = spec.Matched.marginals(pairs)[spec.On, (0, 1)][True]
    monkeypatch.setattr(planning, "is_past_exact_sums", lambda *_: True)
    estimate = spec.Matched.marginals(pairs, approximate=True)
    assert not estimate.exact
    assert wanted == pytest.approx(1 / (1 + math.exp(-0.6)), abs=1e-3)
    assert estimate[spec.On, (0, 1)][True] == pytest.approx(wanted, abs=0.06)


@pytest.mark.parametrize(("size", "noise"), [(14, 0.7), (13, 1.2), (12, 2), (11, 5)])
def test_clusters_have_the_optimum_of_all_their_triangles(spec, size, noise, times):
    for seed in range(2 * times):
        pairs = noisy_groups(spec, size, seed, noise)
        solution = spec.Clustered.solve(pairs)
        assert solution.optimal
        assert solution.objective == pytest.approx(spec.Triangles.solve(pairs).objective), seed


def test_clusters_are_legal_when_time_runs_out(spec):
    solution = spec.Hurried.problem(pairs := noisy_groups(spec, 45, 0, 3)).solve()
    sizes = map(len, solution.clusters(spec.On))
    assert len(solution.chosen(spec.On)) == sum(math.comb(each, 2) for each in sizes) <= 40
    assert 0 < solution.objective <= solution.bound < sum(max(spec.GAINS[each], 0) for each in pairs) + 1e-6


def test_an_answer_that_rounding_misses_is_still_found(spec):
    solution = spec.HurriedBetween.problem(noisy_groups(spec, 14, 1, 1)).solve()
    assert sum(math.comb(len(each), 2) for each in solution.clusters(spec.On)) == len(solution.chosen(spec.On)) == 7


@pytest.mark.parametrize("seed", range(4))
def test_a_tree_with_one_arc_from_its_root_is_the_best_of_those_for_each_arc(spec, seed):
    pairs = arcs(spec, 12, seed)
    from_root = [each for each in pairs if each[0] == 0]
    assert sum(each in from_root for each in spec.AnyRoots.solve(pairs).chosen(spec.On)) > 1
    fixes = [[(spec.On, each, each == only) for each in from_root] for only in from_root]
    solution = spec.OneRoot.solve(pairs)
    assert is_tree(pairs, solution.chosen(spec.On))
    assert solution.method == "Chu-Liu-Edmonds"
    assert solution.objective == pytest.approx(max(spec.AnyRoots.solve(pairs, fix=each).objective for each in fixes))
    sums = [spec.AnyRoots.marginals(pairs, fix=each).log_partition for each in fixes]
    assert spec.OneRoot.marginals(pairs).log_partition == pytest.approx(np.logaddexp.reduce(sums))


def test_equal_arcs_give_cayleys_number_of_trees(spec):
    pairs = given(spec, dict.fromkeys(arcs(spec, 60, 0), 0))
    marginals = spec.AnyRoots.marginals(pairs)
    assert marginals.log_partition == pytest.approx(58 * math.log(60))
    assert marginals[spec.On, (0, 7)][True] == pytest.approx(2 / 60)
    assert marginals[spec.On, (3, 7)][True] == pytest.approx(1 / 60)


def test_equal_spans_count_the_ways_to_segment_and_to_bracket(spec):
    spans = given(spec, dict.fromkeys(itertools.combinations(range(31), 2), 0))
    fibonacci = [0, 1]
    while len(fibonacci) < 62:
        fibonacci.append(sum(fibonacci[-2:]))
    assert spec.Flat.marginals(spans).log_partition == pytest.approx(math.log(fibonacci[61]))
    # The little Schröder number, times a free choice for the whole and for each single token.
    schroeder = sum(math.comb(29, k) * math.comb(29, k - 1) * 2 ** (k - 1) for k in range(1, 30)) // 29
    assert spec.Brackets.marginals(spans).log_partition == pytest.approx(math.log(schroeder * 2**31))


@pytest.mark.parametrize("seed", range(3))
def test_nested_spans_have_the_optimum_of_their_pairs(spec, seed):
    chance = random.Random(seed)
    spans = given(spec, {(a, b): chance.gauss(-1, 1) for a in range(24) for b in range(a + 1, a + 7)})
    assert spec.Brackets.solve(spans).method == "CKY"
    for own, plain in ((spec.Brackets, spec.Uncrossed), (spec.FewBrackets, spec.FewUncrossed)):
        assert own.solve(spans).objective == pytest.approx(plain.solve(spans).objective)


def test_spans_that_rules_bar_do_not_count_against_the_limit_on_sums(spec):
    live = {(0, 3): 1, (2, 5): 2, (9, 12): 0.5, (20, 21): -1}
    spans = given(spec, {(a, b): 0 for a in range(40) for b in range(a + 1, a + 9)} | live)
    assert spec.Pruned.marginals(spans).log_partition == pytest.approx(spec.Pruned.marginals([*live]).log_partition)


def test_sums_past_the_limit_are_refused_unless_an_estimate_will_do(spec, monkeypatch):
    monkeypatch.setenv("LBJ_MAX_COUNTING", "20000")
    pairs = noisy_groups(spec, 16, 0, 0.5)
    with pytest.raises(lbj.SolverError, match=r"(?s)Clusters.*approximate=True"):
        spec.Clustered.marginals(pairs)
    assert not spec.Clustered.marginals(pairs, approximate=True).exact
