"""Applied classifiers, `at` and `lbj.text`."""

import random
import tracemalloc
from collections import Counter

import pytest
from feature_reference import HEADER, RANGED, WORDS, composed, lower, random_expression, shape

import lbj
from lbj import text
from lbj._packages.declaration import core_of
from lbj._plans.linking import link
from lbj.data import Sentence, tokens
from lbjc.analysis import library

IMPORTS = "from lbj.data import Sentence, Token\nfrom lbj.text import *\n"
DOGS = Sentence("form tag", [("Dogs", "N"), ("bark", "V")])


def random_tokens(chance, count):
    def row():
        return chance.choice(WORDS), chance.choice([None, *WORDS[:6]]), chance.choice("ABC")

    return list(tokens(Sentence("form note tag", [row() for _ in range(chance.randint(1, 7))]) for _ in range(count)))


def summed(pairs):
    total = Counter()
    for name, strength in pairs:
        total[name] += strength
    return dict(total)


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_give_the_features_of_plain_python(project, times, seed):
    chance = random.Random(seed)
    expressions = [random_expression(chance, chance.randint(1, 3)) for _ in range(15 * times)]
    learners = (
        f"discrete T{n}(Token t) <- learn {{ return t.tag }} using {each.text} end"
        for n, each in enumerate(expressions)
    )
    spec = project.build(HEADER + "\n".join(learners))
    seen, unseen = random_tokens(chance, 12), random_tokens(chance, 12)
    for number, expression in enumerate(expressions):
        tag = getattr(spec, f"T{number}")
        tag.train(seen, 2)
        assert set(tag.lexicon) == {name for t in seen for name, _ in expression.features(t)}, expression.text
        answers = tag.batch(unseen)
        weights, known = tag.weights, {*tag.lexicon, "(bias)"}
        for t in [*seen[:10], *unseen]:
            wanted = summed(expression.features(t))
            assert tag.features(t) == wanted, expression.text
            scores = {
                label: sum(weights[label, name] * wanted.get(name, 1) for name in known & {*wanted, "(bias)"})
                for label in tag.labels
            }
            assert tag.scores(t) == pytest.approx(scores, rel=1e-3, abs=1e-3), expression.text
        assert [tag(t) for t in unseen] == answers == [tag.top(t)[0][0] for t in unseen]
        tag.save("model")
        tag.load("model")
        assert tag.batch(unseen[::-1]) == answers[::-1]


def test_a_conjunction_over_a_list_of_conjunctions_is_coded(project):
    features = "(Word(t.form) && Word(t.tag), Shape(t.form)) && (Lower(t.form) at 1, Word(t.tag) at -1 && Word(t.tag))"
    spec = project.build(IMPORTS + f"discrete Tag(Token t) <- learn {{ return t.tag }} using {features} end")
    linked = link(core_of(spec.Tag).extractor.sense.expression)
    assert (len(linked.coded), linked.groups, linked.has_rest) == (4, [], False)
    spec.Tag.train(DOGS.tokens * 3)
    assert set(spec.Tag.lexicon) == {name for t in DOGS for name in spec.Tag.features(t)}
    for t in DOGS:
        assert spec.Tag.scores(t)["N"] == pytest.approx(sum(spec.Tag.explain(t, "N").values()))


def test_the_library_as_plain_functions():
    for word in WORDS:
        assert (text.Word(word), text.Lower(word), text.Shape(word)) == (composed(word), lower(word), shape(word))
        for name, reference in RANGED.items():
            assert sum(getattr(text, name)(word, 2, 3).values()) == len(reference(word, 2, 3))
    assert [*map(text.Shape, ["Covid-19", "ÉTÉ", "東京2", "e\u0301t..."])] == ["Xx-d", "X", "xd", "x."]
    assert text.NGrams("No, no!", 1, 2) == {"no": 2, "no no": 1} and text.Lower(None) is None
    assert text.CharNGrams("Ox", 3, 9) == {"<ox": 1, "ox>": 1, "<ox>": 1}
    assert [text.Listed(t, ["dogs bark"]) for t in DOGS] == [{"begins": 1}, {"continues": 1}]
    assert text.Lookup("a", {"a": 1}) == 1 and text.Lookup("b", {"a": 1}) is None
    assert {*text.__all__} == library.MODULES["lbj.text"]


@pytest.mark.parametrize(
    ("imports", "name"),
    [
        ("from lbj.text import Lower as Small", "Small"),
        ("from lbj import text", "text.Lower"),
        ("import lbj", "lbj.text.Lower"),
        ("import lbj.text as words", "words.Lower"),
        ("from base_lbj import Lower", "Lower"),
        ("import base_lbj", "base_lbj.Lower"),
    ],
)
def test_each_way_to_import_it(project, imports, name):
    project.write("base.lbj", "from lbj.text import Lower")
    spec = project.build(f"{imports}\ndiscrete Small_(object t) <- {name}(t.form)")
    assert (spec.Small_(DOGS[0]), spec.Small_.features(DOGS[0])) == ("dogs", {"Lower(t.form)=dogs": 1})


