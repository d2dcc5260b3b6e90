"""Exports of annotation tools. The samples copy only their shapes, and are model-written."""

import json
import pickle
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj._packages.contents import Contents
from lbj.data import Sentence, Span, read_spans
from lbj.data._sentences import attachments_of

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "Fly to New York."
TAGGED = "Fly to New/B-LOC York/I-LOC ."
REGION = {"start": 7, "end": 15, "text": "New York", "labels": ["LOC"]}


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def annotation(*regions, **more):
    return {"result": [{"type": "labels", "value": region} for region in regions], **more}


def studio(*annotations, text=TEXT):
    return {"id": 1, "data": {"text": text}, "annotations": list(annotations)}


def shown(path, **options):
    return [
        " ".join(token.form if token.tag == "O" else f"{token.form}/{token.tag}" for token in sentence)
        for sentence in read_spans(path, **options)
    ]


def warned(path, message, **options):
    with pytest.warns(UserWarning, match=message) as caught:
        found = shown(path, **options)
    assert len(caught) == 1
    return found


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": [[7, 15, "LOC"]], "Comments": []},
        {"text": TEXT, "labels": [[6, 15, "LOC"]], "answer": "a field of the user's"},
        {"data": TEXT, "label": [[7, 15, "LOC"], [7, 15, "LOC"]]},
        {"text": TEXT, "cats": ["travel"], "entities": [[7, 15, "LOC"]]},
        {"text": TEXT, "entities": [{"id": 3, "label": "LOC", "start_offset": 7, "end_offset": 15}], "relations": []},
        {"text": TEXT, "spans": [{"start": 7, "end": 15, "label": "LOC"}], "answer": "accept"},
        {"text": TEXT, "spans": [REGION, {"start": 0, "end": 3, "label": "LOC", "answer": "reject"}]},
        {"text": TEXT, "places": [REGION], "annotator": 1},
        studio(annotation(REGION), annotation(was_cancelled=True)),
        studio(annotation(REGION, ground_truth=True), annotation()),
        studio({"result": [{"type": "choices", "value": {}}, *annotation(REGION)["result"]]}),
        {"data": {"ner": TEXT}, "completions": [annotation(REGION)]},
    ],
)
def test_each_export_gives_the_same_tags(saved, record):
    for text in (lines(record), json.dumps([record]), json.dumps(record, indent=2)):
        assert shown(saved(text)) == [TAGGED]


def test_a_sentence_is_as_from_text_makes_it(resaved):
    (sentence,) = read_spans(resaved(lines({"id": 7, "text": TEXT, "label": [[7, 10, "A"], [11, 15, "A"]]})))
    copy = pickle.loads(pickle.dumps(sentence))
    assert [(t.form, t.start, t.end) for t in copy] == [(t.form, t.start, t.end) for t in Sentence.from_text(TEXT)]
    assert (copy.text, copy.metadata, [t.tag for t in copy]) == (TEXT, {"id": "7"}, ["O", "O", "B-A", "B-A", "O"])


def test_a_sentence_keeps_its_spans_as_they_were_annotated(saved):
    path = saved(lines({"text": TEXT, "label": [[11, 15, "CITY"], [7, 15, "LOC"], [1, 3, "CUT"], [4, 6, ""]]}))
    with pytest.warns(UserWarning, match="overlap"):
        (read,) = read_spans(path)
    for s in (read, pickle.loads(pickle.dumps(read)), pickle.loads(pickle.dumps(read.spans[0])).tokens[0].sentence):
        assert s.spans == (
            Span("CUT", "ly", [s[0]], 1, 3, None),
            Span("LOC", "New York", [s[2], s[3]], 7, 15, None),
            Span("CITY", "York", [s[3]], 11, 15, None),
        )
        assert Contents().add(attachments_of(s), s), "results for this sentence could not be kept"


def test_another_sentence_has_no_spans_until_a_program_gives_it_some():
    sentence = Sentence.from_text(TEXT)
    with pytest.raises(AttributeError, match="Only a sentence from read_spans"):
        _ = sentence.spans
    sentence.spans = ["mine"]
    assert pickle.loads(pickle.dumps(sentence)).spans == ["mine"]


def test_overlaps_and_cuts_are_counted_in_one_warning(saved):
    nested = {"text": TEXT, "label": [[11, 15, "CITY"], [7, 15, "LOC"], [7, 15, "ORG"], [3, 4, "GAP"]]}
    cut = {"text": TEXT, "label": [[8, 14, "LOC"]]}
    message = (
        r"overlap.*: 2, first at .*data:1 \('New York'\).*no token.*: 1, "
        r".*cut a token.*: 2, first at .*data:2 \('ew Yor'\)"
    )
    assert warned(saved(lines(nested, cut, cut)), message) == [TAGGED] * 3


def test_a_tokenizer_of_the_users_is_used(saved):
    path = saved(lines({"text": TEXT, "label": [[7, 15, "LOC"]]}))
    assert warned(path, "cut a token", tokenizer=str.split) == ["Fly to New/B-LOC York./I-LOC"]
    with pytest.raises(lbj.DataError, match="data:1: The tokenizer gave 'fly'"):
        shown(path, tokenizer=lambda text: text.lower().split())


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "spans": [REGION], "answer": "reject"},
        {"text": TEXT, "answer": "ignore"},
        studio(),
        studio(annotation(was_cancelled=True)),
        {"data": {"text": TEXT}, "predictions": [annotation(REGION)]},
    ],
)
def test_a_task_that_was_not_done_is_left_out(saved, record):
    path = saved(json.dumps([studio(annotation(REGION)), record]))
    assert warned(path, "skipped.*: 1, first at .*data, record 2", keep_empty=True) == [TAGGED]


