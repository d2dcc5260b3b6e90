"""One entry in the keyword table is enough for the grammar to read a clause."""

from pathlib import Path

import pytest

from lbjc.diagnostics.source import Source
from lbjc.syntax import grammar, keywords


@pytest.fixture
def clauses(monkeypatch):
    """Reads the clauses of a `learn`, in a language that has two more."""
    monkeypatch.setitem(keywords.LEARN_CLAUSES, "tilt", keywords.Keyword("tilt EXPR", ""))
    monkeypatch.setitem(keywords.LEARN_CLAUSES, "clip", keywords.Keyword("clip A B", "", (2, 2, "clip 0 1")))
    grammar._metamodel.cache_clear()

    def read(text):
        (item,) = grammar.parse_items(Source(Path("a.lbj"), f"discrete tilt(T clip) <- learn tilt using {text} end"))
        return [(each.keyword, len(each.arguments)) for each in item.expression.parts[0].parts[0].operand.clauses]

    yield read
    grammar._metamodel.cache_clear()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("F tilt x.weight", [("tilt", 0)]),
        ("F from data tilt 2 clip 0 1", [("from", 0), ("tilt", 0), ("clip", 2)]),
        ('F cval 5 tilt "balanced"', [("cval", 1), ("tilt", 0)]),
        ("F testingMetric F1() clip 0 1 tilt (a + b)", [("testingMetric", 1), ("clip", 2), ("tilt", 0)]),
    ],
)
def test_a_new_word_starts_a_clause(clauses, text, expected):
    assert clauses(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tilt, clip from tilt clip rounds", [("from", 0)]),
        ("F cval tilt clip with tilt", [("cval", 2), ("with", 0)]),
        ("F cval 5 tilt(x)", [("cval", 2)]),
        ('F prune "global" tilt 2', [("prune", 3)]),
    ],
)
def test_a_new_word_is_still_a_name_where_it_was_one(clauses, text, expected):
    assert clauses(text) == expected


def test_no_more_words_are_reserved():
    sections = [section for name, section in vars(keywords).items() if name.isupper()]
    reserved = {word for section in sections for word, each in section.items() if isinstance(each, keywords.Reserved)}
    assert " ".join(sorted(reserved)) == (
        "allowed alpha cval depends discrete encoding end evaluate from mixed normalizedby preExtract progressOutput "
        "prune real testFrom testingMetric tuneOn using with"
    )
