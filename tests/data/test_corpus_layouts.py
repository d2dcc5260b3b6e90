"""The layouts of published corpora. The samples copy only their shapes, and are model-written."""

import pytest

import lbj
from lbj.data import read_columns, read_conllu, tokens

pytestmark = pytest.mark.filterwarnings("error")

GERMEVAL = "#\texample.org/one\t[2020-01-01]\t\n1\tBonn\tB-LOC\tO\n2\twächst\tO\tO\n"
MULTICONER = "# id a1\tdomain=demo\nbonn _ _ B-LOC\ngrows _ _ O\n"


def forms(sentences):
    return [[token.form for token in sentence] for sentence in sentences]


@pytest.mark.parametrize(
    ("text", "columns", "options"),
    [
        (GERMEVAL, "id form tag inner", {}),
        (GERMEVAL, "id form tag inner", {"delimiter": "\t"}),
        (MULTICONER, "form _ _ tag", {}),
        (MULTICONER, "form *rest", {}),
        ("# sent_id = 1\nBonn _ _ B-LOC\ngrows _ _ O\n", "form _ _ tag", {}),
        ("#first one\n0 Bonn\n1 grows\n", "id form", {}),
        ("# text = Bonn grows\nBonn B-LOC\ngrows O\n", "form tag", {"spaces_in": "form"}),
    ],
)
def test_a_comment_as_wide_as_a_token_is_not_read_as_one(saved, text, columns, options):
    with pytest.raises(lbj.DataError, match=r'data:1: .* a comment.* comments="#"'):
        list(read_columns(saved(text), columns, **options))
    assert [len(sentence) for sentence in read_columns(saved(text), columns, comments="#", **options)] == [2]


def test_a_token_that_may_be_a_comment_draws_one_warning(saved):
    path = saved("# first\nRain O\n\n# second\nSnow O\n")
    with pytest.warns(UserWarning, match=r"data:1: '# first' is read as a token.*comments=\(\)") as caught:
        list(read_columns(path, "form tag"))
    assert len(caught) == 1
    assert forms(read_columns(path, "form tag", comments=())) == [["#", "Rain"], ["#", "Snow"]]
    assert forms(read_columns(path, "form tag", comments="#")) == [["Rain"], ["Snow"]]


@pytest.mark.parametrize("comments", [None, "#"])
@pytest.mark.parametrize(
    ("text", "columns", "words"),
    [
        ("# _ _ O\n4 _ _ O\n", "form _ _ tag", ["#", "4"]),
        ("# # B-NP\n4 CD I-NP\n", "form pos tag", ["#", "4"]),
        ("#rain O\n#Bonn B-location\nnow O\n", "form tag", ["#rain", "#Bonn", "now"]),
        ("#rain O\n", "form tag", ["#rain"]),
    ],
)
def test_a_sentence_may_start_with_a_hash_sign(resaved, text, columns, words, comments):
    (sentence,) = read_columns(resaved(("# id a1\n" if comments else "") + text), columns, comments=comments)
    assert (forms([sentence]), sentence.metadata) == ([words], {"id a1": ""} if comments else {})


@pytest.mark.parametrize("text", ["#rain HT\nnow RB\n", "# 1\nnow 1\n"])
def test_a_comment_that_may_be_a_token_draws_a_warning(saved, text):
    with pytest.warns(UserWarning, match=r'data:1: .* has the shape of a token.* comments="# id"'):
        assert forms(read_columns(saved(text), "form tag", comments="#")) == [["now"]]


def test_comments_may_start_in_several_ways(saved):
    path = saved("# id 7\n% checked\n#rain HT\n")
    assert forms(read_columns(path, "form tag", comments=("# id", "%"))) == [["#rain"]]


def test_conllu_plus_names_its_own_columns(resaved):
    header = "# global.columns = ID FORM UPOS LEMMA XPOS FEATS HEAD DEPREL MISC DEMO:NE\n"
    path = resaved(header + "1\tBoats\tNOUN\tboat\t_\t_\t0\troot\t_\tO\n")
    (token,) = tokens(read_conllu(path))
    assert (token.upos, token.lemma, token.demo_ne) == ("NOUN", "boat", "O")
    assert next(tokens(read_conllu(path, extra="tag"))).tag == "O"


