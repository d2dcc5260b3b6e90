import csv
import io
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj.data import Row, read_csv

ROWS = [{"text": "a, b; c", "label": "NA"}, {"text": 'two\n"lines"', "label": "é"}]
CLEAN = 'text,label\n"a, b; c",NA\n"two\n""lines""",é\n'
SEMICOLONS = 'text;label\r\n"a, b; c";NA\r\n"two\n""lines""";é'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        SEMICOLONS,
        "sep=;\r\n" + SEMICOLONS,
        ";\r\n \r\n" + SEMICOLONS,
        "\n" * 80 + SEMICOLONS,
        'text\tlabel\na, b; c\tNA\n"two\n""lines"""\té\n',
        '\n text , label \n"a, b; c",NA\n,\n\n"two\n""lines""",é\n',
        'text, label\n"a, b; c", NA\n"two\n""lines""", é\n',
        'text,label,,\n"a, b; c",NA,,\n"two\n""lines""",é,,\n',
        'text,label,\n"a, b; c",NA\n"two\n""lines""",é, ,\n',
        ',text,,label\n0,"a, b; c",,NA\n1,"two\n""lines""",,é\n',
    ],
)
def test_tables_saved_in_other_ways_give_the_same_rows(saved, text):
    assert list(read_csv(saved(text))) == list(read_csv(saved(text, "data.gz"))) == ROWS


def test_a_row_ignores_case_and_lists_its_columns_when_one_is_missing(saved):
    (row,) = read_csv(saved("Text,full\xa0size\nhi, 2.5\n"))
    assert (row["text"], row.get("TEXT"), row.get("other", 0), row.number("Full size")) == ("hi", "hi", 0, 2.5)
    with pytest.raises(KeyError, match=r"data:2: there is no column 'txt'. The columns are 'Text', 'full"):
        row["txt"]


def test_a_pickled_row_keeps_its_place_and_its_decimal_mark(saved):
    (row,) = pickle.loads(pickle.dumps(list(read_csv(saved("A;b\n1,5;x\n"), decimal=","))))
    assert row.number("a") == 1.5
    with pytest.raises(lbj.DataError, match="data:2: 'x'"):
        row.number("b")


def test_an_application_can_make_a_row():
    assert Row(size="2.5").number("Size") == 2.5


def test_a_file_with_no_header_and_plain_quotes(saved):
    rows = read_csv(saved('ham\t"hi, you\nspam\twin" now\n'), columns="label text", quotes=False)
    assert [row["text"] for row in rows] == ['"hi, you', 'win" now']


def test_a_space_as_the_delimiter_stands_for_any_run_of_them(saved):
    path = saved(" 1.5   2 \n30 4\n")
    assert list(read_csv(path, " ", "a b")) == [{"a": "1.5", "b": "2"}, {"a": "30", "b": "4"}]
    with pytest.raises(lbj.DataError, match='pass delimiter=" "'):
        list(read_csv(path, columns="a b"))


def test_a_single_column_may_hold_the_odd_semicolon(saved):
    assert [row["text"] for row in read_csv(saved("text\na; b\nc\nd; e\nf\n"))] == ["a; b", "c", "d; e", "f"]


