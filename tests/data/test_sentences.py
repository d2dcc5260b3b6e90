import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj.data import Sentence, read_columns, read_conllu, tokens

WORD = "{}\t{}\t_\tX\t_\t_\t0\troot\t_\t_\n".format
CONLLU = (
    "# sent_id = 1\n" + WORD("1-2", "ab") + WORD(1, "a") + WORD(2, "#") + WORD("2.1", "e") + "\n\n" + WORD(1, "c d")
)


def forms(sentences):
    return [[token.form for token in sentence] for sentence in sentences]


def test_conllu_gives_linked_words(resaved):
    first, second = read_conllu(resaved(CONLLU))
    a, b = first.tokens
    assert forms([first, second]) == [["a", "#"], ["c d"]]
    assert (a.previous, a.next, b.previous, b.next, b.index, b.sentence) == (None, b, a, None, 1, first)
    assert (b.id, b.upos, b.misc, first.metadata, second.metadata) == ("2", "X", "_", {"sent_id": "1"}, {})


def test_conllu_may_have_further_columns(resaved):
    lines = [(1, "go.01\tV\t_"), ("1.1", "\t"), (2, "be.01\tARG0\tV\n"), (1, "_\t\n"), (1, "\t")]
    path = resaved("".join(f"{WORD(number, 'a')[:-1]}\t{more}\n" for number, more in lines))
    found = [(token.roleset, token.roles) for token in tokens(read_conllu(path, extra="roleset *roles"))]
    assert found == [("go.01", ("V", "_")), ("be.01", ("ARG0", "V")), ("_", ()), ("", ())]
    with pytest.raises(lbj.DataError, match=r"has 13 columns.* extra="):
        list(read_conllu(path))


@pytest.mark.parametrize(
    ("text", "message"),
    [("1 a b\n", "data:1: CoNLL-U has 10"), (WORD(1, "a") * 2, "data:2: a sentence starts"), (WORD("x", "a"), "'x'")],
)
def test_bad_conllu_names_the_line(saved, text, message):
    with pytest.raises(lbj.DataError, match=message):
        list(read_conllu(saved(text)))


def test_columns_across_many_blocks(saved):
    sentences = list(read_columns(saved("# NN\nb\t VB\n \nc NN\n" * 9000), "form pos"))
    assert [(token.form, token.pos) for token in sentences[0]] == [("#", "NN"), ("b", "VB")]
    assert len(list(tokens(sentences))) == 27_000
    with pytest.raises(lbj.DataError, match="data:20001: this line has 3 columns, not the 2"):
        list(read_columns(saved("word NN\n" * 20_000 + "a b c\n"), "form pos"))


def test_a_delimiter_keeps_spaces_and_empty_cells(resaved):
    (sentence,) = read_columns(resaved("New York\t(1)\nis\t\nbig\t\t\n"), "form coref", delimiter="\t")
    assert [(token.form, token.coref) for token in sentence] == [("New York", "(1)"), ("is", ""), ("big", "")]


def test_the_marks_of_documents_are_not_tokens(resaved):
    text = "-DOCSTART- O\n\n- O\n\nb O\n-DOCSTART- O\nc O\n#begin document (x); part 0\n# O\n#end document\n"
    sentences = list(read_columns(resaved(text), "form tag"))
    assert forms(sentences) == [["-"], ["b"], ["c"], ["#"]]
    assert [sentence.metadata.get("newdoc") for sentence in sentences] == ["", None, "", "(x); part 0"]


def test_comments_stand_only_above_a_sentence(resaved):
    (sentence,) = read_columns(resaved("# id = 7\na O\n# O\n"), "form tag", comments="#")
    assert (forms([sentence]), sentence.metadata) == ([["a", "#"]], {"id": "7"})


def test_the_number_of_unneeded_cells_may_vary_within_a_sentence(resaved):
    path = resaved("42\tnoun\tB-NUM\n匹\tnoun\tヒキ\tヒキ\tI-NUM\nだ\tO\n")
    found = [(t.form, t.tag) for t in tokens(read_columns(path, "form *_ tag", delimiter="\t"))]
    assert found == [("42", "B-NUM"), ("匹", "I-NUM"), ("だ", "O")]


def test_a_starred_column_takes_the_cells_that_the_others_leave(resaved):
    found = tokens(read_columns(resaved("a V * (1)\nb * V -\n\nc -\n"), "form *roles coref"))
    assert [(token.roles, token.coref) for token in found] == [(("V", "*"), "(1)"), (("*", "V"), "-"), ((), "-")]


@pytest.mark.parametrize(
    ("text", "columns", "options", "message"),
    [
        ("a b\n", "form next", {}, "'next' cannot name a column"),
        ("a b\n", "*form *rest", {}, "Only one"),
        ("a b\n", "form pos", {"delimiter": ""}, "can be empty"),
        ("a\n", "form pos *rest", {}, "data:1: .* at least 2"),
        ("a b\nNew York b\n", "form *rest", {}, "data:2: this line has 3 columns, but its sentence began with 2"),
        ("a b\nNew York b\n", "form *_ tag", {}, "data:2: this line has 3 columns, but its sentence began with 2"),
        ("a\tO\nb\tx\tO\n", "form *rest tag", {"delimiter": "\t"}, r"data:2: .* name them \*_"),
        ("a\tx\tO\nb\n", "form *_ tag", {"delimiter": "\t"}, "data:2: .* at least 2"),
        ("# id = 7\na b\n", "form pos", {}, 'data:1: .* pass comments="#"'),
    ],
)
def test_bad_columns_name_the_cause(saved, text, columns, options, message):
    with pytest.raises(lbj.DataError, match=message):
        list(read_columns(saved(text), columns, **options))


def test_a_long_sentence_can_be_pickled_and_is_shown_short():
    token = Sentence.of(map(str, range(5000)))[4000]
    token.guess = "kept"
    copy = pickle.loads(pickle.dumps(token))
    assert (copy.form, copy.next.form, copy.guess, len(copy.sentence)) == ("4000", "4001", "kept", 5000)
    assert len(repr(copy.sentence)) < 200


@given(st.lists(st.lists(st.text("#-_é1=", min_size=1, max_size=3), min_size=1, max_size=4), max_size=4))
def test_written_sentences_are_read_back(saved, sentences):
    conllu = "\n".join("".join(WORD(*word) for word in enumerate(words, 1)) for words in sentences)
    columns = "\n".join("".join(f"{word} X\n" for word in words) for words in sentences)
    assert forms(read_conllu(saved(conllu))) == forms(read_columns(saved(columns), "form pos")) == sentences
