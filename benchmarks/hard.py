"""Hard problems beside CP-SAT, toulbar2 and SciPy, and many answers beside one."""

import itertools
import json
import pickle
import statistics
import sys
from types import SimpleNamespace

import hard_peers
import numpy as np
from harness import Result, build, copy_specs, imported, main, median_seconds, run
from rounding import Down, Up

PROBLEMS = 5


class Problem(SimpleNamespace):
    __hash__, __eq__ = object.__hash__, object.__eq__


def problem(chance, n, k, pairs=(), **more):
    """With Gaussian scores."""
    scores = [dict(enumerate(row)) for row in chance.normal(size=(n, k)).tolist()]
    return Problem(n=n, k=k, scores=scores, edges=[(i, j, chance.uniform(0.2, 0.9)) for i, j in pairs], **more)


def seeded(make):
    return [make(np.random.default_rng(seed)) for seed in range(PROBLEMS)]


def built(scratch):
    build((folder := copy_specs(scratch)) / "hard.lbj")
    return imported(folder, "hard_lbj")


def in_ms(seconds, rounded=Up):
    return f"{rounded(1000 * seconds):,.1f} ms"


def beside_peers(workload, problems, scratch, repeats):
    """The mean time of a problem. lbjc's includes grounding, and a peer's includes making its model."""
    spec = built(scratch)
    inference = getattr(spec, workload)
    optima = [each.objective for each in inference.solve_all(problems)]
    (seconds,) = median_seconds([lambda: inference.solve_all(problems)], repeats)
    (scratch / "problems").write_bytes(pickle.dumps([SimpleNamespace(**vars(each)) for each in problems]))
    for peer in hard_peers.PEERS:
        lines = run(sys.executable, hard_peers.__file__, peer, workload, scratch / "problems").output.splitlines()
        times, answers = zip(*(json.loads(line[1:]) for line in lines if line.startswith("=")), strict=True)
        for p, optimum, labels in zip(problems, optima, filter(None, answers), strict=False):
            score = inference.problem(p).score({(spec.Pick, (p, i)): label for i, label in enumerate(labels)})
            np.testing.assert_allclose(optimum, score, atol=1e-3)
        # A peer is stopped at the first problem that it cannot prove.
        own, theirs, over = seconds / len(problems), sum(times) / len(problems), "over " * (None in answers)
        yield Result(workload, in_ms(own), f"{peer} {over}{in_ms(theirs, Down)}", f"{over}{Down(theirs / own):.1f}x")


def potts(data, scratch, repeats):
    grid = [(i, j) for i in range(625) for j in (i + 1, i + 25) if j < 625 and (j > i + 1 or j % 25)]
    return beside_peers("Potts", seeded(lambda chance: problem(chance, 625, 5, grid)), scratch, repeats)


def colour(data, scratch, repeats):
    def make(chance):
        return problem(chance, 50, 6, [pair for pair in itertools.combinations(range(50), 2) if chance.random() < 0.15])

    return beside_peers("Colour", seeded(make), scratch, repeats)


def fields(data, scratch, repeats):
    return beside_peers("Fields", seeded(lambda chance: problem(chance, 40, 12)), scratch, repeats)


def budget(data, scratch, repeats):
    from scipy.optimize import LinearConstraint, milp

    def make(chance):
        prices = chance.uniform(1, 100, 300)
        return problem(chance, 300, 2, prices=prices.tolist(), budget=prices.sum() / 5)

    def peer(p):
        gains = np.array([row[1] - row[0] for row in p.scores])
        limit, exact = LinearConstraint(p.prices, ub=p.budget), {"mip_rel_gap": 0}
        found = milp(-gains, integrality=np.ones(p.n), bounds=(0, 1), constraints=limit, options=exact)
        return sum(row[0] for row in p.scores) - found.fun

    inference, problems = built(scratch).Budget, seeded(make)
    np.testing.assert_allclose([each.objective for each in inference.solve_all(problems)], [*map(peer, problems)])
    own, theirs = median_seconds([lambda: inference.solve_all(problems), lambda: [*map(peer, problems)]], repeats)
    yield Result(
        "Budget", in_ms(own / PROBLEMS), f"SciPy {in_ms(theirs / PROBLEMS, Down)}", f"{Down(theirs / own):.1f}x"
    )


def many_answers(data, scratch, repeats):
    inference, ratios = built(scratch).Spans, []
    for p in seeded(lambda chance: problem(chance, 500, 9)):
        ratios.append(median_seconds([lambda p=p: inference.best(p, 100), lambda p=p: inference.solve(p)], repeats))
    many, one = map(statistics.mean, zip(*ratios, strict=True))
    yield Result("`best(s, 100)` on 500 tokens", in_ms(many), f"one solve {in_ms(one)}", f"{Up(many / one):.1f} solves")


def independent_parts(data, scratch, repeats):
    """Each part is a budget over 16 items. The head mentions their items in turns."""
    inference, chance = built(scratch).Budgets, np.random.default_rng(0)
    parts = [problem(chance, 16, 2, prices=chance.integers(10, 40, 16).tolist(), budget=100) for _ in range(1000)]
    for name, total in (("solve", "objective"), ("marginals", "log_partition")):
        call = getattr(inference, name)
        np.testing.assert_allclose(getattr(call(parts), total), sum(getattr(call([each]), total) for each in parts))
        whole, apart = median_seconds(
            [lambda call=call: call(parts), lambda call=call: all(call([each]) for each in parts)], repeats
        )
        yield Result(
            f"`{name}` on 1,000 independent parts",
            in_ms(whole),
            f"one by one {in_ms(apart, Down)}",
            f"{Up(whole / apart):.2f} times as long",
        )


BENCHMARKS = (potts, colour, fields, budget, many_answers, independent_parts)

if __name__ == "__main__":
    main(*BENCHMARKS)
