"""`Chain`, `BIO` and `spans`, against enumeration and against the forms written by hand."""

import itertools
import math
import pickle
import random

import pytest
from seqeval.metrics.sequence_labeling import get_entities

import lbj
from lbj.data import Sentence
from lbj.text import spans

SCHEMES = {"BIO": "BI", "BIOES": "BIES", "BILOU": "BILU", "BMES": "BMES"}

SCORED = """
    from lbj.data import Sentence, Token
    from lbj.text import BIO, Chain
    param LABELS = {labels}
    discrete{{*LABELS}} Tag(Token t) <- scores {{ return t.scores }}
    inference Ruled head Sentence s {{ subjectto {{ @Chain(Tag, s); @BIO(Tag, s); }} }}
    inference Free head Sentence s {{ subjectto {{ @Chain(Tag, s); }} }}
    discrete Entity(Token t) <- Ruled(Tag)
    discrete Loose(Token t) <- Free(Tag)
"""

TAGGER = """
    from lbj.data import Sentence, Token
    from lbj.text import BIO, Chain, Lower
    python {
        def sentence(text):
            return Sentence("form tag", [each.split("/") for each in text.split()], {"mood": text[0].lower()})
        DATA = [*map(sentence, [
            "to/O New/B-loc York/I-loc", "Ann/B-per left/O Rome/B-loc", "to/O Rome/B-loc", "Ann/B-per Lee/I-per left/O"
        ])]
        TEST = [*map(sentence, ["to/O New/B-loc York/I-loc", "Ann/B-per left/O Rome/B-per"])]
    }
    discrete Tag(Token t) <- learn { return t.tag } using Lower(t.form) end
    inference Tagging head Sentence s {
        subjectto { @Chain(Tag, s); @BIO(Tag, s); }
        learn from DATA with CRF() end
    }
    discrete Entity(Token t) <- Tagging(Tag)
"""


def labels_of(scheme):
    return ["O", *(f"{prefix}-{kind}" for kind in "xy" for prefix in SCHEMES[scheme])]


def scored(labels, length, chance):
    sentence = Sentence.of(["w"] * length)
    for token in sentence:
        token.scores = {label: chance.gauss(0, 1.5) for label in labels}
    return sentence


def written(found, length, scheme):
    """The one well-formed way to tag these spans."""
    begin, inside, end, single = SCHEMES[scheme].ljust(4) if scheme != "BIO" else "BIIB"
    tags = ["O"] * length
    for first, stop, kind in found:
        prefixes = single if stop - first == 1 else begin + inside * (stop - first - 2) + end
        tags[first:stop] = [f"{prefix}-{kind}" for prefix in prefixes]
    return tuple(tags)


def distribution(sentence, labels, keeps=lambda tags: True):
    weights = {
        tags: math.exp(sum(token.scores[tag] for token, tag in zip(sentence, tags, strict=True)))
        for tags in itertools.product(labels, repeat=len(sentence))
        if keeps(tags)
    }
    total = sum(weights.values())
    return {tags: weight / total for tags, weight in weights.items()}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_answers_and_confidences_are_those_of_enumeration(project, scheme):
    labels, chance, checked = labels_of(scheme), random.Random(0), 0
    spec = project.build(SCORED.format(labels=labels))
    for length in (1, 2, 3, 3, 4):
        sentence = scored(labels, length, chance)
        free = distribution(sentence, labels)
        ruled = distribution(sentence, labels, lambda tags: tags == written(spans(tags), len(tags), scheme))
        for classifier, chances in ((spec.Entity, ruled), (spec.Loose, free), (spec.Tag, free)):
            best = max(chances, key=chances.get)
            assert tuple(classifier.batch(sentence)) == best
            for span, own in zip(classifier.spans(sentence), spans(best), strict=True):
                assert (span.tokens[0].index, span.tokens[-1].index + 1, span.label) == own
                exact = sum(each for tags, each in chances.items() if own in spans(tags))
                assert span.confidence == pytest.approx(exact, abs=1e-5)
                checked += 1
    assert checked > 15


