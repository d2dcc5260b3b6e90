"""One definition of a word, in any script. The samples are model-written."""

import sys
import unicodedata
from collections import Counter

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from lbj._encoders.encoder import argument_of
from lbj._plans.spelling import is_plain
from lbj._storage.migrations import EncoderMethod
from lbj.data import Sentence, _words
from lbj.text import CharNGrams, Listed, Lookup, Lower, NGrams, Prefixes, Shape, Suffixes, Word

BLOCKS = {
    "ASCII": (0x20, 0x7E),
    "Latin": (0xA0, 0x24F),
    "marks": (0x300, 0x36F),
    "Greek and Cyrillic": (0x370, 0x4FF),
    "Hebrew and Arabic": (0x591, 0x6FF),
    "Indic": (0x900, 0xDFF),
    "Thai, Lao, Tibetan and Burmese": (0xE00, 0x109F),
    "Hangul letters": (0x1100, 0x11FF),
    "Khmer": (0x1780, 0x17FF),
    "Vietnamese and Greek with marks": (0x1E00, 0x1FFF),
    "punctuation and joiners": (0x2000, 0x22FF),
    "kana": (0x3000, 0x30FF),
    "Han": (0x4E00, 0x4EFF),
    "Hangul": (0xAC00, 0xACFF),
    "Han with other forms": (0xF900, 0xFA6D),
    "wide and narrow forms": (0xFF00, 0xFFEF),
    "emoji": (0x1F1E6, 0x1F64F),
}
TRICKY = [
    *"İI\u0131Σς '\u2019.-\xad\u200c\u200d\u2060\ufe0f\u20e3\u0301\u0307\u0323\u212a",
    "l'",
    "www.",
    "a@b.c",
    "1",
    "Ab",
]
CHARACTERS = [st.characters(min_codepoint=a, max_codepoint=b, exclude_categories=["Cn"]) for a, b in BLOCKS.values()]
RUNS = st.one_of(*(st.text(each, min_size=1, max_size=5) for each in CHARACTERS)) | st.sampled_from(TRICKY)
TEXTS = st.lists(RUNS | st.sampled_from(TRICKY), max_size=8).map("".join)


def letters(text):
    """The visible ones, in lower case and without their marks."""
    return regex.findall(r"(?V1)[[\p{L}\p{N}]--\p{DI}]", unicodedata.normalize("NFD", text.lower().replace("ς", "σ")))  # noqa: RUF001


def forms_of(text):
    return [unicodedata.normalize(form, text) for form in ("NFC", "NFD")]


def features_of(text):
    spelled = [each(text, 1, 3) for each in (Prefixes, Suffixes, NGrams, CharNGrams)]
    return [Word(text), Lower(text), Shape(text), *spelled]


@given(TEXTS)
def test_no_letter_is_lost(text):
    wanted = Counter(letters(text))
    for counts in (NGrams(text, 1, 1), CharNGrams(text, 1, 1)):
        assert Counter(letters("".join(word * int(count) for word, count in counts.items()))) == wanted
    assert letters(" ".join(token.form for token in Sentence.from_text(text))) == letters(text)


@given(TEXTS)
def test_no_mark_is_parted_from_its_letter(text):
    text = regex.sub(r"\p{Word_Break=Format}", "", text)
    marked = regex.findall(r"(?V1)[\p{L}--\p{DI}]\p{M}+", Lower(text))
    for parts in (NGrams(text, 1, 1), CharNGrams(text, 1, 1), [Lower(each.form) for each in Sentence.from_text(text)]):
        joined = " ".join(parts).replace("ς", "σ")  # noqa: RUF001
        assert [each for each in marked if each.replace("ς", "σ") not in joined] == []  # noqa: RUF001


@given(TEXTS)
def test_canonically_equal_texts_have_equal_features_and_tokens(text):
    tokens = [Word(token.form) for token in Sentence.from_text(text)]
    for form in forms_of(text):
        assert features_of(form) == features_of(text)
        assert [Word(token.form) for token in Sentence.from_text(form)] == tokens
        assert Lookup(text, {form: "found"}) == "found"


