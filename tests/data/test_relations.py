"""Relations in exports, candidate spans and their pairs. The samples copy only shapes, and are model-written."""

import json
import pickle

import pytest

import lbj
from lbj.data import Pair, Sentence, pairs, read_spans
from lbj.text import Distance, Length, Order, candidates

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "Ann Lee joined Acme"
WORKS = ("Ann Lee", "works", "Acme")
ANN, ACME = {"start": 0, "end": 7, "label": "person"}, {"start": 15, "end": 19, "label": "firm"}


def doccano(*relations, ids=(4, 9), text=TEXT, shift=0):
    entities = [
        {"id": key, "label": each["label"], "start_offset": each["start"] + shift, "end_offset": each["end"] + shift}
        for key, each in zip(ids, (ANN, ACME), strict=True)
    ]
    links = [{"id": 1, "from_id": one, "to_id": other, "type": label} for one, other, label in relations]
    return {"id": 1, "text": text, "entities": entities, "relations": links, "Comments": []}


def studio(**relation):
    regions = [
        {"id": key, "type": "labels", "to_name": "text", "value": {**each, "labels": [each["label"]]}}
        for key, each in (("a", ANN), ("b", ACME))
    ]
    link = {"from_id": "a", "to_id": "b", "type": "relation", "direction": "right", "labels": ["works"], **relation}
    return {"id": 1, "data": {"text": TEXT}, "annotations": [{"result": [link, *regions]}]}


def prodigy(head=ANN, child=ACME, label="works", **more):
    link = {"head": 1, "child": 3, "head_span": head, "child_span": child, "color": "#ffd882", "label": label}
    return {"text": TEXT, "spans": [ANN, ACME], "relations": [link], "answer": "accept", "_input_hash": 5, **more}


@pytest.fixture
def read(tmp_path):
    def read(*records, **options):
        (path := tmp_path / "export.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
        found = read_spans(path, **options)
        return [(each.first.text, each.label, each.second.text) for s in found for each in s.relations]

    return read


@pytest.mark.parametrize(
    ("records", "wanted"),
    [
        ([doccano((4, 9, "works"), (4, 9, "works"))], [WORKS]),
        ([doccano((0.0, "9", "works"), ids=(0, 9))], [WORKS]),
        ([{**doccano(), "relations": ["a field of the user's"]}], []),
        ([studio()], [WORKS]),
        ([studio(direction="left")], [WORKS[::-1]]),
        ([studio(direction="bi")], [WORKS, WORKS[::-1]]),
        ([studio(labels=[])], [("Ann Lee", "related", "Acme")]),
        ([studio(labels=["works", "owns"])], [("Ann Lee", "owns", "Acme"), WORKS]),
        ([prodigy()], [WORKS]),
        ([prodigy(head={**ANN, "label": "relabelled since"})], [WORKS]),
    ],
)
def test_each_export_gives_its_relations(read, records, wanted):
    assert read(*records) == wanted


def test_relations_follow_their_spans_into_characters(read):
    assert read(doccano((4, 9, "works"), text=f"😀 {TEXT}", shift=3), offsets="utf-16") == [WORKS]


def test_relations_go_with_the_annotation_that_is_read(read):
    first, last = doccano((1, 2, "old"), ids=(1, 2)), doccano((4, 9, "works"))
    entities = [{**span, "user": user} for user, each in enumerate((first, last)) for span in each["entities"]]
    with pytest.warns(UserWarning, match=r"several annotations[^.]*\.jsonl[^.]*\.$"):
        assert read({**last, "entities": entities, "relations": first["relations"] + last["relations"]}) == [WORKS]
    with pytest.warns(UserWarning, match="several annotations"):
        assert read(doccano((9, 4, "old")), last) == [WORKS]
    passes = [prodigy(ACME, ANN, _session_id="a"), prodigy(label="owns", _session_id="b"), prodigy(_session_id="c")]
    with pytest.warns(UserWarning, match="several annotations"):
        assert read(*passes) == [("Ann Lee", "owns", "Acme"), WORKS]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (doccano((4, 7, "works")), "from 4 to 7 names a span that is missing: none has the id 7"),
        (doccano((4, 4, "works"), ids=(4, 4)), "two spans have the id 4"),
        (doccano((4, 9, {})), "the label of the relation"),
        (studio(from_id="gone"), "none has the id gone"),
        (prodigy(child={**ACME, "start": 8}), "names a span that is missing: the 'firm' from 8 to 19"),
    ],
)
def test_a_relation_that_cannot_be_right_is_refused_with_its_place(read, record, message):
    good = {**doccano((4, 9, "works")), "id": 2}
    with pytest.raises(lbj.DataError, match=rf"export.jsonl:2: .*{message}"):
        read(good, record)
    with pytest.warns(UserWarning, match="cannot be right"):
        assert read(good, record, on_fault="skip") == [WORKS]


