"""Every structure of `lbj.rules`, alone and under random rules, against the enumeration of all its answers."""

import itertools
import math
import random
from collections import Counter
from types import SimpleNamespace

import highspy
import numpy as np
import pytest
from structures import STRUCTURES

import lbj
import lbj.rules
from lbj._global_constraints.kinds import KINDS
from lbj._solving import exact, planning, tiers
from lbj._solving.ilp import branching

HEADER = """
from lbj.rules import *
python { SCORES = {} }
discrete A(tuple p) <- scores { return SCORES["A", p] }
discrete B(tuple p) <- scores { return SCORES["B", p] }
discrete Other(int i) <- scores { return SCORES["Other", i] }
constraint More(object h) {
    out Other(0);
    for weight, tests in h.clauses:
        if weight is None:
            exists ((C, item, label, sign) in tests) (C(item) :: label <=> sign);
        else:
            penalty (weight) : exists ((C, item, label, sign) in tests) (C(item) :: label <=> sign);
    for C, items, is_exact in h.counts:
        atmost 1 of (p in items) C(p) !: h.unchosen;
        is_exact => exists (p in items) C(p) !: h.unchosen;
}
"""
METHODS = {"Matching": "assignment", **{each.__name__: each.method for each in KINDS}}


@pytest.fixture(scope="module")
def spec(built):
    text = HEADER
    for name, (candidates, _) in STRUCTURES.items():
        count = len(candidates(random.Random(0), 6))
        call = f"@{name}({', '.join(f'{own}, h.lists[{at}]' for at, own in enumerate('AB'[:count]))})"
        text += f"inference Under{name} head object h {{ subjectto {{ {call}; @More(h); }} }}\n"
        text += f"inference Soft{name} head object h {{ subjectto {{ penalty 1.5 : {call}; @More(h); }} }}\n"
    return built(text)


@pytest.fixture(params=STRUCTURES)
def name(request):
    return request.param


class Case:
    """A random head, and the objective of each of its legal answers."""

    def __init__(self, spec, name, seed, *, rules, scale=1.0, size=9, penalty=math.inf):
        chance, (candidates, self.holds) = random.Random(seed), STRUCTURES[name]
        self.inference = getattr(spec, f"{'Under' if penalty == math.inf else 'Soft'}{name}")
        is_labelled = chance.random() < 0.3
        self.lists, self.penalty = candidates(chance, size - 3 * is_labelled), penalty
        labels = ["none", "x", "y"] if is_labelled else [False, True]
        self.variables = [
            (getattr(spec, own), pair) for own, pairs in zip("AB", self.lists, strict=False) for pair in pairs
        ]
        self.variables.append((spec.Other, 0))
        self.scores = []
        for classifier, item in self.variables:
            own = {label: scale * chance.gauss(0, 1) for label in labels}
            if rules and chance.random() < 0.04:
                own[chance.choice(labels)] = -math.inf
            self.scores.append(own)
            spec.SCORES[classifier.name, item] = own
        self.head = SimpleNamespace(lists=self.lists, clauses=[], counts=[], unchosen=labels[0])
        for _ in range(chance.randint(1, 3) if rules else 0):
            self._add_rule(chance, labels, scale, 1 if rules == "narrow" else 3)
        totals = ((values, self._objective(values)) for values in itertools.product(labels, repeat=len(self.variables)))
        self.answers = {values: total for values, total in totals if total > -math.inf}

    def _add_rule(self, chance, labels, scale, widest):
        if widest > 1 and chance.random() < 0.4:
            (classifier, pair), side = chance.choice(self.variables[:-1]), chance.randrange(2)
            items = [item for own, item in self.variables if own is classifier and item[side] == pair[side]]
            self.head.counts.append((classifier, items, chance.random() < 0.5))
            return
        chosen = chance.sample(self.variables, min(chance.randint(1, widest), len(self.variables)))
        tests = [(*each, chance.choice(labels), chance.random() < 0.5) for each in chosen]
        self.head.clauses.append((chance.choice([None, scale * chance.uniform(-1, 3)]), tests))

    def _objective(self, values):
        given, unchosen = dict(zip(self.variables, values, strict=True)), self.head.unchosen
        total = sum(scores[value] for scores, value in zip(self.scores, values, strict=True))
        flags = iter(values)
        sides = [each for pairs in self.lists for each in (pairs, [pair for pair in pairs if next(flags) != unchosen])]
        total -= 0 if self.holds(*sides) else self.penalty
        for weight, tests in self.head.clauses:
            if not any((given[classifier, item] == label) == sign for classifier, item, label, sign in tests):
                total -= math.inf if weight is None else weight
        for classifier, items, is_exact in self.head.counts:
            total -= 0 if is_exact <= sum(given[classifier, each] != unchosen for each in items) <= 1 else math.inf
        return total

    def values_in(self, solution):
        return tuple(solution[each] for each in self.variables)

    def chances(self):
        total = np.logaddexp.reduce(list(self.answers.values()))
        return {values: math.exp(own - total) for values, own in self.answers.items()}, total

    def error_of(self, marginals):
        wanted = Counter()
        for values, chance in self.chances()[0].items():
            wanted.update(dict.fromkeys(enumerate(values), chance))
        found = (each for at, variable in enumerate(self.variables) for each in [(at, marginals[variable])])
        return max(abs(chance - wanted[at, label]) for at, own in found for label, chance in own.items())


def test_each_structure_is_tested():
    assert set(STRUCTURES) == set(lbj.rules.__all__)


