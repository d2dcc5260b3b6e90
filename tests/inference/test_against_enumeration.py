"""Random specs, compiled and solved on each path, against the enumeration of all assignments."""

import itertools
import math
import random

import pytest

import lbj

LABELS = {"Tag": ["a", "b", "c", "d"], "Flag": [False, True]}
VARIABLES = [("Tag", 0), ("Tag", 1), ("Tag", 2), ("Flag", 0), ("Flag", 1), ("Flag", 2)]
HEADER = """
python { SCORES = {} }
discrete Tag(int i) <- scores { return SCORES["Tag", i] }
discrete{false, true} Flag(int i) <- scores { return SCORES["Flag", i] }
constraint Differ(Classifier C, int i, int j) { C(i) !: C(j); }
"""


def formula(chance, depth, names):
    """Text, and a function of the assignment and of the quantified variables."""

    def index():
        return chance.choice([*"012", *names, *names])

    def value(a, env, classifier, i):
        return a[classifier, env[i] if i in env else int(i)]

    i, j = index(), index()
    if depth == 0 or chance.random() < 0.15:
        label, some = chance.choice("abcdz"), chance.sample("abcd", chance.randint(0, 3))
        return chance.choice(
            [
                (f"Tag({i}) :: {label!r}", lambda a, env: value(a, env, "Tag", i) == label),
                (f"{label!r} !: Tag({i})", lambda a, env: value(a, env, "Tag", i) != label),
                (f"Tag({i}) :: {some}", lambda a, env: value(a, env, "Tag", i) in some),
                (f"Tag({i}) !: {some}", lambda a, env: value(a, env, "Tag", i) not in some),
                (f"Tag({i}) :: Tag({j})", lambda a, env: value(a, env, "Tag", i) == value(a, env, "Tag", j)),
                (f"Flag({i})", lambda a, env: value(a, env, "Flag", i)),
                (f"Flag({i}) :: false", lambda a, env: not value(a, env, "Flag", i)),
                (f"@Differ(Flag, {i}, {j})", lambda a, env: value(a, env, "Flag", i) != value(a, env, "Flag", j)),
                (
                    f"{i} < {j}",
                    lambda a, env: env.get(i, 0) + int(i.isdigit() and i) < env.get(j, 0) + int(j.isdigit() and j),
                ),
            ]
        )
    kind = chance.choice(
        ["!", "/\\", "\\/", "\\/", "=>", "=>", "<=>", "forall", "exists", "atleast", "atmost", "exactly"]
    )
    if kind.isalpha():
        name, items = f"x{len(names)}", [chance.randrange(3) for _ in range(chance.randint(0, 4))]
        count = chance.randint(-1, len(items) + 1)
        text, holds = formula(chance, depth - 1, [*names, name])
        test = {
            "forall": len(items).__eq__,
            "exists": bool,
            "atleast": count.__le__,
            "atmost": count.__ge__,
            "exactly": count.__eq__,
        }[kind]
        head = kind if kind in ("forall", "exists") else f"{kind} {count} of"
        return f"{head} ({name} in {items}) ({text})", lambda a, env: test(
            sum(holds(a, {**env, name: x}) for x in items)
        )
    (left, p), (right, q) = formula(chance, depth - 1, names), formula(chance, depth - 1, names)
    return {
        "!": (f"!({left})", lambda a, env: not p(a, env)),
        "/\\": (f"({left}) /\\ ({right})", lambda a, env: p(a, env) and q(a, env)),
        "\\/": (f"({left})\n \\/ ({right})", lambda a, env: p(a, env) or q(a, env)),
        "=>": (f"({left}) =>\n ({right})", lambda a, env: not p(a, env) or q(a, env)),
        "<=>": (f"({left}) <=> ({right})", lambda a, env: p(a, env) == q(a, env)),
    }[kind]


def random_model(chance, name, scale):
    """An inference's text, and its instances as (test, weight)."""
    lines, instances = ["forall (i in range(3)) out Tag(i);", "forall (i in range(3)) out Flag(i);"], []
    for _ in range(chance.randint(1, 5)):
        text, holds = formula(chance, chance.randint(0, 3), ["y"])
        items = chance.sample(range(3), chance.randint(1, 2))
        weight = math.inf if chance.random() < 0.5 else chance.uniform(-1, 3) * scale
        # The constant keeps an inner `forall` from being one that the statement is written directly over.
        lines.append(
            f"{'' if weight == math.inf else f'penalty {weight!r} : '}forall (y in {items}) false \\/ ({text});"
        )
        instances += [(lambda a, holds=holds, y=y: holds(a, {"y": y}), weight) for y in items]
    body = "\n    ".join(lines)
    return f"inference {name} head int h {{ subjectto {{\n    {body}\n}} }}\n", instances