def test_a_very_long_cell_is_read_whole_and_shown_short(saved):
    (row,) = read_csv(saved("b,a\n1," + "x" * 300_000))
    assert len(row["a"]) == 300_000
    assert repr(row).startswith("{'b': '1', 'a': 'xxx")
    assert len(repr(row)) < 200


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        ("Report\n\na,b\n1,2\n", "data:1: .* pass skip=2", {"skip": 2}),
        ("Report\nMay\na;b\n1;2\n", "data:1: .* pass skip=2", {"skip": 2}),
        ("Report\na\tb\n1\t2\n", "data:1: .* pass skip=1", {"skip": 1}),
        ("Report;\na;b\n1;2\n", "data:2: 'b' is in column 2, which has no name.* skip=", {"skip": 1}),
        ("Sales, 2024\na;b\n1;2\n", "data:2: this row has 1 cell.* skip=", {"skip": 1}),
        ("a,a\n1,2\n", "data:1: the column 'a' is there twice.* skip=1 and columns=", {"skip": 1, "columns": "a b"}),
        ("a,\n1,2\n", "data:2: .* no name.* skip=1 and columns=", {"skip": 1, "columns": "a b"}),
    ],
)
def test_an_ambiguous_header_is_refused_with_the_option_that_settles_it(saved, text, message, options):
    with pytest.raises(lbj.DataError, match=message):
        next(read_csv(saved(text)))
    assert list(read_csv(saved(text), **options)) == [{"a": "1", "b": "2"}]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n1,2,3\n", {}, "data:3: this row has 3 cells"),
        ('title\na,b\n1,"x\ny"\n1\n', {"skip": 1}, "data:5: this row has 1 cell"),
        ('a,b\n1,"open\n2,3\n', {}, "data:2: a quoted cell is not closed"),
        ("a,b;c\n1,2;3\n", {}, "data:1: .* Pass delimiter="),
        ("a,b\n1,2\na,b\n3,4\n", {}, "data:3: the header is here again"),
        ("A,B\n1,2\n", {"columns": "a b"}, "data:1: this is a header.* skip=1"),
        ("1,2\n", {"columns": "a a"}, "'a' is there twice in columns="),
        ("a|b\n1|2\n", {}, r"The columns are 'a\|b'.* delimiter="),
        ("a;b\n1,5;2\n", {}, """data:2: '1,5' in the column 'a' is not a number.*decimal="," to read it as 1.5"""),
        ("a;b\n1,234;2\n", {}, '"," to read it as 1.234, or decimal="." to read it as 1234.0'),
        ("a\n", {"delimiter": "\n"}, "must be one character"),
        ("a\n", {"skip": -1}, "must be a number of lines"),
        ("a\n", {"decimal": "comma"}, "decimal= for .* must be"),
    ],
)
def test_a_bad_table_names_the_place_and_the_cause(saved, text, options, message):
    with pytest.raises(lbj.DataError, match=message):
        [row.number("a") for row in read_csv(saved(text), **options)]


def number(saved, text, decimal):
    return next(read_csv(saved(f"a;b\n{text};x\n"), decimal=decimal)).number("a")


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        (" 1e3 ", None, 1000),
        ("\N{MINUS SIGN}0.25", None, -0.25),
        ("1,234", ",", 1.234),
        ("1,234", ".", 1234),
        ("-1.234.567,5", ",", -1_234_567.5),
        ("1\xa0234,5", ",", 1234.5),
        ("1'234.5", ".", 1234.5),
    ],
)
def test_numbers_as_spreadsheets_write_them(saved, text, decimal, expected):
    assert number(saved, text, decimal) == expected


@pytest.mark.parametrize(
    ("text", "decimal"),
    [(text, None) for text in ("", "NA", "nan", "inf", "1e999", "1_0", "$5", "(0.25)", "1,234.5")]
    + [("1.5", ","), ("0.125", ","), ("1,5", "."), ("1,2,3", ","), ("1,234.5", ",")],
)
def test_other_cells_are_not_numbers(saved, text, decimal):
    with pytest.raises(lbj.DataError, match=r"data:2: .* is not a number"):
        number(saved, text, decimal)


CELLS = st.text(',;\t"\r\n\0 aé1', max_size=6)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_is_read_back(saved, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("x", "y"), *rows])
    filled = [row for row in rows if "".join(row).strip()]
    assert [tuple(row.values()) for row in read_csv(saved(text.getvalue()))] == filled


def test_unused_columns_may_share_a_name(saved):
    assert list(read_csv(saved("a,1,2,x\n"), columns="text _ _ label")) == [{"text": "a", "label": "x"}]
    with pytest.raises(lbj.DataError, match="data:1: this is a header"):
        list(read_csv(saved("text,day,hour,label\na,1,2,x\n"), columns="text _ _ label"))
