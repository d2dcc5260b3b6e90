"""Whatever a process has been through, it answers as a new one would with the same models."""

import itertools
import pickle
import random

import pytest

import lbj
from lbj.data import Sentence

WORDS = ["ant", "bee", "cat", "dog", "eel"]
SPEC = """
    from dataclasses import dataclass, field
    import lbj
    from lbj.data import Sentence, Token
    python {
        NETWORK = {"B": 0.0, "I": 0.0}

        class Word:
            def __init__(self, text, form, size=1.0):
                self.text, self.form, self.size = text, form, size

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
            word = Word(None, form, len(gold + form) / 2 + (gold == "B"))
            word.gold, word.strength = gold, strength
            return word

        DATA = [example("ant", "B"), example("bee", "I"), example("cat", "I")]
    }
    mixed% Form(Word w) cached <- {
        sense w.form
        sense "strength" : float(getattr(w, "strength", 1))
        sense "size" : w.size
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

    discrete{"B", "I"} Outside(Token t) <- scores {
        return {label: score + (Tag(Word(None, t.form, t.size)) == label) for label, score in NETWORK.items()}
    }
    inference Tagging head Sentence s {
        subjectto {
            forall (t in s) t.form in s.metadata["inside"] => Outside(t) :: "I";
            atmost 1 of (t in s) Outside(t) :: "B";
        }
    }
    discrete Tagged(Token t) <- Tagging(Outside)
    discrete Twice(Token t) cached <- { return Tagged(t) * 2 }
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
    for model, words, sizes, network, inside in pickle.load(open("requests", "rb")):
        open("model", "wb").write(model)
        spec.Tag.load("model")
        text = spec.Text()
        text.words.extend(spec.Word(text, form, float(size)) for form, size in zip(words, sizes))
        spec.NETWORK.update(network)
        sentence = spec.Sentence("form size", zip(words, map(float, sizes)), {"inside": inside})
        marginals = spec.Tagging.marginals(sentence)
        tags = [marginals.solution[spec.Outside, t] for t in sentence]
        solution, request = spec.Chunking.solve(text), {"words": words}
        scores = [spec.Tag.scores(each) for each in text.words]
        scores += [marginals[spec.Outside, t] for t in sentence]
        route = spec.Routing.solve(request)[spec.Topic, request]
        answers.append(([solution[spec.Tag, each] for each in text.words], route, tags, scores))
    pickle.dump(answers, open("answers", "wb"))
"""


class Server:
    def __init__(self, spec, chance, folder):
        self.spec, self.chance, self.file = spec, chance, folder / "saved"
        self.text, self.request, self.saved = spec.Text(), {"words": []}, [self.model()]
        self.sentences = [Sentence("form size", [("ant", 1)] * count, {"inside": []}) for count in (1, 2, 3)]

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

    def next_request(self):
        """The last request of its length, with some parts edited in place."""
        chance = self.chance
        sentence = chance.choice(self.sentences)
        for token in (each for each in sentence if chance.random() < 0.3):
            token.form, token.size = chance.choice(WORDS), chance.choice([int, float])(chance.randint(1, 4))
        if chance.random() < 0.2:
            sentence.metadata["inside"][:] = chance.sample(WORDS, 2)
        if chance.random() < 0.3:
            self.spec.NETWORK[chance.choice("BI")] = chance.uniform(-2, 2)
        return sentence

    def serve(self, sentence):
        words = [t.form for t in sentence]
        spec, chance = self.spec, self.chance
        text = self.text = self.text if chance.random() < 0.5 else spec.Text()
        text.words[:] = [*text.words, *(spec.Word(text, "") for _ in words)][: len(words)]
        for word, token in zip(text.words, sentence, strict=True):
            word.form, word.size = token.form, token.size
        if chance.random() < 0.5:
            self.request["words"][:] = words
        else:
            self.request["words"] = list(words)
        best, route = chance.choice([spec.Best, spec.Kept]), chance.choice([spec.Route, spec.KeptRoute])
        if chance.random() < 0.5:
            answers = best.batch(text.words), *route.batch([self.request])
        else:
            answers = [best(each) for each in text.words], route(self.request)
        tags = [chance.choice([spec.Tagged, spec.Twice])(t)[0] for t in sentence]
        return *answers, tags, [*map(spec.Tag.scores, text.words), *map(spec.Tagged.probabilities, sentence)]


@pytest.mark.parametrize("learner", LEARNERS)
def test_random_requests_and_changes_equal_a_new_process(project, times, learner):
    chance = random.Random(learner)
    server = Server(project.build(SPEC.replace("LEARNER", learner)), chance, project.folder)
    requests, answers = [], []
    for _ in range(300 * times):
        if chance.random() < 0.3:
            server.change()
        s = server.next_request()
        given = [t.form for t in s], [t.size for t in s], dict(server.spec.NETWORK), list(s.metadata["inside"])
        requests.append((server.model(), *given))
        answers.append(server.serve(s))
    (project.folder / "requests").write_bytes(pickle.dumps(requests))
    assert project.python("-c", FRESH).err == ""
    expected = pickle.loads((project.folder / "answers").read_bytes())
    for (*labels, scores), (*right_labels, right_scores) in zip(answers, expected, strict=True):
        assert scores == [pytest.approx(each, rel=1e-4, abs=1e-4) for each in right_scores]
        assert labels == right_labels
