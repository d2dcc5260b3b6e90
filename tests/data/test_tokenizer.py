"""Sentences from raw text. The samples are model-written."""

import itertools
import pickle
import re
from types import SimpleNamespace

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj.data import Sentence

FAMILY = "👩\u200d👩\u200d👧"
PIECES = [
    *"aAs1 .,:'@#&-/()\r\n\0東カー한",
    *"\u1100\u1161कष\u094d\u093f\u0301\u200d\u200c\u200b\ufe0f\u20e3\xad\u0600👍🏽🇫🇷\ud800",
    *("www.", "http://", ".com", FAMILY),
]


def forms(text, tokenizer=None):
    return [token.form for token in Sentence.from_text(text, tokenizer)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"Flights (to New York) are late."', '" Flights ( to New York ) are late . "'),
        ("I don't know, y\u2019all... 'really'?!", "I don't know , y\u2019all ... ' really ' ?!"),
        ("London's York-based AT&T in the U.S. at 5 p.m.", "London 's York - based AT&T in the U.S. at 5 p.m."),
        ("$1,000.50, 3.5% or 1/2 by 7:30.Then", "$ 1,000.50 , 3.5 % or 1/2 by 7:30 . Then"),
        ("(see https://example.org/a_(b)?c=1&d=2#e).", "( see https://example.org/a_(b)?c=1&d=2#e ) ."),
        ("www.example.de, example.com/a! late.come", "www.example.de , example.com/a ! late . come"),
        (
            "<help.desk+x@mail.example.org>, info.com@example.org.",
            "< help.desk+x@mail.example.org > , info.com@example.org .",
        ),
        (".@city_desk: #rain#snow C# :) &amp; (so:)", ". @city_desk : #rain # snow C # :) &amp; ( so : )"),
        ("to pat.o'neil@example.org, 'pat'", "to pat.o'neil@example.org , ' pat '"),
        ("L'Italie qu\u2019il aime aujourd'hui, dell'Emilia", "L' Italie qu\u2019 il aime aujourd'hui , dell' Emilia"),
        ("Bursa'da 14:30'da İzmir\u2019e", "Bursa 'da 14:30 'da İzmir \u2019e"),
        ("Don't, O'Brien: We're c'mon o'clock I'm Пам'ять", "Don't , O'Brien : We're c'mon o'clock I'm Пам'ять"),
        ("วันนี้๒๕ မြန်မာ", "วั น นี้ ๒๕ မြ န် မာ"),
        ("我在東京用iPhone15。コーヒーです", "我 在 東 京 用 iPhone15 。 コ ー ヒ ー で す"),
        ("看https://example.org/a。好", "看 https://example.org/a 。 好"),
        ("दिल्ली में क्षेत्र। 서울에 갑니다. می\u200cروم،", "दिल्ली में क्षेत्र । 서울에 갑니다 . می\u200cروم ،"),
        (f"hi{FAMILY}👍🏽🇫🇷🇩🇪1\ufe0f\u20e32", f"hi {FAMILY} 👍🏽 🇫🇷 🇩🇪 1\ufe0f\u20e3 2"),
        ("cafe\u0301! か\u3099き", "cafe\u0301 ! か\u3099 き"),
        ("\ufeffsoft\xadware\u200band\xa0so \ufe0f on\r\n", "soft\xadware and so on"),
    ],
)
def test_text_is_split_as_a_reader_would(text, expected):
    assert forms(text) == expected.split(" ")


@pytest.mark.parametrize("text", ["", " \r\n\u3000"])
def test_blank_text_has_no_tokens(text):
    sentence = Sentence.from_text(text)
    assert (sentence.tokens, sentence.text) == ([], text)


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_tokens_are_whole_graphemes_in_order_and_leave_out_nothing_visible(text):
    sentence = Sentence.from_text(text)
    edges = [0, *(edge for token in sentence for edge in (token.start, token.end)), len(text)]
    assert all(token.form and token.form == text[token.start : token.end] for token in sentence)
    assert edges == sorted(edges)
    assert set(edges) <= {0, *itertools.accumulate(map(len, regex.findall(r"\X", text)))}
    gaps = "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    assert regex.fullmatch(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]*", gaps)


@pytest.mark.parametrize(
    ("piece", "tokens_each"),
    [("a-", 2), ("a@", 2), ("🇫🇷", 1), ("www.a(", 2), ("ab.", 2), ("\u0301", 0), ("1.1", 0), ("l'a ", 2)],
)
def test_a_long_repetition_is_split_like_a_short_one(piece, tokens_each):
    assert len(Sentence.from_text(piece * 20_000)) == max(1, tokens_each * 20_000)


def test_a_sentence_is_pickled_with_its_text():
    copy = pickle.loads(pickle.dumps(Sentence.from_text(" 😀 rain ")[1]))
    assert (copy.form, copy.start, copy.end, copy.sentence.text) == ("rain", 3, 7, " 😀 rain ")
    assert not hasattr(Sentence.of(["rain"]), "text")


@pytest.mark.parametrize(
    "tokenizer",
    [
        str.split,
        lambda text: text.split(" "),
        lambda text: (match.span() for match in re.finditer(r"\S+", text)),
        lambda text: [[0, 0], [0, 3], [5, 6], [7, 10], [0, 0]],
        lambda text: [SimpleNamespace(idx=match.start(), text=match[0]) for match in re.finditer(r"\S+", text)],
    ],
)
def test_the_tokens_of_another_tokenizer_are_placed_in_order(tokenizer):
    sentence = Sentence.from_text("a-b  a a-b", tokenizer)
    assert [(each.form, each.start, each.end) for each in sentence] == [("a-b", 0, 3), ("a", 5, 6), ("a-b", 7, 10)]


@pytest.mark.parametrize(
    ("tokenizer", "message"),
    [
        (lambda text: text.lower().split(), "gave 'bonn', which is not in the rest of the text, ' Bonn'"),
        (lambda text: [(0, 4), (3, 7)], r"gave \(3, 7\).* between 4 and 7"),
        (lambda text: [(0, 8)], "between 0 and 7"),
        (lambda text: [("to", "X")], "pairs, not"),
        (str.lower, "it returned 'to bonn'"),
        ("spacy", "must be a function"),
    ],
)
def test_a_tokenizer_that_does_not_fit_the_text_is_refused(tokenizer, message):
    with pytest.raises(lbj.DataError, match=message):
        forms("to Bonn", tokenizer)


def test_only_a_string_is_text():
    with pytest.raises(lbj.DataError, match=r"takes a string.*Sentence\.of"):
        forms(["to", "Bonn"])


def test_importing_the_readers_loads_no_library(project):
    code = "import sys, lbj.data; print({'regex', 'openpyxl'} & set(sys.modules))"
    assert project.python("-c", code).out == "set()\n"


def test_a_long_text_with_marks_is_split_as_its_lines_are():
    lines = [
        "plain words, and more of them " * 9,
        "a cafe\u0301 e\u0301te\u0301 1\ufe0f\u20e3 so\u00adft",
        "caf\u00e9 au lait",
    ] * 3
    assert [t.form for t in Sentence.from_text("\r\n".join(lines))] == [
        t.form for line in lines for t in Sentence.from_text(line)
    ]
