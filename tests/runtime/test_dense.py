"""Vectors as features, arrays as scores, and examples' weights."""

import importlib.util

import numpy as np
import pytest

import lbj
from lbj._features.examples import Rows
from lbj._learners.linear import kernels
from lbj._learners.linear.weights import Weights

# An object is a number, which seeds its vector. The label follows the vector's first three numbers.
POINTS = """
    import numpy as np
    param UNIT = 1.0
    python {
        CALLS = []
        def point(n):
            return np.random.default_rng(n).normal(size=11).astype("f4")
        def points(ns):
            CALLS.append(list(ns))
            return np.array([UNIT * point(n) for n in ns])
    }
    vector Place(int ns) <- batch 8 { return points(ns) }
    discrete Parity(int n) <- { return n % 2 }
    discrete Label(int n) <- { return int(point(n)[:3].argmax()) }
"""
BALANCED = ["MulticlassPerceptron()", "SparseMIRA()", "SupportVectorMachine()", "LogisticRegression()"]
BALANCED += [
    "SparseNetworkLearner(SparseAveragedPerceptron())",
    "SparseNetworkLearner(PassiveAggressive(average=True))",
]
JOINT = """
    discrete Class(int n) <- learn Label using Place, Parity end
    factor Next(int a, int b) <- Class(a), Class(b)
    inference Run head range ns {
        subjectto { forall (n in ns[1:]) @Next(n - 1, n); }
        learn from [range(n, n + 3) for n in range(0, 300, 3)] with %s end
        testFrom [range(n, n + 3) for n in range(300, 450, 3)]
    }
"""


def learner(name, features="Place, Parity", more=""):
    clauses = f"from range(300) with {name} testFrom range(300, 450) {more}"
    return POINTS + f"    discrete Class(int n) <- learn Label using {features} {clauses} end\n"


@pytest.mark.parametrize("name", [*BALANCED, "AdaGrad()", "StochasticGradientDescent()"])
def test_a_learner_uses_a_vector_and_its_scores_are_the_weights_times_the_features(project, name):
    spec = project.build(learner(name))
    assert project.metrics["Class"]["accuracy"] > 0.8
    features = spec.Class.features(500)
    assert [features[f"Place::{place}/11"] for place in range(11)] == spec.point(500).tolist()
    assert spec.Class.batch(range(500, 540)) == [spec.Class(n) for n in range(500, 540)]
    before = spec.Class.scores(500)
    spec.Class.save("copy.lbjmodel")
    spec.Class.forget()
    spec.Class.load("copy.lbjmodel")
    assert spec.Class.scores(500) == before


