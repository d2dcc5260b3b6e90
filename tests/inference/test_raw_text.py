"""A tagger splits strings as its training texts were split, and is scored on the annotation.

The samples are model-written and model-labelled.
"""

import json
import pickle

import pytest

import lbj
from lbj.data import Sentence, read_spans, tokens

NAMES = ["Ann Lee", "Bo-ra Kim", "Cy Poe", "Dee Fox"]
TEXT = "Please call Bo-ra Kim today"
SPEC = """
    from lbj.data import Sentence, Token, read_spans, tokens
    from lbj.text import BIO, Chain, Lower, Shape
    {imports}
    discrete Tag(Token t) <- learn {{ return t.tag }} using Lower(t.form) at (-1, 0, 1), Shape(t.form) {tag} end
    inference Tagging head Sentence s {{
        subjectto {{ @Chain(Tag, s); @BIO(Tag, s); }}
        learn from {data} with CRF() {learn} end
        {inference}
    }}
    discrete Entity(Token t) <- Tagging(Tag)
    discrete Final(Token t) <- {{ return Entity(t) }}
"""
BY_SPACES = 'read_spans("train.jsonl", str.split)'


def spec(data='read_spans("train.jsonl")', **clauses):
    return SPEC.format(data=data, **{"imports": "", "tag": "", "learn": "", "inference": "", **clauses})


def export(project, records, name="train.jsonl"):
    return project.write(name, "".join(json.dumps({"text": text, "label": spans}) + "\n" for text, spans in records))


@pytest.fixture
def calls(project):
    export(project, [(f"Please call {name} today", [[12, 12 + len(name), "name"]]) for name in NAMES])
    return project


def found(classifier, text=TEXT):
    return [[token.form for token in span.tokens] for span in classifier.spans(text)]


def test_a_string_is_split_by_lbjcs_own_tokenizer_and_another_is_refused(calls):
    package = calls.build(spec())
    assert found(package.Entity) == found(package.Final) == [["Bo", "-", "ra", "Kim"]]
    each = package.Entity.spans_all([TEXT, "", Sentence.from_text(TEXT), Sentence.of(["call", "Ann", "Lee", "today"])])
    assert [[span.text for span in spans] for spans in each] == [["Bo-ra Kim"], [], ["Bo-ra Kim"], ["Ann Lee"]]
    other = Sentence.from_text(TEXT, lambda text: text.split())
    for given in (other, other.tokens, pickle.loads(pickle.dumps(other))):
        with pytest.raises(lbj.LbjError, match=r"split by another tokenizer.*Give it the text itself"):
            package.Entity.spans(given)


def test_a_tokenizer_that_the_spec_does_not_name_is_known_by_how_it_splits(calls):
    package = calls.build(spec(BY_SPACES))
    assert found(package.Entity, Sentence.from_text(TEXT, lambda text: text.split())) == [["Bo-ra", "Kim"]]
    for given in (TEXT, Sentence.from_text(TEXT), Sentence.from_text(TEXT, list)):
        with pytest.raises(lbj.LbjError, match="tokenizedby"):
            package.Entity.spans(given)
    with pytest.raises(lbj.LbjError, match="tokenizedby"):
        package.Final.spans(TEXT)


@pytest.mark.parametrize("place", ["tag", "learn", "inference"])
def test_tokenizedby_names_the_tokenizer(calls, place):
    package = calls.build(spec(BY_SPACES, **{place: "tokenizedby str.split"}))
    assert found(package.Entity) == found(package.Final) == [["Bo-ra", "Kim"]]
    with pytest.raises(lbj.LbjError, match="lbjc's own tokenizer"):
        package.Entity.spans(Sentence.from_text(TEXT))
    assert "were split by another tokenizer, and not by" in calls.fail(spec(BY_SPACES, **{place: "tokenizedby list"}))


def test_a_classifier_with_a_model_of_its_own_remembers_too(calls):
    package = calls.build(f"""
        from lbj.data import Sentence, Token, read_spans, tokens
        from lbj.text import BIO, Lower
        discrete Tag(Token t) <- learn {{ return t.tag }} using Lower(t.form) from tokens({BY_SPACES}) end
        inference Tagging head Sentence s {{ subjectto {{ @BIO(Tag, s); }} tokenizedby str.split }}
        discrete Entity(Token t) <- Tagging(Tag)
        discrete Later(Token t) <- learn {{ return t.tag }} using Lower(t.form) end
    """)
    assert found(package.Entity) == [["Bo-ra", "Kim"]]
    package.Later.learn(next(tokens(read_spans("train.jsonl", list))))
    for classifier in (package.Tag, package.Later):
        with pytest.raises(lbj.LbjError, match="does not name"):
            classifier.spans(TEXT)
    package.Later.forget()
    package.Later.train(tokens(read_spans("train.jsonl")))
    assert found(package.Later) == [["Bo", "-", "ra", "Kim"]]


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ({"learn": "tokenizedby str.split"}, "were split by lbjc's own tokenizer"),
        ({"inference": 'tokenizedby "spacy"'}, "gives 'spacy', but it needs a function"),
        ({"learn": "tokenizedby list", "inference": "tokenizedby list"}, "`tokenizedby`"),
    ],
)
def test_a_wrong_clause_stops_the_build_at_its_line(calls, clauses, message):
    said = calls.fail(spec(**clauses))
    assert message in said
    assert "tokenizedby" in said.split("\n")[1]


