"""Whatever a process has been through, it answers as a new one would with the same models."""

import itertools
import pickle
import random

import pytest

import lbj

WORDS = ["ant", "bee", "cat", "dog", "eel"]
SPEC = """
    from dataclasses import dataclass, field
    import lbj
    python {
        class Word:
            def __init__(self, text, form):
                self.text, self.form = text, form

        @dataclass(frozen=True)
        class Text:
            # All texts are equal.
            words: list = field(default_factory=list, compare=False)

        class Counter(lbj.Learner):
            def __init__(self):
                self.counts = {}
            def learn(self, features, label):
                for each in features:
                    self.counts[str(each), label] = self.counts.get((str(each), label), 0) + 1
                if features.strengths.max() > 1e30:
                    raise lbj.TrainingError("too strong")
            def scores(self, features):
                return {label: sum(self.counts.get((str(each), label), 0) for each in features) for label in "BI"}
            def state(self):
                return self.counts
            def restore(self, state):
                self.counts = state

        def example(form, gold, strength=1.0):
            word = Word(None, form)
            word.gold, word.strength = gold, strength
            return word

        DATA = [example("ant", "B"), example("bee", "I"), example("cat", "I")]
    }
    mixed% Form(Word w) cached <- {
        sense w.form
        sense "strength" : float(getattr(w, "strength", 1))
    }
    discrete Gold(Word w) <- { return w.gold }
    discrete Tag(Word w) cached <- learn Gold using Form with LEARNER from DATA end

    inference Chunking head Text text {
        Word w { return w.text }
        subjectto {
            Tag(text.words[0]) !: "I";
            atmost 1 of (w in text.words) Tag(w) :: "B";
        }
    }
    discrete Best(Word w) <- Chunking(Tag)
    discrete Kept(Word w) cached <- Chunking(Tag)

    discrete Topic(dict request) cached <- scores {
        return {label: sum(Tag(Word(None, form)) == label for form in request["words"]) for label in "BI"}
    }
    inference Routing head dict request { subjectto { "ant" in request["words"] => Topic(request) :: "B"; } }
    discrete Route(dict request) <- Routing(Topic)
    discrete KeptRoute(dict request) cached <- Routing(Topic)
"""
LEARNERS = [
    "MulticlassPerceptron()",
    "SparseNetworkLearner(SparseWinnow())",
    "NaiveBayes()",
    "MuxLearner()",
    "Counter()",
]
FRESH = """
    import pickle, sys
    import spec_lbj as spec
    answers = []
    for model, words in pickle.load(open("requests", "rb")):
        open("model", "wb").write(model)
        spec.Tag.load("model")
        text = spec.Text()
        text.words.extend(spec.Word(text, form) for form in words)
        solution, request = spec.Chunking.solve(text), {"words": words}
        scores = [spec.Tag.scores(each) for each in text.words]
        route = spec.Routing.solve(request)[spec.Topic, request]
        answers.append(([solution[spec.Tag, each] for each in text.words], route, scores))
    pickle.dump(answers, open("answers", "wb"))
"""


class Server:
    def __init__(self, spec, chance, folder):
        self.spec, self.chance, self.file = spec, chance, folder / "saved"
        self.text, self.request, self.saved = spec.Text(), {"words": []}, [self.model()]

    def model(self):
        self.spec.Tag.save(self.file)
        return self.file.read_bytes()

    def example(self, strength=1):
        form = self.chance.choice([*WORDS, f"new{self.chance.randrange(99)}"])
        return self.spec.example(form, self.chance.choice("BI"), strength)

    def change(self):
        tag, action = self.spec.Tag, self.chance.choice(["train", "learn", "load", "fail", "fail"])
        if action == "train":
            tag.train([self.example() for _ in range(4)], 2)
        elif action == "learn":
            tag.learn(self.example())
        elif action == "load":
            self.file.write_bytes(self.chance.choice(self.saved))
            tag.load(self.file)
        else:
            self.fail()
        self.saved.append(self.model())

    def fail(self):
        tag, before = self.spec.Tag, self.model()
        self.file.write_bytes(before[:-1])
        attempts = [
            lambda: tag.train(itertools.chain([self.example()], map(int, "x"))),
            lambda: tag.learn(self.example(float("nan"))),
            lambda: tag.load(self.file),
            lambda: tag.learn(self.example(3e38)),
            lambda: tag.learn(self.example(-3e38)),
        ]
        try:
            self.chance.choice(attempts)()
        except (ValueError, lbj.LbjError):
            assert self.model() == before
        else:
            # It took the huge strength, which would drown the rest.
            self.file.write_bytes(before)
            tag.load(self.file)

    def serve(self, words):
        spec, chance = self.spec, self.chance
        text = self.text = self.text if chance.random() < 0.5 else spec.Text()
        text.words[:] = [spec.Word(text, form) for form in words]
        if chance.random() < 0.5:
            self.request["words"][:] = words
        else:
            self.request["words"] = list(words)
        best, route = chance.choice([spec.Best, spec.Kept]), chance.choice([spec.Route, spec.KeptRoute])
        if chance.random() < 0.5:
            answers = best.batch(text.words), *route.batch([self.request])
        else:
            answers = [best(each) for each in text.words], route(self.request)
        return *answers, [spec.Tag.scores(each) for each in text.words]


@pytest.mark.parametrize("learner", LEARNERS)
def test_random_requests_and_changes_equal_a_new_process(project, times, learner):
    chance = random.Random(learner)
    server = Server(project.build(SPEC.replace("LEARNER", learner)), chance, project.folder)
    requests, answers = [], []
    for _ in range(300 * times):
        if chance.random() < 0.3:
            server.change()
        words = chance.choices(WORDS, k=chance.randint(1, 3))
        requests.append((server.model(), words))
        answers.append(server.serve(words))
    (project.folder / "requests").write_bytes(pickle.dumps(requests))
    assert project.python("-c", FRESH).err == ""
    expected = pickle.loads((project.folder / "answers").read_bytes())
    for (labels, route, scores), (right_labels, right_route, right_scores) in zip(answers, expected, strict=True):
        assert scores == [pytest.approx(each, rel=1e-4, abs=1e-4) for each in right_scores]
        assert (labels, route) == (right_labels, right_route)
