import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj.data import read_arff

HEADER = """% It's a comment.
@RELATION 'a test'
@Attribute size\tINTEGER
@attribute 'the colour'{ red, 'sky blue' , '?'} % another
@attribute note string
@attribute class {no,yes}
@DATA
"""


def rows(path, *label):
    return [(*example.features.values(), example.label) for example in read_arff(path, *label)]


def test_dense_rows(resaved):
    data = "1, 'sky blue', \"a, {b} 5%\", yes % why\n\n?,'?','it\\'s\\n\\u00e9',?\n2\tred\tit's\tno\n3,?,'',no,\n"
    assert rows(resaved(HEADER + data)) == [
        (1, "sky blue", "a, {b} 5%", "yes"),
        (None, "?", "it's\né", None),
        (2, "red", "it's", "no"),
        (3, None, "", "no"),
    ]


def test_a_sparse_row_leaves_out_zeros_and_first_values(saved):
    first, second = read_arff(saved(HEADER + "{0 2, 1 ?, 2 'a b', 3 yes}\n{}\n"))
    assert (first.features, first.label) == ({"size": 2, "the colour": None, "note": "a b"}, "yes")
    assert (second.features, second.label) == ({"the colour": "red"}, "no")
    assert type(first.features["size"]) is float


def test_any_attribute_can_be_the_label(saved):
    path = saved(HEADER + "2.0,red,a,no\n2.5,red,a,no\n{3 yes}\n")
    assert [repr(row[-1]) for row in rows(path, "size")] == ["2", "2.5", "0"]
    with pytest.raises(lbj.DataError, match=r"no attribute 'Class'. The attributes are 'size', 'the colour'"):
        rows(path, "Class")


def test_only_ascii_spaces_part_words(saved):
    text = "@attribute net\xa0sum string\n@attribute y {東\u3000西,b}\n@data\n12\xa0500,東\u3000西\n\xa0\n"
    (example,) = read_arff(saved(text))
    assert (example.features, example.label) == ({"net\xa0sum": "12\xa0500"}, "東\u3000西")


@pytest.mark.parametrize(
    ("written", "meant"),
    [(r"\351t\351", "été"), (r"\0\47\477", "\0''7"), (r"\\101", r"\101"), (r"\f\%", "\f%"), (r"\ud83d\ude00", "😀")],
)
def test_escapes_mean_what_they_do_in_weka(saved, written, meant):
    assert rows(saved(f"@attribute y string\n@data\n'{written}'\n")) == [(meant,)]


def test_a_date_is_text(saved):
    text = "@attribute day date 'yyyy-MM-dd HH'\n@attribute y real\n@data\n'2001-04-03 12',1\n"
    assert rows(saved(text)) == [("2001-04-03 12", 1)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,red,a", "this row has 3 values, but there are 4"),
        ("1,red,,a no", "the commas do not part the values evenly"),
        ("1,red a,no", "the commas do not part the values evenly"),
        ("NA,red,a,no", "'NA' is not a number"),
        ("1,Red,a,no", "'Red' is not among the values of 'the colour'"),
        ("1,red,'a,no", "the quote .* is not closed"),
        ("1,red,a,no,{5}", "this row has a weight"),
        ("{0 1", "a brace is out of place"),
        ("{0}", "a sparse row holds pairs"),
        ("{4 1}", "'4' is not an attribute's index, from 0 to 3"),
        ("{0 1, 0 2}", "the index 0 is there twice"),
    ],
)
def test_a_bad_row_is_named(saved, row, message):
    with pytest.raises(lbj.DataError, match="data:8: " + message):
        rows(saved(HEADER + row))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no @data line"),
        ("a,b\n1,2\n", "data:1: expected @relation"),
        ("@data\n", "data:1: no @attribute"),
        ("@attribute a\n", "data:1: an attribute needs a name and a type"),
        ("@attribute bag relational\n", "data:1: the type of 'bag' is 'relational'"),
        ("@attribute a real\n@attribute 'a' real\n", "data:2: the attribute 'a' is there twice"),
    ],
)
def test_a_bad_header_is_named(saved, text, message):
    with pytest.raises(lbj.DataError, match=message):
        rows(saved(text))


@given(st.lists(st.tuples(st.text("'\"\\,{}%? \n\tué"), st.floats(allow_nan=False, allow_infinity=False)), max_size=4))
def test_written_rows_are_read_back(saved, written):
    lines = [f"{text!r},{number}\n{{0 {text!r}, 1 {number}}}\n" for text, number in written]
    found = rows(saved("@attribute a string\n@attribute b real\n@data\n" + "".join(lines)))
    assert found[::2] == found[1::2] == written