@pytest.mark.parametrize("record", [{"text": "Rain", "answer": "accept"}, studio(annotation(), text="Rain")])
def test_a_task_that_was_done_may_have_no_spans(saved, record):
    assert shown(saved(lines(record, studio(annotation(REGION))))) == ["Rain", TAGGED]


@pytest.mark.parametrize("record", [{"text": "Rain", "label": []}, {"text": "Rain", "id": 2}])
def test_the_user_says_whether_a_text_with_no_spans_was_annotated(saved, record):
    path = saved(lines({"text": TEXT, "label": [REGION]}, record))
    assert warned(path, "keep_empty=True.*: 1, first at .*data:2") == shown(path, keep_empty=False) == [TAGGED]
    assert shown(path, keep_empty=True) == [TAGGED, "Rain"]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (studio(annotation(), annotation(REGION)), "several annotations"),
        (studio(annotation(REGION, {"start": 0, "end": 3})), "no label"),
        (studio(annotation(REGION | {"labels": ["LOC", "ORG"]})), "overlap"),
        ({"text": TEXT, "spans": [REGION], "answer": "accept", "_view_id": "ner"}, "only a suggested span"),
    ],
)
def test_other_losses_are_reported(saved, record, message):
    assert warned(saved(lines(record)), message) == [TAGGED]


@pytest.mark.parametrize("start", [4, 6], ids=["characters", "utf-16"])
def test_the_text_of_a_span_shows_how_emoji_were_counted(saved, start):
    text, place = "👍🏽, Bonn is big", {"start": start, "end": start + 4}
    tokens = [{"text": word} for word in ("👍🏽", ",", "bo", "##nn")]
    prodigy = {"text": text, "tokens": tokens, "spans": [place | {"label": "LOC", "token_start": 2, "token_end": 3}]}
    path = saved(lines(prodigy, studio(annotation(place | {"text": "Bonn", "labels": ["LOC"]}), text=text)))
    assert shown(path) == ["👍🏽 , Bonn/B-LOC is big"] * 2


@pytest.mark.parametrize(("start", "unit"), [(3, "graphemes"), (4, "characters"), (6, "utf-16")])
def test_offsets_after_an_emoji_are_never_guessed(saved, start, unit):
    path = saved(lines({"text": "👍🏽, Bonn is big", "label": [[start, start + 4, "LOC"]]}))
    with pytest.raises(lbj.DataError, match=r'data:1: .*offsets="characters" gives .*offsets="utf-16" gives'):
        shown(path)
    assert shown(path, offsets=unit) == ["👍🏽 , Bonn/B-LOC is big"]


def test_an_emoji_after_the_spans_does_not_matter(saved):
    assert shown(saved(lines({"text": "Bonn 👍", "label": [[0, 4, "LOC"]]}))) == ["Bonn/B-LOC 👍"]


def test_a_quote_may_spell_out_its_line_ends(saved):
    record = studio(annotation(REGION | {"text": "New\\nYork"}), text="Fly to New\nYork.")
    assert shown(saved(lines(record))) == [TAGGED]


def test_the_text_may_be_under_any_key(saved):
    path = saved(lines({"title": "Trips", "body": TEXT, "label": [REGION]}))
    with pytest.raises(lbj.DataError, match=r"data:1: .*text_key= to pick one of \['title', 'body'\]"):
        shown(path)
    assert shown(path, text_key="body") == [TAGGED]


@pytest.mark.parametrize(
    ("record", "options", "message"),
    [
        ({"text": TEXT, "label": [[7, 17, "LOC"]]}, {}, "data:1: the span from 7 to 17 gives no part of the text"),
        ({"text": TEXT, "label": [[-5, 15, "LOC"]]}, {}, "no part of the text"),
        ({"text": TEXT, "label": [[15, 7, "LOC"]]}, {}, "no part of the text"),
        ({"text": "👍a", "label": [[1, 3, "LOC"]]}, {"offsets": "utf-16"}, "no part of the text"),
        (
            studio(annotation(REGION), text="Go to New York today"),
            {},
            "gives 'ew York ', but the export says 'New York'",
        ),
        (studio(annotation(REGION | {"start": "/p[1]"})), {}, "Only plain text"),
        ({"text": TEXT, "label": [[7, 15]]}, {}, "is not a span"),
        ({"text": TEXT, "label": [[7, 15, {}]]}, {}, "label .* is not text"),
        ({"text": TEXT, "label": ["travel"]}, {}, "has no annotated spans"),
        ({"text": TEXT, "label": "travel", "answer": "accept"}, {}, "has no annotated spans"),
        ([7], {}, "is not an object"),
        ({}, {"on_fault": "ignore"}, 'on_fault= .* must be "raise" or "skip"'),
        ({}, {"offsets": "bytes"}, "offsets= .* must be one of"),
    ],
)
def test_a_bad_export_names_the_cause(saved, record, options, message):
    with pytest.raises(lbj.DataError, match=message):
        shown(saved(lines(record)), **options)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20), st.sampled_from("AB")), min_size=1, max_size=6))
def test_tags_are_those_of_the_longest_spans_that_fit(saved, spans):
    text, spans = "ab  c, defg h東京 i-jk", [(min(a, b), max(a, b), label) for a, b, label in spans]
    with warnings.catch_warnings(action="ignore"):
        (sentence,) = read_spans(saved(lines({"text": text, "label": spans})))
    expected = ["O"] * len(sentence)
    for start, end, label in sorted(spans, key=lambda span: (span[0] - span[1], span[0])):
        covered = [token.index for token in sentence if max(start, token.start) < min(end, token.end)]
        if all(expected[index] == "O" for index in covered):
            for index in covered:
                expected[index] = f"{'B' if index == covered[0] else 'I'}-{label}"
    assert [token.tag for token in sentence] == expected
