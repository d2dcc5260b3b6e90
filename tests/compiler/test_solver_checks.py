"""What `lbjc check` says of `Viterbi()`, against what the solver itself does with the same rules."""

import re

import pytest

import lbj
from lbjc.analysis.scope import LIBRARY_NAMES
from lbjc.analysis.solvers import JOINT_LEARNERS, SOLVERS
from lbjc.editors.library import implicit_names
from lbjc.editors.symbols import Category

HEADER = """
from itertools import pairwise
from lbj.data import Sentence, Token, pairs
from lbj.rules import Matching, Tree
param STRICT = False
param FEE = {"a": 1, "b": 2, "c": 3}
discrete{"a", "b", "c"} Tag(Token t) <- scores { return {"a": 1, "b": 2, "c": 0} }
discrete{false, true} Link(object p) <- scores { return {False: 0, True: 1} }
factor Three(Token t) <- Tag(t.previous), Tag(t), Tag(t.next)
constraint Few(Classifier tag, object ts) { atmost 1 of (t in ts) tag(t) :: "b"; }
"""
ERRORS = ["@Tree(Link, list(pairwise(s)));", "forall (t in s.tokens[1:-1]) @Three(t);"]
WARNINGS = [
    "@Few(Tag, s);",
    "@Matching(Link, list(pairs(s)));",
    "forall (label in Tag.labels) exists (t in s.tokens[1:]) Tag(t) :: label;",
    "ts = s.tokens; sum(FEE[Tag(t)] for t in ts) <= 9;",
    'penalty 1 per unit : sum(1 for t in s if Tag(t) :: "a") >= 2;',
    "penalty 1 : distinct (t in s) Tag(t);",
    'Tag(s[0]) :: "a" /\\ Tag(s[1]) :: "b" => Tag(s[2]) :: "c";',
    'atmost 1 of (t in (s[0], s[1], s[2])) Tag(t) :: "b";',
    "if s[0].form: @Three(s[1]);",
]
CHAINS = [
    "forall (pair in pairwise(s)) @Few(Tag, pair);",
    'forall (i in range(len(s))) atmost 1 of (t in s.tokens[i : i + 2]) Tag(t) :: "b";',
    "forall (t in s.tokens[1:]) distinct (u in (t.previous, t)) Tag(u);",
    'forall (t in s) exists (label in ["a", "b", "c"]) Tag(t) :: label;',
    "forall (t in s) sum(FEE[Tag(u)] for u in s if u in (t, t.next)) <= 3;",
    'exists (u in s) u.index < 2 /\\ Tag(u) :: "a";',
    "maximize sum(FEE[Tag(t)] for t in s);",
    "if STRICT: @Few(Tag, s);",
    'STRICT => atmost 1 of (t in s) Tag(t) :: "b";',
    "if len(s) < 3: @Few(Tag, s);",
    "@Few(Tag, s.tokens[-2:]);",
    '@Few(lambda t: "a", s);',
]


def spec_of(bodies):
    lines = (
        f"inference M{n} head Sentence s {{ with Viterbi() subjectto {{ {body} }} }}\n" for n, body in enumerate(bodies)
    )
    return HEADER + "".join(lines)


def test_it_speaks_of_just_the_rules_that_the_solver_refuses(project):
    project.write("spec.lbj", spec_of([*WARNINGS, *CHAINS, *ERRORS]))
    result = project.lbjc("check", "spec.lbj")
    said = re.findall(r"(error|warning): Viterbi\(\) .* M(\d+) has", result.err)
    first = len(WARNINGS + CHAINS)
    assert {int(n): kind for kind, n in said} == dict.fromkeys(range(len(WARNINGS)), "warning") | dict.fromkeys(
        range(first, first + len(ERRORS)), "error"
    )
    assert 'at spec.lbj:9: `atmost 1 of (t in ts) tag(t) :: "b"`' in result.err
    # The compiler cannot tell what this name stands for, and so lets all of them through.
    spec = project.build("param V = Viterbi" + spec_of([*WARNINGS, *CHAINS, *ERRORS]).replace("with Viterbi", "with V"))
    for number, body in enumerate([*WARNINGS, *CHAINS, *ERRORS]):
        solve, sentence = getattr(spec, f"M{number}").solve, lbj.data.Sentence.of([*"vwxyz"])
        if body in CHAINS:
            assert solve(sentence).optimal
        else:
            with pytest.raises(lbj.ConstraintError, match="is not a chain"):
                solve(sentence)


def test_it_follows_imports(project):
    project.write("other.lbj", HEADER)
    text = "import lbj\nfrom other_lbj import *\n"
    text += "inference M head Sentence s { with lbj.Viterbi subjectto { @Few(Tag, s); } }"
    project.write("spec.lbj", text)
    assert "M has a rule over more than two variables, at other.lbj:9" in project.lbjc("check", "spec.lbj").err


def test_it_knows_all_the_solvers_and_joint_learners():
    categories = {name: implicit_names()[name].category for name in LIBRARY_NAMES}
    for names, category in (SOLVERS, Category.SOLVER), (JOINT_LEARNERS, Category.JOINT_LEARNER):
        assert {*names} == {name for name, each in categories.items() if each is category}
