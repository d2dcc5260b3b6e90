"""Random factor graphs with rules, solved on each path, against the enumeration of all assignments."""

import itertools
import math
import random

import highspy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lbj
from lbj._solving.elimination import ordering
from lbj._solving.ilp import branching as ilp
from lbj._solving.ilp import lowering

HEADER = r"""
python { SCORES, ALLOWED = {}, {} }
discrete{"a", "b", "c"} Tag(int i) <- learn using { return i % 2 }, { return i / 4 } allowed ALLOWED.get(i) end
discrete Flag(int i) <- scores { return SCORES[i] }
factor One(int i) <- Tag(i)
factor Two(Classifier A, int i, Classifier B, int j) <- A(i), B(j) using { sense j }
factor Three(int i, int j, int k) <- Tag(i), Flag(j), Tag(k)
inference Any head tuple h {
    Tag normalizedby Scale(2)
    subjectto {
        forall (i in range(4)) out Tag(i);
        forall (i in range(2)) out Flag(i);
        for kind, i, j, k, weight in h:
            if kind == "one":
                @One(i);
            if kind == "two":
                @Two(Tag, i, Tag, j);
            if kind == "mixed":
                @Two(Flag, i % 2, Tag, j);
            if kind == "three":
                @Three(i, j % 2, k);
            if kind == "pair":
                penalty weight : Tag(i) :: "a" => Tag(j) :: {"b", "c"};
            if kind == "same":
                penalty weight : (Tag(i) :: Tag(j) <=> Flag(k % 2)) /\ Tag(k) !: "c";
            if kind == "wide":
                penalty weight : atmost 1 of (x in range(4)) Tag(x) :: "abc"[i % 3] \/ Flag(x % 2);
            if kind == "learned":
                penalty learn : Tag(i) :: Tag(j);
    }
    with SOLVER()
}
"""
KINDS = ["one", "two", "two", "mixed", "three", "pair", "same", "wide", "learned"]


def no_plan(graph):
    return None


PATHS = {
    "elimination": {},
    "linear program": {(ordering, "plan_for"): no_plan},
    "integer program": {(ordering, "plan_for"): no_plan, (ilp, "RELAXATIONS"): 0},
    "sparse tables": {(ordering, "plan_for"): no_plan, (lowering, "LARGEST_DENSE"): 0},
    "some rules left out": {(ordering, "BUDGET"): 20, (ordering, "BUDGET_PER_CELL"): 0},
}


def built(project, solver="ILPInference"):
    return project.build(HEADER.replace("SOLVER", solver))


def randomised(spec, chance, head, density=0.7):
    """Sets random scores and weights, and gives a plain function from values to their score."""
    for i in range(2):
        spec.SCORES[i] = {flag: chance.gauss(0, 1) for flag in chance.choice([(False, True), (True, False), (True,)])}
    spec.ALLOWED.clear()
    spec.ALLOWED[chance.randrange(4)] = chance.sample("abc", chance.randint(1, 3))
    flags, weights = (False, True), {"Any#1": chance.gauss(0, 1)}
    owners = {
        "Tag": (["abc"], ["Tag#1=0", "Tag#1=1", "Tag#2"]),
        "One": (["abc"], []),
        "Two(Tag, Tag)": (["abc", "abc"], [f"Two#1:{j}" for j in range(4)]),
        "Two(Flag, Tag)": ([flags, "abc"], ["Two#1:0"]),
        "Three": (["abc", flags, "abc"], []),
    }
    for owner, (labels, features) in owners.items():
        for values, feature in itertools.product(itertools.product(*labels), [*features, "(bias)"]):
            if chance.random() < density:
                weights[owner, values, feature] = chance.randint(-16, 16) / 8
    default = spec.Any.weights.default = chance.choice([0, 0, -0.5])
    spec.Any.weights = lbj.Vector()
    for key, weight in weights.items():
        spec.Any.weights[key] = weight

    def of(owner, values, features=None):
        features = {"(bias)": 1, **(features or {})}
        return sum(weights.get((owner, values, name), default) * strength for name, strength in features.items())

    def score(tags, flags):
        if any(tags[i] not in allowed for i, allowed in spec.ALLOWED.items()):
            return -math.inf
        total = sum(spec.SCORES[i].get(flag, -math.inf) for i, flag in enumerate(flags))
        total += 2 * sum(of("Tag", (tag,), {f"Tag#1={i % 2}": 1, "Tag#2": i / 4}) for i, tag in enumerate(tags))
        for kind, i, j, k, weight in head:
            total += {
                "one": of("One", (tags[i],)),
                "two": of("Two(Tag, Tag)", (tags[i], tags[j]), {f"Two#1:{j}": 1}),
                "mixed": of("Two(Flag, Tag)", (flags[i % 2], tags[j]), {f"Two#1:{j}": 1}),
                "three": of("Three", (tags[i], flags[j % 2], tags[k])),
                "pair": 0 if tags[i] != "a" or tags[j] != "a" else -weight,
                "same": 0 if (tags[i] == tags[j]) == flags[k % 2] and tags[k] != "c" else -weight,
                "wide": 0 if sum(tags[x] == "abc"[i % 3] or flags[x % 2] for x in range(4)) <= 1 else -weight,
                "learned": 0 if tags[i] == tags[j] else -weights["Any#1"],
            }[kind]
        return total

    return score


