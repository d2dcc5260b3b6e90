import gzip
import pickle

import pytest

import lbj
from lbj.data import Sentence, read_columns, read_conllu, read_csv, tokens

ROWS = [{"text": "a, b; c", "label": "NA"}, {"text": 'two\n"lines"', "label": "é"}]
CLEAN = 'text,label\n"a, b; c",NA\n"two\n""lines""",é\n'
WORD = "{}\t{}\t_\tX\t_\t_\t0\troot\t_\t_\n".format
CONLLU = (
    "# sent_id = 1\n" + WORD("1-2", "ab") + WORD(1, "a") + WORD(2, "#") + WORD("2.1", "e") + "\n\n" + WORD(1, "c d")
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data", encoding="utf-8"):
        content = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        'text;label\r\n"a, b; c";NA\r\n"two\n""lines""";é',
        'text\tlabel\na, b; c\tNA\n"two\n""lines"""\té\n',
        '\n text , label \n"a, b; c",NA\n,\n\n"two\n""lines""",é\n',
        'text, label\n"a, b; c", NA\n"two\n""lines""", é\n',
        'text,label,,\n"a, b; c",NA,,\n"two\n""lines""",é,,\n',
    ],
)
def test_tables_saved_in_other_ways_give_the_same_rows(saved, text):
    assert list(read_csv(saved(text))) == list(read_csv(saved(text, "data.gz"))) == ROWS


def test_a_row_ignores_case_and_lists_its_columns_when_one_is_missing(saved):
    (row,) = read_csv(saved("Text,size\nhi, 2.5\n"))
    assert (row["text"], row.get("TEXT"), row.get("other", 0), row.number("Size")) == ("hi", "hi", 0, 2.5)
    with pytest.raises(KeyError, match=r"data:2: there is no column 'txt'. The columns are 'Text', 'size'"):
        row["txt"]
    assert pickle.loads(pickle.dumps(row))["text"] == "hi"


def test_a_file_with_no_header_and_plain_quotes(saved):
    rows = read_csv(saved('ham\t"hi, you\nspam\twin" now\n'), columns="label text", quotes=False)
    assert [row["text"] for row in rows] == ['"hi, you', 'win" now']


def test_a_very_long_cell(saved):
    assert len(next(read_csv(saved("a,b\n1," + "x" * 300_000)))["b"]) == 300_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n1,2,3\n", "data:3: this row has 3 cells"),
        ("a,b\n1\n", "data:2: this row has 1 cell"),
        ("Report\na,b\n1,2\n", "data:2: .* title"),
        ("a,b,a\n1,2,3\n", "data:1: the column 'a' is there twice"),
        ('a,b\n1,"open\n2,3\n', "data:2: a quoted cell is not closed"),
        ("a,b;c\n1,2;3\n", "Pass delimiter="),
        ("a;b\n1,5;2\n", "data:2: '1,5' in the column 'a' is not a number"),
        ("a,b\nnan,2\n", "is not a number"),
    ],
)
def test_a_bad_table_names_the_place_and_the_cause(saved, text, message):
    with pytest.raises(lbj.DataError, match=message):
        [row.number("a") for row in read_csv(saved(text))]


@pytest.mark.parametrize("read", [read_csv, read_conllu, lambda path, **options: read_columns(path, "a", **options)])
def test_unreadable_files_are_named(saved, tmp_path, read):
    with pytest.raises(lbj.DataError, match=r"data is not utf-8-sig text.*Pass encoding="):
        list(read(saved("#é\n", encoding="cp1252")))
    list(read(saved("#é\n", encoding="cp1252"), encoding="cp1252"))
    with pytest.raises(lbj.DataError, match="missing cannot be read: No such file"):
        list(read(tmp_path / "missing"))
    with pytest.raises(lbj.DataError, match=r"plain\.gz cannot be read"):
        list(read(saved("text", "plain").rename(tmp_path / "plain.gz")))


@pytest.mark.parametrize("text", [CONLLU, "\ufeff" + CONLLU.replace("\n", "\r\n"), CONLLU.replace("\n", " \n")])
def test_conllu_gives_linked_words(saved, text):
    first, second = read_conllu(saved(text))
    a, b = first.tokens
    assert [token.form for token in tokens([first, second])] == ["a", "#", "c d"]
    assert (a.previous, a.next, b.previous, b.next, b.index, b.sentence) == (None, b, a, None, 1, first)
    assert (b.id, b.upos, b.misc, first.metadata, second.metadata) == ("2", "X", "_", {"sent_id": "1"}, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [("1 a b\n", "data:1: CoNLL-U has 10"), (WORD(1, "a") * 2, "data:2: a sentence starts"), (WORD("x", "a"), "'x'")],
)
def test_bad_conllu_names_the_line(saved, text, message):
    with pytest.raises(lbj.DataError, match=message):
        list(read_conllu(saved(text)))


def test_columns(saved):
    sentences = list(read_columns(saved("# NN\nb\t VB\n \nc NN\n" * 9000), "form pos"))
    assert [(token.form, token.pos) for token in sentences[0]] == [("#", "NN"), ("b", "VB")]
    assert len(list(tokens(sentences))) == 27_000
    with pytest.raises(lbj.DataError, match="data:20001: this line has 3 columns, not the 2"):
        list(read_columns(saved("word NN\n" * 20_000 + "a b c\n"), "form pos"))
    with pytest.raises(lbj.DataError, match="'next' cannot name a column"):
        list(read_columns(saved("a b\n"), "form next"))


def test_a_token_of_a_long_sentence_can_be_pickled():
    token = Sentence.of(map(str, range(5000)))[4000]
    token.guess = "kept"
    copy = pickle.loads(pickle.dumps(token))
    assert (copy.form, copy.next.form, copy.guess, len(copy.sentence)) == ("4000", "4001", "kept", 5000)


def test_real_corpora_have_their_published_counts(corpora):
    ewt = list(read_conllu(corpora / "ud-ewt" / "en_ewt-ud-test.conllu.gz"))
    chunks = list(read_columns(corpora / "conll2000" / "test.txt", "form pos chunk"))
    assert [(len(each), len(list(tokens(each)))) for each in (ewt, chunks)] == [(2077, 25_094), (2012, 47_377)]
    assert len(list(read_csv(corpora / "banking77" / "train.csv"))) == 10_003
    assert sum(len(list(read_csv(path))) for path in (corpora / "hwu64" / "trainset").iterdir()) == 9960