def test_conllu_plus_may_have_few_columns_in_any_order(saved):
    first = "# global.columns = ID FORM UPOS\n1-2\tau\t_\n1\tà\tADP\n2\tle\tDET\n\n"
    second = "# global.columns = FORM DEMO:NE\n# text = #rain\n#rain\tO\n"
    assert forms(read_conllu(saved(first + second))) == [["à", "le"], ["#rain"]]


def test_extra_still_names_the_columns_after_the_standard_ten(saved):
    header = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PARSEME:MWE\n"
    (token,) = tokens(read_conllu(saved(header + "1\ta" + "\t_" * 8 + "\t*\n"), extra="*more"))
    assert token.more == ("*",)


@pytest.mark.parametrize(
    ("text", "extra", "message"),
    [
        ("ID FORM UPOS\n1\ta\n", "", "data:2: line 1 declares the columns; this line has 2"),
        ("ID FORM INDEX\n1\ta\t0\n", "", "data:1: 'index' cannot name a column.* extra="),
        ("ID FORM A B\n1\ta\tx\ty\n", "tag", "data:1: extra= needs one plain name for each"),
    ],
)
def test_bad_conllu_plus_names_the_cause(saved, text, extra, message):
    with pytest.raises(lbj.DataError, match=message):
        list(read_conllu(saved(f"# global.columns = {text}"), extra=extra))


def test_unused_columns_may_share_a_name(saved):
    path = saved("bonn x y B-LOC\n")
    assert repr(next(tokens(read_columns(path, "form _ _ tag")))) == "Token(form='bonn', tag='B-LOC')"
    assert next(tokens(read_columns(path, "form _ pos tag")))._ == "x"
    with pytest.raises(lbj.DataError, match="'pos' is named twice"):
        list(read_columns(path, "form pos pos tag"))


@pytest.mark.parametrize("delimiter", [None, " "])
def test_one_column_may_hold_spaces(saved, delimiter):
    path = saved("to X O\nPort Vale X B-LOC\n")
    with pytest.raises(lbj.DataError, match=r'data:2: .* spaces_in="form"'):
        list(read_columns(path, "form pos tag", delimiter=delimiter))
    assert forms(read_columns(path, "form pos tag", delimiter=delimiter, spaces_in="form")) == [["to", "Port Vale"]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Port Vale\tB-LOC\n", {}, r'pass delimiter="\\t"'),
        ("to  O\n", {"delimiter": " "}, "leave out delimiter="),
        ("pay O\n12\xa0500\n", {}, "data:2: .* another kind of space"),
        ("to O\n", {"spaces_in": "word"}, "spaces_in= must name one of the columns"),
        ("to\tO\n", {"spaces_in": "form", "delimiter": "\t"}, "Leave out spaces_in="),
    ],
)
def test_the_advice_fits_the_line(saved, text, options, message):
    with pytest.raises(lbj.DataError, match=message):
        list(read_columns(saved(text), "form tag", **options))


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u3000", "\x85", "\u2028"])
def test_a_token_may_hold_or_be_a_space_that_is_not_ascii(saved, space):
    assert forms(read_columns(saved(f"pay O\n12{space}500 O\n{space} O\n"), "form tag")) == [
        ["pay", f"12{space}500", space]
    ]
    assert forms(read_columns(saved(f"東\n{space}\n西\n"), "form")) == [["東", space, "西"]]


@pytest.mark.parametrize(
    "text",
    ["東\u3000B\n西\u3000O\n", "東 B\n西\u3000O\n", "東\xa0 B\xa0\n西 \xa0 O \xa0\n", "\xa0\n東 B\n\f西 O\n\u3000\n"],
)
def test_stray_spaces_stay_out_of_the_cells(saved, text):
    (sentence,) = read_columns(saved(text), "form tag")
    assert [(token.form, token.tag) for token in sentence] == [("東", "B"), ("西", "O")]


def test_a_header_that_names_the_columns_is_not_a_token(saved):
    assert forms(read_columns(saved("Form A B Tag\nform _ _ tag\n"), "form _ _ tag")) == [["form"]]
