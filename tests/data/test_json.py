import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj.data import _json, read_json, read_jsonl

RECORDS = [{"text": "é\u2028", "n": 1.5}, [10**30, None]]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


def test_jsonl_gives_each_line(resaved):
    assert list(read_jsonl(resaved("\n".join(LINES) + "\n"))) == RECORDS


def test_json_gives_the_items_of_a_list(resaved):
    assert list(read_json(resaved(json.dumps(RECORDS, indent=1) + "\n"))) == RECORDS


def test_a_key_picks_one_list_of_an_object(saved):
    path = saved('{"about": {"a.b": [0]}, "a.b": [1, 2], "empty": [], "n": 3}')
    assert (list(read_json(path, "a.b")), list(read_json(path, key="empty"))) == ([1, 2], [])


def test_records_arrive_before_the_rest_is_decoded(saved):
    records = read_json(saved(b'{"a": [' + b"1,\n" * 100_000 + b"\xff"), "a")
    assert next(records) == 1


@pytest.mark.parametrize(
    ("text", "key", "message"),
    [
        ('{"train": [], "test": []}', None, "data holds an object.* Its keys are 'train', 'test'. Pass key="),
        ('{"train": [], "test": []}', "tarin", "no key 'tarin'. Its keys are 'train', 'test'. Did you mean 'train'"),
        ('{"a": [],\n"a": []}', "a", "data:2: the key 'a' is there twice"),
        ('{"a": {}}', "a", "data:1: expected a list under the key 'a'"),
        ('{"a": [],}', "a", "data:1: expected a key"),
        ("[1]", "a", "Leave out key="),
        ('{"a": 1}\n{"a": 2}\n', None, "data:2: .* use read_jsonl"),
        ("[1]\n[2]\n", None, "data:2: .* use read_jsonl"),
        ("[1,\n2", None, "data:2: expected ',' or ']', but found the end of the file"),
        ("[1,\n]", None, "data:2: this is not JSON"),
        ("// note\n[]", None, "data:1: expected a list or an object"),
        ("", None, "found the end of the file"),
        pytest.param("[" + "1,\n" * 50_000 + '{"a":\n?}]', None, "data:50002: this is not JSON", id="late"),
        pytest.param("[" * 100_000, None, "nested too deeply", id="deep"),
        pytest.param("[" + "1" * 5000 + "]", None, "too many digits", id="long"),
    ],
)
def test_bad_json_names_the_place_and_the_cause(saved, text, key, message):
    with pytest.raises(lbj.DataError, match=message):
        list(read_json(saved(text), key))


@pytest.mark.parametrize("line", ["[", "{} {}", '{"a": 1,}', pytest.param("[" * 100_000, id="deep")])
def test_bad_jsonl_names_the_line(saved, line):
    with pytest.raises(lbj.DataError, match=r"data:3: .* is not one JSON value"):
        list(read_jsonl(saved("1\n\n" + line)))


@given(st.lists(VALUES, max_size=4), st.integers(1, 40), st.sampled_from([None, 1]))
def test_records_are_read_back_wherever_a_block_ends(saved, records, block, indent):
    with mock.patch.object(_json, "_BLOCK", block):
        assert list(read_json(saved(json.dumps(records, indent=indent)))) == records
        assert list(read_json(saved(json.dumps({"a": records, "b": records}, indent=indent)), "b")) == records
    assert list(read_jsonl(saved("\n".join(map(json.dumps, records))))) == records
