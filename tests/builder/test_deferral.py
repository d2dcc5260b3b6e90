"""`deferto`: a quick classifier hands its least sure objects to a careful one."""

import math

import numpy as np
import pytest

import lbj

# The quick one sees a noisy copy of the number whose sign is the label. The careful one sees a better copy.
CASCADE = """
    import random
    python {
        def sample(seed, count=1000):
            chance = random.Random(seed)
            numbers = [chance.gauss(0, 1) for _ in range(count)]
            return [(n + chance.gauss(0, 0.3), n + chance.gauss(0, 0.05), "up" if n > 0 else "down") for n in numbers]
        DATA, DEV, TEST, ASKED = sample(0), sample(1), sample(2), []
    }
    discrete Gold(tuple x) <- { return x[2] }
    discrete{"down", "up"} Careful(tuple xs) <- scores batch 500 {
        ASKED.append(len(xs))
        return [{"down": 0, "up": 30 * x[1]} for x in xs]
    }
    discrete Plain(tuple x) <- learn Gold using { return x[0] } from DATA calibrateOn DEV end
    discrete Quick(tuple x) <- learn Gold using { return x[0] } from DATA calibrateOn DEV deferto Careful CLAUSES end
"""


def cascade(clauses=""):
    return CASCADE.replace("CLAUSES", clauses)


def rights(answers, objects):
    return sum(answer == x[2] for answer, x in zip(answers, objects, strict=True))


@pytest.mark.parametrize("within", [0, 0.003, 0.02])
def test_it_defers_as_few_as_keep_the_accuracy(built, within):
    spec = built(cascade("" if within == 0.003 else f"within {within}"))
    by_doubt = sorted(spec.DEV, key=lambda x: max(spec.Plain.probabilities(x).values()))
    quick, careful = spec.Plain.batch(by_doubt), spec.Careful.batch(by_doubt)
    enough = rights(careful, by_doubt) - within * len(by_doubt) - 1e-6
    fewest = next(k for k in range(1001) if rights(careful[:k] + quick[k:], by_doubt) >= enough)
    spec.ASKED.clear()
    assert spec.Quick.batch(by_doubt) == careful[:fewest] + quick[fewest:]
    assert sum(spec.ASKED) == fewest and len(spec.ASKED) == math.ceil(fewest / 500) and 0 < fewest < 700


def test_every_way_of_asking_gives_the_same_answer(built):
    spec = built(
        cascade() + "inference Any head tuple x { subjectto { out Quick(x); } }\ndiscrete Final(tuple x) <- Any(Quick)"
    )
    objects, quick = spec.TEST[:200], spec.Quick
    answers, table = quick.batch(objects), quick.probabilities_all(objects)
    assert answers != spec.Plain.batch(objects)
    assert answers == [*map(quick, objects)] == quick.batch(iter(objects), threads=2) == spec.Final.batch(objects)
    assert answers == [quick.top(x)[0][0] for x in objects] == [quick.labels[each] for each in table.argmax(1)]
    assert table == pytest.approx(np.array([[*quick.probabilities(x).values()] for x in objects]), abs=1e-9)
    assert table == pytest.approx(spec.Final.probabilities_all(objects), abs=1e-6)
    assert quick.probabilities((0.0, 0.01, None)) == pytest.approx(spec.Careful.probabilities((0.0, 0.01, None)))


def test_the_other_may_be_written_by_hand_and_may_pass(project):
    spec = project.build(
        cascade().replace("deferto Careful", "deferto Asked")
        + 'discrete Asked(tuple x) <- { return None if x[1] > 5 else "up" if x[1] > 0 else "down" }'
    )
    assert spec.Quick.batch([(0.1, -1), (-0.1, 1), (-0.1, 9), (-3, 1)]) == ["down", "up", "down", "down"]
    assert spec.Quick.probabilities((0.1, -1))["down"] == pytest.approx(1)


def test_a_deferred_answer_is_still_an_allowed_one(project):
    spec = project.build(
        cascade('allowed (["up", "flat"] if len(x) == 2 else None)')
        .replace('"up" if n > 0', '"flat" if abs(n) < 0.3 else "up" if n > 0')
        .replace('{"down", "up"}', '{"down", "flat", "up"}')
        .replace('"down": 0, "up": 30 * x[1]', '"down": -30 * x[1], "flat": 9, "up": 30 * x[1]')
    )
    objects = [(x[0], -1.0) for x in spec.TEST]
    spec.ASKED.clear()
    assert {*spec.Quick.batch(objects)} == {"up", "flat"} and spec.ASKED
    assert not spec.Quick.probabilities_all(objects)[:, 0].any()


def test_it_abstains_by_the_confidence_of_whichever_answered(built):
    spec = built(cascade('abstain "unsure" for precision 0.995'))
    assert spec.Quick.batch([(0.01, 0.001), (0.01, -1), (3, -1)]) == ["unsure", "down", "up"]
    answered = [
        (answer, x) for answer, x in zip(spec.Quick.batch(spec.DEV), spec.DEV, strict=True) if answer != "unsure"
    ]
    assert rights(*zip(*answered, strict=True)) >= 0.995 * len(answered) > 700


def test_a_scores_classifier_defers_too(project):
    spec = project.build(
        cascade()
        + 'discrete{"down", "up"} Rough(tuple x) labeledby Gold <- scores { return [0, x[0]] }'
        + " calibrateOn DEV deferto Careful"
    )
    assert spec.Rough.batch([(0.01, -1), (3, -1)]) == [spec.Rough((0.01, -1)), "up"] == ["down", "up"]


def test_an_edit_of_the_other_calibrates_again_and_trains_nothing(project):
    project.build(cascade())
    project.write("spec.lbj", cascade().replace("30 * x[1]", "30 * x[1] + 1"))
    ran = [(step["name"], step["stage"]) for step in project.report()["steps"] if step["ran"]]
    assert [each for each in ran if each[1] != "generate"] == [("Quick", "calibrate")]


def test_neither_model_can_be_changed_under_the_promise(project):
    spec = project.build(
        cascade().replace("deferto Careful", "deferto Slow")
        + "discrete Slow(tuple x) <- learn Gold using { return x[1] } from DATA end"
    )
    for each in (spec.Quick, spec.Slow):
        with pytest.raises(lbj.TrainingError, match="Quick would lose the accuracy that its `deferto` promises"):
            each.learn(spec.DATA[0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("calibrateOn DEV deferto", "deferto", "`deferto` does nothing without `calibrateOn`"),
        ("deferto Careful", "deferto Careful within 3", "`within` takes a share"),
        ("deferto Careful", "deferto DATA", "`DATA` is not a classifier"),
        ("deferto Careful", "deferto Carful", "did you mean `Careful`"),
        ("deferto Careful", "deferto Careful normalizedby Softmax()", "with no `normalizedby`"),
        ('{"down", "up"}', '{"down", "up", "flat"}', "which has the label 'flat', but lacks that label itself"),
    ],
)
def test_a_fault_is_named(project, old, new, message):
    assert message in project.fail(cascade().replace(old, new))