@pytest.mark.parametrize("scheme", ["BIO", "BIOES"])
def test_any_tags_are_read_as_seqeval_reads_them(scheme):
    for tags in itertools.product(labels_of(scheme), repeat=3):
        assert spans(tags) == [(first, last + 1, kind) for kind, first, last in get_entities(list(tags))]


def test_span_f1_reads_bmes():
    gold = ["B-LOC", "M-LOC", "E-LOC", "O", "S-PER"]
    assert spans(gold) == [(0, 3, "LOC"), (4, 5, "PER")]
    assert lbj.SpanF1()(gold, gold) == 1
    assert lbj.SpanF1()(gold, ["B-LOC", "E-LOC", "O", "O", "S-PER"]) == 0.5


def test_spans_have_their_places_in_the_text(project):
    spec, text = project.build(TAGGER), "👩\u200d👧  to New\nYork"
    *_, span = spec.Entity.spans(Sentence.from_text(text))
    assert (span.label, span.text, text[span.start : span.end]) == ("loc", "New\nYork", "New\nYork")
    (span,) = spec.Entity.spans(Sentence.of(["to", "New", "York"]))
    assert (span.text, span.start, span.end) == ("New York", 3, 11)
    assert spec.Entity.spans(Sentence.from_text(" ")) == []
    with pytest.raises(lbj.LbjError, match=r"Entity.spans takes a string or a sentence, not 7"):
        spec.Entity.spans(7)


def test_chain_and_bio_train_the_model_that_is_written_by_hand(project):
    spec = project.build(
        TAGGER
        + """
    factor Transition(Token t) <- Tag(t.previous), Tag(t)
    inference ByHand head Sentence s {
        subjectto {
            out Tag(s[0]);
            forall (t in s.tokens[1:]) @Transition(t);
            for kind in ("loc", "per"):
                Tag(s[0]) !: f"I-{kind}";
                forall (t in s.tokens[1:]) Tag(t) :: f"I-{kind}" => Tag(t.previous) :: (f"B-{kind}", f"I-{kind}");
        }
        learn from DATA with CRF() end
    }
    """
    )
    sentence = Sentence.from_text("York left Lee to Rome")
    ours, theirs = (each.marginals(sentence) for each in (spec.Tagging, spec.ByHand))
    for token in sentence:
        assert ours[spec.Tag, token] == pytest.approx(theirs[spec.Tag, token], abs=1e-5)
    assert ours[spec.Tag, sentence[0]]["I-loc"] == 0


def test_bio_refuses_labels_that_are_not_tags(project):
    spec = project.build(SCORED.format(labels=["NOUN", "VERB"]))
    with pytest.raises(lbj.LbjError, match=r"BIO\(Tag, ...\) takes tags such as .* not 'NOUN'"):
        spec.Ruled.solve(scored(["NOUN", "VERB"], 2, random.Random(0)))


def test_a_report_has_each_type_of_span_and_the_mistakes(project):
    spec = project.build(TAGGER)
    report = spec.Entity.test([token for sentence in spec.TEST for token in sentence])
    assert report.spans == {"loc": lbj.LabelScore(1, 2, 1), "per": lbj.LabelScore(1, 1, 2)}
    assert report.mistakes == [(spec.TEST[1][2], "B-per", "B-loc")]
    assert pickle.loads(pickle.dumps(report)).spans == report.spans
    shown = project.lbjc("test", "spec.lbj", "Tagging", "--from", "TEST").out
    assert "per      1.0000  0.5000  0.6667        2" in shown


WRAPPED = (
    TAGGER
    + """
    discrete Mood(Sentence s) <- learn { return s.metadata["mood"] } using { sense len(s) } from DATA[1:3] end
    inference Both head Sentence s {
        subjectto { out Mood(s); @Tagging(s); }
        testingMetric ExactMatch(), SpanF1()
    }
    inference Outer head Sentence s { subjectto { @Both(s); } }
"""
)


