"""What the commands say of faulty training data, and how they show pairs."""

import json
import re
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pytest

from lbj import DataError
from lbj._errors import brief
from lbj._global_constraints.kinds import KINDS
from lbj.data import Pair, read_spans

LINKER = """
    from lbj.data import Pair
    from lbj.rules import Matching as OneToOne
    python {
        OURS, THEIRS = ([{"about": "words " * 50, "id": f"{side}{i}"} for i in range(4)] for side in "ot")
        def linked(*right, unknown=()):
            gold = lambda i, j: None if (i, j) in unknown else (i, j) in right
            return [Pair(OURS[i], THEIRS[j], label=gold(i, j), is_alike=i == j) for i in range(4) for j in range(4)]
    }
    discrete{false, true} Match(Pair p) <- learn { return p.label } using { return p.is_alike } end
    discrete{false, true} Other(Pair p) <- scores { return {False: 0, True: -1} }
    inference Linking head list pairs {
        subjectto {
            @OneToOne(Other, pairs);
            @OneToOne(Match, pairs);
        }
        learn from [HEAD] with CRF() end
    }
"""


def linker(head):
    return LINKER.replace("HEAD", head)


@pytest.mark.parametrize("unknown", [[], [(3, 1)]])
def test_two_records_with_one_partner_are_named_at_the_line_of_the_structure(project, unknown):
    message = project.fail(linker(f"linked((0, 0), (1, 1), (2, 1), unknown={unknown})"))
    assert "spec.lbj:14:9: error" in message and "once in the one head" in message and "penalty" not in message
    first, second = (line for line in message.splitlines() if "gold value of" in line)
    assert "'o1'" in first and "'o2'" in second and "'t1'" in first and "'t1'" in second


def test_a_linker_learns_once_its_doubtful_labels_are_none_and_predicts_whole_records(project):
    spec = project.build(
        linker("linked((0, 0), (3, 3), unknown=[(1, 1), (2, 1)])")
        + "    discrete Best(Pair p) <- learn { return p.label } using { return 1 } from linked((0, 0)) end\n"
    )
    (line,) = project.lbjc("predict", "spec.lbj", "Linking", "--from", "[linked()]").out.splitlines()
    links = [each["object"] for each in json.loads(line)["prediction"] if each["value"]]
    assert links == [{"first": a, "second": b} for a, b in zip(spec.OURS, spec.THEIRS, strict=True)]
    line = project.lbjc("predict", "spec.lbj", "Best", "--from", "linked()[:1]").out
    assert json.loads(line)["object"] == links[0]
    for command in ("explain", "predict", "test"):
        message = project.lbjc(command, "spec.lbj", "Match", "--from", "linked()").err
        assert message.startswith("spec.lbj:9:") and "give Linking a finder, `Pair x {" in message


def test_gold_arcs_with_a_cycle_are_shown(project):
    message = project.fail("""
        from lbj.rules import Tree
        param RIGHT = [(0, 4), (1, 2), (2, 3), (3, 1)]
        discrete{false, true} Arc(tuple p) <- learn { return p in RIGHT } using { return str(p) } end
        inference Parsing head int n {
            subjectto { @Tree(Arc, [(a, b) for a in range(n) for b in range(1, n) if a != b]); }
            learn from [5, 5] with StructuredPerceptron() end
        }
    """)
    assert "spec.lbj:5:5: error" in message and "these pairs make a cycle" in message
    assert [arc for arc in ("(0, 4)", "(1, 2)", "(2, 3)", "(3, 1)") if f"Arc({arc})" not in message] == ["(0, 4)"]


@pytest.mark.parametrize(
    ("name", "pairs", "split", "chosen", "shown"),
    [
        ("Tree", [(0, 1), (2, 1), (0, 2), (1, 2)], 0, [0, 1, 2], [0, 1]),
        ("Tree", [(0, 1), (2, 1), (0, 2), (1, 2)], 0, [0], [2, 3]),
        ("Tree", [(0, 1), (2, 1), (2, 3), (3, 2)], 0, [1, 2, 3], [2, 3]),
        ("Clusters", [(2, 3), (0, 1), (2, 1), (0, 2)], 0, [0, 1, 2], [3, 1, 2]),
        ("Connects", [(0, 2), (0, 1), (1, 2), (2, 3)], 1, [1, 2, 3], [0, 1, 2]),
        ("Connects", [(0, 2), (0, 1), (1, 2), (2, 3)], 1, [0, 1], [0]),
        ("Disjoint", [(0, 1), (1, 3), (2, 3)], 0, [0, 1, 2], [1, 2]),
        ("Nested", [(0, 3), (0, 2), (1, 3)], 0, [0, 1, 2], [1, 2]),
    ],
)
def test_each_structure_shows_just_the_candidates_at_fault(name, pairs, split, chosen, shown):
    (kind,) = (each for each in KINDS if each.__name__ == name)
    structure = kind(np.max(pairs) + 1, *np.array(pairs, np.int32).T.copy(), split)
    violation = structure.violation(np.isin(np.arange(len(pairs)), chosen))
    assert (violation.candidates, violation.places) == (shown, 1)


