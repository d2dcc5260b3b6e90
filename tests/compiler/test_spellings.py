"""Spellings that follow the manual, and must mean what the usual ones do."""

import pytest

SPANS = """
from lbj.data import Sentence, Span, Span as Run
from lbj.text import Lower, candidates
param S = Sentence.of("Ann joined Oslo Bank".split(), [(0, 1, "person"), (2, 4, "firm")])
discrete Kind(Span sp) <- learn { return sp.label } using Lower(sp.text) end
discrete% Before(Span sp) <- Lower(sp.first.form) at -1
discrete% Renamed(Run sp) <- Lower(sp.first.form) at -1
inference Choosing head list runs {
    subjectto { forall (sp in runs) penalty learn using Lower(sp.first.form) at -1 of sp : Kind(sp) :: "O"; }
    learn from [candidates(S, 2)] with CRF() end
}
"""
GATED = """
param D = [("a", "x"), ("b", "y")] * 2
discrete T(tuple x) <- learn { return x[1] } using { return x[0] } from D testFrom D %s end
"""


def test_at_moves_the_ends_of_a_span_however_its_type_is_known(project):
    spec = project.build(SPANS)
    (name,) = spec.Before.features(span := spec.S.spans[1])
    assert "joined" in name and spec.Renamed.features(span).keys() == {name}
    assert name in {key[-1] for key in spec.Choosing.weights if "violated" in key}


def test_a_labeler_that_gives_probabilities_is_its_likeliest_label_as_a_feature(project):
    spec = project.build(
        """
        param D = [("fine", {"up": 0.6, "down": 0.4}), ("awful", "down")]
        discrete Gold(tuple x) <- { return x[1] }
        discrete Mood(tuple x) <- learn Gold using { return x[0] } from D with LogisticRegression() end
        discrete Word(tuple x) <- learn { return x[0] } using Gold from D end
        """
    )
    assert spec.Word.features(spec.D[0]) == {"Gold=up": 1.0}


@pytest.mark.parametrize(
    "clauses",
    [
        'expect (accuracy >= float(Path("floor.txt").read_text()))',
        "expect (accuracy >= FLOOR)",
        "cval 2 expect(accuracy >= FLOOR)",
        "testingMetric F1() expect(f1 >= FLOOR)",
    ],
)
def test_expect_reads_any_name_and_needs_no_space(project, clauses):
    spec = "from floors import *\n" * ("FLOOR" in clauses) + GATED % clauses
    for floor, status in (("0.5", 0), ("1.25", 1)):
        project.write("floor.txt", floor)
        project.write("floors.py", f"FLOOR = {floor}")
        project.write("spec.lbj", spec)
        result = project.lbjc("build", "spec.lbj")
        assert result.status == status and ("expect" in result.err) == bool(status)


def test_expect_without_brackets_says_to_add_them(project):
    assert "put brackets round the condition" in project.fail(GATED % "expect accuracy >= 0.8")


@pytest.mark.parametrize("name", ["max", "place"])
def test_the_features_of_a_penalty_may_not_read_a_variable_of_its_rule(project, name):
    error = project.fail(
        f"""
        discrete{{"a", "b"}} Tag(str w) <- scores {{ return {{"a": 0, "b": 1}} }}
        constraint Rule(list words) {{
            for {name}, w in enumerate(words):
                penalty learn using {{ return str({name}) }} of w : Tag(w) :: "a";
        }}
        """
    )
    assert f"not the rule's own `{name}`" in error and error.count("error:") == 1


@pytest.mark.parametrize(
    "before", ["from lbj.text import *", "from lbj.text import Gap", "python { Gap = None }\nfrom lbj.text import *"]
)
def test_a_function_of_the_spec_wins_over_an_earlier_import(project, before):
    spec = project.build(
        before + "\npython { def Gap(a, b): return b - a }\ndiscrete Wide(str w) <- { return Gap(0, len(w)) > 2 }"
    )
    assert spec.Wide("abc") is True


def test_patterns_that_a_constraint_is_given_add_their_tags(project):
    spec = project.build(
        r"""
        from lbj.data import Sentence, Token
        from lbj.text import BIO, Chain, Lower, Patterns
        param PATTERNS = {"number": r"\d+"}
        param MORE = {"code": "#"}
        param D = [Sentence("form tag", [("to", "O"), ("Rome", "B-place")])] * 3
        discrete Tag(Token t) <- learn { return t.tag } using Lower(t.form) end
        constraint Fixed(Sentence s, dict patterns) { @Patterns(Tag, s, patterns); }
        inference Tagging head Sentence s {
            subjectto { @Chain(Tag, s); @BIO(Tag, s); @Fixed(s, PATTERNS); @Fixed(s, MORE); }
            learn from D with CRF() end
        }
        discrete Best(Token t) <- Tagging(Tag)
        """
    )
    found = {each.label: each.text for each in spec.Best.spans("to Rome 12 #")}
    assert found == {"place": "Rome", "number": "12", "code": "#"}