def test_the_word_is_still_a_name(project):
    package = project.build("""
        python { tokenizedby = [1, 2] }
        discrete Odd(int x) <- learn { return x % 2 } using { sense x } from tokenizedby end
    """)
    assert package.Odd(1) == 1


def test_given_tokens_stand_for_lbjcs_own_only_if_they_are_like_them(project):
    def built(words, **clauses):
        return project.build(spec(f'[Sentence("form tag", zip({words}, ["O", "B-city"]))]', **clauses)).Entity

    assert found(built(["to", "Zürich"]), "to Zürich") == [["Zürich"]]
    entity = built(["飞往", "北京"])
    with pytest.raises(lbj.LbjError, match="tokenizedby"):
        entity.spans("飞往北京")
    assert found(entity, Sentence.from_text("飞往 北京", str.split)) == [["北京"]]
    assert found(built(["飞往", "北京"], learn="tokenizedby str.split"), "飞往 北京") == [["北京"]]


def test_an_edit_to_the_tokenizer_is_an_edit_to_the_model(calls):
    calls.write("cutting.py", "def cut(text):\n    return text.split()\n")
    named = spec('read_spans("train.jsonl", cut)', imports="from cutting import cut", inference="tokenizedby cut")
    calls.build(named).Tagging.save("saved")
    calls.write("cutting.py", "def cut(text):\n    return text.replace('-', ' ').split()\n")
    with pytest.warns(RuntimeWarning, match="cut in the module cutting"):
        calls.load()
    package = calls.build(named)
    assert found(package.Entity) == [["Bo", "ra", "Kim"]]
    with pytest.raises(lbj.ModelError, match="cut in the module cutting"):
        package.Tagging.load("saved")


def test_predict_takes_strings(calls):
    calls.build(spec() + "    discrete Length(Token t) <- { return len(t.form) }\n")

    def predicted(name, text=TEXT):
        return json.loads(calls.lbjc("predict", "spec.lbj", name, "--from", repr([text])).out)["prediction"]

    (span,) = predicted("Entity")
    assert span == {"label": "name", "text": "Bo-ra Kim", "start": 12, "end": 21, "confidence": span["confidence"]}
    assert 0.5 < span["confidence"] < 1
    assert [each["value"] for each in predicted("Tagging", "call Cy Poe today")] == ["O", "B-name", "I-name", "O"]
    assert predicted("Length", " to") == [{"label": 2, "text": "to", "start": 1, "end": 3}]
    assert "--top and --probabilities are for tokens" in (
        calls.lbjc("predict", "spec.lbj", "Entity", "--probabilities", "--from", repr([TEXT])).err
    )


# Of the four spans, tags can hold the first two. The third cuts a token, and the last lies inside another.
ANNOTATED = [
    ("see Rome today", [[4, 9, "place"]]),
    ("the Bank of Oslo", [[4, 16, "firm"], [12, 16, "place"]]),
    ("two Romes", [[4, 8, "place"]]),
]


@pytest.mark.filterwarnings("ignore:.*Spans that")
def test_span_f1_is_scored_on_the_annotation_wherever_it_is_reported(project):
    export(project, ANNOTATED * 4)
    package = project.build(spec(learn='cval 2 "sequential"', inference='testFrom read_spans("train.jsonl")'))
    wanted = pytest.approx(2 * 2 / (3 + 4))
    assert project.metrics["Tagging(Tag)"]["accuracy"] == 1
    assert project.metrics["Tagging(Tag)"]["span_f1"] == wanted
    report = package.Entity.test(tokens(read_spans("train.jsonl")))
    assert (report.span_f1, report.spans["place"].support, report.spans["place"].correct) == (wanted, 12, 4)
    assert json.loads(project.lbjc("test", "spec.lbj", "--json").out)["Tagging(Tag)"]["metrics"]["span_f1"] == wanted
    assert project.metrics["Tagging"]["cval_span_f1"] == wanted
    assert project.lbjc("report", "spec.lbj", "--no-curves").status == 0
    assert "8 sentences" in (project.folder / "spec.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore:.*Spans that")
@pytest.mark.parametrize(
    ("labeler", "expected"),
    [
        (lambda t: t.tag, 2 * 2 / (3 + 4)),
        (lambda t: t.tag.upper(), 2 * 2 / (3 + 4)),
        (lambda t: t.tag if t.tag.endswith("firm") else "O", 1),
        (lambda t: "B-word", 1),
    ],
)
def test_the_labeler_says_what_the_annotated_labels_are(project, labeler, expected):
    sentences = list(read_spans(export(project, ANNOTATED)))
    objects = list(tokens([sentences[0], *sentences, *sentences[1:]]))
    gold = [*map(labeler, objects)]
    assert lbj.SpanF1()(gold, gold, objects) == pytest.approx(expected)
