"""`describedby`, and `abstain` over vectors. The encoder here is made up: a word lies near others of its topic."""

import pytest

import lbj

TOPICS = """
    import random, zlib
    import numpy as np
    from lbj.text import NGrams
    python {
        NAMES = {topic: topic for topic in "abcdefgh"}
        def noise(text):
            return np.random.RandomState(zlib.crc32(text.encode())).randn(32)
        def sample(seed, count, topics=NAMES):
            chance = random.Random(seed)
            return [{"text": f"{own}{chance.randrange(10**6)}", "topic": own} for own in topics for _ in range(count)]
    }
    vector Meaning(str texts) <- batch 64 {
        rows = np.array([noise(text[0]) + 1.2 * noise(text + ".") for text in texts])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)
    }
    discrete Gold(dict x) <- { return x["topic"] }
    discrete Topic(dict x) <- learn Gold using Meaning(x["text"]), NGrams(x["text"], 1, 1) CLAUSES end
"""


def topics(clauses):
    return TOPICS.replace("CLAUSES", clauses)


def accuracy(spec, topics="abcdefgh"):
    return spec.Topic.test(spec.sample(9, 100, topics)).accuracy


def test_with_no_examples_the_nearest_description_wins(project):
    spec = project.build(topics("describedby NAMES").replace("learn Gold using", "learn using"))
    objects = spec.sample(9, 20)
    nearest = [max(spec.NAMES, key=lambda name: spec.Meaning(name) @ spec.Meaning(x["text"])) for x in objects]
    assert spec.Topic.batch(objects) == nearest and spec.Topic.labels == tuple("abcdefgh")


@pytest.mark.parametrize("learner", ["", "with LogisticRegression()"])
def test_descriptions_and_examples_are_better_than_either(built, learner):
    examples, names, both = (
        accuracy(built(topics(f"{each} {learner}")))
        for each in ("from sample(0, 1)", "describedby NAMES", "from sample(0, 1) describedby NAMES")
    )
    assert both > max(examples, names) + 0.05 and names > 0.6


@pytest.mark.parametrize("described", ["NAMES", '{"a": ["a", "a"]}'])
def test_a_label_with_only_a_description_holds_its_own_among_many_examples(project, described):
    spec = project.build(
        topics(f'from sample(0, 60, "bcdefgh") describedby {described}')
        + "inference Any head dict x { subjectto { out Topic(x); } }\ndiscrete Final(dict x) <- Any(Topic)"
    )
    assert accuracy(spec, "a") > 0.5 and accuracy(spec, "bcdefgh") > 0.9
    objects = spec.sample(9, 10)
    assert spec.Topic.batch(objects) == [*map(spec.Topic, objects)] == spec.Final.batch(objects)
    before = spec.Topic.batch(objects)
    spec.Topic.save(project.folder / "saved"), spec.Topic.load(project.folder / "saved")
    assert spec.Topic.batch(objects) == before


def test_the_encoder_may_be_inside_a_composite_and_every_fold_has_the_descriptions(project):
    spec = topics('from sample(0, 2) describedby NAMES cval 2 "kth" prune "global" "count" 2')
    project.build(
        spec.replace('Meaning(x["text"]), NGrams(x["text"], 1, 1)', 'Text(x["text"])')
        + "mixed% Text(str s) <- NGrams(s, 1, 1), Meaning"
    )
    assert project.metrics["Topic"]["cval_accuracy"] > 0.7


def test_sets_of_labels_may_be_described(project):
    spec = project.build(topics("describedby NAMES").replace("discrete Topic", "discrete% Topic"))
    assert spec.Topic({"text": "c"}) == {"c"}


def test_a_changed_description_changes_the_model(project):
    project.build(topics('describedby {"one": "a", "two": "b"}'))
    assert project.build(topics('describedby {"one": "b", "two": "a"}')).Topic({"text": "a"}) == "two"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("describedby NAMES", 'describedby ["a"]', "needs a mapping of label to text"),
        ("describedby NAMES", 'describedby {"a": " "}', "has ' ' for 'a'. Each label needs a text"),
        ('Meaning(x["text"]), ', "", "has no encoder to read its descriptions"),
        ("discrete Topic", 'discrete{"a", "b"} Topic', "'c' is not among the declared values of Topic"),
    ],
)
def test_a_fault_in_the_descriptions_is_named(project, old, new, message):
    assert message in project.fail(topics("describedby NAMES").replace(old, new))


@pytest.mark.parametrize("trained", ["[]", 'outside(2, 1, "ij")'])
def test_an_object_far_from_all_the_examples_is_out_of_scope(project, trained):
    clauses = f"""
        from (sample(0, 60) + {trained}) calibrateOn (sample(1, 50) + outside(1, 8, "klmnopqrst"))
        abstain "other" for precision 0.97
    """
    outside = 'python { outside = lambda *given: [{**x, "topic": "other"} for x in sample(*given)] }'
    spec = project.build(topics(clauses) + outside)
    assert "far from its examples" in project.lbjc("build", "spec.lbj", "--force").out
    far, near = spec.outside(9, 30, "uvwxyz"), spec.sample(9, 30)
    assert spec.Topic.batch(far).count("other") > 0.8 * len(far) and accuracy(spec) > 0.85
    for x, answer in zip(far + near, spec.Topic.batch(far + near), strict=True):
        chances = spec.Topic.probabilities(x)
        best = max(chances, key=chances.get)
        assert answer == spec.Topic(x) == (best if chances[best] >= spec.Topic.threshold else "other")
    with pytest.raises(lbj.TrainingError, match="would lose the precision"):
        spec.Topic.learn(near[0])
