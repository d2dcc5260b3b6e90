"""Rules that would not mean what they say are refused, or told of."""

import itertools
import math
import random
import warnings
from fractions import Fraction

import numpy as np
import pytest

import lbj
from lbj.data import Sentence, tokens

FIELD = """
    from lbj.text import Chain
    discrete{"O", "total"} Field(object word) <- scores { return {"O": 0, "total": 5 if word == "9" else -5} }
"""


@pytest.mark.parametrize(
    "rule",
    [
        'exactly 1 of (word in words) Field(word) :: "total";',
        'forall (word in words) penalty 3 : Field(word) :: "O";',
        'Field(words[1]) :: "O"; forall (word in words) out Field(word);',
        "forall (a, b in zip(words, words[1:])) Field(a) !: Field(b);",
        'forall (a, b in itertools.permutations(words, 2)) Field(a) :: "total" => Field(b) :: "O";',
        "distinct (word in words) Field(word);",
        "@Chain(Field, words);",
    ],
)
@pytest.mark.parametrize("held", ["h", 'h["words"]', "h[1]"])
def test_equal_items_that_could_change_the_answer_are_refused(project, rule, held):
    spec = project.build(
        f"{FIELD}\n    import itertools\n    inference One head object h {{ subjectto {{ words = {held}; {rule} }} }}"
    )
    head = {"h": lambda words: words, "h[1]": lambda words: (7, words)}.get(held, lambda words: {"words": words})
    with pytest.raises(lbj.ConstraintError, match=r"'9' stands 2 times.*list\(enumerate\(items\)\)"):
        spec.One.solve(head(["a", "9", "9"]))
    assert len(spec.One.solve(head(["a", "9"]))) == 2


@pytest.mark.parametrize(
    ("rule", "head"),
    [
        ("forall (word in h) out Field(word);", ["9", "9"]),
        ('forall (word in h) Field(word) !: "total";', ["9", "a", "9"]),
        ('atmost 1 of (x in list(enumerate(h))) Field(x) :: "O";', ["9", "9"]),
        ('sum(cost for at, cost in enumerate(h) if Field(at) :: "O") <= 1;', [1, 1, 0]),
        ("for a, b in h: Field(a) !: Field(b);", [["a", "9"], ["9", "b"]]),
        ('sum(Field(n) :: "O" for n in h["ends"]) >= 2;', {"nodes": ["a", "9"], "ends": ["9", "9", "a"]}),
    ],
)
def test_repeats_that_are_harmless_or_only_refer_to_objects_are_taken(project, rule, head):
    spec = project.build(f"{FIELD}\n    inference One head object h {{ subjectto {{ {rule} }} }}")
    assert spec.One.solve(head).optimal


PICKS = """
    python {
        def spent(pick, xs): return sum(pick(x) for x in xs)
        def quietly(xs):
            try: return spent(Pick, xs)
            except Exception: return 0
    }
    discrete{false, true} Pick(str x) <- scores { return {False: 0.0, True: 1.0} }
    discrete{false, true} Follow(str x) <- scores { return {False: 0.5, True: Pick(x)} }
    real Cost(str x) cached <- { return Pick(x) }
    factor Alike(str x) <- Pick(x), Follow(x) using Pick
    inference Lending head list xs { subjectto {
        forall (x in xs) out Pick(x);
        forall (x in xs) @Alike(x);
        TERM <= 8;
    } }
"""


@pytest.mark.parametrize(
    "term", ["sum(Pick.batch(xs))", "spent(Pick, xs)", "quietly(xs)", "spent(Cost, xs)", "sum(map(Pick, xs))"]
)
def test_a_rule_may_not_take_its_own_classifiers_prediction_for_a_variable(project, term):
    spec = project.build(PICKS.replace("TERM", term))
    assert spec.Cost.batch(["a", "b"]) == [1, 1]
    with pytest.raises(lbj.ConstraintError, match=r"calls Pick from Python.*Pick\.local\(x\)"):
        spec.Lending.solve(["a", "b"])


@pytest.mark.parametrize("term", ["spent(Pick.local, xs)", "spent(Follow.local, xs)", 'Pick.scores("a")[True]'])
def test_a_rule_may_ask_for_a_constant_in_so_many_words(project, term):
    spec = project.build(PICKS.replace("TERM", term))
    assert all(value for _, value in spec.Lending.solve(["a", "b"]).items())


