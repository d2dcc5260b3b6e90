"""Every answer is what a fresh call would give, and an unchanged sentence is solved once."""

import copy
import pickle
from collections import UserDict, namedtuple
from dataclasses import dataclass, field

import numpy as np
import pytest

import lbj
from lbj.data import Sentence

HEADS = """
    python {
        SOLVED, READ = [], [None]
        class Word: pass
    }
    discrete{"B", "I"} Tag(object w) <- scores { return {"B": 0, "I": 1} }
    discrete{"spam", "ham"} Kind(object m) cached <- scores { return {"spam": READ[0](m), "ham": 0.5} }
    inference Sorting head object m { subjectto { out Kind(m); } }
    discrete Final(object m) <- Sorting(Kind)
    discrete Kept(object m) cached <- Sorting(Kind)
    discrete Plain(object m) cached <- { return "spam" if READ[0](m) else "ham" }
    vector Row(object m) cached <- { return [READ[0](m)] }
    inference Chunking head tuple words {
        Word w { return tuple(w.words) }
        subjectto {
            SOLVED.append(1)
            Tag(words[0]) !: "I";
            forall (w in words) out Tag(w);
        }
    }
    discrete Best(Word w) <- Chunking(Tag)
"""
SENTENCES = """
    from lbj.data import Sentence, Token
    python {
        SOLVED, SCORED, NETWORK = [], [], {"O": 1.0, "NUM": 0.0}
        MARKED = [lambda t: t.form.isdigit()]
    }
    discrete{"O", "NUM"} Tag(Token t) CACHED <- scores { return SCORED.append(t) or dict(NETWORK) }
    inference Rules head Sentence s {
        subjectto {
            SOLVED.append(s)
            for t in s:
                out Tag(t);
                MARKED[0](t) => Tag(t) :: "NUM";
        }
    }
    discrete Final(Token t) <- Rules(Tag)
    discrete InField(Token t) cachedin t.final <- Rules(Tag)
    discrete Wrapped(Token t) cached <- { return Final(t) }
    discrete Marked(Token t) cached <- { return "NUM" if MARKED[0](t) else "O" }
"""


class Slotted:
    __slots__ = ("spam",)


class Plain:
    pass


class Nested:
    def __init__(self):
        self.inner = [Plain()]


@dataclass(frozen=True)
class Frozen:
    notes: list = field(default_factory=lambda: [0], compare=False)


@pytest.mark.parametrize(
    ("head", "fill", "read"),
    [
        ({}, lambda m, spam: m.clear() or m.update({("lunch", "cash")[spam]: 1}), lambda m: "cash" in m),
        ({"a": [{}]}, lambda m, spam: m["a"][0].update(spam=spam), lambda m: m["a"][0]["spam"]),
        ((set(),), lambda m, spam: m[0].add(1) if spam else m[0].clear(), lambda m: len(m[0])),
        (np.zeros(1), lambda m, spam: m.fill(spam), lambda m: m[0]),
        (Slotted(), lambda m, spam: setattr(m, "spam", spam), lambda m: m.spam),
        (Nested(), lambda m, spam: setattr(m.inner[0], "spam", spam), lambda m: m.inner[0].spam),
        ((Plain(),), lambda m, spam: setattr(m[0], "spam", spam), lambda m: m[0].spam),
        (Frozen(), lambda m, spam: m.notes.__setitem__(0, spam), lambda m: m.notes[0]),
        ([UserDict()], lambda m, spam: m[0].update(spam=spam), lambda m: m[0]["spam"]),
    ],
)
def test_an_object_that_is_changed_gets_a_new_answer(project, head, fill, read):
    spec = project.build(HEADS)
    spec.READ[0] = read
    for spam in (1, 0, 1):
        fill(head, spam)
        for classifier in (spec.Kind, spec.Final, spec.Kept, spec.Plain):
            assert [classifier(head), *classifier.batch([head])] == [("ham", "spam")[spam]] * 2
        assert (spec.Final.probabilities(head)["spam"] > 0.5, spec.Row(head)[0]) == (spam, spam)


class Noted(namedtuple("Noted", "text")):
    pass