@given(TEXTS, st.sampled_from([None, str.split]))
def test_a_listed_phrase_is_found_in_its_own_tokens(phrase, tokenizer):
    for form in (phrase, *forms_of(phrase)):
        for token in Sentence.from_text(form, tokenizer):
            assert ("continues" if token.index else "begins") in Listed(token, (phrase,))


def test_the_quick_way_to_plain_words_agrees_with_the_definition():
    plain = [each for each in map(chr, range(sys.maxunicode + 1)) if is_plain(each)]
    text = Lower(" ".join(f"a{each}b" for each in plain))
    text = " ".join(filter(is_plain, text.split(" ")))
    assert len(plain) > 5000
    assert NGrams(text, 1, 1) == Counter(_words.words(text))
    assert not regex.search(r"\p{M}|\p{GCB=Extend}", "".join(plain))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("दिन दान, दीन", "दिन दान दीन"),
        ("İSTANBUL'da", "istanbul da"),
        ("我要退款iPhone15。", "我 要 退 款 iphone15"),
        ("ไม่ ไม้ ๒๕", "ไ ม่ ม้ ๒๕"),
        ("မြန်မာ", "မြ န် မာ"),
        ("서울에 갑니다", "서울에 갑니다"),
        ("soft\xadware می\u200cروم a\u200bb", "software می\u200cروم a b"),
    ],
)
def test_words(text, expected):
    assert list(NGrams(text, 1, 1)) == expected.split()


def test_runs_of_letters_keep_their_marks_and_go_on_where_there_are_no_spaces():
    assert list(CharNGrams("दिन", 2, 2)) == ["<दि", "दिन", "न>"]
    assert list(CharNGrams("退款ok", 2, 2)) == ["<退", "退款", "款>", "<o", "ok", "k>"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("ST . LOUIS", "begins continues continues"),
        ("St. Louis", "begins continues"),
        ("St Louis", "- -"),
        ("winston-salem Winston - Salem", "begins begins continues continues"),
        ("Winston-Salem-based", "-"),
        ("東京 東 京 都", "begins begins continues -"),
        ("STRASSE ISPARTA istanbul", "begins begins begins"),
        ("newyork", "-"),
    ],
)
def test_a_phrase_is_found_in_any_tokenizers_tokens_but_not_inside_one(words, expected):
    phrases = ("St. Louis", "Winston-Salem", "東京", "Straße", "Isparta", "İstanbul", "New York")
    assert [" ".join(Listed(token, phrases)) or "-" for token in Sentence.of(words.split())] == expected.split()


def test_a_model_reads_either_form_in_every_compiled_way(project):
    package = project.build("""
        from lbj.data import Sentence, Token
        from lbj.text import CharNGrams, Listed, Lookup, Lower, NGrams, Prefixes, Suffixes, Word
        param DATA = Sentence("form tag", [("résumé", "job"), ("resume", "go"), ("학교", "school")]).tokens
        discrete Tag(Token t) <- learn { return t.tag }
            using Word(t.form) at (0, 1), Lower(t.form), Prefixes(t.form, 1, 2), Suffixes(t.form, 1, 2),
                NGrams(t.form, 1, 1), CharNGrams(t.form, 2, 3), Lookup(t.form, {"résumé": 1}), Listed(t, ["학교"])
            from DATA
        end
    """)
    composed, decomposed = (Sentence.of(each.split()).tokens for each in forms_of("résumé resume 학교"))
    assert [*map(package.Tag.features, decomposed)] == [*map(package.Tag.features, composed)]
    assert [*map(package.Tag.scores, decomposed)] == [*map(package.Tag.scores, composed)]
    assert (package.Tag.probabilities_all(decomposed) == package.Tag.probabilities_all(composed)).all()


def test_an_encoder_reads_either_form_alike_unless_an_earlier_package_uses_it():
    for item in (str, lambda text: Sentence.from_text(text)[1]):
        pair = [*map(item, forms_of("un café"))]
        assert [len({argument_of(EncoderMethod(number), each) for each in pair}) for number in (1, 2)] == [2, 1]


def test_european_text_loads_no_library(project):
    code = "import sys, lbj.text; print(len(lbj.text.NGrams('\\xa35 caf\\xe9', 1, 1)), 'regex' in sys.modules)"
    assert project.python("-c", code).out == "2 False\n"
