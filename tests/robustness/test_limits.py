"""Each limit lets through what is at it, and refuses what is past it."""

import re

import pytest
from support import ROOT

from lbj import FeatureError, LbjError, TrainingError, _limits
from lbj import _grids as recipes

SPEC = """
    from itertools import count
    python { upto = lambda n: count() if n is None else range(n) }
    discrete{false, true} B(int n) <- learn { return true } using {} end
    discrete% Numbers(int n) <- { senseall range(n) }
    discrete% Long(int n) <- { senseall ["a" * n, "b" * n] }
    discrete% Pairs(int n) <- Numbers && Numbers
    discrete% LongPairs(int n) <- Long && Long
    factor Plain(int n) <- B(0), B(1)
    factor Featured(int n) <- B(0), B(1), B(2), B(3), B(4), B(5), B(6), B(7) using { return n }
    constraint Nothing(int n) { pass }
    inference Outs head int n { subjectto { forall (i in upto(n)) out B(i); } }
    inference Wide head int n { subjectto { exists (i in upto(n)) B(0); } }
    inference Constants head int n { subjectto { exists (i in upto(n)) i >= 0; } }
    inference Hollow head int n { subjectto { forall (i in [0]) !exists (i in upto(n)) exists (j in []) B(j); } }
    inference Rules head int n { subjectto { forall (i in upto(n)) B(0); } }
    inference Folded head int n { subjectto { forall (i in upto(n)) true; } }
    inference SameOut head int n { subjectto { forall (i in upto(n)) out B(0); } }
    inference Idle head int n { subjectto { forall (i in upto(n)) @Nothing(i); } }
    inference Counts head int n { subjectto { forall (i in upto(n)) atleast 2 of (j in range(i + 3)) B(j % 3); } }
    inference Factors head int n { subjectto { forall (i in upto(n)) @Plain(i); } }
    inference Tables head int n { subjectto { forall (i in upto(n)) @Featured(i); } TRAINED }
""".replace("TRAINED", "learn from [1] with StructuredPerceptron() end")
SMALL = {"PAIRINGS": 100, "VARIABLES": 50, "OPERANDS": 200, "STATEMENTS": 300, "TERMS": 2000, "FACTORS": 40}
# A call that is at the limit, and one that is past it. None is endless.
CASES = [
    ("Pairs", 10, 11, "PAIRINGS"),
    ("LongPairs", 800, 900, "PAIRINGS"),
    ("Outs.solve", 50, 51, "VARIABLES"),
    ("Wide.solve", 200, 201, "OPERANDS"),
    ("Constants.solve", 200, None, "OPERANDS"),
    ("Hollow.solve", 200, None, "OPERANDS"),
    ("Rules.solve", 300, 301, "STATEMENTS"),
    ("Folded.solve", 1200, None, "STATEMENTS"),
    ("SameOut.solve", 1200, None, "STATEMENTS"),
    ("Idle.solve", 1200, None, "STATEMENTS"),
    ("Counts.solve", 50, None, "TERMS"),
    ("Factors.solve", 40, 41, "FACTORS"),
    ("Tables.solve", 7, 8, "TERMS"),
]


def test_problems_and_conjunctions(project):
    project.build(SPEC)
    script = f"""
        import lbj, spec_lbj
        for call, within, past, _ in {CASES}:
            eval(call, vars(spec_lbj))(within)
            try:
                eval(call, vars(spec_lbj))(past)
            except lbj.LbjError as error:
                print(call, error)
    """
    result = project.python("-c", script, **{f"LBJ_MAX_{name}": str(most) for name, most in SMALL.items()})
    assert result.err == ""
    refusals = re.findall(r"(?m)^(\S+) .* the environment variable LBJ_MAX_(\w+)\.$", result.out)
    assert refusals == [(call, limit) for call, _, _, limit in CASES]


def test_a_huge_conjunction_is_refused_at_its_line_before_it_is_made(project):
    message = project.fail(
        """
        discrete% Numbers(int n) <- { senseall range(n) }
        discrete M(int n) <- learn { return n } using Numbers && Numbers from [100_000] end
        """
    )
    assert message.startswith("spec.lbj:2:1: error: A conjunction of 100,000 features with 100,000")