def test_a_computed_label_that_the_classifier_lacks_is_told_once_and_named_in_a_clash(project):
    spec = project.build("""
        discrete Tag(str w) <- learn { return w } using { sense w } from ["cat", "dog"] end
        inference Soft head tuple x { subjectto { penalty 1 : Tag(x[0]) :: x[1]; } }
        inference Hard head tuple x { subjectto { Tag(x[0]) !: "cat"; Tag(x[0]) :: x[1]; } }
    """)
    with warnings.catch_warnings(record=True, action="always") as told:
        heads = [("cat", "dog"), ("cat", "cot"), ("dog", "cot")]
        assert [len(each.violated) for each in spec.Soft.solve_all(heads)][1:] == [1, 1]
        with pytest.raises(lbj.Infeasible, match="Tag has no label 'eel', since training never met it"):
            spec.Hard.solve(("cat", "eel"))
        with pytest.raises(lbj.Infeasible) as clash:
            spec.Hard.solve(("cat", "cat"))
    assert [str(each.message).split(",")[0] for each in told] == ["Tag has no label 'cot'", "Tag has no label 'eel'"]
    assert "no label" not in str(clash.value)


APART = """
    discrete{"a", "b", "c"} Pick(tuple x) <- scores { return dict(zip("abc", x)) }
    inference Apart head tuple h { subjectto {
        items, weights, per_unit = h
        for (x, y), weight in weights.items():
            penalty weight : Pick(x) !: Pick(y);
        penalty per_unit per unit : atleast 7 of (x in items) Pick(x) :: "a";
    } }
"""
HUGE = {
    "equal": lambda chance: 1e12,
    "multiples": lambda chance: 1e18 * chance.randint(1, 3),
    "nearly equal": lambda chance: 1e12 + chance.randint(0, 2),
    "two tiers": lambda chance: chance.choice([1e7, 1e15]),
    "unrelated": lambda chance: 1e12 * (1 + chance.random()),
    "rewards": lambda chance: chance.choice([1e12, -1e12, 0.5]),
}


@pytest.mark.parametrize("kind", HUGE)
@pytest.mark.parametrize("mask", [None, -1e14])
def test_huge_costs_do_not_hide_small_ones(project, kind, mask):
    spec, chance = project.build(APART), random.Random(kind)
    for number in range(8):
        items = [(chance.random(), chance.random(), mask or chance.random()) for _ in range(5)]
        weights = {pair: HUGE[kind](chance) for pair in itertools.combinations(items, 2)}
        per_unit = 1e12 * (kind == "equal") * (number % 2)

        def worth(labels, items=items, weights=weights, per_unit=per_unit):
            chosen = dict(zip(items, labels, strict=True))
            lost = [weight for (x, y), weight in weights.items() if chosen[x] == chosen[y]]
            lost += [per_unit] * (7 - labels.count(0))
            return sum(Fraction(x[label]) for x, label in chosen.items()) - sum(map(Fraction, lost))

        solution = spec.Apart.solve((items, weights, per_unit))
        best = max(map(worth, itertools.product(range(3), repeat=5)))
        # A mask of 1e14 itself keeps only so much of a score.
        assert best - worth(["abc".index(solution[spec.Pick, x]) for x in items]) <= (0.05 if mask else 1e-6)
        assert solution.optimal


def test_amounts_of_single_precision_count_as_they_print(project):
    spec = project.build("""
        discrete{false, true} Approve(int at) <- scores { return {False: 0, True: 1} }
        inference Lending head tuple h { subjectto { sum(a for at, a in enumerate(h[0]) if Approve(at)) <= h[1]; } }
    """)
    for kind in (np.float32, np.float16):
        for limit, count in ((0.3, 2), (kind(0.3), 2), (0.29, 1)):
            assert spec.Lending.solve((np.array([0.1, 0.2], kind), limit)).objective == count


def test_a_crf_trains_the_features_of_a_classifier_that_has_no_labeler(project):
    spec = project.build("""
        discrete{"x", "y"} Hidden(tuple w) <- learn using { return w[0] } end
        discrete{"x", "y"} Free(tuple w) <- learn using {} end
        discrete{"x", "y"} Seen(tuple w) <- learn { return w[1] } using {} end
        inference Both head tuple w {
            subjectto { Hidden(w) :: Seen(w); Free(w) :: Seen(w); }
            learn from [("a", "x"), ("b", "y")] with CRF() end
        }
        discrete Best(tuple w) <- Both(Seen)
    """)
    assert spec.Best.batch([("a",), ("b",)]) == ["x", "y"]
    assert {key[0] for key in spec.Both.weights} == {"Hidden", "Seen"}


def test_the_spans_of_several_sentences_each_have_their_own_text(project):
    spec = project.build("""
        from lbj.data import Token
        discrete Tag(Token t) <- { return "I-place" if t.form.istitle() else "O" }
    """)
    found = spec.Tag.spans(tokens(map(Sentence.from_text, ["far from Rome", "Oslo is cold"])))
    assert [(each.text, each.start, each.end) for each in found] == [("Rome", 9, 13), ("Oslo", 0, 4)]
    assert math.prod(each.confidence for each in found) == 1