def test_a_vector_is_scored_as_its_numbers_are_one_by_one(project):
    spelled_out = "(real%) { senseall {str(place): float(each) for place, each in enumerate(point(n))} }"
    dense, sparse = (
        [project.build(learner("AdaGrad()", features)).Class.scores(n) for n in (500,)]
        for features in ("Place, Parity", f"{spelled_out}, Parity")
    )
    assert dense[0] == pytest.approx(sparse[0], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("name", BALANCED)
def test_a_vector_s_unit_makes_no_difference(project, name):
    scores = [project.build(learner(name), f"-DUNIT={unit}").Class.scores(500) for unit in (1, 1024)]
    assert scores[0] == pytest.approx(scores[1], rel=1e-2, abs=1e-2)


@pytest.mark.parametrize("name", ["StructuredPerceptron()", "CRF()", "LocalPerceptron()"])
def test_joint_learners_use_vectors_and_fill_batches_across_heads(project, name):
    spec = project.build(POINTS + JOINT % name, "-DUNIT=0.001")
    assert project.metrics["Run(Class)"]["accuracy"] > 0.8
    heads = [range(n, n + 3) for n in range(600, 624, 3)]
    together = [each.items() for each in spec.Run.solve_all(heads)]
    assert [len(each) for each in spec.CALLS] == [8, 8, 8]
    assert together == [spec.Run.solve(head).items() for head in heads]


def test_aspects_use_vectors(project):
    project.build(learner("MultiAspect(lambda label: {'high': label // 2, 'low': label % 2}, [0, 1, 2])"))
    assert project.metrics["Class"]["accuracy"] > 0.8


def test_batches_are_filled_and_each_object_is_computed_once(project):
    spec = project.build(learner("MulticlassPerceptron()"))
    for call in (spec.Class.batch, spec.Class.test, spec.Class.train, spec.Place.batch):
        spec.CALLS.clear()
        call([1, 1, *range(2, 17)])
        assert sorted(n for each in spec.CALLS for n in each) == [*range(1, 17)]
        assert len(spec.CALLS) <= 3 and max(map(len, spec.CALLS)) <= 8


def test_a_call_gives_an_array_of_its_own_and_cached_remembers_it(project):
    spec = project.build("""
        python { CALLS = [] }
        vector Pair(int n) cached <- {
            CALLS.append(n)
            return None if n < 0 else [n, 2]
        }
        real% Both(int n) <- Pair, Pair(n + 1)
    """)
    spec.Pair(1)[0] = 9
    assert (spec.Pair(1).tolist(), spec.Pair(1).dtype, spec.Pair(-1), spec.CALLS) == ([1, 2], np.float32, None, [1, -1])
    assert list(spec.Both(1).values()) == [1, 2, 2, 2] and spec.Both(-5) == {}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{ return [1.0] * (n + 1) }", "Odd gave 2 numbers for 1, but 1 before"),
        ("{ return [1, float('nan' if n == 2 else 0)] }", "Odd gave nan as number 1 of its vector for 2"),
        ("{ return [1e39] }", "Odd gave inf as number 0 of its vector for 0"),
        ("{ return [[1, 2]] }", "Odd gave an array of shape (1, 2) for 0"),
        ("{ return ['1', '2'] }", "Odd gave ['1', '2'] for 0"),
        ("batch 4 { return [[1, 2]] }", "Odd returned 1 rows for 3 objects, which start with 0"),
        ("batch 4 { return np.log([[1], [0], [1]]) }", "Odd gave -inf as number 0 of its vector for 1"),
        ("batch 0 { return n }", "Odd's batch size must be a whole number"),
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_a_bad_vector_names_the_classifier_and_the_object(project, body, message):
    assert message in project.fail(f"""
        import numpy as np
        vector Odd(int n) <- {body}
        discrete Class(int n) <- learn {{ return n }} using Odd from range(3) end
    """)


def test_a_model_refuses_a_vector_of_another_length_than_it_learned(project):
    spec = project.build("""
        python { LENGTH = [2] }
        vector Ones(int n) <- { return [n] * LENGTH[0] }
        discrete Class(int n) <- learn { return n } using Ones from range(3) end
    """)
    spec.LENGTH[0] = 3
    with pytest.raises(lbj.FeatureError, match="Ones"):
        spec.Class(1)


def test_arrays_are_scores_in_the_declared_order(project):
    spec = project.build("""
        import numpy as np
        param LABELS = ["z", "a"]
        discrete{*LABELS, "m"} One(list x) <- scores { return np.array(x) }
        discrete{*LABELS} Many(list xs) <- scores batch 2 { return np.array(xs) }
        discrete Bare(list x) <- scores { return np.array(x) }
    """)
    assert spec.One.scores([3, 2, 1]) == {"z": 3, "a": 2, "m": 1}
    assert spec.Many.batch([[1, 0], [0, 1], [-np.inf, -5]]) == ["z", "a", "a"]
    for call, given, message in [
        (spec.One, [1, 2], "One has 3 labels, but its scores are an array of shape"),
        (spec.One, [1, np.nan, 2], "One"),
        (spec.Many, [-np.inf, -np.inf], "no label possible"),
        (spec.Bare, [1, 2], "declare the labels"),
    ]:
        with pytest.raises(lbj.FeatureError, match=message):
            call(given)


def test_listed_values_retrain_when_they_change_and_are_checked(project):
    text = """
        param LABELS = ["b", "a"]
        discrete{*LABELS} Class(str s) <- learn { return s } using { return s } from ["a", "b"] end
    """
    assert list(project.build(text).Class.labels) == ["b", "a"]
    assert list(project.build(text, "-DLABELS=['a', 'c', 'b']").Class.labels) == ["a", "c", "b"]
    assert "'b'" in project.fail(text, "-DLABELS=['a']")


SKEWED = """
    param DATA = [("x", "common", 1)] * 9 + [("x", "rare", 30)] * 3 + [("y", "common", 1)] * 60
    discrete Class(tuple x) <- learn { return x[1] } using { return x[0] } from DATA with %s %s end
"""


@pytest.mark.parametrize("name", [*(each for each in BALANCED if "MIRA" not in each), "NaiveBayes()", "AdaGrad()"])
def test_weights_tip_the_answer(project, name):
    clauses = ["", "weightedby x[2]", 'weightedby "balanced"']
    assert [project.build(SKEWED % (name, each)).Class(("x",)) for each in clauses] == ["common", "rare", "rare"]


@pytest.mark.parametrize("name", ["NaiveBayes()", "LogisticRegression()"])
def test_a_weight_is_that_many_copies(project, name):
    def odds(spec):
        scores = project.build(spec).Class.scores(("x",))
        return scores["rare"] - scores["common"]

    copies = SKEWED.replace("from DATA", "from [x for x in DATA for _ in range(x[2])]") % (name, "")
    assert odds(SKEWED % (name, "weightedby x[2]")) == pytest.approx(odds(copies), abs=1e-2)


@pytest.mark.parametrize(("weight", "message"), [("-1", "gave -1"), ("x[0]", "gave 'x'"), ("0", "0 to every example")])
def test_a_bad_weight_is_refused(project, weight, message):
    assert message in project.fail(SKEWED % ("NaiveBayes()", f"weightedby {weight}"))


def test_a_missing_extra_says_how_to_get_it(project, monkeypatch):
    real = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if "sentence" in name else real(name))
    assert "needs the `embeddings` extra" in project.fail("""
        from lbj.text import Embedding
        discrete Class(str s) <- learn { return s } using Embedding(s, "some/model") from ["a", "b"] end
    """)


def test_a_vectors_scores_are_right_for_every_number_of_labels():
    random, size = np.random.default_rng(0), 40
    strengths = random.normal(size=size).astype(np.float32)
    row = Rows(np.array([0, size]), np.arange(size, dtype=np.int32), strengths)
    for count in range(1, 180):
        table = random.normal(size=(size + 1, count)).astype(np.float32)
        labels = np.tile(np.arange(count, dtype=np.int32), size + 1)
        weights = Weights.from_arrays(count, np.full(size + 1, count, np.int32), labels, table.ravel())
        assert kernels.score_rows(weights, row)[0] == pytest.approx(table[0] + strengths @ table[1:], abs=1e-4)
