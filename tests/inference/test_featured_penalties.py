"""`penalty learn using`: its scores against a direct sum, and its training against plain loops and against a factor."""

import itertools

import pytest
from chains import DECLARED, model

import lbj

REPEAT = "penalty learn using Word, { return t.index / 2 } of t : Tag(t) !: Tag(t.previous);"
COUNT = 'penalty learn using Word(s[0]) of s per unit : atmost 1 of (t in s) Tag(t) :: "B";'
BODY = f"out Tag(s[0]); penalty learn : Tag(s[0]) :: 'O'; {COUNT} forall (t in s.tokens[1:]) {REPEAT}"


def test_each_instance_costs_what_its_features_weigh(project):
    spec = project.build(model("", BODY, tag=DECLARED))
    weights, s = spec.M.weights, spec.sentence("a/B b/B a/B")
    weights["M#2", "violated", "Word(s[0])=a"], weights["M#3", "violated"] = 0.5, -1
    weights["M#3", "violated", "Word=b"], weights[spec.Tag, "B"] = 1.25, 2
    p, scores = spec.M.problem(s), []
    for tags in itertools.product("BIO", repeat=3):
        lost = 0.5 * max(tags.count("B") - 1, 0) + 0.25 * (tags[0] == tags[1]) - (tags[1] == tags[2])
        a = dict(zip(p.variables, tags, strict=True))
        scores.append(2 * tags.count("B") - lost)
        assert p.score(a) == pytest.approx(scores[-1]) == weights @ p.features(a)
    solution = spec.M.solve(s)
    assert solution.objective == pytest.approx(max(scores)) and len(solution) == 3
    assert [each.weight for each in solution.violated if each.weight] == [1, 0.25, -1]
    counts = spec.M.test([s]).statements
    assert [(each.fired, each.violated) for each in counts] == [(1, 1), (1, 1), (2, 2)]
    with pytest.raises(KeyError, match='named \\["M#3", "violated", feature\\]'):
        weights["M#3"]

    # Saved weights follow their statements, whose numbers change.
    spec.M.save("saved.lbjm")
    moved = project.build(model("", BODY.replace(COUNT, f"{COUNT} penalty learn : true;"), tag=DECLARED))
    moved.M.load("saved.lbjm")
    assert moved.M.weights["M#4", "violated", "Word=b"] == 1.25
    other = project.build(model("", BODY.replace("t.index / 2", "t.index / 3"), tag=DECLARED))
    with pytest.raises(lbj.ModelError):
        other.M.load("saved.lbjm")


def test_the_perceptron_trains_it_as_a_plain_loop_does(project):
    learn = "DATA[:25] 2 rounds with StructuredPerceptron(0.25, shuffle=False)"
    trained = project.build(model(learn, BODY)).M.weights.copy()
    spec, history = project.build(model("", BODY, tag=DECLARED)), []
    for p in [spec.M.problem(head) for head in spec.DATA[:25]] * 2:
        spec.M.weights += 0.25 * (p.features(p.gold) - p.features(p.solve()))
        history.append(spec.M.weights.copy())
    assert max(map(abs, (trained - sum(history) / len(history)).values()), default=0) < 1e-4
    assert {key[0] for key in trained if key[1] == "violated"} == {"M#2", "M#3"}


# A word tells whether its tag repeats the last one, which neither a classifier nor one penalty can learn.
ECHOES = """
    import random
    from lbj.data import Sentence, Token
    from lbj.text import Word
    python {
        def sample(chance):
            rows = [(tag := chance.choice("AB"), tag)]
            for word in chance.choices(["same", "other"], k=4):
                rows.append((word, tag := tag if word == "same" else "AB"[tag == "A"]))
            return Sentence("form tag", rows)
        DATA = [sample(random.Random(seed)) for seed in range(40)]
    }
    discrete Form(Token t) <- { return t.form }
    discrete Tag(Token t) <- learn { return t.tag } using Word(t.form) end
    constraint Echo(Sentence s) {
        for t in s:
            penalty learn using Form of t : t.previous is not None => Tag(t) :: Tag(t.previous);
    }
    inference M head Sentence s {
        subjectto { @Echo(s); }
        with Viterbi()
        learn from DATA[:30] 5 rounds with LEARNER end
        testFrom DATA[30:]
    }
    discrete Best(Token t) <- M(Tag)
"""


def test_it_is_rebuilt_when_its_features_change_and_ships_with_digests(project):
    text = ECHOES.replace("LEARNER", "StructuredPerceptron(margin=1)")
    project.build(text)
    assert project.metrics["M(Tag)"]["accuracy"] == 1
    assert project.lbjc("package", "spec.lbj").status == 0
    (wheel,) = project.folder.glob("**/*.whl")
    program = """
        import spec_lbj, lbj
        assert ".whl" in spec_lbj.__file__
        print(*spec_lbj.Best.batch(lbj.data.Sentence.of("A other same other".split())))
        list(spec_lbj.M.weights)
    """
    result = project.python("-c", program, cwd=wheel.parent, PYTHONPATH=str(wheel))
    assert result.out == "A B B A\n" and "--feature-names" in result.err
    project.build(text.replace("{ return t.form }", "{ return t.index }"))
    assert project.metrics["M(Tag)"]["accuracy"] < 0.8


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("penalty learn using Word : true;", "expected features, `of` and an object, but found `:`"),
        ("penalty learn using Word Word of s : true;", "expected features, and then `of`, but found `Word`"),
        ("penalty learn using Word, 3 of s : true;", "expected features, and then `of`, but found `3`"),
        ("penalty auto using Word of s : true;", "expected `learn`, but found `auto`"),
        ("penalty learn using Wrod of s : true;", "did you mean `Word`"),
        ("penalty learn using Word of t : forall (t in s) true;", "`t` is not defined"),
        ("true => penalty learn using Word of s : true;", "`penalty`"),
    ],
)
def test_a_mistake_is_named(project, statement, message):
    assert message in project.fail(model("", statement))
