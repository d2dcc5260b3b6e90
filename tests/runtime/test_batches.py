"""Whole batches give the scores of single calls, to the last bit, with any threads and any vector instructions."""

import pickle
import random
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from feature_reference import HEADER, WORDS, random_expression

import lbj
from lbj._learners.linear.batches import LinearScores
from lbj._packages.declaration import core_of
from lbj.data import Sentence, tokens

CONJUNCTIONS = [
    "Word(t.form) at (-1, 1) && Lower(t.form), Shape(t.form) at -1 && Word(t.note) && Shape(t.form) at 2",
    "(Word(t.form), Shape(t.note)) at (-2, 1) && Word(t.form), Word(t.form) at 0 && Word(t.note), Place",
    "(Word(t.form), Word(t.form) && Word(t.note)) at 1 && Lower(t.form), Weight(t.form) && Word(t.note)",
]
WINDOW = (
    HEADER
    + f"""
discrete Tag(Token t) <- learn {{ return t.tag }} using {CONJUNCTIONS[0]}, Suffixes(t.form, 1, 3) end
"""
)


def random_tokens(chance, lengths, tags="ABC"):
    def row():
        return chance.choice(WORDS), chance.choice([None, *WORDS[:6]]), chance.choice(tags)

    return list(tokens(Sentence("form note tag", [row() for _ in range(length)]) for length in lengths))


def batch_scores(classifier, items, lexicon=None):
    core = core_of(classifier)
    model = core.store.load()
    job = LinearScores(core.extractor, lexicon or model.lexicon, model.predictor.weights, items)
    job.run()
    return job.array().tolist()


def single_scores(classifier, items):
    return [[*map(classifier.scores(item).get, classifier.labels)] for item in items]


def refilled(items):
    holder = SimpleNamespace()
    for item in items:
        vars(holder).update({name: getattr(item, name) for name in ("form", "note", "next", "previous")})
        yield holder


@pytest.mark.parametrize("seed", range(2))
def test_random_expressions(project, times, seed):
    chance = random.Random(seed)
    texts = [*CONJUNCTIONS, *(random_expression(chance, chance.randint(1, 3)).text for _ in range(10 * times))]
    learners = (f"discrete T{n}(Token t) <- learn {{ return t.tag }} using {text} end" for n, text in enumerate(texts))
    spec = project.build(HEADER + "\n".join(learners))
    seen = random_tokens(chance, [1, 2, 5, 30, 70])
    items = [*random_tokens(chance, [1, 2, 64, 70]), *seen]
    edited = random_tokens(chance, [20])
    edited[3].next, edited[8].previous, edited[12].previous, edited[19].next = edited[6], None, edited[2], edited[0]
    for number, text in enumerate(texts):
        tag = getattr(spec, f"T{number}")
        tag.train(seen, 2)
        for given in (items, chance.sample(items, 40), items[30:3:-1], items[5:9] * 2, edited, []):
            assert batch_scores(tag, given) == single_scores(tag, given), text
        wanted = single_scores(tag, items)
        assert batch_scores(tag, iter(items)) == wanted, text
        assert batch_scores(tag, items, core_of(tag).store.load().lexicon.without_names()) == wanted, text
        assert tag.batch(items) == [*map(tag, items)], text


def test_a_lexicon_that_grows_between_batches(project):
    tag, chance = project.build(WINDOW).Tag, random.Random(0)
    items = random_tokens(chance, [9] * 20)
    for start in range(0, len(items), 30):
        for item in items[start : start + 30]:
            tag.learn(item)
        assert batch_scores(tag, items) == single_scores(tag, items)


@pytest.fixture
def tagged(project):
    """A tagger, and enough tokens for several jobs."""
    tag, chance = project.build(WINDOW).Tag, random.Random(0)
    tag.train(random_tokens(chance, [10] * 30), 2)
    return tag, random_tokens(chance, [25] * 180)


def test_any_threads_and_any_iterable(tagged):
    tag, items = tagged
    wanted, chances = [*map(tag, items)], tag.probabilities_all(items)
    assert len(set(wanted)) == 3
    single = [[*map(tag.probabilities(each).get, tag.labels)] for each in items[::9]]
    assert chances[::9] == pytest.approx(np.array(single), abs=1e-12)
    for threads in range(1, 5):
        for form in (list, iter, refilled):
            assert tag.batch(form(items), threads=threads) == wanted
        assert np.array_equal(tag.probabilities_all(items, threads=threads), chances)
    assert tag.batch(items[:2048]) == wanted[:2048] and tag.probabilities_all([]).shape == (0, 3)
    for threads in (0, -1, 1.5, "2", None, True):
        for method in (tag.batch, tag.probabilities_all):
            with pytest.raises(lbj.LbjError, match="threads must be a whole number"):
                method(items, threads=threads)