def test_a_relation_to_a_bare_token_is_counted_and_left_out(read):
    with pytest.warns(UserWarning, match="do not join two labelled spans.*: 1, first at .*:1"):
        assert read(prodigy(child={"start": 8, "end": 14, "label": None})) == []


def bank():
    spans = [(0, 1, "person"), (2, 5, "firm"), (4, 5, "place")]
    return Sentence.of(["Ann", "joined", "Bank", "of", "Oslo"], spans, [(0, 1, "works"), (1, 2, "based")])


def test_a_sentence_of_words_takes_its_spans_and_relations():
    for s in (bank(), pickle.loads(pickle.dumps(bank()))):
        assert [t.tag for t in s] == ["B-person", "O", "B-firm", "I-firm", "I-firm"]
        assert [(each.text, each.start) for each in s.spans] == [("Ann", 0), ("Bank of Oslo", 11), ("Oslo", 19)]
        assert [(each.second.text, each.label) for each in s.relations] == [
            ("Bank of Oslo", "works"),
            ("Oslo", "based"),
        ]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sentence.of(["a"], [(0, 2, "x")]), "not within the 1 words"),
        (lambda: Sentence.of(["a"], ["B-x"]), r"each span as \(first, stop, label\)"),
        (lambda: Sentence.of(["a"], [(0, 1, "x")], [(0, 1, "y")]), "names a span that is missing"),
        (lambda: candidates("a text", 2), "use Sentence.from_text"),
        (lambda: candidates(bank(), 0), "a whole number from 1"),
        (lambda: Length("word"), "Length takes a span"),
        (lambda: Distance(Pair(1, 2)), "Distance takes a pair of tokens or of spans"),
    ],
)
def test_wrong_arguments_are_named(make, message):
    with pytest.raises(lbj.LbjError, match=message):
        make()


def test_candidates_and_their_pairs_have_the_annotated_labels():
    s = bank()
    runs = candidates(s, 3)
    assert len(runs) == 12 and runs == candidates(s, 3) and len({*runs, *candidates(s, 3), *s.spans}) == 12
    assert [each for each in runs if each.label != "O"] == list(s.spans)
    assert [each for each in pairs(runs) if each.label != "none"] == list(s.relations)
    assert {each.label for each in candidates(Sentence.from_text("Ann left"), 10**30)} == {None}
    assert candidates(Sentence.of([]), 3) == []


@pytest.mark.parametrize("s", [bank(), Sentence.of(["Ann", "joined", "Bank", "of", "Oslo"])])
def test_a_pair_knows_how_its_ends_lie(s):
    span = {each.text: each for each in candidates(s, 3)}
    for first, second, distance, between, earlier in [
        ("Ann", "Oslo", "forward 3", "joined Bank of", "Ann"),
        ("Bank", "Ann", "backward 1", "joined", "Ann"),
        ("Bank", "of Oslo", "forward 0", "", "Bank"),
        ("Bank", "Bank of", "inside", "", "Bank of"),
        ("Bank of", "of", "around", "", "Bank of"),
        ("of Oslo", "Bank of", "crossing", "", "Bank of"),
    ]:
        pair = Pair(span[first], span[second])
        assert (Distance(pair), Order(pair), pair.sentence) == (distance, distance.split()[0], s)
        assert (pair.between.text, pair.earlier.text) == (between, earlier) and pair.later is not pair.earlier
        assert not between or pair.between.start == span[between].start
    assert Distance((s[4], s[0])) == "backward 3" and Distance(Pair(s[0], bank()[0])) == "apart"
    assert [Length(Sentence.of(["a"] * n)) for n in (0, 6, 7, 12, 32, 33, 99)] == [
        *("0", "6", "7-8", "9-12", "25-32", "33+", "33+")
    ]
    assert Pair(1, 2, between="mine").between == "mine" and not hasattr(Pair(1, 2), "sentence")
