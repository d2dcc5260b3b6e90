"""Arithmetic in rules, as users write it. test_arithmetic_against_enumeration.py has the random problems."""

import itertools
import math
import unittest.mock

import pytest

import lbj
from lbj._solving.ilp.highs import HighsModel, Unsettled

HEADER = """
import numpy as np
from decimal import Decimal
python { GAINS = [3.0, 2.0, 1.0] }
discrete{false, true} Take(int i) <- scores { return {False: 0.0, True: GAINS[i]} }
discrete Stars(int i) <- scores { return {"1": 0.0, "2": 1.0, "10": 1.5 + i} }
discrete Team(int i) <- scores { return {"a": 2.0 + i, "b": 1.0, "c": 0.0} }
real Size(int i) <- { return i + 0.5 }
"""


def solving(project, body, declarations=""):
    lines = "\n        ".join(body.split("\n"))
    spec = project.build(
        f"{HEADER}{declarations}\ninference M head range xs {{\n    subjectto {{\n        {lines}\n    }}\n}}"
    )
    return spec, spec.M.solve(range(3))


def values(solution):
    return [value for _, value in solution.items()]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("sum([0.1, 0.2, 0.05][x] for x in xs if Take(x)) <= 0.3;", [True, True, False]),
        ("sum([0.1, 0.2, 0.05][x] for x in xs if Take(x)) < 0.3;", [True, False, True]),
        ("sum(Take(x) / 3 for x in xs) == 1;", [True, True, True]),
        ("sum([1e15, 6.1, 4.4000001][x] * Take(x) for x in xs) <= 10.5;", [False, True, False]),
        ("sum([2**51, 1, 1][x] * Take(x) for x in xs) <= 2**51 + 1;", [True, True, False]),
        ("sum([Size(x) for x in xs if Take(x)]) <= Size(2);", [True, True, False]),
        ("sum(np.float32(2) * Take(x) * Decimal('0.5') for x in xs) != 3;", [True, True, False]),
        ("1 <= Take(0) + Take(1) + Take(2) < 2;", [True, False, False]),
        ("Take(0) + Take(1)\n    + Take(2)\n<= 1;", [True, False, False]),
        ("sum(1 / x for x in xs if x if Take(x)) <= 1;", [True, False]),
        ("sum(1 / x for x in xs if x > 0 /\\ Take(x)) <= 1;", [True, False]),
        ("sum(y for x in xs if Take(x) for y in range(x + 1)) <= 1;", [True, True, False]),
        ("sum(Stars(x) for x in xs) <= 14;", ["2", "2", "10"]),
        ("sum(Stars(x) >= 2 for x in xs) <= 1;", ["1", "1", "10"]),
        ('sum(Team(x) :: "b" for x in xs) >= 2 * sum(Team(x) :: "a" for x in xs);', ["b", "b", "a"]),
        ('(Team(0) :: "a") + (Team(1) :: "a" \\/ Team(1) :: "b") <= 1;', ["b", "a"]),
        ("(Take(0) + Take(1) == 2) => !Take(2) /\\ Take(0) < Take(1);", [True, False, True]),
        ("distinct (x in xs) Team(x);", ["b", "c", "a"]),
        ("distinct (x in xs)\n    Team(x) \\/ false;", ["b", "c", "a"]),
        ("minimize sum(2.5 for x in xs if Take(x));", [True, False, False]),
        ("forall (x in xs) maximize -1.5 * Take(x);", [True, True, False]),
        ('maximize (Team(0) :: "c") * 3;', ["c"]),
        ('maximize Team(0) :: "b" /\\ !Take(2);', ["a", True]),
        ("for each in (Take,):\n    each(0) + each(1) + Take(2) <= 1;", [True, False, False]),
        ("penalty 1.5 per unit : forall (n in [0]) atmost n of (x in xs) Take(x);", [True, True, False]),
        ("penalty 1.5 per unit : Take(0) + Take(1) + Take(2) < 2;", [True, True, False]),
        ("for each in [Take]:\n    sum(each(x) for x in xs) <= 1;", [True, False, False]),
        ("forall (each in [Take]) sum(x + 1 for x in xs if each(x)) <= 3;", [True, True, False]),
        ("both = [Take]\nboth[0](0) + both[0](1) <= 1;", [True, False]),
        ("penalty 10 per unit : sum(Take(x) for x in xs) / 3 < 1;", [True, True, False]),
        ("len(xs)\n+ Take(0) <= 3;", [False]),
        ("minimize\n    sum(2.5 for x in xs if Take(x));", [True, False, False]),
        ("penalty 9 per unit : distinct (x in xs) Team(x);", ["b", "c", "a"]),
    ],
)
def test_a_form_gives_its_optimum(project, body, expected):
    spec, solution = solving(project, body)
    assert sorted(map(str, values(solution))) == sorted(map(str, expected))
    wanted = dict(zip(solution, expected, strict=True))
    assert spec.M.problem(range(3)).score(wanted) == pytest.approx(solution.objective)