@pytest.mark.parametrize("way", ["own", "relaxations", "integers"])
def test_the_best_answer(spec, name, way, monkeypatch, times):
    monkeypatch.setattr(exact, "SEARCH_BUDGET", -(10**12))
    if way != "own":
        monkeypatch.setattr(exact, "recognised", lambda _: None)
        monkeypatch.setattr(planning, "_for_plain_rules", lambda *_: (planning.Method.LOCAL_CHOICE,))
        monkeypatch.setattr(branching, "RELAXATIONS", 0 if way == "integers" else 2000)
    methods = Counter()
    for seed in range((45 if way == "own" else 12) * times):
        case = Case(spec, name, seed, rules=[None, "narrow", "wide"][seed % 3], scale=[1, 1e-6, 1e5][seed // 3 % 3])
        if not case.answers:
            with pytest.raises(lbj.Infeasible):
                case.inference.solve(case.head)
            continue
        solution, best = case.inference.solve(case.head), max(case.answers.values())
        assert case.answers[case.values_in(solution)] == pytest.approx(best, rel=1e-9), seed
        assert solution.optimal
        assert solution.objective == solution.bound == pytest.approx(best, rel=1e-9)
        methods[solution.method] += 1
    assert methods[METHODS[name] if way == "own" else "HiGHS"] > 0, methods


@pytest.mark.parametrize("name", ["Tree", "Matching"])
def test_a_score_that_rounding_left_near_zero_does_not_make_the_others_huge(spec, name, monkeypatch):
    monkeypatch.setattr(exact, "SEARCH_BUDGET", -(10**12))
    monkeypatch.setattr(tiers, "_solved", lambda *_: pytest.fail("it was solved again"))
    for seed in range(10):
        case = Case(spec, name, seed, rules=None)
        best = max(case.answers, key=case.answers.get)
        spec.SCORES["Other", 0] = {label: 1e-8 * (label == best[-1]) for label in case.scores[-1]}
        assert case.values_in(case.inference.solve(case.head)) == best


def test_the_next_best_answers(spec, name, times):
    for seed in range(8 * times):
        if (case := Case(spec, name, seed, rules=[None, "wide"][seed % 2])).answers:
            found = case.inference.best(case.head, 4)
            assert [case.answers[case.values_in(each)] for each in found] == pytest.approx(
                sorted(case.answers.values(), reverse=True)[:4]
            )
            assert len({*map(case.values_in, found)}) == len(found)


def test_exact_sums(spec, name, times):
    for seed in range(24 * times):
        case = Case(spec, name, seed, rules=[None, "narrow", "wide"][seed % 3], scale=[1, 300][seed // 3 % 2])
        if not case.answers:
            with pytest.raises(lbj.Infeasible):
                case.inference.marginals(case.head)
            continue
        marginals, (chances, total) = case.inference.marginals(case.head), case.chances()
        assert marginals.exact
        assert marginals.log_partition == pytest.approx(total, abs=1e-8), seed
        assert case.error_of(marginals) < 1e-9, seed
        assert marginals.solution.probability == pytest.approx(max(chances.values()), abs=1e-9)


@pytest.mark.parametrize("is_estimate", [False, True])
def test_samples(spec, name, is_estimate, monkeypatch):
    if is_estimate:
        monkeypatch.setattr(planning, "is_past_exact_sums", lambda *_: True)
        monkeypatch.setattr(planning, "FEW_SCORES", 0)
    for seed, rules in enumerate([None, "narrow", "wide"]):
        if (case := Case(spec, name, seed + 1, rules=rules, size=8)).answers:
            drawn = Counter(map(case.values_in, case.inference.sample(case.head, 400, seed, approximate=is_estimate)))
            chances = case.chances()[0]
            assert drawn.keys() <= chances.keys()
            assert all(abs(drawn[each] - 400 * p) < 3 + 5 * math.sqrt(400 * p) for each, p in chances.items()), seed


def test_estimates(spec, name, monkeypatch, times):
    monkeypatch.setattr(planning, "is_past_exact_sums", lambda *_: True)
    estimated = 0
    for seed in range(6 * times):
        if (case := Case(spec, name, seed, rules=[None, "narrow", "wide"][seed % 3])).answers:
            marginals = case.inference.marginals(case.head, approximate=True)
            assert case.error_of(marginals) < 0.08, seed
            estimated += not marginals.exact
    assert estimated


def test_a_structure_may_have_a_penalty(spec, name):
    for seed in range(8):
        if (case := Case(spec, name, seed, rules="narrow", penalty=1.5)).answers:
            assert case.inference.solve(case.head).objective == pytest.approx(max(case.answers.values()))


def test_a_clash_names_the_structure_which_relaxing_keeps(spec, name):
    clashes = 0
    for seed in range(6):
        case = Case(spec, name, seed, rules=None)
        illegal = (
            each for each in itertools.product(case.scores[0], repeat=len(case.scores)) if each not in case.answers
        )
        if (values := next(illegal, None)) is None:
            continue
        legal, clashes = case.answers, clashes + 1
        case.head.clauses = [(None, [(*each, value, True)]) for each, value in zip(case.variables, values, strict=True)]
        with pytest.raises(lbj.Infeasible) as raised:
            case.inference.solve(case.head)
        assert [each.constraint for each in raised.value.conflict].count(name) == 1
        relaxed = case.inference.solve(case.head, on_infeasible="relax")
        assert case.values_in(relaxed) in legal
        assert len(relaxed.violated) == min(sum(map(lambda a, b: a != b, each, values)) for each in legal)
    assert clashes


def test_its_program_can_be_written(spec, name, tmp_path):
    case = Case(spec, name, 3, rules=None)
    case.inference.problem(case.head).write_lp(tmp_path / "own.lp")
    (highs := highspy.Highs()).silent()
    highs.readModel(str(tmp_path / "own.lp"))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(max(case.answers.values()))