def test_an_inference_keeps_the_metrics_of_the_one_that_it_wraps(project):
    spec = project.build(WRAPPED)
    for inference in (spec.Both, spec.Outer):
        tags, moods = (inference.test(spec.TEST).constrained[name] for name in ("Tag", "Mood"))
        # One head has a wrong mood, and the other a wrong tag.
        assert (tags.exact_match, moods.exact_match, moods.accuracy) == (0, 0, 0.5)
        assert tags.span_f1 == pytest.approx(2 / 3) and "span_f1" not in moods.metrics
    assert spec.Outer.test(spec.DATA).constrained["Tag"].exact_match == 0.75


def test_an_edit_to_a_wrapped_metric_tests_again(project):
    spec = WRAPPED.replace("{ @Both(s); }", "{ @Both(s); } testFrom DATA")
    project.build(spec)
    assert "f2" not in project.metrics["Outer(Tag)"]
    project.build(spec.replace("ExactMatch(), SpanF1()", "F1(beta=2)"))
    assert project.metrics["Outer(Tag)"]["f2"] == 1


def test_the_first_of_several_metrics_tunes(project):
    project.build(TAGGER.replace("CRF()", "CRF(l2={{0.1, 1}}) tuneOn TEST testingMetric ExactMatch(), SpanF1()"))
    assert project.metrics["Tagging"] == {"tuning_exact_match": 0.5}


@pytest.mark.parametrize(
    ("statement", "message"),
    [("len(s) > 1 => @Chain(Tag, s);", "the factor Chain"), ("@Chain(s);", "a classifier, a sentence")],
)
def test_a_misused_chain_is_refused_before_any_code_runs(project, statement, message):
    assert message in project.fail(TAGGER.replace("@Chain(Tag, s);", statement))


@pytest.mark.parametrize("size", [1, 3, 100])
def test_bio_holds_for_scores_that_come_in_batches(project, size):
    single = SCORED.format(labels=["O", "B-x", "I-x"])
    spec = project.build(
        single.replace("{ return t.scores }", f"batch {size} {{ return [each.scores for each in t] }}")
    )
    sentences = [Sentence("scores", [([1, 0, 5],), ([0, 0, 2],)]) for _ in range(3)]
    assert [[tag for _, tag in each.items()] for each in spec.Ruled.solve_all(sentences)] == [["B-x", "I-x"]] * 3


@pytest.mark.parametrize("name", ["Tag", "Entity"])
def test_a_span_in_which_a_tagger_abstains_is_left_out_whole(project, name):
    clauses = 'calibrateOn {} abstain "unsure" for precision 0.99'
    own, inferences = (clauses.format("DEV"), "") if name == "Tag" else ("", clauses.format("[DEV]"))
    spec = project.build(
        f"""
        from lbj.data import Sentence, Token
        from lbj.text import BIO
        python {{
            def sentence(rows): return Sentence("form tag scores", [("w", *each) for each in rows])
            DEV = sentence([("B-x", [0, 9, 0])] * 9 + [("I-x", [0, 0, 9]), ("O", [0, 1, 0]), ("B-x", [0, 1, 0])])
        }}
        discrete{{"O", "B-x", "I-x"}} Tag(Token t) labeledby Gold <- scores {{ return t.scores }} {own}
        discrete Gold(Token t) <- {{ return t.tag }}
        inference Ruled head Sentence s {{ subjectto {{ @BIO(Tag, s); }} {inferences} }}
        discrete Entity(Token t) <- Ruled(Tag)
        """
    )
    rows = [("B-x", [0, 20, 0]), ("I-x", [0, 0, 1]), ("O", [20, 0, 0]), ("B-x", [0, 20, 0])]
    tagger, sentence = getattr(spec, name), spec.sentence(rows)
    assert tagger.batch(sentence) == ["B-x", "unsure", "O", "B-x"]
    assert [span.tokens for span in tagger.spans(sentence)] == [(sentence[3],)]
    report = tagger.test(sentence, lbj.SpanF1())
    assert report.spans == {"x": lbj.LabelScore(1, 1, 2)} and "unsure" not in report.labels