def test_huge_and_endless_features_are_refused(project):
    package = project.build(
        """
        from itertools import count
        from lbj.text import CharNGrams, Lower, NGrams, Prefixes
        discrete% Far(object t) <- Lower(t.form) at range(10**30)
        discrete% Endless(object t) <- Lower(t.form) at count()
        discrete% Nested(object t) <- (Lower(t.form) at range(9000)) at range(9000)
        discrete% Range(str s) <- { senseall range(10**30) }
        discrete% Count(str s) <- { senseall count() }
        real[] Array(str s) <- { senseall count() }
        discrete{0}% Declared(str s) <- { senseall count() }
        discrete% Words(str s) <- NGrams(s, 1, 10**30)
        discrete% Letters(str s) <- CharNGrams(s.replace(" ", ""), 1, 10**9)
        discrete% Starts(str s) <- Prefixes(s, 1, 10**9)
        """
    )
    for name, message in [("Far", "within 10,000"), ("Endless", "within 10,000"), ("Nested", "81,000,000 places")]:
        with pytest.raises(FeatureError, match=message):
            getattr(package, name)(None)
    assert package.Words("a b") == {f"NGrams:{each}": 1 for each in ("a", "b", "a b")}
    script = """
        import lbj, spec_lbj
        for name in "Range Count Array Declared Words Letters Starts".split():
            try:
                getattr(spec_lbj, name)("word " * 200)
            except lbj.FeatureError as error:
                print(error)
    """
    assert project.python("-c", script, LBJ_MAX_FEATURES="1000").out.count("LBJ_MAX_FEATURES") == 7


def test_a_product_grid_is_refused_at_its_first_point():
    points = []
    with pytest.raises(TrainingError, match="LBJ_MAX_POINTS"):
        recipes.grid(lambda: points.append([recipes.one_in(name, 1, 100) for name in "abcde"]))
    assert points == [[1] * 5]


def test_alternatives_add_up_and_do_not_multiply(monkeypatch):
    def evaluate():
        return recipes.one_of("learner", [recipes.Nested(lambda: recipes.one_in("rate", 1, 8)), "b", "c"])

    monkeypatch.setenv("LBJ_MAX_POINTS", "10")
    assert len(recipes.grid(evaluate)) == 10
    monkeypatch.setenv("LBJ_MAX_POINTS", "9")
    with pytest.raises(TrainingError, match="more than 9 points"):
        recipes.grid(evaluate)


def test_a_spec_is_measured_in_characters(project, monkeypatch):
    spec = 'param A = "é"\n#'.ljust(_limits.SPEC_SIZE.default, "é")
    assert project.build(spec).A == "é"
    assert "the spec has more than 500,000 characters" in project.fail(spec + "!")
    monkeypatch.setenv("LBJ_MAX_SPEC_SIZE", "9" * 30)
    assert project.build(spec + "!").A == "é"


@pytest.mark.parametrize("text", ["many", "1e6", "2.5", "0", "-1"])
def test_a_limit_that_is_not_a_whole_number_is_named(project, monkeypatch, text):
    monkeypatch.setenv("LBJ_MAX_POINTS", text)
    with pytest.raises(LbjError, match=f"LBJ_MAX_POINTS must be a whole number.* not '{text}'"):
        recipes.one_in("set", 1, 2)
    monkeypatch.setenv("LBJ_MAX_SPEC_SIZE", text)
    assert "LBJ_MAX_SPEC_SIZE must be a whole number" in project.fail("param A = 1")


def test_the_manual_lists_every_limit_with_its_default():
    rows = re.findall(r"\| ([\d,]+) \| `(LBJ_\w+)`", (ROOT / "docs" / "limits.md").read_text(encoding="utf-8"))
    limits = [each for each in vars(_limits).values() if isinstance(each, _limits.Limit)]
    assert sorted(rows) == sorted((f"{each.default:,}", each.variable) for each in limits)
