"""Rules that are kept only as clauses, and answers under a time limit."""

import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

import lbj
from lbj._inference import grounding
from lbj._logic import evaluation
from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules
from lbj._solving.ilp.program import LinearProgram
from lbj._solving.ilp.rounding import Rounder

CLUSTERS = (ROOT / "benchmarks" / "specs" / "clusters.lbj").read_text()
MIXED = """
    python { SCORES, RULES = {}, [] }
    discrete{"a", "b", "c"} V(int n) <- scores { return SCORES[n] }
    inference I head int count {
        subjectto {
            forall (n in range(count)) out V(n);
            for weight, parts in RULES:
                if weight is None:
                    exists ((n, labels) in parts) V(n) :: labels;
                else:
                    penalty weight : exists ((n, labels) in parts) V(n) :: labels;
        }
    }
"""


def test_clauses_give_the_answers_that_whole_statements_do(project, monkeypatch):
    monkeypatch.setattr(grounding, "RULES_IN_FULL", 0)
    spec, chance, outcomes = project.build(MIXED), random.Random(0), set()
    for _ in range(300):
        spec.SCORES.update(
            {n: {v: chance.random() for v in chance.sample("abc", chance.randint(2, 3))} for n in range(4)}
        )
        formulas = [
            [(n, chance.sample("abc", chance.choice([1, 1, 2]))) for n in chance.sample(range(4), 2)] for _ in range(8)
        ]
        spec.RULES[:] = [(chance.choice([None, None, 0.3]), chance.choice(formulas)) for _ in range(12)]
        try:
            expected = spec.I.problem(4).solve().objective
        except lbj.Infeasible as error:
            with pytest.raises(lbj.Infeasible) as again:
                spec.I.solve(4)
            assert str(again.value) == str(error)
            outcomes.add("infeasible")
        else:
            solution = spec.I.solve(4)
            assert solution.objective == pytest.approx(expected) == spec.I.problem(4).score(solution)
            outcomes.add(solution.method)
    assert {"infeasible", "HiGHS"} <= outcomes


@pytest.mark.parametrize("in_full", [0, 10**9])
def test_a_time_limit_on_a_hard_clustering_gives_a_clustering(project, monkeypatch, in_full):
    monkeypatch.setattr(grounding, "RULES_IN_FULL", in_full)
    spec = project.build(CLUSTERS.replace("    subjectto", "    with ILPInference(time_limit=0.01)\n    subjectto"))
    chance, mentions = random.Random(0), range(50)
    spec.GAINS.update({pair: chance.uniform(-1, 1) for pair in itertools.combinations(mentions, 2)})
    solution = spec.Clustering.problem(mentions).solve()
    links = {pair for (_, pair), value in solution.items() if value}
    assert not solution.optimal and links
    assert all(len(links & {*itertools.combinations(each, 2)}) != 2 for each in itertools.combinations(mentions, 3))


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(
            st.integers(1, 3),
            st.lists(st.tuples(st.integers(0, 3), st.integers(0, 1), st.booleans()), min_size=3, max_size=4),
        )
    )
)
def test_rounding_gives_no_point_that_breaks_a_rule(counts):
    formulas, rules = Formulas.of_sizes([2, 3, 2, 4]), Rules()
    for wanted, parts in counts:
        literals = [formulas.atom(choice, value) * (1 if sign else -1) for choice, value, sign in parts]
        rules.add(formulas.enough(wanted, literals), math.inf)
    program = LinearProgram.of(formulas, rules, choices=range(4))
    width = len(program.costs)
    point = Rounder(program).rounded(np.arange(width), np.zeros(width, np.uint8), math.inf)
    assert point is None or not evaluation.misses(formulas, rules, program.decode(formulas, point))


@settings(max_examples=200)
@given(
    clauses=st.lists(st.tuples(st.permutations(range(6)), st.integers(1, 3)), min_size=1),
    order=st.permutations(range(6)),
    wanted=st.lists(st.integers(0, 1), min_size=6, max_size=6),
)
def test_rounding_always_meets_rules_in_which_booleans_together_imply_one_more(clauses, order, wanted):
    formulas, rules = Formulas.of_sizes([2] * 6), Rules()
    for (implied, *others), count in clauses:
        literals = [formulas.atom(implied, 1), *(formulas.atom(choice, 0) for choice in others[:count])]
        rules.add(formulas.enough(1, literals), math.inf)
    program = LinearProgram.of(formulas, rules, choices=range(6))
    point = Rounder(program).rounded(np.array(order), np.array(wanted, np.uint8), math.inf)
    assert point is not None and not evaluation.misses(formulas, rules, program.decode(formulas, point))


def test_a_head_that_cannot_be_read_twice_is_not_taken_for_an_empty_one(project, monkeypatch):
    monkeypatch.setattr(grounding, "RULES_IN_FULL", 0)
    spec = project.build(
        CLUSTERS.replace(
            "            Link((a, b)) /",
            "            Link((a, b)); !Link((a, c)); Link((b, c));\n            Link((a, b)) /",
            1,
        )
    )
    spec.GAINS.update(dict.fromkeys(itertools.combinations(range(3), 2), 1.0))
    with pytest.raises(lbj.ConstraintError, match="not iterators"):
        spec.Clustering.solve(iter(range(3)))
