"""A problem that is one `distinct`, against SciPy's assignment; and those that only look like one."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import lbj
from lbj._solving import all_different, patience

SPEC = """
discrete{*range(20)} Job(int worker) <- scores { return {} }
inference Plain head list workers { subjectto { distinct (w in workers) Job(w); } }
inference Backwards head list workers {
    subjectto { forall (w in workers) out Job(w); distinct (w in workers[::-1]) Job(w); }
}
inference ButOne head list workers { subjectto { out Job(workers[0]); distinct (w in workers[1:]) Job(w); } }
inference ButOneJob head list workers {
    subjectto { forall (job in range(1, 20)) atmost 1 of (w in workers) Job(w) :: job; }
}
inference Soft head list workers { subjectto { penalty 0.001 : distinct (w in workers) Job(w); } }
"""
DRAWS = {
    "gaussian": lambda chance, shape: chance.normal(size=shape),
    "many ties": lambda chance, shape: chance.integers(0, 3, shape).astype(float),
    "alike rows": lambda chance, shape: chance.normal(size=shape[1]) + chance.normal(size=shape) / 100,
    "large offsets": lambda chance, shape: 1e9 * chance.normal(size=(shape[0], 1)) + chance.normal(size=shape),
}


def best_total(scores):
    return scores[linear_sum_assignment(scores, maximize=True)].sum()


def solved(spec, inference, scores):
    workers = list(range(len(scores)))
    return getattr(spec, inference).solve(workers, scores={spec.Job: (workers, scores)})


@pytest.mark.parametrize("inference", ["Plain", "Backwards"])
@pytest.mark.parametrize("draw", DRAWS)
def test_its_scores_are_solved_where_they_lie(built, calls, inference, draw):
    spec, chance, dense = built(SPEC), np.random.default_rng(0), calls(all_different, "best")
    for count in [*range(10, 21), 20, 20, 20]:
        scores = DRAWS[draw](chance, (count, 20))
        jobs = [job for _, job in solved(spec, inference, scores).items()]
        gaps = scores - scores.max(axis=1, keepdims=True)
        assert len({*jobs}) == count and gaps[range(count), jobs].sum() == pytest.approx(best_total(gaps), abs=1e-9)
    assert len(dense) > 10


def test_too_many_workers_have_no_answer(built):
    with pytest.raises(lbj.Infeasible, match="distinct"):
        solved(built(SPEC), "Plain", np.random.default_rng(0).normal(size=(21, 20)))


def test_an_answer_that_breaks_nothing_is_the_local_choice(built):
    assert solved(built(SPEC), "Plain", np.eye(20)).method == "the local choice"


def test_problems_that_only_look_like_one_keep_their_own_answers(built, calls):
    spec, dense = built(SPEC), calls(all_different, "best")
    scores = np.random.default_rng(0).normal(size=(20, 20))
    barred = np.where(np.eye(20), -np.inf, scores)
    assert solved(spec, "Plain", barred).objective == pytest.approx(best_total(barred))
    assert solved(spec, "ButOne", scores).objective == pytest.approx(scores[0].max() + best_total(scores[1:]))
    shared = np.hstack([scores[:, :1].repeat(20, axis=1), scores])
    assert solved(spec, "ButOneJob", scores).objective == pytest.approx(best_total(shared))
    assert solved(spec, "Soft", scores).objective == pytest.approx(scores.max(axis=1).sum() - 0.001)
    assert not dense


def test_past_its_time_limit_it_finishes_greedily(built, monkeypatch):
    spec = built(SPEC.replace("range(20)", "range(400)"))
    scores, workers = np.outer(range(400), range(400)) / 400.0, list(range(400))
    assert spec.Plain.solve(workers, scores={spec.Job: (workers, scores)}).optimal
    monkeypatch.setattr(patience, "is_past", lambda deadline: True)
    late = spec.Plain.solve(workers, scores={spec.Job: (workers, scores)})
    assert not late.optimal and len({job for _, job in late.items()}) == 400
    assert late.objective < best_total(scores) <= late.bound


def test_scores_whose_differences_overflow_get_a_legal_answer(built):
    scores = np.tile(np.where(np.arange(20) < 5, 1.2e308, -1.2e308), (20, 1))
    found = solved(built(SPEC), "Plain", scores)
    assert not found.optimal and len({job for _, job in found.items()}) == 20