def random_head(chance, kinds=KINDS):
    def weight():
        return math.inf if chance.random() < 0.25 else chance.uniform(-2, 4)

    return tuple((chance.choice(kinds), *chance.choices(range(4), k=3), weight()) for _ in range(chance.randint(1, 8)))


def enumerated(score):
    values = itertools.product(itertools.product("abc", repeat=4), itertools.product((False, True), repeat=2))
    return sorted((total for tags, flags in values if (total := score(tags, flags)) > -math.inf), reverse=True)


def values_of(spec, solution):
    return [solution[spec.Tag, i] for i in range(4)], [solution[spec.Flag, i] for i in range(2)]


def check(spec, head, score):
    totals, problem = enumerated(score), spec.Any.problem(head)
    if not totals:
        with pytest.raises(lbj.Infeasible):
            problem.solve()
        assert any(each.weight == math.inf for each in problem.solve("relax").violated)
        return
    solutions = problem.best(4)
    assert [each.objective for each in solutions] == pytest.approx(totals[:4], abs=1e-5)
    assert len({repr(values_of(spec, each)) for each in solutions}) == len(solutions)
    for each in solutions:
        assert each.optimal and score(*values_of(spec, each)) == pytest.approx(each.objective, abs=1e-5)
        assert spec.Any.weights @ problem.features(each) == pytest.approx(problem.score(each), abs=1e-5)
    partial = dict(solutions[0].items()[::2])
    assert spec.Any.weights @ problem.features(partial) == pytest.approx(problem.score(partial), abs=1e-5)


@pytest.mark.parametrize("path", PATHS)
def test_every_exact_path_equals_enumeration(project, monkeypatch, path):
    spec, methods = built(project), set()
    for (module, name), value in PATHS[path].items():
        monkeypatch.setattr(module, name, value)
    for chance in map(random.Random, range(40)):
        head = random_head(chance)
        check(spec, head, randomised(spec, chance, head, 0.25 if path == "sparse tables" else 0.7))
        methods.add(spec.Any.solve(head, on_infeasible="relax").method)
    assert ({"Viterbi", "variable elimination"} if path == "elimination" else {"HiGHS"}) <= methods


def test_viterbi_equals_enumeration_on_chains_in_any_order(project):
    spec = built(project, "Viterbi")

    @settings(max_examples=40)
    @given(st.permutations(range(4)), st.randoms(use_true_random=True))
    def on_a_chain(order, chance):
        links = [chance.sample(order[at : at + 2], 2) for at in chance.choices(range(3), k=8)]
        kinds = ["one", "two", "two", "pair", "learned"]
        head = tuple((chance.choice(kinds), i, j, 0, chance.choice([math.inf, 1.5, -1])) for i, j in links)
        check(spec, head, randomised(spec, chance, head))

    on_a_chain()


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (
            [("two", 0, 1), ("two", 1, 2), ("two", 2, 0)],
            r"closes a loop:\n.*factor Two <- A\(i\), B\(j\).*i = 2.*j = 0",
        ),
        ([("two", 0, 1), ("two", 1, 2), ("pair", 3, 1)], r"third neighbour:\n.*spec.lbj:22, in Any: penalty weight"),
        ([("three", 0, 1)], r"more than two variables:\n.*spec.lbj:6, in Three"),
        ([("wide", 0, 0)], r"more than two variables:\n.*atmost 1"),
    ],
)
def test_viterbi_names_the_statement_that_breaks_the_chain(project, links, message):
    spec = built(project, "Viterbi")
    spec.SCORES.update({i: {False: 0, True: 1} for i in range(2)})
    with pytest.raises(lbj.ConstraintError, match=message):
        spec.Any.solve(tuple((*link, 2, 1.0) for link in links))


@pytest.mark.parametrize("solver", ["Greedy", "BeamSearch", "(lambda: BeamSearch(400))"])
def test_searches_obey_the_rules_and_a_wide_beam_is_exact(project, solver):
    spec, misses = built(project, solver), 0
    for chance in map(random.Random, range(60)):
        head = random_head(chance)
        score = randomised(spec, chance, head)
        if totals := enumerated(score):
            solution = spec.Any.solve(head)
            assert solution.objective == pytest.approx(score(*values_of(spec, solution)), abs=1e-5)
            misses += solution.objective < totals[0] - 1e-5
    assert {"Greedy": misses > 5, "BeamSearch": misses < 5}.get(solver, misses == 0)


def test_the_written_program_has_the_same_optimum_and_a_chains_relaxation_is_integral(project):
    spec = built(project)
    for chance in map(random.Random, range(15)):
        head = tuple(
            (kind, i, i + 1, 0, chance.choice([math.inf, 2, -1])) for kind in ("two", "pair") for i in range(3)
        )
        totals = enumerated(randomised(spec, chance, head))
        spec.Any.problem(head).write_lp("chain.lp")
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("solve_relaxation", True)
        solver.readModel("chain.lp")
        solver.run()
        assert solver.getObjectiveValue() == pytest.approx(totals[0], abs=1e-5)