def test_equal_objects_that_differ_have_their_own_answers(project):
    spec, first, second = project.build(HEADS), Noted("a"), Noted("a")
    first.spam, second.spam = True, False
    spec.READ[0] = lambda m: getattr(m, "spam", None) or m is True or type(m) is float or (m == (1,) and m[0] is True)
    heads = [1, True, 1.0, (1,), (True,), first, second]
    for classifier in (spec.Kind, spec.Final, spec.Kept, spec.Plain):
        expected = ["ham", "spam", "spam", "ham", "spam", "spam", "ham"]
        assert [*map(classifier, heads)] == classifier.batch(heads) == expected


def test_a_value_that_cannot_change_is_computed_once(project):
    spec, read = project.build(HEADS), []
    spec.READ[0] = read.append
    values = ["a", 1.5, ("a", (2, None)), frozenset("ab")]
    assert [*map(spec.Plain, values)] == spec.Plain.batch(copy.deepcopy(values)) and read == values


def test_a_batch_solves_each_head_once_though_its_finder_makes_it_afresh(project):
    spec = project.build(HEADS)
    words = [spec.Word(), spec.Word()]
    for word in words:
        word.words = words
    assert spec.Best.batch(words) == ["B", "I"] and len(spec.SOLVED) == 1


def test_a_generator_may_refill_its_object_unless_it_is_read_ahead(project):
    spec, bag = project.build(HEADS), {}
    spec.READ[0] = lambda m: m["spam"]
    assert spec.Plain.batch(bag.update(spam=spam) or bag for spam in (0, 1)) == ["ham", "spam"]
    asked = (bag.update(spam=spam) or {"spam": spec.Plain(bag) == "spam"} for spam in (0, 1))
    assert spec.Plain.batch(asked) == ["ham", "spam"]
    solutions = spec.Sorting.solve_all(bag.update(spam=spam) or bag for spam in (0, 1))
    assert [each[spec.Kind, bag] for each in solutions] == ["ham", "spam"]
    with pytest.raises(lbj.LbjError, match="one dict that is refilled"):
        spec.Final.batch(bag.update(spam=spam) or bag for spam in (0, 1))


@pytest.mark.parametrize("cached", ["cached", ""])
@pytest.mark.parametrize("name", ["Final", "InField", "Wrapped"])
def test_the_tokens_of_an_unchanged_sentence_share_one_solve(project, name, cached):
    spec = project.build(SENTENCES.replace("CACHED", cached))
    sentences = [Sentence.of(["room", "10", "or", "12"]), pickle.loads(pickle.dumps(Sentence.of(["7", "up"])))]
    sentences[0].metadata["notes"], sentences[0][0].vector = {"by": ["me"]}, np.zeros(2)
    tokens = [t for place in range(4) for s in sentences for t in s.tokens[place : place + 1]]
    assert [*map(getattr(spec, name), tokens * 2)] == ["O", "NUM", "NUM", "O", "O", "NUM"] * 2
    assert sentences == spec.SOLVED and (len(spec.SCORED) == 6) == bool(cached)


def swap_tokens(s):
    s.tokens.reverse()


EDITS = {
    "a column": (lambda t: t.form == "10", lambda s: setattr(s[1], "form", "10")),
    "a new attribute": (lambda t: hasattr(t, "seen"), lambda s: setattr(s[1], "seen", 1)),
    "a deleted attribute": (lambda t: not hasattr(t, "notes"), lambda s: delattr(s[1], "notes")),
    "a list in a token": (lambda t: bool(t.notes), lambda s: s[1].notes.append(1)),
    "an array in a token": (lambda t: bool(t.vector[0]), lambda s: s[1].vector.fill(1)),
    "a token's dict": (lambda t: hasattr(t, "seen"), lambda s: vars(s[1]).update(seen=1)),
    "the metadata": (lambda t: t.index in t.sentence.metadata, lambda s: s.metadata.update({1: ""})),
    "the sentence": (lambda t: t.index == getattr(t.sentence, "at", None), lambda s: setattr(s, "at", 1)),
    "the order": (lambda t: t.index == 1 and t.sentence.tokens[0] is t, swap_tokens),
}


