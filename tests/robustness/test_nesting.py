"""Whatever passes the limits on nesting builds and runs, and one level more is refused."""

import pytest

from lbj._limits import DEEPEST_QUANTIFIERS

RULES = """
discrete{false, true} B(int n) <- scores { return {False: 1.0, True: 0.0} }
python { same = lambda value: value }
inference M head int n { subjectto { B(1); FORMULA; } }
"""


def nested(pattern, inner, depth):
    before, after = pattern.split("#")
    return before * depth + inner + after * depth


@pytest.mark.parametrize(
    ("pattern", "deepest"),
    [
        ("(#)", 98),
        ("!!#", 89),
        ("B(1) /\\ (#)", 98),
        ("(#) /\\ same(true)", 89),
        ("same(false) \\/ (#)", 89),
        ("B(0) /\\ !B(0) \\/ B(1) /\\ (#)", 89),
        ("same(true) /\\ B(1) => (#)", 89),
        ("B(1) <=> (#)", 98),
        ("true /\\ #", 179),
        ("true /\\ same(true) /\\ (#)", 59),
        ("forall (i in [1]) (#)", DEEPEST_QUANTIFIERS),
        ("exists (i in [1]) (#)", DEEPEST_QUANTIFIERS),
        ("exactly 1 of (i in [1]) #", DEEPEST_QUANTIFIERS),
    ],
)
def test_formulas(project, pattern, deepest):
    within, past = (RULES.replace("FORMULA", nested(pattern, "B(n)", depth)) for depth in (deepest, deepest + 1))
    spec = project.build(within)
    assert spec.M.solve(5)[spec.B, 5] is True
    assert "nested too deeply" in project.fail(past)


def test_every_connective_in_turn_fifty_deep(project):
    patterns = ["B(1) /\\ (#)", "!(#)", "(#) \\/ n < 0", "B(1) => (#)", "(#) <=> B(1)", "exists (i in [1]) (#)"]
    formula = "B(n)"
    for depth in range(50):
        formula = nested(patterns[depth % len(patterns)], formula, 1)
    spec = project.build(RULES.replace("FORMULA", formula))
    # There are nine negations.
    assert spec.M.solve(5)[spec.B, 5] is False


@pytest.mark.parametrize(
    ("spec", "pattern", "inner", "deepest"),
    [
        ("discrete A(int x) <- { return # }", "abs(#)", "x", 99),
        ("discrete A(int x) <- { return # }", "[#][0]", "x", 99),
        ("discrete A(int x) <- { return # }", "0 + #", "x", 248),
        ("discrete A(int x) <- {\n if not x: return 0\n#}", " elif not x: return 0\n#", " else: return x\n", 247),
        ("param P = #\ndiscrete A(int x) <- { return P }", "abs(#)", "1", 100),
        ("discrete A(int x) <- learn X using X from # end", "list(#)", "[1, 2]", 99),
        ("discrete A(int x) <- learn X using # from [1, 2] end", "(X, #)", "X", 100),
        ("discrete A(int x) <- learn X using # from [1, 2] end", "(X, X && #)", "X", 100),
        ("discrete A(int x) <- learn X using X from [1, 2] # rounds cval 2 end", "{{#}}", "1", 50),
    ],
)
def test_python_and_features(project, spec, pattern, inner, deepest):
    spec = "discrete X(int x) <- { return x }\n" + spec
    assert project.build(spec.replace("#", nested(pattern, inner, deepest))).A(1) == 1
    assert "nested too deeply" in project.fail(spec.replace("#", nested(pattern, inner, deepest + 1)))


@pytest.mark.parametrize(
    "spec",
    [
        "param A = " + nested("(#)", "1", 5000),
        "param A = " + "-" * 20000 + "1",
        "discrete A(int x) <- " + "learn " * 5000,
        "constraint C(int x) { " + "!" * 20000 + "x; }",
        "constraint C(int x) { " + "true <=> " * 500 + "true; }",
    ],
    ids=lambda spec: spec[:30],
)
def test_far_deeper_is_refused_alike(project, spec):
    assert "nested too deeply" in project.fail(spec)
