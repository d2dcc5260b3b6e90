"""A number counts as the kind that training met, and keeps the digits that tell its values apart."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lbj
from lbj._features.examples import Rows
from lbj._features.lexicon import Lexicon
from lbj._features.row_buffer import RowBuffer
from lbj._features.sink import Sink

SPEC = """
    python { read = lambda text: float(text) if "." in text else int(text) }
    mixed% Amount(dict x) <- { sense "n" : x["n"] }
    mixed% Kept(str w) cached <- { sense "n" : read(w) }
    mixed% Nested(dict x) <- { sense "inner" : Amount(x) }
    discrete Shop(dict x) <- { return "shop" }
    discrete Size(dict x) <-
        learn { return x["y"] } using Amount, Nested, Shop && Amount, Kept(str(x["n"])), { return x["n"] }
    end
    discrete Plain(dict x) <- learn { return x["y"] } using Amount end
    discrete Code(dict x) <- { return x["n"] }

    real When(dict x) <- { return x["n"] }
    real% KeptTime(str w) cached <- { sense "n" : float(w) }
    discrete Late(dict x) <- learn { return x["y"] } using When end
    discrete Planned(dict x) <- learn { return x["y"] } using KeptTime(str(x["n"])) end
"""
JOINT = """
    from lbj.data import Sentence, Token
    python {
        def sentence(numbers):
            return Sentence("n tag", [(BASE + n, "big" if n > 30 else "small") for n in numbers]).tokens
        DATA = [sentence(n * k % 61 for k in (1, 7, 23, 40)) for n in range(60)] + [sentence([1.5, 50.5])]
    }
    discrete Tag(Token t) <- learn { return t.tag } using { sense "n" : t.n }, { return t.n } at -1 end
    factor Step(Token t) <- Tag(t.previous), Tag(t) using { sense "n" : t.n }
    inference Tagger head list s {
        Token t { return t.sentence.tokens }
        subjectto { forall (t in s[1:]) @Step(t); }
        learn from DATA with CRF() end
    }