@pytest.mark.parametrize("features", ["Lower(t.form)", "Word(t.form) && Word(t.note)", "Size(t.form), Word(t.note)"])
def test_an_error_names_the_first_object_at_fault(project, features):
    learned = f"discrete Tag(Token t) <- learn {{ return t.tag }} using {features}, Word(t.tag) at 1 end"
    tag, items = project.build(HEADER + learned).Tag, random_tokens(random.Random(0), [100] * 25)
    tag.train(items[:50], 1)
    for place in (2400, 1100, 1090, 0):
        items[place].form = 7
        for given, threads in ((items, 1), (items, 2), (iter(items), 1)):
            with pytest.raises((lbj.LbjError, TypeError)) as caught:
                tag.batch(given, threads=threads)
            assert f"Tag was given example {place + 1:,}, " in caught.value.__notes__[-1]
    assert "lbj" not in {each.name for each in threading.enumerate()}


def test_another_thread_trains_during_a_threaded_batch(tagged):
    tag, items = tagged
    stop, changes, interval = threading.Event(), [], sys.getswitchinterval()

    def change():
        while not stop.is_set():
            sentence = Sentence("form note tag", [(f"{len(changes)}-{n}", "a", "ABC"[n % 3]) for n in range(6)])
            for token in sentence:
                tag.learn(token)
            if len(changes) % 5 == 4:
                tag.train(sentence, 1)
            changes.append(sentence)

    trainer = threading.Thread(target=change)
    sys.setswitchinterval(1e-4)
    trainer.start()
    try:
        while len(changes) < 30 and trainer.is_alive():
            answers = tag.batch(items, threads=3)
            assert len(answers) == len(items) and set(answers) == set("ABC")
    finally:
        stop.set()
        trainer.join()
        sys.setswitchinterval(interval)
    assert len(changes) >= 30
    assert tag.batch(items, threads=3) == [*map(tag, items)]


VECTORS = """
import numpy as np
python {
    TABLE = np.random.default_rng(0).normal(size=(300, 21)).astype(np.float32)
    BUFFER = np.zeros(21, np.float32)
}
vector Rows(int rows) <- batch 50 { return [None if row == 77 else TABLE[row] for row in rows] }
vector Refilled(int row) <- {
    BUFFER[:] = TABLE[row]
    return BUFFER
}
discrete Odd(tuple x) <- { return x[0] and x[0] % 2 }
discrete Alone(tuple x) <- learn { return x[1] } using Rows(x[0]) end
discrete Mixed(tuple x) <- learn { return x[1] } using Odd, Rows(x[0]) end
discrete Singly(tuple x) <- learn { return x[1] } using Refilled(x[0]) end
"""


def test_rows_of_vectors(project):
    spec = project.build(VECTORS)
    for tag in (spec.Alone, spec.Mixed, spec.Singly):
        for labels in (3, 18, 37):
            items = [(row, f"L{row % labels}") for row in range(300)]
            tag.forget()
            tag.train(items, 2)
            for given in (items, items[78:], [*items[:9], (None, ""), *items[:9]]):
                assert batch_scores(tag, given) == single_scores(tag, given)
    with pytest.raises(IndexError) as caught:
        spec.Alone.batch([*items[:20], (), *items[:20]])
    assert "example 21, " in caught.value.__notes__[-1]


def test_plain_kernels_give_the_same_models_and_scores(project):
    project.build(WINDOW + VECTORS)
    tags = [f"L{number}" for number in range(37)]
    data = [random_tokens(random.Random(0), [12] * 20, tags[:count]) for count in (3, 22, 37)]
    rows = [[(t.form, t.note, t.tag) for t in items] for items in data]
    (project.folder / "rows").write_bytes(pickle.dumps(rows))
    program = """
        import hashlib, pathlib, pickle
        from lbj.data import Sentence
        from spec_lbj import Alone, Tag
        for rows in pickle.loads(pathlib.Path("rows").read_bytes()):
            numbered = [(80 + n, row[2]) for n, row in enumerate(rows[:200])]
            for tag, items in ((Tag, Sentence("form note tag", rows).tokens), (Alone, numbered)):
                tag.forget()
                tag.train(items, 2)
                tag.save("model")
                content = pathlib.Path("model").read_bytes() + tag.probabilities_all(items, threads=2).tobytes()
                print(hashlib.sha256(content).hexdigest())
    """
    widest, plain = (project.python("-c", program, LBJ_VECTORS=vectors) for vectors in ("", "plain"))
    assert len(set(widest.out.split())) == 6, widest.err
    assert plain.out == widest.out


def test_limits_count_one_object_of_a_run(project):
    project.build(
        HEADER
        + """
discrete% Many(Token t) <- { senseall iter(range(int(t.form))) }
discrete Tag(Token t) <- learn { return t.form } using Many, Many && Place, Word(t.form) at 1
    from Sentence.of(["1", "2"]) end
"""
    )
    program = """
        import sys
        from lbj.data import Sentence
        from spec_lbj import Tag
        print(len(Tag.batch(Sentence.of(["40"] * 70).tokens)))
        Tag.batch(Sentence.of(["40"] * 9 + ["101"]).tokens)
    """
    for limit in ("LBJ_MAX_FEATURES", "LBJ_MAX_PAIRINGS"):
        result = project.python("-c", program, **{limit: "100"})
        assert result.out == "70\n" and limit in result.err and "example 10, " in result.err, result.err
