"""MultiAspect, against enumeration and through built specs."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lbj
from lbj._aspects import rules
from lbj._aspects.decoding import Decoder
from lbj._aspects.rules import Rule
from lbj._aspects.space import Space

# A label is a letter and a digit. Each has a telling word, and the digit's is missing from some texts.
SPEC = """
    import random
    python {
        def sample(labels, seed):
            chance = random.Random(seed)
            noise = lambda: f"n{chance.randrange(30)}"
            return [(f"{a} {noise()} {b if chance.random() < 0.9 else noise()}", a + b) for a, b in labels * 12]
        EVERY = [a + b for a in "abcd" for b in "1234"]
        HIDDEN = ["a1", "b2", "c3"]
        DATA = sample([each for each in EVERY if each not in HIDDEN], 0)
        NEW = [(f"{a} {b}", a + b) for a, b in HIDDEN]
        split = lambda label: dict(zip(("letter", "digit"), label))
        join = lambda parts: parts["letter"] + parts["digit"]
    }
    discrete% Words(tuple x) <- { senseall x[0].split() }
    discrete Label(tuple x) <- { return x[1] }
    discrete Code(tuple x) <- learn Label using Words from DATA with MultiAspect(split, OPTIONS) CLAUSES end
"""


def spec(options="", clauses=""):
    return SPEC.replace("OPTIONS", options).replace("CLAUSES", clauses)


@st.composite
def decoders(draw):
    sizes = draw(st.lists(st.integers(2, 4), min_size=1, max_size=4))
    space = Space({f"a{at}": [None, *range(size - 1)] for at, size in enumerate(sizes)})
    every = list(itertools.product(*map(range, sizes)))
    tuples = np.array(draw(st.lists(st.sampled_from(every), min_size=1, max_size=5, unique=True)), np.int32)
    pairs = st.sampled_from([(name, value) for name, values in space.values.items() for value in values])
    sides = st.lists(pairs, min_size=1, max_size=2).map(dict)
    own = draw(st.lists(st.builds(Rule, sides, sides, st.sampled_from([0.5, 3, math.inf])), max_size=3))
    chance = np.random.RandomState(draw(st.integers(0, 99)))
    counts, weights = chance.randint(0, 2, len(tuples)), chance.uniform(0.5, 2, len(sizes))
    options = draw(st.booleans()), draw(st.integers(1, 4)), 1.5, 0.7, 0.3
    return Decoder(space, tuples, np.ones(len(tuples), bool), counts, own, weights, *options), chance.randn(sum(sizes))


def plain_terms(decoder, raw):
    for start, size, weight in zip(decoder.space.starts, decoder.space.sizes, decoder.aspect_weights, strict=True):
        odds = np.exp(raw[start : start + size] / decoder.temperature)
        own = np.log(odds / odds.sum()) if decoder.uses_logarithms else odds / odds.sum()
        yield weight * (own - decoder.null_penalty * (np.arange(size) == 0))


def plain_score(decoder, terms, places, is_seen):
    values = decoder.space.read(places).items()
    broken = [r.weight for r in decoder.rules if r.premise.items() <= values and not r.conclusion.items() <= values]
    total = sum(own[place] for own, place in zip(terms, places, strict=True))
    return total - sum(broken) / len(places) + decoder.bonus * (not is_seen)


@settings(max_examples=150)
@given(decoders())
def test_labels_and_new_combinations_score_as_enumeration_does(case):
    decoder, raw = case
    terms, known = list(plain_terms(decoder, raw)), [*map(tuple, decoder.tuples.tolist())]
    expected = [plain_score(decoder, terms, each, count > 0) for each, count in zip(known, decoder.counts, strict=True)]
    assert decoder.label_scores(decoder.terms(raw)) == pytest.approx(expected, abs=1e-5)
    grid = itertools.product(*(np.argsort(-each)[: decoder.top_k].tolist() for each in terms))
    new = {each: plain_score(decoder, terms, each, False) for each in grid if each not in known}
    found = list(decoder.new_combinations(decoder.terms(raw)))
    assert {tuple(each): score for each, score in found} == pytest.approx(
        {k: v for k, v in new.items() if v > -math.inf}
    )
    assert all(first[1] >= second[1] - 1e-9 for first, second in itertools.pairwise(found))


def test_rules_are_mined_by_support_and_confidence_and_weighed_by_the_examples():
    labels = [{"topic": "radio", "action": "play", "n": n} for n in range(12)]
    labels += [{"topic": "radio", "action": "stop", "n": 0}]
    labels += [{"topic": "map", "action": "show", "n": n} for n in range(12)]
    space = Space.of(labels)
    tuples, counts = space.tuples(labels), np.array([2] * 12 + [5] + [1] * 12)

    def mined(*limits):
        return {str(r): rules.weighed(r, space, tuples, counts).weight for r in rules.mined(space, tuples, *limits)}

    assert mined(0.1, 1).keys() == {
        "topic(map) => action(show)",
        "action(show) => topic(map)",
        "action(play) => topic(radio)",
    }
    assert set(mined(0.1, 1).values()) == {math.inf} and not mined(0.5, 0.9)
    assert mined(0.1, 0.9)["topic(radio) => action(play)"] == pytest.approx(-math.log(5 / 41))


@pytest.mark.parametrize("training", ["L+I", "IBT"])
@pytest.mark.parametrize("options", ["EVERY", "closed=False, compose=join"])
def test_it_predicts_labels_that_training_lacks(project, options, training):
    made = project.build(spec(f"{options}, training={training!r}", "testFrom NEW testingMetric WAM(split)"))
    assert made.Code.batch(made.NEW) == [made.Code(x) for x in made.NEW] == made.HIDDEN
    assert project.metrics["Code"]["wam"] == 1
    assert [made.Code.top(x, 2)[0][0] for x in made.NEW] == made.HIDDEN
    assert made.Code.aspects(made.NEW[1]) == {"letter": "b", "digit": "2"}


def test_partial_answers_give_the_surest_aspects_first(project):
    code = project.build(spec()).Code
    assert code.partial(("3",), 1) == {"digit": "3"} and code.partial(("d",), 1) == {"letter": "d"}
    assert [sum(each.values()) for each in code.aspect_scores(("d",)).values()] == pytest.approx([1, 1])
    with pytest.raises(lbj.LbjError, match="whole number"):
        code.partial(("d",), -1)


def test_a_label_is_added_without_training_and_is_saved(project):
    made = project.build(
        spec("rules=[({'letter': 'b'}, {'digit': '1'}, 0.1), ({'letter': 'c', 'digit': '3'}, {'digit': '4'})]")
    )
    assert made.Code(made.NEW[0]) != "a1"
    made.Code.add_label("a1")
    assert made.Code(made.NEW[0]) == "a1" and "a1" in made.Code.labels
    with pytest.raises(lbj.LbjError, match="its digit is '9', which no label in training has"):
        made.Code.add_label("a9")
    with pytest.raises(lbj.LbjError, match=r"breaks the rule letter\(c\) /\\ digit\(3\) => digit\(4\)"):
        made.Code.add_label("c3")
    made.Code.save("more.lbm")
    fresh = project.load().Code
    assert "a1" not in fresh.labels
    fresh.load("more.lbm")
    assert fresh.scores(made.NEW[0]) == made.Code.scores(made.NEW[0])


def test_compose_may_refuse_and_hard_rules_bind_new_combinations(project):
    options = "closed=False, compose=lambda p: None if join(p) == 'a1' else join(p)"
    made = project.build(spec(options + ", rules=[({'letter': 'b', 'digit': '2'}, {'digit': '1'})]"))
    assert [made.Code(x) == x[1] for x in made.NEW] == [False, False, True]


def test_a_larger_share_of_unseen_labels_favours_them(project):
    def lead(share):
        scores = project.build(spec(f"EVERY, unseen_share={share}")).Code.scores(("a",))
        return scores["a1"] - scores["a2"]

    assert lead(0.95) > lead(0.05)


def test_the_build_names_labels_that_it_can_never_predict(project):
    project.write("spec.lbj", spec("[*EVERY[:-1], 'e1', 'a2x']"))
    result = project.lbjc("build", "spec.lbj")
    assert result.status == 0
    for reason in ("'e1', since its letter is 'e'", "'d4', since it is not among `labels`", "the same aspects as 'a2'"):
        assert reason in result.err


def test_it_is_tuned_in_parallel_to_the_same_model(project):
    made = project.build(spec("EVERY, training={{'L+I', 'IBT'}}", "cval 2"))
    assert made.Code(made.NEW[0]) == "a1"
    serial = project.models()
    project.report("--force", "-j2")
    assert project.models() == serial


def test_an_edit_to_the_aspects_retrains(project):
    project.build(spec("EVERY"))
    made = project.build(spec("EVERY").replace('("letter", "digit")', '("row", "column")'))
    assert made.Code.aspects(made.NEW[0]) == {"row": "a", "column": "1"}


def test_it_takes_part_in_an_inference(project):
    rule = "inference Only head tuple x { subjectto { Code(x) !: 'a1'; } }\n    discrete Other(tuple x) <- Only(Code)"
    made = project.build(spec("closed=False, compose=join") + "    " + rule)
    assert [made.Other(x) for x in made.NEW] == [made.Code.top(made.NEW[0], 2)[1][0], "b2", "c3"]


def test_many_aspects_are_never_multiplied_out(project):
    made = project.build("""
        import random
        python {
            chance = random.Random(0)
            DATA = [" ".join(sorted(map(str, chance.sample(range(60), 2)))) for _ in range(600)]
        }
        discrete% Words(str x) <- { senseall x.split() }
        discrete Set(str x) <- learn { return x } using Words from DATA
            with MultiAspect(lambda x: dict.fromkeys(x.split(), 1), closed=False, compose=lambda p: " ".join(sorted(p)))
        end
    """)
    assert made.Set("1 2 3 4") == "1 2 3 4" and len(made.Set.top("1 2 3 4", 5)) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("closed=False", "compose"),
        ("labels='a1'", "a list of the legal labels"),
        ("labels=[]", "That leaves no label"),
        ("training='joint'", "L+I"),
        ("weights={'leter': 2}", "letter"),
        ("weights={'letter': 'x'}", "a dict of aspects' names to numbers"),
        ("rules=[({'letter': 'z'}, {'digit': '1'})]", "the value 'z'"),
        ("rules=['a => 1']", "A rule is (premise, conclusion)"),
        ("rules=3", "a list of rules"),
        ("min_support=2", "from 0 to 1"),
    ],
)
def test_bad_parameters_are_errors_in_the_spec(project, options, message):
    error = project.fail(spec(options))
    assert message in error and "spec.lbj:" in error


def test_aspects_must_be_a_dict(project):
    assert "must return a dict" in project.fail(spec().replace("MultiAspect(split", "MultiAspect(list"))


def test_other_learners_have_no_aspects(project):
    code = project.build(spec().replace("MultiAspect(split, )", "NaiveBayes()")).Code
    assert not hasattr(code, "rules")
    with pytest.raises(lbj.LbjError, match="has no `aspects`, and its learner does not add one"):
        code.aspects(("a",))


def test_wam_is_the_weighted_share_of_right_aspects():
    def split(label):
        return dict(zip("xyz", label, strict=False))

    gold, predicted = ["abc", "ab", "a"], ["abd", "ab", "bb"]
    assert lbj.WAM(split)(gold, predicted) == pytest.approx(6 / 9)
    assert lbj.WAM(split, {"x": 3, "z": 1})(gold, predicted) == pytest.approx((3 * 2 + 2) / 12)


OPEN = "closed=False, compose=join"


def test_a_label_that_a_fold_or_an_earlier_model_had_can_still_be_composed(project):
    # Each fold is four whole labels.
    folds = "[(' '.join(e), e) for e in sorted(EVERY * 3, key=lambda e: (ord(e[0]) + int(e[1])) % 4)]"
    project.write("spec.lbj", spec(OPEN, "cval 4 'sequential'").replace("from DATA", f"from {folds}"))
    assert project.report()["tuning"]["Code"]["ranking"][0]["score"] > 0.9
    made = project.load()
    made.Code.forget(), made.Code.train(made.DATA)
    assert made.Code.batch(made.NEW) == [made.Code.top(x)[0][0] for x in made.NEW] == made.HIDDEN


def test_an_edit_to_compose_reruns_what_reads_the_predictions(project):
    text = spec("closed=False, compose=lambda p: join(p)", "testFrom NEW")
    project.build(text)
    assert project.metrics["Code"]["accuracy"] == 1
    project.build(text.replace("p: join(p)", "p: join(p).upper()"))
    assert project.metrics["Code"]["accuracy"] == 0


def test_declared_values_and_allowed_bound_the_answer_and_its_aspects(project):
    values = [a + b for a in "abcd" for b in "1234" if a + b != "b2"]
    text = spec(OPEN, "allowed (['d4'] if x[0] == 'c 3' else None)")
    made = project.build(text.replace("discrete Code", f"discrete{{{repr(values)[1:-1]}}} Code"))
    assert made.Code(made.NEW[0]) == "a1" and made.Code.scores(made.NEW[1]).keys() <= {*values}
    assert made.Code.aspects(made.NEW[2]) == {"letter": "d", "digit": "4"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("labels=[11, '11']", "`labels` mix 11 with '11'"),
        ("labels=['11', '12', '21']", "`labels` and its examples mix 11 with '11'"),
        ("closed=False, compose=lambda parts: parts['tens'] + parts['ones']", "gave '22', but the labels are like 11"),
    ],
)
def test_labels_of_two_types_are_refused(project, options, message):
    assert message in project.fail(f"""
        discrete Number(int n) <- learn {{ return n }} using {{ sense "tens" : n // 10; sense "ones" : n % 10 }}
            with MultiAspect(lambda label: dict(zip(("tens", "ones"), str(label))), {options})
            from ([11, 12, 21] * 5) testFrom [22]
        end
    """)
