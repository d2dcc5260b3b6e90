"""`BIO` with the tags of the original CoNLL-2003. The samples are model-written and model-labelled."""

import itertools

import pytest

from lbj.data import Sentence
from lbj.text import spans

LINES = ["Ann/I-PER Lee/I-PER left/O Oslo/I-LOC", "it/O rains/O", "in/O Oslo/I-LOC Rome/B-LOC", "so/O it/O goes/O"]
SPEC = """
    from lbj.data import Sentence, Token, tokens
    from lbj.text import BIO, Chain, Lower
    param LINES = {lines}
    python {{ DATA = [Sentence("form tag", [each.split("/") for each in line.split()]) for line in LINES * 5] }}
    discrete Tag(Token t) <- learn {{ return t.tag }} using Lower(t.form) at (-1, 0) {tag} end
    inference Tagging head Sentence s {{ subjectto {{ {rules} @BIO(Tag, s); }} {learn} testFrom DATA }}
    inference Outer head Sentence s {{ subjectto {{ @Tagging(s); }} }}
    discrete Entity(Token t) <- Tagging(Tag)
    discrete Again(Token t) <- Outer(Tag)
"""
JOINT = {"tag": "", "rules": "@Chain(Tag, s);", "learn": "learn from DATA with CRF() cval 2 end"}
APART = {"tag": "from tokens(DATA)", "rules": "", "learn": ""}


@pytest.mark.parametrize(
    ("lines", "how"),
    [(LINES, JOINT), (LINES, APART), ([*LINES, "gave/O Bob/I-PER Cy/B-PER"], JOINT), (LINES[:2], JOINT)],
)
def test_iob1_trains_a_working_tagger(project, lines, how):
    project.write("spec.lbj", SPEC.format(lines=lines, **how))
    built = project.lbjc("build", "spec.lbj")
    assert (built.status, built.err) == (0, "")
    package = project.load()
    assert package.Tagging.test(package.DATA).constrained["Tag"].span_f1 == 1
    for tagger in (package.Entity, package.Again):
        assert [(span.text, span.label) for span in tagger.spans("Ann Lee left Oslo")] == [
            ("Ann Lee", "PER"),
            ("Oslo", "LOC"),
        ]


def test_only_iob1_is_allowed_and_a_spans_confidence_is_its_probability(project):
    package = project.build(SPEC.format(lines=LINES, **JOINT))
    sentence = Sentence.of(["Oslo", "Rome", "Lee"])
    solutions = {tuple(each[package.Tag, t] for t in sentence): each for each in package.Tagging.best(sentence, 100)}
    assert {*solutions} == {
        tags
        for tags in itertools.product(package.Entity.labels, repeat=3)
        if all(tag != "B-LOC" or before.endswith("LOC") for before, tag in itertools.pairwise(["O", *tags]))
    }
    found = package.Entity.spans(sentence)
    assert len(found) >= 2
    for span in found:
        place = (span.tokens[0].index, span.tokens[-1].index + 1, span.label)
        total = sum(each.probability for tags, each in solutions.items() if place in spans(tags))
        assert span.confidence == pytest.approx(total, rel=1e-4)


def test_a_few_faulty_tags_do_not_make_bio_pass_for_iob1(project):
    lines = ["Ann/B-PER Lee/I-PER left/O", "to/O Oslo/B-LOC", "in/O Rome/I-LOC"]
    project.write("spec.lbj", SPEC.format(lines=lines, **JOINT))
    assert "the gold values break this hard statement in 5 of the 15 heads" in project.lbjc("build", "spec.lbj").err
    assert "I-LOC" not in project.load().Entity.batch(Sentence.of(["in", "Rome"]))[1:]