"""
EPOCH = 1_700_000_000


@pytest.fixture
def package(project):
    return project.build(SPEC)


def rows(numbers, middle=500):
    return [{"n": n, "y": "big" if n is not None and n > middle else "small"} for n in numbers]


def weights_of(classifier):
    return {name: classifier.weights["big", name] for name in classifier.lexicon}


def test_a_number_counts_as_the_kind_that_training_met(package, project):
    size = package.Size
    for kind, name in ((float, "Amount:n"), (int, "Amount:n=900")):
        size.forget()
        size.train(rows(map(kind, [10, 20, 800, 900] * 3)))
        size.save(project.folder / "size")
        size.load(project.folder / "size")
        known = list(size.lexicon)
        for n in (900, 900.0, np.int64(900), np.float32(900)):
            assert size.scores({"n": n}) == size.scores({"n": kind(900)})
            assert size.explain({"n": n}) == size.explain({"n": kind(900)})
            assert name in size.features({"n": n})
            size.learn(*rows([n]))
            size.train(rows([n]))
        assert list(size.lexicon) == known
        assert size.batch(rows([10, 10.0, 900, 900.0])) == ["small", "small", "big", "big"]


def test_ints_and_floats_under_one_name_are_all_real_in_any_order(package):
    size = package.Size
    for numbers in itertools.permutations([0, 900, 12.5, 800.0]):
        size.forget()
        size.train(rows(map(float, numbers)))
        expected = weights_of(size)
        size.forget()
        size.train(iter(rows(numbers)))
        assert weights_of(size) == pytest.approx(expected, rel=1e-4)


def test_a_fraction_in_later_training_makes_a_name_real_unless_that_training_fails(package):
    plain = package.Plain
    plain.train(rows([10, 900]))
    with pytest.warns(UserWarning, match="Amount:n was trained on whole numbers"), pytest.raises(KeyError):
        plain.train([*rows([1.5]), {}])
    assert plain.features({"n": 900}) == {"Amount:n=900": 1}
    with pytest.warns(UserWarning, match="Amount:n was trained on whole numbers"):
        plain.learn(*rows([1.5]))
    assert plain.features({"n": 900}) == {"Amount:n": 900}


@pytest.mark.parametrize("base", [0, EPOCH])
def test_joint_training_settles_the_numbers_of_classifiers_and_factors(project, base):
    package = project.build(JOINT.replace("BASE", str(base)))
    tagger, head = package.Tagger, package.sentence([2, 57, 4])
    whole = tagger.solve(head)
    assert whole.objective == tagger.solve(package.sentence([2.0, 57.0, 4.0])).objective
    assert [whole[package.Tag, token] for token in head] == ["small", "big", "small"]
    assert [*package.Tag.features(head[0]).values()] == [2, 1]
    problem = tagger.problem(head)
    assert tagger.weights @ problem.features(problem.solve()) == pytest.approx(whole.objective, rel=1e-4)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_blank_cell_changes_no_other_row(package, frame):
    plain, full, gapped = package.Plain, rows([10, 900, 20, 800]), rows([10, 900, 20, 800, None])
    plain.train(frame(full))
    names, answers = list(plain.lexicon), plain.batch(frame(full))
    assert plain.batch(frame(gapped))[:4] == answers == ["small", "big"] * 2
    assert [*map(repr, package.Code.batch(frame(gapped)))] == ["10", "900", "20", "800", "None"]
    assert [*map(repr, package.Code.batch(frame(gapped).head(2)))] == ["10", "900"]
    plain.forget()
    plain.train(frame(gapped))
    assert list(plain.lexicon) == names


def test_a_model_with_no_kinds_takes_each_number_as_it_came():
    lexicon = Lexicon.from_arrays({name: each for name, each in Lexicon().arrays().items() if name != "number_kinds"})
    (gapped,) = lbj.data._frames.as_objects(pd.Series([7, None]))[:1]
    buffer, sink = RowBuffer(lexicon), Sink()
    for value in (7, 7.0, gapped):
        sink.mixed("N", value)
        buffer.append(sink)
    assert [lexicon.key(each) for each in buffer.arrays()[1]] == [b"N\xfe7", b"N", b"N"]


NUMBERS = st.sampled_from([None, "text", 0, 3, -4, 3.0, 0.0, 2.5])


@settings(max_examples=150)
@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=6))
def test_settled_rows_are_those_that_prediction_gives(pairs):
    def sensed(pair):
        sink = Sink()
        sink.named_mixed("A", "x", pair[0])
        sink.named_mixed("A", "x", pair[0])
        sink.refer("Outer", "in", lambda value, own: own.mixed("B", value), pair[1])
        sink.conjoin(1 if sink.mark() else 0, min(2, sink.mark()))
        sink.mixed("B", pair[1])
        return sink

    lexicon, found = Lexicon(), []
    for grows in (True, False):
        buffer = RowBuffer(lexicon, grows=grows, keeps_firsts=True)
        for pair in pairs:
            buffer.append(sensed(pair))
        own = Rows(*buffer.arrays())
        strengths = np.ones(len(own.ids)) if own.strengths is None else own.strengths
        found.append([each.tolist() for each in (own.bounds, own.ids, strengths, own.firsts)])
    assert found[0] == found[1]
    assert {*found[0][1]} == {*range(len(lexicon))}


@pytest.mark.parametrize(("base", "step"), [(EPOCH, 1), (-EPOCH, 1), (40.7128, 1e-8), (1.7e15, 1000)])
def test_values_that_differ_past_seven_digits_are_learned_from(package, project, base, step):
    objects = rows([base + step * n for n in range(60)] * 2, base + step * 29.5)
    for classifier in (package.Late, package.Planned):
        classifier.train(objects, 30)
        classifier.save(project.folder / "late")
        classifier.load(project.folder / "late")
        classifier.train(objects, 30)
        assert classifier.test(objects).accuracy > 0.9
        assert sum(classifier.explain(objects[50], "big").values()) == pytest.approx(
            classifier.scores(objects[50])["big"], rel=1e-4
        )


def test_only_a_feature_that_needs_a_base_gets_one(package):
    late = package.Late
    noise = [[0.3, 0.1 + 0.2], [2 + n * 2**-22 for n in range(3)]]
    for numbers in (*noise, [1999, 2000, 2001], [EPOCH] * 3, [0.31234, 0.31235], [EPOCH, EPOCH + 1, 5]):
        late.forget()
        late.train(rows(numbers))
        assert late.features({"n": 2000}) == {"When": 2000}
    late.forget()
    late.train(rows([EPOCH + 1, EPOCH, EPOCH + 2]))
    assert late.features({"n": EPOCH + 2}) == {"When": 2}
    late.forget()
    late.train(rows([EPOCH + 1, None, EPOCH, EPOCH + 2]))
    assert late.features({"n": EPOCH}) == {"When": 2}


def test_online_steps_refuse_values_that_they_would_flatten(package):
    objects = rows(range(EPOCH, EPOCH + 5), EPOCH + 2)
    for each in objects[:-1]:
        package.Late.learn(each)
    with pytest.raises(lbj.TrainingError, match=r"values of When.*past the seven digits.*train\(objects\)"):
        package.Late.learn(objects[-1])