@pytest.mark.parametrize("edit", EDITS)
def test_any_edit_of_a_sentence_is_followed(project, edit):
    spec = project.build(SENTENCES.replace("CACHED", "cached"))
    spec.MARKED[0], change = EDITS[edit]
    for classifier in (spec.Final, spec.InField, spec.Wrapped, spec.Marked):
        first, second = sentence = Sentence("form notes vector", [(word, [], np.zeros(1)) for word in "ab"])
        assert (classifier(first), classifier(second), spec.Final.probabilities(second)["NUM"] < 1) == ("O", "O", True)
        change(sentence)
        assert (classifier(first), classifier(second), spec.Final.probabilities(second)["NUM"]) == ("O", "NUM", 1)


def test_what_a_sentence_cannot_watch_is_not_kept(project):
    spec = project.build(SENTENCES.replace("CACHED", "cached"))
    held, linked, other = Sentence.of(["a"]), Sentence.of(["a"]), Sentence.of(["b"])
    lent, own = Sentence.of(["a"]), Plain()
    held.document, own.form, linked[0].document, fields = own, "b", other[0], vars(lent[0])
    spec.MARKED[0] = lambda t: getattr(getattr(t, "document", getattr(t.sentence, "document", t)), "form", "") == "!"
    assert [spec.Final(each[0]) for each in (held, linked, lent)] == ["O"] * 3
    own.form, other[0].form, fields["document"] = "!", "!", own
    assert [spec.Final(each[0]) for each in (held, linked, lent)] == ["NUM"] * 3


@pytest.mark.parametrize("name", ["Final", "InField", "Wrapped"])
def test_uncached_scores_may_change_at_any_time(project, name):
    spec, sentence = project.build(SENTENCES.replace("CACHED", "")), Sentence.of(["a", "b"])
    for score, label in [(0.0, "O"), (5.0, "NUM"), (-1.0, "O")]:
        spec.NETWORK["NUM"] = score
        assert [*map(getattr(spec, name), sentence)] == getattr(spec, name).batch(sentence) == [label] * 2
        assert spec.Final.probabilities(sentence[0]) == pytest.approx(spec.Tag.probabilities(sentence[0]))


def test_compiled_features_follow_uncached_scores_behind_a_cached_classifier(project):
    spec = project.build("""
        from lbj.data import Sentence, Token
        python { NETWORK = {"a": "x", "b": "y"} }
        discrete Outside(str w) <- scores { return {NETWORK[w]: 1} }
        discrete Through(str w) cached <- { return Outside(w) }
        discrete Tag(Token t) <- learn { return t.form } using Through(t.form) from Sentence.of(["a", "b"]) end
    """)
    sentence = Sentence.of(["a", "b"])
    assert spec.Tag.batch(sentence) == ["a", "b"]
    spec.NETWORK.update(a="y", b="x")
    assert spec.Tag.batch(sentence) == ["b", "a"]


def test_one_instance_follows_the_training_of_another_that_it_calls(project):
    project.build("""
        python { OTHER = [] }
        discrete Y(tuple x) <- learn { return x[1] } using { sense x[0] } from [("a", "old"), ("b", "new")] end
        discrete Through(tuple x) cached <- { return OTHER[0].Y(x) }
    """)
    one, other = lbj.load("spec_lbj"), lbj.load("spec_lbj")
    one.OTHER.append(other)
    assert one.Through(("a",)) == "old"
    other.Y.train([("a", "new"), ("b", "old")] * 20)
    assert one.Through(("a",)) == "new"


@pytest.mark.parametrize("change", [{"most": 3}, {"items": [(0, 1.0), (1, 0.9), (2, 0.8)][::-1]}, {"cost": 2}])
def test_a_solution_gives_the_probability_of_its_own_problem_or_none(project, change):
    spec = project.build("""
        discrete{"a", "b"} Pick(tuple x) <- scores { return {"a": x[1], "b": 0} }
        inference One head dict h { subjectto {
            atmost h["most"] of (x in h["items"]) Pick(x) :: "a";
            penalty h["cost"] : Pick((2, 0.8)) :: "b";
        } }
    """)
    head = {"items": [(0, 1.0), (1, 0.9), (2, 0.8)], "most": 1, "cost": 1}
    solution = spec.One.solve(head)
    assert solution.probability == pytest.approx(np.e / (1 + np.exp([1, 0.9, -0.2]).sum()))
    head.update(change)
    with pytest.raises(lbj.ConstraintError, match="has changed since"):
        _ = solution.probability