def test_joint_training_warns_if_every_gold_label_is_the_same(project):
    project.write("spec.lbj", linker("linked()"))
    message = project.lbjc("build", "spec.lbj").err
    assert message.startswith("spec.lbj:9:") and "all the examples of Match have the label False" in message


def test_an_empty_head_is_called_empty(project):
    assert "Linking has nothing to learn from: its one head is empty" in project.fail(linker("[]"))


@dataclass
class Link:
    first: object
    second: object


@pytest.mark.parametrize("kind", [Pair, Link])
def test_a_long_pair_is_shortened_at_the_end_of_each_end(kind):
    pair = kind("ours " + "x" * 300, "theirs " + "y" * 300)
    for text in (brief(pair), brief([pair])):
        assert "'ours x" in text and "'theirs y" in text and len(text) < 300


def export(project, *records):
    return project.write("texts.jsonl", "".join(f"{json.dumps(each)}\n" for each in records))


@pytest.mark.parametrize("reading", ["learn", "import"])
def test_a_build_that_is_up_to_date_repeats_a_readers_warning(project, reading):
    export(project, {"text": "Ann sat", "label": [[0, 3, "PER"]]}, {"text": "Bo", "label": [[2, 1, "PER"]]})
    read = 'list(tokens(read_spans("texts.jsonl", on_fault="skip")))'
    spec = f"""
        from lbj.data import Token, read_spans, tokens
        python {{ DATA = {read if reading == "import" else None} }}
        discrete Tag(Token t) <- learn {{ return t.tag }} using {{ return t.form }} from (DATA or {read}) end
    """
    # The second build is replayed whole, and the third skips each step.
    for text in (spec, spec, f"{spec}    # edited\n"):
        project.write("spec.lbj", text)
        assert project.lbjc("build", "spec.lbj").err.count("cannot be right, which were left out: 1") == 1


@pytest.mark.parametrize("content", ["", "\n", "[]"])
def test_an_empty_export_is_refused(project, content):
    with pytest.raises(DataError, match=r"texts\.jsonl is empty"):
        list(read_spans(project.write("texts.jsonl", content)))


@pytest.mark.parametrize("is_joint", [False, True])
def test_abstaining_judges_a_span_by_its_annotation(project, is_joint):
    # The tags are all right, but the span that they mark in "Annie" is not the annotated one.
    export(project, *({"text": f"Annie sat {day}", "label": [[0, 3, "PER"]]} for day in range(4)))
    clauses = "from DATA calibrateOn DATA abstain None for precision 0.9"
    project.write(
        "spec.lbj",
        f"""
        from lbj.data import Sentence, Token, read_spans, tokens
        from lbj.text import BIO
        python {{ DATA = list({"iter" if is_joint else "tokens"}(read_spans("texts.jsonl"))) }}
        discrete Tag(Token t) <- learn {{ return t.tag }} using {{ return t.form }} {"" if is_joint else clauses} end
        inference M head Sentence s {{ subjectto {{ @BIO(Tag, s); }} {f"learn {clauses} with CRF() end" * is_joint} }}
        """,
    )
    assert re.search("No span of Tag is sure enough|so it always abstains", project.lbjc("build", "spec.lbj").err)


@pytest.mark.parametrize(
    ("rule", "is_blamed"), [("", False), ("!(Arc((0, 1)) /\\ Arc((0, 2)) /\\ !Arc((1, 3)));", True)]
)
def test_slow_training_is_blamed_on_other_rules_than_a_structure(project, monkeypatch, rule, is_blamed):
    remarks = []
    monkeypatch.setattr("lbjc.cli.terminal._logged", lambda title: nullcontext(lambda _, *more: remarks.extend(more)))
    project.build(f"""
        from lbj.rules import Tree
        discrete{{true, false}} Arc(tuple p) <- learn {{ return p[0] + 1 == p[1] }} using {{ return str(p) }} end
        inference Parsing head int n {{
            subjectto {{
                @Tree(Arc, [(a, b) for a in range(n) for b in range(1, n) if a != b]);
                exactly 1 of (b in range(1, n)) Arc((0, b));
                {rule}
            }}
            learn from [4] 1 rounds with StructuredPerceptron() end
        }}
    """)
    assert bool(remarks) == is_blamed and not any("Tree" in each for each in remarks)