def test_a_solution_reports_misses_but_no_terms_of_the_objective(project):
    body = "penalty 0.25 per unit : sum(1.5 for x in xs if Take(x)) == 2;\nminimize 7 + 0.5 * Take(0);"
    spec, solution = solving(project, body)
    assert values(solution) == [True] * 3 and solution.objective == 6 - 0.625 - 7.5 and not solution.changed
    assert [each.weight for each in solution.violated] == [0.625]
    problem = spec.M.problem(range(3))
    assert all("penalty" in each.text for each in problem.constraints)
    assert spec.M.weights @ problem.features(solution) == solution.objective
    assert [(each.fired, each.violated) for each in spec.M.test([range(3), range(0)]).statements] == [(2, 2)]


def test_a_conflict_names_the_sums_that_clash_and_relax_breaks_one(project):
    spec = project.build(
        HEADER
        + """inference M head range xs { subjectto {
            sum(Size(x) for x in xs if Take(x)) >= 3.9;
            Stars(0) <= 2;
            sum(Take(x) for x in xs) <= 1;
        } }"""
    )
    with pytest.raises(lbj.Infeasible) as caught:
        spec.M.solve(range(3))
    assert [each.text[-6:] for each in caught.value.conflict] == [">= 3.9", ") <= 1"]
    assert [each.weight for each in spec.M.solve(range(3), on_infeasible="relax").violated] == [math.inf]


def test_a_classifier_that_is_called_through_map_is_refused(project):
    with pytest.raises(lbj.ConstraintError, match="calls Take from Python"):
        solving(project, "sum(map(Take, xs)) <= 3;")


def test_a_relaxation_with_no_verdict_leads_to_the_integer_program(project, monkeypatch):
    spec, _ = solving(project, "penalty 0.5 per unit : sum(x + 0.5 for x in xs if Take(x)) <= 1.7;")
    expected = spec.M.solve(range(3)).objective
    monkeypatch.setattr("lbj._solving.planning.for_best", lambda problem, scored: ())
    monkeypatch.setattr(HighsModel, "_run_until_settled", unittest.mock.Mock(side_effect=Unsettled))
    assert spec.M.solve(range(3)).objective == pytest.approx(expected)


