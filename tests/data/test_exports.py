"""What is particular to each annotation tool. The samples copy only their shapes, and are model-written."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj.data import read_spans
from lbj.data._exports.units import places_in, units_for

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*cut a token")

TEXT = "Ann flew to Oslo."
ANN, OSLO = [0, 3, "PER"], [12, 16, "LOC"]
MEMO = "Memo\r\nfrom\r\nus\r\n\r\nAnn met Bob today."


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def found(path, **options):
    return [[span.text for span in sentence.spans] for sentence in read_spans(path, **options)]


def warned(path, message, **options):
    with pytest.warns(UserWarning, match=message) as caught:
        spans = found(path, **options)
    assert len(caught) == 1
    return spans


def region(start, end, label, text=TEXT):
    return {"start": start, "end": end, "text": text[start:end], "labels": [label]}


def full(data, *results):
    annotation = {"result": [{"type": "labels", "to_name": name, "value": value} for name, value in results]}
    return {"id": 1, "data": data, "annotations": [annotation]}


def flat(number, annotation_id, *regions, text=TEXT, **more):
    record = {"text": text, "id": number, "annotator": annotation_id, "annotation_id": annotation_id, "lead_time": 1.5}
    return record | ({"ner": list(regions)} if regions else {}) | more


def table(records, delimiter=","):
    file = io.StringIO()
    names = sorted({name for record in records for name in record})
    writer = csv.DictWriter(file, names, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({k: json.dumps(v) if isinstance(v, list) else v for k, v in each.items()} for each in records)
    return file.getvalue()


def answer(*spans, session="a", view="ner_manual", verdict="accept"):
    spans = [{"start": start, "end": end, "label": label} for start, end, label in spans]
    return {"text": TEXT, "spans": spans, "_input_hash": 1, "_session_id": session, "_view_id": view, "answer": verdict}


COUNTS = {
    "characters": len,
    "utf-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "characters-lf": lambda text: len(text.replace("\r\n", "\n")),
    "utf-16-lf": lambda text: len(text.replace("\r\n", "\n").encode("utf-16-le")) // 2,
}


@given(st.lists(st.sampled_from(["\r\n", "👍", "a ", "é", " "])).map("".join), st.sampled_from(list(COUNTS)))
def test_a_quote_or_the_option_gives_the_unit(saved, before, unit):
    text, start = f"{before} Bonn is big", COUNTS[unit](before) + 1
    span = {"start": start, "end": start + 4, "labels": ["LOC"]}
    assert found(saved(lines(full({"text": text}, ("text", span)))), offsets=unit) == [["Bonn"]]
    assert found(saved(lines(full({"text": text}, ("text", span | {"text": "Bonn"}))))) == [["Bonn"]]


@pytest.mark.parametrize(
    ("text", "start", "end", "unit", "word"),
    [
        (MEMO, 22, 25, "characters-lf", "Bob"),
        ("हम कल दिल्ली से आगरा गए", 12, 15, "graphemes", "आगरा"),
        ("Zoe\u0308 met Bob today", 8, 11, "graphemes", "Bob"),
        ("ที่นี่คือกรุงเทพนะ", 4, 10, "graphemes", "กรุงเทพ"),
        ("你好\r\n我在北京工作", 5, 7, "characters-lf", "北京"),
        # Both readings are whole words.
        ("a\r\nb\r\nc\r\nd\r\nAnn Bob", 12, 15, "characters-lf", "Bob"),
    ],
)
def test_offsets_that_may_count_line_ends_or_graphemes_are_refused(saved, text, start, end, unit, word):
    path = saved(lines({"text": TEXT, "label": [ANN]}, {"text": text, "label": [[start, end, "X"]]}))
    for on_fault in ("raise", "skip"):
        with pytest.raises(lbj.DataError, match=f"data:2: .*offsets=\"{unit}\" gives '{word}'"):
            found(path, on_fault=on_fault)
    assert found(path, offsets=unit) == [["Ann"], [word]]


@pytest.mark.parametrize(("text", "word"), [(MEMO, "Bob"), ("हम कल दिल्ली से आगरा गए", "आगरा"), ("ที่นี่คือกรุงเทพ", "กรุงเทพ")])
def test_characters_are_read_where_no_other_unit_makes_sense(saved, text, word):
    start = text.index(word)
    records = {"text": text, "label": [[start, start + len(word), "X"]]}, {"text": TEXT, "label": [ANN]}
    assert found(saved(lines(*records))) == [[word], ["Ann"]]


def test_many_clean_spans_without_spaces_are_characters_unless_doccano_wrote_them(saved):
    days = ["วันนี้", "พรุ่งนี้", "วันจันทร์", "วันศุกร์"]
    texts = [(before, day) for before in ("ส่งของ", "โทรกลับ") for day in days]
    records = [{"text": f"{a}{day}ด้วยครับ", "label": [[len(a), len(a + day), "day"]]} for a, day in texts]
    assert found(saved(lines(*records))) == [[day] for _, day in texts]
    for doubtful in (records[:3], [{"id": number, **each} for number, each in enumerate(records)]):
        with pytest.raises(lbj.DataError, match='offsets="graphemes"'):
            found(saved(lines(*doubtful)))


def test_other_texts_decide_one_that_could_be_read_either_way(saved):
    either = {"text": "a\r\nb\r\nc\r\nd\r\nAnn Bob", "label": [[12, 15, "X"]]}
    assert found(saved(lines(either, {"text": MEMO, "label": [[26, 29, "X"]]}))) == [["Ann"], ["Bob"]]


@pytest.mark.parametrize(
    "graphemes",
    [
        ["प्", "र", "धा", "न"],
        ["\r\n", "\n", "\u0301", "e\u0301"],
        ["\u1112\u1161\u11ab", "글"],
        ["🇫🇷", "🇩🇪", "👍🏽", "👨\u200d👩\u200d👧"],
        ["🧑\u200d", "🦰", "🤝", "🏽"],
    ],
)
def test_graphemes_are_those_of_unicode_10(graphemes):
    text = "".join(graphemes)
    places = places_in(text, "graphemes")
    assert [text[places[at] : places[at + 1]] for at in range(len(places) - 1)] == graphemes
    assert all("graphemes" in units_for(each) for each in graphemes if len(each) > 1)


FLAT_FORMS = pytest.mark.parametrize("write", [json.dumps, table, lambda records: table(records, "\t")])


@FLAT_FORMS
def test_the_latest_of_label_studios_rows_for_a_text_is_read(saved, write):
    # Label Studio writes the latest first.
    records = [flat(7, 12, region(*OSLO)), flat(8, 3, region(*ANN)), flat(7, 9, region(*ANN))]
    assert warned(saved(write(records)), "several annotations.*: 1") == [["Oslo"], ["Ann"]]


@FLAT_FORMS
def test_label_studios_rows_say_whether_a_text_was_annotated(saved, write):
    imported = [{"start": 0, "end": 3, "label": "guess"}]
    records = [flat(1, 1, region(*ANN)), flat(2, 2, spans=imported), flat(3, None), flat(4, 4, was_cancelled=True)]
    records.append(flat(10, "Total", text=""))
    for keep_empty in (None, True):
        assert warned(saved(write(records)), "not annotated.*: 3", keep_empty=keep_empty) == [["Ann"], []]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nRain,wet\n", "neither JSON nor a CSV as Label Studio"),
        ("Ann B-PER\n", "read_columns"),
        ("annotator,annotation_id,text\n1,1\n", "has this fault: .*data:2"),
        (table([flat(1, 1, ner="[{'start': 0, 'end': 3}]")]), "record 1: the spans under 'ner' are not JSON"),
    ],
)
def test_another_table_is_refused(saved, content, message):
    with pytest.raises(lbj.DataError, match=message):
        found(saved(content))


TITLE = "Rome wins"
TEXTS = {"title": TITLE, "text": TEXT}


@pytest.mark.parametrize(
    "record",
    [
        full(TEXTS, ("title", region(0, 4, "LOC", TITLE)), ("text", region(*OSLO))),
        full(TEXTS, ("text", region(0, 4, "LOC", TITLE)), ("other", region(*OSLO))),
        full(TEXTS, ("title", region(0, 4, "LOC", "")), ("text", region(*OSLO, ""))),
        flat(1, 1, region(*OSLO), title=TITLE, places=[region(0, 4, "LOC", TITLE)]),
    ],
    ids=["named", "misnamed", "unquoted", "json-min"],
)
def test_only_the_spans_of_the_chosen_text_are_read(saved, record):
    path = saved(lines(record))
    assert (found(path, text_key="title"), found(path, text_key="text")) == ([["Rome"]], [["Oslo"]])
    with pytest.raises(lbj.DataError, match=r"data:1: .* are in the text under 'title'.*text_key="):
        found(path)


def test_spans_that_could_be_in_either_text_are_refused(saved):
    path = saved(lines(full(TEXTS, ("one", region(0, 4, "LOC", "")), ("two", region(*OSLO, "")))))
    with pytest.raises(lbj.DataError, match="could be in any of"):
        found(path, text_key="text")


@pytest.mark.parametrize("address", ["/data/upload/3/ab12-letter.txt", "s3://texts/a.txt", "https://example.org/a"])
@pytest.mark.parametrize("quoted", ["", TEXT])
def test_the_address_of_a_text_is_not_taken_for_the_text(saved, address, quoted):
    span = region(*ANN, quoted)
    for record in (full({"text": address}, ("text", span)), flat(1, 1, span, text=address)):
        with pytest.raises(lbj.DataError, match="holds the address of a file"):
            found(saved(lines(record)))
    assert found(saved(lines(flat(1, 1, region(0, len(address), "X", address), text=address)))) == [[address]]


def test_one_of_doccanos_users_is_read(saved):
    spans = [
        {"start_offset": a, "end_offset": b, "label": 4, "user": user} for user, (a, b, _) in enumerate([ANN, OSLO])
    ]
    assert warned(saved(lines({"text": TEXT, "annotations": spans})), "several annotations") == [["Oslo"]]
    joined = [{"id": 1, "text": TEXT, "label": label, "Comments": []} for label in ([ANN], [OSLO], [])]
    assert warned(saved(lines(*joined)), "several annotations.*: 1") == [["Oslo"]]


@pytest.mark.parametrize(
    ("records", "expected", "message"),
    [
        ([answer(ANN, OSLO), answer([0, 8, "PER"])], ["Ann flew"], "several annotations"),
        ([answer(ANN), answer([0, 8, "PER"], session="b")], ["Ann flew"], "several annotations"),
        ([answer(ANN), answer(OSLO, session="b")], ["Ann", "Oslo"], "gathered from several records"),
        ([answer(ANN, view="ner"), answer(OSLO, view="ner")], ["Ann", "Oslo"], "gathered.*only a suggested span"),
        ([answer(ANN, view="ner"), answer(OSLO, view="ner", verdict="reject")], ["Ann"], "only a suggested span"),
    ],
    ids=["corrected", "two-annotators", "a-pass-for-each-label", "suggestions", "a-rejected-suggestion"],
)
def test_prodigys_records_of_one_text_become_one(saved, records, expected, message):
    other = {"text": "Rain", "_input_hash": 2, "answer": "accept"}
    assert warned(saved(lines(records[0], other, records[1])), message) == [expected, []]


def test_to_accept_a_texts_category_says_nothing_of_its_spans(saved):
    category = answer(view="classification")
    path = saved(lines(answer(ANN), category, category | {"text": "Go to Rome", "_input_hash": 2}))
    assert warned(path, "may not have been annotated.*: 1") == [["Ann"]]


def pieces(*texts, **more):
    span = {"start": 3, "end": 9, "token_start": 1, "token_end": len(texts), "label": "LOC", **more}
    return lines({"text": "to Zürich now", "tokens": [{"text": each} for each in ("to", *texts)], "spans": [span]})


@pytest.mark.parametrize(
    "content",
    [
        pieces("Zürich", text="Zür"),
        pieces("Bern", text="Zürich"),
        pieces("zur", "##ich"),
        pieces("▁Zür", "ich"),
        pieces("[UNK]"),
        pieces("z", "[UNK]", "##ich"),
    ],
)
def test_offsets_may_agree_with_the_quote_or_with_the_tokens(saved, content):
    assert found(saved(content)) == [["Zürich"]]


@pytest.mark.parametrize(
    "content", [pieces("Bern", text="Bern"), pieces("bern"), pieces("[UNK]", text="Bern"), pieces("b", "[UNK]")]
)
def test_offsets_that_agree_with_neither_are_refused(saved, content):
    with pytest.raises(lbj.DataError, match="gives 'Zürich', but the export says"):
        found(saved(content))


PAIRS = [[TEXT, {"entities": [ANN, OSLO]}], ["Rain", {"entities": []}]]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(PAIRS, indent=1),
        lines(*PAIRS),
        lines([TEXT, {"entities": [[0.0, 3.0, "PER"], OSLO]}], PAIRS[1]),
        json.dumps({"classes": ["PER", "LOC"], "annotations": PAIRS}),
        lines([TEXT, {"spans": {"sc": [ANN, OSLO]}}], ["Rain", []]),
        lines({"text": TEXT, "ents": [region(*ANN)], "spans": {"sc": [region(*OSLO)]}}, PAIRS[1]),
    ],
)
def test_spacys_data_is_read(saved, content):
    assert found(saved(content)) == [["Ann", "Oslo"], []]


def test_texts_that_ner_annotator_skipped_are_left_out(saved):
    path = saved(json.dumps({"classes": [], "annotations": [None, PAIRS[0], ["", {"entities": []}]]}))
    assert warned(path, "skipped.*: 2, first at .*data, record 1") == [["Ann", "Oslo"]]


@pytest.mark.parametrize(
    "bad",
    [
        {"text": "Regards", "label": [[3, 20, "X"]]},
        {"text": "👍 Regards", "label": [[3, 20, "X"]]},
        {"text": "Regards", "label": [region(*ANN)]},
        {"text": "Regards", "label": [[3, 5]]},
        {"text": None, "label": [ANN]},
        ["Regards", {"entities": ["U-PER"]}],
    ],
)
def test_a_text_whose_spans_cannot_be_right_is_refused_or_skipped(saved, bad):
    good = {"text": TEXT, "label": [ANN]}
    path = saved(lines(good, bad, good, bad))
    with pytest.raises(lbj.DataError, match=r'data:2: .* pass on_fault="skip"'):
        found(path)
    assert warned(path, r"cannot be right.*: 2, first at .*data:2 \(\S", on_fault="skip") == [["Ann"]] * 2
    with pytest.raises(lbj.DataError, match=r"data:1: .* No text with spans is left"):
        found(saved(lines(bad)), on_fault="skip")


def test_a_build_says_once_how_many_texts_were_skipped(project):
    project.write("notes.jsonl", lines({"text": TEXT, "label": [ANN, OSLO]}, {"text": "Hi", "label": [OSLO]}))
    spec = """
        from lbj.data import Token, read_spans, tokens
        discrete Form(Token t) <- { return t.form }
        discrete Tag(Token t) <-
        learn { return t.tag } using Form
            from tokens(read_spans("notes.jsonl", on_fault="skip"))
            testFrom tokens(read_spans("notes.jsonl", on_fault="skip"))
        end
    """
    project.write("spec.lbj", spec)
    result = project.python("-m", "lbjc", "build", "spec.lbj")
    assert result.status == 0
    assert result.err.count("warning: notes.jsonl: Texts whose spans cannot be right, which were left out: 1,") == 1
