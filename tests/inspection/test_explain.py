import json

import pytest
from support import TEXTS

RULES = """
    python { SCORES = [{"a": 3, "b": 0}, {"a": 0, "b": 1}, {"a": 0, "b": 1}, {"a": 0, "b": 1}, {"a": 0, "b": 1}] }
    discrete Tag(int i) <- scores { return SCORES[i] }
    inference Row head tuple row {
        int i { return (0, 1, 2, 3) }
        subjectto {
            for i in row[:1]:
                Tag(i) :: Tag(i + 1);
            penalty 2 : Tag(2) :: "a";
            Tag(3) :: "a";
        }
    }
    discrete Final(int i) <- Row(Tag)
"""


def explained(project, name, objects, index=0, spec="spec.lbj"):
    command = "explain", spec, name, "--from", objects, "--index", index
    text, as_json = project.lbjc(*command), project.lbjc(*command, "--json")
    assert (text.status, text.err, as_json.status) == (0, "", 0)
    return text.out, json.loads(as_json.out)


def test_the_parts_add_up_to_the_scores_of_the_answer_and_the_runner_up(tickets):
    text, found = explained(tickets, "Team", "read_csv(TEST)", 3, "tickets.lbj")
    (contrast,) = found["contrasts"]
    assert [contrast["label"], contrast["rival"]] == [label for label, _ in found["scores"][:2]] == ["sales", "billing"]
    totals = [sum(parts[side] for parts in contrast["parts"].values()) for side in (0, 1)]
    assert totals == pytest.approx([score for _, score in found["scores"][:2]], abs=1e-5)
    in_favour, against = text.split("For billing over sales")
    assert "NGrams(t['text']):quote" in in_favour and "NGrams(t['text']):urgent" in against


def test_an_overruled_choice_names_the_statement_its_line_and_its_objects(project):
    project.build(RULES)
    text, found = explained(project, "Final", "range(5)", 1)
    assert "overruled the local choice, 'b'" in text
    assert "spec.lbj:7, in Row (hard): Tag(i) :: Tag(i + 1)\n      row = (0, 1, 2, 3)\n      i = 0\n" in text
    assert (found["inference"]["loss"], found["inference"]["others"]) == (2, [["Tag(0)", "a", "b"]])
    text, found = explained(project, "Final", "range(5)", 2)
    assert 'spec.lbj:8, in Row (costs 2): penalty 2 : Tag(2) :: "a"' in text and found["inference"]["loss"] == 1
    assert "No answer that keeps it" in explained(project, "Final", "range(5)", 3)[0]
    assert "Row kept the local choice" in explained(project, "Final", "range(5)", 0)[0]
    assert "No statement of Row mentions it" in explained(project, "Final", "range(5)", 4)[0]


def test_a_jointly_trained_model_is_explained_by_its_own_weights_and_factors(project):
    project.build(
        """
        from lbj.data import Sentence, Token
        param DATA = [Sentence("form tag", [("go", "A"), ("tick", "B"), ("tick", "A"), ("tick", "B")])]
        discrete Word(Token t) <- { return t.form }
        discrete Tag(Token t) <- learn { return t.tag } using Word end
        factor Step(Token t) <- Tag(t.previous), Tag(t)
        inference Chain head Sentence s {
            Token t { return t.sentence }
            subjectto { forall (t in s.tokens[1:]) @Step(t); }
            learn from DATA with StructuredPerceptron() end
        }
        discrete Best(Token t) <- Chain(Tag)
        """
    )
    text, found = explained(project, "Best", "DATA[0]", 2)
    assert (found["answer"], found["inference"]["local"]) == ("A", "B") and "Step over Tag(Token(" in text
    parts = found["contrasts"][0]["parts"]
    assert sum(own for own, _ in parts.values()) == pytest.approx(dict(found["scores"])["A"], abs=1e-6)


@pytest.mark.parametrize(
    ("declaration", "shown"),
    [
        ("real X(tuple x) <- learn { return len(x[1]) } using Words from DATA end", "Against the number"),
        ("discrete% X(tuple x) <- learn { senseall x[0].split() } using Words from DATA end", "For fine\n"),
        ("discrete X(tuple x) <- learn Label using Words from DATA with MuxLearner() end", "no weights to show"),
        ("discrete X(tuple x) <- { return '\\x1b[2J' }", "X=\\x1b[2J"),
    ],
)
def test_each_kind_of_classifier_has_an_explanation(project, declaration, shown):
    project.build(TEXTS + "    " + declaration)
    assert shown in explained(project, "X", "DATA")[0]


def test_parts_and_neighbours_are_explained_by_their_names(project):
    project.build("""
        from lbj.data import Sentence, Token
        from lbj.text import Lower, Suffixes
        param DATA = Sentence("form tag", [("The", "D"), ("dog", "N")]).tokens
        discrete Tag(Token t) <- learn { return t.tag } using Suffixes(t.form[:2], 1, 1), Lower(t.form) at (-1, 1)
            from DATA end
    """)
    _, found = explained(project, "Tag", "DATA", 1)
    parts = found["contrasts"][0]["parts"]
    assert set(parts) == {'Suffixes("t.form[:2]"):o', "at:-1(Lower(t.form)=the)", "at:1(Lower(t.form))=edge", "(bias)"}
    assert sum(own for own, _ in parts.values()) == pytest.approx(found["scores"][0][1], abs=1e-5)