def enumerated(scores, instances):
    """For each assignment: how many hard instances it breaks, and its objective less the best scores."""
    results = {}
    for values in itertools.product(*(scores[variable] for variable in VARIABLES)):
        a = dict(zip(VARIABLES, values, strict=True))
        broken = [weight for holds, weight in instances if not holds(a)]
        gain = sum(scores[variable][a[variable]] - max(scores[variable].values()) for variable in VARIABLES)
        results[values] = broken.count(math.inf), gain - sum(weight for weight in broken if weight < math.inf)
    return results


def test_the_optimum_the_k_best_and_infeasibility_equal_enumeration(built, path, times):
    for chance in map(random.Random, range(12 * times)):
        scales = [(1, 0), (1e-7, 0), (1, 1e5), (1e-7, 1e5)] * 2
        models = [random_model(chance, f"M{number}", scale) for number, (scale, _) in enumerate(scales)]
        spec = built(HEADER + "".join(text for text, _ in models))
        for number, ((_, instances), (scale, shift)) in enumerate(zip(models, scales, strict=True)):
            for classifier, item in VARIABLES:
                possible = chance.sample(LABELS[classifier], chance.choice([len(LABELS[classifier]), 2, 2, 1]))
                spec.SCORES[classifier, item] = {label: shift + scale * chance.gauss(0, 1) for label in possible}
            check(spec, getattr(spec, f"M{number}"), instances, scale)


def check(spec, inference, instances, scale):
    results = enumerated(spec.SCORES, instances)
    best_scores = sum(max(scores.values()) for scores in spec.SCORES.values())

    def result(solution):
        broken, gain = results[tuple(solution[getattr(spec, name), item] for name, item in VARIABLES)]
        assert solution.optimal and solution.objective == pytest.approx(best_scores + gain, abs=1e-9)
        assert broken == sum(statement.weight == math.inf for statement in solution.violated)
        return broken, gain

    fewest = min(broken for broken, _ in results.values())
    gains = sorted((gain for broken, gain in results.values() if broken == fewest), reverse=True)
    assert result(inference.solve(0, on_infeasible="relax")) == (fewest, pytest.approx(gains[0], abs=1e-7 * scale))
    if fewest:
        with pytest.raises(lbj.Infeasible) as caught:
            inference.solve(0)
        assert caught.value.conflict
    else:
        solutions = inference.best(0, 4)
        assert [result(each) for each in solutions] == [
            (0, pytest.approx(gain, abs=1e-7 * scale)) for gain in gains[:4]
        ]
        assert len({tuple(value for _, value in each.items()) for each in solutions}) == len(solutions)


def test_every_count_in_every_position(built, path):
    positions = {
        "{}": lambda count, flag: count,
        "!({})": lambda count, flag: not count,
        "({}) => Flag(9)": lambda count, flag: not count or flag,
        "Flag(9) => ({})": lambda count, flag: not flag or count,
        "Flag(9) <=> ({})": lambda count, flag: flag == count,
    }
    cases = list(itertools.product(positions, ["atleast", "atmost"]))
    spec = built(
        HEADER
        + "".join(
            f"inference M{number} head tuple h {{ subjectto {{ out Flag(9); forall (i in range(h[0])) out Flag(i); "
            f"{position.format(f'{word} h[1] of (i in range(h[0])) Flag(i)')}; }} }}\n"
            for number, (position, word) in enumerate(cases)
        )
    )
    chance = random.Random(0)
    for (number, (position, word)), n in itertools.product(enumerate(cases), range(5)):
        for k in range(-1, n + 2):
            gains = {item: chance.gauss(0, 1) for item in [*range(n), 9]}
            spec.SCORES.update({("Flag", item): {False: 0.0, True: gain} for item, gain in gains.items()})
            feasible = [
                sum(itertools.compress(gains.values(), values))
                for values in itertools.product([False, True], repeat=n + 1)
                if positions[position](sum(values[:n]) >= k if word == "atleast" else sum(values[:n]) <= k, values[n])
            ]
            if feasible:
                assert getattr(spec, f"M{number}").solve((n, k)).objective == pytest.approx(max(feasible))
            else:
                with pytest.raises(lbj.Infeasible):
                    getattr(spec, f"M{number}").solve((n, k))
