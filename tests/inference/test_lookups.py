"""Mappings that a variable indexes. The random specs of `random_arithmetic` check their meaning against enumeration."""

import pytest

import lbj
from lbj._inference.compiled_rules import compiled_rules_of
from lbj._packages.declaration import core_of

KINDS = """
    from collections import defaultdict
    from typing import NamedTuple
    import numpy as np
    from lbj.data import Sentence, Token
    python {
        class Desk(NamedTuple):
            fee: int
        PARENT = {"cat": "animal", "dog": "animal", "oak": "plant"}
        FEE = defaultdict(int, cat=5)
        DESKS = {"cat": Desk(3), "dog": Desk(2), "oak": Desk(0)}
        COST = np.array([[9, 9, 9], [5, 0, 4]])
    }
    discrete{"cat", "dog", "oak"} Fine(object x) <- scores { return {"cat": 3, "dog": 2, "oak": 1} }
    discrete Coarse(object x) <- scores { return {"animal": 0, "plant": 4} }
    discrete Digit(object x) <- scores batch 4 { return [{"0": 2, "1": 1, "2": 0} for _ in x] }
    discrete{"cat", "dog", "oak"} Pet(object x) <- scores { return {"cat": 1, "dog": 0} }
    discrete% Topics(object x) <- scores { return {"animal": -9, "plant": -1} }
    constraint Agree(Classifier fine, object x) { Coarse(x) :: PARENT[fine(x)]; }
"""
ANSWERS = {
    "@Agree(Fine, x);": ["plant", "oak"],
    "forall (each in [Fine]) PARENT[each(x)] :: Coarse(x);": ["plant", "oak"],
    "Coarse(x) :: PARENT[Fine.local(x)];": ["animal"],
    'same = str.lower; Coarse(x) :: PARENT[same("CAT")];': ["animal"],
    "FEE[Fine(x)] <= 4;": ["dog"],
    "minimize DESKS[Fine(x)].fee;": ["oak"],
    "maximize [0, 0, 3][Digit(x)];": ["2"],
    "minimize COST[1, Digit(x)];": ["1"],
    "minimize COST.T[Digit(x)][1];": ["1"],
    '{"animal": false, "plant": true}[PARENT[Fine(x)]];': ["oak"],
    'maximize {"cat": 0, "dog": 2}[Pet(x)];': ["dog"],
    "Topics(x) has PARENT[Fine(x)];": [frozenset({"plant"}), "oak"],
    '{"animal": ["dog"], "plant": []}[Coarse(x)] has "dog";': ["animal"],
    "penalty 3 per unit : distinct (i in [x, x]) {'cat': 1, 'dog': 1, 'oak': None}[Fine(i)];": ["oak"],
}
FAULTS = {
    '{"cat": 1, "dogs": 2}[Fine(x)] >= 1;': r"spec.lbj:\d+: .*\[Fine\(x\)\] has no entry for 'dog'.* mean .dogs",
    "[1, 2][Digit(x)] >= 1;": "no entry for 2, which it needs since Digit\\(0\\) may be '2'",
    "[1, 2][Fine(x)] >= 1;": "indexed by whole numbers",
    "PARENT[Fine(x)] >= 1;": r"PARENT\[Fine\(x\)\], where Fine\(0\) is 'cat'. Arithmetic .* not 'animal'",
    "PARENT[Fine(x)];": "must be a bool, not 'animal'",
}


def inferences(bodies):
    return "".join(f"    inference M{n} head int x {{ subjectto {{ {each} }} }}\n" for n, each in enumerate(bodies))


def test_each_way_to_index_gives_its_answer_or_names_its_fault(project):
    spec = project.build(KINDS + inferences([*ANSWERS, *FAULTS]))
    for number, (body, answer) in enumerate(ANSWERS.items()):
        values = [value for _, value in getattr(spec, f"M{number}").solve(0).items()]
        assert sorted(values, key=str) == sorted(answer, key=str), body
    assert spec.FEE == {"cat": 5}
    for number, message in enumerate(FAULTS.values(), len(ANSWERS)):
        with pytest.raises(lbj.ConstraintError, match=message):
            getattr(spec, f"M{number}").solve(0)


def test_what_cannot_be_looked_up_is_refused_by_the_compiler(project):
    bodies = ["COST[Digit(x), Digit(1)] <= 1;", 'PARENT.get(Fine(x)) :: "a";', "FEE[Topics(x)] <= 1;"]
    errors = project.fail(KINDS + inferences(bodies))
    assert errors.count("a mapping takes one variable") == 2 and "only one label can be an index" in errors


def test_a_compiled_rule_notices_a_change_to_its_mapping(project):
    body = "forall (t in s.tokens[1:]) PARENT[Fine(t)] !: PARENT[Fine(t.previous)];"
    spec = project.build(KINDS + f"    inference M head Sentence s {{ subjectto {{ {body} }} }}")
    sentence = lbj.data.Sentence.of(["a", "b", "c"])
    assert [spec.M.solve(sentence)[spec.Fine, t] for t in sentence] == ["cat", "oak", "cat"]
    assert compiled_rules_of(core_of(spec.M).objective).of_length(lbj.data.Sentence, 3) is not None
    spec.PARENT["dog"] = "pet"
    assert spec.M.solve(sentence)[spec.Fine, sentence[1]] == "dog"


def test_labels_are_listed_before_a_jointly_trained_classifier_is_looked_up(project):
    spec = project.build("""
        param PARENT = {"cat": "animal", "oak": "plant"}
        discrete Word(tuple x) <- { return x[0] }
        discrete Fine(tuple x) <- learn { return x[1] } using Word end
        discrete Coarse(tuple x) <- learn { return PARENT[x[1]] } using Word end
        inference M head tuple x {
            subjectto { PARENT[Fine(x)] :: "animal" => Coarse(x) :: PARENT[Fine(x)]; }
            learn from [("purr", "cat"), ("leaf", "oak")] with StructuredPerceptron(margin=1) end
        }
    """)
    assert [value for _, value in spec.M.solve(("leaf",)).items()] == ["oak", "plant"]