def test_values_labelers_bodies_and_the_word_at_as_a_name(project):
    project.write("places.txt", "dogs bark\n\n")
    spec = project.build(
        IMPORTS
        + """
resource PLACES = "places.txt"
param WINDOW = range(-1, 1)
discrete[] Letters(str w) <- { senseall list(w) }
discrete% Set(str w) <- { senseall w.split() }
discrete at(Token t) <- { return t.index }
discrete[] Spelled(Token t) <- Letters(t.next and t.next.tag)
discrete Both(Token t) <- Shape(t.form) && Word(t.tag) && at
discrete% Shifted(Token t) <- at at 1, Listed(t, PLACES) at WINDOW
discrete% Body(Token t) <- {
    sense Suffixes(t.form, 1, 1)
    senseall Prefixes(t.form, 1, 1)
    sense "tag" : NGrams(t.tag, 1, 1)
    sense "lower" : Lower(t.form)
}
discrete% Topics(dict r) <- learn Set(r.get("topics")) using NGrams(r["text"], 1, 1), { sense len(r["text"]) }
    from [{"text": "a b", "topics": "x y"}, {"text": "c", "topics": ""}, {"text": "d"}] end
"""
    )
    assert spec.Spelled.batch(DOGS) == [["V"], []] and spec.Both(DOGS[0]) == "Xx & N & 0"
    assert set(spec.Shifted.features(DOGS[1])) == {
        "at:1(at)=edge",
        "at:-1(Listed(t, PLACES):begins)",
        "at:0(Listed(t, PLACES):continues)",
    }
    assert set(spec.Body.features(DOGS[0])) == {"Suffixes:s", "Prefixes:D", "Body:tag(NGrams:n)", "Body:lower=dogs"}
    assert spec.Topics({"text": "A b"}) == {"x", "y"} and "NGrams(r['text']):d" not in spec.Topics.lexicon


def test_nothing_remembered_goes_stale(project):
    spec = project.build(
        IMPORTS
        + """
python { CLUSTERS, CALLS = {}, [] }
discrete Mood(str w) cached <- {
    CALLS.append(w)
    return CLUSTERS.get("mood")
}
discrete Tag(Token t) <- learn { return t.tag } using Word(t.form), Lookup(t.form, CLUSTERS), Mood(t.form) at (0, 1) end
"""
    )
    spec.Tag.train(DOGS.tokens * 3)
    assert spec.CALLS == ["Dogs", "bark"]
    (token,) = Sentence("form tag", [("Dogs", "V")])

    def is_current():
        return spec.Tag.scores(token)["N"] == pytest.approx(sum(spec.Tag.explain(token, "N").values()))

    assert is_current()
    for change in (
        lambda: setattr(token, "form", "cats"),
        lambda: spec.Tag.learn(token),
        lambda: spec.CLUSTERS.update(cats=1) or spec.Tag.weights.__setitem__(("N", "Lookup(t.form, CLUSTERS)=1"), 5),
        lambda: spec.CLUSTERS.pop("cats"),
        lambda: spec.Tag.weights.__setitem__(("N", "at:0(Mood(t.form)=glad)"), 7),
        lambda: spec.CLUSTERS.update(mood="glad") or lbj.clear_caches(),
    ):
        change()
        assert is_current()
    assert spec.Tag(token) == "N"


def test_what_is_remembered_is_bounded(project):
    spec = project.build("from lbj.text import *\ndiscrete A(str w) <- learn Word using Shape from ['a'] end")
    tracemalloc.start()
    answers = {spec.A(f"{number:060}") for number in range(300_000)}
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert answers == {"a"} and peak < 32e6


def test_users_own_tokens_and_a_composite_that_refers_to_itself(project):
    class Link:
        def __init__(self, previous):
            self.previous, self.form = previous, "x"

    spec = project.build(IMPORTS + "discrete% All(object t) <- Word(t.form), All at -1")
    assert set(spec.All(Link(Link(None)))) == {"Word(t.form)=x", "at:-1(Word(t.form)=x)", "at:-1(at:-1(All)=edge)"}


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("Lower(t.from_)", r"no column 'from_'. The columns are form, tag. Did you mean 'form'?"),
        ("Lower(t.index)", "Lower takes a string, not the int 0"),
        ("Suffixes(t.form, ZERO, 2)", "whole numbers from 1, not 0 and 2"),
        ("Lookup(t.form, [ZERO])", "Lookup takes a mapping"),
        ("Listed(t, iter(['a']))", "a collection of phrases"),
        ("Listed(t.sentence, ['a'])", "Listed takes a token"),
        ("Word(t.form) at (ZERO, ZERO)", "an offset twice"),
        ("Word(t.form) at (ZERO / 2)", "whole numbers"),
        ("Before(t.form)", "the str 'a' has no .previous"),
        ("Lowr(t.form)", "did you mean `Lower`?"),
    ],
)
def test_a_fault_is_reported_at_its_line(project, features, message):
    error = project.fail(
        f"{IMPORTS}param ZERO = 0\ndiscrete% Before(str w) <- Word at -1\n"
        f"discrete Tag(Token t) <- learn {{ return t.tag }} \nusing {features}\n"
        "from Sentence('form tag', [('a', 'b')]) end"
    )
    assert message in error and error.startswith("spec.lbj:6:")


def test_an_edit_to_any_piece_extracts_again_and_layout_does_not(project):
    spec = (
        f"{IMPORTS}param MAP = {{'a': 1}}\nparam N = 2\ndiscrete Size(str w) <- {{ return len(w) }}\n"
        "discrete Tag(Token t) <- learn Word(t.form) using Suffixes(t.form, 1, N) at -1, Lookup(t.form[0], MAP),"
        " Size(t.form + 'x') from Sentence.of(['abc', 'de']) end"
    )
    project.build(spec)
    edits = [("= 2", "= 1"), ("at -1", "at 1"), ("': 1", "': 3"), ("[0]", "[1]"), ("len(w)", "w"), ("'x'", "'y'")]
    for old, new in [*edits, ("Suffixes", "Prefixes"), ("t.form + 'y'", '(t . form+"y")')]:
        project.write("spec.lbj", spec := spec.replace(old, new))
        assert any(step["ran"] for step in project.report()["steps"]) == ("(" not in new), new
