"""Random arithmetic, compiled and solved on each path, against exact fractions and the enumeration of assignments."""

import itertools
import math
import random

import highspy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_arithmetic import LABELS, VARIABLES, TooClose, random_spec, random_specs, scored

import lbj
from lbj._packages.declaration import core_of


def tie(inference, solution):
    """A share of what the answer gives up, which is huge if a huge reward is out of reach."""
    return 1e-6 * (1 + core_of(inference.problem(0)).problem.cost(core_of(solution).assignment))


def check_best(spec, inference):
    scores = sorted((score for _, score in scored(spec, inference.problem(0)) if score > -math.inf), reverse=True)
    if not scores:
        with pytest.raises(lbj.Infeasible) as caught:
            inference.solve(0)
        assert caught.value.conflict
        assert math.inf in [each.weight for each in inference.solve(0, on_infeasible="relax").violated]
        return None
    solutions = inference.best(0, 4)
    assert [each.objective for each in solutions] == pytest.approx(scores[:4], abs=tie(inference, solutions[-1]))
    assert len({tuple(value for _, value in each.items()) for each in solutions}) == len(solutions)
    return scores[0]


def test_every_score_equals_that_of_exact_fractions(built, times):
    for spec, inference, losses in random_specs(built, 12 * times):
        for a, score in scored(spec, inference.problem(0)):
            try:
                lost = [loss(a) for loss in losses]
            except TooClose:
                continue
            gain = sum(spec.SCORES[each][a[each]] for each in VARIABLES)
            # A miss is measured to within the tolerance too, and coefficients reach 1e9.
            assert score == pytest.approx(gain - sum(lost), rel=1e-9, abs=1e-2 if inference.name == "M5" else 1e-9)


def test_the_k_best_and_infeasibility_equal_enumeration(built, path, times):
    for spec, inference, _ in random_specs(built, 6 * times):
        check_best(spec, inference)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), clause=st.sampled_from(["", "with BeamSearch(300)"]))
def test_so_do_they_beside_factors_and_for_a_beam_that_keeps_everything(built, seed, clause):
    chance = random.Random(seed)
    for spec, inference, _ in random_spec(built, chance, "@Next(0); @Next(1);", clause):
        for labels in itertools.product(LABELS["Level"], repeat=2):
            inference.weights["Next", labels] = chance.gauss(0, 1)
        if (best := check_best(spec, inference)) is not None:
            assert (solution := inference.solve(0)).objective == pytest.approx(best, abs=tie(inference, solution))


@pytest.mark.parametrize("seed", range(10))
def test_a_written_program_has_the_same_optimum(built, project, seed):
    for spec, inference, _ in itertools.islice(random_spec(built, random.Random(seed)), 2):
        inference.problem(0).write_lp(project.folder / "p.lp")
        solver = highspy.Highs()
        solver.silent()
        solver.setOptionValue("mip_rel_gap", 0.0)
        solver.readModel(str(project.folder / "p.lp"))
        solver.run()
        if (best := check_best(spec, inference)) is None:
            assert solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible
        else:
            assert solver.getObjectiveValue() == pytest.approx(best, abs=1e-5)