def test_released_python_keeps_its_meaning(project):
    declarations = """python {
    def distinct(value): return value
    def maximize(value): return value > 0
    def exists(value): return value
    per = unit = minimize = 2
}"""
    body = """distinct (1 in xs);
maximize (3);
minimize - 1 == 1;
sum(exists(x in xs) for x in xs[::2]) == 2;
"a" + str(Size(0)) == "a0.5";
penalty per * unit : !Take(0);"""
    assert values(solving(project, body, declarations)[1]) == [False]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Take(0) * Take(1) <= 1;", "only by a number"),
        ("1 / Stars(0) <= 1;", "only by a number"),
        ('Team(0) == "a";', "write `Team(x) :: label`"),
        ("abs(Stars(0)) <= 1;", "no other Python takes them"),
        ("sum(1 for x in xs if Take(x) and x) <= 1;", "write `/\\`"),
        ('total = sum(Team(x) :: "a" for x in xs)', "a term cannot be kept"),
        ('if sum(Team(x) :: "a" for x in xs) > 1: pass', "cannot stand inside a Python statement"),
        ('sum(Team(x) :: "a" for x in xs) <= 1', "does not end with `;`"),
        ('sum(Team(y) :: "a" for x in xs) <= 1;', "`y`"),
        ("Take(0) => maximize Take(1);", "cannot stand inside this connective"),
        ("penalty auto per unit : Take(0) <= 0;", "`auto` counts instances"),
        ("distinct (x in xs) x;", "a classifier's call"),
    ],
)
def test_a_mistake_gets_a_diagnostic(project, body, message):
    assert message in project.fail(f"{HEADER}constraint C(range xs) {{\n    {body}\n}}")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Team(0) <= 1;", "is no number"),
        ('sum("2" for x in xs if Take(x)) <= 1;', "Convert it with float"),
        ("Take(0) <= float('nan');", "finite numbers"),
        ("sum(1e308 + x * 1.1e307 for x in xs if Take(x)) <= 1.5e308;", "more than a float holds"),
    ],
)
def test_a_bad_term_is_refused_as_it_is_grounded(project, body, message):
    with pytest.raises(lbj.ConstraintError, match=message):
        solving(project, body)


def test_joint_training_learns_a_price_for_each_unit(project):
    spec = project.build(
        """
        python {
            # Two are always taken, whatever their number, and features cannot tell them apart.
            DAYS = [[(n, i) for i in range(n)] for n in (2, 3, 5, 6)]
        }
        discrete{false, true} Gold(tuple x) <- { return x[1] < 2 }
        discrete{false, true} Take(tuple x) labeledby Gold <- scores { return {False: 0.0, True: 1 - x[1] / 100} }
        inference M head list xs {
            subjectto { penalty learn per unit : sum(Take(x) for x in xs) <= 2; }
            learn from DAYS 5 rounds with StructuredPerceptron(average=False) end
        }
        """
    )
    assert spec.M.weights["M#1"] > 0.9
    assert values(spec.M.solve([(9, i) for i in range(9)]))[:4] == [True, True, False, False]


def test_explain_names_the_term_that_overruled_a_label(project):
    solving(project, "minimize sum(2.5 for x in xs if Take(x));")
    text = (project.folder / "spec.lbj").read_text().replace("xs {\n", "xs {\n    int i { return range(3) }\n")
    project.build(text + "\ndiscrete{false, true} Final(int i) <- M(Take)")
    assert project.lbjc("explain", "spec.lbj", "Final", "--from", "[1]").out.count("minimize sum(2.5") == 1


def test_tuning_a_penalty_starts_again_when_it_becomes_per_unit(project):
    text = """
        discrete{false, true} Gold(int x) <- { return x < 1 }
        discrete{false, true} Take(int x) labeledby Gold <- scores { return {False: 0.0, True: 1 - x / 100} }
        inference M head range xs {
            subjectto { penalty {{ 0.1, 2 }} : atmost 1 of (x in xs) Take(x); }
            learn from [range(5)] tuneOn [range(6)] end
        }
    """
    counts = [
        sum(values(project.build(each).M.solve(range(6)))) for each in (text, text.replace("}} :", "}} per unit :"))
    ]
    assert counts == [6, 1]


def test_a_knapsack_of_real_weights_equals_enumeration_by_halves(project):
    spec, _ = solving(project, "sum(math.sqrt(x + 2) for x in xs if Take(x)) <= 40;", "import math")
    spec.GAINS[:] = [math.sqrt(x + 2) + math.sin(x) / 10 for x in range(24)]

    def totals(items):
        subsets = (each for size in range(13) for each in itertools.combinations(items, size))
        return sorted((sum(math.sqrt(x + 2) for x in each), sum(spec.GAINS[x] for x in each)) for each in subsets)

    best, right = 0, totals(range(12, 24))
    leading = list(itertools.accumulate((gain for _, gain in right), max))
    for weight, gain in totals(range(12)):
        while right and right[-1][0] + weight > 40:
            right.pop()
        best = max(best, gain + leading[len(right) - 1]) if right else best
    assert spec.M.solve(range(24)).objective == pytest.approx(best)
